"""Address arithmetic, and the comparisons and casts that may involve pointers."""

from triage_bot.semantics.interpreter.context import Builder, Context, lanewise
from triage_bot.semantics.interpreter.integers import comparison, width
from triage_bot.semantics.interpreter.state import ADDRESS
from triage_bot.semantics.interpreter.values import (
    Inconclusive,
    Operation,
    Pointer,
    is_local,
    signed,
)
from triage_bot.semantics.ir.layout import Layout
from triage_bot.semantics.ir.syntax import Constant, Fill, Instruction, walk
from triage_bot.semantics.ir.types import PointerType, StructType, Type, VectorType, member, scalar


def space_of(type_: Type) -> int:
    element = scalar(type_)
    if not isinstance(element, PointerType):
        raise TypeError(f"{type_} is no pointer")
    return element.space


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
    strides = _strides(context.layout, instruction)
    inbounds, nusw, nuw = (flag in instruction.flags for flag in ("inbounds", "nusw", "nuw"))

    def lane(base: Pointer, *indices: int) -> Pointer | None:
        address, block, total = base.address & mask, base.block, 0
        high_bits = base.address - address
        bounded = inbounds and any(indices)
        if bounded:
            if block is None:
                # The object is unknown, unless this is null, which has none.
                state.all_options = False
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
        return Pointer(high_bits + address, block)

    return lanewise(context, instruction, lane)


def _icmp(context: Context, instruction: Instruction) -> Operation:
    type_, state = scalar(instruction.operands[0].type), context.state
    bits, samesign = context.layout.bits(type_), "samesign" in instruction.flags
    compare = comparison(instruction.predicate, bits, samesign=samesign)
    if not isinstance(type_, PointerType):
        return lanewise(context, instruction, compare)
    equality = instruction.predicate in ("eq", "ne")

    def lane(a: Pointer, b: Pointer) -> int | None:
        if a.block is not b.block and (is_local(a) or is_local(b)):
            # The source may put an alloca anywhere, even where another has been.
            inside = all(p.block.start <= p.address < p.block.end for p in (a, b) if p.block)
            if not (equality and inside) or (is_local(a) and is_local(b)):
                state.doubt = state.doubt or ADDRESS
        result: int | None = compare(a.address, b.address)
        return result

    return lanewise(context, instruction, lane)


def _to_integer(context: Context, instruction: Instruction) -> Operation:
    bits, address_of = width(instruction.type), context.memory.codec.address_of
    if instruction.opcode == "ptrtoaddr":
        bits = min(bits, context.layout.index_bits(space_of(instruction.operands[0].type)))
    return lanewise(context, instruction, lambda pointer: address_of(pointer) % (1 << bits))


def _to_pointer(context: Context, instruction: Instruction) -> Operation:
    size, codec = 1 << context.layout.bits(scalar(instruction.type)), context.memory.codec
    return lanewise(context, instruction, lambda address: codec.pointer_to(address % size))


def _addrspacecast(context: Context, instruction: Instruction) -> Operation:
    """A target may map addresses as it likes. Keeping them is one way, but for null's."""
    bits, state = context.layout.bits(scalar(instruction.type)), context.state

    def lane(pointer: Pointer) -> Pointer:
        if pointer.address >> bits:
            raise Inconclusive(ADDRESS)
        if not (pointer.block and pointer.block.start <= pointer.address <= pointer.block.end):
            state.doubt = state.doubt or ADDRESS
        return pointer

    return lanewise(context, instruction, lane)


def _bitcast(context: Context, instruction: Instruction) -> Operation:
    old, new = instruction.operands[0].type, instruction.type
    if context.layout.bits(old) != context.layout.bits(new):
        raise TypeError(f"{old} and {new} differ in size")
    return context.memory.codec.bitcast(old, new)


def _ptrmask(context: Context, instruction: Instruction) -> Operation:
    kept, address_of = -1 << width(instruction.operands[1].type), context.memory.codec.address_of
    return lanewise(
        context, instruction, lambda p, mask: Pointer(address_of(p) & (mask | kept), p.block)
    )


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
