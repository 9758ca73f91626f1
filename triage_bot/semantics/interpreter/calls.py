"""Calls. An intrinsic or a defined function is run; a call to any other is recorded."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import regex

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter import accesses, floating, integers, pointers, vectors
from triage_bot.semantics.interpreter.attributes import (
    MEMORY_ATTRIBUTES,
    check_function_attributes,
    guard,
)
from triage_bot.semantics.interpreter.context import Builder, Context, operand_types
from triage_bot.semantics.interpreter.fast_math import flags_of, result_flags
from triage_bot.semantics.interpreter.library import is_library_function, run_library_call
from triage_bot.semantics.interpreter.run import Call, Returned
from triage_bot.semantics.interpreter.state import ADDRESS, MAY_CHOOSE, STEP_LIMIT
from triage_bot.semantics.interpreter.values import (
    Byte,
    Inconclusive,
    NoReturn,
    Operation,
    Pointer,
    Undefined,
    Value,
    is_local,
    leaves,
    map_leaves,
)
from triage_bot.semantics.ir.syntax import Attributes, CallSite, Global, Instruction, Operand
from triage_bot.semantics.ir.types import I1, VOID, PointerType, Type
from triage_bot.semantics.unchecked import Unchecked

# The types at the end of an overloaded name: .v4i32.p0
_OVERLOAD = regex.compile(r"(?r)(?:\.(?:(?:nx)?v\d+)?(?:(?:i|f|bf|ppcf)\d+|p\d\w*))+$")
_TRAPS = ("llvm.trap", "llvm.ubsantrap", "llvm.debugtrap")
_MAX_CALLS = 300  # in one run
_PURE = "(no side effects)"  # stands among a callee's attributes
# A call that returns, and touches only some memory, may be moved past others or dropped.
_MOVABLE = Finding(Semantic.ASSUMPTION, ("willreturn",))
_ALLOCATOR = frozenset({"allockind", "allocsize", "alloc-family", "(noalias result)"})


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
    if name.startswith("llvm.") and name not in _TRAPS:
        base = _OVERLOAD.sub("", name).removeprefix("llvm.")
        if base not in _INTRINSICS:
            raise Unchecked(Semantic.UNSUPPORTED, "llvm." + base)
        operation = _INTRINSICS[base](context, instruction)
    else:
        site = _with_declaration(context, instruction, site, name)
        instruction = replace(instruction, call=site)
        operation = _running(context, instruction, site, name) or _recording(
            context, instruction, site, name
        )
        fast_math = _with_fast_math(context, instruction)
    check_function_attributes(site.attributes)
    pairs = zip(operand_types(instruction), site.argument_attributes, strict=True)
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
    if not name or name in _TRAPS:
        return site
    if not context.module.is_function(name):
        raise Unchecked(
            Semantic.UNSUPPORTED if context.module.source_of("@" + name) else Semantic.UNDECLARED,
            "@" + name,
        )
    callee = context.module.function(name)
    types, fixed = operand_types(instruction), [p.type for p in callee.parameters]
    conventions = [
        {key for key in a if "cc" in (key[-2:], key)} - {"ccc"}
        for a in (site.attributes, callee.attributes)
    ]
    if (
        callee.result != instruction.type
        or (types[: len(fixed)] if callee.variadic else types) != fixed
        or conventions[0] != conventions[1]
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


def _byval_size(context: Context, attributes: Attributes) -> int:
    if not attributes.get("byval"):
        return 0
    return context.layout.size(context.module.type(attributes["byval"]))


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
        (i, n) for i, a in enumerate(site.argument_attributes) if (n := _byval_size(context, a))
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


def _is_pure(attributes: Attributes) -> bool:
    if "memory" in attributes:
        return "write" not in attributes["memory"]
    return "readnone" in attributes or "readonly" in attributes


def _recording(context: Context, instruction: Instruction, site: CallSite, name: str) -> Operation:
    state, world, types = context.state, context.world, tuple(operand_types(instruction))
    known = world.callees[name]
    known.update(site.attributes, *site.argument_attributes)
    known.update([_PURE] * _is_pure(site.attributes), ["noreturn"] * (name in _TRAPS[:2]))
    if "noalias" in site.result_attributes:
        known.add("(noalias result)")
        world.calls_see_memory = False
    # Passes also make calls of their own, such as to a vector library.
    library = (
        is_library_function(name)
        or "vector-function-abi-variant" in site.attributes
        or (name and name not in _TRAPS and not world.source.is_function(name))
    )
    returned = next((i for i, a in enumerate(site.argument_attributes) if "returned" in a), None)
    sizes = [_byval_size(context, attributes) for attributes in site.argument_attributes]

    def result_of(key: Returned, arguments: Sequence[Value]) -> Value:
        if instruction.type == VOID:
            return None
        if returned is not None:
            return arguments[returned]
        drawn = state.inputs.drawn
        if key not in drawn:
            drawn[key] = (instruction.type, state.inputs.draw(instruction.type, True))
        if drawn[key][0] != instruction.type:
            raise Inconclusive(Finding(Semantic.MISMATCHED_CALL))
        return drawn[key][1]

    def call(*arguments: Value) -> Value:
        callee, all_types = name, types
        if not name:
            *rest, pointer = arguments
            pointer = state.required(pointer, PointerType(), "call")
            if not pointer.address:
                raise Undefined("call")
            if pointer.block and pointer.block.name.startswith("@"):
                raise Inconclusive(ADDRESS)  # a pass may make this a direct call
            arguments, all_types = (*rest, pointer), (*types, PointerType())
        if library or known & _ALLOCATOR or (world.hardware and _PURE in known):
            state.doubt = Finding(Semantic.LIBRARY_CALL, (name,))
        elif "willreturn" in known and known & MEMORY_ATTRIBUTES and _PURE not in known:
            state.doubt = _MOVABLE
        if _PURE in known and not world.hardware and "noreturn" not in known:
            return _pure_result(context, instruction, arguments, all_types, result_of, name)
        number = len(state.calls)
        if number == _MAX_CALLS:
            raise Inconclusive(STEP_LIMIT)
        result = result_of(Returned(name, number), arguments)
        sees = not (library or known & MEMORY_ATTRIBUTES or world.hardware)
        pointees = _pointees(context, arguments, sizes, readable=sees)
        shared = state.shared if sees and world.calls_see_memory else None
        state.calls.append(Call(callee, all_types, arguments, result, shared, pointees))
        if "noreturn" in known:
            raise NoReturn
        if shared is not None:
            state.shared, state.writer = {}, number + 1
        if sees:
            for index in pointees:
                context.memory.forget(arguments[index].block)
                state.filled[arguments[index].block] = ((number, index), arguments[index].address)
        return result

    return call


def _pure_result(
    context: Context,
    instruction: Instruction,
    arguments: Sequence[Value],
    types: Sequence[Type],
    result_of: Operation,
    name: str,
) -> Value:
    """Such a call may be moved, merged or dropped, so only its result counts."""
    key: list[Value] = []
    for leaf in leaves(tuple(arguments)):
        if isinstance(leaf, Pointer):
            key.append(context.memory.codec.address_of(leaf))
        else:
            key.append(leaf if isinstance(leaf, int) else None)
            if key[-1] is None:
                # The new code may pass any value in its place, and so get any result.
                raise Inconclusive(MAY_CHOOSE)
    return result_of(Returned(name, tuple(key)), arguments)


def _pointees(
    context: Context, arguments: Sequence[Value], byval_sizes: Sequence[int], *, readable: bool
) -> dict[int, Mapping[int, Byte]]:
    memory, state = context.memory, context.state
    found: dict[int, Mapping[int, Byte]] = {}
    for index, (pointer, size) in enumerate(zip(arguments, byval_sizes, strict=False)):
        if size:
            state.spend(size)
            data = memory.read(memory.accessible(pointer, size, 1, "byval"), size)
            found[index] = dict(enumerate(data))
        elif readable and is_local(pointer):
            state.spend(len(state.private) // 16)
            found[index] = {
                address - pointer.address: byte
                for address, byte in state.private.items()
                if pointer.block.start <= address < pointer.block.end
            }
    return found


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
    *("experimental.noalias.scope.decl", "pseudoprobe", "prefetch", "fake.use", "var.annotation"),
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
}
