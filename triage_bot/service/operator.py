"""Repair with a compiler that the operator's command builds, in the sandbox, for this job alone."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from triage_bot.errors import TriageError
from triage_bot.forge.clone import Clone
from triage_bot.git.checkout import Checkout
from triage_bot.parsers.limits import MIB
from triage_bot.records.triage import Compiler, FailingTest
from triage_bot.repair.build import BuildRepairer
from triage_bot.repair.case import Context, Options
from triage_bot.repair.run import worth_a_run
from triage_bot.sandbox.bubblewrap import Sandbox
from triage_bot.sandbox.mounts import mounts_for
from triage_bot.sandbox.process import Limits
from triage_bot.sandbox.runner import RunOptions
from triage_bot.semantics.backends.machine.tools import programs
from triage_bot.settings import Settings

_BUILD_LIMITS = Limits(memory=16_384 * MIB, processes=2048, disk=8192 * MIB, output=64 * MIB)
_LOGGED_BYTES = 2000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OperatorRepairer:
    settings: Settings
    clone: Clone
    commit: str
    checkout: Path
    build: Path
    options: Options = Options()
    compiler: Compiler = Compiler.OPERATOR

    @contextmanager
    def open(self, tests: Sequence[FailingTest]) -> Iterator[Context]:
        with ExitStack() as stack:
            context = Context(Checkout(self.checkout.resolve()))
            try:
                if any(map(worth_a_run, tests)):
                    self._build()
                    repairer = self._with_the_build(context.checkout)
                    context = stack.enter_context(repairer.open(tests))
            except TriageError as why:
                context = replace(context, build_error=str(why))
            yield context

    def _with_the_build(self, checkout: Checkout) -> BuildRepairer:
        mounts = tuple(self.settings.build_mounts)
        options = RunOptions(
            budget_seconds=self._seconds_left, programs=programs(), readable=mounts
        )
        return BuildRepairer(checkout, self.build, run_options=options, options=self.options)

    @property
    def _seconds_left(self) -> float:
        return max(self.clone.deadline - time.monotonic(), 0)

    def _build(self) -> None:
        self.clone.check_out(self.commit, self.checkout)
        (self.build / "bin").mkdir(parents=True)
        # What an empty build needs is the Python that will run lit.
        mounts = mounts_for(self.build, (self.checkout, *self.settings.build_mounts))
        limits = replace(_BUILD_LIMITS, seconds=self._seconds_left)
        done = Sandbox(mounts.readable, (self.build,), limits, mounts.links).run(
            ["/bin/sh", "-c", self.settings.build_command or ""],
            env={"SOURCE_DIR": str(self.checkout), "BUILD_DIR": str(self.build)},
            cwd=self.checkout,
        )
        if done.stopped or done.returncode:
            said = done.stdout[-_LOGGED_BYTES:] + done.stderr[-_LOGGED_BYTES:]
            log.warning("the build command's output ends: %s", said.decode(errors="replace"))
            how = f"passed its cap on {done.stopped}" if done.stopped else "failed"
            raise TriageError(f"the service's build of this pull request {how}")
        if not (self.build / "bin/llvm-lit").is_file():
            raise TriageError("the service's build left no bin/llvm-lit")
        # The sandbox for tests mounts what a build links to, and the pull request made the links.
        for part in mounts_for(self.build).readable:
            if not any(map(part.is_relative_to, mounts.readable)):
                log.warning("the build points at %s, which is not in TRIAGE_BUILD_MOUNTS", part)
                raise TriageError("the service's build points outside its sandbox")
