"""What tests give to FileCheck, for callers that have no failure to repair."""

from collections.abc import Mapping

from triage_bot.filecheck.testfile import TestFile
from triage_bot.records.execution import LitRun, Output
from triage_bot.sandbox.runner import Runner


def runs_of(runner: Runner, tests: Mapping[str, TestFile]) -> dict[str, LitRun]:
    """By path. A test need not be in the checkout."""
    runs = runner.map(lambda path: runner.lit(path, tests[path].text, record="always"), tests)
    return dict(zip(tests, runs, strict=True))


def outputs_of(runner: Runner, tests: Mapping[str, TestFile]) -> dict[str, tuple[Output, ...]]:
    """By path. A test that cannot run here has none."""
    runs = runs_of(runner, tests)
    return {path: run.outputs if run.code == "PASS" else () for path, run in runs.items()}
