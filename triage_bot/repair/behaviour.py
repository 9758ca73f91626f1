"""Stage: checks that the code in each fix still computes what the test's IR says."""

import math
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from triage_bot.records.triage import Behaviour, Verdict
from triage_bot.repair.case import Case, Context

if TYPE_CHECKING:
    from triage_bot.semantics.check import Checker
    from triage_bot.semantics.result import Checked


class Checks:
    """A fix is checked as soon as a job has no test left to fix."""

    def __init__(self, context: Context, tests: int) -> None:
        self._context, self._tests = context, tests
        self._lock = threading.Lock()
        self._checker: Checker | None = None

    def start(self, case: Case) -> Callable[[], Case]:
        """What it gives waits for the result."""
        if not (self._context.options.semantics and case.verified):
            return partial(_barred_if_wrong, case)
        checker, runner = self._opened(), self._context.runner
        rank = checker.expect(len(case.before.text))

        def check() -> Case:
            return _barred_if_wrong(_with_results(case, checker.check(case.change)))

        return runner.later(check, rank) if runner else check

    def close(self) -> None:
        if self._checker:
            self._checker.close()

    def _opened(self) -> "Checker":
        from triage_bot.semantics.check import Checker, Options  # not for --no-semantics

        context = self._context
        jobs = context.runner.options.jobs if context.runner else 1
        seconds = None if math.isinf(context.deadline) else context.seconds_left
        options = Options(jobs, context.options.alive_tv, seconds, store=context.options.store)
        with self._lock:
            self._checker = self._checker or Checker(context.runner, options, self._tests)
            return self._checker


def _with_results(case: Case, ours: "tuple[Checked, ...]") -> Case:
    """A CI job's counterexample stands unless we have our own: only that job could run assembly."""
    wrong = {(each.name, each.run_line) for each in ours if each.result.status is Behaviour.WRONG}
    theirs = {(f.name, f.run_line): f for f in case.ci_wrong if (f.name, f.run_line) not in wrong}
    kept = tuple(each for each in ours if (each.name, each.run_line) not in theirs)
    return replace(case, behaviour=kept, ci_wrong=tuple(theirs.values()))


def _barred_if_wrong(case: Case) -> Case:
    """So that neither a patch nor a command writes wrong code into a test."""
    return case.with_fix(review=Verdict.SUSPICIOUS, command=None) if case.wrong_functions else case
