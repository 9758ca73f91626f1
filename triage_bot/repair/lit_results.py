"""What a run of lit says about a test."""

import regex

from triage_bot.diagnosis.diagnose import Diagnosis, diagnose_output
from triage_bot.diagnosis.explaining import UNRECOGNIZED, unrecognized
from triage_bot.diagnosis.guesses import line_found
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.finding import Finding
from triage_bot.findings.repair import Repair
from triage_bot.parsers.output import steps_of
from triage_bot.parsers.records import Result, Status
from triage_bot.records.execution import Cap, LitRun
from triage_bot.records.triage import FailingTest, Failure, FixState
from triage_bot.repair.case import Case

# What lit prints for a RUN line that is all within a false `%if`.
_EMPTY_RUN = regex.compile(r"RUN: at line (\d{1,9})'? has no command after substitutions")
# `ptxas` in `%if ptxas %{ ... %}`
_CONDITION = regex.compile(r"%if\s++([^%]{1,200}+)%\{")


def as_result(name: str, run: LitRun) -> Result:
    """A failed run, as a report would have it."""
    if run.code != "PASS":
        return Result(name, run.output, Status(run.code))
    # Only the recording kept FileCheck from failing it. This is how lit's log would have ended.
    failed = [output for output in run.outputs if not output.passed]
    ignored = _ignored_features(run)  # that says more than a mismatch in an earlier RUN line
    first = next((output for output in failed if output.run_line in ignored), failed[0])
    commands = {n: command for n, command in run.commands.items() if n < first.run_line}
    commands[first.run_line] = run.commands.get(first.run_line, "")
    ran = "".join(f"{command} # RUN: at line {n}\n" for n, command in commands.items())
    ran += f"{ignored[first.run_line]}\n" if first.run_line in ignored else ""
    log = f"Exit Code: 1\n\nCommand Output (stderr):\n--\n{ran}{first.errors}\n--\n"
    return Result(name, log, Status.FAIL)


def may_ignore_a_feature(run: LitRun) -> bool:
    return UNRECOGNIZED in run.output


def _ignored_features(run: LitRun) -> dict[int | None, str]:
    """llc's warning, by RUN line."""
    steps = steps_of(run.output) if may_ignore_a_feature(run) else []
    return {s.run_line: line for s in steps if (line := unrecognized(s.command, s.printed))}


def diagnose_run(test: FailingTest, run: LitRun) -> Diagnosis:
    """The test as it failed in this run."""
    return diagnose_output(test, as_result(test.name, run))


def failure_findings(kind: Repair, diagnosis: Diagnosis) -> tuple[Finding, ...]:
    """How it failed. Where the tool said nothing, the diagnosis has findings of its own."""
    test = diagnosis.test
    if test.failure is not Failure.MISMATCH or not test.checks:
        how = Finding(kind, (test.failure, test.message or ""), run_line=test.run_line)
        return how, *diagnosis.findings
    check = test.checks[0]
    texts = (test.failure, (check.expected or "")[:100], (line_found(check) or "")[:100])
    return (Finding(kind, texts, run_line=test.run_line, line=check.line),)


def stopped(case: Case, cap: Cap | None) -> Case:
    """Ends a case whose lit or script gave no result."""
    if cap is Cap.BUDGET:
        return case.end(FixState.NOT_TRIED, Finding(Repair.OUT_OF_TIME))
    why = Finding(Repair.STOPPED, (cap,)) if cap else Finding(Repair.BROKE_OFF)
    return case.end(FixState.ERROR, why)


def with_skipped_runs(case: Case, run: LitRun) -> Case:
    """Notes the RUN lines that an `%if` left empty, and so were not verified."""
    return with_not_run(
        case, case.after or case.before, {*map(int, _EMPTY_RUN.findall(run.output))}
    )


def with_not_run(case: Case, test: TestFile, lines: set[int]) -> Case:
    runs = [run for run in test.runs if run.line in lines and run.conditional]
    conditions = (found[1].strip() for run in runs if (found := _CONDITION.search(run.text)))
    return case.with_fix(
        not_run=tuple(f"line {run.line}: {run.text}"[:200] for run in runs),
        unmet_conditions=tuple(dict.fromkeys(conditions)),
    )
