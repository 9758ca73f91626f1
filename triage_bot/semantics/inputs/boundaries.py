"""Makes inputs on which comparisons flip, alone and all at once, and for each case of a switch.

A slot is one value of an input: an argument, or what a load or a call gives.
"""

from collections.abc import Container, Iterator, Sequence
from itertools import chain, combinations, cycle, islice, product
from typing import NamedTuple

from triage_bot.semantics.inputs.choosing import slots, with_slots
from triage_bot.semantics.inputs.steering import Steering
from triage_bot.semantics.interpreter.run import Inputs, Outcome
from triage_bot.semantics.interpreter.values import Pointer, Value, leaves, signed
from triage_bot.semantics.ir.syntax import Constant, Operand
from triage_bot.semantics.ir.types import I64, IntType, PointerType, scalar

_MAX_COMPARISONS = 6
_MAX_PAIRS = 3
_MAX_ACCESSES = 12
_MAX_SWITCH_VALUES = 130
_SPARE_STEPS = 200  # a run much longer than its seed's has changed a trip count, and is dropped


class _Linear(NamedTuple):
    """A value as a linear function of one slot, lane by lane."""

    slot: int
    value: Value
    slot_bits: int
    bits: int
    starts: Sequence[int]
    slopes: Sequence[int]

    def reaching(self, wanted: int, *, wrapped: bool = False) -> Value:
        """The slot's value that gives `wanted`. An even slope has a second, `wrapped` solution."""
        lanes = []
        for x, start, slope in zip(leaves(self.value), cycle(self.starts), cycle(self.slopes)):
            even = slope & -slope or 1 << self.bits
            period = (1 << self.bits) // even
            solved = (x + (wanted - start) // even * pow(slope // even, -1, period)) % period
            # The one nearest to zero, since a small negative index is still inside its object
            solved -= period * (2 * solved > period)
            lanes.append((solved + period * wrapped) % (1 << self.slot_bits))
        return tuple(lanes) if isinstance(self.value, tuple) else lanes[0]

    def moved(self, value: Value, by: int) -> Value:
        lanes = [(lane + by) % (1 << self.slot_bits) for lane in leaves(value)]
        return tuple(lanes) if isinstance(value, tuple) else lanes[0]


def at_boundaries(steering: Steering, seed: Inputs) -> Iterator[Inputs]:
    """Variations of `seed`, an input on which the IR is defined and many blocks run."""
    outcome = steering.probe(seed)
    steps = 2 * outcome.steps + _SPARE_STEPS
    for changes in chain(
        *(aim(steering, seed, outcome, steps) for aim in (_flipping_comparisons, _aliasing_indices))
    ):
        inputs = with_slots(seed, changes)
        if len(outcome.blocks) == 1 or steering.probe(inputs, steps).finished:
            yield inputs


def across_wraps(steering: Steering, seed: Inputs) -> Iterator[Inputs]:
    """A loop's start and end move together, so that a short loop passes where its counter wraps."""
    steps = 2 * steering.probe(seed).steps + _SPARE_STEPS
    values = slots(steering.function, seed)[: len(seed.arguments)]
    numbers = [(n, t.bits, value) for n, (t, value) in enumerate(values) if isinstance(t, IntType)]
    pairs = ((a, b) for a, b in combinations(numbers, 2) if a[1] == b[1] > 1)
    for (first, bits, a), (second, _, b) in islice(pairs, _MAX_PAIRS):
        size = 1 << bits
        for wrap, end, past in product((0, size // 2), (a, b), (0, 1)):
            by = wrap - end - past
            inputs = with_slots(seed, {first: (a + by) % size, second: (b + by) % size})
            if steering.probe(inputs, steps).finished:
                yield inputs


def through_switches(steering: Steering) -> Iterator[Inputs]:
    """Cases may share a block, and a table or a bit mask also holds the values between them."""
    for number, block in enumerate(steering.function.blocks.values()):
        if block[-1].opcode != "switch" or not (seed := steering.seed(number)):
            continue
        (condition, *cases), outcome = block[-1].operands, steering.probe(seed)
        if linear := _fitted(
            steering, seed, outcome, [condition], 2 * outcome.steps + _SPARE_STEPS
        ):
            values = [signed(steering.value(outcome, case), linear.bits) for case in cases]
            span = range(min(values, default=0) - 1, max(values, default=0) + 2)
            if span.stop - span.start <= _MAX_SWITCH_VALUES:
                values = list(span)
            values += [value + by for by in (1, -1) for value in values]
            for value in islice(dict.fromkeys(values), _MAX_SWITCH_VALUES):
                yield with_slots(seed, {linear.slot: linear.reaching(value)})


def _flipping_comparisons(
    steering: Steering, seed: Inputs, outcome: Outcome, steps: int
) -> Iterator[dict[int, Value]]:
    by_slot: dict[int, _Linear] = {}
    compared = (each.operands for each in steering.function.instructions if each.opcode == "icmp")
    for operands in islice(compared, _MAX_COMPARISONS):
        if linear := _fitted(steering, seed, outcome, operands, steps, by_slot):
            by_slot.setdefault(linear.slot, linear)
            equal = linear.reaching(0)
            if len(linear.slopes) > 1 or linear.slopes[0] not in (1, (1 << linear.bits) - 1):
                yield from ({linear.slot: linear.moved(equal, by)} for by in (0, 1, -1))
            if not linear.slopes[0] % 2:
                yield {linear.slot: linear.reaching(0, wrapped=True)}
    if len(by_slot) > 1:
        corner = {index: linear.reaching(0) for index, linear in by_slot.items()}
        yield corner
        for by in (1, -1):
            moved = {index: linear.moved(corner[index], by) for index, linear in by_slot.items()}
            yield moved
            yield from ({**corner, index: value} for index, value in moved.items())


def _aliasing_indices(
    steering: Steering, seed: Inputs, outcome: Outcome, steps: int
) -> Iterator[dict[int, Value]]:
    """Indices that give a store the same address as another access to its object."""
    accesses = [i for i in steering.function.instructions if i.opcode in ("load", "store")]
    places = dict.fromkeys(each.operands[-1] for each in accesses[:_MAX_ACCESSES])
    stored = {each.operands[-1] for each in accesses if each.opcode == "store"}
    objects = {place: getattr(steering.value(outcome, place), "block", None) for place in places}
    pairs = ((a, b) for a, b in combinations(places, 2) if objects[a] is objects[b])
    for pair in islice(filter(stored.intersection, pairs), _MAX_COMPARISONS):
        if linear := _fitted(steering, seed, outcome, pair, steps):
            yield {linear.slot: linear.reaching(0)}


def _fitted(
    steering: Steering,
    seed: Inputs,
    outcome: Outcome,
    operands: Sequence[Operand],
    steps: int,
    taken: Container[int] = (),
) -> _Linear | None:
    """Fits the difference of two operands, or one operand. It prefers a slot not yet `taken`."""
    type_ = I64 if isinstance(operands[0].type, PointerType) else scalar(operands[0].type)
    if not isinstance(type_, IntType) or all(isinstance(each, Constant) for each in operands):
        return None

    def difference(run: Outcome) -> list[int]:
        values = (steering.value(run, each) for each in operands)
        lanes = ([v.address] if isinstance(v, Pointer) else list(leaves(v)) for v in values)
        left, right, *_ = (*lanes, [0])
        known = all(lane.__class__ is int for lane in left + right)
        return [a - b for a, b in zip(left, cycle(right))] if known else []

    starts, values = difference(outcome), slots(steering.function, seed)
    deciding = steering.deciding(operands, seed) if starts else []
    for index in sorted(deciding, key=taken.__contains__):
        slot, value = scalar(values[index][0]), values[index][1]
        if isinstance(slot, IntType) and all(lane.__class__ is int for lane in leaves(value)):
            linear = _Linear(index, value, slot.bits, type_.bits, starts, ())
            after = steering.probe(with_slots(seed, {index: linear.moved(value, 1)}), steps)
            pairs = zip(starts, difference(after), strict=False)
            if any(slopes := [(b - a) % (1 << type_.bits) for a, b in pairs]):
                return linear._replace(slopes=slopes)
    return None
