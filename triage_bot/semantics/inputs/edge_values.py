"""The numbers worth trying: edge values, and the constants of the code with their neighbours."""

import math
from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from functools import cache
from itertools import chain, cycle, islice, permutations
from random import Random

from triage_bot.floats.formats import FORMATS
from triage_bot.semantics.interpreter.attributes import range_bounds
from triage_bot.semantics.interpreter.fast_math import format_of
from triage_bot.semantics.interpreter.values import signed
from triage_bot.semantics.ir.syntax import Constant, Function, walk
from triage_bot.semantics.ir.types import FloatType, IntType

SMALL_WHOLE_NUMBERS = (1.0, 2.0, 3.0, 4.0, 5.0, 8.0, -1.0, -2.0, -3.0, -4.0)
_SMALL = (0, 0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17, 33, -1, -2, -3)
_POOL_SIZE = 512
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


class Style(Enum):
    SMALL = "small"  # fit for indices, counts and shifts; floats are whole numbers
    COUNTS = "counts"  # as SMALL, and not negative
    EDGES = "edges"
    CONSTANTS = "constants"
    RANDOM = "random"
    MIXED = "mixed"  # from all of these, and related to each other
    POISON = "poison"  # as MIXED, and some are poison

    def __init__(self, word: str) -> None:
        self.word = word  # quicker to look up than an enum's name or hash
        self.poison = word == "poison"
        self.mixed = self.poison or word == "mixed"


@cache
def edges(type_: IntType | FloatType) -> tuple[int, ...]:
    """Few enough to try every pair."""
    if isinstance(type_, IntType):
        top = 1 << type_.bits - 1
        numbers = (0, 1, -1, 2, top, top - 1, top + 1, type_.bits - 1, type_.bits)
        return tuple(dict.fromkeys(number % (2 * top) for number in numbers))
    format_ = FORMATS[type_.name]
    sizes = (0, format_.encode(1), format_.infinity, format_.nan, format_.infinity - 1)
    signed_sizes = (format_.canonical(size | sign) for size in sizes for sign in (0, format_.sign))
    return (*signed_sizes, 1, format_.infinity + 1)


def extreme_integers(type_: IntType | FloatType) -> set[int]:
    top = 1 << type_.bits - 1
    return {0, 2 * top - 1, top, top - 1} if isinstance(type_, IntType) else set()


def _rarer_edges(type_: IntType | FloatType) -> tuple[int, ...]:
    if isinstance(type_, IntType):
        powers = [
            1 << n for n in (7, 8, 15, 16, 31, 32, 63, type_.bits // 2, max(type_.bits - 2, 0))
        ]
        numbers = [
            sign * power + step for power in powers for sign in (1, -1) for step in (-1, 0, 1)
        ]
        return tuple(dict.fromkeys(number % (1 << type_.bits) for number in numbers))
    format_ = FORMATS[type_.name]
    sizes = [format_.infinity + 1, format_.magnitude, 1, format_.smallest_normal]
    sizes += [format_.smallest_normal - 1, *map(format_.encode, _FLOAT_BOUNDS)]
    return tuple(size | sign for size in sizes for sign in (0, format_.sign))


def _rounding_edges(bits: int, precisions: Iterable[int] = (8, 11, 24, 53)) -> list[int]:
    """Integers at and beside a tie between two floats, where rounding twice goes wrong."""
    return [
        sign * ((1 << top) + odd * (1 << top - precision) + step)
        for precision in precisions
        for top in sorted({precision, precision + 1, bits - 2, bits - 1})
        if precision <= top < bits
        for odd in (1, 3)
        for step in (-1, 0, 1)
        for sign in (1, -1)
    ]


@cache
def _pool(type_: IntType | FloatType, style: Style) -> list[int]:
    """For the styles that do not depend on the code."""
    random, size = Random(0), 1 << type_.bits
    if style is Style.EDGES:
        return _repeated(edges(type_)) + _repeated(_rarer_edges(type_))[: _POOL_SIZE // 2]
    if style is Style.RANDOM:
        draw = _random_float if isinstance(type_, FloatType) else _random_integer
        return [draw(random, type_) % size for _ in range(_POOL_SIZE)]
    if isinstance(type_, FloatType):
        return _repeated([FORMATS[type_.name].encode(number) for number in SMALL_WHOLE_NUMBERS])
    if style is Style.COUNTS:
        return [number % size for number in _SMALL if number >= 0]
    shifts = random.sample(range(type_.bits), min(type_.bits, 64))
    return [number % size for number in _repeated(_SMALL) + shifts]


def _repeated(numbers: Sequence[int]) -> list[int]:
    """So that each kind of number has the same weight in a mixture."""
    return list(islice(cycle(numbers), max(_POOL_SIZE, len(numbers))))


def _random_integer(random: Random, type_: IntType | FloatType) -> int:
    number, shift = random.getrandbits(type_.bits), random.randrange(type_.bits)
    shapes = (number >> shift, ~(number >> shift), number << shift, 1 << shift, -1 << shift)
    return number if random.random() < 0.65 else random.choice((*shapes, (1 << shift) - 1))


def _random_float(random: Random, type_: IntType | FloatType) -> int:
    if random.random() < 0.3:
        return random.getrandbits(type_.bits)
    return FORMATS[str(type_)].encode(random.uniform(-1, 1) * random.choice((1, 10, 300, 2.0**32)))


class Pools:
    """The numbers to draw from, for some functions. Every float passes all of `floats`."""

    def __init__(self, floats: Sequence[Callable[[FloatType, int], bool]] = ()) -> None:
        self._tests = floats
        self._integers: dict[int, None] = {}
        self._precisions: set[int] = set()  # of the floats that integers are converted to
        self._floats: dict[float, None] = {}
        self._pools: dict[tuple[int | str, str], Sequence[int]] = {}

    def add(self, functions: Iterable[Function]) -> None:
        self._pools.clear()
        for function in functions:
            for attributes in (
                function.result_attributes,
                *(p.attributes for p in function.parameters),
            ):
                self._integers.update(dict.fromkeys(range_bounds(attributes.get("range", ""))))
            for instruction in function.instructions:
                if instruction.opcode in ("sitofp", "uitofp"):
                    self._precisions.add(format_of(instruction.type).fraction_bits + 1)
                shuffle = instruction.opcode == "shufflevector"
                for operand in instruction.operands[: 2 if shuffle else None]:
                    for part in walk(operand):
                        if isinstance(part, Constant) and isinstance(part.value, int):
                            self._note(part, part.value)

    def of(self, type_: IntType | FloatType, style: Style) -> Sequence[int]:
        key = (type_.bits if isinstance(type_, IntType) else type_.name, style.word)
        if key not in self._pools:
            made = self._make(type_, style)
            if isinstance(type_, FloatType) and type_.name == "x86_fp80":
                made = list(map(FORMATS[type_.name].canonical, made))
            self._pools[key] = made if style.mixed else self.admitted(type_, made)
        return self._pools[key]

    def rounding_edges(self, type_: IntType) -> list[int]:
        """Only for the floats that the code converts integers to, so few enough to try each."""
        numbers = _rounding_edges(type_.bits, sorted(self._precisions))
        return list(dict.fromkeys(number % (1 << type_.bits) for number in numbers))

    def admitted(self, type_: IntType | FloatType, numbers: Sequence[int]) -> Sequence[int]:
        if not self._tests or isinstance(type_, IntType):
            return numbers
        passing = {n for n in set(numbers) if all(test(type_, n) for test in self._tests)}
        kept = [number for number in numbers if number in passing]
        return kept if 2 * len(kept) > len(numbers) else _pool(type_, Style.SMALL)[:16]

    def _make(self, type_: IntType | FloatType, style: Style) -> list[int]:
        if style.mixed:
            parts = (Style.SMALL, Style.EDGES, Style.CONSTANTS, Style.CONSTANTS, Style.RANDOM)
            return list(chain.from_iterable(self.of(type_, part) for part in parts))
        if style is not Style.CONSTANTS:
            return _pool(type_, style)
        if isinstance(type_, FloatType):
            return _repeated(self._near_floats(type_) or edges(type_))
        near = _repeated(self._near_integers(type_.bits) or edges(type_))
        near += _repeated(_rounding_edges(type_.bits)) if self._precisions else []
        return [number % (1 << type_.bits) for number in near]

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
