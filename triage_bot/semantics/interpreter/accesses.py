"""Instructions and intrinsics that read or write memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter import aliasing
from triage_bot.semantics.interpreter.context import Builder, Context, operand_types, strict
from triage_bot.semantics.interpreter.fast_math import flags_of
from triage_bot.semantics.interpreter.floating import arithmetic
from triage_bot.semantics.interpreter.integers import binary
from triage_bot.semantics.interpreter.pointers import has_valid_null, space_of
from triage_bot.semantics.interpreter.state import ADDRESS, MAY_CHOOSE
from triage_bot.semantics.interpreter.values import (
    UNDEF,
    Inconclusive,
    Operation,
    Pointer,
    Undefined,
    Value,
)
from triage_bot.semantics.ir.syntax import Instruction
from triage_bot.semantics.ir.types import I1, I8, PointerType, Type, scalar
from triage_bot.semantics.unchecked import Unchecked

_LANE_STEPS = 6  # of a masked access
_ATOMIC_INTEGERS = {
    **{name: name for name in ("add", "sub", "and", "nand", "or", "xor", "umax", "umin")},
    "max": "smax",
    "min": "smin",
}
_ATOMIC_FLOATS = {"fadd": "fadd", "fsub": "fsub", "fmax": "maxnum", "fmin": "minnum"}


def checker(
    context: Context, instruction: Instruction, *, writes: bool, user: str = ""
) -> Callable[[Value, int, int], Pointer]:
    """Takes a pointer, a size and an alignment, and gives the pointer if the access is defined."""
    memory, user = context.memory, user or instruction.opcode
    pointers = [t for t in operand_types(instruction) if isinstance(scalar(t), PointerType)]
    null_is_valid = any(has_valid_null(context, type_) for type_ in pointers)
    check = partial(memory.accessible, user=user, null_is_valid=null_is_valid)
    if instruction.metadata.keys().isdisjoint(aliasing.TAGS):
        return check
    tags = aliasing.tags_of(context.module, instruction.metadata)
    fields = aliasing.field_tags(context.module, instruction.metadata)

    def tagged(pointer: Value, size: int, align: int) -> Pointer:
        checked = check(pointer, size, align)
        memory.tag(checked, size, tags, writes=writes)
        for offset, length, tag in fields:
            if offset + length <= size:
                memory.tag(checked.at(checked.address + offset), length, [tag], writes=writes)
        return checked

    return tagged


def _loader(context: Context, instruction: Instruction, type_: Type, align: int) -> Operation:
    check, memory = checker(context, instruction, writes=False), context.memory
    invariant = aliasing.is_invariant(context.module, instruction.metadata)
    read = memory.read_invariant if invariant else memory.read
    size, decode = context.layout.store_size(type_), memory.codec.decoder(type_)
    align = align or context.layout.align(type_)
    if not size:
        return lambda pointer: decode(())
    return lambda pointer: decode(read(check(pointer, size, align), size, type_))


def _storer(context: Context, instruction: Instruction, type_: Type, align: int) -> Operation:
    check, write = checker(context, instruction, writes=True), context.memory.write
    size, encode = context.layout.store_size(type_), context.memory.codec.encoder(type_)
    align, state = align or context.layout.align(type_), context.state

    def store(value: Value, pointer: Value) -> None:
        pointer = check(pointer, size, align)
        write(pointer, encode(value), instruction.opcode)
        state.stores[pointer.address] = type_

    return store if size else lambda value, pointer: None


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


def bulk(name: str) -> Builder:
    """memcpy, memmove and memset."""

    def build(context: Context, instruction: Instruction) -> Operation:
        state, memory = context.state, context.memory
        readable, writable = (
            checker(context, instruction, writes=w, user=name) for w in (False, True)
        )
        untagged = checker(context, replace(instruction, metadata={}), writes=False, user=name)
        length_type, encode = instruction.operands[2].type, memory.codec.encoder(I8)

        def run(target: Value, source: Value, length: Value, *volatile: int) -> None:
            size = state.required(length, length_type, name)
            if not size:
                return
            target = untagged(target, size, 1)
            if name == "memset":
                state.spend(size)
                data = encode(source) * size
            else:
                source = untagged(source, size, 1)
                state.spend(size)
                if name == "memcpy" and 0 < abs(target.address - source.address) < size:
                    raise Undefined(name)
                overlap = abs(target.address - source.address) < size
                data = list(memory.read(source if overlap else readable(source, size, 1), size))
                if state.source and None in data:  # LLVM may copy them as one integer
                    data = [byte if byte is None else state.approximately(byte) for byte in data]
            memory.write(writable(target, size, 1), data, name)

        return run

    return build


def _lifetime(*, start: bool) -> Builder:
    def build(context: Context, instruction: Instruction) -> Operation:
        state = context.state

        def mark(*arguments: Value) -> None:
            pointer = arguments[-1]  # before LLVM 22, a size comes first
            if pointer is None or pointer is UNDEF:
                return
            block = pointer.block if isinstance(pointer, Pointer) else None
            if not block or not block.depth:
                raise Inconclusive(ADDRESS)
            context.memory.forget(block)
            if state.tagged:
                state.tagged.forget_object(block.origin)
            if pointer.address == block.start:
                (state.dead.discard if start else state.dead.add)(block)

        return mark

    return build


def _scope_declaration(context: Context, instruction: Instruction) -> Operation:
    assert instruction.call
    state = context.state
    scopes = [
        s for name in instruction.call.metadata for s in context.module.metadata(name).operands
    ]

    def declare() -> None:
        for scope in scopes:
            if state.tagged:
                state.tagged.forget_scope(scope)

    return declare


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
                yield lane, pointer.at(pointer.address + offset)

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
    **{name: bulk(name) for name in ("memcpy", "memmove", "memset")},
    **{f"{name}.inline": bulk(name) for name in ("memcpy", "memset")},
    **{f"masked.{name}": _masked(name) for name in _MASKED},
    "noalias.scope.decl": _scope_declaration,
    "lifetime.start": _lifetime(start=True),
    "lifetime.end": _lifetime(start=False),
}
