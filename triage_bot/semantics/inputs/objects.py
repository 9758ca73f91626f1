"""Varies the objects that an input's pointers point into.

Each function yields new values by index into `choosing.slots`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import permutations

from triage_bot.semantics.inputs.drawing import empty_object_at
from triage_bot.semantics.inputs.edge_values import edges
from triage_bot.semantics.interpreter.run import Inputs, Outcome, Stored
from triage_bot.semantics.interpreter.values import (
    Block,
    Pointer,
    Storage,
    Value,
    is_buffer,
    map_leaves,
)
from triage_bot.semantics.interpreter.world import World
from triage_bot.semantics.ir.types import IntType, PointerType, Type

Slots = Sequence[tuple[Type, Value]]
Changes = Mapping[int, Value]

WHOLE_PAGES = "(whole pages)"  # among a function's attributes: its objects are not cut down
_MAX_POINTERS = 3
_MAX_DIFFERENCES = 8
_NEIGHBOUR_SIZE = 64


def tightened(slots: Slots, outcome: Outcome) -> Iterator[Changes]:
    """Each object no larger than the source needs, and read-only unless the source writes it.

    That shows a load that is too wide, an `inbounds` that does not hold, and a new store.
    """
    tight: dict[Block, Block] = {}

    def tighten(value: Value) -> Value:
        if not (block := _buffer(value)):
            return value
        if block not in tight:
            start, end = outcome.reached.get(block, (block.origin, block.origin))
            storage = Storage.SHARED if block in outcome.written else Storage.CONSTANT
            tight[block] = replace(block, start=start, end=end, storage=storage)
        return Pointer(value.address, tight[block])

    values = [map_leaves(tighten, value) for _, value in slots]
    if tight:
        yield dict(enumerate(values))


def nearly_equal(inputs: Inputs) -> Iterator[Changes]:
    """All memory holds one byte, but for one place. Random arrays differ in their first byte."""
    widths = {
        index: type_.bits
        for index, (place, (type_, _)) in enumerate(inputs.drawn.items(), len(inputs.arguments))
        if isinstance(place, Stored) and isinstance(type_, IntType) and not type_.bits % 8
    }
    equal = {index: int.from_bytes(b"a" * (bits // 8)) for index, bits in widths.items()}
    yield equal
    for index in list(widths)[-_MAX_DIFFERENCES:]:
        for bit in {0, widths[index] - 1}:
            yield {**equal, index: equal[index] ^ 1 << bit}


def misaligned(slots: Slots) -> Iterator[Changes]:
    for index, pointer in _pointers(slots):
        yield from ({index: pointer.at(pointer.address + offset)} for offset in (1, 4, 8))


def at_edge_addresses(world: World, slots: Slots, outcome: Outcome) -> Iterator[Changes]:
    """A pointer that is only computed with can lie where the arithmetic wraps."""
    for index, pointer in _pointers(slots):
        if pointer.block not in outcome.reached:
            addresses = edges(IntType(world.layout.bits(slots[index][0])))[:6]
            yield from ({index: empty_object_at(address)} for address in addresses)


def adjacent(world: World, slots: Slots) -> Iterator[Changes]:
    """One pointer is one past the end of its object, where another object starts."""
    pointers = _pointers(slots)
    for index, pointer in pointers[:1]:
        yield {index: _ending_at(pointer, pointer.address)}
    for (index, pointer), (other_index, other) in permutations(pointers, 2):
        if (
            other.block
            and pointer.block is not other.block
            and slots[index][0] == slots[other_index][0]
        ):
            cut = replace(other.block, start=other.address, adjacent=True)
            changes = {
                number: Pointer(value.address, cut)
                for number, (_, value) in enumerate(slots)
                if _buffer(value) is other.block
            }
            yield {**changes, index: _ending_at(pointer, other.address)}
    for block in list(world.globals.values())[:2]:
        for index, pointer in pointers[:2]:
            if slots[index][0] == PointerType():
                yield {index: _ending_at(pointer, block.start)}
                yield {index: Pointer(block.start, block)}


def _ending_at(pointer: Pointer, end: int) -> Pointer:
    assert pointer.block
    start = end - _NEIGHBOUR_SIZE
    return Pointer(end, Block(pointer.block.name, start, end, origin=start, adjacent=True))


def _pointers(slots: Slots) -> list[tuple[int, Pointer]]:
    found = [(index, value) for index, (_, value) in enumerate(slots) if _buffer(value)]
    return [each for each in found if not each[1].block.adjacent][:_MAX_POINTERS]


def _buffer(value: Value) -> Block | None:
    return value.block if value.__class__ is Pointer and is_buffer(value.block) else None
