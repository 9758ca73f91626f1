"""What the integer opcodes compute. Scalar and vector forms share a row where they agree.

Sources come as numbers of their types. A result is exact: it is wrapped or clamped later.
"""

import operator
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from triage_bot.semantics.backends.amdgpu.operands import Type
from triage_bot.semantics.interpreter.values import signed

Compute = Callable[..., int]


class Operation(NamedTuple):
    result: Type
    sources: tuple[Type, ...]
    compute: Compute


def operation(signature: str, compute: Compute) -> Operation:
    """`signature` names the result's type, and then the sources'."""
    result, *sources = map(Type.named, signature.split())
    return Operation(result, tuple(sources), compute)


COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "eq": operator.eq, "ne": operator.ne, "lg": operator.ne, "lt": operator.lt,
    "le": operator.le, "gt": operator.gt, "ge": operator.ge,
}  # fmt: skip

# For any type, by the opcode's name without it: the number of sources, and the function.
_ANY_TYPE: dict[str, tuple[int, Compute]] = {
    "mov": (1, int),
    "and": (2, operator.and_),
    "or": (2, operator.or_),
    "add": (2, operator.add),
    "xor": (2, operator.xor),
    "sub": (2, operator.sub),
    "andn2": (2, lambda a, b: a & ~b),
    "and_not1": (2, lambda a, b: a & ~b),
    "mul_lo": (2, operator.mul),
    "mul": (2, operator.mul),
    "add3": (3, lambda a, b, c: a + b + c),
    "min": (2, min),
    "max": (2, max),
    "not": (1, operator.invert),
    "and_or": (3, lambda a, b, c: a & b | c),
    "or3": (3, lambda a, b, c: a | b | c),
    "mad": (3, lambda a, b, c: a * b + c),
    "med3": (3, lambda *values: sorted(values)[1]),
    "min3": (3, min),
    "max3": (3, max),
    "subrev": (2, lambda a, b: b - a),
    "xor3": (3, lambda a, b, c: a ^ b ^ c),
    "abs": (1, abs),
    "orn2": (2, lambda a, b: a | ~b),
    "or_not1": (2, lambda a, b: a | ~b),
    "xnor": (2, lambda a, b: ~(a ^ b)),
    "nand": (2, lambda a, b: ~(a & b)),
    "nor": (2, lambda a, b: ~(a | b)),
    "xad": (3, lambda a, b, c: (a ^ b) + c),
    "maxmin": (3, lambda a, b, c: min(max(a, b), c)),
    "minmax": (3, lambda a, b, c: max(min(a, b), c)),
    "sad": (3, lambda a, b, c: abs(a - b) + c),
}
_SHIFTS = {
    ("lshl", "b"): operator.lshift,
    ("lshr", "b"): operator.rshift,
    ("ashr", "i"): operator.rshift,
}
_TYPED = re.compile(r"(\w+?)(?:_nc|_co|_legacy)?_([bui](?:16|32|64))")  # add_nc_u32


def _permute(high: int, low: int, selectors: int) -> int:
    data, result = high << 32 | low, 0
    for shift in (0, 8, 16, 24):
        selector = selectors >> shift & 0xFF
        if selector < 8:
            byte = data >> 8 * selector & 0xFF
        elif selector < 12:  # the sign of a 16-bit half
            byte = 0xFF * (data >> 16 * (selector - 8) + 15 & 1)
        else:
            byte = 0xFF * (selector > 12)
        result |= byte << shift
    return result


def bit_field(value: int, offset: int, width: int, *, extend: bool) -> int:
    field = value >> offset & (1 << width) - 1
    return signed(field, width) if extend and width else field


def _reverse(bits: int, value: int) -> int:
    return int(f"{value:0{bits}b}"[::-1], 2)


def _leading_zeros(bits: int, value: int) -> int:
    return bits - value.bit_length() if value else -1


def _sign_bits(bits: int, value: int) -> int:
    return _leading_zeros(bits, ~value if value < 0 else value)


def _trailing_zeros(value: int) -> int:
    return (value & -value).bit_length() - 1


def _dot(bits: int, extend: bool, a: int, b: int, total: int) -> int:
    for offset in range(0, 32, bits):
        x, y = (bit_field(each, offset, bits, extend=extend) for each in (a, b))
        total += x * y
    return total


def truth_table(table: int, *values: int) -> int:
    """v_bitop3: bit 4a + 2b + c of the table is the result for the bits a, b and c."""
    result = 0
    for row in range(8):
        if table >> row & 1:
            a, b, c = (v if row >> 2 - n & 1 else ~v for n, v in enumerate(values))
            result |= a & b & c
    return result


# Names that are separated by blanks mean the same. Each has its types and its function.
_FIXED_TYPES: dict[str, tuple[str, Compute]] = {
    "perm_b32": ("b32 b32 b32 b32", _permute),
    "bfe_u32": ("u32 u32 u5 u5", partial(bit_field, extend=False)),
    "alignbit_b32": ("b32 b32 b32 u5", lambda a, b, n: (a << 32 | b) >> n),
    "bfi_b32": ("b32 b32 b32 b32", lambda mask, a, b: mask & a | ~mask & b),
    "bfe_i32": ("i32 i32 u5 u5", partial(bit_field, extend=True)),
    "lshl_or_b32": ("b32 b32 u5 b32", lambda a, n, b: a << n | b),
    "mul_hi_u32": ("u32 u32 u32", lambda a, b: a * b >> 32),
    "brev_b32 bfrev_b32": ("b32 b32", partial(_reverse, 32)),
    "mad_u64_u32 mad_co_u64_u32 mad_nc_u64_u32": ("u64 u32 u32 u64", lambda a, b, c: a * b + c),
    "pack_ll_b32_b16": ("b32 b16 b16", lambda a, b: b << 16 | a),
    "mul_u32_u24": ("u32 u24 u24", operator.mul),
    "lshl_add_u32": ("u32 u32 u5 u32", lambda a, n, b: (a << n) + b),
    "sext_i32_i16 cvt_i32_i16": ("i32 i16", int),
    "ffbh_u32 clz_i32_u32 flbit_i32_b32": ("i32 u32", partial(_leading_zeros, 32)),
    "mad_u32_u24": ("u32 u24 u24 u32", lambda a, b, c: a * b + c),
    "sext_i32_i8": ("i32 i8", int),
    "dot4_u32_u8": ("u32 b32 b32 u32", partial(_dot, 8, False)),
    "ffbl_b32 ctz_i32_b32 ff1_i32_b32": ("i32 b32", _trailing_zeros),
    "mad_i32_i24": ("i32 i24 i24 i32", lambda a, b, c: a * b + c),
    "mul_i32_i24": ("i32 i24 i24", operator.mul),
    "mad_i64_i32 mad_co_i64_i32 mad_nc_i64_i32": ("i64 i32 i32 i64", lambda a, b, c: a * b + c),
    "mul_hi_i32": ("i32 i32 i32", lambda a, b: a * b >> 32),
    "lshl_add_u64": ("u64 u64 u3 u64", lambda a, n, b: (a << n) + b),
    "pack_lh_b32_b16": ("b32 b16 b32", lambda a, b: b & ~0xFFFF | a),
    "ff1_i32_b64 ctz_i32_b64": ("i32 b64", _trailing_zeros),
    "bcnt_u32_b32": ("u32 b32 u32", lambda a, b: a.bit_count() + b),
    "ffbh_i32 cls_i32 flbit_i32": ("i32 i32", partial(_sign_bits, 32)),
    "add_lshl_u32": ("u32 u32 u32 u5", lambda a, b, n: a + b << n),
    "flbit_i32_b64 clz_i32_u64": ("i32 u64", partial(_leading_zeros, 64)),
    "mul_hi_i32_i24": ("i32 i24 i24", lambda a, b: a * b >> 32),
    "mul_hi_u32_u24": ("u32 u24 u24", lambda a, b: a * b >> 32),
    "dot4_i32_i8 dot4c_i32_i8": ("i32 b32 b32 i32", partial(_dot, 8, True)),
    "bcnt1_i32_b32": ("i32 b32", int.bit_count),
    "bcnt1_i32_b64": ("i32 b64", int.bit_count),
    "accvgpr_read_b32 accvgpr_write_b32 accvgpr_mov_b32": ("b32 b32", int),
    "pack_hl_b32_b16": ("b32 b32 b16", lambda a, b: b << 16 | a >> 16),
    "pack_hh_b32_b16": ("b32 b32 b32", lambda a, b: b & ~0xFFFF | a >> 16),
    "brev_b64": ("b64 b64", partial(_reverse, 64)),
    "dot2_u32_u16": ("u32 b32 b32 u32", partial(_dot, 16, False)),
    "dot2_i32_i16": ("i32 b32 b32 i32", partial(_dot, 16, True)),
    "dot8_u32_u4": ("u32 b32 b32 u32", partial(_dot, 4, False)),
    "dot8_i32_i4": ("i32 b32 b32 i32", partial(_dot, 4, True)),
    "bfm_b32": ("b32 u5 u5", lambda width, offset: (1 << width) - 1 << offset),
    "alignbyte_b32": ("b32 b32 b32 u2", lambda a, b, n: (a << 32 | b) >> 8 * n),
    "cvt_u32_u16": ("u32 u16", int),
    "mad_u32_u16": ("u32 u16 u16 u32", lambda a, b, c: a * b + c),
    "mad_i32_i16": ("i32 i16 i16 i32", lambda a, b, c: a * b + c),
}
_BY_NAME = {name: operation(*row) for names, row in _FIXED_TYPES.items() for name in names.split()}


def integer_operation(name: str) -> Operation | None:
    """`name` is an opcode without `s_` or `v_`, and without its encoding."""
    if name in _BY_NAME:
        return _BY_NAME[name]
    if not (match := _TYPED.fullmatch(name)):
        return None
    stem, type_ = match[1], Type.named(match[2])
    if stem in _ANY_TYPE:
        count, compute = _ANY_TYPE[stem]
        return Operation(type_, (type_,) * count, compute)
    if not (shift := _SHIFTS.get((stem.removesuffix("rev"), type_.kind))):
        return None
    amount = Type("u", type_.bits.bit_length() - 1)
    if stem.endswith("rev"):
        return Operation(type_, (amount, type_), lambda n, value: shift(value, n))
    return Operation(type_, (type_, amount), shift)
