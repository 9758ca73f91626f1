"""Stage: runs the test unchanged, and keeps what each RUN line gives to FileCheck."""

from dataclasses import replace

from triage_bot.diagnosis.authoring import named_command
from triage_bot.findings.finding import Finding
from triage_bot.findings.repair import Repair
from triage_bot.model import Authoring, FailingTest, Failure, Fix, FixState
from triage_bot.repair.case import Case, Context
from triage_bot.repair.lit_results import diagnose_run, failure_findings, stopped, with_skipped_runs
from triage_bot.repair.quick_run import quick_run


def worth_a_run(test: FailingTest) -> bool:
    """A timeout would only cost its time again, and a unit test has no file."""
    if test.excused or not test.path:
        return False
    if test.failure is Failure.MISMATCH:
        return test.authoring is not Authoring.GENERATED
    if test.failure is Failure.UNKNOWN:
        return not test.message  # a report without output
    return test.failure not in (Failure.TIMEOUT, Failure.UNIT)


def run(case: Case, context: Context) -> Case:
    """Ends the cases that do not fail here as the report says."""
    if case.path in context.runs:  # the report was made from that very run
        known = context.runs[case.path]
        return replace(case, run=known) if known.code else stopped(case, known.stopped)
    if not context.base and (done := quick_run(case, context.build)):
        return replace(case, run=done)
    done = context.build.lit(case.path, case.before.text, record="on failure")
    case = replace(case, run=done)
    if not done.code:
        return stopped(case, done.stopped)
    if done.passed or done.code == "FLAKYPASS":
        case = with_skipped_runs(case, done).with_fix(command=None)
        return case.end(FixState.NOT_REPRODUCED, Finding(Repair.PASSES_UNCHANGED))
    if case.test.failure is Failure.XPASS and done.code == "XFAIL":
        return case.end(FixState.NOT_REPRODUCED, Finding(Repair.NOT_RUN, (done.code,)))
    if not done.failed:
        why = done.output.splitlines()[:1] if done.code == "UNSUPPORTED" else []
        return case.end(FixState.NOT_TRIED, Finding(Repair.NOT_RUN, (done.code, *why)))
    reported = case.test.failure
    if reported is Failure.MISMATCH and done.code == "PASS" and _only_mismatches(case):
        return case
    diagnosis = diagnose_run(case.test, done)
    here = diagnosis.test
    if reported is Failure.UNKNOWN:
        command = (
            named_command(case.before, case.path) if here.failure is Failure.MISMATCH else None
        )
        test = replace(here, fix=Fix(command=command), authoring=case.test.authoring)
        return replace(case, test=test, diagnosis=diagnosis)
    if here.failure is reported:
        return case
    if reported is Failure.MISMATCH:
        # New checks cannot mend that, and a crash must not pass for drift.
        case = case.with_fix(command=None)
        return case.end(FixState.STILL_FAILS, *failure_findings(Repair.ALSO_FAILS, diagnosis))
    # The report ends at the first FileCheck that fails, and this run went on past it.
    first = replace(done, code="PASS")
    if first.failed and diagnose_run(case.test, first).test.failure is reported:
        return case
    return case.end(FixState.NOT_REPRODUCED, *failure_findings(Repair.FAILS_OTHERWISE, diagnosis))


def _only_mismatches(case: Case) -> bool:
    """Whether the run plainly agrees with the report, so that it needs no diagnosis of its own."""
    failed = [output for output in case.run.outputs if not output.passed]
    return failed[0].run_line == case.test.run_line and all(output.text for output in failed)


def keep_mismatches(case: Case, context: Context) -> Case:
    """Only a mismatch is mended by new checks."""
    editable = case.test.failure is Failure.MISMATCH and worth_a_run(case.test)
    return case if editable else case.end(FixState.NOT_TRIED)
