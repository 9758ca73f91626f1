"""Simpler inputs to try in place of a counterexample."""

from collections.abc import Iterator, Sequence
from math import inf, nan

from triage_bot.floats.formats import FORMATS
from triage_bot.semantics.inputs.choosing import slots, with_slots
from triage_bot.semantics.interpreter.run import Inputs, Outcome
from triage_bot.semantics.interpreter.values import Pointer, Value, leaves, map_leaves, signed
from triage_bot.semantics.ir.syntax import Function
from triage_bot.semantics.ir.types import FloatType, IntType, Type, VectorType, member

_SIMPLE_INTEGERS = (0, 1, -1, 2, -2, 3, 4, 8)
_SIMPLE_FLOATS = (0.0, 1.0, -0.0, -1.0, 2.0, 0.5, 3.0, 1e5, inf, -inf, nan, -nan)
_LONG_VECTOR = 8  # lanes
_PIECES = 4  # into which long vectors are cut at a time

_STEPS = 200_000  # of the source and the new code
_VALUES = 40_000  # scalars and lanes, in all inputs tried
_VALUES_FOR_A_TRY = 10  # what any input costs besides
_ROUNDS = 40  # batches of inputs, each of which may start a process
_ROUNDS_FOR_A_CRASH = 2  # more, since it may be a hang that had to be waited for
_BATCH, _BATCH_VALUES = 64, 1000
_LITTLE = 8  # times less


class Budget:
    """What is left for shrinking one counterexample. No clock is read, so each run ends alike."""

    def __init__(self, values: Sequence[tuple[Type, Value]], *, little: bool) -> None:
        part = _LITTLE if little else 1
        self._size = _VALUES_FOR_A_TRY + len(list(leaves(tuple(value for _, value in values))))
        self._steps, self.rounds = _STEPS // part, _ROUNDS // part
        self._tries = max(_VALUES // part // self._size, _PIECES)
        self.batch = max(_PIECES, min(_BATCH, _BATCH_VALUES // self._size))

    def try_one(self, source_steps: int) -> bool:
        self._tries -= 1
        return self._tries >= 0 and self.rounds > 0 and source_steps < self._steps

    def ran(self, outcome: Outcome | None, *, in_process: bool) -> None:
        if outcome:
            self._steps -= outcome.steps
            self.rounds -= _ROUNDS_FOR_A_CRASH * bool(outcome.undefined and not in_process)


def simpler(function: Function, inputs: Inputs, start: int = 0) -> Iterator[Inputs]:
    """From the slot `start` on, and round again. Following them always comes to an end."""
    values = slots(function, inputs)
    # A loop reads many places, and one at a time would take too long.
    zeroed = {i: _zeroed(v) for i, (_, v) in enumerate(values) if i >= len(inputs.arguments)}
    if sum(value != values[index][1] for index, value in zeroed.items()) > 1:
        yield with_slots(inputs, zeroed)
    yield from (with_slots(inputs, changes) for changes in _fewer_lanes(values))
    for index in (*range(start, len(values)), *range(min(start, len(values)))):
        type_, value = values[index]
        for candidate in _simpler(type_, value):
            yield with_slots(inputs, {index: candidate})


def _fewer_lanes(values: Sequence[tuple[Type, Value]]) -> Iterator[dict[int, Value]]:
    """Most faults show in one lane, so all long vectors keep the same few."""
    vectors = {
        index: value
        for index, (type_, value) in enumerate(values)
        if isinstance(type_, VectorType) and isinstance(value, tuple) and len(value) > _LONG_VECTOR
    }
    pairs = (pair for vector in vectors.values() for pair in enumerate(vector))
    live = sorted({number for number, lane in pairs if lane and isinstance(lane, int)})
    size = -(-len(live) // _PIECES)
    for start in range(0, len(live), size) if live[1:] else ():
        gone = {*live[:start], *live[start + size :]}
        yield {
            index: tuple(0 if n in gone and isinstance(v, int) else v for n, v in enumerate(vector))
            for index, vector in vectors.items()
        }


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
