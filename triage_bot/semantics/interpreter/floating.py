"""Floating-point instructions and intrinsics."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction

from triage_bot.floats.formats import PREDICATES, Format
from triage_bot.semantics.interpreter.context import (
    Builder,
    Context,
    each_lane,
    operand_types,
    strict,
)
from triage_bot.semantics.interpreter.fast_math import (
    excluded,
    flags_of,
    float_lane,
    format_of,
    result_flags,
    sign_lane,
)
from triage_bot.semantics.interpreter.integers import width
from triage_bot.semantics.interpreter.state import State
from triage_bot.semantics.interpreter.values import ANY_NAN, ANY_ZERO, Operation, Value, signed
from triage_bot.semantics.ir.syntax import Instruction
from triage_bot.semantics.ir.types import Type, member, scalar

_ROUNDINGS: dict[str, Callable[[float | Fraction], int]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "round": lambda x: math.trunc(Fraction(x) + Fraction(1 if x > 0 else -1, 2)),
    **dict.fromkeys(("rint", "nearbyint", "roundeven"), round),
}
EXTREMES = ("minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum")
# No precision is promised for these, so they can agree but never be found wrong.
APPROXIMATE: dict[str, Callable[..., float]] = {
    **{
        name: getattr(math, name)
        for base in ("sin", "cos", "tan")
        for name in (base, f"a{base}", f"{base}h")
    },
    **{name: getattr(math, name) for name in ("exp", "exp2", "log", "log2", "log10", "atan2")},
    "pow": math.pow,
    "exp10": lambda x: math.pow(10, x),
}


def arithmetic(context: Context, name: str, type_: Type, flags: frozenset[str]) -> Operation:
    """One lane of fadd, fsub, fmul, fdiv, frem, or a minimum or maximum."""
    state, format_ = context.state, format_of(type_)
    if name in EXTREMES:
        return float_lane(context, _extreme(state, name, type_), [type_] * 2, type_, flags)
    return float_lane(context, getattr(format_, name[1:]), [type_] * 2, type_, flags, name)


def _extreme(state: State, name: str, type_: Type) -> Operation:
    format_, pick = format_of(type_), min if name.startswith("min") else max
    # Targets differ on the zeros and signaling NaNs of minnum and maxnum, and LangRef has changed.
    loose = state.source and name in ("minnum", "maxnum")

    def lane(a: int, b: int) -> Value:
        if format_.is_nan(a) or format_.is_nan(b):
            nan, other = (a, b) if format_.is_nan(a) else (b, a)
            if not name.endswith("num"):
                return nan
            return state.choose((other, nan)) if loose and not nan & format_.quiet else other
        if loose and a | b == format_.sign and a != b:
            return ANY_ZERO
        return pick(
            a, b, key=lambda bits: format_.magnitude - bits if bits & format_.sign else bits
        )

    return lane


def _arithmetic(name: str) -> Builder:
    return lambda context, instruction: each_lane(
        arithmetic(context, name, instruction.type, flags_of(context, instruction)),
        operand_types(instruction),
    )


def _math(make: Callable[[State, Instruction, Format], Operation], name: str = "") -> Builder:
    """`make` gives the operation on plain values. With a name, rewrite flags apply to it."""

    def build(context: Context, instruction: Instruction) -> Operation:
        types, flags = operand_types(instruction), flags_of(context, instruction)
        operation = make(context.state, instruction, format_of(types[0]))
        return each_lane(
            float_lane(context, operation, types, instruction.type, flags, name), types
        )

    return build


def _compare(state: State, instruction: Instruction, format_: Format) -> Operation:
    holds, exact = PREDICATES.index(instruction.predicate), format_.exact

    def lane(a: int, b: int) -> int:
        x, y = exact(a), exact(b)
        return holds >> (0 if x == y else 1 if x > y else 2 if x < y else 3) & 1

    return lane


def _convert(state: State, instruction: Instruction, format_: Format) -> Operation:
    new = format_of(instruction.type)
    return lambda a: new.convert(a, format_)


def _to_integer(name: str) -> Builder:
    """fptosi, fptoui, their saturating forms, and lrint and lround."""

    def make(state: State, instruction: Instruction, format_: Format) -> Operation:
        bits = width(instruction.type)
        least = 0 if "toui" in name else -(1 << bits - 1)
        most = least + (1 << bits) - 1
        rounding = _ROUNDINGS.get(name.lstrip("l"), math.trunc)

        def lane(a: int) -> Value:
            x = format_.exact(a)
            if format_.is_finite(a) and least <= rounding(x) <= most:
                return rounding(x) % (1 << bits)
            if name.endswith(".sat"):
                return 0 if format_.is_nan(a) else (most if x > 0 else least) % (1 << bits)
            return state.frozen(scalar(instruction.type)) if name[0] == "l" else None

        return lane

    return _math(make)


def _from_integer(context: Context, instruction: Instruction) -> Operation:
    types, format_ = operand_types(instruction), format_of(instruction.type)
    top, nneg = 1 << width(types[0]) - 1, "nneg" in instruction.flags
    sign = top if instruction.opcode == "sitofp" else 0

    def lane(a: int) -> int | None:
        return None if nneg and a & top else format_.round((a ^ sign) - sign)

    flags = flags_of(context, instruction) & {"ninf"}  # no other can change the result
    return each_lane(float_lane(context, lane, types, instruction.type, flags), types)


def _sign(change: Callable[[int, int], int]) -> Builder:
    def build(context: Context, instruction: Instruction) -> Operation:
        type_, flags = instruction.type, flags_of(context, instruction)
        sign = format_of(type_).sign
        return each_lane(sign_lane(context, lambda a: change(a, sign), type_, flags), [type_])

    return build


def _copysign(context: Context, instruction: Instruction) -> Operation:
    state, types, flags = context.state, operand_types(instruction), flags_of(context, instruction)
    format_ = format_of(types[0])
    poison = excluded(format_, flags)

    def copy(a: int, b: int) -> Value:
        if b & format_.magnitude in poison:
            return None
        result = a & format_.magnitude | b & format_.sign
        if "nsz" in flags and not b & format_.magnitude:
            return state.choose((result, result ^ format_.sign))
        return result

    plain = strict(state, copy, types)
    flags_after = flags if state.source else flags - {"nsz"}
    after = result_flags(context, scalar(types[0]), flags_after) or (lambda value: value)
    return each_lane(lambda a, b: after(plain(a, b)), types)


def _rounding(name: str) -> Builder:
    def make(state: State, instruction: Instruction, format_: Format) -> Operation:
        def lane(a: int) -> int:
            if not format_.is_finite(a):
                return a
            return format_.round(_ROUNDINGS[name](format_.exact(a))) | a & format_.sign

        return lane

    return _math(make)


def _multiply_add(state: State, instruction: Instruction, format_: Format) -> Operation:
    def lane(a: int, b: int, c: int) -> Value:
        fused, separate = format_.fma(a, b, c), format_.add(format_.mul(a, b), c)
        return fused if fused == separate else state.choose((fused, separate))

    return lane


def _scaled(format_: Format, a: int, exponent: int) -> int:
    if not 0 < a & format_.magnitude < format_.infinity:
        return a
    return format_.round(Fraction(format_.exact(a)) * Fraction(2) ** exponent)


def _ldexp(state: State, instruction: Instruction, format_: Format) -> Operation:
    bits = width(instruction.operands[1].type)

    def lane(a: int, b: int) -> int:
        most = 4 * format_.bias  # enough to get from any value to zero or infinity
        return _scaled(format_, a, max(-most, min(most, signed(b, bits))))

    return lane


def _frexp(context: Context, instruction: Instruction) -> Operation:
    types, state = operand_types(instruction), context.state
    format_, exponent_type = format_of(types[0]), scalar(member(instruction.type, 1))

    def power(a: int) -> int:
        return format_.exponent(a) + 1 if 0 < a & format_.magnitude < format_.infinity else 0

    def exponent(a: int) -> Value:
        if not format_.is_finite(a):
            return state.frozen(exponent_type)
        return power(a) % (1 << width(exponent_type))

    def fraction(a: int) -> int:
        return _scaled(format_, a, -power(a))

    flags = flags_of(context, instruction)
    first = each_lane(float_lane(context, fraction, types, types[0], flags), types)
    second = each_lane(float_lane(context, exponent, types, exponent_type, flags), types)
    return lambda a: (first(a), second(a))


def _modf(context: Context, instruction: Instruction) -> Operation:
    types, flags = operand_types(instruction), flags_of(context, instruction)
    format_ = format_of(types[0])

    def fraction(a: int) -> int:
        if not format_.is_finite(a):
            return a if format_.is_nan(a) else a & format_.sign
        return format_.round(abs(Fraction(format_.exact(a))) % 1) | a & format_.sign

    first = each_lane(float_lane(context, fraction, types, types[0], flags), types)
    second = INTRINSICS["trunc"](context, replace(instruction, type=types[0]))
    return lambda a: (first(a), second(a))


def _sincos(context: Context, instruction: Instruction) -> Operation:
    one = replace(instruction, type=instruction.operands[0].type)
    sin, cos = (INTRINSICS[name](context, one) for name in ("sin", "cos"))
    return lambda a: (sin(a), cos(a))


def approximation(name: str, format_: Format, values: Sequence[int]) -> int:
    """On the bits of floats. The second value of powi is a number."""
    if len(values) == 1 and format_.is_nan(values[0]):
        return values[0]
    try:
        if name == "powi":
            result = math.pow(format_.decode(values[0]), values[1])
        else:
            result = APPROXIMATE[name](*map(format_.decode, values))
    except (ValueError, OverflowError) as error:
        infinite = isinstance(error, OverflowError) or not values[0] & format_.magnitude
        result = (-math.inf if "log" in name else math.inf) if infinite else math.nan
    return format_.encode(result)


def _approximate(name: str) -> Builder:
    def make(state: State, instruction: Instruction, format_: Format) -> Operation:
        def lane(*values: int) -> Value:
            if len(values) == 1 and format_.is_nan(values[0]):
                return values[0]
            if name == "powi":
                values = values[0], signed(values[1], width(instruction.operands[1].type))
            return state.approximately(approximation(name, format_, values))

        return lane

    return _math(make)


def _is_class(context: Context, instruction: Instruction) -> Operation:
    types = operand_types(instruction)
    format_ = format_of(types[0])
    plain = strict(context.state, lambda a, mask: int(bool(format_.classify(a) & mask)), types)
    return each_lane(
        lambda a, mask: mask & 1 if a is ANY_NAN and mask & 3 in (0, 3) else plain(a, mask), types
    )


INSTRUCTIONS: dict[str, Builder] = {
    **{name: _arithmetic(name) for name in ("fadd", "fsub", "fmul", "fdiv", "frem")},
    **{name: _to_integer(name) for name in ("fptosi", "fptoui")},
    **dict.fromkeys(("sitofp", "uitofp"), _from_integer),
    "fpext": _math(_convert),
    "fptrunc": _math(_convert, "fptrunc"),
    "fcmp": _math(_compare),
    "fneg": _sign(lambda bits, sign: bits ^ sign),
}
_TO_INTEGER = ("fptosi.sat", "fptoui.sat", "lrint", "llrint", "lround", "llround")
INTRINSICS: dict[str, Builder] = {
    **{name: _arithmetic(name) for name in EXTREMES},
    **{name: _rounding(name) for name in _ROUNDINGS},
    **{name: _to_integer(name) for name in _TO_INTEGER},
    **{name: _approximate(name) for name in (*APPROXIMATE, "powi")},
    "fabs": _sign(lambda bits, sign: bits & ~sign),
    "copysign": _copysign,
    "sqrt": _math(lambda state, instruction, format_: format_.sqrt, "sqrt"),
    "fma": _math(lambda state, instruction, format_: format_.fma, "fma"),
    "fmuladd": _math(_multiply_add, "fma"),
    "canonicalize": _math(lambda state, instruction, format_: lambda a: a),
    "ldexp": _math(_ldexp, "ldexp"),
    "frexp": _frexp,
    "modf": _modf,
    "sincos": _sincos,
    "is.fpclass": _is_class,
}
