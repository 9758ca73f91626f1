"""Reads and writes memory, and checks that each access is defined."""

from collections.abc import Callable, Hashable, Sequence

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter.aliasing import Accesses, Tag
from triage_bot.semantics.interpreter.codec import Codec
from triage_bot.semantics.interpreter.effects import READ, WRITE
from triage_bot.semantics.interpreter.run import Inputs, Stored, Writers
from triage_bot.semantics.interpreter.state import ADDRESS, State
from triage_bot.semantics.interpreter.values import (
    ELSEWHERE,
    FROM_INTEGER,
    UNDEF,
    Block,
    Byte,
    Inconclusive,
    Pointer,
    Storage,
    Undefined,
    Value,
)
from triage_bot.semantics.interpreter.world import World
from triage_bot.semantics.ir.layout import round_up
from triage_bot.semantics.ir.types import I8, I64, PointerType, Type

_UNWRITTEN = object()
_NOTHING: dict[int, Byte] = {}


class Memory:
    """`initializer` gives the bytes of a constant global, if the module has them."""

    def __init__(
        self, world: World, state: State, initializer: Callable[[Block], Sequence[Byte] | None]
    ) -> None:
        self._world = world
        self.state = state
        self._initializer = initializer
        self.codec = Codec(world.layout, state, self.pointer_at, provenance=not world.hardware)
        self._inputs = Codec(world.layout, State(source=False), provenance=not world.hardware)

    def allocate(self, size: int, align: int, space: int, name: str = "alloca") -> Pointer:
        """Unless it is named "alloca", the object outlives the function."""
        state, stack = self.state, self._world.stack(space)
        # Aligned no better than it must be, so that an access which counts on more is undefined.
        start = round_up(state.stack.get(stack.start, stack.start), 2 * align) + align
        if start + size not in stack:
            raise Inconclusive(Finding(Semantic.TOO_LARGE))
        state.stack[stack.start] = start + size + 1
        depth = state.depth * (name == "alloca")
        block = Block(name, start, start + size, Storage.LOCAL, start, depth)
        if depth:
            state.allocas.append(block)
        return Pointer(start, block)

    def pointer_at(self, address: int) -> Pointer:
        """It is based on a pointer that has become an integer, if one fits."""
        exposed = self.state.exposed
        found = exposed.get(address) or next(
            (p for p in exposed.values() if p.block and p.block.start <= address <= p.block.end),
            None,
        )
        if found and found.block is not ELSEWHERE:
            based_on = [each for each in found.based_on if each is not FROM_INTEGER]
            return Pointer(address, found.block, (*based_on, FROM_INTEGER))
        block = self._world.block_at(address)
        if not block and address and not self._world.is_ours(address):
            block = ELSEWHERE
        return Pointer(address, block, (FROM_INTEGER,) if address else ())

    def reach(self, block: Block, start: int, end: int) -> None:
        """Notes that the run would go differently if the object lacked these addresses."""
        low, high = self.state.reached.get(block) or (start, end)
        self.state.reached[block] = (start if start < low else low, end if end > high else high)

    def accessible(
        self, pointer: Value, size: int, align: int, user: str, *, null_is_valid: bool = False
    ) -> Pointer:
        if pointer.__class__ is not Pointer:
            pointer = self.state.required(pointer, PointerType(), user)
        block, address = pointer.block, pointer.address
        if block is None:
            if not (null_is_valid or FROM_INTEGER in pointer.based_on):
                raise Undefined(user)  # it is based on null
            if self._world.is_ours(address):
                raise Inconclusive(ADDRESS)
            pointer = Pointer(address, block := ELSEWHERE, pointer.based_on)
        if address < block.start or address + size > block.end or address % align:
            raise Undefined(user)
        if block in self.state.freed:
            raise Undefined(f"{user} of freed memory")
        # Passes take an aligned access to show that the rest of its unit can be read too.
        self.reach(block, address, address + (size if size > align else align))
        checked: Pointer = pointer
        return checked

    def tag(self, pointer: Pointer, size: int, tags: Sequence[Tag], *, writes: bool) -> None:
        """An access with alias metadata."""
        assert pointer.block
        state, start = self.state, pointer.address
        seen = state.tagged = state.tagged or Accesses()
        for tag in tags:
            state.spend(
                seen.add(pointer.block.origin, tag, start, start + size, writes=writes) // 16
            )

    def read(self, pointer: Pointer, size: int, type_: Type | None = None) -> Sequence[Byte]:
        """Input that is not yet there is drawn as a value of `type_`, or else as integers."""
        data = self.contents(pointer, size, type_)
        for frame in self.state.watching:
            if poison := frame.access(pointer, size, READ):
                data = [None if a in poison else b for a, b in enumerate(data, pointer.address)]
        return data

    def read_invariant(self, pointer: Pointer, size: int, type_: Type | None) -> Sequence[Byte]:
        assert pointer.block
        span = range(pointer.address, pointer.address + size)
        if not self.stores_to(pointer.block).keys().isdisjoint(span):
            raise Undefined("!invariant.load")
        self.state.invariant.update(span)
        return self.contents(pointer, size, type_)

    def contents(self, pointer: Pointer, size: int, type_: Type | None = None) -> Sequence[Byte]:
        """The bytes there. Unlike `read`, this breaks no attribute."""
        state, block, start = self.state, pointer.block, pointer.address
        assert block
        if block.storage is Storage.CONSTANT and (constant := self._initializer(block)):
            return constant[start - block.start : start - block.start + size]
        if block in state.dead:
            return [None] * size
        get = self.stores_to(block).get
        data = [get(address, _UNWRITTEN) for address in range(start, start + size)]
        if _UNWRITTEN not in data:
            return data
        if block.storage is Storage.SHARED:
            before = self.initial(state.inputs, writer_at(state.writers, start), start, size, type_)
        elif block in state.filled:
            writer, origin = state.filled[block]
            before = self.initial(state.inputs, writer, start - origin, size, type_)
        elif block.storage is Storage.LOCAL:
            before = [UNDEF] * size
        else:
            before = self.initial(state.inputs, 0, start, size, type_)
        return [old if new is _UNWRITTEN else new for new, old in zip(data, before, strict=True)]

    def stores_to(self, block: Block) -> dict[int, Byte]:
        """For a shared object, with those to all other shared objects."""
        state = self.state
        return (
            state.shared if block.storage is Storage.SHARED else state.private.get(block, _NOTHING)
        )

    def write(self, pointer: Pointer, data: Sequence[Byte], user: str) -> None:
        state, block, start = self.state, pointer.block, pointer.address
        assert block
        if block.storage is Storage.CONSTANT:
            raise Undefined(f"{user} to read-only memory")
        if block in state.dead:
            raise Undefined(f"{user} outside the lifetime")
        for frame in state.watching:
            frame.access(pointer, len(data), WRITE)
        if state.invariant and not state.invariant.isdisjoint(range(start, start + len(data))):
            raise Undefined("!invariant.load")
        if block.storage is Storage.SHARED:
            state.written.add(block)
            state.shared.update(enumerate(data, start))
        else:
            state.private.setdefault(block, {}).update(enumerate(data, start))

    def forget(self, block: Block) -> None:
        """Drops the stores to an object, and makes a local one uninitialized again."""
        state = self.state
        if block.storage is Storage.SHARED:
            state.spend(len(state.shared) // 16)
            state.shared = {
                a: b for a, b in state.shared.items() if not block.start <= a < block.end
            }
        state.private.pop(block, None)
        state.filled.pop(block, None)

    def known(self, inputs: Inputs, writer: Hashable) -> dict[int, Byte]:
        """The bytes that `writer` left, as far as they have been drawn."""
        if writer not in inputs.memory:
            known = inputs.memory[writer] = {}
            for place, (type_, value) in inputs.drawn.items():
                if isinstance(place, Stored) and place.writer == writer:
                    self._place(known, place.address, type_, value)
        return inputs.memory[writer]

    def initial(
        self, inputs: Inputs, writer: Hashable, start: int, size: int, type_: Type | None = None
    ) -> list[Byte]:
        """What `writer` left at these addresses."""
        known, addresses = self.known(inputs, writer), range(start, start + size)
        for address in addresses:
            if address not in known:
                if type_ and Stored(writer, start) in inputs.drawn:  # as a narrower type
                    type_ = None
                place = Stored(writer, start if type_ else address)
                drawn = type_ or (I64 if address + 8 <= addresses.stop else I8)
                value = inputs.draw(drawn, False)
                if value is None and not type_:
                    value = 0  # LLVM copies bytes as one integer, which spreads a byte's poison
                inputs.drawn[place] = (drawn, value)
                self._place(known, place.address, drawn, value)
        return [known[address] for address in addresses]

    def _place(self, known: dict[int, Byte], start: int, type_: Type, value: Value) -> None:
        for address, byte in enumerate(self._inputs.encoder(type_)(value), start):
            known.setdefault(address, 0 if byte is UNDEF else byte)


def writer_at(writers: Writers, address: int) -> Hashable:
    for start, end, writer in writers:
        if start <= address < end:
            return writer
    return 0
