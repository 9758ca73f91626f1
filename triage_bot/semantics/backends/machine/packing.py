"""Values as the bytes of a scalar or a vector."""

from collections.abc import Collection, Iterator
from typing import Literal

from triage_bot.semantics.interpreter.values import Pointer, Value
from triage_bot.semantics.ir.layout import Layout
from triage_bot.semantics.ir.types import ArrayType, StructType, Type, VectorType, scalar


def pack(value: Value, type_: Type, layout: Layout) -> bytes:
    """`type_` has lanes of whole bytes."""
    size = layout.store_size(scalar(type_))
    lanes = value if isinstance(value, tuple) else (value,)
    order = _order(layout)
    numbers = [lane if lane.__class__ is int else bits_of(lane) for lane in lanes]
    return b"".join([number.to_bytes(size, order) for number in numbers])


def unpack(data: bytes, type_: Type, layout: Layout) -> Value:
    size = layout.store_size(scalar(type_))
    if not isinstance(type_, VectorType):
        return int.from_bytes(data[:size], _order(layout))
    starts, order = range(0, size * layout.lanes(type_), size), _order(layout)
    return tuple([int.from_bytes(data[at : at + size], order) for at in starts])


def _order(layout: Layout) -> Literal["little", "big"]:
    return "big" if layout.big_endian else "little"


def assemble(type_: Type, parts: Iterator[Value]) -> Value:
    """A value from its scalars and vectors, in their order. Void has none."""
    if isinstance(type_, StructType):
        return tuple(assemble(field, parts) for field in type_.fields)
    if isinstance(type_, ArrayType):
        return tuple(assemble(type_.element, parts) for _ in range(type_.count))
    return next(parts, None)


def bits_of(value: Value) -> int:
    """Zero will do for poison and undef, which a `returned` argument can hand back."""
    if isinstance(value, Pointer):
        return value.address
    return value if isinstance(value, int) else 0


def extended(value: int, bits: int, attributes: Collection[str], to: int) -> int:
    negative = "signext" in attributes and value >> bits - 1
    return value | (1 << to) - (1 << bits) if negative else value
