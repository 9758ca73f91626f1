"""Stages: how the checks changed in each test, and then which edits the tests share."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from triage_bot.findings.edits import Repeated
from triage_bot.findings.finding import Finding
from triage_bot.findings.repair import Repair
from triage_bot.records.triage import Behaviour, FixState, HeldTo, Method
from triage_bot.repair.case import Case, Context
from triage_bot.review.compare import compare_run, compare_test
from triage_bot.review.comparison import Comparison, RunComparison
from triage_bot.semantics.result import Checked, Result


def compare(case: Case, context: Context) -> Case:
    if case.committed:
        restored = case.after == case.committed
        kind = Repair.RESTORES_COMMITTED if restored else Repair.JUDGED_AGAINST_COMMITTED
        case = case.noting(Finding(kind))
    # The store may have the verdicts too, which shows once all tests are through.
    return case if case.reused else replace(case, comparison=compare_test(case.change))


def compare_across(cases: list[Case]) -> tuple[list[Case], tuple[Repeated, ...]]:
    cases = list(map(_compared, cases))
    run, checked = judge_together(
        [case.comparison for case in cases if case.comparison],
        {case.path: case.behaviour for case in cases if case.behaviour is not None},
        unverified={case.path for case in cases if not case.verified},
        claimed={case.path: [each.name for each in case.ci_wrong] for case in cases},
    )
    return [
        replace(case, comparison=run.tests.get(case.path), behaviour=checked.get(case.path))
        for case in cases
    ], run.edits


def judge_together(
    tests: Sequence[Comparison],
    checked: Mapping[str, Sequence[Checked]],
    unverified: Collection[str] = (),
    claimed: Mapping[str, Iterable[str]] | None = None,
) -> tuple[RunComparison, dict[str, tuple[Checked, ...]]]:
    """Tells comparing and the behaviour check what the other found, for a fix or a review.

    `claimed` has, by path, further functions that are said to be wrong.
    """
    renamed = {test.change.path: test.renamed for test in tests}
    told = {
        path: tuple(_or_renamed(each, renamed.get(path, ())) for each in own)
        for path, own in checked.items()
    }
    # A miscompile must neither be folded away as a repeated edit, nor vouch for another edit.
    wrong = {
        path: [each.name for each in told.get(path, ()) if each.result.status is Behaviour.WRONG]
        + [*(claimed or {}).get(path, ())]
        for path in renamed
    }
    return compare_run(tests, unverified, {path: own for path, own in wrong.items() if own}), told


def _or_renamed(checked: Checked, renamed: Collection[tuple[int, str]]) -> Checked:
    """What cannot be run is at least known to do what it did before."""
    result = checked.result
    unknown = result.status is Behaviour.UNCHECKED and not result.traceback
    if not unknown or (checked.run_line, checked.name) not in renamed:
        return checked
    proved = Result(
        Behaviour.PROVED, Method.RENAMING, target=result.target, reference=HeldTo.OLD_CODE
    )
    return replace(checked, result=proved)


def _compared(case: Case) -> Case:
    if case.verified and not case.comparison:
        return replace(case, comparison=compare_test(case.change))
    # A test with no fix can still show its cause, in the outputs of the two builds.
    if case.test.fix.state is FixState.STILL_FAILS and case.base_run.outputs and not case.scripts:
        return replace(case, comparison=compare_test(replace(case, after=None).change))
    return case
