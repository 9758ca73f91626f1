"""Repair with a build: reproduce, regenerate or edit, then verify with the build's own lit."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from triage_bot.model import (
    Authoring,
    Compiler,
    FailingTest,
    Failure,
)
from triage_bot.repair.batch import repair_batch, unfinished
from triage_bot.repair.outcome import Repair
from triage_bot.sandbox.mounts import source_tree
from triage_bot.sandbox.process import Limits
from triage_bot.sandbox.workbench import OUT_OF_TIME, Answer, Workbench

# Each batch is finished before the next begins, so a time budget keeps what is done.
_BATCH = 128


@dataclass(frozen=True)
class BuildRepairer:
    checkout: Path
    build: Path
    base_build: Path | None = None
    jobs: int = os.cpu_count() or 1
    budget_seconds: float | None = None
    compiler: Compiler = Compiler.LOCAL
    sandboxed: bool = True
    test_seconds: int = 120
    limits: Limits = Limits()
    touched: Sequence[str] = ()  # the pull request's own files
    on_progress: Callable[[float], None] = lambda fraction: None

    def __call__(self, tests: Sequence[FailingTest]) -> Iterator[Repair]:
        due = [test for test in tests if _worth_a_run(test)]
        progress = _Progress(len(due), 5 if self.base_build else 2, self.on_progress)
        budget = math.inf if self.budget_seconds is None else self.budget_seconds
        bench = Workbench(
            self.checkout.resolve(),
            self.build.resolve(),
            self.jobs,
            self.test_seconds,
            self.limits,
            self.sandboxed,
            time.monotonic() + budget,
            on_progress=progress.advance,
        )
        bench.check()
        base = None
        if self.base_build:
            source = source_tree(self.base_build)
            base = replace(
                bench, build=self.base_build.resolve(), also_readable=(source,) if source else ()
            )
            base.check()
        for start in range(0, len(due), _BATCH):
            batch = due[start : start + _BATCH]
            if time.monotonic() < bench.deadline:
                yield from repair_batch(batch, bench, base, self.touched)
            else:
                yield from (unfinished(test, Answer(OUT_OF_TIME)) for test in batch)
            progress.reach(start + len(batch))


def _worth_a_run(test: FailingTest) -> bool:
    """A report without output leaves the failure unknown, and a rerun tells."""
    unexplained = test.failure is Failure.UNKNOWN and not test.message
    editable = test.path and test.authoring is not Authoring.GENERATED
    return bool(editable) and (test.failure is Failure.MISMATCH or unexplained)


class _Progress:
    def __init__(self, tests: int, steps_each: int, tell: Callable[[float], None]) -> None:
        self._total, self._each, self._tell = max(tests * steps_each, 1), steps_each, tell
        self._done = 0

    def advance(self, steps: int) -> None:
        self._done += steps
        self._tell(min(self._done / self._total, 1))

    def reach(self, tests: int) -> None:
        self.advance(tests * self._each - self._done)
