"""libm's functions of unspecified precision, such as `sinf`, as lookups in a table.

The driver adds the arguments that it does not find. The call is then made again, with the results
that the interpreter gives the same intrinsic. So code agrees with the IR if it calls the same
function on the same arguments.
"""

import struct
from collections.abc import Mapping
from typing import NamedTuple

from triage_bot.floats.formats import FORMATS
from triage_bot.semantics.interpreter.floating import APPROXIMATE, approximation
from triage_bot.semantics.interpreter.values import signed
from triage_bot.targets.abis.abi import Abi

_ENTRIES = 255
TABLE_SIZE = 32 * (_ENTRIES + 1)  # each has a function's number, two arguments and the result


class Function(NamedTuple):
    intrinsic: str
    parameters: tuple[str, ...]  # the first has the type of the result


FUNCTIONS = {
    name + suffix: Function(name, (type_,) * (2 if name in ("pow", "atan2") else 1))
    for suffix, type_ in (("f", "float"), ("", "double"))
    for name in APPROXIMATE
} | {
    "__powisf2": Function("powi", ("float", "i32")),
    "__powidf2": Function("powi", ("double", "i32")),
}
NUMBERS = {name: number for number, name in enumerate(FUNCTIONS, 1)}  # 0 marks a free entry
NAMES = frozenset({*FUNCTIONS, "sincos", "sincosf"})

Results = Mapping[tuple[int, ...], int]  # by a function's number and the bits of its arguments


def table(abi: Abi, results: Results) -> bytes:
    entries = b"".join(_entry(abi).pack(*key, result) for key, result in results.items())
    return entries.ljust(TABLE_SIZE, b"\0")


def answered(abi: Abi, data: bytes) -> Results:
    """The results for a table as a call left it."""
    functions, results = dict(enumerate(FUNCTIONS.values(), 1)), {}
    for number, *arguments, _ in _entry(abi).iter_unpack(
        data[: 32 * min(len(data) // 32, _ENTRIES)]
    ):
        if function := functions.get(number):
            format_ = FORMATS[function.parameters[0]]
            values = [
                signed(bits % 2**32, 32) if type_ == "i32" else bits % 2**format_.bits
                for bits, type_ in zip(arguments, function.parameters, strict=False)
            ]
            results[number, *arguments] = approximation(function.intrinsic, format_, values)
    return results


def _entry(abi: Abi) -> struct.Struct:
    return struct.Struct("<4Q" if abi.byte_order == "little" else ">4Q")
