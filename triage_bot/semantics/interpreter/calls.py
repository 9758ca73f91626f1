"""Calls. An intrinsic or a defined function is run; a call to any other is recorded."""

from collections.abc import Sequence
from dataclasses import replace

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter.attributes import (
    MEMORY_ATTRIBUTES,
    check_function_attributes,
    guard,
    with_implied,
)
from triage_bot.semantics.interpreter.context import Context, operand_types
from triage_bot.semantics.interpreter.events import TRAPS, byval_size, recording
from triage_bot.semantics.interpreter.fast_math import flags_of, result_flags
from triage_bot.semantics.interpreter.gpu import build_gpu_call
from triage_bot.semantics.interpreter.intrinsics import build_intrinsic
from triage_bot.semantics.interpreter.library import is_library_function, run_library_call
from triage_bot.semantics.interpreter.values import Operation, Value, leaves, map_leaves
from triage_bot.semantics.ir.syntax import Attributes, CallSite, Global, Instruction, Operand
from triage_bot.semantics.ir.types import VOID
from triage_bot.semantics.unchecked import Unchecked


def call_operands(instruction: Instruction) -> tuple[Operand, ...]:
    """The arguments, then the operands of bundles, then the callee if it is not named."""
    site = instruction.call
    assert site
    bundled = (operand for _, operands in site.bundles for operand in operands)
    callee = () if isinstance(site.callee, Global) else (site.callee,)
    return (*instruction.operands, *bundled, *callee)


def build_call(context: Context, instruction: Instruction) -> Operation:
    site = instruction.call
    assert site
    name = site.callee.name if isinstance(site.callee, Global) else ""
    if site.bundles and name != "llvm.assume":
        raise Unchecked(Semantic.UNSUPPORTED, f'"{site.bundles[0][0]}"')
    fast_math = None
    if on_gpu := build_gpu_call(context, instruction, name):
        operation = on_gpu
    elif name.startswith("llvm.") and name not in TRAPS:
        operation = build_intrinsic(context, instruction, name)
    else:
        site = _with_declaration(context, instruction, site, name)
        instruction = replace(instruction, call=site)
        operation = _running(context, instruction, site, name) or recording(
            context, instruction, site, name
        )
        fast_math = _with_fast_math(context, instruction)
    check_function_attributes(site.attributes)
    implied = (with_implied(context, attributes) for attributes in site.argument_attributes)
    pairs = zip(operand_types(instruction), implied, strict=True)
    guards = [(i, g) for i, pair in enumerate(pairs) if (g := guard(context, *pair))]
    after = guard(context, instruction.type, site.result_attributes, instruction)
    if not (guards or after or fast_math):
        return operation

    def guarded(*values: Value) -> Value:
        arguments = list(values)
        for index, check in guards:
            arguments[index] = check(arguments[index])
        result = operation(*arguments)
        result = fast_math(result, arguments) if fast_math else result
        return after(result) if after else result

    return guarded


def _with_fast_math(context: Context, instruction: Instruction) -> Operation | None:
    flags = flags_of(context, instruction)
    after = result_flags(context, instruction.type, flags)
    if not after or instruction.type == VOID:
        return None
    before = [result_flags(context, t, flags - {"nsz"}) for t in operand_types(instruction)]

    def apply(result: Value, arguments: Sequence[Value]) -> Value:
        for check, argument in zip(before, arguments, strict=False):
            if check and None in leaves(check(argument)) and instruction.flags:
                return map_leaves(lambda _: None, result) if context.state.source else result
        return after(result)

    return apply


def _with_declaration(
    context: Context, instruction: Instruction, site: CallSite, name: str
) -> CallSite:
    if not name or name in TRAPS:
        return site
    if not context.module.is_function(name):
        raise Unchecked(
            Semantic.UNSUPPORTED if context.module.source_of("@" + name) else Semantic.UNDECLARED,
            "@" + name,
        )
    callee = context.module.declaration(name)
    types, fixed = operand_types(instruction), [p.type for p in callee.parameters]
    if (
        callee.result != instruction.type
        or (types[: len(fixed)] if callee.variadic else types) != fixed
        or _convention(site.attributes) != _convention(callee.attributes)
    ):
        raise Unchecked(Semantic.MISMATCHED_CALL)
    declared = [p.attributes for p in callee.parameters] + [{}] * (len(types) - len(fixed))
    return replace(
        site,
        attributes={**callee.attributes, **site.attributes},
        result_attributes={**callee.result_attributes, **site.result_attributes},
        argument_attributes=tuple(
            {**a, **b} for a, b in zip(declared, site.argument_attributes, strict=True)
        ),
    )


def _convention(attributes: Attributes) -> set[str]:
    return {name for name in attributes if name.endswith("cc")} - {"ccc"}


def _running(
    context: Context, instruction: Instruction, site: CallSite, name: str
) -> Operation | None:
    if is_library_function(name):
        defined = name in context.module.defined
        return None if defined else run_library_call(context, instruction, name)
    body = context.body_of(name) if name else None
    if body is None:
        return None
    state, memory = context.state, context.memory
    copies = [
        (i, n) for i, a in enumerate(site.argument_attributes) if (n := byval_size(context, a))
    ]
    # Tests give a body attributes that it does not live up to, and passes trust them.
    promises = sorted(site.attributes.keys() & (MEMORY_ATTRIBUTES | {"noreturn"}))
    doubt = Finding(Semantic.ASSUMPTION, (promises[0],)) if promises and state.source else None

    def call(*values: Value) -> Value:
        arguments = list(values)
        for index, size in copies:
            state.spend(size)
            data = memory.read(memory.accessible(arguments[index], size, 1, "byval"), size)
            arguments[index] = memory.allocate(size, 4096, 0)
            memory.write(arguments[index], data, "byval")
        state.doubt = state.doubt or doubt
        return body(arguments)

    return call
