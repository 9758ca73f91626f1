"""The state of one wave: its registers, each lane's memory, and the loads that are under way."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from random import Random
from typing import NamedTuple

from triage_bot.findings.machine import MachineCode
from triage_bot.semantics.backends.amdgpu.memory import Memory
from triage_bot.semantics.unchecked import Unchecked

# All registers share one numbering, in which s0 is 0.
VCC, TTMP, M0, NULL, EXEC, FLAT_SCRATCH = 106, 108, 124, 125, 126, 128
VGPR, AGPR = 256, 512
WORD = 0xFFFF_FFFF
RETURN_ADDRESS = 0x7D00_1234_5678

_MAX_LOADS = 1000  # under way at once. Each instruction looks through them all.
_GARBAGE = tuple(map(Random(0).getrandbits, [32] * 8192))


class Counter(Enum):
    """What a wait counts. Before gfx12, `lgkmcnt` counts both LDS and SCALAR."""

    VECTOR = auto()
    LDS = auto()
    SCALAR = auto()
    SAMPLE = auto()
    BVH = auto()


class EarlyRead(Exception):
    """The arguments are a load, and what read its result before a wait covered it."""


@dataclass(eq=False)
class Load:
    text: str
    halves: frozenset[int]  # of the registers that it fills
    lanes: int  # a mask, or -1 for a scalar load
    counters: set[Counter]  # that have yet to cover it
    arrive: Callable[[], None]


Execute = Callable[["Wave"], str | None]  # gives a label to jump to, a way to end, or nothing


class Instruction(NamedTuple):
    text: str
    execute: Execute
    reads: frozenset[int] = frozenset()  # halves of registers


END, RETURN, TO_EPILOG = "(end)", "(return)", "(epilog)"


def halves(registers: Iterable[int]) -> frozenset[int]:
    """A 16-bit load fills half of a register, and the other half may be used meanwhile."""
    return frozenset(2 * register + high for register in registers for high in (0, 1))


class VectorRegisters(dict[int, list[int]]):
    def __init__(self, seed: int, size: int) -> None:
        self._seed = seed
        self._size = size

    def garbage(self, register: int) -> list[int]:
        start = (self._seed * 131 + register * 67) % (len(_GARBAGE) - self._size)
        return list(_GARBAGE[start : start + self._size])

    def __missing__(self, register: int) -> list[int]:
        values = self[register] = self.garbage(register)
        return values


class Wave:
    """A register that nothing has written holds garbage."""

    def __init__(
        self, size: int, memory: Memory, inline_assembly: Callable[[int, str], None], seed: int
    ) -> None:
        self.size = size
        self.memory = memory
        self.inline_assembly = inline_assembly  # gets a statement's number and text
        self.flat_may_be_lds = False
        self.steps = 0
        self.blocks: set[int] = set()  # those that have run
        self.lanes_written = 0  # a mask of the lanes whose VGPRs may have changed
        start = seed * 257 % (len(_GARBAGE) - VGPR)
        self.s = list(_GARBAGE[start : start + VGPR])
        self.s[M0] = self.s[NULL] = 0  # an M0 of zero lets no LDS access pass
        self.v = VectorRegisters(seed, size)
        self.scc = seed & 1
        self.exec = 0
        self.lanes: tuple[int, ...] = ()  # those that `exec` has
        self.loads: list[Load] = []
        self._queues: dict[Counter, list[Load | None]] = {counter: [] for counter in Counter}

    def set_exec(self, mask: int) -> None:
        self.s[EXEC : EXEC + 2] = mask & WORD, mask >> 32
        self.exec_changed()

    def exec_changed(self) -> None:
        self.exec = self.mask(EXEC)
        self.lanes = _lanes(self.exec)
        self.lanes_written |= self.exec

    def mask(self, register: int) -> int:
        """One bit for each lane."""
        return self.s[register] | self.s[register + 1] << 32 if self.size > 32 else self.s[register]

    def issue(self, load: Load) -> None:
        if len(self.loads) == _MAX_LOADS:
            raise Unchecked(MachineCode.TOO_LARGE)
        self.loads.append(load)
        for counter in load.counters:
            self._queues[counter].append(load)

    def count(self, counter: Counter) -> None:
        """An access for which no register waits."""
        self._queues[counter].append(None)

    def wait(self, counter: Counter, left: int) -> None:
        """Until at most `left` accesses are under way. Only scalar loads return out of order."""
        queue = self._queues[counter]
        if counter is Counter.SCALAR and left:
            return
        while len(queue) > left:
            if load := queue.pop(0):
                load.counters.discard(counter)
                if not load.counters:
                    self.loads.remove(load)
                    load.arrive()

    def check_arrived(self, reads: frozenset[int], reader: str, lanes: int) -> None:
        for load in self.loads:
            if (load.lanes < 0 or load.lanes & lanes) and not load.halves.isdisjoint(reads):
                raise EarlyRead(load.text, reader)


@lru_cache(maxsize=1024)
def _lanes(mask: int) -> tuple[int, ...]:
    return tuple(lane for lane in range(mask.bit_length()) if mask >> lane & 1)
