"""One report's entry for a test, and what the test's source adds to it."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from triage_bot.diagnosis import authoring, drift, failure, paths, reproducing
from triage_bot.diagnosis.commands import Roots, find_roots
from triage_bot.diagnosis.diagnostics import diagnostics, paired, read_mismatches
from triage_bot.filecheck.runlines import Prints, read_command
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.diagnosis import Shown
from triage_bot.findings.finding import Finding
from triage_bot.parsers.output import parse_output
from triage_bot.parsers.records import Result
from triage_bot.records.triage import (
    Authoring,
    Check,
    Diagnostic,
    FailingTest,
    Failure,
    Fix,
    Origin,
)

_MAX_MESSAGE = 400


class Diagnosis(NamedTuple):
    test: FailingTest  # its `message` holds the log's words only
    findings: tuple[Finding, ...] = ()


def diagnose_output(test: FailingTest, result: Result) -> Diagnosis:
    """Fills in what this output says of the test."""
    output = parse_output(result.output)
    status = result.status or failure.status_of(output)
    kind, said, crash = failure.classify(test.name, status, output)
    errors, input_lines = output.diagnostics.errors, output.diagnostics.input_lines
    prints = _prints(output.command) if errors else None
    checks = [drift.describe(error, input_lines, prints) for error in errors]
    words = said if isinstance(said, str) else None
    roots = find_roots(" ".join([output.command, words or "", *output.earlier]), test.path)
    local = {file: _local(file, test.path, roots) for file in {check.file for check in checks}}
    generated = any("/Output/" in (file or "") for file in local.values())
    command = roots.command(output.command) or None
    regenerate = None
    if kind is Failure.MISMATCH and test.path and command and not generated:
        regenerate = authoring.guessed_command(command, test.path)
    again = reproducing.reproducing(output, roots)
    if kind is Failure.TIMEOUT and test.path and not again:
        again = reproducing.until_timeout(test.path, words or "")
    findings = [said] if isinstance(said, Finding) else []
    findings += drift.hints(errors, input_lines)
    if result.already_failing:
        test = replace(test, origin=Origin.PRE_EXISTING)
        findings.append(Finding(Shown.ALREADY_FAILING))
    test = replace(
        test,
        status=status,
        failure=kind,
        authoring=Authoring.GENERATED if generated else test.authoring,
        truncated=result.truncated or output.truncated,
        checks=tuple(replace(check, file=local[check.file]) for check in checks),
        fix=Fix(command=regenerate),
        message=words and roots.message(words)[:_MAX_MESSAGE],
        run_line=None if kind is Failure.XPASS else output.run_line,
        reproduce=again,
        hints=(),
        crash=crash,
        diagnostics=_diagnostics(result.output, roots) if kind is Failure.VERIFY else (),
    )
    return Diagnosis(test, tuple(findings))


def _diagnostics(output: str, roots: Roots) -> tuple[Diagnostic, ...]:
    mismatches = read_mismatches(output.split("\n"))
    # MLIR names the line of the comment, which stands a little above the diagnostic's.
    reach = 3 if "was not produced" in output else 0
    return tuple(dict.fromkeys(diagnostics(paired(mismatches, reach), roots.message)))


def _prints(command: str) -> Prints | None:
    run = read_command(command)
    return run.prints if run.compiler else None


def _local(file: str | None, path: str | None, roots: Roots) -> str | None:
    if file and path and f"/{paths.slashed(file)}".endswith(f"/{path}"):
        return path
    return file and roots.message(file)


def diagnose_source(test: FailingTest, read: Callable[[str], TestFile | None]) -> Diagnosis:
    """Fills in what the test's file says: who wrote its checks, and in which function they are."""
    source = read(test.path) if test.path else None
    if not source or not test.path:
        return Diagnosis(test)
    written = authoring.authoring_of(source)
    command, findings = None, []
    if written is Authoring.GENERATED:
        findings.append(Finding(Shown.GENERATED, (authoring.generator_of(source, test.path),)))
    elif test.failure is Failure.MISMATCH:
        command = authoring.update_command(authoring.named_scripts(source), test.path) or None
    elif failure.lacks_checks(test.message):
        command = (
            authoring.update_command(authoring.scripts_to_add_checks(source), test.path) or None
        )
    checks = tuple(_with_function(check, source, test.path) for check in test.checks)
    test = replace(test, authoring=written, checks=checks, fix=Fix(command=command))
    return Diagnosis(test, tuple(findings))


def _with_function(check: Check, source: TestFile, path: str) -> Check:
    if check.function or check.file != path or not check.line or not check.prefix:
        return check
    # The checkout may be of another commit than the log.
    line = source.lines[check.line - 1] if check.line <= len(source.lines) else ""
    if (check.expected or "") not in " ".join(line.split()):
        return check
    return replace(check, function=source.function_at(check.line, check.prefix))
