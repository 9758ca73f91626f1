"""Stage: runs the test unchanged, and keeps what each RUN line gives to FileCheck."""

from dataclasses import replace

from triage_bot.diagnosis.authoring import named_command
from triage_bot.diagnosis.explaining import UNRECOGNIZED
from triage_bot.diagnosis.merge import same_failure
from triage_bot.findings.finding import Finding
from triage_bot.findings.repair import Repair
from triage_bot.records.triage import Authoring, FailingTest, Failure, Fix, FixState
from triage_bot.repair.case import Case, Context
from triage_bot.repair.lit_results import (
    diagnose_run,
    failure_findings,
    may_ignore_a_feature,
    stopped,
    with_skipped_runs,
)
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
    if known := context.runs.get(case.path):  # the report was made from that very run
        return replace(case, run=known) if known.code else stopped(case, known.stopped)
    done = None if context.base else quick_run(case, context.build)
    if done and may_ignore_a_feature(done):
        done = None  # it matters which RUN lines fail
    done = done or context.build.lit(case.path, case.before.text, record="on failure")
    if not done.code:
        return stopped(case, done.stopped)
    case = replace(case, run=done)
    return _failed(case) if done.failed else _did_not_fail(case)


def _did_not_fail(case: Case) -> Case:
    code = case.run.code
    if code in ("PASS", "FLAKYPASS"):
        case = with_skipped_runs(case, case.run).with_fix(command=None)
        return case.end(FixState.NOT_REPRODUCED, Finding(Repair.PASSES_UNCHANGED))
    if code == "XFAIL" and case.test.failure is Failure.XPASS:
        return case.end(FixState.NOT_REPRODUCED, Finding(Repair.NOT_RUN, (code,)))
    why = case.run.output.splitlines()[:1] if code == "UNSUPPORTED" else []
    return case.end(FixState.NOT_TRIED, Finding(Repair.NOT_RUN, (code, *why)))


def _failed(case: Case) -> Case:
    reported = case.test.failure
    if reported is Failure.MISMATCH and _plainly_as_reported(case):
        return case
    diagnosis = diagnose_run(case.test, case.run)
    here = diagnosis.test
    if reported is Failure.UNKNOWN:
        mismatch = here.failure is Failure.MISMATCH
        fix = Fix(command=named_command(case.before, case.path) if mismatch else None)
        test = replace(here, fix=fix, authoring=case.test.authoring)
        return replace(case, test=test, diagnosis=diagnosis)
    if reported is Failure.MISMATCH:
        if here.failure is Failure.MISMATCH:
            return case
        if here.failure is Failure.VERIFY:  # in a later RUN line; its comments are edited first
            return replace(case, test=replace(case.test, failure=here.failure))
        # New checks cannot mend that, and a crash must not pass for drift.
        case = case.with_fix(command=None)
        return case.end(FixState.STILL_FAILS, *failure_findings(Repair.ALSO_FAILS, diagnosis))
    otherwise = failure_findings(Repair.FAILS_OTHERWISE, diagnosis)
    if here.failure is reported:
        # One bug can read differently in two builds, so other words do not show that it is gone.
        same = not here.message or same_failure(here, case.test)
        return case if same else case.noting(*otherwise)
    # The report ends at the first FileCheck that fails, and this run went on past it.
    first = replace(case.run, code="PASS")
    if first.failed and diagnose_run(case.test, first).test.failure is reported:
        return case
    unfinished = here.failure is Failure.TIMEOUT
    return case.end(FixState.NOT_TRIED if unfinished else FixState.NOT_REPRODUCED, *otherwise)


def _plainly_as_reported(case: Case) -> bool:
    """Only FileCheck fails, and first in the reported RUN line. That needs no new diagnosis."""
    failed = [output for output in case.run.outputs if not output.passed]
    if case.run.code != "PASS" or may_ignore_a_feature(case.run):
        return False
    same_start = failed[0].run_line == case.test.run_line or not failed[0].errors  # a quick run
    return same_start and all(output.text for output in failed)


def keep_mismatches(case: Case, context: Context) -> Case:
    """Only a mismatch is mended by new checks, or by new `expected-*` comments."""
    if case.wants_checks:
        return case
    message = case.test.message or ""
    # Where the base build ignores the feature too, and passes, that is not why the test fails.
    if UNRECOGNIZED in message and case.base_run.passed and message in case.base_run.output:
        case = replace(case, test=replace(case.test, failure=Failure.MISMATCH, message=None))
    editable = case.test.failure in (Failure.MISMATCH, Failure.VERIFY) and worth_a_run(case.test)
    return case if editable else case.end(FixState.NOT_TRIED, *case.findings)
