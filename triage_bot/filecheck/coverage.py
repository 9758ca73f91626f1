"""What a test checked before an edit, and does not check after it."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from triage_bot.filecheck.emitted import Emitted
from triage_bot.filecheck.inputs import InputChange, checked_instructions
from triage_bot.filecheck.losses import Losses
from triage_bot.filecheck.options import read_options
from triage_bot.filecheck.pairing import RunPair, paired_runs
from triage_bot.filecheck.prefix_lists import without_prefixes
from triage_bot.filecheck.runlines import Prints, RunLine
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.coverage import Lost, NoChecks
from triage_bot.findings.finding import Finding
from triage_bot.records.execution import Output

_CONDITION = re.compile(r"\b(XFAIL|REQUIRES|UNSUPPORTED):(.*)|\b(END\.)\s*+$")
# `not FileCheck`, `FileCheck %s || true` or `FileCheck %s; true`
_IGNORED = re.compile(
    r"""(?:\bnot|!) ++FileCheck|FileCheck(?>(?:[^"'|;]|"[^"]*+"|'[^']*+'){0,500})(?:\|\||; *+\S)"""
)

# Other ways to check: clang's `-verify`, MLIR's `-verify-diagnostics`, `not llc`, `| count 0`
_CHECKS_OTHERWISE = re.compile(
    r"-verify(?:-diagnostics)?(?![\w-])|-Werror|(?<![\w./-])(?:not|diff|cmp|count|grep|test)\s"
)


def lost_coverage(
    before: TestFile, after: TestFile, outputs: Sequence[Output] = (), *, strict: bool = False
) -> list[Finding]:
    """Judged for each RUN line. Where one has an output, what has left that output is no loss.

    A loss that several RUN lines share is given once, for the first. Unless `strict`, the new
    checks are trusted to pass, so that a chain of -NEXTs shows that a line has left the output.
    """
    if not before.text.strip() or before.text == after.text:
        return []
    if not after.text.strip():
        return [Finding(Lost.TEST)] if before.runs else []
    found = list(_new_conditions(before, after))
    if before.complete and after.scripts and not after.complete:
        found.append(Finding(Lost.FILTER, line=1))
    pairs = paired_runs(before, after)
    by_pair = _outputs_by_pair(pairs, outputs)
    change = InputChange(before, after)
    compared: dict[tuple[tuple[str, ...], ...], Losses] = {}
    for index, (old_run, new_run, old, new) in enumerate(pairs):
        if old_run and new_run:
            found += _lost_options(old_run, new_run)
            key = old_run.prefixes, new_run.prefixes
            if key not in compared:
                compared[key] = Losses(change, old, new, new_run.prints is Prints.ASSEMBLY, strict)
                found += _unchecked_instructions(before, after, old_run, new_run)
            emitted = (Emitted(o, new, bool(after.scripts)) for o in by_pair.get(index, ()))
            found += compared[key].findings(new_run.line, emitted)
        elif old_run and not _has_twin(old_run, after):
            found.append(Finding(Lost.RUN_LINE, (old_run.text,), (old_run.line,)))
    once = {(f.kind, f.texts[:1], f.numbers, f.function): f for f in reversed(found)}
    return [*reversed(once.values())]


def without_checks(before: TestFile, after: TestFile) -> list[Finding]:
    """A new test that only runs a compiler, or else the new functions that no RUN line checks."""
    if not after.directives:
        checks = any(run.calls or _CHECKS_OTHERWISE.search(run.text) for run in after.runs)
        compiles = after.runs and all(run.compiler for run in after.runs)
        return [Finding(NoChecks.TEST)] if compiles and not checks and not before.text else []
    checked = {name for run in after.runs for name in after.view(run.prefixes)}
    new = [name for name in after.functions if name not in checked and name not in before.functions]
    if not new or checked.isdisjoint(after.functions.keys() - {""}):
        return []  # its checks do not go function by function
    # A function that another one calls is checked there, if only by being inlined.
    texts = [line.text for lines in after.functions.values() for line in lines]
    texts += [directive.pattern for directive in after.directives]
    mentions = Counter(re.findall(r"[\w.$-]++", "\n".join(texts)))
    return [
        Finding(NoChecks.FUNCTION, function=name, line=after.functions[name][0].number)
        for name in new
        if mentions[name] == 1 and after.functions[name][-1].text.endswith("}")
        if after.scripts or not _has_checks_nearby(after, name)
    ]


def _has_checks_nearby(test: TestFile, function: str) -> bool:
    """Checks by hand need no label, and may stand before their function, in it or after it."""
    first, last = test.functions[function][0].number, test.functions[function][-1].number
    others = [lines for name, lines in test.functions.items() if name not in ("", function)]
    start = max((lines[-1].number for lines in others if lines[-1].number < first), default=0)
    end = min((lines[0].number for lines in others if lines[0].number > last), default=math.inf)
    return any(start < directive.line < end for directive in test.directives)


def _outputs_by_pair(pairs: list[RunPair], outputs: Sequence[Output]) -> dict[int, list[Output]]:
    """The outputs may be from a run of the old file or of the new one."""
    sides = []
    for runs in ([pair.old_run for pair in pairs], [pair.new_run for pair in pairs]):
        indexes = {run.line: (index, run) for index, run in enumerate(runs) if run}
        side: dict[int, list[Output]] = {}
        for output in outputs:
            index, run = indexes.get(output.run_line, (0, None))
            if run and set(read_options(output.arguments).prefixes) <= set(run.prefixes):
                side.setdefault(index, []).append(_for_new_prefixes(output, run, pairs[index]))
        sides.append(side)
    return max(sides, key=len)


def _for_new_prefixes(output: Output, run: RunLine, pair: RunPair) -> Output:
    if not pair.new_run or pair.new_run.prefixes == run.prefixes:
        return output
    added = [prefix for prefix in pair.new_run.prefixes if prefix not in run.prefixes]
    old = read_options(output.arguments).prefixes
    arguments = (*output.arguments, f"--check-prefixes={','.join([*old, *added])}")
    return Output(output.run_line, arguments, output.text)


def _has_twin(removed: RunLine, after: TestFile) -> bool:
    command = without_prefixes(removed.text)
    return any(
        run.prefixes
        and without_prefixes(run.text) == command
        and (run.compiler and run.compiler.argv) == (removed.compiler and removed.compiler.argv)
        and set(run.prefixes) >= set(removed.prefixes)
        for run in after.runs
    )


def _lost_options(old: RunLine, new: RunLine) -> Iterator[Finding]:
    if old.text != new.text:
        if _IGNORED.search(new.text) and not _IGNORED.search(old.text):
            yield Finding(Lost.IGNORED, (new.text,), (old.line,), line=new.line)
        kept = _strict_options(new)
        for option in _strict_options(old):
            if option not in kept:
                yield Finding(Lost.OPTION, (option,), (old.line,), new.line, line=new.line)


def _strict_options(run: RunLine) -> list[str]:
    found = []
    for _, options in run.calls:
        found += [f"--implicit-check-not={pattern}" for pattern in options.implicit_not]
        found += ["--match-full-lines"] * options.match_full_lines
        found += ["--strict-whitespace"] * options.strict_whitespace
    return found


def _new_conditions(before: TestFile, after: TestFile) -> Iterator[Finding]:
    old = _conditions(before)
    for condition, line in _conditions(after).items():
        if condition not in old:
            yield Finding(Lost.CONDITION, condition, line=line)


def _conditions(test: TestFile) -> dict[tuple[str, str], int]:
    """What keeps lit from running the test, or from counting its failure."""
    if not any(word in test.text for word in ("XFAIL:", "REQUIRES:", "UNSUPPORTED:", "END.")):
        return {}
    return {
        (match[1] or match[3], " ".join(condition.split())): number
        for number, line in enumerate(test.lines, 1)
        if (match := _CONDITION.search(line))
        for condition in (match[2] or "").split(",")
        if match[3] or condition.strip(" \t\r\\")
    }


def _unchecked_instructions(
    before: TestFile, after: TestFile, old: RunLine, new: RunLine
) -> Iterator[Finding]:
    if not before.written_by("update_mc_test_checks.py"):
        return
    was = Counter(text for _, text, checked in checked_instructions(before, old) if checked)
    instructions = list(checked_instructions(after, new))
    was.subtract(text for _, text, checked in instructions if checked)
    for line, text, checked in instructions:
        if not checked and was[text] > 0:
            was[text] -= 1
            yield Finding(Lost.INSTRUCTION, (text,), run_line=new.line, line=line)
