"""Stages: how the checks changed in each test, and then which edits the tests share."""

from dataclasses import replace

from triage_bot.findings.edits import Repeated
from triage_bot.findings.finding import Finding
from triage_bot.findings.repair import Repair
from triage_bot.records.triage import FixState
from triage_bot.repair.case import Case, Context
from triage_bot.review.compare import compare_run, compare_test


def compare(case: Case, context: Context) -> Case:
    if case.committed:
        restored = case.after == case.committed
        kind = Repair.RESTORES_COMMITTED if restored else Repair.JUDGED_AGAINST_COMMITTED
        case = case.noting(Finding(kind))
    return replace(case, comparison=compare_test(case.change))


def compare_across(cases: list[Case]) -> tuple[list[Case], tuple[Repeated, ...]]:
    cases = [_for_its_cause(case) for case in cases]
    unverified = {case.path for case in cases if not case.verified}
    # A miscompile must neither be folded away as a repeated edit, nor vouch for another edit.
    wrong = {case.path: case.wrong_functions for case in cases if case.wrong_functions}
    run = compare_run((case.comparison for case in cases if case.comparison), unverified, wrong)
    return [
        replace(case, comparison=run.tests[case.path]) if case.comparison else case
        for case in cases
    ], run.edits


def _for_its_cause(case: Case) -> Case:
    """A test with no fix can still show its cause, in the outputs of the two builds."""
    if case.test.fix.state is FixState.STILL_FAILS and case.base_run.outputs and not case.scripts:
        return replace(case, comparison=compare_test(replace(case, after=None).change))
    return case
