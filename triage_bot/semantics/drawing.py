"""Draws the values of one input."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from random import Random

from triage_bot.semantics.interpreter.values import NULL, Block, Pointer, Value
from triage_bot.semantics.interpreter.world import MAX_BUFFERS, World
from triage_bot.semantics.ir.floats import FORMATS
from triage_bot.semantics.ir.types import FloatType, IntType, PointerType, Type, VectorType
from triage_bot.semantics.pools import Constants, edges, rarer_edges

TAME_FLOATS = (1.0, 2.0, 3.0, 4.0, 5.0, 8.0, -1.0, -2.0, -3.0, -4.0)
_SMALL = (0, 0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17, 33, -1, -2, -3)
_OFFSETS = (1, 2, 4, 8, 16, -4, -8)


class Style(Enum):
    SMALL = auto()  # fit for indices, counts and shifts; floats are whole numbers
    EDGES = auto()
    CONSTANTS = auto()
    RANDOM = auto()
    MIXED = auto()  # each value in a style of its own
    POISON = auto()  # as MIXED, and some are poison


_MIXTURE = (Style.SMALL, Style.SMALL, Style.EDGES, Style.CONSTANTS, Style.CONSTANTS, Style.RANDOM)


@dataclass
class Drawer:
    world: World
    constants: Constants
    random: Random
    style: Style
    buffers: int = 0
    earlier: dict[Type, list[Value]] = field(default_factory=dict)

    def __call__(self, type_: Type, fresh: bool = False) -> Value:
        """With `fresh`, a pointer is to no object that was drawn before."""
        if isinstance(type_, IntType | FloatType | PointerType):
            if self.style is Style.POISON and self.random.random() < 0.25:
                return None
            earlier = self.earlier.setdefault(type_, [])
            if isinstance(type_, PointerType):
                value: Value = self._pointer(type_, [] if fresh else earlier)
            else:
                value = self._number(type_, earlier)
            earlier.append(value)
            return value
        members = self.world.layout.members(type_)
        if isinstance(type_, VectorType) and self.random.random() < 0.15:
            return (self(type_.element, fresh),) * len(members)
        return tuple([self(member, fresh) for member in members])

    def continued(self) -> "Drawer":
        """For a variation of the same input."""
        return replace(self, earlier={key: values[:8] for key, values in self.earlier.items()})

    def buffer(self, space: int) -> Pointer:
        if self.buffers == MAX_BUFFERS:
            return NULL
        block = self.world.buffer(self.buffers, space)
        self.buffers += 1
        return Pointer(block.origin, block)

    def _pick(self, options: "tuple[Value, ...] | list[Value]") -> Value:
        return options[int(self.random.random() * len(options))]  # quicker than Random.choice

    def _number(self, type_: IntType | FloatType, earlier: list[Value]) -> int:
        style, roll, size = self.style, self.random.random(), 1 << type_.bits
        if style is Style.MIXED or style is Style.POISON:
            if earlier and roll < 0.2:
                return self._related(type_, self._pick(earlier)) % size
            style, roll = self._pick(_MIXTURE), self.random.random()
        number: int
        if style is Style.EDGES:
            number = self._pick(edges(type_) if roll < 0.7 else rarer_edges(type_))
        elif style is Style.CONSTANTS:
            number = self._pick(self.constants.near(type_))
        elif isinstance(type_, FloatType):
            number = self._float(type_, style, roll)
        elif style is Style.SMALL:
            number = self._pick(_SMALL) if roll < 0.9 else self.random.randrange(type_.bits)
        else:
            number = self._integer(type_.bits, roll)
        return number % size

    def _related(self, type_: IntType | FloatType, other: int) -> int:
        negated = other ^ 1 << type_.bits - 1 if isinstance(type_, FloatType) else -other
        related: int = self._pick((other, other, other, other + 1, other - 1, negated, ~other))
        return related

    def _integer(self, bits: int, roll: float) -> int:
        number = self.random.getrandbits(bits)
        if roll < 0.5:
            return number
        shift = int(self.random.random() * bits)
        shapes = (number >> shift, ~(number >> shift), number << shift, 1 << shift, -1 << shift)
        shaped: int = self._pick((*shapes, (1 << shift) - 1, shift))
        return shaped

    def _float(self, type_: FloatType, style: Style, roll: float) -> int:
        format_ = FORMATS[type_.name]
        if style is Style.SMALL:
            return format_.encode(self._pick(TAME_FLOATS))
        if roll < 0.3:
            return self.random.getrandbits(type_.bits)
        return format_.encode((self.random.random() - 0.5) * self._pick((2, 20, 600, 2.0**33)))

    def _pointer(self, type_: PointerType, earlier: list[Value]) -> Pointer:
        world = self.world
        roll = 1 if self.style is Style.SMALL else self.random.random()
        if roll < 0.06:
            return NULL
        if roll < 0.10 and not world.hardware:
            # An empty object, at an address where arithmetic wraps.
            address = self._pick(edges(IntType(world.layout.pointer_bits(type_.space)))[1:])
            return Pointer(address, Block("", address, address))
        if roll < 0.25 and world.may_alias:
            others = [pointer for pointer in earlier if pointer.block and pointer.block.name]
            if roll < 0.13 and not type_.space and not world.hardware:
                others += [Pointer(block.start, block) for block in world.globals.values()]
            if others:
                other: Pointer = self._pick(others)
                moved = other.address + self._pick((0, 0, 0, *_OFFSETS))
                inside = other.block and other.block.start <= moved < other.block.end
                return Pointer(moved, other.block) if inside else other
        pointer = self.buffer(type_.space)
        if roll < 0.35 and pointer.block:
            return Pointer(pointer.address + self._pick(_OFFSETS), pointer.block)
        return pointer
