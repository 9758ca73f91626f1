"""Stages with the base build: is the failure the change's, and is all of the script's edit?"""

from dataclasses import replace

from triage_bot.diagnosis.merge import same_failure
from triage_bot.findings.finding import Finding
from triage_bot.findings.repair import Repair
from triage_bot.records.execution import LitRun, SetupError
from triage_bot.records.triage import Failure, Fix, FixState, Origin
from triage_bot.repair.case import Case, Context
from triage_bot.repair.diffs import changed_lines, make_diff
from triage_bot.repair.lit_results import diagnose_run, failure_findings
from triage_bot.repair.scripts import obstacle, run_scripts


def blame(case: Case, context: Context) -> Case:
    if case.wants_checks:
        return case
    # Where this build fails otherwise than reported, the base build says nothing of the report.
    if not context.base or any(each.kind is Repair.FAILS_OTHERWISE for each in case.findings):
        return case
    try:
        then = context.base.lit(case.path, (case.committed or case.before).text, record="always")
    except SetupError as error:  # a base build often has fewer projects
        context.setup_errors[str(error)] = None
        return case
    if then.passed:
        return _blamed(replace(case, base_run=then), Origin.NEW, Finding(Repair.PASSES_AT_BASE))
    return _fails_at_base(case, then, context) if then.failed else case


def _fails_at_base(case: Case, run: LitRun, context: Context) -> Case:
    then, now = diagnose_run(case.test, run), diagnose_run(case.test, case.run)
    found = failure_findings(Repair.FAILS_AT_BASE, then)
    if now.test.failure is Failure.MISMATCH:
        # Checks that the author wrote for the new compiler fail with the old one anyway.
        same = found == failure_findings(Repair.FAILS_AT_BASE, now)
        if case.path in context.touched and not same:
            return case
    elif not (same_failure(then.test, now.test) and then.findings == now.findings):
        return _blamed(case, Origin.NEW, *failure_findings(Repair.FAILS_OTHERWISE_AT_BASE, then))
    if case.test.elsewhere:
        return case  # this says nothing of how it fails on the other platforms
    case = replace(case, test=replace(case.test, fix=Fix()))
    return _blamed(case, Origin.PRE_EXISTING, *found).end(FixState.NOT_TRIED)


def _blamed(case: Case, origin: Origin, *evidence: Finding) -> Case:
    return replace(case, test=replace(case.test, origin=origin), blame=evidence)


def discount_churn(case: Case, context: Context) -> Case:
    """What the scripts also rewrite with the old compiler is not the change's doing."""
    base, old = context.base, case.committed or case.before
    if not (base and case.scripts and case.base_run.passed) or obstacle(old, case.scripts, base):
        return case
    at_base = run_scripts(old, case.path, case.scripts, base, case.base_run).test
    if not at_base or at_base == old:
        return case
    churn = changed_lines(make_diff(case.path, old.text, at_base.text))
    return replace(case, at_base=at_base).with_fix(base_churn=churn)
