"""Repair with a compiler that the operator's command builds, in the sandbox, for this job alone."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from triage_bot.errors import TriageError
from triage_bot.forge.mirror import Mirror
from triage_bot.model import Compiler, FailingTest, Failure, FixState
from triage_bot.parsers.limits import MIB
from triage_bot.repair.outcome import Repair, ended
from triage_bot.repair.sandboxed import BuildRepairer
from triage_bot.sandbox.bubblewrap import Sandbox
from triage_bot.sandbox.mounts import mounts_for
from triage_bot.sandbox.process import Limits
from triage_bot.settings import Settings

_BUILD_LIMITS = Limits(memory=16_384 * MIB, processes=2048, disk=8192 * MIB, output=64 * MIB)
_LOGGED_BYTES = 2000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OperatorRepairer:
    settings: Settings
    mirror: Mirror
    commit: str
    checkout: Path
    build: Path
    compiler: Compiler = Compiler.OPERATOR

    def __call__(self, tests: Sequence[FailingTest]) -> Iterator[Repair]:
        stale = [test for test in tests if test.path and test.failure is Failure.MISMATCH]
        if not stale:
            return
        try:
            self._build()
        except TriageError as why:
            yield from (Repair(ended(test, FixState.ERROR, str(why))) for test in stale)
            return
        yield from BuildRepairer(
            self.checkout, self.build, budget_seconds=self._seconds_left, compiler=self.compiler
        )(tests)

    @property
    def _seconds_left(self) -> float:
        return max(self.mirror.deadline - time.monotonic(), 0)

    def _build(self) -> None:
        self.mirror.check_out(self.commit, self.checkout)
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
