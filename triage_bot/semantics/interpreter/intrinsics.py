"""All the intrinsics that the interpreter knows."""

import regex

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter import accesses, floating, integers, pointers, vectors
from triage_bot.semantics.interpreter.context import Builder, Context
from triage_bot.semantics.interpreter.predicated import build_predicated, vector_length
from triage_bot.semantics.interpreter.values import (
    Operation,
    Undefined,
    Value,
)
from triage_bot.semantics.ir.syntax import Instruction
from triage_bot.semantics.ir.types import I1
from triage_bot.semantics.unchecked import Unchecked

# The types at the end of an overloaded name: .v4i32.p0
_OVERLOAD = regex.compile(r"(?r)(?:\.(?:(?:nx)?v\d+)?(?:(?:i|b|f|bf|ppcf)\d+|p\d\w*))+$")


def build_intrinsic(context: Context, instruction: Instruction, name: str) -> Operation:
    base = _OVERLOAD.sub("", name).removeprefix("llvm.").removeprefix("experimental.")
    if base.startswith("vp."):
        return build_predicated(context, instruction, base[3:], _PLAIN.get)
    if base in _INTRINSICS:
        return _INTRINSICS[base](context, instruction)
    raise Unchecked(Semantic.UNSUPPORTED, _OVERLOAD.sub("", name))


def _assume(context: Context, instruction: Instruction) -> Operation:
    assert instruction.call
    state, bundles = context.state, instruction.call.bundles
    for tag, operands in bundles:
        if (tag, len(operands)) not in (("nonnull", 1), ("align", 2)) and tag != "ignore":
            raise Unchecked(Semantic.UNSUPPORTED, f'"{tag}"')

    def assume(condition: Value, *rest: Value) -> None:
        holds, values = state.required(condition, I1, "llvm.assume"), iter(rest)
        for tag, operands in bundles:
            pairs = [(next(values), operand.type) for operand in operands]
            if tag != "ignore":
                pointer, *align = (state.required(*pair, "llvm.assume") for pair in pairs)
                holds = holds and (
                    not pointer.address % max(align[0], 1) if align else pointer.address
                )
        if not holds:
            raise Undefined("llvm.assume")

    return assume


_FIRST_ARGUMENT = ("expect", "expect.with.probability", "ssa.copy", "threadlocal.address")
_NO_EFFECT = (
    *("dbg.value", "dbg.declare", "dbg.label", "dbg.assign", "donothing", "sideeffect"),
    *("noalias.scope.decl", "pseudoprobe", "prefetch", "fake.use", "var.annotation"),
)
_INTRINSICS: dict[str, Builder] = {
    **integers.INTRINSICS,
    **floating.INTRINSICS,
    **pointers.INTRINSICS,
    **vectors.INTRINSICS,
    **accesses.INTRINSICS,
    **dict.fromkeys((*_FIRST_ARGUMENT, "arithmetic.fence"), lambda _, __: lambda a, *rest: a),
    **dict.fromkeys(_NO_EFFECT, lambda _, __: lambda *arguments: None),
    "is.constant": lambda context, _: lambda value: context.state.choose((0, 1)),
    "assume": _assume,
    "get.vector.length": vector_length,
}
_PLAIN = {**_INTRINSICS, **integers.INSTRUCTIONS, **floating.INSTRUCTIONS, **pointers.INSTRUCTIONS}
