"""Registers and constants, as functions that read or write them in a wave."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from triage_bot.findings.gpu import GpuCode
from triage_bot.floats.formats import FORMATS
from triage_bot.semantics.backends.amdgpu.wave import (
    AGPR,
    EXEC,
    FLAT_SCRATCH,
    M0,
    TTMP,
    VCC,
    VGPR,
    WORD,
    Wave,
    halves,
)
from triage_bot.semantics.unchecked import Unchecked

FLOATS = {16: FORMATS["half"], 32: FORMATS["float"], 64: FORMATS["double"]}

ScalarRead = Callable[[Wave], int]
ScalarWrite = Callable[[Wave, int], None]
Read = Callable[[Wave], list[int]]  # a value for each active lane
Write = Callable[[Wave, Sequence[int]], None]

# v1   v1.h   s[4:7]   ttmp9
_REGISTER = re.compile(r"([sva]|ttmp)(?:(\d{1,3})(?:\.([lh]))?|\[(\d{1,3}):(\d{1,3})\])")
_FILES = {"s": (0, VCC), "ttmp": (TTMP, M0), "v": (VGPR, AGPR), "a": (AGPR, AGPR + 256)}
_PAIRS = {"vcc": VCC, "exec": EXEC, "flat_scratch": FLAT_SCRATCH}
_INTEGER = re.compile(r"-?\d{1,20}|-?0x[\da-f]{1,16}")
_FLOAT = re.compile(r"-?\d\.\d{1,20}")
_LITERAL = re.compile(r"lit(?:64)?\((.*)\)")  # lit64(0xf12345678)


class Type(NamedTuple):
    kind: str  # b, u, i or f
    bits: int

    @classmethod
    def named(cls, name: str) -> "Type":
        return cls(name[0], int(name[1:]))

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1

    @property
    def words(self) -> int:
        return (self.bits + 31) // 32

    def saturated(self, value: int) -> int:
        lowest = -(1 << self.bits - 1) if self.kind == "i" else 0
        return min(max(value, lowest), lowest + self.mask)


class Register(NamedTuple):
    first: int
    words: int = 1
    half: str = ""  # l or h

    @property
    def numbers(self) -> range:
        return range(self.first, self.first + self.words)

    @property
    def is_vector(self) -> bool:
        return self.first >= VGPR


_NAMED = {
    "m0": Register(M0),
    **{name: Register(first, 2) for name, first in _PAIRS.items()},
    **{f"{name}_lo": Register(first) for name, first in _PAIRS.items()},
    **{f"{name}_hi": Register(first + 1) for name, first in _PAIRS.items()},
}


def unknown(text: str) -> Unchecked:
    return Unchecked(GpuCode.UNKNOWN_INSTRUCTION, text)


def register_named(text: str) -> Register | None:
    if not (match := _REGISTER.fullmatch(text)):
        return _NAMED.get(text)
    (start, end), low = _FILES[match[1]], int(match[2] or match[4])
    found = Register(start + low, int(match[5] or low) - low + 1, match[3] or "")
    return found if 0 < found.words <= end - found.first else None


def register(text: str, words: int, *, vector: bool) -> Register:
    found = register_named(text)
    if not found or found.words != words or found.is_vector != vector:
        raise unknown(text)
    return found


def name_of(number: int) -> str:
    prefix, start = next(
        (name, low) for name, (low, high) in _FILES.items() if low <= number < high
    )
    return f"{prefix}{number - start}"


def integer(text: str) -> int:
    if not _INTEGER.fullmatch(text):
        raise unknown(text)
    return int(text, 16 if "x" in text else 10)


def constant(text: str, type_: Type) -> int:
    """Its bits. A 32-bit literal gives the upper half of a double."""
    if _FLOAT.fullmatch(text):
        bits = 32 if type_.bits < 32 and type_.kind != "f" else max(type_.bits, 16)
        return FLOATS[bits].encode(float(text))
    literal = _LITERAL.fullmatch(text)
    value = integer(literal[1] if literal else text)
    short = "x" in text and 0 <= value <= WORD and not text.startswith("lit64")
    if type_ == ("f", 64) and short:
        return value << 32
    return value % (1 << 32 * type_.words)


class Operands:
    """Builds one instruction's readers, and notes which registers they read."""

    def __init__(self) -> None:
        self.reads: frozenset[int] = frozenset()

    def scalar(self, text: str, type_: Type) -> ScalarRead:
        """All bits of the register, even for a narrower type."""
        if text in ("null", "off"):
            return lambda wave: 0
        if text == "src_scc":
            return lambda wave: wave.scc
        if not register_named(text):
            value = constant(text, type_)
            return lambda wave: value
        found = register(text, type_.words, vector=False)
        self.reads |= halves(found.numbers)
        first = found.first
        if found.words == 1:
            return lambda wave: wave.s[first]
        return lambda wave: joined([wave.s[number] for number in found.numbers])

    def vector(self, text: str, type_: Type, bits: range | None = None) -> Read:
        """`bits` are those that are used, if not all."""
        found = register_named(text)
        if not (found and found.is_vector):
            read = self.scalar(text, type_)
            return lambda wave: [read(wave)] * len(wave.lanes)
        if found.words != type_.words or (found.half == "h" and not (bits and bits[0] >= 16)):
            raise unknown(text)
        if bits is None:
            self.reads |= halves(found.numbers)
        else:
            self.reads |= {2 * found.first + bit // 16 for bit in (bits[0], bits[-1])}
        return vector_reader(found)


def joined(words: Sequence[int]) -> int:
    value = 0
    for word in reversed(words):
        value = value << 32 | word
    return value


def vector_reader(source: Register) -> Read:
    first = source.first

    def one(wave: Wave) -> list[int]:
        values = wave.v[first]
        return [values[lane] for lane in wave.lanes]

    def several(wave: Wave) -> list[int]:
        rows = [wave.v[number] for number in source.numbers]
        return [joined([row[lane] for row in rows]) for lane in wave.lanes]

    return one if source.words == 1 else several


def scalar_writer(text: str, words: int) -> ScalarWrite:
    if text == "null":
        return lambda wave, value: None
    target = register(text, words, vector=False)
    changes_exec = target.first in (EXEC, EXEC + 1)

    def write(wave: Wave, value: int) -> None:
        for number in target.numbers:
            wave.s[number] = value & WORD
            value >>= 32
        if changes_exec:
            wave.exec_changed()

    return write


def write_lanes(
    wave: Wave, target: Register, lanes: Sequence[int], values: Sequence[int], kept: int = 0
) -> None:
    """`kept` masks the bits of each register that stay as they are."""
    shift, written = 0, WORD ^ kept
    for number in target.numbers:
        row = wave.v[number]
        for lane, value in zip(lanes, values, strict=True):
            row[lane] = row[lane] & kept | value >> shift & written
        shift += 32
