"""All the intrinsics that the interpreter knows."""

from collections.abc import Sequence
from dataclasses import replace

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter import accesses, floating, integers, pointers, vectors
from triage_bot.semantics.interpreter.attributes import guard
from triage_bot.semantics.interpreter.context import Builder, Context, strict
from triage_bot.semantics.interpreter.predicated import (
    build_predicated,
    on_enabled_lanes,
    vector_length,
)
from triage_bot.semantics.interpreter.state import ADDRESS
from triage_bot.semantics.interpreter.values import (
    Inconclusive,
    Operation,
    Pointer,
    Undefined,
    Value,
)
from triage_bot.semantics.ir.signatures import (
    intrinsic_name,
    operation_named,
    signatures_of,
    without_types,
)
from triage_bot.semantics.ir.syntax import Constant, Fill, Instruction, Operand
from triage_bot.semantics.ir.types import I1, VOID, IntType, PointerType, scalar
from triage_bot.semantics.unchecked import Unchecked

_DEFAULT_ROUNDING = ("round.dynamic", "round.tonearest")


def is_modelled(name: str) -> bool:
    base = intrinsic_name(name)
    return base in INTRINSICS or base in _NO_EFFECT or bool(signatures_of(base))


def build_intrinsic(context: Context, instruction: Instruction, name: str) -> Operation:
    base = intrinsic_name(name)
    if base in INTRINSICS:
        return INTRINSICS[base](context, instruction)
    if base in _NO_EFFECT and instruction.type == VOID:
        return lambda *arguments: None
    if not signatures_of(base):
        raise Unchecked(Semantic.UNSUPPORTED, without_types(name))
    if base.startswith("vp."):
        return build_predicated(context, instruction, base[3:], _plain)
    # What remains is constrained floating point, which runs in the default environment.
    for word in instruction.call.metadata if instruction.call else ():
        if word.startswith("round.") and word not in _DEFAULT_ROUNDING:
            raise Unchecked(Semantic.UNSUPPORTED, word)
    return _plain(context, instruction, operation_named(base))


def _plain(context: Context, instruction: Instruction, name: str) -> Operation:
    build = _INSTRUCTIONS.get(name) or INTRINSICS.get(name.removeprefix("llvm."))
    if not build:
        raise Unchecked(Semantic.UNSUPPORTED, name)
    return build(
        context, replace(instruction, opcode=name) if name in _INSTRUCTIONS else instruction
    )


def _assume(context: Context, instruction: Instruction) -> Operation:
    assert instruction.call
    state, bundles = context.state, instruction.call.bundles
    checks = [(_bundle(context, tag, operands), len(operands)) for tag, operands in bundles]

    def assume(condition: Value, *rest: Value) -> None:
        if not state.required(condition, I1, "llvm.assume"):
            raise Undefined("llvm.assume")
        for holds, count in checks:
            if not holds(*rest[:count]):
                raise Undefined("llvm.assume")
            rest = rest[count:]

    return assume


def _bundle(context: Context, tag: str, operands: Sequence[Operand]) -> Operation:
    """Tells whether an assume's operand bundle holds."""
    state, types = context.state, [operand.type for operand in operands]
    if tag in ("ignore", "cold"):
        return lambda *values: True
    if tag == "noundef" and len(types) == 1 and (check := guard(context, types[0], {tag: ""})):
        return lambda value: (check(value), True)[1]

    def aligned(pointer: Pointer, align: int, offset: int = 0) -> bool:
        address = pointer.address - offset
        return not (address % align if align.bit_count() == 1 else address)

    def dereferenceable(pointer: Pointer, size: int) -> bool:
        if size and (pointer.address or tag == "dereferenceable"):
            context.memory.accessible(pointer, size, 1, "llvm.assume")
        return True

    def separate(a: Pointer, b: Pointer) -> bool:
        return a.block is not b.block or not a.block

    kinds = "".join({PointerType: "p", IntType: "i"}.get(type(type_), "?") for type_ in types)
    known: dict[tuple[str, str], Operation] = {
        ("nonnull", "p"): lambda pointer: pointer.address,
        ("align", "pi"): aligned,
        ("align", "pii"): aligned,
        ("dereferenceable", "pi"): dereferenceable,
        ("dereferenceable_or_null", "pi"): dereferenceable,
        ("separate_storage", "pp"): separate,
    }
    if not (holds := known.get((tag, kinds))):
        raise Unchecked(Semantic.UNSUPPORTED, f'"{tag}"')
    return lambda *values: holds(
        *(state.required(*pair, "llvm.assume") for pair in zip(values, types, strict=True))
    )


def _masked_division(opcode: str) -> Builder:
    return lambda context, instruction: on_enabled_lanes(context, instruction, opcode, _plain)


def _histogram(update: str) -> Builder:
    def build(context: Context, instruction: Instruction) -> Operation:
        state, (pointers_, amount, _) = context.state, instruction.operands
        pointer = Constant(scalar(pointers_.type), Fill.ZERO)
        one = Instruction("", amount.type, (amount, amount), align=1, metadata=instruction.metadata)
        load = _plain(context, replace(one, operands=(pointer,)), "load")
        store = _plain(context, replace(one, type=VOID, operands=(amount, pointer)), "store")
        combine = _plain(context, one, update)

        def run(places: Value, value: Value, mask: Value) -> None:
            for place, bit in zip(places, mask, strict=True):
                if state.required(bit, I1, "llvm.experimental.vector.histogram"):
                    store(combine(load(place), value), place)

        return run

    return build


def _object_size(context: Context, instruction: Instruction) -> Operation:
    """Any bound of the size is allowed. The source offers the loosest, and the exact one."""
    state, mask = context.state, (1 << integers.width(instruction.type)) - 1

    def size(pointer: Pointer, least: int, null_is_unknown: int, dynamic: int) -> Value:
        state.all_options = False
        unknown, block = 0 if least else mask, pointer.block
        if not state.source:
            return unknown
        inside = block and block.start <= pointer.address <= block.end
        return state.choose(
            (unknown, block.end - pointer.address & mask if block and inside else 0)
        )

    return strict(state, size, [operand.type for operand in instruction.operands])


def _stack_save(context: Context, instruction: Instruction) -> Operation:
    """An empty alloca marks the place."""
    return lambda: context.memory.allocate(0, 1, pointers.space_of(instruction.type))


def _stack_restore(context: Context, instruction: Instruction) -> Operation:
    state = context.state

    def restore(saved: Value) -> None:
        mark = saved.block if isinstance(saved, Pointer) else None
        if mark is None or mark not in state.allocas or saved.address != mark.start:
            raise Inconclusive(ADDRESS)
        while state.allocas[-1] is not mark:
            state.freed.add(state.allocas.pop())

    return restore


def _either_bool(context: Context, instruction: Instruction) -> Operation:
    return lambda *arguments: context.state.choose((0, 1))


_FIRST_ARGUMENT = (
    *("expect", "expect.with.probability", "ssa.copy", "threadlocal.address", "arithmetic.fence"),
    *("launder.invariant.group", "strip.invariant.group"),
)
_EITHER_BOOL = ("is.constant", "widenable.condition", "allow.runtime.check", "allow.ubsan.check")
_NO_EFFECT = (
    *("dbg.value", "dbg.declare", "dbg.label", "dbg.assign", "donothing", "sideeffect"),
    *("pseudoprobe", "prefetch", "fake.use", "var.annotation"),
)
_INSTRUCTIONS = {
    **integers.INSTRUCTIONS,
    **floating.INSTRUCTIONS,
    **pointers.INSTRUCTIONS,
    **accesses.INSTRUCTIONS,
}
INTRINSICS: dict[str, Builder] = {
    **dict.fromkeys(_FIRST_ARGUMENT, lambda _, __: lambda a, *rest: a),
    **dict.fromkeys(_EITHER_BOOL, _either_bool),
    **{f"masked.{name}": _masked_division(name) for name in ("udiv", "sdiv", "urem", "srem")},
    "vector.histogram.add": _histogram("add"),
    **{f"vector.histogram.{n}": _histogram(f"llvm.{n}") for n in ("uadd.sat", "umax", "umin")},
    "assume": _assume,
    "objectsize": _object_size,
    "stacksave": _stack_save,
    "stackrestore": _stack_restore,
    "get.vector.length": vector_length,
    **integers.INTRINSICS,
    **floating.INTRINSICS,
    **pointers.INTRINSICS,
    **vectors.INTRINSICS,
    **accesses.INTRINSICS,
}
