"""IEEE 754 arithmetic on bit patterns, rounding to nearest with ties to even.

Up to double, Python's doubles do the work. Rounding a double's +, -, *, / or sqrt again to float or
narrower gives the correctly rounded result, since a double has more than twice their precision.
"""

import math
import struct
from collections.abc import Callable
from fractions import Fraction

# Those of fcmp, numbered as in LLVM: the bits mean equal, greater, less and unordered.
# fmt: off
PREDICATES = (
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord",
    "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true",
)
# fmt: on


class Format:
    def __init__(self, bits: int, fraction_bits: int, codes: str = "dQ") -> None:
        self.bits = bits
        self.fraction_bits = fraction_bits
        self.sign = 1 << bits - 1
        self.magnitude = self.sign - 1  # a mask
        self.smallest_normal = 1 << fraction_bits
        self.infinity = self.sign - self.smallest_normal
        self.quiet = 1 << fraction_bits - 1
        self.nan = self.infinity | self.quiet
        self.bias = self.infinity >> fraction_bits + 1
        self._float, self._integer = (struct.Struct("<" + code) for code in codes)

    def decode(self, bits: int) -> float:
        """The nearest double."""
        value: float = self._float.unpack(self._integer.pack(bits))[0]
        return value

    def exact(self, bits: int) -> float | Fraction:
        return self.decode(bits)

    def encode(self, value: float) -> int:
        try:
            bits: int = self._integer.unpack(self._float.pack(value))[0]
        except OverflowError:
            return self.infinity | (self.sign if value < 0 else 0)
        return bits

    def round(self, value: Fraction | int) -> int:
        top, bottom = abs(value.numerator), value.denominator
        if not top:
            return 0
        exponent = max(_exponent(top, bottom), 1 - self.bias)
        shift = self.fraction_bits - exponent
        bottom <<= max(-shift, 0)
        digits, rest = divmod(top << max(shift, 0), bottom)
        digits += 2 * rest + (digits & 1) > bottom
        # The leading digit, or a carry out of it, adds to the exponent.
        size = self._stored((exponent + self.bias - 1 << self.fraction_bits) + digits)
        return min(size, self.infinity) | (self.sign if value < 0 else 0)

    def _stored(self, size: int) -> int:
        """Takes an exponent and a fraction, as IEEE 754 packs them."""
        return size

    def canonical(self, bits: int) -> int:
        """Only x86_fp80 has bit patterns that are no value. This gives a near one that is."""
        return bits

    def convert(self, bits: int, other: "Format") -> int:
        """A value of another format in this one."""
        value = other.exact(bits)
        return self.encode(value) if isinstance(value, float) else self.round(value)

    def exponent(self, bits: int) -> int:
        """That of the leading digit of a finite value other than zero."""
        return _exponent(*self.exact(bits & self.magnitude).as_integer_ratio())

    def is_finite(self, bits: int) -> bool:
        return bits & self.magnitude < self.infinity

    def is_nan(self, bits: int) -> bool:
        return bits & self.magnitude > self.infinity

    def nan_from(self, bits: int, other: "Format") -> int:
        """A NaN of another format in this one, with its sign and the top of its payload."""
        payload = (bits & 2 * other.quiet - 1) << self.fraction_bits >> other.fraction_bits
        return (self.sign if bits & other.sign else 0) | self.infinity | (payload or self.quiet)

    def classify(self, bits: int) -> int:
        """The bit that `llvm.is.fpclass` gives the value's class."""
        size = bits & self.magnitude
        if size > self.infinity:
            return 2 if bits & self.quiet else 1
        rank = 3 if size == self.infinity else 2 if size >= self.smallest_normal else int(size > 0)
        return 32 >> rank if bits & self.sign else 64 << rank

    def add(self, a: int, b: int) -> int:
        return self.encode(self.decode(a) + self.decode(b))

    def sub(self, a: int, b: int) -> int:
        return self.encode(self.decode(a) - self.decode(b))

    def mul(self, a: int, b: int) -> int:
        return self.encode(self.decode(a) * self.decode(b))

    def div(self, a: int, b: int) -> int:
        if b & self.magnitude:
            return self.encode(self.decode(a) / self.decode(b))
        if self.is_nan(a) or not a & self.magnitude:
            return self.nan
        return self.infinity | (a ^ b) & self.sign

    def rem(self, a: int, b: int) -> int:
        try:
            return self.encode(math.fmod(self.decode(a), self.decode(b)))
        except ValueError:
            return self.nan

    def sqrt(self, a: int) -> int:
        value = self.decode(a)
        return self.nan if value < 0 else self.encode(math.sqrt(value))

    def fma(self, a: int, b: int, c: int) -> int:
        x, y, z = self.decode(a), self.decode(b), self.decode(c)
        if not (x and y and math.isfinite(x) and math.isfinite(y)):
            return self.encode(x * y + z)
        return self.round(Fraction(x) * Fraction(y) + Fraction(z)) if math.isfinite(z) else c


class _BrainFloat(Format):
    """The top half of a float. The struct module has no code for it."""

    def decode(self, bits: int) -> float:
        return super().decode(bits << 16)

    def encode(self, value: float) -> int:
        if value and math.isfinite(value):
            return self.round(Fraction(value))
        return super().encode(value) >> 16


class _Wide(Format):
    """Wider than a double, so finite values other than zero are computed as fractions."""

    def decode(self, bits: int) -> float:
        return _DOUBLE.decode(_DOUBLE.convert(bits, self))

    def exact(self, bits: int) -> float | Fraction:
        size, sign = bits & self.magnitude, -1 if bits & self.sign else 1
        if not 0 < size < self.infinity:
            return math.copysign(math.nan if self.is_nan(bits) else size and math.inf, sign)
        exponent = size // (self.sign // (2 * self.bias + 2))
        digits = size % (2 * self.quiet) + (2 * self.quiet if exponent else 0)
        return sign * digits * Fraction(2) ** (max(exponent, 1) - self.bias - self.fraction_bits)

    def encode(self, value: float) -> int:
        if value and math.isfinite(value):
            return self.round(Fraction(value))
        size = self.nan if math.isnan(value) else self.infinity if value else 0
        return size | (self.sign if math.copysign(1, value) < 0 else 0)

    def add(self, a: int, b: int) -> int:
        return self.fma(a, self.round(1), b)

    def sub(self, a: int, b: int) -> int:
        return self.add(a, b ^ self.sign)

    def mul(self, a: int, b: int) -> int:
        return self._binary(a, b, lambda x, y: x * y, _DOUBLE.mul)

    def div(self, a: int, b: int) -> int:
        return self._binary(a, b, lambda x, y: x / y, _DOUBLE.div)

    def rem(self, a: int, b: int) -> int:
        if self.is_finite(a) and b & self.magnitude == self.infinity:
            return a
        return self._binary(a, b, lambda x, y: abs(x) % abs(y), _DOUBLE.rem) | a & self.sign

    def sqrt(self, a: int) -> int:
        value = self.exact(a)
        if isinstance(value, float) or value < 0:
            return self.nan if value < 0 else a
        # Enough digits for rounding, and one more that says whether any are lost.
        shift = self.fraction_bits + 2 - self.exponent(a) // 2
        scaled = int(value * Fraction(4) ** shift)
        root = math.isqrt(scaled)
        return self.round((2 * root + (root * root != scaled)) / Fraction(2) ** (shift + 1))

    def fma(self, a: int, b: int, c: int) -> int:
        x, y, z = map(self.exact, (a, b, c))
        if isinstance(x, Fraction) and isinstance(y, Fraction):
            return self.round(x * y + Fraction(z)) if self.is_finite(c) else c
        if self.is_finite(a) and self.is_finite(b) and isinstance(z, Fraction):
            return c
        return self.convert(_DOUBLE.fma(*map(self._of_same_class, (a, b, c))), _DOUBLE)

    def _binary(
        self,
        a: int,
        b: int,
        exact: Callable[[Fraction, Fraction], Fraction],
        special: Callable[[int, int], int],
    ) -> int:
        x, y = self.exact(a), self.exact(b)
        if isinstance(x, Fraction) and isinstance(y, Fraction):
            return self.round(exact(x, y))
        return self.convert(special(self._of_same_class(a), self._of_same_class(b)), _DOUBLE)

    def _of_same_class(self, bits: int) -> int:
        """A double that acts like the value where another operand is zero, infinite or a NaN."""
        value = self.exact(bits)
        return _DOUBLE.encode(value if isinstance(value, float) else 1.0 if value > 0 else -1.0)


class _X87(_Wide):
    """x86_fp80, which stores the leading digit between the exponent and the fraction."""

    def __init__(self) -> None:
        super().__init__(80, 63)
        self.smallest_normal, self.bias = self._stored(1 << 63), 16383

    def _stored(self, size: int) -> int:
        exponent, fraction = divmod(size, 1 << 63)
        return exponent << 64 | bool(exponent) << 63 | fraction

    def canonical(self, bits: int) -> int:
        return bits & ~(1 << 63) | bool(bits & self.magnitude >> 64 << 64) << 63


def _exponent(top: int, bottom: int) -> int:
    """The floor of a fraction's binary logarithm."""
    exponent = top.bit_length() - bottom.bit_length()
    return exponent - (top << max(-exponent, 0) < bottom << max(exponent, 0))


_DOUBLE = Format(64, 52)
FORMATS = {
    "half": Format(16, 10, "eH"),
    "bfloat": _BrainFloat(16, 7, "fI"),
    "float": Format(32, 23, "fI"),
    "double": _DOUBLE,
    "x86_fp80": _X87(),
    "fp128": _Wide(128, 112),
}
