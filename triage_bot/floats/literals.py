"""How IR writes floats, in LLVM 23 and before it."""

from fractions import Fraction

import regex

from triage_bot.floats.formats import FORMATS

# +qnan, -nan(0x1), +snan(0x1)
_NAN = regex.compile(r"([-+])(?:qnan|(s?)nan\(0x([0-9a-fA-F]++)\))")
# 1.5e+03 and -0x1.8p1: the sign, the digits around the point, and the exponent
_DECIMAL = regex.compile(r"([-+]?)([0-9]++)\.([0-9]*+)(?:[eE]([-+]?[0-9]{1,4}))?")
_HEXADECIMAL = regex.compile(r"([-+]?)0x(\w++)\.([0-9a-fA-F]*+)[pP]([-+]?[0-9]{1,5})")
_OLD_PREFIXES = {"half": "0xH", "bfloat": "0xR", "x86_fp80": "0xK", "fp128": "0xL"}
_DOUBLE = FORMATS["double"]


def read_float(token: str, name: str) -> int:
    """The bits of a literal of the named type, in any of LLVM's spellings, or ValueError."""
    format_ = FORMATS[name]
    sign = format_.sign if token[0] == "-" else 0
    if token in ("+inf", "-inf"):
        return sign | format_.infinity
    if nan := _NAN.fullmatch(token):
        payload = int(nan[3] or "0", 16)
        if payload >= format_.quiet or (nan[2] and not payload):
            raise ValueError(token)
        return sign | (format_.infinity if nan[2] else format_.nan) | payload
    if number := _DECIMAL.fullmatch(token):
        scale = Fraction(10) ** (int(number[4] or 0) - len(number[3]))
        return sign | format_.round(int(number[2] + number[3]) * scale)
    if number := _HEXADECIMAL.fullmatch(token):
        scale = Fraction(2) ** (int(number[4]) - 4 * len(number[3]))
        return sign | format_.round(int(number[2] + number[3], 16) * scale)
    if token[:3] in ("f0x", _OLD_PREFIXES.get(name)):
        bits = int("0x" + token[3:], 16)
        short = bits and token[2] in "KL" and 4 * len(token[3:]) != format_.bits
        if short or bits >> format_.bits:
            raise ValueError(token)
        return int(token[19:] + token[3:19], 16) if token[2] == "L" else bits  # low half first
    # Before LLVM 23 a float is written as the double of the same value, a NaN's payload included.
    if not token.startswith("0x") or (bits := int(token, 16)) >> 64:
        raise ValueError(token)
    return (format_.nan_from if _DOUBLE.is_nan(bits) else format_.convert)(bits, _DOUBLE)
