"""Draws the values of one input."""

from random import Random

from triage_bot.semantics.inputs.edge_values import Pools, Style, edges
from triage_bot.semantics.interpreter.values import NULL, Block, Pointer, Value
from triage_bot.semantics.interpreter.world import MAX_BUFFERS, World
from triage_bot.semantics.ir.types import FloatType, IntType, PointerType, Type, VectorType

_OFFSETS = (1, 2, 4, 8, 16, -4, -8)
_NUMBERS = (IntType, FloatType)
_POISON = 0.25  # of the scalars, in that style
_RELATED = 0.2  # of the numbers, in the mixed styles
_KEPT = 8  # earlier values that a variation of an input may relate to


def empty_object_at(address: int) -> Pointer:
    return Pointer(address, Block("", address, address)) if address else NULL


class Drawer:
    __slots__ = ("_buffers", "_earlier", "_pools", "_random", "_world", "repeats", "style")

    def __init__(self, world: World, pools: Pools, random: Random, style: Style) -> None:
        self._world = world
        self._pools = pools
        self._random = random
        self.style = style
        self.repeats = False  # each number is the last one of its type
        self._buffers = 0
        self._earlier: list[tuple[Type, Value]] = []

    def __call__(self, type_: Type, fresh: bool = False) -> Value:
        """With `fresh`, a pointer is to no object that was drawn before."""
        roll = self._random.random
        value: Value
        if isinstance(type_, _NUMBERS):
            if self.style.poison and roll() < _POISON:
                return None
            if self.repeats and self._earlier and self._earlier[-1][0] == type_:
                return self._earlier[-1][1]
            if self._earlier and self.style.mixed and roll() < _RELATED:
                other_type, value = self._pick(self._earlier)
                if other_type == type_:
                    return self._related(type_, value)
            pool = self._pools.of(type_, self.style)
            value = pool[int(roll() * len(pool))]  # quicker than Random.choice
        elif isinstance(type_, PointerType):
            if self.style.poison and roll() < _POISON:
                return None
            value = self._pointer(type_, fresh=fresh)
        elif isinstance(type_, VectorType) and isinstance(type_.element, _NUMBERS):
            if self.repeats:
                return (self(type_.element),) * self._world.layout.lanes(type_)
            value = self._numbers(type_, type_.element)
        else:
            return tuple([self(member, fresh) for member in self._world.layout.members(type_)])
        self._earlier.append((type_, value))
        return value

    def continued(self) -> "Drawer":
        """For a variation of the same input."""
        other = Drawer(self._world, self._pools, self._random, self.style)
        other._buffers, other._earlier = self._buffers, self._earlier[:_KEPT]
        return other

    def buffer(self, space: int) -> Pointer:
        if self._buffers == MAX_BUFFERS:
            return NULL
        block = self._world.buffer(self._buffers, space)
        self._buffers += 1
        return Pointer(block.origin, block)

    def _pick(self, options: Value) -> Value:
        return options[int(self._random.random() * len(options))]

    def _related(self, type_: IntType | FloatType, other: int) -> int:
        negated = other ^ 1 << type_.bits - 1 if isinstance(type_, FloatType) else -other
        related: int = self._pick((other, other, other, other + 1, other - 1, negated, ~other))
        return related % (1 << type_.bits)

    def _numbers(self, type_: VectorType, element: IntType | FloatType) -> Value:
        pool, count = self._pools.of(element, self.style), self._world.layout.lanes(type_)
        roll = self._random.random
        lanes = [self._pick(pool)] * count if roll() < 0.15 else self._random.choices(pool, k=count)
        if self._earlier and self.style.mixed:
            other_type, other = self._pick(self._earlier)
            if other_type == type_:
                lanes = [b if roll() < 0.4 else a for a, b in zip(lanes, other, strict=True)]
        if self.style.poison:
            return tuple([None if roll() < _POISON else lane for lane in lanes])
        return tuple(lanes)

    def _pointer(self, type_: PointerType, *, fresh: bool) -> Pointer:
        world = self._world
        roll = (
            1 if self.style is Style.SMALL or self.style is Style.COUNTS else self._random.random()
        )
        if roll < 0.04:
            return NULL
        if roll < 0.07 and not world.hardware:
            address = self._pick(edges(IntType(world.layout.pointer_bits(type_.space)))[1:])
            return empty_object_at(address)
        if roll < 0.22 and not fresh:
            others = [p for t, p in self._earlier if t == type_ and p.block and p.block.name]
            if roll < 0.11 and not type_.space and not world.hardware:
                others += [Pointer(block.start, block) for block in world.globals.values()]
            if others:
                other: Pointer = self._pick(others)
                moved = other.address + self._pick((0, 0, 0, *_OFFSETS))
                inside = other.block and other.block.start <= moved < other.block.end
                return Pointer(moved, other.block) if inside else other
        pointer = self.buffer(type_.space)
        if 0.22 <= roll < 0.3 and pointer.block:
            return Pointer(pointer.address + self._pick(_OFFSETS), pointer.block)
        return pointer
