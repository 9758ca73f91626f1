"""Values as bytes in memory, and as the lanes of another type."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from triage_bot.semantics.interpreter.run import Note
from triage_bot.semantics.interpreter.state import MAY_CHOOSE, State
from triage_bot.semantics.interpreter.values import (
    UNDEF,
    UNKNOWN,
    Byte,
    Inconclusive,
    Operation,
    Part,
    Pointer,
    Raw,
    Storage,
    Value,
)
from triage_bot.semantics.ir.layout import Layout
from triage_bot.semantics.ir.types import (
    ByteType,
    IntType,
    PointerType,
    Type,
    VectorType,
    scalar,
)

Encoder = Callable[[Value], list[Byte]]
Decoder = Callable[[Sequence[Byte]], Value]


class Codec:
    """With `provenance`, a stored pointer stays a pointer. Machine code has only addresses."""

    def __init__(
        self,
        layout: Layout,
        state: State,
        pointer_at: Callable[[int], Pointer] = Pointer,
        *,
        provenance: bool = False,
    ) -> None:
        self._layout = layout
        self._state = state
        self._pointer_at = pointer_at
        self._provenance = provenance
        self._order: Literal["big", "little"] = "big" if layout.big_endian else "little"
        self._encoders: dict[Type, Encoder] = {}
        self._decoders: dict[Type, Decoder] = {}

    def address_of(self, pointer: Pointer) -> Value:
        """Remembers the pointer, for when the address becomes one again."""
        if pointer.block:
            self._state.exposed[pointer.address] = pointer
            if pointer.block.storage is Storage.LOCAL:
                return self._state.approximately(pointer.address, Note.SAW_AN_ADDRESS)
        return pointer.address

    def encoder(self, type_: Type) -> Encoder:
        if type_ not in self._encoders:
            self._encoders[type_] = self._encoder(type_)
        return self._encoders[type_]

    def decoder(self, type_: Type) -> Decoder:
        if type_ not in self._decoders:
            self._decoders[type_] = self._decoder(type_)
        return self._decoders[type_]

    def bitcast(self, old: Type, new: Type) -> Operation:
        """Poison spreads only to the lanes that it overlaps."""
        if any(self._keeps_bytes(scalar(type_)) for type_ in (old, new)):
            encode, decode = self.encoder(old), self.decoder(new)
            return lambda value: decode(encode(value))
        if scalar(old) == scalar(new):
            convert: Operation = tuple
        else:
            convert = self._regroup(scalar(old), scalar(new))
        listed, vector = isinstance(old, VectorType), isinstance(new, VectorType)

        bytewise = not any(self._layout.bits(scalar(type_)) % 8 for type_ in (old, new))

        def cast(value: Value) -> Value:
            if bytewise and listed and UNDEF in value:
                return self.decoder(new)(self.encoder(old)(value))
            lanes = convert(value if listed else (value,))
            return lanes if vector else lanes[0]

        return cast

    def _regroup(self, old: Type, new: Type) -> Operation:
        old_bits, new_bits = self._layout.bits(old), self._layout.bits(new)
        step = -1 if self._layout.big_endian else 1
        old_mask, new_mask, state = (1 << old_bits) - 1, (1 << new_bits) - 1, self._state

        def regroup(lanes: Sequence[Value]) -> tuple[Value, ...]:
            whole = poison = unknown = undef = 0
            for index, lane in enumerate(lanes[::step]):
                shift = index * old_bits
                if lane.__class__ is not int:
                    undef |= old_mask << shift if lane is UNDEF else 0
                    if lane is not UNDEF or old_bits % new_bits:
                        lane = state.settle(lane, old, harmless=True)
                    poison |= old_mask << shift if lane is None else 0
                    unknown |= old_mask << shift if lane is UNKNOWN else 0
                whole |= lane << shift if lane.__class__ is int else 0
            result: list[Value] = []
            for shift in range(0, len(lanes) * old_bits, new_bits):
                if poison >> shift & new_mask:
                    result.append(None)
                elif undef >> shift & new_mask == new_mask:
                    result.append(UNDEF)
                else:
                    result.append(
                        UNKNOWN if unknown >> shift & new_mask else whole >> shift & new_mask
                    )
            return tuple(result[::step])

        return regroup

    def _keeps_bytes(self, type_: Type) -> bool:
        return isinstance(type_, ByteType) and not type_.bits % 8

    def _packed(self, type_: Type) -> IntType | None:
        """The integer that holds a vector whose lanes are not whole bytes."""
        if isinstance(type_, VectorType) and self._layout.bits(type_.element) % 8:
            return IntType(self._layout.bits(type_))
        return None

    def _spans(self, type_: Type) -> list[tuple[Type, slice]]:
        members = self._layout.members(type_)
        sizes = [self._layout.store_size(member) for member in members]
        if isinstance(type_, VectorType):
            starts = [index * size for index, size in enumerate(sizes)]
        else:
            starts = self._layout.offsets(type_)
        return [(m, slice(s, s + n)) for m, s, n in zip(members, starts, sizes, strict=True)]

    def _encoder(self, type_: Type) -> Encoder:
        size = self._layout.store_size(type_)
        if packed := self._packed(type_):
            pack, encode_packed = self.bitcast(type_, packed), self.encoder(packed)
            return lambda value: encode_packed(pack(value))
        if self._layout.is_aggregate(type_) or isinstance(type_, VectorType):
            parts = [(self.encoder(member), span) for member, span in self._spans(type_)]

            def encode_members(value: Value) -> list[Byte]:
                data: list[Byte] = [UNDEF] * size
                for (encode, span), member in zip(parts, value, strict=True):
                    data[span] = encode(member)
                return data

            return encode_members
        padded, order = self._state.source and self._layout.bits(type_) % 8, self._order

        def encode(value: Value) -> list[Byte]:
            if value.__class__ is Pointer:
                if self._provenance and (value.block or value.address):
                    return [Part(value, type_, index) for index in range(size)]
                value = self.address_of(value)
                value = value if value is UNKNOWN else value % (1 << 8 * size)
            elif value.__class__ is Raw:
                return list(value.data)
            if value.__class__ is int and not padded:
                return list(value.to_bytes(size, order))
            if value is None or value is UNDEF or value is UNKNOWN:
                return [value] * size
            return [Part(value, type_, index) for index in range(size)]

        return encode

    def _decoder(self, type_: Type) -> Decoder:
        if packed := self._packed(type_):
            unpack, decode_packed = self.bitcast(packed, type_), self.decoder(packed)
            return lambda data: unpack(decode_packed(data))
        if self._layout.is_aggregate(type_) or isinstance(type_, VectorType):
            parts = [(self.decoder(member), span) for member, span in self._spans(type_)]
            return lambda data: tuple([decode(data[span]) for decode, span in parts])
        bits, is_pointer, order = (
            self._layout.bits(type_),
            isinstance(type_, PointerType),
            self._order,
        )

        def decode(data: Sequence[Byte]) -> Value:
            try:
                number = int.from_bytes(data, order)
            except TypeError:
                return self._decode_open(type_, data)
            if number >> bits:
                if self._state.source:
                    raise Inconclusive(MAY_CHOOSE)  # LangRef: undefined, unless stored as such
                number %= 1 << bits
            return self._pointer_at(number) if is_pointer else number

        return decode

    def _decode_open(self, type_: Type, data: Sequence[Byte]) -> Value:
        first = data[0]
        if first.__class__ is Part and first.type == type_ and is_whole(data):
            return first.value
        if (first is UNDEF or first is None) and all(byte is first for byte in data):
            return first
        whole_bytes = isinstance(type_, IntType) and not type_.bits % 8
        partly_undef = whole_bytes and all(b is UNDEF or b.__class__ is int for b in data)
        if partly_undef or self._keeps_bytes(type_):
            return Raw(tuple(data), partial(self._settled, type_))
        return self._settled(type_, data)

    def _settled(self, type_: Type, data: Sequence[Byte]) -> Value:
        if any(byte is None for byte in data):
            return None
        if any(byte is UNDEF for byte in data):  # one choice for them all
            chosen = self._state.settle(UNDEF, IntType(8 * len(data)), harmless=True)
            if chosen is UNKNOWN:
                return UNKNOWN
            pairs = zip(data, chosen.to_bytes(len(data), self._order), strict=True)
            data = [other if byte is UNDEF else byte for byte, other in pairs]
        settled = [self._settle(byte) for byte in data]
        return UNKNOWN if UNKNOWN in settled else self.decoder(type_)(settled)

    def _settle(self, byte: Byte) -> Byte:
        if byte.__class__ is not Part:
            return byte
        value = self._state.settle(byte.value, byte.type, harmless=True)
        if value.__class__ is Pointer:
            value = self.address_of(value)
        elif self._layout.bits(byte.type) % 8:
            value = self._state.approximately(value)  # the padding may hold anything
        if value is UNKNOWN:
            return value
        size = self._layout.store_size(byte.type)
        return (value % (1 << 8 * size)).to_bytes(size, self._order)[byte.index]


def is_whole(data: Sequence[Byte]) -> bool:
    """Whether the bytes are the Parts of one value, in order from its first."""
    return all(
        byte.__class__ is Part and byte.index == index and byte.value is data[0].value
        for index, byte in enumerate(data)
    )


def plain_bytes(data: Sequence[Byte], layout: Layout) -> bytes:
    """Padding, poison and undef are zero."""
    order: Literal["big", "little"] = "big" if layout.big_endian else "little"

    def plain(byte: Byte) -> int:
        if isinstance(byte, Part) and isinstance(byte.value, int):
            return byte.value.to_bytes(layout.store_size(byte.type), order)[byte.index]
        return byte if isinstance(byte, int) else 0

    return bytes([byte if byte.__class__ is int else plain(byte) for byte in data])


def to_bytes(value: Value, type_: Type, layout: Layout) -> bytes:
    return plain_bytes(Codec(layout, State(source=False)).encoder(type_)(value), layout)


def from_bytes(data: bytes, type_: Type, layout: Layout) -> Value:
    return Codec(layout, State(source=False)).decoder(type_)(data[: layout.store_size(type_)])
