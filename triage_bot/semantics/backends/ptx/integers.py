"""PTX's integer, logic and shift instructions."""

import operator
from collections.abc import Callable

from triage_bot.semantics.backends.ptx.opcodes import PREDICATE, U32, Opcode, Operation, Type

COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}
_UNSIGNED_COMPARISONS = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}


def _divide(a: int, b: int) -> int:
    """Towards zero. PTX leaves division by zero unspecified, and does not trap."""
    if b == 0:
        return -1
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_UNARY: dict[str, Callable[[int], int]] = {"abs": abs, "neg": operator.neg, "not": operator.invert}
BINARY: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "div": _divide,
    "rem": lambda a, b: a - _divide(a, b) * b,
    "min": min,
    "max": max,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}


def integer_operation(opcode: Opcode) -> Operation:
    (type_,) = opcode.types
    name, bits = opcode.name, type_.bits
    if name in ("mul", "mad"):
        return _multiply(opcode, type_)
    if name == "setp":
        return _compare(opcode, type_)
    if name == "shf":
        return _funnel_shift(opcode)
    if name in ("min", "max") and opcode.modifiers == {"relu"}:
        return Operation(type_, (type_, type_), lambda a, b: max(BINARY[name](a, b), 0))
    if name == "szext":
        opcode.only("clamp", "wrap")
        amount = _amount(opcode)
        return Operation(type_, (type_, U32), lambda a, b: _field(type_, a, 0, amount(b)))
    opcode.only()
    if name in _UNARY:
        return Operation(type_, (type_,), _UNARY[name])
    if name in BINARY:
        return Operation(type_, (type_, type_), BINARY[name])
    match name:
        case "shl":
            return Operation(type_, (type_, U32), lambda a, b: a << min(b, bits))
        case "shr":
            return Operation(type_, (type_, U32), lambda a, b: a >> min(b, bits))
        case "popc":
            return Operation(U32, (type_,), int.bit_count)
        case "clz":
            return Operation(U32, (type_,), lambda a: bits - a.bit_length())
        case "brev":
            return Operation(type_, (type_,), lambda a: int(f"{a % 2**bits:0{bits}b}"[::-1], 2))
        case "sad":
            return Operation(type_, (type_,) * 3, lambda a, b, c: abs(a - b) + c)
        case "bfe":
            return Operation(
                type_, (type_, U32, U32), lambda a, b, c: _field(type_, a, b & 255, c & 255)
            )
        case "bfi":
            return Operation(type_, (type_, type_, U32, U32), _insert)
        case "prmt":
            return Operation(U32, (U32,) * 3, _permute)
    raise opcode.unknown()


def _multiply(opcode: Opcode, type_: Type) -> Operation:
    if opcode.modifiers not in ({"lo"}, {"hi"}, {"wide"}):
        raise opcode.unknown()
    result = type_._replace(bits=2 * type_.bits) if "wide" in opcode.modifiers else type_
    shift = type_.bits if "hi" in opcode.modifiers else 0
    sources = (type_, type_, result) if opcode.name == "mad" else (type_, type_)
    return Operation(result, sources, lambda a, b, c=0: (a * b >> shift) + c)


def _compare(opcode: Opcode, type_: Type) -> Operation:
    (name,) = opcode.modifiers
    if name in _UNSIGNED_COMPARISONS:
        name, type_ = _UNSIGNED_COMPARISONS[name], type_._replace(kind="u")
    if name not in COMPARISONS:
        raise opcode.unknown()
    return Operation(PREDICATE, (type_, type_), COMPARISONS[name])


def _amount(opcode: Opcode) -> Callable[[int], int]:
    return (lambda n: min(n, 32)) if "clamp" in opcode.modifiers else (lambda n: n % 32)


def _funnel_shift(opcode: Opcode) -> Operation:
    opcode.only("l", "r", "clamp", "wrap")
    amount, left = _amount(opcode), "l" in opcode.modifiers
    return Operation(
        U32, (U32,) * 3, lambda a, b, c: (b << 32 | a) >> (32 - amount(c) if left else amount(c))
    )


def _field(type_: Type, value: int, position: int, length: int) -> int:
    return type_._replace(bits=length).wrap(value >> position) if length else 0


def _insert(field: int, value: int, position: int, length: int) -> int:
    mask = (1 << (length & 255)) - 1 << (position & 255)
    return value & ~mask | field << (position & 255) & mask


def _permute(low: int, high: int, selectors: int) -> int:
    """Each selector picks one of eight bytes. Its top bit spreads that byte's sign."""
    source = (high << 32 | low).to_bytes(8, "little")
    picked = []
    for index in range(4):
        selector = selectors >> 4 * index
        byte = source[selector & 7]
        picked.append(255 * (byte >> 7) if selector & 8 else byte)
    return int.from_bytes(picked, "little")
