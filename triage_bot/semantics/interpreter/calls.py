"""Calls. A known intrinsic or a defined function is run; a call to any other is an event."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter import effects
from triage_bot.semantics.interpreter.aliasing import tags_of
from triage_bot.semantics.interpreter.allocation import run_allocation
from triage_bot.semantics.interpreter.attributes import (
    both,
    check_function_attributes,
    guard,
    with_implied,
)
from triage_bot.semantics.interpreter.context import Context, operand_types
from triage_bot.semantics.interpreter.effects import (
    Effects,
    effects_of,
    effects_of_call,
    only_reads,
)
from triage_bot.semantics.interpreter.events import Event, byval_size
from triage_bot.semantics.interpreter.fast_math import flags_of, result_flags
from triage_bot.semantics.interpreter.frames import TaggedCall, promises_of, with_frame
from triage_bot.semantics.interpreter.gpu import build_gpu_call
from triage_bot.semantics.interpreter.intrinsics import build_intrinsic, is_modelled
from triage_bot.semantics.interpreter.library import is_library_function, run_library_call
from triage_bot.semantics.interpreter.values import (
    BYVAL_ALIGNMENT,
    Inconclusive,
    Operation,
    Pointer,
    Undefined,
    Value,
    leaves,
    map_leaves,
)
from triage_bot.semantics.ir.signatures import without_types
from triage_bot.semantics.ir.syntax import CallSite, Function, Global, Instruction, Operand
from triage_bot.semantics.ir.types import VOID, PointerType
from triage_bot.semantics.unchecked import Unchecked

_QUIET = dict.fromkeys(("nounwind", "nofree", "nosync", "norecurse"), "")
_TRAP = {**_QUIET, "noreturn": "", "memory": "inaccessiblemem: write"}
# Intrinsics that are events, with the attributes that LLVM gives them
_EVENTS = {
    "llvm.trap": _TRAP,
    "llvm.ubsantrap": _TRAP,
    "llvm.debugtrap": {**_QUIET, "memory": "inaccessiblemem: readwrite"},
    "llvm.sideeffect": {**_QUIET, "willreturn": "", "memory": "inaccessiblemem: readwrite"},
}
_ALLOCATOR = frozenset({"allockind", "allocsize", "alloc-family", "vector-function-abi-variant"})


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
    check_function_attributes(site.attributes)
    is_intrinsic = name.startswith("llvm.")
    fast_math = None if is_intrinsic else _with_fast_math(context, instruction)
    if on_gpu := build_gpu_call(context, instruction, name):
        operation = on_gpu
    elif is_intrinsic:
        operation = _intrinsic(context, instruction, site, name)
    elif name:
        operation, site = _direct(context, instruction, site, name)
    else:
        operation = _indirect(context, instruction, site)
    implied = (with_implied(context, attributes) for attributes in site.argument_attributes)
    pairs = zip(operand_types(instruction), implied, strict=True)
    guards = [(i, g) for i, pair in enumerate(pairs) if (g := guard(context, *pair, lasts=False))]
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


def _intrinsic(context: Context, instruction: Instruction, site: CallSite, name: str) -> Operation:
    hardware, source = context.world.hardware, context.world.source
    if name in _EVENTS and not (hardware and name == "llvm.sideeffect"):
        allowed = effects_of(_EVENTS[name], site.argument_attributes)
        return Event(context, instruction, name, allowed, movable=_is_movable(allowed))
    if hardware or is_modelled(name):
        operation = build_intrinsic(context, instruction, name)
        return _as_tail_call(context, site, operation) if name.startswith("llvm.mem") else operation
    # opt gives the declaration attributes that the test may leave out, so only the test's count.
    allowed = effects_of_call(
        instruction, site, source.declaration(name) if source.is_function(name) else None
    )
    unknown = Finding(Semantic.UNSUPPORTED, (without_types(name),))
    return Event(context, instruction, " ".join((*unknown.texts, *site.metadata)), allowed, unknown)


def _direct(
    context: Context, instruction: Instruction, site: CallSite, name: str
) -> tuple[Operation, CallSite]:
    """Also gives the call with its callee's attributes."""
    callee, world = _declaration(context, instruction, site, name), context.world
    check_function_attributes(callee.attributes)
    declared = [p.attributes for p in callee.parameters] + [{}] * len(instruction.operands)
    whole = replace(
        site,
        attributes={**callee.attributes, **site.attributes},
        result_attributes=both(callee.result_attributes, site.result_attributes),
        argument_attributes=tuple(map(both, declared, site.argument_attributes)),
    )
    instruction, library = replace(instruction, call=whole), is_library_function(name)
    allowed = effects_of_call(instruction, site, callee)
    if library and name not in context.module.defined:
        if not only_reads(allowed) and (run := run_allocation(context, instruction, name)):
            return run, whole
        if run := run_library_call(context, instruction, name):
            return _as_tail_call(context, site, run), whole
    if not library and (body := context.body_of(name)):
        return _running(context, instruction, site, body), whole
    # Passes also make calls of their own, such as to a vector library.
    library |= not (world.source.is_function(name) and _ALLOCATOR.isdisjoint(whole.attributes))
    library &= world.optimized
    pure = only_reads(allowed) and bool(allowed.may & effects.RETURN)
    known = (
        Finding(Semantic.LIBRARY_CALL, (name,)) if library or (pure and world.hardware) else None
    )
    # Check lines may hide a call's own attributes, so only a declaration's make it pure.
    pure &= not (world.hardware or "noalias" in whole.result_attributes)
    pure = pure and allowed == effects_of_call(instruction, None, callee)
    movable = _is_movable(allowed) or "noalias" in whole.result_attributes
    return Event(context, instruction, name, allowed, known, pure=pure, movable=movable), whole


def _indirect(context: Context, instruction: Instruction, site: CallSite) -> Operation:
    allowed, state = effects_of_call(instruction, site, None), context.state
    allocates = sorted(_ALLOCATOR.intersection(site.attributes))
    known = Finding(Semantic.ASSUMPTION, (allocates[0],)) if allocates else None
    event = Event(context, instruction, "", allowed, known, movable=_is_movable(allowed))
    listed = None
    if "callees" in instruction.metadata:
        operands = context.module.metadata(instruction.metadata["callees"]).operands
        names = (each.name for each in operands if isinstance(each, Global))
        listed = {context.world.global_block(context.module, name).start for name in names}

    @cache
    def direct(name: str) -> Operation:
        call = replace(site, callee=Global(PointerType(), name))
        try:
            return build_call(context, replace(instruction, call=call))
        except Unchecked as error:
            raise Inconclusive(error.finding) from None

    def call(*values: Value) -> Value:
        pointer = state.required(values[-1], PointerType(), "call")
        if not pointer.address or (listed is not None and pointer.address not in listed):
            raise Undefined("call" if listed is None else "!callees")
        block = context.world.block_at(pointer.address)
        if block and block.name.startswith("@") and block.start == pointer.address:
            return direct(block.name[1:])(*values[:-1])
        return event(*values[:-1], pointer)

    return call


def _is_movable(allowed: Effects) -> bool:
    """Whether a pass may drop the call, merge it with another, or move it past one."""
    if not allowed.may & effects.RETURN:
        return False
    kinds = (allowed.may, allowed.may // effects.READ_INACCESSIBLE, *allowed.arguments)
    repeatable = all(each & effects.ACCESS != effects.ACCESS for each in kinds)
    return repeatable or not (allowed.may & effects.NOT_RETURN or allowed.may & effects.WRITE)


def _declaration(context: Context, instruction: Instruction, site: CallSite, name: str) -> Function:
    if not context.module.is_function(name):
        raise Unchecked(
            Semantic.UNSUPPORTED if context.module.source_of("@" + name) else Semantic.UNDECLARED,
            "@" + name,
        )
    callee = context.module.declaration(name)
    types, fixed = operand_types(instruction), [p.type for p in callee.parameters]
    conventions = (
        {name for name in each.attributes if name.endswith("cc")} - {"ccc"}
        for each in (site, callee)
    )
    if (
        callee.result != instruction.type
        or (types[: len(fixed)] if callee.variadic else types) != fixed
        or next(conventions) != next(conventions)
    ):
        raise Unchecked(Semantic.MISMATCHED_CALL)
    return callee


def _as_tail_call(context: Context, site: CallSite, operation: Operation) -> Operation:
    """For a callee that accesses all that its arguments point to."""
    state = context.state

    def call(*values: Value) -> Value:
        if any(v.__class__ is Pointer and v.block and v.block.depth == state.depth for v in values):
            raise Undefined("tail call with an alloca")
        return operation(*values)

    return call if site.tail and not context.world.hardware else operation


def _running(
    context: Context, instruction: Instruction, site: CallSite, body: Operation
) -> Operation:
    """`site` has only the call's own attributes."""
    state, memory, whole = context.state, context.memory, instruction.call
    assert whole
    copies = [
        (i, n) for i, a in enumerate(whole.argument_attributes) if (n := byval_size(context, a))
    ]
    promises = promises_of("", site.attributes, site.argument_attributes, calls=True)
    run: Operation = with_frame(memory, promises, body) if promises else body
    if tags := tags_of(context.module, instruction.metadata):
        run = TaggedCall(memory, tags, run).call

    def call(*values: Value) -> Value:
        arguments = list(values)
        for index, size in copies:
            state.spend(size)
            data = memory.read(memory.accessible(arguments[index], size, 1, "byval"), size)
            state.depth += 1  # the copy is the callee's
            arguments[index] = memory.allocate(size, BYVAL_ALIGNMENT, 0)
            state.depth -= 1
            memory.write(arguments[index], data, "byval")
        return run(arguments)

    return call
