"""IR values as the bits that registers and the kernel's arguments hold."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from triage_bot.findings.machine import MachineCode
from triage_bot.floats.formats import FORMATS
from triage_bot.semantics.backends.amdgpu.floats import convert
from triage_bot.semantics.backends.amdgpu.wave import WORD
from triage_bot.semantics.backends.machine.packing import bits_of
from triage_bot.semantics.interpreter.values import Pointer, Value, leaves
from triage_bot.semantics.ir.layout import Layout
from triage_bot.semantics.ir.types import (
    ArrayType,
    FloatType,
    OtherType,
    PointerType,
    StructType,
    Type,
    VectorType,
    scalar,
)
from triage_bot.semantics.unchecked import Unchecked

_FLOAT = FORMATS["float"]


class Halves(Enum):
    """How 16-bit values are passed. For gfx6 and gfx7, LLVM has had each of these."""

    PACKED = auto()  # two lanes of a vector share a register
    APART = auto()
    AS_FLOATS = auto()  # apart, and `half` and `bfloat` are converted to `float`


class Leaf(NamedTuple):
    """Where one scalar of a value lies, in bits."""

    type: Type
    start: int
    bits: int
    as_float: bool = False


class Shape(NamedTuple):
    """A value as one number."""

    type: Type
    leaves: tuple[Leaf, ...]
    bits: int

    @property
    def words(self) -> int:
        return (self.bits + 31) // 32

    def packed(self, value: Value, garbage: int, bias: int) -> int:
        """`garbage` fills the gaps, and `bias` moves pointers to global memory."""
        number = garbage
        for (type_, start, bits, as_float), leaf in zip(self.leaves, leaves(value), strict=True):
            data = bits_of(leaf) + (bias if bits == 64 and _points(leaf) else 0)
            if as_float:
                data = convert(_FLOAT, FORMATS[str(type_)], data)
            number = number & ~((1 << bits) - 1 << start) | data << start
        return number

    def unpacked(self, number: int, layout: Layout) -> Value:
        def scalars() -> Iterator[int]:
            for type_, start, bits, as_float in self.leaves:
                data = number >> start & (1 << bits) - 1
                yield _narrowed(data, str(type_)) if as_float else data

        return _assembled(self.type, scalars(), layout)


def in_memory(type_: Type, layout: Layout) -> Shape:
    def walk(part: Type, start: int) -> Iterator[Leaf]:
        if isinstance(part, StructType | ArrayType):
            for member, offset in zip(layout.members(part), layout.offsets(part), strict=True):
                yield from walk(member, start + 8 * offset)
        else:
            bits = _bits(scalar(part), layout)
            yield from (
                Leaf(scalar(part), start + n * bits, bits) for n in range(layout.lanes(part))
            )

    return Shape(type_, tuple(walk(type_, 0)), 8 * layout.size(type_))


def in_registers(type_: Type, layout: Layout, halves: Halves) -> Shape:
    """Each field and each lane starts a register, but for pairs of 16-bit lanes."""
    found: list[Leaf] = []
    end = 0
    for part in _scalars_and_vectors(type_, layout):
        element = scalar(part)
        bits = _bits(element, layout)
        as_float = bits == 16 and halves is Halves.AS_FLOATS and isinstance(element, FloatType)
        step = 16 if bits == 16 and halves is Halves.PACKED else (bits + 31) // 32 * 32
        for _ in range(layout.lanes(part)):
            found.append(Leaf(element, end, 32 if as_float else bits, as_float))
            end += step
        end += -end % 32
    return Shape(type_, tuple(found), end)


def words_of(number: int, count: int) -> list[int]:
    return [number >> 32 * index & WORD for index in range(count)]


def _points(leaf: Value) -> bool:
    return isinstance(leaf, Pointer) and leaf.block is not None


def _narrowed(bits: int, name: str) -> int:
    """As the caller does it: a bfloat is cut, and a half is rounded."""
    return bits >> 16 if name == "bfloat" else convert(FORMATS[name], _FLOAT, bits)


def _bits(element: Type, layout: Layout) -> int:
    # Buffer pointers become several values before instructions are selected.
    if isinstance(element, OtherType) or (
        isinstance(element, PointerType) and layout.bits(element) > 64
    ):
        raise Unchecked(MachineCode.CONVENTION, str(element))
    return layout.bits(element)


def _scalars_and_vectors(type_: Type, layout: Layout) -> Iterator[Type]:
    if isinstance(type_, StructType | ArrayType):
        for member in layout.members(type_):
            yield from _scalars_and_vectors(member, layout)
    else:
        yield type_


def _assembled(type_: Type, scalars: Iterator[int], layout: Layout) -> Value:
    if isinstance(type_, StructType | ArrayType | VectorType):
        return tuple([_assembled(member, scalars, layout) for member in layout.members(type_)])
    return next(scalars)
