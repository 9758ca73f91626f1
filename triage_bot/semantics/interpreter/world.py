"""What the source and the new code must agree on: where objects lie."""

from collections.abc import Container
from functools import lru_cache

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter.values import Block, Storage
from triage_bot.semantics.ir.layout import Layout, round_up
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Operand
from triage_bot.semantics.ir.types import OtherType
from triage_bot.semantics.unchecked import Unchecked

# Machine code runs with all objects at fixed addresses in this range.
ARENA = 0x1000_0000
ARENA_SIZE = 4 << 20

MAX_BUFFERS = 31
# The lower half of an address space is cut into slots: the stack, buffers, and then globals.
_STACK, _BUFFERS, _GLOBALS, _SLOTS = 1, 32, 64, 128
_MAX_SLOT_BITS = 37  # any i32 index stays inside a buffer


class World:
    def __init__(
        self,
        source: Module,
        layout: Layout,
        *,
        hardware: bool = False,
        callees_write: bool = True,
        optimized: bool = True,
        tagged_callees: Container[Operand] = (),
    ) -> None:
        self.source = source
        self.layout = layout
        self.hardware = hardware
        self.callees_write = callees_write
        self.optimized = optimized  # by passes, which know what library functions do
        self.tagged_callees = tagged_callees  # which the source calls with alias metadata
        self.globals: dict[str, Block] = {}
        self.scalable = False
        self._buffers: dict[tuple[int, int], Block] = {}
        self._next_global: dict[int, int] = {}
        # A pointer keeps its address in an addrspacecast, so it must fit the narrower space.
        self._widest = 32 if "addrspacecast" in source.text else 64

    def buffer(self, number: int, space: int) -> Block:
        """An object for a pointer input to point into, with its origin in the middle."""
        if (number, space) not in self._buffers:
            start, size = self._slot(_BUFFERS + number, space)
            block = Block(
                f"object {number + 1}", start, start + size - 16, origin=start + size // 2
            )
            self._buffers[number, space] = block
        return self._buffers[number, space]

    def stack(self, space: int) -> range:
        start, size = self._slot(_STACK, space)
        return range(start, start + size * (_BUFFERS - _STACK - 1))

    def global_block(self, module: Module, name: str) -> Block:
        if name not in self.globals:
            module = self.source if self.source.source_of("@" + name) else module
            size, align, space, storage = _shape(module, self.layout, name)
            if self.hardware:
                start = arena_addresses(module).get(name)
            else:
                start = self._place(size, align, space, exactly=_is_external(module, name))
            if start is None:
                raise Unchecked(Semantic.TOO_LARGE)
            self.globals[name] = Block("@" + name, start, start + size, storage, start)
        return self.globals[name]

    def block_at(self, address: int) -> Block | None:
        blocks = (*self.globals.values(), *self._buffers.values())
        return next((block for block in blocks if block.start <= address <= block.end), None)

    def is_ours(self, address: int) -> bool:
        """Whether an object of ours may come to lie there."""
        size = self._slot(_STACK, 0)[1]
        return self.hardware or size <= address < size * _SLOTS

    def _slot(self, number: int, space: int) -> tuple[int, int]:
        if self.hardware:
            size = ARENA_SIZE // _GLOBALS
            if number == _STACK:
                return ARENA + ARENA_SIZE, size
            return ARENA + number * size, size
        bits = min(self.layout.index_bits(space), self._widest)
        if bits < 16:
            raise Unchecked(Semantic.UNSUPPORTED, f"i{bits} pointers")
        size = 1 << min(bits - 8, _MAX_SLOT_BITS)
        return number * size, size

    def _place(self, size: int, align: int, space: int, *, exactly: bool) -> int | None:
        first, slot = self._slot(_GLOBALS, space)
        # A pass may raise the alignment of a global that the module defines, and then rely on it.
        start = round_up(self._next_global.get(slot, first), max(align, slot >> 4))
        start += align * exactly
        self._next_global[slot] = start + size + 1
        return start if start + size < slot * _SLOTS else None


@lru_cache(maxsize=8)
def arena_addresses(module: Module) -> dict[str, int]:
    """Each global and function that fits in the arena's first half, below the buffers."""
    addresses, free = {}, ARENA + 4096
    for name in module.names("@"):
        try:
            size, align, _, _ = _shape(module, module.layout, name)
        except (Unchecked, ValueError):
            continue
        start = round_up(free, max(align, 64))
        if start + size < ARENA + ARENA_SIZE // 2 - 4096:
            addresses[name], free = start, start + size + 64
    return addresses


def _shape(module: Module, layout: Layout, name: str) -> tuple[int, int, int, Storage]:
    """Size, alignment, address space and storage."""
    if module.is_function(name):
        return 1, 1, 0, Storage.CONSTANT
    variable = module.variable(name)
    size = 0 if variable.type == OtherType("opaque") else layout.size(variable.type)
    if not size and variable.initializer is None:
        size = 4096  # `external global [0 x i32]` has the size of its definition
    storage = Storage.CONSTANT if "constant" in variable.attributes else Storage.SHARED
    usual = 16 if variable.type == OtherType("opaque") else layout.align(variable.type)
    return size, int(variable.attributes.get("align", usual)), variable.space, storage


def _is_external(module: Module, name: str) -> bool:
    return not module.is_function(name) and module.variable(name).initializer is None
