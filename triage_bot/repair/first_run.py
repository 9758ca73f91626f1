"""Runs tests with lit and makes the report, keeping their outputs for the stages."""

from collections.abc import Sequence

from triage_bot.errors import TriageError
from triage_bot.parsers.records import OUTCOMES, Report, Result, Status, Totals
from triage_bot.records.execution import Cap, LitRun, SetupError
from triage_bot.repair.case import Context
from triage_bot.repair.lit_results import as_result
from triage_bot.repair.schedule import largest_first


def run_tests(paths: Sequence[str], context: Context) -> tuple[Report, dict[str, LitRun]]:
    """The report, and the runs of the tests that failed, by path."""
    names = _tests_at(paths, context)
    all_listed = bool(context.seconds_left)
    tests = sorted(names, key=lambda path: largest_first(path, context))
    outcomes: list[str] = []
    failed: dict[str, LitRun] = {}

    def run_one(path: str) -> None:
        run = context.build.lit(path, record="on failure")
        if run.stopped is Cap.BUDGET:
            return
        if run.failed or not run.code:
            failed[path] = run
        outcomes.append("failed" if path in failed else OUTCOMES.get(run.code, "skipped"))
        what = f"Running lit, {len(failed)} failed"
        context.options.on_progress(what, len(outcomes), len(tests))

    list(context.build.map(run_one, tests))
    results = tuple(_result(names[path], failed[path]) for path in sorted(failed))
    totals = Totals(*map(outcomes.count, ("passed", "skipped", "failed")))
    return Report(results, totals, truncated=not all_listed or len(outcomes) < len(tests)), failed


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
