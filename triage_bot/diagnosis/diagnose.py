"""One report's entry for a test, and what the test's source adds to it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from triage_bot.diagnosis import authoring, drift, failure, paths
from triage_bot.filecheck.testfile import TestFile
from triage_bot.model import Authoring, Check, FailingTest, Failure, Fix, Origin
from triage_bot.parsers.output import parse_output
from triage_bot.parsers.records import Report, Result

_MAX_MESSAGE = 400


def diagnose_reports(reports: Sequence[Report], exists: paths.Exists) -> Iterator[FailingTest]:
    found = [
        (report, result, *_locate(result, exists))
        for report in reports
        for result in report.results
    ]
    # A test with no output lies where the other tests of its suite do.
    roots = dict(paths.SUITE_ROOTS)
    for _, _, name, path in found:
        suite, _, in_suite = name.partition(" :: ")
        if path and in_suite and f"/{path}".endswith(f"/{in_suite}"):
            roots[suite] = path.removesuffix(in_suite).rstrip("/")
    for report, result, name, path in found:
        suite, _, in_suite = name.partition(" :: ")
        if not path and suite in roots:
            path = f"{roots[suite]}/{in_suite}".lstrip("/")
        elif not path and paths.is_safe(in_suite):
            candidates = (in_suite, f"test/{in_suite}", f"llvm/test/{in_suite}")
            path = next(filter(exists, candidates), None)
        test = FailingTest(
            name,
            path if path and paths.is_safe(path) else None,
            (report.platform,) if report.platform else (),
        )
        yield diagnose_result(test, result)


def _locate(result: Result, exists: paths.Exists) -> tuple[str, str | None]:
    """The test's exact name and its path, as far as its own output tells."""
    name = result.name
    if name.startswith("[") and " :: " not in name:  # compiletest: `[codegen] path#revision`
        return name, paths.slashed(name.partition("] ")[2].partition("#")[0])
    if " :: " not in name:
        path = paths.repository_path(name, exists)
        return paths.lit_name_of(path or "") or path or name, path or paths.slashed(name)
    spelled = paths.find_in_output(name, result.output)
    if not spelled:
        return name, None
    root, in_suite = spelled
    name = f"{name.partition(' :: ')[0]} :: {in_suite}"
    return name, paths.repository_path(f"{root}/{in_suite}", exists)


def diagnose_result(test: FailingTest, result: Result) -> FailingTest:
    """Fills in what this output says of the test."""
    output = parse_output(result.output)
    status = result.status or failure.status_of(output)
    kind, message = failure.classify(test.name, status, output)
    errors, input_lines = output.diagnostics.errors, output.diagnostics.input_lines
    checks = [drift.describe(error, input_lines) for error in errors]
    local = {file: _local(file, test.path) for file in {check.file for check in checks}}
    generated = any("/Output/" in (file or "") for file in local.values())
    command = paths.shorten(output.command) or None
    regenerate = None
    if kind is Failure.MISMATCH and test.path and command and not generated:
        regenerate = authoring.guessed_command(command, test.path)
    if result.already_failing:
        evidence = 'premerge marks it "Likely Already Failing"'
        test = replace(test, origin=Origin.PRE_EXISTING, origin_evidence=evidence)
    return replace(
        test,
        status=status,
        failure=kind,
        authoring=Authoring.GENERATED if generated else test.authoring,
        truncated=result.truncated or output.truncated,
        checks=tuple(replace(check, file=local[check.file]) for check in checks),
        fix=Fix(command=regenerate),
        message=paths.shorten(message)[:_MAX_MESSAGE] if message else None,
        run_line=None if kind is Failure.XPASS else output.run_line,
        reproduce=command,
        hints=drift.hints(errors, input_lines),
    )


def _local(file: str | None, path: str | None) -> str | None:
    if file and path and f"/{paths.slashed(file)}".endswith(f"/{path}"):
        return path
    return file and paths.shorten(file)


def with_source(test: FailingTest, read: Callable[[str], TestFile | None]) -> FailingTest:
    source = read(test.path) if test.path else None
    if not source or not test.path:
        return test
    written = authoring.authoring_of(source)
    fix = Fix()
    if written is Authoring.GENERATED:
        generator = authoring.generator_of(source, test.path)
        fix = Fix(reasons=(f"its checks are written by {generator}; change that program",))
    elif test.failure is Failure.MISMATCH:
        fix = Fix(
            command=authoring.update_command(authoring.named_scripts(source), test.path) or None
        )
    checks = tuple(_with_function(check, source, test.path) for check in test.checks)
    return replace(test, authoring=written, checks=checks, fix=fix)


def _with_function(check: Check, source: TestFile, path: str) -> Check:
    if check.function or check.file != path or not check.line or not check.prefix:
        return check
    # The checkout may be of another commit than the log.
    line = source.lines[check.line - 1] if check.line <= len(source.lines) else ""
    if (check.expected or "") not in " ".join(line.split()):
        return check
    return replace(check, function=source.function_at(check.line, check.prefix))
