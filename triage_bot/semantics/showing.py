"""Values, addresses and inputs for a counterexample, in IR's notation where it has one."""

import math
import struct

from triage_bot.semantics.interpreter.run import UNWINDS, Call, Inputs, Returned
from triage_bot.semantics.interpreter.values import (
    ANY_NAN,
    ANY_ZERO,
    UNDEF,
    UNKNOWN,
    Frozen,
    Pointer,
    Value,
    leaves,
    signed,
)
from triage_bot.semantics.interpreter.world import World
from triage_bot.semantics.ir.floats import FORMATS
from triage_bot.semantics.ir.syntax import Function
from triage_bot.semantics.ir.types import (
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    Type,
    VectorType,
    member,
)

_OPEN = {None: "poison", UNDEF: "undef", ANY_NAN: "NaN", ANY_ZERO: "±0.0", UNKNOWN: "?"}
_MAX_PLACES = 8


def typed(world: World, type_: Type, value: Value) -> str:
    return f"{type_} {_untyped(world, type_, value)}"


def address(world: World, pointer: Pointer) -> str:
    """`@g+4`, `obj1` for the first object that an input points into, or a bare number."""
    block = pointer.block or world.block_at(pointer.address)
    if not block or not block.name:
        return hex(pointer.address) if pointer.address else "null"
    offset = pointer.address - block.origin
    return f"{block.name}{offset:+}" if offset else block.name


def call(world: World, event: Call) -> str:
    pairs = zip(event.types, event.arguments, strict=False)
    arguments = ", ".join(typed(world, *pair) for pair in pairs)
    return f"call {'@' + event.name if event.name else 'ptr'}({arguments})"


def inputs(world: World, function: Function, given: Inputs) -> tuple[str, ...]:
    """The arguments, and then the memory and the results of calls that are not zero."""
    pairs = zip(function.parameters, given.arguments, strict=True)
    places = []
    for place, (type_, value) in given.drawn.items():
        if all(leaf == 0 for leaf in leaves(value)):
            continue
        if isinstance(place, Returned):
            if isinstance(place.call, tuple) and UNWINDS in place.call:
                places.append(f"@{place.callee} throws")
                continue
            where = f"from @{place.callee}" if place.callee else "from the call"
        elif isinstance(place.writer, tuple):
            where = "from the callee"
        else:
            where = f"at {address(world, Pointer(place.address))}"
            where += f" after call {place.writer}" if place.writer else ""
        places.append(f"{typed(world, type_, value)} {where}")
    return (
        *(typed(world, parameter.type, value) for parameter, value in pairs),
        *places[:_MAX_PLACES],
        *["…"] * (len(places) > _MAX_PLACES),
        *[f"vscale {world.layout.vscale}"] * world.scalable,
    )


def _untyped(world: World, type_: Type, value: Value) -> str:
    if isinstance(value, tuple):
        parts = [typed(world, member(type_, i), part) for i, part in enumerate(value)]
        if all(leaf is None for leaf in leaves(value)):
            return "poison"
        if isinstance(type_, VectorType):
            return f"splat ({parts[0]})" if len(set(parts)) == 1 else f"<{', '.join(parts)}>"
        return ("[{}]" if isinstance(type_, ArrayType) else "{{ {} }}").format(", ".join(parts))
    if isinstance(value, Frozen):
        return "freeze(poison)"
    if isinstance(value, Pointer):
        return address(world, value)
    if not isinstance(value, int):
        return _OPEN[value]
    if isinstance(type_, PointerType):
        return address(world, Pointer(value))
    if isinstance(type_, FloatType):
        return _float(type_, value)
    bits = type_.bits if isinstance(type_, IntType) else 64
    return ("false", "true")[value & 1] if bits == 1 else str(signed(value, bits))


def _float(type_: FloatType, bits: int) -> str:
    format_ = FORMATS[type_.name]
    number = format_.decode(bits)
    if math.isfinite(number) and len(text := repr(number)) < 12 and "e" not in text:
        return text
    if type_.bits == 16:
        return f"0x{'H' if type_.name == 'half' else 'R'}{bits:04X}"
    if math.isnan(number):
        return f"0x{FORMATS['double'].nan_from(bits, format_):016X}"
    return "0x" + struct.pack(">d", number).hex().upper()
