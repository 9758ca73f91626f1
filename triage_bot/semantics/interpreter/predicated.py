"""`llvm.vp.*` and `llvm.masked.udiv` with its kin, as plain operations on the enabled lanes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import compress

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter.context import Context
from triage_bot.semantics.interpreter.fast_math import format_of
from triage_bot.semantics.interpreter.integers import width
from triage_bot.semantics.interpreter.state import MAY_CHOOSE
from triage_bot.semantics.interpreter.values import (
    Inconclusive,
    Operation,
    Undefined,
    Value,
    signed,
)
from triage_bot.semantics.interpreter.vectors import INSTRUCTIONS, combining
from triage_bot.semantics.ir.signatures import operation_named
from triage_bot.semantics.ir.syntax import Constant, Fill, Instruction
from triage_bot.semantics.ir.types import I32, VectorType, scalar
from triage_bot.semantics.unchecked import Unchecked

_ACCESSES = ("load", "store", "gather", "scatter")

# Compiles an instruction as if it had this opcode, or called this intrinsic, such as `llvm.abs`.
Plain = Callable[[Context, Instruction, str], Operation]


def build_predicated(
    context: Context, instruction: Instruction, name: str, plain: Plain
) -> Operation:
    """`name` follows `llvm.vp.`."""
    enabled, lanes = _enabled(context), context.layout.lanes(instruction.type)
    if name in ("select", "merge"):
        return _selecting(context, instruction, merges=name == "merge")
    if name in ("strided.load", "strided.store"):
        masked = "llvm.masked.gather" if "load" in name else "llvm.masked.scatter"
        return _strided(context, instruction, plain(context, instruction, masked))
    if name in _ACCESSES:
        access = plain(context, instruction, "llvm.masked." + name)
        poison = [(None,) * lanes] * (name in ("load", "gather"))
        return lambda *values: access(*values[:-2], enabled(*values[-2:]), *poison)
    if name.startswith("reduce."):
        return _reducing(context, instruction, name.removeprefix("reduce."))
    if name == "cttz.elts":
        return _counting(context, plain(context, instruction, "llvm.cttz.elts"))
    if name in ("splat", "reverse", "splice"):
        return _moving(context, name)
    each = on_enabled_lanes(context, instruction, operation_named("vp." + name), plain)
    return lambda *values: each(*values[:-1], length=values[-1])


def _reducing(context: Context, instruction: Instruction, name: str) -> Operation:
    enabled, step = _enabled(context), combining(context, instruction, name)
    format_ = format_of(instruction.type) if name.startswith("f") else None

    def run(start: Value, vector: Value, *on: Value) -> Value:
        lanes = list(compress(vector, enabled(*on)))
        # With no lane enabled it is still floating-point math, which may change a NaN's bits.
        if format_ and not lanes and isinstance(start, int) and format_.is_nan(start):
            lanes = [start]
        return reduce(step, lanes, start)

    return run


def on_enabled_lanes(
    context: Context, instruction: Instruction, name: str, plain: Plain
) -> Operation:
    """The operands end with a mask, and perhaps a length. The other lanes are poison."""
    enabled, operands = _enabled(context), instruction.operands
    operands = operands[: -1 if isinstance(operands[-1].type, VectorType) else -2]
    if not isinstance(instruction.type, VectorType):
        raise Unchecked(Semantic.UNSUPPORTED, name)
    scalars = tuple(Constant(scalar(operand.type), Fill.ZERO) for operand in operands)
    lane = plain(
        context, replace(instruction, type=scalar(instruction.type), operands=scalars), name
    )
    vectors = [isinstance(operand.type, VectorType) for operand in operands]
    lanes = context.layout.lanes(instruction.type)

    def each(*values: Value, length: Value = lanes) -> Value:
        return tuple(
            lane(*(v[i] if vector else v for v, vector in zip(values, vectors, strict=False)))
            if on
            else None
            for i, on in enumerate(enabled(values[-1], length))
        )

    return each


def _strided(context: Context, instruction: Instruction, access: Operation) -> Operation:
    enabled, state = _enabled(context), context.state
    pointer_type, stride_type = (operand.type for operand in instruction.operands[-4:-2])
    size = 1 << context.layout.bits(pointer_type)

    def run(*values: Value) -> Value:
        *stored, base, stride, mask, length = values
        base = state.required(base, pointer_type, "llvm.vp")
        stride = signed(state.required(stride, stride_type, "llvm.vp"), width(stride_type))
        places = tuple(base.at((base.address + i * stride) % size) for i in range(len(mask)))
        poison = [] if stored else [(None,) * len(mask)]
        return access(*stored, places, enabled(mask, length), *poison)

    return run


def _counting(context: Context, count: Operation) -> Operation:
    enabled = _enabled(context)

    def run(vector: Value, zero_is_poison: int, mask: Value, length: Value) -> Value:
        lanes = [lane if on else 0 for lane, on in zip(vector, enabled(mask, length), strict=True)]
        return count(lanes[: _length(context, length, len(mask))], zero_is_poison)

    return run


def _moving(context: Context, name: str) -> Operation:
    enabled = _enabled(context)

    def only_enabled(lanes: Sequence[Value], mask: Value, length: Value) -> Value:
        bits = enumerate(enabled(mask, length))
        return tuple(lanes[i] if on and i < len(lanes) else None for i, on in bits)

    def splat(value: Value, mask: Value, length: Value) -> Value:
        return only_enabled((value,) * len(mask), mask, length)

    def reverse(vector: Value, mask: Value, length: Value) -> Value:
        return only_enabled(vector[: _length(context, length, len(mask))][::-1], mask, length)

    def splice(a: Value, b: Value, offset: int, mask: Value, *lengths: Value) -> Value:
        first, second = (_length(context, length, len(mask)) for length in lengths)
        offset = signed(offset, 32)
        both = a[:first] + b[:second] if -first <= offset < first else ()
        return only_enabled(both[offset + first * (offset < 0) :], mask, second)

    moves: dict[str, Operation] = {"splat": splat, "reverse": reverse, "splice": splice}
    return moves[name]


def _length(context: Context, length: Value, lanes: int) -> int:
    count: int = context.state.required(length, I32, "llvm.vp")
    if count > lanes:
        raise Undefined("llvm.vp")
    return count


def _enabled(context: Context) -> Callable[[Sequence[Value], Value], tuple[int, ...]]:
    def enabled(mask: Sequence[Value], length: Value) -> tuple[int, ...]:
        count = _length(context, length, len(mask))
        if any(bit.__class__ is not int for bit in mask[:count]):
            raise Inconclusive(MAY_CHOOSE)
        return (*mask[:count], *[0] * (len(mask) - count))

    return enabled


def _selecting(context: Context, instruction: Instruction, *, merges: bool) -> Operation:
    """Past the length, vp.merge gives the second operand, and vp.select gives poison."""
    select = INSTRUCTIONS["select"](context, instruction)

    def run(condition: Value, a: Value, b: Value, length: Value) -> Value:
        count = _length(context, length, len(a))
        return select(condition, a, b)[:count] + (
            b[count:] if merges else (None,) * (len(a) - count)
        )

    return run


def vector_length(context: Context, instruction: Instruction) -> Operation:
    """llvm.experimental.get.vector.length. Where it may choose, it takes as many as it can."""
    state, type_ = context.state, instruction.operands[0].type

    def run(count: Value, factor: int, scalable: int) -> Value:
        lanes = factor * (context.layout.vscale if scalable else 1)
        state.all_options = False
        return min(state.required(count, type_, "llvm.experimental.get.vector.length"), lanes)

    context.world.scalable = True
    return run
