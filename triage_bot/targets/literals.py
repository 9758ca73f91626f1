"""One spelling for each floating-point literal of IR and MIR. LLVM 23 changed nearly all."""

import re

_TYPE = r"half|bfloat|float|double|x86_fp80|fp128"
# 1.500000e+00, 0x3FB99999A0000000, 0xH3C00, f0x3FC90FDB, -inf, +qnan, +snan(0x1)
_LITERAL = (
    r"-?\d{1,40}+\.\d{1,40}+e[-+]\d{1,4}+|(?:0x[HRKL]?|f0x)[\dA-F]{4,32}+"
    r"|[-+](?:inf|qnan|s?nan\(0x[\dA-Fa-f]{1,32}\))"
)
_TYPE_OR_LITERAL = rf'"[^"]*+"|(?<![^ (\[<])(?:({_TYPE}|ppc_fp128)|({_LITERAL}))(?![^ ,)\]>])'


def respelt(text: str) -> str:
    """`float 0x3FB99999A0000000` and `float 1.000000e-01` are one value, and get one text."""
    if not re.search(r"0x|\de[-+]|[-+](?:inf|q?nan|snan)", text):
        return text
    latest = ""  # A literal has the type that was named last.

    def spell(match: re.Match[str]) -> str:
        nonlocal latest
        latest = match[1] or latest
        return _spelling(match[2], latest) if match[2] else match[0]

    return re.sub(_TYPE_OR_LITERAL, spell, text)


def _spelling(literal: str, type_name: str) -> str:
    """A short decimal where one gives the value back, and else its bits."""
    # These are slow to import, and a replay needs neither.
    from triage_bot.floats.formats import FORMATS
    from triage_bot.floats.literals import read_float

    try:
        format_, bits = FORMATS[type_name], read_float(literal, type_name)
        decimal = f"{format_.decode(bits):.6e}"
        if "n" not in decimal and read_float(decimal, type_name) == bits:  # not inf or nan
            return decimal
    except (KeyError, ValueError):
        return literal
    return f"f0x{bits:0{format_.bits // 4}X}"
