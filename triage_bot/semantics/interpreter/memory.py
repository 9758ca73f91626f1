"""Reads and writes memory, and checks that each access is defined."""

from collections.abc import Callable, Hashable, Sequence

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter.codec import Codec
from triage_bot.semantics.interpreter.run import Inputs, Stored
from triage_bot.semantics.interpreter.state import ADDRESS, State
from triage_bot.semantics.interpreter.values import (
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
_ALIAS_METADATA = Finding(Semantic.ASSUMPTION, ("alias metadata",))


class Memory:
    """`initializer` gives the bytes of a constant global, if the module has them."""

    def __init__(
        self, world: World, state: State, initializer: Callable[[Block], Sequence[Byte] | None]
    ) -> None:
        self._world = world
        self._state = state
        self._initializer = initializer
        self.codec = Codec(world.layout, state, world.block_at)
        self._inputs = Codec(world.layout, State(source=False))

    def allocate(self, size: int, align: int, space: int) -> Pointer:
        stack = self._world.stack(space)
        # Aligned no better than it must be, so that an access which counts on more is undefined.
        start = round_up(self._state.stack.get(stack.start, stack.start), 2 * align) + align
        if start + size not in stack:
            raise Inconclusive(Finding(Semantic.TOO_LARGE))
        self._state.stack[stack.start] = start + size + 1
        return Pointer(start, Block("alloca", start, start + size, Storage.LOCAL, start))

    def reach(self, block: Block, start: int, end: int) -> None:
        """Notes that the run would go differently if the object lacked these addresses."""
        low, high = self._state.reached.get(block) or (start, end)
        self._state.reached[block] = (start if start < low else low, end if end > high else high)

    def accessible(self, pointer: Value, size: int, align: int, user: str) -> Pointer:
        if pointer.__class__ is not Pointer:
            pointer = self._state.required(pointer, PointerType(), user)
        block, address = pointer.block, pointer.address
        if block is None:
            # Something may lie at any address, in some address spaces even at null.
            raise Inconclusive(ADDRESS) if address or self._state.source else Undefined(user)
        if address < block.start or address + size > block.end or address % align:
            raise Undefined(user)
        # Passes take an aligned access to show that the rest of its unit can be read too.
        self.reach(block, address, address + (size if size > align else align))
        checked: Pointer = pointer
        return checked

    def tag(self, pointer: Pointer, size: int, tag: Hashable) -> None:
        """Alias metadata may say that two accesses with different tags cannot overlap."""
        for address in range(pointer.address, pointer.address + size):
            if self._state.tags.setdefault(address, tag) != tag:
                self._state.doubt = _ALIAS_METADATA

    def read(self, pointer: Pointer, size: int, type_: Type | None = None) -> Sequence[Byte]:
        """Input that is not yet there is drawn as a value of `type_`, or else as integers."""
        state, block, start = self._state, pointer.block, pointer.address
        assert block
        if block.storage is Storage.CONSTANT and (constant := self._initializer(block)):
            return constant[start - block.start : start - block.start + size]
        if block in state.dead:
            return [None] * size
        shared = block.storage is Storage.SHARED
        get = (state.shared if shared else state.private).get
        data = [get(address, _UNWRITTEN) for address in range(start, start + size)]
        if _UNWRITTEN not in data:
            return data
        if shared:
            before = self.initial(state.inputs, state.writer, start, size, type_)
        elif block in state.filled:
            writer, origin = state.filled[block]
            before = self.initial(state.inputs, writer, start - origin, size, type_)
        elif block.storage is Storage.LOCAL:
            before = [UNDEF] * size
        else:
            before = self.initial(state.inputs, 0, start, size, type_)
        return [old if new is _UNWRITTEN else new for new, old in zip(data, before, strict=True)]

    def write(self, pointer: Pointer, data: Sequence[Byte], user: str) -> None:
        state, block = self._state, pointer.block
        assert block
        if block.storage is Storage.CONSTANT or block in state.dead:
            raise Undefined(user)
        stores = state.shared if block.storage is Storage.SHARED else state.private
        stores.update(enumerate(data, pointer.address))

    def forget(self, block: Block) -> None:
        """Makes an alloca uninitialized again."""
        private = self._state.private
        self._state.spend(len(private) // 16)
        for address in [address for address in private if block.start <= address < block.end]:
            del private[address]
        self._state.filled.pop(block, None)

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
