"""Makes inputs on which comparisons turn, alone and all at once, and for each value of a switch."""

from collections.abc import Container, Iterator, Sequence
from itertools import cycle, islice
from typing import NamedTuple

from triage_bot.semantics.inputs.choosing import slots, with_slots
from triage_bot.semantics.inputs.steering import Steering
from triage_bot.semantics.interpreter.run import Inputs, Outcome
from triage_bot.semantics.interpreter.values import Value, leaves, signed
from triage_bot.semantics.ir.syntax import Constant, Operand
from triage_bot.semantics.ir.types import IntType, scalar

_MAX_COMPARISONS = 6
_MAX_SWITCH_VALUES = 130
_SPARE_STEPS = 200  # a run that takes many more than its seed has met a trip count


class _Line(NamedTuple):
    """How a value follows one slot, lane by lane, if it is linear in it."""

    index: int
    value: Value
    slot_bits: int
    bits: int
    starts: Sequence[int]
    slopes: Sequence[int]

    def reaching(self, wanted: int, *, wrapped: bool = False) -> Value:
        """The slot's value. With an even slope there is a second one, whose product wraps."""
        lanes = []
        for x, start, slope in zip(leaves(self.value), cycle(self.starts), cycle(self.slopes)):
            even = slope & -slope or 1 << self.bits
            period = (1 << self.bits) // even
            x += (wanted - start) // even * pow(slope // even, -1, period)
            lanes.append((x % period + period * wrapped) % (1 << self.slot_bits))
        return tuple(lanes) if isinstance(self.value, tuple) else lanes[0]

    def moved(self, value: Value, by: int) -> Value:
        lanes = [(lane + by) % (1 << self.slot_bits) for lane in leaves(value)]
        return tuple(lanes) if isinstance(value, tuple) else lanes[0]


def at_boundaries(steering: Steering, seed: Inputs) -> Iterator[Inputs]:
    """`seed` counts, and runs as many blocks as any."""
    outcome = steering.probe(seed)
    steps = 2 * outcome.steps + _SPARE_STEPS
    for changes in _turning(steering, seed, outcome, steps):
        inputs = with_slots(seed, changes)
        if len(outcome.blocks) == 1 or steering.probe(inputs, steps).finished:
            yield inputs


def through_switches(steering: Steering) -> Iterator[Inputs]:
    """Cases may share a block, and a table or a bit mask also holds the values between them."""
    for number, block in enumerate(steering.function.blocks.values()):
        if block[-1].opcode != "switch" or not (seed := steering.seed(number)):
            continue
        (condition, *cases), outcome = block[-1].operands, steering.probe(seed)
        if line := _line(steering, seed, outcome, [condition], 2 * outcome.steps + _SPARE_STEPS):
            values = [signed(steering.value(outcome, case), line.bits) for case in cases]
            span = range(min(values, default=0) - 1, max(values, default=0) + 2)
            if span.stop - span.start <= _MAX_SWITCH_VALUES:
                values = list(span)
            values += [value + by for by in (1, -1) for value in values]
            for value in islice(dict.fromkeys(values), _MAX_SWITCH_VALUES):
                yield with_slots(seed, {line.index: line.reaching(value)})


def _turning(
    steering: Steering, seed: Inputs, outcome: Outcome, steps: int
) -> Iterator[dict[int, Value]]:
    lines: dict[int, _Line] = {}
    compared = (each.operands for each in steering.function.instructions if each.opcode == "icmp")
    for operands in islice(compared, _MAX_COMPARISONS):
        if line := _line(steering, seed, outcome, operands, steps, lines):
            lines.setdefault(line.index, line)
            turn = line.reaching(0)
            if len(line.slopes) > 1 or line.slopes[0] not in (1, (1 << line.bits) - 1):
                yield from ({line.index: line.moved(turn, by)} for by in (0, 1, -1))
            if not line.slopes[0] % 2:
                yield {line.index: line.reaching(0, wrapped=True)}
    if len(lines) > 1:
        corner = {index: line.reaching(0) for index, line in lines.items()}
        yield corner
        for by in (1, -1):
            moved = {index: line.moved(corner[index], by) for index, line in lines.items()}
            yield moved
            yield from ({**corner, index: value} for index, value in moved.items())


def _line(
    steering: Steering,
    seed: Inputs,
    outcome: Outcome,
    operands: Sequence[Operand],
    steps: int,
    taken: Container[int] = (),
) -> _Line | None:
    """Of the difference between two operands, or of one. A slot that is `taken` comes last."""
    type_ = scalar(operands[0].type)
    if not isinstance(type_, IntType) or all(isinstance(each, Constant) for each in operands):
        return None

    def difference(run: Outcome) -> list[int]:
        left, right, *_ = (*(list(leaves(steering.value(run, each))) for each in operands), [0])
        known = all(lane.__class__ is int for lane in left + right)
        return [a - b for a, b in zip(left, cycle(right))] if known else []

    starts, values = difference(outcome), slots(steering.function, seed)
    deciding = steering.deciding(operands, seed) if starts else []
    for index in sorted(deciding, key=taken.__contains__):
        slot, value = scalar(values[index][0]), values[index][1]
        if isinstance(slot, IntType) and all(lane.__class__ is int for lane in leaves(value)):
            line = _Line(index, value, slot.bits, type_.bits, starts, ())
            after = steering.probe(with_slots(seed, {index: line.moved(value, 1)}), steps)
            pairs = zip(starts, difference(after), strict=False)
            if any(slopes := [(b - a) % (1 << type_.bits) for a, b in pairs]):
                return line._replace(slopes=slopes)
    return None
