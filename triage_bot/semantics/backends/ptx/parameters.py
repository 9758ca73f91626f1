"""How arguments and results lie in PTX's parameter space."""

from collections.abc import Iterator

from triage_bot.findings.machine import MachineCode
from triage_bot.semantics.backends.machine.packing import assemble, extended, pack, unpack
from triage_bot.semantics.backends.ptx.thread import Thread
from triage_bot.semantics.interpreter.values import Value, leaves
from triage_bot.semantics.ir.layout import Layout
from triage_bot.semantics.ir.syntax import Attributes
from triage_bot.semantics.ir.types import (
    ArrayType,
    IntType,
    OtherType,
    StructType,
    Type,
    VectorType,
    scalar,
)
from triage_bot.semantics.unchecked import Unchecked

_PROMOTED = 32  # a narrower integer is passed in this many bits


def write(
    thread: Thread, address: int, value: Value, type_: Type, attributes: Attributes, layout: Layout
) -> None:
    """Padding is left as garbage, and so are the upper bits of an integer that is not extended."""
    if isinstance(type_, IntType) and attributes.keys() & {"signext", "zeroext"}:
        wide = IntType(_promoted(type_.bits))
        value, type_ = extended(value or 0, type_.bits, attributes, wide.bits), wide
    scalars = leaves(value)
    for offset, part in _parts(type_, 0, layout):
        lanes = tuple(next(scalars) for _ in range(layout.lanes(part)))
        thread.store(address + offset, pack(lanes, part, layout))


def read(thread: Thread, address: int, type_: Type, layout: Layout) -> Value:
    def part_at(offset: int, part: Type) -> Value:
        value = unpack(thread.load(address + offset, layout.store_size(part)), part, layout)
        return value if isinstance(value, tuple) else value % 2 ** layout.bits(part)

    return assemble(type_, (part_at(*each) for each in _parts(type_, 0, layout)))


def is_extended(thread: Thread, address: int, type_: Type, attributes: Attributes) -> bool:
    """Whether the value at the address keeps the promise of `signext` or `zeroext`, if any."""
    promised = attributes.keys() & {"signext", "zeroext"}
    if not (promised and isinstance(type_, IntType) and type_.bits < _PROMOTED):
        return True
    stored = int.from_bytes(thread.load(address, _PROMOTED // 8), "little")
    return stored == extended(stored % 2**type_.bits, type_.bits, attributes, _PROMOTED)


def value_offsets(type_: Type, layout: Layout) -> Iterator[int]:
    """Those of all bytes but padding."""
    for offset, part in _parts(type_, 0, layout):
        yield from range(offset, offset + layout.store_size(part))


def _promoted(bits: int) -> int:
    return max(_PROMOTED, 1 << (bits - 1).bit_length())


def _parts(type_: Type, offset: int, layout: Layout) -> Iterator[tuple[int, Type]]:
    if isinstance(type_, StructType | ArrayType):
        for member, at in zip(layout.members(type_), layout.offsets(type_), strict=False):
            yield from _parts(member, offset + at, layout)
    elif isinstance(scalar(type_), OtherType) or (
        # The back end does not pack such lanes as memory does.
        isinstance(type_, VectorType) and layout.bits(type_.element) not in (8, 16, 32, 64, 128)
    ):
        raise Unchecked(MachineCode.CONVENTION, str(type_))
    else:
        yield offset, type_
