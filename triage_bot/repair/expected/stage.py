"""Stage: edits a test's expectations to fit the diagnostics that each RUN line gets."""

import re
from dataclasses import replace

from triage_bot.diagnosis.diagnostics import Mismatch, diagnostics, read_mismatches
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.expected import Unedited
from triage_bot.findings.finding import Finding
from triage_bot.records.triage import HAND_EDIT, DiagnosticChange, Failure, FixState
from triage_bot.repair.case import Case, Context
from triage_bot.repair.expected.edit import Editor, NotEditable
from triage_bot.repair.lit_results import stopped

_RUN_LINE = re.compile(r"RUN: at line (\d{1,9})")


def edit_expectations(case: Case, context: Context) -> Case:
    if case.after or case.test.failure is not Failure.VERIFY:
        return case
    run = case.run
    if len(case.before.runs) > 1:
        run = context.build.lit(case.path, _going_on(case.before))
    if not run.code:
        return stopped(case, run.stopped)
    editor = Editor(case.before, case.path, _by_run_line(run.output))
    pairs = [pair for own in editor.pairs.values() for pair in own]
    if not pairs:
        return case.end(FixState.STILL_FAILS, *case.findings, Finding(Unedited.UNREAD))
    root = f"{context.checkout.root}/"
    found = dict.fromkeys(diagnostics(pairs, lambda text: text.replace(root, "")))
    ordered = sorted(found, key=lambda each: each.change is not DiagnosticChange.GONE)
    case = replace(case, test=replace(case.test, diagnostics=tuple(ordered)))
    try:
        after = editor.edited()
    except NotEditable as refusal:
        return case.end(FixState.STILL_FAILS, refusal.finding)
    case = replace(case, after=after, by_hand=True, rewrites=context.options.accepted)
    return case.with_fix(by=(HAND_EDIT,), command=None)


def _going_on(test: TestFile) -> str:
    """lit stops at the first RUN line that fails, and a comment must suit them all."""
    lines = list(test.lines)
    for run in (run for run in test.runs if not run.conditional):
        lines[run.last_line - 1] = re.sub(
            r"(\s*+\*/)?\s*+$", r" || true\1", lines[run.last_line - 1], count=1
        )
    return "\n".join(lines)


def _by_run_line(output: str) -> dict[int, list[Mismatch]]:
    _, *parts = _RUN_LINE.split(output)
    said: dict[int, list[str]] = {}
    for number, text in zip(parts[::2], parts[1::2], strict=True):
        said.setdefault(int(number), []).extend(text.split("\n"))
    return {number: found for number, lines in said.items() if (found := read_mismatches(lines))}
