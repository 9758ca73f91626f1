"""Values, addresses and inputs for a counterexample, as IR writes them or else in words."""

from decimal import Context, Decimal
from fractions import Fraction
from itertools import count

from triage_bot.floats.formats import FORMATS
from triage_bot.semantics.interpreter.run import Call, Inputs, Option, Returned
from triage_bot.semantics.interpreter.values import (
    ANY_NAN,
    ANY_ZERO,
    UNDEF,
    UNKNOWN,
    Frozen,
    Part,
    Pointer,
    Raw,
    Signed,
    Value,
    leaves,
    signed,
)
from triage_bot.semantics.interpreter.world import World
from triage_bot.semantics.ir.syntax import Function
from triage_bot.semantics.ir.types import (
    I8,
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    Type,
    VectorType,
    member,
)

_OPEN = {None: "poison", UNDEF: "undef", ANY_NAN: "any NaN", ANY_ZERO: "±0.0", UNKNOWN: "?"}
_MAX_PLACES = 8
_PLAIN = (Decimal("0.0001"), 10**10)  # the floats that are shown without an exponent


def typed(world: World, type_: Type, value: Value) -> str:
    return f"{type_} {_untyped(world, type_, value)}"


def address(world: World, pointer: Pointer) -> str:
    """`@g + 4`, `object 1` for the first that an input points into, or a bare number."""
    block, at = pointer.block, world.block_at(pointer.address)
    if block and block.name and at and not block.start <= pointer.address <= block.end:
        return f"{address(world, Pointer(pointer.address))} (based on {block.name})"
    block = block or at
    if not block or not block.name:
        return hex(pointer.address) if pointer.address else "null"
    offset = pointer.address - block.origin
    return f"{block.name} {'-' if offset < 0 else '+'} {abs(offset)}" if offset else block.name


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
        if isinstance(place, Option):
            callee = "@" + place.callee if place.callee else "a callee"
            places += [f"{callee} {place.action}"] if value else []
            continue
        if isinstance(place, Returned):
            where = f"from @{place.callee}" if place.callee else "from the call"
        elif isinstance(place.writer, tuple):
            where = "from the callee"
        else:
            where = f"at {address(world, Pointer(place.address))}"
            where += f" after call {place.writer}" if place.writer else ""
        places.append(f"{typed(world, type_, value)} {where}")
    last = f"call {given.last_call + 1}" if isinstance(given.last_call, int) else "a callee"
    return (
        *(typed(world, parameter.type, value) for parameter, value in pairs),
        *places[:_MAX_PLACES],
        *["…"] * (len(places) > _MAX_PLACES),
        *[f"{last} does not return"] * (given.last_call is not None),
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
    if isinstance(value, Raw):
        return f"bytes ({', '.join(_untyped(world, I8, byte) for byte in value.data)})"
    if isinstance(value, Part):
        return f"byte {value.index} of {typed(world, value.type, value.value)}"
    if isinstance(value, Signed) and isinstance(type_, IntType):
        return "below 0" if signed(value.example, type_.bits) < 0 else "above 0"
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
    size, sign = bits & format_.magnitude, "-" if bits & format_.sign else ""
    if format_.canonical(bits) != bits:
        return f"f0x{bits:020X}"
    if format_.is_nan(bits):
        kind, payload = "NaN" if bits & format_.quiet else "signalling NaN", size % format_.quiet
        return "negative " * bool(sign) + kind + f" (payload {payload:#x})" * bool(payload)
    if not 0 < size < format_.infinity:
        return sign + ("infinity" if size else "0.0")
    # The fewest digits that read back as this value
    top, bottom = format_.exact(size).as_integer_ratio()
    if bottom == 1 and top < _PLAIN[1]:
        return f"{sign}{top}.0"
    numbers = (Context(digits).divide(Decimal(top), Decimal(bottom)) for digits in count(1))
    number = next(each for each in numbers if format_.round(Fraction(each)) == size)
    return sign + format(number, "f" if _PLAIN[0] <= number < _PLAIN[1] else "e")
