"""Simpler inputs to try in place of a counterexample."""

from collections.abc import Callable, Iterator
from math import inf, nan

from triage_bot.semantics.inputs.choosing import slots, with_slots
from triage_bot.semantics.interpreter.run import Inputs
from triage_bot.semantics.interpreter.values import Pointer, Value, map_leaves, signed
from triage_bot.semantics.ir.floats import FORMATS
from triage_bot.semantics.ir.syntax import Function
from triage_bot.semantics.ir.types import FloatType, IntType, Type, member

_SIMPLE_INTEGERS = (0, 1, -1, 2, -2, 3, 4, 8)
_SIMPLE_FLOATS = (0.0, 1.0, -0.0, -1.0, 2.0, 0.5, 3.0, 1e5, inf, -inf, nan, -nan)


def simpler(function: Function, inputs: Inputs) -> Iterator[Inputs]:
    """Each differs in one argument or place. Following them always comes to an end."""
    for index, (type_, value) in enumerate(slots(function, inputs)):
        for candidate in _simpler(type_, value):
            yield with_slots(inputs, {index: candidate})


def shrink(
    function: Function, inputs: Inputs, fails: Callable[[Inputs], bool], more: Callable[[], bool]
) -> Inputs:
    """Makes each value in turn as simple as it can be, while `more` allows."""
    for _ in range(2):  # a later value can free an earlier one
        index = 0
        while index < len(all_slots := slots(function, inputs)) and more():
            candidates = (with_slots(inputs, {index: c}) for c in _simpler(*all_slots[index]))
            better = next((c for c in candidates if more() and fails(c)), None)
            inputs, index = (better, index) if better else (inputs, index + 1)
    return inputs


def _simpler(type_: Type, value: Value) -> Iterator[Value]:
    if isinstance(value, tuple):
        zeroed = map_leaves(lambda leaf: 0 if isinstance(leaf, int) else leaf, value)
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
