"""Stage: edits hand-written checks to fit what FileCheck was given."""

from dataclasses import replace

from triage_bot.records.triage import HAND_EDIT, FixState
from triage_bot.repair.case import Case, Context
from triage_bot.repair.handwritten.edit import edit_checks


def edit_by_hand(case: Case, context: Context) -> Case:
    if case.before.scripts:
        return case
    # The base build's outputs help only where they are what these checks were written for.
    base_outputs = () if case.committed else case.base_run.outputs
    edit = edit_checks(case.before, case.path, case.run.outputs, base_outputs)
    if not edit.test:
        return case.end(FixState.STILL_FAILS, *edit.findings)
    case = replace(case, after=edit.test, rewritten=edit.rewritten)
    return case.with_fix(by=(HAND_EDIT,)).noting(*edit.findings)
