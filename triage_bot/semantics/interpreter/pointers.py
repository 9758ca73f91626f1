"""Address arithmetic, and the comparisons and casts that may involve pointers."""

from dataclasses import replace

from triage_bot.semantics.interpreter.context import Builder, Context, lanewise
from triage_bot.semantics.interpreter.integers import comparison, width
from triage_bot.semantics.interpreter.run import Note
from triage_bot.semantics.interpreter.state import ADDRESS, State
from triage_bot.semantics.interpreter.values import (
    ELSEWHERE,
    FROM_INTEGER,
    UNKNOWN,
    Inconclusive,
    Operation,
    Pointer,
    Value,
    is_local,
    signed,
)
from triage_bot.semantics.ir.layout import Layout
from triage_bot.semantics.ir.syntax import Constant, Fill, Instruction, walk
from triage_bot.semantics.ir.types import PointerType, StructType, Type, VectorType, member, scalar


def space_of(type_: Type) -> int:
    element = scalar(type_)
    assert isinstance(element, PointerType)
    return element.space


def has_valid_null(context: Context, type_: Type) -> bool:
    return bool(space_of(type_)) or "null_pointer_is_valid" in context.attributes


def _strides(layout: Layout, instruction: Instruction) -> list[tuple[int, int, int]]:
    """For each index of a getelementptr: its width, its scale, and the offset of a field."""
    assert instruction.element
    type_, strides = instruction.element, []
    for position, index in enumerate(instruction.operands[1:]):
        if position and isinstance(type_, StructType):
            value = next(part for part in walk(index) if isinstance(part, Constant)).value
            field = 0 if isinstance(value, Fill) else value
            strides.append((width(index.type), 0, layout.offsets(type_)[field]))
            type_ = type_.fields[field]
            continue
        in_vector = position and isinstance(type_, VectorType)
        type_ = member(type_, 0) if position else type_
        scale = layout.store_size(type_) if in_vector else layout.size(type_)
        strides.append((width(index.type), scale, 0))
    return strides


def _getelementptr(context: Context, instruction: Instruction) -> Operation:
    state, reach = context.state, context.memory.reach
    bits = context.layout.index_bits(space_of(instruction.type))
    mask, top = (1 << bits) - 1, 1 << bits - 1
    strides, null_is_valid = (
        _strides(context.layout, instruction),
        has_valid_null(context, instruction.type),
    )
    inbounds, nusw, nuw = (flag in instruction.flags for flag in ("inbounds", "nusw", "nuw"))

    def lane(base: Pointer, *indices: int) -> Pointer | None:
        address, block, total = base.address & mask, base.block, 0
        high_bits = base.address - address
        bounded = inbounds and any(indices)
        if bounded:
            if block is None:
                if not (null_is_valid or FROM_INTEGER in base.based_on):
                    return None
                state.all_options = False  # some object that we do not know may lie there
                if state.source:
                    return None
                bounded = False
            elif not block.start <= base.address <= block.end:
                return None
        for index, (index_bits, scale, field) in zip(indices, strides, strict=True):
            number = signed(index, index_bits)
            if index_bits > bits:
                if (nusw and not -top <= number < top) or (nuw and index > mask):
                    return None
                number = signed(index & mask, bits)
            offset = number * scale + field
            total += offset
            if nusw and not (-top <= offset < top and -top <= total < top):
                return None
            if nusw and not 0 <= address + offset <= mask:
                return None
            if nuw and address + (number & mask) * scale + field > mask:
                return None
            address = address + offset & mask
            if bounded and block:
                if not block.start <= high_bits + address <= block.end:
                    return None
                reach(block, high_bits + address, high_bits + address)
        if bounded and block:
            reach(block, base.address, base.address)
        return Pointer(high_bits + address, block, base.based_on)

    return lanewise(context, instruction, lane)


def _icmp(context: Context, instruction: Instruction) -> Operation:
    type_, state = scalar(instruction.operands[0].type), context.state
    bits, samesign = context.layout.bits(type_), "samesign" in instruction.flags
    compare = comparison(instruction.predicate, bits, samesign=samesign)
    if not isinstance(type_, PointerType):
        return lanewise(context, instruction, compare)
    equality = instruction.predicate in ("eq", "ne")

    def lane(a: Pointer, b: Pointer) -> Value:
        result = compare(a.address, b.address)
        if a.block is b.block or not (is_local(a) or is_local(b)):
            return result
        apart = equality and _is_apart(state, a, b) and _is_apart(state, b, a)
        return result if apart else state.approximately(result, Note.SAW_AN_ADDRESS)

    return lanewise(context, instruction, lane)


def _is_apart(state: State, pointer: Pointer, other: Pointer) -> bool:
    """Two objects differ in their addresses while both are alive. An alloca may lie anywhere."""
    if not (block := pointer.block) or block is ELSEWHERE:
        return not pointer.address
    alive = block not in state.dead and block not in state.freed
    return block.start <= pointer.address < block.end and (alive or not other.address)


def _to_integer(context: Context, instruction: Instruction) -> Operation:
    bits = width(instruction.type)
    if instruction.opcode == "ptrtoaddr":
        bits = min(bits, context.layout.index_bits(space_of(instruction.operands[0].type)))

    def lane(pointer: Pointer) -> Value:
        address = context.memory.codec.address_of(pointer)
        return address if address is UNKNOWN else address % (1 << bits)

    return lanewise(context, instruction, lane)


def _to_pointer(context: Context, instruction: Instruction) -> Operation:
    size = 1 << context.layout.bits(scalar(instruction.type))

    def lane(address: int) -> Pointer:
        pointer = context.memory.pointer_at(address % size)
        if pointer.block and pointer.block.adjacent:  # the integer may stand for either object
            return replace(pointer, block=context.world.block_at(pointer.address) or pointer.block)
        return pointer

    return lanewise(context, instruction, lane)


def _addrspacecast(context: Context, instruction: Instruction) -> Operation:
    """A target may map addresses as it likes. We keep those that lie within an object."""
    bits, state = context.layout.bits(scalar(instruction.type)), context.state

    def lane(pointer: Pointer) -> Value:
        if pointer.address >> bits:
            raise Inconclusive(ADDRESS)
        block = pointer.block
        if block and block.name and block.start <= pointer.address <= block.end:
            return pointer
        state.notes.add(Note.SAW_AN_ADDRESS)
        return state.approximately(pointer)

    return lanewise(context, instruction, lane)


def _bitcast(context: Context, instruction: Instruction) -> Operation:
    return context.memory.codec.bitcast(instruction.operands[0].type, instruction.type)


def _ptrmask(context: Context, instruction: Instruction) -> Operation:
    kept = -1 << width(instruction.operands[1].type)

    def lane(pointer: Pointer, mask: int) -> Value:
        address = context.memory.codec.address_of(pointer)
        return address if address is UNKNOWN else pointer.at(address & (mask | kept))

    return lanewise(context, instruction, lane)


INSTRUCTIONS: dict[str, Builder] = {
    "getelementptr": _getelementptr,
    "icmp": _icmp,
    "ptrtoint": _to_integer,
    "ptrtoaddr": _to_integer,
    "inttoptr": _to_pointer,
    "addrspacecast": _addrspacecast,
    "bitcast": _bitcast,
}
INTRINSICS: dict[str, Builder] = {"ptrmask": _ptrmask}
