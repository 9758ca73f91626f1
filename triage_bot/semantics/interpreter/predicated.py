"""The `llvm.vp.*` intrinsics, as their plain operations on the lanes that are enabled."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter.context import Builder, Context
from triage_bot.semantics.interpreter.integers import width
from triage_bot.semantics.interpreter.state import MAY_CHOOSE
from triage_bot.semantics.interpreter.values import (
    Inconclusive,
    Operation,
    Pointer,
    Undefined,
    Value,
    signed,
)
from triage_bot.semantics.interpreter.vectors import INSTRUCTIONS
from triage_bot.semantics.ir.syntax import Constant, Fill, Instruction, Operand
from triage_bot.semantics.ir.types import I32, VectorType, scalar
from triage_bot.semantics.unchecked import Unchecked

_ACCESSES = ("load", "store", "gather", "scatter")


def build_predicated(
    context: Context, instruction: Instruction, name: str, find: Callable[[str], Builder | None]
) -> Operation:
    """`name` follows `llvm.vp.`. `find` gives the builder of an instruction or intrinsic."""
    if name in ("select", "merge"):
        return _selecting(context, instruction, merges=name == "merge")
    if name in ("strided.load", "strided.store"):
        return _strided(
            context, instruction, find("masked.gather" if "load" in name else "masked.scatter")
        )
    if name == "reverse":
        return _reversing(context)
    reduces = name.startswith("reduce.")
    plain = find("masked." + name if name in _ACCESSES else name.removeprefix("reduce."))
    if reduces and name in ("reduce.fmin", "reduce.fmax"):
        plain = find(name[-3:] + "num")
    if not plain or not (reduces or name in _ACCESSES or isinstance(instruction.type, VectorType)):
        raise Unchecked(Semantic.UNSUPPORTED, "llvm.vp." + name)
    enabled = _enabled(context)
    operands = instruction.operands[:-2]
    if name in _ACCESSES:
        access = plain(context, instruction)
        lanes = context.layout.lanes(instruction.operands[-2].type)
        poison = [(None,) * lanes] * (name in ("load", "gather"))
        return lambda *values: access(*values[:-2], enabled(*values[-2:]), *poison)
    if instruction.predicate:  # of vp.icmp and vp.fcmp, where it is the third argument
        operands = operands[:2]
    scalars: tuple[Operand, ...] = tuple(Constant(scalar(o.type), Fill.ZERO) for o in operands)
    one_lane = replace(
        instruction,
        opcode=name.removeprefix("reduce."),
        type=scalar(instruction.type),
        operands=scalars,
    )
    lane = plain(context, one_lane)
    vectors = [isinstance(operand.type, VectorType) for operand in operands]

    def each(*values: Value) -> Value:
        return tuple(
            lane(*(v[i] if vector else v for v, vector in zip(values, vectors, strict=False)))
            if on
            else None
            for i, on in enumerate(enabled(*values[-2:]))
        )

    def reduce(result: Value, vector: Value, mask: Value, length: Value) -> Value:
        for value, on in zip(vector, enabled(mask, length), strict=True):
            result = lane(result, value) if on else result
        return result

    return reduce if reduces else each


def _strided(context: Context, instruction: Instruction, gathering: Builder | None) -> Operation:
    assert gathering
    access, enabled, state = gathering(context, instruction), _enabled(context), context.state
    pointer_type, stride_type = (operand.type for operand in instruction.operands[-4:-2])
    size = 1 << context.layout.bits(pointer_type)

    def run(*values: Value) -> Value:
        *stored, base, stride, mask, length = values
        base = state.required(base, pointer_type, "llvm.vp")
        stride = signed(state.required(stride, stride_type, "llvm.vp"), width(stride_type))
        places = tuple(
            Pointer((base.address + i * stride) % size, base.block) for i in range(len(mask))
        )
        poison = [] if stored else [(None,) * len(mask)]
        return access(*stored, places, enabled(mask, length), *poison)

    return run


def _reversing(context: Context) -> Operation:
    enabled = _enabled(context)

    def run(vector: Value, mask: Value, length: Value) -> Value:
        last = _length(context, length, len(vector)) - 1
        return tuple(vector[last - i] if on else None for i, on in enumerate(enabled(mask, length)))

    return run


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
