"""Stage: has the build's lit run the edited test, with nothing of ours in its RUN lines."""

from dataclasses import replace

from triage_bot.filecheck.pitfalls import prefix_conflicts
from triage_bot.findings.finding import Finding
from triage_bot.findings.repair import Repair
from triage_bot.records.triage import HAND_EDIT, Failure, FixState
from triage_bot.repair.case import Case, Context
from triage_bot.repair.handwritten.edit import edit_checks
from triage_bot.repair.lit_results import diagnose_run, failure_findings, stopped, with_skipped_runs


def verify(case: Case, context: Context) -> Case:
    assert case.after
    if shared := case.shared:
        done = context.build.lit(case.path, others={shared.path: shared.text_of(case.after)})
    else:
        done = context.build.lit(case.path, case.after.text)
    if done.passed and case.after == case.before:
        return case.end(FixState.NOT_REPRODUCED, Finding(Repair.PASSED_LATER))
    if done.passed:
        return with_skipped_runs(case, done).with_fix(state=FixState.VERIFIED)
    if not done.code:
        return stopped(case, done.stopped)
    if not done.failed:
        return case.end(FixState.STILL_FAILS, Finding(Repair.NOT_RUN, (done.code,)))
    here = diagnose_run(case.test, done)
    if here.test.failure is Failure.MISMATCH and (finished := _finish_by_hand(case, context)):
        return verify(finished, context)
    why = [*prefix_conflicts(case.before, case.run.outputs), *case.warnings]
    if case.scripts and case.after == case.before:
        why.append(Finding(Repair.SCRIPT_CHANGES_NOTHING, (case.scripts[-1].name,)))
    return case.end(FixState.STILL_FAILS, *why, *failure_findings(Repair.STILL_FAILS, here))


def _finish_by_hand(case: Case, context: Context) -> Case | None:
    """A test can still fail on checks that its script, or an edit of its comments, left alone."""
    assert case.after
    comments_only = (
        case.test.failure is Failure.VERIFY
        and case.after.directives
        and ([*map(str, case.after.directives)] == [*map(str, case.before.directives)])
    )
    if not comments_only and (HAND_EDIT in case.test.fix.by or _skips_every_run_line(case)):
        return None
    recorded = context.build.lit(case.path, case.after.text, record="on failure")
    if recorded.code != "PASS" or recorded.passed:  # more than FileCheck fails, or nothing does
        return None
    edit = edit_checks(case.after, case.path, recorded.outputs)
    if not edit.test:
        return None
    case = replace(case, after=edit.test, by_hand=True)
    if comments_only:
        return replace(case, run=recorded).noting(*edit.findings)
    # The script alone would leave the test failing, so there is no command to offer.
    case = case.with_fix(by=(*case.test.fix.by, HAND_EDIT), command=None)
    return case.noting(Finding(Repair.ALSO_BY_HAND, (case.scripts[-1].name,)), *edit.findings)


def _skips_every_run_line(case: Case) -> bool:
    """Then its header or its RUN lines need mending, and an edit by hand would hide that."""
    skipped = {each.run_line for each in case.warnings if each.kind is Repair.SCRIPT_SKIPS}
    return all(run.line in skipped for run in case.before.runs if run.prefixes)
