"""The numbers worth trying: edge values, and the constants of the code with their neighbours."""

import math
from collections.abc import Iterable
from functools import cache
from itertools import islice, permutations

from triage_bot.semantics.interpreter.attributes import range_bounds
from triage_bot.semantics.interpreter.values import signed
from triage_bot.semantics.ir.floats import FORMATS
from triage_bot.semantics.ir.syntax import Constant, Function, walk
from triage_bot.semantics.ir.types import FloatType, IntType

_MAX_CONSTANTS = 40
_MAX_PAIRS = 30
# Where rounding, or a conversion to a narrower float or an integer, changes its behaviour.
# fmt: off
_FLOAT_BOUNDS = (
    0.5, 1.5, 2.5, 0.1, 0.49999997, 127.0, 128.0, 255.0, 256.0, 2049.0, 32768.0, 65504.0, 65520.0,
    65536.0, 2.0**23 + 1, 2.0**24 + 1, 2.0**31, 2.0**32, 2.0**52 + 1, 2.0**63, 2.0**64, 1e39, 1e-8,
    1e-46, 1 + 2.0**-11 + 2.0**-23, 1 + 2.0**-24 + 2.0**-50,
)
# fmt: on


@cache
def edges(type_: IntType | FloatType) -> tuple[int, ...]:
    """Few enough to try every pair."""
    if isinstance(type_, IntType):
        top = 1 << type_.bits - 1
        numbers = (0, 1, -1, 2, top, top - 1, top + 1, type_.bits - 1, type_.bits)
        return tuple(dict.fromkeys(number % (2 * top) for number in numbers))
    format_ = FORMATS[type_.name]
    sizes = (0, format_.encode(1), format_.infinity, format_.nan, format_.infinity - 1)
    return (*(size | sign for size in sizes for sign in (0, format_.sign)), 1)


@cache
def rarer_edges(type_: IntType | FloatType) -> tuple[int, ...]:
    if isinstance(type_, IntType):
        powers = [
            1 << n for n in (7, 8, 15, 16, 31, 32, 63, type_.bits // 2, max(type_.bits - 2, 0))
        ]
        numbers = [
            sign * power + step for power in powers for sign in (1, -1) for step in (-1, 0, 1)
        ]
        return tuple(dict.fromkeys(number % (1 << type_.bits) for number in numbers))
    format_ = FORMATS[type_.name]
    sizes = [format_.infinity + 1, format_.nan + 5, 1, format_.smallest_normal]
    sizes += [format_.smallest_normal - 1, *map(format_.encode, _FLOAT_BOUNDS)]
    return tuple(size | sign for size in sizes for sign in (0, format_.sign))


class Constants:
    """Those that stand in some functions."""

    def __init__(self) -> None:
        self._integers: dict[int, None] = {}
        self._floats: dict[float, None] = {}
        self._near: dict[IntType | FloatType, list[int]] = {}

    def add(self, functions: Iterable[Function]) -> None:
        self._near.clear()
        for function in functions:
            for attributes in (
                function.result_attributes,
                *(p.attributes for p in function.parameters),
            ):
                self._integers.update(dict.fromkeys(range_bounds(attributes.get("range", ""))))
            for instruction in function.instructions:
                shuffle = instruction.opcode == "shufflevector"
                for operand in instruction.operands[: 2 if shuffle else None]:
                    for part in walk(operand):
                        if isinstance(part, Constant) and isinstance(part.value, int):
                            self._note(part, part.value)

    def near(self, type_: IntType | FloatType) -> list[int]:
        if type_ not in self._near:
            if isinstance(type_, IntType):
                found = [n % (1 << type_.bits) for n in self._near_integers(type_.bits)]
            else:
                found = self._near_floats(type_)
            self._near[type_] = found or list(edges(type_))
        return self._near[type_]

    def _note(self, constant: Constant, bits: int) -> None:
        if isinstance(constant.type, IntType):
            self._integers[signed(bits, constant.type.bits)] = None
        elif isinstance(constant.type, FloatType):
            number = FORMATS[constant.type.name].decode(bits)
            if math.isfinite(number):
                self._floats[number] = None

    def _near_integers(self, bits: int) -> list[int]:
        constants, top = list(self._integers)[:_MAX_CONSTANTS], 1 << bits - 1
        near = [c + step for c in constants for step in (-1, 0, 0, 1)]
        derived = []
        for c in constants:
            derived += [-c, ~c, top + c, top - c, top - c - 1]
            if c:
                derived += [top // c, top // c + 1, 2 * top // c, 2 * top // c + 1, 2 * c]
            if 0 < c < bits:
                derived += [1 << c, (1 << c) - 1, -1 << c, top >> c, (top >> c) - 1, top >> c - 1]
        for a, b in islice(permutations(constants, 2), _MAX_PAIRS):
            derived += [a + b, a - b, a - b - 1, a - b + 1, a ^ b, a * b, a // (b or 1)]
            derived += [a << b, a % (2 * top) >> b] if 0 < b < bits else []
        derived = list(dict.fromkeys(derived))
        return near * (len(derived) // max(len(near), 1) or 1) + derived

    def _near_floats(self, type_: FloatType) -> list[int]:
        format_, size = FORMATS[type_.name], 1 << type_.bits
        integers = list(self._integers)[: _MAX_CONSTANTS // 4]
        exact = [format_.encode(number) for number in list(self._floats)[:_MAX_CONSTANTS]]
        near = [(bits + step) % size for bits in exact for step in (-1, 0, 0, 1)]
        others = [bits ^ format_.sign for bits in exact] + [format_.round(n) for n in integers]
        return near + others + [number % size for number in integers]
