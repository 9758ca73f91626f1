"""Traps in a test's checks that FileCheck and the update scripts do not explain."""

from collections import Counter
from collections.abc import Sequence

from triage_bot.filecheck.functions import Line, split_output
from triage_bot.filecheck.options import read_options
from triage_bot.filecheck.patterns import Syntax, matches_anything
from triage_bot.filecheck.shapes import positives
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.finding import Finding
from triage_bot.findings.pitfalls import Pitfall
from triage_bot.records.execution import Output


def prefix_conflicts(test: TestFile, outputs: Sequence[Output]) -> list[Finding]:
    """Functions for which a RUN line has no prefix left that a script could use.

    A script uses a prefix for a function only if all RUN lines with that prefix print the same.
    """
    calls = [(o.run_line, read_options(o.arguments).prefixes, o.text) for o in outputs]
    shared = Counter(prefix for _, prefixes, _ in calls for prefix in prefixes)
    if not test.scripts or all(min(map(shared.__getitem__, call[1])) == 1 for call in calls):
        return []
    split = {
        text: {name: _code(lines) for name, lines in split_output(text).items()}
        for text in {text for _, _, text in calls}
    }
    found: dict[tuple[str, tuple[int, ...]], Finding] = {}
    for run_line, prefixes, text in calls:
        for function, checks in test.view(prefixes).items():
            if not function or function not in split[text] or not positives(checks):
                continue
            code = split[text][function]
            rivals = [
                {
                    line
                    for line, theirs, other in calls
                    if prefix in theirs
                    and other != text
                    and split[other].get(function, []) not in (code, [])
                }
                for prefix in prefixes
            ]
            if all(rivals):
                used = tuple(dict.fromkeys(check.prefix for check in checks))
                others = (
                    n for p, each in zip(prefixes, rivals, strict=True) if p in used for n in each
                )
                lines = tuple(sorted({run_line, *others}))
                finding = Finding(
                    Pitfall.PREFIX_CONFLICT, used, lines, run_line, function, checks[0].line
                )
                found.setdefault((function, lines), finding)
    return list(found.values())


def _code(lines: list[Line]) -> list[list[str]]:
    """Without what the scripts leave out, such as the labels after a function's end."""
    texts = [line.text for line in lines[1:]]
    end = next((n for n, text in enumerate(texts) if "func_end" in text[:12]), len(texts))
    return [text.split() for text in texts[:end] if " kill: " not in text]


def added_wildcards(before: TestFile, after: TestFile) -> list[Finding]:
    """A script gives `{{.*}}` to a prefix that it found no use for, so that FileCheck passes."""
    if "{{.*}}" not in after.text:
        return []
    old = {d.prefix for d in before.directives if matches_anything(d.pattern)}
    return [
        Finding(Pitfall.ADDED_WILDCARD, (d.prefix,), line=d.line)
        for d in after.directives
        if matches_anything(d.pattern) and d.prefix not in old
    ]


def accidental_captures(test: TestFile, outputs: Sequence[Output]) -> list[Finding]:
    """`[[vendor::hot]]` in a check, where a failing call's input has just that text."""
    found = {}
    for output in outputs:
        if output.passed or "[[" not in output.text:
            continue
        prefixes = read_options(output.arguments).prefixes
        for directive in (d for d in test.directives if d.prefix in prefixes):
            for piece in directive.pieces:
                if piece.syntax in (Syntax.DEFINITION, Syntax.USE) and piece.text in output.text:
                    texts = piece.text, piece.name
                    found[directive.line] = Finding(
                        Pitfall.ACCIDENTAL_CAPTURE, texts, (), output.run_line, line=directive.line
                    )
    return list(found.values())
