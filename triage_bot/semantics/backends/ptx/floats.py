"""PTX's floating-point instructions and conversions, where IEEE 754 fixes the result."""

import math
from collections.abc import Callable

from triage_bot.floats.formats import FORMATS, Format
from triage_bot.semantics.backends.ptx.integers import COMPARISONS
from triage_bot.semantics.backends.ptx.opcodes import PREDICATE, Opcode, Operation, Type

_NAMES = {("f", 16): "half", ("bf", 16): "bfloat", ("f", 32): "float", ("f", 64): "double"}
_TO_INTEGER: dict[str, Callable[[float], int]] = {
    "rni": round,
    "rzi": math.trunc,
    "rmi": math.floor,
    "rpi": math.ceil,
}


def float_operation(opcode: Opcode) -> Operation:
    (type_,) = opcode.types
    if opcode.name == "setp":
        return _compare(opcode, type_)
    opcode.only("rn", "ftz", "sat", "relu", "NaN")
    form, sign = _format(opcode, type_), 1 << type_.bits - 1

    def extreme(choose: Callable[..., int], *values: int) -> int:
        numbers = [value for value in values if not math.isnan(form.decode(value))]
        if not numbers or ("NaN" in opcode.modifiers and len(numbers) < len(values)):
            return sign - 1
        return choose(numbers, key=lambda value: (form.decode(value), not value & sign))

    operations: dict[str, tuple[int, Callable[..., int]]] = {
        "add": (2, form.add),
        "sub": (2, form.sub),
        "mul": (2, form.mul),
        "div": (2, form.div),
        "fma": (3, form.fma),
        "sqrt": (1, form.sqrt),
        "rcp": (1, lambda a: form.div(form.encode(1.0), a)),
        "neg": (1, lambda a: a ^ sign),
        "abs": (1, lambda a: a & ~sign),
        "copysign": (2, lambda a, b: a & sign | b & ~sign),
        "min": (2, lambda *values: extreme(min, *values)),
        "max": (2, lambda *values: extreme(max, *values)),
    }
    if opcode.name not in operations:
        raise opcode.unknown()
    count, compute = operations[opcode.name]
    flush, finish = _flush(opcode, type_), _finish(opcode, type_)
    return Operation(type_, (type_,) * count, lambda *bits: finish(compute(*map(flush, bits))))


def conversion(opcode: Opcode) -> Operation:
    opcode.only("rn", "ftz", "sat", "relu", *_TO_INTEGER)
    result, source = opcode.types
    if result.lanes > 1:  # cvt.rn.bf16x2.f32 packs two, the first in the upper half
        one = _conversion(opcode, result._replace(lanes=1), source)
        return Operation(Type("b", 32), (source, source), lambda a, b: one(a) << 16 | one(b))
    return Operation(result, (source,), _conversion(opcode, result, source))


def _conversion(opcode: Opcode, result: Type, source: Type) -> Callable[[int], int]:
    def clamp(value: int) -> int:
        return min(max(value, result.lowest), result.highest)

    if not source.floating and not result.floating:
        return clamp if "sat" in opcode.modifiers else int
    if not source.floating:
        finish, form = _finish(opcode, result), _format(opcode, result)
        return lambda value: finish(form.round(value))
    # Here .ftz speaks of f32 alone.
    flush = _flush(opcode, source) if source.bits == 32 else int
    decode = _format(opcode, source).decode
    to_integer = next((_TO_INTEGER[name] for name in opcode.modifiers & _TO_INTEGER.keys()), None)

    def integer(bits: int) -> int:
        if to_integer is None:
            raise opcode.unknown()
        value = decode(flush(bits))
        if math.isnan(value):
            return 1 << result.bits - 1 if 64 in (source.bits, result.bits) else 0
        return clamp(to_integer(min(max(value, -(2.0**65)), 2.0**65)))

    if not result.floating:
        return integer
    finish, form = _finish(opcode, result, flushes=result.bits == 32), _format(opcode, result)

    def floating(bits: int) -> int:
        value = decode(flush(bits))
        if to_integer and math.isfinite(value):
            value = math.copysign(to_integer(value), value)
        return finish(form.encode(value))

    return floating


def _compare(opcode: Opcode, type_: Type) -> Operation:
    (name,) = opcode.modifiers - {"ftz"}
    decode, flush = _format(opcode, type_).decode, _flush(opcode, type_)
    ordered: Callable[[float, float], bool]
    if name in ("num", "nan"):
        unordered, ordered = name == "nan", lambda a, b: name == "num"
    elif name.removesuffix("u") in COMPARISONS:
        unordered, ordered = name.endswith("u"), COMPARISONS[name.removesuffix("u")]
    else:
        raise opcode.unknown()

    def compare(*bits: int) -> int:
        a, b = (decode(flush(each)) for each in bits)
        return unordered if math.isnan(a) or math.isnan(b) else ordered(a, b)

    return Operation(PREDICATE, (type_, type_), compare)


def _format(opcode: Opcode, type_: Type) -> Format:
    if type_[:2] not in _NAMES:
        raise opcode.unknown()
    return FORMATS[_NAMES[type_[:2]]]


def _flush(opcode: Opcode, type_: Type) -> Callable[[int], int]:
    """.ftz takes a subnormal number for the zero of its sign."""
    if "ftz" not in opcode.modifiers:
        return int
    exponent, sign = _format(opcode, type_).infinity, 1 << type_.bits - 1
    return lambda bits: bits if bits & exponent else bits & sign


def _finish(opcode: Opcode, type_: Type, flushes: bool = True) -> Callable[[int], int]:
    form, flush = _format(opcode, type_), _flush(opcode, type_) if flushes else int
    if not opcode.modifiers & {"sat", "relu"}:
        return flush

    def clamp(bits: int) -> int:
        value = form.decode(flush(bits))
        if "sat" in opcode.modifiers:
            return form.encode(min(value, 1.0) if value > 0 else 0.0)
        return 0 if value <= 0 else flush(bits)

    return clamp
