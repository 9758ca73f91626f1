"""Simpler inputs to try in place of a counterexample."""

from collections.abc import Iterator
from math import inf, nan

from triage_bot.floats.formats import FORMATS
from triage_bot.semantics.inputs.choosing import slots, with_slots
from triage_bot.semantics.interpreter.run import Inputs
from triage_bot.semantics.interpreter.values import Pointer, Value, map_leaves, signed
from triage_bot.semantics.ir.syntax import Function
from triage_bot.semantics.ir.types import FloatType, IntType, Type, member

_SIMPLE_INTEGERS = (0, 1, -1, 2, -2, 3, 4, 8)
_SIMPLE_FLOATS = (0.0, 1.0, -0.0, -1.0, 2.0, 0.5, 3.0, 1e5, inf, -inf, nan, -nan)


def simpler(function: Function, inputs: Inputs, start: int = 0) -> Iterator[Inputs]:
    """From the slot `start` on, and round again. Following them always comes to an end."""
    values = slots(function, inputs)
    # A loop reads many places, and one at a time would take too long.
    zeroed = {i: _zeroed(v) for i, (_, v) in enumerate(values) if i >= len(inputs.arguments)}
    if sum(value != values[index][1] for index, value in zeroed.items()) > 1:
        yield with_slots(inputs, zeroed)
    for index in (*range(start, len(values)), *range(min(start, len(values)))):
        type_, value = values[index]
        for candidate in _simpler(type_, value):
            yield with_slots(inputs, {index: candidate})


def _zeroed(value: Value) -> Value:
    return map_leaves(lambda leaf: 0 if isinstance(leaf, int) else leaf, value)


def _simpler(type_: Type, value: Value) -> Iterator[Value]:
    if isinstance(value, tuple):
        zeroed = _zeroed(value)
        if zeroed != value:
            yield zeroed
        for index, part in enumerate(value):
            for candidate in _simpler(member(type_, index), part):
                yield (*value[:index], candidate, *value[index + 1 :])
    elif isinstance(value, Pointer):
        if value.block and value.block.name and value.address != value.block.origin:
            yield Pointer(value.block.origin, value.block)
    elif isinstance(type_, FloatType):
        simple = list(dict.fromkeys(map(FORMATS[type_.name].encode, _SIMPLE_FLOATS)))
        yield from simple[: simple.index(value)] if value in simple else simple
    elif isinstance(type_, IntType):
        size = 1 << type_.bits
        simple = list(dict.fromkeys(number % size for number in _SIMPLE_INTEGERS))
        yield from simple[: simple.index(value)] if value in simple else simple
        if value is not None and value not in simple:
            number = signed(value, type_.bits)
            magnitude, sign = abs(number), -1 if number < 0 else 1
            top = 1 << magnitude.bit_length() - 1
            half = magnitude.bit_length() // 2
            smaller = (
                magnitude >> half,
                magnitude >> 1,
                top,
                magnitude - top,
                magnitude & magnitude - 1,
            )
            yield from (sign * m % size for m in dict.fromkeys(smaller) if 0 < m < magnitude)
