"""IEEE 754 arithmetic on bit patterns, rounding to nearest with ties to even.

Python's doubles do the work. Rounding a double's +, -, *, / or sqrt again to float or narrower
gives the correctly rounded result, since a double has more than twice their precision.
"""

import math
import struct
from fractions import Fraction


class Format:
    def __init__(self, bits: int, fraction_bits: int, codes: str) -> None:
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
        value: float = self._float.unpack(self._integer.pack(bits))[0]
        return value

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
        exponent = top.bit_length() - bottom.bit_length()
        if top << max(-exponent, 0) < bottom << max(exponent, 0):
            exponent -= 1
        exponent = max(exponent, 1 - self.bias)
        shift = self.fraction_bits - exponent
        bottom <<= max(-shift, 0)
        digits, rest = divmod(top << max(shift, 0), bottom)
        digits += 2 * rest + (digits & 1) > bottom
        # The leading digit, or a carry out of it, adds to the exponent.
        bits = (exponent + self.bias - 1 << self.fraction_bits) + digits
        return min(bits, self.infinity) | (self.sign if value < 0 else 0)

    def is_nan(self, bits: int) -> bool:
        return bits & self.magnitude > self.infinity

    def nan_from(self, bits: int, other: "Format") -> int:
        """A NaN of another format in this one, with its sign and the top of its payload."""
        payload = (bits & other.smallest_normal - 1) << self.fraction_bits >> other.fraction_bits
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


FORMATS = {
    "half": Format(16, 10, "eH"),
    "bfloat": _BrainFloat(16, 7, "fI"),
    "float": Format(32, 23, "fI"),
    "double": Format(64, 52, "dQ"),
}
