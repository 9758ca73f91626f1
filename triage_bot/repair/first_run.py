"""Runs tests with lit and makes the report, keeping their outputs for the stages."""

from collections import Counter
from collections.abc import Sequence

from triage_bot.errors import TriageError
from triage_bot.execution import Cap, LitRun, SetupError
from triage_bot.parsers.records import OUTCOMES, Report, Result, Status, Totals
from triage_bot.repair.case import Context
from triage_bot.repair.lit_results import as_result
from triage_bot.repair.schedule import largest_first


def run_tests(paths: Sequence[str], context: Context) -> tuple[Report, dict[str, LitRun]]:
    """The report, and the runs of the tests that failed, by path."""
    names = _tests_at(paths, context)
    tests = sorted(names, key=lambda path: largest_first(path, context))
    runner = context.build
    runs = runner.map(lambda path: runner.lit(path, record="on failure"), tests)
    counts = Counter[str]()
    failed = {}
    for path, run in zip(tests, runs, strict=True):
        if run.stopped is Cap.BUDGET:
            continue
        if run.failed or not run.code:
            failed[path] = run
        counts["failed" if path in failed else OUTCOMES.get(run.code, "skipped")] += 1
        context.options.on_progress(
            f"Running lit, {len(failed)} failed", counts.total(), len(tests)
        )
    results = tuple(_result(names[path], run) for path, run in failed.items())
    totals = Totals(counts["passed"], counts["skipped"], counts["failed"])
    return Report(results, totals, truncated=counts.total() < len(tests)), failed


def _tests_at(paths: Sequence[str], context: Context) -> dict[str, str]:
    """lit's name for each test, by its path."""

    def listed(path: str) -> dict[str, str]:
        try:
            tests = context.build.list_tests(path)
        except SetupError as error:  # the other suites can still run
            context.setup_errors[str(error)] = None
            return {}
        if not tests and context.seconds_left:
            raise TriageError(f"lit finds no tests in {path}")
        return tests

    found = {path: name for each in context.build.map(listed, paths) for path, name in each.items()}
    if context.setup_errors and not found:
        raise SetupError(next(iter(context.setup_errors)))
    return found


def _result(name: str, run: LitRun) -> Result:
    return as_result(name, run) if run.code else Result(name, "", Status.UNRESOLVED)
