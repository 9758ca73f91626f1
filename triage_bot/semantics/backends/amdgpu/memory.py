"""What a wave can address.

Each lane has the memory of its own input, so lanes that store to one address do not race.
"""

from collections.abc import Iterable, Mapping
from enum import Enum, auto

from triage_bot.findings.gpu import GpuCode
from triage_bot.semantics.interpreter import world
from triage_bot.semantics.unchecked import Unchecked

STACK_END = 0x4_0000  # a lane's scratch starts at 0
KERNARG = 0x7A00_0000_1000
SYMBOL_TABLE = 0x7B00_0000_0000  # a symbol's entry in the GOT lies this far above 8 * its address
RUNTIME = 0x7C00_0000_0000  # the dispatch packet and the like, whose contents we do not model
CODE = RUNTIME + (1 << 32)

_ARENA = range(world.ARENA, world.ARENA + world.ARENA_SIZE)
_KERNARG_PADDING = 64  # a wide scalar load may read past the last argument


class Space(Enum):
    GLOBAL = auto()
    LDS = auto()
    PRIVATE = auto()


class Fault(Exception):
    """The wave touched memory that is not there, or broke a rule of the hardware."""


class Memory:
    """`images` has each running lane's memory. Global memory lies `bias` above the IR's addresses.

    A byte that nothing has written holds garbage.
    """

    def __init__(
        self, images: Mapping[int, Iterable[tuple[int, bytes]]], stack_start: int, bias: int
    ) -> None:
        self.bias = bias
        self.kernarg = b""
        self.stores: dict[int, dict[int, int]] = {lane: {} for lane in images}  # outside the stack
        self.raced = False  # a lane read where another had stored something else
        self._stack = range(stack_start, STACK_END)
        self._bytes: dict[int, dict[int, int]] = {}
        self._initial: dict[int, int] = {}
        for lane, image in images.items():
            known = self._bytes[lane] = {}
            for address, data in image:
                known.update(enumerate(data, address))
            self._initial |= known  # a lane's input has all that the lanes before it read

    def load(self, lane: int, space: Space, address: int, size: int) -> int:
        if space is Space.GLOBAL and address >= KERNARG and address - self.bias not in _ARENA:
            return self._constant(address, size)
        span = self._span(space, address, size)
        known = self._bytes.get(lane, {})
        data = [known.get(each, (each * 89 + lane) % 251) for each in span]
        for stores in self.stores.values():
            if stores and span[0] in stores and stores[span[0]] != data[0]:
                self.raced = True
        return int.from_bytes(bytes(data), "little")

    def load_uniform(self, address: int, size: int) -> int:
        """The scalar cache does not see the wave's stores."""
        if address - self.bias not in _ARENA:
            return self._constant(address, size)
        span = self._span(Space.GLOBAL, address, size)
        data = [self._initial.get(each, each * 89 % 251) for each in span]
        return int.from_bytes(bytes(data), "little")

    def store(self, lane: int, space: Space, address: int, size: int, value: int) -> None:
        span = self._span(space, address, size)
        data = dict(zip(span, value.to_bytes(size, "little"), strict=True))
        self._bytes.setdefault(lane, {}).update(data)
        if span[0] in _ARENA:
            if lane not in self.stores:
                raise Fault("a store by a lane that was not active on entry")
            self.stores[lane].update(data)

    def _span(self, space: Space, address: int, size: int) -> range:
        start = address - self.bias if space is Space.GLOBAL else address
        area = self._stack if space is Space.PRIVATE and start < STACK_END else _ARENA
        if not area.start <= start <= area.stop - size:
            raise Fault("an access to memory that is not there")
        return range(start, start + size)

    def _constant(self, address: int, size: int) -> int:
        offset = address - KERNARG
        if 0 <= offset <= len(self.kernarg) + _KERNARG_PADDING - size:
            return int.from_bytes(
                self.kernarg[offset : offset + size].ljust(size, b"\xa5"), "little"
            )
        symbol, within = divmod(address - SYMBOL_TABLE, 8)
        if symbol in _ARENA and within + size <= 8:
            return (symbol + self.bias >> 8 * within) % (1 << 8 * size)
        if 0 <= offset < 1 << 16 or 0 <= address - RUNTIME < 1 << 33:
            raise Unchecked(GpuCode.RUNTIME_DATA)
        raise Fault("an access to memory that is not there")
