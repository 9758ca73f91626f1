"""Why an edit must be withheld though lit passes it. Deleting a check passes too."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from triage_bot.filecheck.callees import is_call, lost_symbol, symbols_of
from triage_bot.filecheck.coverage import lost_coverage
from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.expected import Expected
from triage_bot.filecheck.functions import Line
from triage_bot.filecheck.losses import checked_global
from triage_bot.filecheck.pairing import paired_runs
from triage_bot.filecheck.patterns import matches_anything
from triage_bot.filecheck.prefix_lists import without_prefixes
from triage_bot.filecheck.runlines import RunLine, lit_lines
from triage_bot.filecheck.testfile import HEADER_NOTE, MARKERS, UNUSED_NOTE, TestFile, View
from triage_bot.findings.coverage import Objection
from triage_bot.findings.finding import Finding
from triage_bot.records.execution import Output

# lit finds these anywhere in a line, in the middle of a check too.
_LIT_KEYWORDS = ("RUN:", "DEFINE:", "XFAIL:", "REQUIRES:", "UNSUPPORTED:", "ALLOW_RETRIES:", "END.")
_LIT_KEYWORD = re.compile("|".join(map(re.escape, _LIT_KEYWORDS)))
# `--llc-binary`, or any start of it that argparse accepts, such as `--llc-b`
_BINARY_OPTION = re.compile(r"--(?:[\w-]{0,20}?-b(?:i|in|ina|inar|inary)?|clang|opt)(?![\w-])")
_HEADER = re.compile(re.escape(HEADER_NOTE) + r"[\w/.-]++(?: UTC_ARGS: .*)?")
_LINE_BREAK = re.compile(r"\r(?!\n)|\0")


def objections(before: TestFile, after: TestFile, outputs: Sequence[Output] = ()) -> list[Finding]:
    """Empty when only checks, prefixes and `expected-*` comments change, and no check is lost."""
    found = list(_first_change(Objection.LIT_LINE, _for_lit(before), _for_lit(after)))
    if names_a_binary(after) and not names_a_binary(before):
        found.append(Finding(Objection.BINARY))
    if (
        after.scripts and before.directives and not before.scripts
    ):  # a script's checks may be fewer than before
        found.append(Finding(Objection.HEADER))
    if _escapes(after) > _escapes(before):
        found.append(Finding(Objection.ESCAPE))
    markers = _comment_markers(before)
    bare = Expected(before).bare, Expected(after).bare
    found += _first_change(Objection.INPUT, *(_input(test, markers) for test in bare))
    losses = lost_coverage(before, after, outputs, strict=True)
    return found + (losses or list(_changed_callee(before, after)))


def hand_written_checks(
    before: TestFile, after: TestFile
) -> Iterator[tuple[RunLine, list[Directive], list[Directive]]]:
    """Those that no script writes, before and after, once for each list of prefixes."""
    if before.written_by("update_mc_test_checks.py") or before.written_by(
        "update_mca_test_checks.py"
    ):
        return  # these write no labels, so their lines cannot be told from an author's

    def by_hand(view: View) -> list[Directive]:
        if not before.scripts:
            return sorted(directive for directives in view.values() for directive in directives)
        outside = view.get("", [])
        return [
            d for d in outside if not checked_global(d.pattern) and not matches_anything(d.pattern)
        ]

    for pair in {
        (id(pair.old), id(pair.new)): pair for pair in paired_runs(before, after)
    }.values():
        if run := pair.old_run or pair.new_run:
            yield run, by_hand(pair.old), by_hand(pair.new)


def _changed_callee(before: TestFile, after: TestFile) -> Iterator[Finding]:
    declared = symbols_of(before)
    for _, old, new in hand_written_checks(before, after):
        # Outside its functions, a script also checks data that names symbols.
        kept = [d for d in old if not before.scripts or is_call(d.pattern)]
        if lost := lost_symbol(kept, new, declared):
            directive, name = lost
            yield Finding(Objection.CALLEE, (name, str(directive)), (directive.line,))
            return


def added_prefixes(before: TestFile, after: TestFile) -> tuple[str, ...]:
    """Those that some RUN line reads now and did not read before."""
    pairs = zip(before.runs, after.runs, strict=False)
    return tuple(dict.fromkeys(p for a, b in pairs for p in b.prefixes if p not in a.prefixes))


def names_a_binary(test: TestFile) -> bool:
    """`UTC_ARGS: --llc-binary X` beats the command line, so the checks would not be the build's."""
    arguments = (line for line in test.lines if "UTC_ARGS:" in line)
    return any(map(_BINARY_OPTION.search, arguments))


def _first_change(kind: Objection, old: list[Line], new: list[Line]) -> Iterator[Finding]:
    for was, now in zip_longest(old, new):
        if not was or not now or was.text != now.text:
            is_added = not was or (now and was.text in {line.text for line in new})
            shown = now if is_added and now else was
            yield Finding(kind, (shown.text,), line=now.number if now else None)
            return


def _for_lit(test: TestFile) -> list[Line]:
    """What lit reads, but for FileCheck's prefixes in RUN lines."""
    found = []
    in_runs = set[int]()
    for written in lit_lines(test.lines):
        if written.keyword == "RUN":
            # What stands before `RUN:` can be code, or another of lit's keywords.
            leads = (test.lines[n - 1][:column].strip() for n, column, _ in written.parts)
            text = f"{' '.join(dict.fromkeys(leads))} {without_prefixes(written.text)}"
            found.append(Line(written.parts[0][0], text))
            in_runs.update(number for number, _, _ in written.parts)
    present = [k for k in _LIT_KEYWORDS if test.text.count(k) > len(in_runs) * (k == "RUN:")]
    found += [
        Line(number, " ".join(line.split()))
        for keyword in present
        for number, line in enumerate(test.lines, 1)
        if keyword in line and number not in in_runs
    ]
    return sorted(found)


def _escapes(test: TestFile) -> int:
    """Ways for a comment to reach past its line."""
    count = len(_LINE_BREAK.findall(test.text))
    if "\\" in test.text:  # C's preprocessor joins the next line to such a comment
        count += sum(
            d.pattern.endswith("\\") and "//" in test.lines[d.line - 1][: d.column]
            for d in test.directives
        )
    if "*/" in test.text:
        count += sum(
            "*/" in d.pattern[:-2] and "/*" in test.lines[d.line - 1][: d.column]
            for d in test.directives
        )
    return count


def _comment_markers(test: TestFile) -> set[str]:
    """Taken from the original: `;` starts a comment in IR, and nothing in C."""
    leads = test.leads | {test.lines[run.line - 1].partition("RUN:")[0] for run in test.runs}
    markers = {lead.strip() for lead in leads if not lead.strip(MARKERS)}
    if "\nbody:" in test.text:
        markers |= {";", "#"}  # MIR has one for YAML and one for the body
    return markers | {marker[:1] for marker in markers if marker[:1] in ";#"} - {""}


def _input(test: TestFile, markers: set[str]) -> list[Line]:
    """The test without its checks, lit's lines, the scripts' notes and white space."""
    empty = {"", *markers, *(f"{marker}." for marker in markers)}
    foreign = {lead for lead in test.leads if not lead.strip(MARKERS) and lead.strip() not in empty}
    leads = ((d.line, test.lines[d.line - 1][: d.column]) for d in test.directives if foreign)
    kept = []
    for number, line in sorted([*test.rest, *(each for each in leads if each[1] in foreign)]):
        text = line.strip()
        if text in empty or _LIT_KEYWORD.search(text):
            continue
        if "NOTE: " in text:
            lead, _, note = text.partition("NOTE: ")
            ours = _HEADER.fullmatch(f"NOTE: {note}") or f"NOTE: {note}".startswith(UNUSED_NOTE)
            if ours and lead.strip() in {*markers, *(marker * 2 for marker in markers)}:
                continue
        kept.append(Line(number, " ".join(text.split())))
    # After a backslash, even a blank line or a check would end a macro.
    numbers = {line.number for line in kept}
    return [
        Line(number, f"{text} " if text.endswith("\\") and number + 1 not in numbers else text)
        for number, text in kept
    ]
