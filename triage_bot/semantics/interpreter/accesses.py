"""Instructions and intrinsics that read or write memory."""

from collections.abc import Callable, Iterator, Sequence

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter.attributes import ALIAS_METADATA
from triage_bot.semantics.interpreter.context import Builder, Context, operand_types, strict
from triage_bot.semantics.interpreter.fast_math import flags_of
from triage_bot.semantics.interpreter.floating import arithmetic
from triage_bot.semantics.interpreter.integers import binary
from triage_bot.semantics.interpreter.pointers import space_of
from triage_bot.semantics.interpreter.state import ADDRESS, MAY_CHOOSE
from triage_bot.semantics.interpreter.values import (
    Inconclusive,
    Operation,
    Pointer,
    Storage,
    Undefined,
    Value,
)
from triage_bot.semantics.ir.syntax import Instruction
from triage_bot.semantics.ir.types import I1, I8, PointerType, Type, scalar
from triage_bot.semantics.unchecked import Unchecked

# We do not notice when the source breaks these.
_UNFOLLOWED_PROMISES = frozenset(
    {"invariant.load", "invariant.group", "llvm.access.group", "llvm.mem.parallel_loop_access"}
)
_LANE_STEPS = 6  # of a masked access
_ATOMIC_INTEGERS = {
    **{name: name for name in ("add", "sub", "and", "nand", "or", "xor", "umax", "umin")},
    "max": "smax",
    "min": "smin",
}
_ATOMIC_FLOATS = {"fadd": "fadd", "fsub": "fsub", "fmax": "maxnum", "fmin": "minnum"}


def _checker(context: Context, instruction: Instruction) -> Callable[[Value, int, int], Pointer]:
    """Takes a pointer, a size and an alignment, and gives the pointer if the access is defined."""
    memory, world, user = context.memory, context.world, instruction.opcode
    tag = tuple(sorted(i for i in instruction.metadata.items() if i[0] in ALIAS_METADATA))
    if tag:
        world.tagged, world.may_alias, world.calls_see_memory = True, False, False
    promises = sorted(instruction.metadata.keys() & _UNFOLLOWED_PROMISES)
    doubt = Finding(Semantic.ASSUMPTION, ("!" + promises[0],)) if promises else None

    def check(pointer: Value, size: int, align: int) -> Pointer:
        checked = memory.accessible(pointer, size, align, user)
        if world.tagged and context.state.source:
            memory.tag(checked, size, tag)
            context.state.doubt = doubt or context.state.doubt
        return checked

    return check


def _loader(context: Context, instruction: Instruction, type_: Type, align: int) -> Operation:
    check, read = _checker(context, instruction), context.memory.read
    size, decode = context.layout.store_size(type_), context.memory.codec.decoder(type_)
    align = align or context.layout.align(type_)
    return lambda pointer: decode(read(check(pointer, size, align), size, type_))


def _storer(context: Context, instruction: Instruction, type_: Type, align: int) -> Operation:
    check, write, state = _checker(context, instruction), context.memory.write, context.state
    size, encode = context.layout.store_size(type_), context.memory.codec.encoder(type_)
    align = align or context.layout.align(type_)

    def store(value: Value, pointer: Value) -> None:
        pointer = check(pointer, size, align)
        write(pointer, encode(value), instruction.opcode)
        state.stores[pointer.address] = type_

    return store


def _alloca(context: Context, instruction: Instruction) -> Operation:
    assert instruction.element
    size, space = context.layout.size(instruction.element), space_of(instruction.type)
    align = instruction.align or context.layout.preferred_align(instruction.element)

    def allocate(count: Value = 1) -> Pointer:
        if count.__class__ is not int:
            raise Inconclusive(ADDRESS)
        return context.memory.allocate(size * count, align, space)

    return allocate


def _fence(context: Context, instruction: Instruction) -> Operation:
    return lambda: None


def _atomic_pair(
    context: Context, instruction: Instruction, type_: Type
) -> tuple[Operation, Operation]:
    align = instruction.align or context.layout.store_size(type_)
    return _loader(context, instruction, type_, align), _storer(context, instruction, type_, align)


def _atomicrmw(context: Context, instruction: Instruction) -> Operation:
    type_, name = instruction.type, instruction.predicate
    if name in _ATOMIC_INTEGERS and scalar(type_) == type_:
        operation = binary(_ATOMIC_INTEGERS[name], context.layout.bits(type_))
        combine = strict(context.state, operation, [type_] * 2)
    elif name in _ATOMIC_FLOATS and scalar(type_) == type_:
        combine = arithmetic(context, _ATOMIC_FLOATS[name], type_, flags_of(context, instruction))
    elif name != "xchg":
        raise Unchecked(Semantic.ORDERING)
    load, store = _atomic_pair(context, instruction, type_)

    def modify(pointer: Value, value: Value) -> Value:
        old = load(pointer)
        store(value if name == "xchg" else combine(old, value), pointer)
        return old

    return modify


def _cmpxchg(context: Context, instruction: Instruction) -> Operation:
    type_, state = instruction.operands[1].type, context.state
    load, store = _atomic_pair(context, instruction, type_)
    may_fail = "weak" in instruction.flags and state.source

    def exchange(pointer: Value, expected: Value, new: Value) -> Value:
        old = load(pointer)
        pair = [state.required(value, type_, "cmpxchg") for value in (old, expected)]
        equal = len({value.address if isinstance(value, Pointer) else value for value in pair}) == 1
        if equal and may_fail:
            equal = state.required(state.choose((1, 0)), I1, "cmpxchg")
        if equal:
            store(new, pointer)
        return old, int(equal)

    return exchange


def _bulk(name: str) -> Builder:
    """memcpy, memmove and memset."""

    def build(context: Context, instruction: Instruction) -> Operation:
        state, memory, check = context.state, context.memory, _checker(context, instruction)
        length_type, encode = instruction.operands[2].type, memory.codec.encoder(I8)

        def run(target: Value, source: Value, length: Value, volatile: int) -> None:
            size = state.required(length, length_type, name)
            if not size:
                return
            target = check(target, 0, 1)
            memory.accessible(target, size, 1, name)
            if name != "memset":
                source = memory.accessible(source, size, 1, name)
            state.spend(size)
            check(target, size, 1)
            if name == "memset":
                data = encode(source) * size
            elif name == "memcpy" and 0 < abs(target.address - source.address) < size:
                raise Undefined(name)
            else:
                data = list(memory.read(check(source, size, 1), size))
            memory.write(target, data, name)

        return run

    return build


def _lifetime(*, start: bool) -> Builder:
    def build(context: Context, instruction: Instruction) -> Operation:
        state = context.state

        def mark(*arguments: Value) -> None:
            pointer = arguments[-1]  # before LLVM 22, a size comes first
            if pointer is None:
                return
            block = pointer.block if isinstance(pointer, Pointer) else None
            if not block or block.storage is not Storage.LOCAL or pointer.address != block.start:
                raise Inconclusive(ADDRESS)
            context.memory.forget(block)
            (state.dead.discard if start else state.dead.add)(block)

        return mark

    return build


def _masked(name: str) -> Builder:
    """Loads, stores, gathers, scatters, expanding loads and compressing stores."""
    loads = name in ("load", "gather", "expandload")
    packs = name in ("expandload", "compressstore")

    def build(context: Context, instruction: Instruction) -> Operation:
        state, types = context.state, operand_types(instruction)
        element = scalar(instruction.type if loads else types[0])
        if context.layout.bits(element) % 8:
            raise Unchecked(Semantic.UNSUPPORTED, str(element))
        size = context.layout.store_size(element)
        access = (_loader if loads else _storer)(context, instruction, element, 1)

        def active(base: Value, align: int, mask: Sequence[Value]) -> Iterator[tuple[int, Value]]:
            count = 0
            state.spend(_LANE_STEPS * len(mask))
            if isinstance(base, Pointer) and base.block:  # LLVM takes lane 0 to be in bounds
                context.memory.reach(base.block, base.address, base.address)
            for lane, bit in enumerate(mask):
                if bit is None:
                    raise Inconclusive(MAY_CHOOSE)
                if not state.required(state.settle(bit, I1), I1, name):
                    continue
                if isinstance(base, tuple):
                    pointer, offset = base[lane], 0
                else:
                    pointer, offset = base, size * (count if packs else lane)
                pointer = state.required(pointer, PointerType(), name)
                if pointer.address % (align or 1):
                    raise Undefined(name)
                count += 1
                yield lane, Pointer(pointer.address + offset, pointer.block)

        # Before LLVM 22 the alignment is an argument after the pointer; since, it is an attribute.
        def load(base: Value, *rest: Value) -> Value:
            result = list(rest[-1])
            for lane, pointer in active(base, rest[0] if len(rest) == 3 else 1, rest[-2]):
                result[lane] = access(pointer)
            return tuple(result)

        def store(values: Value, base: Value, *rest: Value) -> None:
            for lane, pointer in active(base, rest[0] if len(rest) == 2 else 1, rest[-1]):
                access(values[lane], pointer)

        return load if loads else store

    return build


INSTRUCTIONS: dict[str, Builder] = {
    "alloca": _alloca,
    "load": lambda context, load: _loader(context, load, load.type, load.align),
    "store": lambda context, store: _storer(context, store, store.operands[0].type, store.align),
    "fence": _fence,
    "atomicrmw": _atomicrmw,
    "cmpxchg": _cmpxchg,
}
_MASKED = ("load", "store", "gather", "scatter", "expandload", "compressstore")
INTRINSICS: dict[str, Builder] = {
    **{name: _bulk(name) for name in ("memcpy", "memmove", "memset")},
    **{f"{name}.inline": _bulk(name) for name in ("memcpy", "memset")},
    **{f"masked.{name}": _masked(name) for name in _MASKED},
    "lifetime.start": _lifetime(start=True),
    "lifetime.end": _lifetime(start=False),
}
