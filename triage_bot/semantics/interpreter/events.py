"""Calls to functions whose bodies are not run. Their arguments are compared."""

from collections.abc import Mapping, Sequence

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter.attributes import MEMORY_ATTRIBUTES
from triage_bot.semantics.interpreter.context import Context, filled, operand_types
from triage_bot.semantics.interpreter.library import is_library_function
from triage_bot.semantics.interpreter.run import UNWINDS, Call, Returned
from triage_bot.semantics.interpreter.state import ADDRESS, MAY_CHOOSE, STEP_LIMIT
from triage_bot.semantics.interpreter.values import (
    Byte,
    Inconclusive,
    NoReturn,
    Operation,
    Pointer,
    Undefined,
    Unwinding,
    Value,
    is_local,
    leaves,
)
from triage_bot.semantics.ir.syntax import Attributes, CallSite, Fill, Instruction
from triage_bot.semantics.ir.types import I1, VOID, PointerType

TRAPS = ("llvm.trap", "llvm.ubsantrap", "llvm.debugtrap")
_MAX_CALLS = 300  # in one run
_PURE = "(no side effects)"  # stands among a callee's attributes
# A call that returns, and touches only some memory, may be moved past others or dropped.
_MOVABLE = Finding(Semantic.ASSUMPTION, ("willreturn",))
# We enter every landingpad, whatever its clauses, and give it an exception of zeros.
_PERSONALITY = Finding(Semantic.ASSUMPTION, ("personality",))
_LIMIT_READING = MEMORY_ATTRIBUTES - {"readonly", "noalias", "nocallback", "byval"}
_ALLOCATOR = frozenset({"allockind", "allocalign", "allocsize", "alloc-family", "(noalias result)"})


def byval_size(context: Context, attributes: Attributes) -> int:
    if not attributes.get("byval"):
        return 0
    return context.layout.size(context.module.type(attributes["byval"]))


def _is_pure(attributes: Attributes) -> bool:
    if "memory" in attributes:
        return "write" not in attributes["memory"]
    return "readnone" in attributes or "readonly" in attributes


def recording(context: Context, instruction: Instruction, site: CallSite, name: str) -> Operation:
    state, world, types = context.state, context.world, tuple(operand_types(instruction))
    known = world.callees[name]
    known.update(site.attributes, *site.argument_attributes)
    known.update([_PURE] * _is_pure(site.attributes), ["noreturn"] * (name in TRAPS[:2]))
    if "noalias" in site.result_attributes:
        known.add("(noalias result)")
        world.calls_see_memory = False
    # Passes also make calls of their own, such as to a vector library.
    library = (
        is_library_function(name)
        or "vector-function-abi-variant" in site.attributes
        or (name and name not in TRAPS and not world.source.is_function(name))
    )
    returned = next((i for i, a in enumerate(site.argument_attributes) if "returned" in a), None)
    sizes = [byval_size(context, attributes) for attributes in site.argument_attributes]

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
        all_types = types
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
            return _pure_result(context, instruction, arguments, result_of, name)
        number = len(state.calls)
        if number == _MAX_CALLS:
            raise Inconclusive(STEP_LIMIT)
        result = result_of(Returned(name, number), arguments)
        reads = not (library or world.hardware or known & _LIMIT_READING)
        sees = reads and not known & MEMORY_ATTRIBUTES  # it may also write, and anywhere
        pointees = _pointees(context, arguments, sizes, readable=reads)
        shared = state.shared if sees and world.calls_see_memory else None
        state.calls.append(Call(name, all_types, arguments, result, shared, pointees))
        if world.unwinds and "nounwind" not in known and _throws(context, name, number):
            state.doubt = state.doubt or _PERSONALITY
            raise Unwinding
        if "noreturn" in known:
            raise NoReturn
        if shared is not None:
            state.shared, state.writer = {}, number + 1
        if sees and not world.tagged:
            for index in pointees:
                context.memory.forget(arguments[index].block)
                state.filled[arguments[index].block] = ((number, index), arguments[index].address)
        return result

    return call


def _throws(context: Context, name: str, number: int) -> bool:
    inputs, key = context.state.inputs, Returned(name, (UNWINDS, number))
    if key not in inputs.drawn:
        inputs.drawn[key] = (I1, inputs.draw(I1, True) or 0)
    return bool(inputs.drawn[key][1])


def _pure_result(
    context: Context,
    instruction: Instruction,
    arguments: Sequence[Value],
    result_of: Operation,
    name: str,
) -> Value:
    """Such a call may be moved, merged or dropped, so only its result counts."""
    key = []
    for leaf in leaves(tuple(arguments)):
        if leaf is None:
            return filled(context.layout, instruction.type, Fill.POISON)
        if not isinstance(leaf, int | Pointer):
            raise Inconclusive(MAY_CHOOSE)  # the new code may pass any value, and get any result
        key.append(leaf if isinstance(leaf, int) else context.memory.codec.address_of(leaf))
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
        elif readable and is_local(pointer) and pointer.block in state.filled:
            block = pointer.block
            state.spend(block.end - block.start)
            data = memory.read(Pointer(block.start, block), block.end - block.start)
            found[index] = dict(enumerate(data, block.start - pointer.address))
        elif readable and is_local(pointer):
            state.spend(len(state.private) // 16)
            found[index] = {
                address - pointer.address: byte
                for address, byte in state.private.items()
                if pointer.block.start <= address < pointer.block.end
            }
    return found
