"""Makes inputs in which a store through one pointer overlaps an access through another."""

from collections.abc import Iterator
from itertools import chain, islice, permutations, product, zip_longest

from triage_bot.semantics.inputs.choosing import slots, with_slots
from triage_bot.semantics.interpreter.run import Inputs, Outcome, Stored
from triage_bot.semantics.interpreter.values import Block, Pointer, Storage
from triage_bot.semantics.interpreter.world import World
from triage_bot.semantics.ir.syntax import Function
from triage_bot.semantics.ir.types import PointerType, Type, scalar

_MAX_COLLISIONS = 12
_MAX_OVERLAPS = 8
_MAX_OBJECTS = 6


class Overlaps:
    """Variations of one input. `outcome` is what the IR did on it."""

    def __init__(self, world: World, function: Function, inputs: Inputs, outcome: Outcome) -> None:
        self._world = world
        self._function = function
        self._inputs = inputs
        self._outcome = outcome
        self._slots = slots(function, inputs)
        self._pairs = self._objects() if outcome.written else []

    def colliding(self) -> Iterator[Inputs]:
        """Two accesses get one address, as `a->x` and `b->y` may, or `a[i]` and `*b`."""
        # The later object moves, since the earlier may hold the pointer to it.
        pairs = {frozenset(pair): pair for pair in sorted(self._pairs, key=lambda p: p[0].start)}
        each = (self._collisions(*pair) for pair in pairs.values())
        return islice(filter(None, chain.from_iterable(zip_longest(*each))), _MAX_COLLISIONS)

    def within(self, step: int) -> Iterator[Inputs]:
        """Arrays less than a vector loop's step apart, which its run-time checks must find."""
        ways = [(pair, 1) for pair in self._pairs[: _MAX_OVERLAPS - 2]]
        ways += [(pair, step - 1) for pair in self._pairs[:2]]
        for (moved, target), elements in ways:
            stored = self._places(moved if moved in self._outcome.written else target)
            type_ = next(filter(None, map(self._outcome.stores.get, stored)), None)
            size = self._world.layout.size(scalar(type_)) if type_ else 4
            distance = self._places(target)[0] - self._places(moved)[0]
            yield self._moved(moved, target, distance + size * elements)

    def _objects(self) -> list[tuple[Block, Block]]:
        """Pairs of objects, one of them written. Pointers to the first may move into the second."""
        spaces: dict[Block, Type] = {}
        for type_, value in self._slots:
            if isinstance(value, Pointer) and value.block and value.block.name.startswith("obj"):
                spaces[value.block] = type_
        for parameter, value in zip(self._function.parameters, self._inputs.arguments, strict=True):
            if isinstance(value, Pointer) and value.block and "noalias" in parameter.attributes:
                spaces.pop(value.block, None)
        movable, written = set(spaces), self._outcome.written
        if not self._world.hardware:
            spaces |= dict.fromkeys(self._world.globals.values(), PointerType())
        used = [b for b in spaces if b in self._outcome.reached and b.storage is Storage.SHARED]
        used.sort(key=lambda block: block not in written)
        return [
            (a, b)
            for a, b in permutations(used[:_MAX_OBJECTS], 2)
            if a in movable and spaces[a] == spaces[b] and (a in written or b in written)
        ]

    def _collisions(self, moved: Block, target: Block) -> Iterator[Inputs]:
        here, there = ([*each[:3], each[-1]] for each in map(self._places, (moved, target)))
        for distance in dict.fromkeys(b - a for a, b in product(here, there)):
            yield self._moved(moved, target, distance)

    def _places(self, block: Block) -> list[int]:
        """Where accesses to it start, from the lowest on."""
        low, high = self._outcome.reached[block]
        loaded = (place.address for place in self._inputs.drawn if isinstance(place, Stored))
        return sorted({low, *(a for a in chain(self._outcome.stores, loaded) if low <= a < high)})

    def _moved(self, moved: Block, target: Block, distance: int) -> Inputs:
        changes = {
            index: Pointer(value.address + distance, target)
            for index, (_, value) in enumerate(self._slots)
            if isinstance(value, Pointer) and value.block is moved
        }
        return with_slots(self._inputs, changes)
