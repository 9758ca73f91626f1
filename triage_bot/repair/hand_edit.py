"""Stage: edits hand-written checks to fit what FileCheck was given."""

from collections.abc import Sequence
from dataclasses import replace

from triage_bot.filecheck.check_files import checks_read, other_check_files
from triage_bot.findings.finding import Finding
from triage_bot.findings.handwritten import Edited, NotEdited
from triage_bot.records.execution import LitRun, Output
from triage_bot.records.triage import HAND_EDIT, Failure, FixState
from triage_bot.repair.case import Case, Context
from triage_bot.repair.handwritten.accepted import edit_accepting, proposed
from triage_bot.repair.handwritten.edit import FINAL, edit_checks
from triage_bot.repair.lit_results import stopped
from triage_bot.repair.shared_checks import shared_checks

_MAX_READERS = 40  # of one file of checks; each is run twice


def edit_by_hand(case: Case, context: Context) -> Case:
    if case.after or case.test.failure is Failure.VERIFY:
        return case
    failing = (output for output in case.run.outputs if not output.passed)
    files = {
        file and file.path for file in (checks_read(case.before, case.path, o) for o in failing)
    }
    if len(files) == 1 and (other := other_check_files(case.before, case.path) & files):
        return _edit_other_file(case, context, *other)
    # The base build's outputs help only where they are what these checks were written for.
    base_outputs = () if case.committed else case.base_run.outputs
    return _edited(case, context, case.path, base_outputs)


def _edited(case: Case, context: Context, path: str, base_outputs: Sequence[Output] = ()) -> Case:
    test, outputs, rewrites = case.before, case.run.outputs, context.options.accepted
    accepted, edit = edit_accepting(test, path, outputs, rewrites)
    if edit.test:
        case = replace(case, accepted=accepted)
    else:
        edit = edit_checks(test, path, outputs, base_outputs)
    if edit.test:
        case = replace(case, after=edit.test, by_hand=True, rewrites=rewrites)
        return case.with_fix(by=(HAND_EDIT,)).noting(*edit.findings)
    final = any(f.kind in (*FINAL, NotEdited.TOO_COMPLEX) for f in edit.findings)
    if not final and (wanted := tuple(map(str, proposed(test, path, outputs, rewrites)))):
        why = *edit.findings, Finding(NotEdited.UNLESS_ACCEPTED, wanted)
        return case.with_fix(accept=wanted).end(FixState.STILL_FAILS, *why)
    return case.end(FixState.STILL_FAILS, *edit.findings)


def _edit_other_file(case: Case, context: Context, path: str) -> Case:
    """From here on, `before` and `after` are that file's."""
    shared = shared_checks(context.checkout, path, case.path)
    if len(shared.readers) > _MAX_READERS or shared.as_test(shared.text).scripts:
        return case.end(FixState.STILL_FAILS, Finding(NotEdited.ELSEWHERE))
    runs = {
        reader: context.once((reader, None), context.build.lit, reader, None, "always")
        for reader in shared.readers
    }
    if broken := [run for run in runs.values() if not run.code]:
        return stopped(case, broken[0].stopped)
    outputs = [each for reader, run in runs.items() for each in shared.outputs(reader, run.outputs)]
    case = replace(
        case, before=shared.as_test(shared.text), run=LitRun("PASS", "", {}, (*outputs,))
    )
    case = _edited(replace(case, committed=None, base_run=LitRun(), shared=shared), context, path)
    where = Finding(Edited.OTHER_FILE, (path,), (len(shared.readers),))
    if not case.after:  # the reasons name lines of that file
        return case.end(FixState.STILL_FAILS, where, *case.findings)
    # Its own run comes in the next stage. No other reader that passed may fail now.
    text = shared.text_of(case.after)
    for reader in (each for each, run in runs.items() if run.passed):
        run = context.once((reader, text), context.build.lit, reader, None, None, {path: text})
        if not run.passed:
            return case.end(FixState.STILL_FAILS, Finding(NotEdited.BREAKS_READER, (path, reader)))
    return case.noting(where)
