"""Integer instructions and intrinsics."""

import operator
from collections.abc import Callable
from functools import reduce

from triage_bot.semantics.interpreter.context import (
    Builder,
    Context,
    each_lane,
    lanewise,
    operand_types,
    strict,
)
from triage_bot.semantics.interpreter.state import State
from triage_bot.semantics.interpreter.values import UNKNOWN, Operation, Undefined, Value, signed
from triage_bot.semantics.ir.syntax import Instruction
from triage_bot.semantics.ir.types import IntType, Type, VectorType, scalar

_EXACT: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "shl": operator.lshift,
}
_ORDERS = {"gt": operator.gt, "ge": operator.ge, "lt": operator.lt, "le": operator.le}
_DIVISIONS = ("udiv", "sdiv", "urem", "srem")


def width(type_: Type) -> int:
    element = scalar(type_)
    assert isinstance(element, IntType)
    return element.bits


def binary(opcode: str, bits: int, flags: frozenset[str] = frozenset()) -> Operation:
    """For two plain values. Also the minima and maxima, which reductions and atomicrmw need."""
    mask, top = (1 << bits) - 1, 1 << bits - 1
    if opcode in _EXACT:
        return _wrapping(opcode, bits, flags)
    if opcode in ("lshr", "ashr"):
        exact, sign = "exact" in flags, top if opcode == "ashr" else 0
        return lambda a, b: (
            None if b >= bits or (exact and a >> b << b != a) else (a ^ sign) - sign >> b & mask
        )
    if opcode in _DIVISIONS:
        return _division(opcode, bits, exact="exact" in flags)
    if "disjoint" in flags:
        return lambda a, b: None if a & b else a | b
    others: dict[str, Operation] = {
        "and": operator.and_,
        "or": operator.or_,
        "xor": operator.xor,
        "nand": lambda a, b: a & b ^ mask,
        "umin": min,
        "umax": max,
        "smin": lambda a, b: a if a ^ top < b ^ top else b,
        "smax": lambda a, b: a if a ^ top > b ^ top else b,
    }
    return others[opcode]


def comparison(predicate: str, bits: int, *, samesign: bool = False) -> Operation:
    top = 1 << bits - 1
    flip = top if predicate[0] == "s" else 0  # turns signed order into unsigned order
    holds = {"eq": operator.eq, "ne": operator.ne}.get(predicate) or _ORDERS[predicate[1:]]
    if samesign:
        return lambda a, b: None if (a ^ b) & top else 1 if holds(a, b) else 0
    return lambda a, b: 1 if holds(a ^ flip, b ^ flip) else 0


def _wrapping(opcode: str, bits: int, flags: frozenset[str]) -> Operation:
    mask, top, exact = (1 << bits) - 1, 1 << bits - 1, _EXACT[opcode]
    shift, nuw, nsw = opcode == "shl", "nuw" in flags, "nsw" in flags
    if not (shift or nuw or nsw):
        return lambda a, b: exact(a, b) & mask

    def checked(a: int, b: int) -> int | None:
        if shift and b >= bits:
            return None
        result = exact(a, b)
        if nuw and not 0 <= result <= mask:
            return None
        if nsw and not -top <= exact((a ^ top) - top, b if shift else (b ^ top) - top) < top:
            return None
        return result & mask

    return checked


def _division(opcode: str, bits: int, *, exact: bool) -> Operation:
    mask, top = (1 << bits) - 1, 1 << bits - 1

    def divide(a: int, b: int) -> int | None:
        if opcode[0] == "s":
            if a == top and b == mask:
                raise Undefined(opcode)
            a, b = signed(a, bits), signed(b, bits)
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        rest = a - quotient * b
        if opcode[1] == "r":
            return rest & mask
        return None if exact and rest else quotient & mask

    return divide


def _checked_divisor(state: State, instruction: Instruction, lane: Operation) -> Operation:
    opcode, type_ = instruction.opcode, scalar(instruction.type)
    minus_one = (1 << width(type_)) - 1 if opcode[0] == "s" and state.source else None

    def checked(a: Value, b: Value) -> Value:
        if b.__class__ is not int:
            b = state.required(b, type_, opcode)
        if not b:
            raise Undefined(opcode)
        if b == minus_one and a.__class__ is not int:
            a = state.required(a, type_, opcode)  # it may be the one value that overflows
        return lane(a, b)

    return checked


def _binary(context: Context, instruction: Instruction) -> Operation:
    operation = binary(instruction.opcode, width(instruction.type), instruction.flags)
    types = operand_types(instruction)
    lane = strict(context.state, operation, types, instruction)
    if instruction.opcode in _DIVISIONS:
        lane = _checked_divisor(context.state, instruction, lane)
    return each_lane(lane, types)


def _resize(context: Context, instruction: Instruction) -> Operation:
    old, new = width(instruction.operands[0].type), width(instruction.type)
    mask, flags = (1 << new) - 1, instruction.flags
    sign = 1 << old - 1 if instruction.opcode == "sext" else 0

    def checked(a: int) -> int | None:
        if (
            ("nneg" in flags and a >> old - 1)
            or ("nuw" in flags and a > mask)
            or ("nsw" in flags and signed(a & mask, new) != signed(a, old))
        ):
            return None
        return a & mask

    return lanewise(context, instruction, checked if flags else lambda a: (a ^ sign) - sign & mask)


def _limits(name: str, bits: int) -> tuple[int, int, int]:
    """For `sadd`, `umul` and the like: the sign bit or 0, and the least and greatest result."""
    sign = 1 << bits - 1 if name[0] == "s" else 0
    return sign, -sign, (1 << bits) - 1 - sign


def _saturating(name: str, bits: int) -> Operation:
    (sign, least, most), exact = _limits(name, bits), _EXACT[name[1:4]]
    mask = (1 << bits) - 1
    if name[1:4] == "shl":
        return lambda a, b: (
            None if b >= bits else max(least, min(most, (a ^ sign) - sign << b)) & mask
        )
    return lambda a, b: max(least, min(most, exact((a ^ sign) - sign, (b ^ sign) - sign))) & mask


def _with_overflow(name: str) -> Builder:
    def build(context: Context, instruction: Instruction) -> Operation:
        types = operand_types(instruction)
        bits = width(types[0])
        (sign, least, most), exact = _limits(name, bits), _EXACT[name[1:4]]

        def both(a: int, b: int) -> tuple[int, int]:
            result = exact((a ^ sign) - sign, (b ^ sign) - sign)
            return result % (1 << bits), int(not least <= result <= most)

        plain = strict(context.state, both, types)

        def lane(a: Value, b: Value) -> Value:
            pair = plain(a, b)
            return (pair, pair) if pair is None or pair is UNKNOWN else pair

        if isinstance(types[0], VectorType):
            return lambda a, b: tuple(zip(*map(lane, a, b), strict=True))
        return lane

    return build


def _fixed_point(name: str) -> Builder:
    """smul.fix, umul.fix and their saturating forms. They may round either way."""

    def build(context: Context, instruction: Instruction) -> Operation:
        state, bits = context.state, width(instruction.type)
        sign, least, most = _limits(name, bits)

        def lane(a: int, b: int, scale: int) -> Value:
            product, scale = ((a ^ sign) - sign) * ((b ^ sign) - sign), min(scale, bits)
            results = sorted({product >> scale, -(-product >> scale)})
            if not name.endswith(".sat") and not least <= results[0] <= results[-1] <= most:
                # LangRef calls this undefined, but LLVM speculates these calls.
                return None if state.source else state.approximately(results[0] % (1 << bits))
            options = [max(least, min(most, result)) % (1 << bits) for result in results]
            return state.choose(options) if state.source and options[1:] else options[0]

        return lanewise(context, instruction, lane)

    return build


def _three_way(name: str) -> Builder:
    def build(context: Context, instruction: Instruction) -> Operation:
        sign = _limits(name, width(instruction.operands[0].type))[0]
        minus_one = (1 << width(instruction.type)) - 1
        return lanewise(
            context, instruction, lambda a, b: minus_one if a ^ sign < b ^ sign else int(a != b)
        )

    return build


def _set_bits(value: int) -> list[int]:
    return [i for i in range(value.bit_length()) if value >> i & 1]


def _lane(name: str, bits: int) -> Operation:
    if name.endswith(".sat"):
        return _saturating(name, bits)
    mask, top = (1 << bits) - 1, 1 << bits - 1
    lanes: dict[str, Operation] = {
        "abs": lambda a, poison: None if poison and a == top else abs(signed(a, bits)),
        "ctlz": lambda a, poison: None if poison and not a else bits - a.bit_length(),
        "cttz": lambda a, poison: (a & -a).bit_length() - 1 if a else None if poison else bits,
        "ctpop": int.bit_count,
        "bswap": lambda a: int.from_bytes(a.to_bytes(bits // 8, "big"), "little"),
        "bitreverse": lambda a: int(f"{a:0{bits}b}"[::-1], 2),
        "clmul": lambda a, b: reduce(operator.xor, (a << i for i in _set_bits(b)), 0) & mask,
        "pdep": lambda a, b: sum((a >> n & 1) << i for n, i in enumerate(_set_bits(b))),
        "pext": lambda a, b: sum((a >> i & 1) << n for n, i in enumerate(_set_bits(b))),
        "fshl": lambda a, b, c: (a << bits | b) << c % bits >> bits & mask,
        "fshr": lambda a, b, c: (a << bits | b) >> c % bits & mask,
    }
    return lanes.get(name) or binary(name, bits)


def _lanewise(name: str) -> Builder:
    return lambda context, instruction: lanewise(
        context, instruction, _lane(name, width(instruction.type))
    )


INSTRUCTIONS: dict[str, Builder] = {
    **dict.fromkeys((*_EXACT, *_DIVISIONS, "lshr", "ashr", "and", "or", "xor"), _binary),
    **dict.fromkeys(("trunc", "zext", "sext"), _resize),
}
_LANEWISE = (
    *(
        "abs",
        "ctlz",
        "cttz",
        "ctpop",
        "bswap",
        "bitreverse",
        "fshl",
        "fshr",
        "clmul",
        "pdep",
        "pext",
    ),
    *(sign + name for sign in "su" for name in ("min", "max", "add.sat", "sub.sat", "shl.sat")),
)
INTRINSICS: dict[str, Builder] = {
    **{name: _lanewise(name) for name in _LANEWISE},
    **{
        name: _fixed_point(name)
        for name in ("smul.fix", "umul.fix", "smul.fix.sat", "umul.fix.sat")
    },
    **{name: _three_way(name) for name in ("scmp", "ucmp")},
    **{
        f"{sign}{name}.with.overflow": _with_overflow(sign + name)
        for sign in "su"
        for name in ("add", "sub", "mul")
    },
}
