"""A cap on the size of one run's fixes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from triage_bot.model import Compiler, FailingTest, Fix
from triage_bot.parsers.limits import MIB
from triage_bot.repair.outcome import Repair, Repairer

MAX_PATCH_BYTES = 64 * MIB  # all of a run's fixes together


@dataclass(frozen=True)
class Capped:
    """Keeps what one run can make the service store and serve within bounds."""

    inner: Repairer

    @property
    def compiler(self) -> Compiler:
        return self.inner.compiler

    def __call__(self, tests: Sequence[FailingTest]) -> Iterator[Repair]:
        room = MAX_PATCH_BYTES
        for repair in self.inner(tests):
            size = len((repair.test.fix.diff or "").encode())
            if size > room:
                why = f"the patch is past the limit of {MAX_PATCH_BYTES // MIB} MiB"
                fix = Fix(reasons=(why,), command=repair.test.fix.command)
                yield Repair(replace(repair.test, fix=fix))
            else:
                room -= size
                yield repair
