"""Repair with a build."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from triage_bot.git.checkout import Checkout
from triage_bot.records.triage import Compiler, FailingTest
from triage_bot.repair.case import Context, Options
from triage_bot.sandbox.runner import RunOptions, open_runner


@dataclass(frozen=True)
class BuildRepairer:
    checkout: Checkout
    build: Path
    base_build: Path | None = None
    run_options: RunOptions = RunOptions()
    options: Options = Options()
    compiler: Compiler = Compiler.LOCAL

    @contextmanager
    def open(self, tests: Sequence[FailingTest]) -> Iterator[Context]:
        with open_runner(self.checkout.root, self.build, self.run_options) as runner:
            runner.prepare(len(tests))  # lit starts while we load the stages
            base = runner.with_build(self.base_build) if self.base_build else None
            yield Context(self.checkout, self.options, runner, base=base, deadline=runner.deadline)
