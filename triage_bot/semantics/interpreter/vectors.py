"""Operations that move values about: select, freeze, and those on vectors and aggregates."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import chain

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
    Value,
    map_leaves,
    signed,
)
from triage_bot.semantics.ir.syntax import Instruction
from triage_bot.semantics.ir.types import I1, Type, VectorType

_INTEGER_REDUCTIONS = ("add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax")
_FLOAT_REDUCTIONS = {
    "fadd": "fadd",
    "fmul": "fmul",
    "fmin": "minnum",
    "fmax": "maxnum",
    "fminimum": "minimum",
    "fmaximum": "maximum",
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
        return lambda value: frozen(leaf) if value is None or value is UNDEF else value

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


def _reduction(name: str) -> Builder:
    def build(context: Context, instruction: Instruction) -> Operation:
        type_ = instruction.type
        if name in _FLOAT_REDUCTIONS:
            flags = flags_of(context, instruction)
            lane = arithmetic(context, _FLOAT_REDUCTIONS[name], type_, flags)
        else:
            lane = strict(context.state, binary(name, width(type_)), [type_] * 2)
        return lambda *operands: reduce(lane, operands[-1], *operands[:-1])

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
    "vector.extract": _extract,
    "vector.insert": _insert,
    "vscale": _sized(lambda lanes, size, vscale: lambda: vscale if vscale < size else None),
    "stepvector": _sized(lambda lanes, size, _: lambda: tuple(i % size for i in range(lanes))),
    "get.active.lane.mask": _active_lane_mask,
}
