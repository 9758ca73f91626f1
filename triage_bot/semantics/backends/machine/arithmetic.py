"""Makes the functions of arithmetic.ll for the types that a program needs."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from importlib.resources import files
from string import Template

# Each format's width, and the width of its fraction.
FORMATS = {
    "half": (16, 10), "bfloat": (16, 7), "float": (32, 23), "double": (64, 52), "fp128": (128, 112),
}  # fmt: skip
_CALL = re.compile(r"@(soft\.[\w.]++)\(")  # @soft.pack.i128.float(
_DEFINITION = re.compile(r"^define [^@]++@soft\.(\$?\w++).*?^}", re.MULTILINE | re.DOTALL)


def _table(rounds_up: Callable[[int, int, int], object]) -> int:
    """For @soft.round. `rounds_up` takes: negative, odd, and how many quarters are dropped."""
    return sum(1 << index for index in range(16) if rounds_up(index >> 3, index & 4, index & 3))


_TO_EVEN = _table(lambda negative, odd, dropped: dropped > 2 or (dropped == 2 and odd))
ROUNDINGS = {
    "trunc": 0,
    "floor": _table(lambda negative, odd, dropped: dropped and negative),
    "ceil": _table(lambda negative, odd, dropped: dropped and not negative),
    "round": _table(lambda negative, odd, dropped: dropped >= 2),
    **dict.fromkeys(("rint", "nearbyint", "roundeven"), _TO_EVEN),
}


def number(integer: str) -> str:
    return f"{{ i1, i1, i32, {integer} }}"


def called_by(code: str) -> Iterator[str]:
    """The definitions of all that this IR calls, directly or not."""
    known: set[str] = set()
    waiting = [code]
    while waiting:
        for name in sorted(set(_CALL.findall(waiting.pop())) - known):
            known.add(name)
            waiting.append(definition := _definition(name))
            yield definition


@cache
def _templates() -> dict[str, Template]:
    text = files(__package__).joinpath("arithmetic.ll").read_text()
    return {match[1]: Template(match[0]) for match in _DEFINITION.finditer(text)}


@cache
def _definition(name: str) -> str:
    _, function, integer, *format_ = name.split(".")
    width = int(integer[1:])
    return (_templates().get(function) or _templates()["$shift"]).substitute(
        {value: _fields(f"%{value}", integer) for value in "abn"},
        **(_constants(format_[0], width) if format_ else {}),
        shift=function,
        int=integer,
        width=width,
        point=width - 2,
        number=number(integer),
    )


def _fields(value: str, integer: str) -> str:
    """What `$a` stands for: it takes the number %a apart."""
    names = ("negative", "nan", "exponent", "bits")
    lines = [
        f"{value}.{n} = extractvalue {number(integer)} {value}, {i}" for i, n in enumerate(names)
    ]
    lines.append(f"{value}.zero = icmp eq {integer} {value}.bits, 0")
    lines.append(f"{value}.infinite = icmp sgt i32 {value}.exponent, {1 << 19}")
    return "\n".join(lines)


def _constants(format_: str, width: int) -> dict[str, object]:
    bits, fraction = FORMATS[format_]
    last_field, spare = (1 << bits - 1 - fraction) - 1, width - 2 - fraction
    least_unit = 1 - last_field // 2 - fraction  # the exponent of the least denormal
    return {
        "format": format_,
        "encoded": f"i{bits}",
        "sign": 1 << bits - 1,
        "magnitude": (1 << bits - 1) - 1,
        "infinity": last_field << fraction,
        "quiet_nan": (2 * last_field + 1) << fraction - 1,
        "last_field": last_field,
        "fraction_bits": fraction,
        "fraction": (1 << fraction) - 1,
        "hidden_bit": 1 << fraction,
        "spare_bits": spare,
        "least_unit": least_unit,
        "unbias": least_unit - 1 - spare,
        "to_even": _TO_EVEN,
    }
