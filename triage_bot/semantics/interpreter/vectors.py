"""Operations that move values about: select, freeze, and those on vectors and aggregates."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain, compress

from triage_bot.semantics.interpreter.context import (
    Builder,
    Context,
    each_leaf,
    operand_types,
    strict,
)
from triage_bot.semantics.interpreter.fast_math import flags_of, result_flags
from triage_bot.semantics.interpreter.floating import arithmetic
from triage_bot.semantics.interpreter.integers import binary, width
from triage_bot.semantics.interpreter.values import (
    UNDEF,
    UNKNOWN,
    Operation,
    Raw,
    Value,
    map_leaves,
    signed,
)
from triage_bot.semantics.ir.syntax import Instruction
from triage_bot.semantics.ir.types import I1, I32, Type, VectorType, scalar

_INTEGER_REDUCTIONS = ("add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax")
_FLOAT_REDUCTIONS = {
    "fadd": "fadd",
    "fmul": "fmul",
    "fmin": "minnum",
    "fmax": "maxnum",
    "fminimum": "minimum",
    "fmaximum": "maximum",
    "fminimumnum": "minimumnum",
    "fmaximumnum": "maximumnum",
}


def _select(context: Context, instruction: Instruction) -> Operation:
    settle = context.state.settle

    def pick(condition: Value, a: Value, b: Value) -> Value:
        if condition.__class__ is not int:
            condition = settle(condition, I1)
            if condition is None or condition is UNKNOWN:
                return map_leaves(lambda _: condition, a)
        return a if condition else b

    def pick_lanes(*vectors: Value) -> Value:
        return tuple(map(pick, *vectors))

    select: Operation = pick_lanes if isinstance(instruction.operands[0].type, VectorType) else pick
    after = result_flags(context, instruction.type, flags_of(context, instruction))
    return (lambda condition, a, b: after(select(condition, a, b))) if after else select


def _freeze(context: Context, instruction: Instruction) -> Operation:
    frozen = context.state.frozen

    def make(leaf: Type) -> Operation:
        return lambda value: (
            frozen(leaf, value)
            if value is None or value is UNDEF or value.__class__ is Raw
            else value
        )

    return each_leaf(context.layout, instruction.type, make)


def _lane_number(context: Context, type_: Type, lanes: int) -> Operation:
    """Poison if out of range, as undef may always be."""
    checked = strict(context.state, lambda index: index if index < lanes else None, [type_])
    return lambda index: None if index is UNDEF and context.state.source else checked(index)


def _extractelement(context: Context, instruction: Instruction) -> Operation:
    types = operand_types(instruction)
    number = _lane_number(context, types[1], context.layout.lanes(types[0]))
    return lambda vector, index: vector[i] if (i := number(index)).__class__ is int else i


def _insertelement(context: Context, instruction: Instruction) -> Operation:
    lanes = context.layout.lanes(instruction.type)
    number = _lane_number(context, instruction.operands[2].type, lanes)

    def insert(vector: Value, value: Value, index: Value) -> Value:
        index = number(index)
        if index.__class__ is not int:
            return (index,) * lanes
        return (*vector[:index], value, *vector[index + 1 :])

    return insert


def _shufflevector(context: Context, instruction: Instruction) -> Operation:
    def shuffle(a: Value, b: Value, mask: Value) -> Value:
        both = a + b
        return tuple([both[index] if index.__class__ is int else None for index in mask])

    return shuffle


def _extractvalue(context: Context, instruction: Instruction) -> Operation:
    return lambda aggregate: reduce(tuple.__getitem__, instruction.indices, aggregate)


def _insertvalue(context: Context, instruction: Instruction) -> Operation:
    def insert(aggregate: Value, value: Value, path: Sequence[int] = instruction.indices) -> Value:
        if not path:
            return value
        at = path[0]
        return (*aggregate[:at], insert(aggregate[at], value, path[1:]), *aggregate[at + 1 :])

    return insert


def combining(context: Context, instruction: Instruction, name: str) -> Operation:
    """One step of the reduction of this name."""
    type_ = scalar(instruction.type)
    if name in _FLOAT_REDUCTIONS:
        return arithmetic(context, _FLOAT_REDUCTIONS[name], type_, flags_of(context, instruction))
    return strict(context.state, binary(name, width(type_)), [type_] * 2)


def _reduction(name: str) -> Builder:
    def build(context: Context, instruction: Instruction) -> Operation:
        lane = combining(context, instruction, name)
        return lambda *operands: reduce(lane, operands[-1], *operands[:-1])

    return build


def _partial_reduction(name: str) -> Builder:
    """Which lanes are added to which is not specified. This is how LLVM expands it."""

    def build(context: Context, instruction: Instruction) -> Operation:
        state, add = context.state, combining(context, instruction, name)

        def run(sums: Value, vector: Value) -> Value:
            state.all_options = False
            lanes = (reduce(add, vector[i :: len(sums)], sum_) for i, sum_ in enumerate(sums))
            return tuple(map(state.approximately, lanes) if state.source else lanes)

        return run

    return build


def _sized(make: Callable[[int, int, int], Operation]) -> Builder:
    """`make` takes the result's lanes, the size of its integers, and vscale."""

    def build(context: Context, instruction: Instruction) -> Operation:
        context.world.scalable |= not instruction.operands
        size = 1 << width(instruction.type)
        return make(context.layout.lanes(instruction.type), size, context.layout.vscale)

    return build


def _subvector_start(context: Context, subvector: Type) -> int:
    return context.layout.vscale if isinstance(subvector, VectorType) and subvector.scalable else 1


def _extract(context: Context, instruction: Instruction) -> Operation:
    lanes, scale = (
        context.layout.lanes(instruction.type),
        _subvector_start(context, instruction.type),
    )

    def extract(vector: Value, index: int) -> Value:
        part = vector[index * scale : index * scale + lanes]
        return part if len(part) == lanes else (None,) * lanes

    return extract


def _insert(context: Context, instruction: Instruction) -> Operation:
    scale = _subvector_start(context, instruction.operands[1].type)

    def insert(vector: Value, part: Value, index: int) -> Value:
        start, end = index * scale, index * scale + len(part)
        return vector[:start] + part + vector[end:] if end <= len(vector) else (None,) * len(vector)

    return insert


def _splice(a: Value, b: Value, offset: int) -> Value:
    offset, lanes = signed(offset, 32), len(a)
    return (a + b)[offset % lanes :][:lanes] if -lanes <= offset < lanes else (None,) * lanes


def _splice_by(*, left: bool) -> Builder:
    def build(context: Context, instruction: Instruction) -> Operation:
        lanes = context.layout.lanes(instruction.type)
        number = _lane_number(context, I32, lanes + 1)

        def splice(a: Value, b: Value, offset: Value) -> Value:
            offset = number(offset)
            if offset.__class__ is not int:
                return (offset,) * lanes
            return (a + b)[offset if left else lanes - offset :][:lanes]

        return splice

    return build


def _trailing_zeros(context: Context, instruction: Instruction) -> Operation:
    """llvm.experimental.cttz.elts. LangRef does not say whether poison in a later lane counts."""
    state, element = context.state, scalar(instruction.operands[0].type)
    size = 1 << width(instruction.type)

    def count(vector: Value, zero_is_poison: int) -> Value:
        if state.source and (None in vector or len(vector) >= size):
            return None
        for index, lane in enumerate(vector):
            if (value := state.settle(lane, element)) != 0:
                return index % size if value.__class__ is int else value
        return None if zero_is_poison else len(vector) % size

    return count


def _by_mask(pick: Callable[[Sequence[Value], Value], Value]) -> Builder:
    """`pick` takes the enabled lanes of the first operand, and the third operand."""

    def build(context: Context, instruction: Instruction) -> Operation:
        def run(vector: Value, mask: Value, otherwise: Value) -> Value:
            mask = [context.state.settle(bit, I1) for bit in mask]
            if None in mask or UNKNOWN in mask:
                return map_leaves(lambda _: None if None in mask else UNKNOWN, otherwise)
            return pick(list(compress(vector, mask)), otherwise)

        return run

    return build


def _match(context: Context, instruction: Instruction) -> Operation:
    types = [instruction.operands[0].type] * (
        context.layout.lanes(instruction.operands[1].type) + 1
    )
    found = strict(context.state, lambda lane, *wanted: int(lane in wanted), types)
    pick = _select(context, replace(instruction, operands=instruction.operands[::-1]))
    return lambda vector, wanted, mask: pick(
        mask, tuple(found(lane, *wanted) for lane in vector), (0,) * len(mask)
    )


def _active_lane_mask(context: Context, instruction: Instruction) -> Operation:
    lanes, types = context.layout.lanes(instruction.type), operand_types(instruction)
    below = strict(context.state, lambda base, count, i: int(base + i < count), [*types, types[0]])
    return lambda base, count: tuple(below(base, count, lane) for lane in range(lanes))


def _plain(operation: Operation) -> Builder:
    return lambda context, instruction: operation


def _deinterleave(factor: int) -> Builder:
    return _plain(lambda vector: tuple(vector[start::factor] for start in range(factor)))


INSTRUCTIONS: dict[str, Builder] = {
    "select": _select,
    "freeze": _freeze,
    "extractelement": _extractelement,
    "insertelement": _insertelement,
    "shufflevector": _shufflevector,
    "extractvalue": _extractvalue,
    "insertvalue": _insertvalue,
}
_INTERLEAVE = _plain(lambda *vectors: tuple(chain.from_iterable(zip(*vectors, strict=True))))
INTRINSICS: dict[str, Builder] = {
    **{f"vector.reduce.{n}": _reduction(n) for n in (*_INTEGER_REDUCTIONS, *_FLOAT_REDUCTIONS)},
    **{f"vector.interleave{factor}": _INTERLEAVE for factor in range(2, 9)},
    **{f"vector.deinterleave{factor}": _deinterleave(factor) for factor in range(2, 9)},
    "vector.reverse": _plain(lambda vector: vector[::-1]),
    "vector.splice": _plain(_splice),
    "vector.splice.left": _splice_by(left=True),
    "vector.splice.right": _splice_by(left=False),
    **{f"vector.partial.reduce.{name}": _partial_reduction(name) for name in ("add", "fadd")},
    "vector.compress": _by_mask(lambda lanes, rest: (*lanes, *rest[len(lanes) :])),
    "vector.extract.last.active": _by_mask(lambda lanes, other: lanes[-1] if lanes else other),
    "vector.match": _match,
    "cttz.elts": _trailing_zeros,
    "vector.extract": _extract,
    "vector.insert": _insert,
    "vscale": _sized(lambda lanes, size, vscale: lambda: vscale if vscale < size else None),
    "stepvector": _sized(lambda lanes, size, _: lambda: tuple(i % size for i in range(lanes))),
    "get.active.lane.mask": _active_lane_mask,
}
