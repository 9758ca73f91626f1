"""Loads and stores: scalar, buffer, flat, global, scratch and LDS."""

import re
from collections.abc import Callable
from typing import NamedTuple

from triage_bot.semantics.backends.amdgpu.memory import Fault, Space
from triage_bot.semantics.backends.amdgpu.operands import (
    Operands,
    Read,
    Register,
    Type,
    integer,
    register,
    register_named,
    scalar_writer,
    write_lanes,
)
from triage_bot.semantics.backends.amdgpu.reader import Statement
from triage_bot.semantics.backends.amdgpu.subtarget import Subtarget
from triage_bot.semantics.backends.amdgpu.wave import M0, WORD, Counter, Execute, Load, Wave, halves
from triage_bot.semantics.interpreter.values import signed

# global_load_d16_hi_u8   buffer_store_short_d16_hi   ds_read2st64_b32   ds_store_2addr_b64
ACCESS = re.compile(
    r"(?P<unit>s|buffer|flat|global|scratch|ds)_(?P<verb>load|store|read|write)"
    r"(?P<two>2|_2addr)?(?P<stride>st64|_stride64)?"
    r"(?P<before>_d16(?:_hi)?)?_(?P<data>[a-z]+\d*)(?P<after>_d16(?:_hi)?)?"
)
ADD_TID = 1 << 23  # in a buffer descriptor's last word: each lane has memory of its own

_DATA = {
    "dword": "b32", "dwordx2": "b64", "dwordx3": "b96", "dwordx4": "b128", "dwordx8": "b256",
    "dwordx16": "b512", "short": "b16", "ushort": "u16", "sshort": "i16", "byte": "b8",
    "ubyte": "u8", "sbyte": "i8",
    **{f"b{bits}": f"b{bits}" for bits in (8, 16, 32, 64, 96, 128, 256, 512)},
    **{name: name for name in ("u8", "i8", "u16", "i16")},
}  # fmt: skip
# With one wave, these change no value.
_CACHE_POLICY = ("glc", "slc", "dlc", "scc", "nt", "sc0", "sc1", "th", "scope", "nv")
_B32, _B64 = Type("b", 32), Type("b", 64)
_ADDRESS_MASK = (1 << 64) - 1
_DATA_FORMAT = 0xF << 15  # up to gfx9, a descriptor without one stands for no buffer

# Each active lane's address. One that is out of a buffer's range reads zero and writes nothing.
Addresses = Callable[[Wave], tuple[Space, list[int | None]]]


class _Data(NamedTuple):
    type: Type
    half: str  # "l" or "h", if it is half of a register


def access(
    statement: Statement, parts: re.Match[str], operands: Operands, target: Subtarget
) -> Execute:
    if parts["data"] not in _DATA or (parts["two"] and parts["unit"] != "ds"):
        raise statement.unknown()
    unit, loads = parts["unit"], parts["verb"] in ("load", "read")
    d16 = parts["before"] or parts["after"] or ""
    data = _Data(Type.named(_DATA[parts["data"]]), "h" if "hi" in d16 else "l" if d16 else "")
    texts = list(statement.operands)
    if unit == "s":
        if not loads:
            raise statement.unknown()
        return _scalar_load(statement, data.type, operands, target)
    # Only a buffer store names its data first.
    first = 0 if loads or unit == "buffer" else 1
    registers = [texts.pop(first) for _ in range(2 if parts["two"] and not loads else 1)]
    if unit == "ds":
        (address,) = texts
        places = _lds(statement, parts, data.type, operands.vector(address, _B32), target)
    else:
        places = [_ADDRESSING[unit](statement, texts, operands, target)]
    counter = Counter.LDS if unit == "ds" else Counter.VECTOR
    if loads:
        destination = register(registers[0], data.type.words * len(places), vector=True)
        return _load(statement.text, destination, data, places, counter, flat=unit == "flat")
    used = range(16 * (data.half == "h"), 32)[: data.type.bits] if data.type.bits < 32 else None
    values = [operands.vector(each, data.type, used) for each in registers]
    counters = [Counter.LDS] * (unit in ("ds", "flat"))
    # From gfx10 on, the other stores have a counter of their own.
    counters += [Counter.VECTOR] * (unit != "ds" and target.generation < 10)
    return _store(values, data, places, counters)


def _offset(statement: Statement, name: str = "offset") -> int:
    return integer(statement.modifiers.get(name, "0"))


def _extended(value: int, type_: Type) -> int:
    return signed(value, type_.bits) if type_.kind == "i" else value


def _scalar_load(
    statement: Statement, type_: Type, operands: Operands, target: Subtarget
) -> Execute:
    statement.only("offset", *_CACHE_POLICY)
    destination, base_text, offset_text = statement.operands
    base, write = operands.scalar(base_text, _B64), scalar_writer(destination, type_.words)
    filled = halves(register(destination, type_.words, vector=False).numbers)
    fixed, size = _offset(statement), type_.bits // 8
    if not register_named(offset_text) and offset_text != "null":
        fixed, offset_text = integer(offset_text) * (4 if target.generation < 8 else 1), "0"
    offset = operands.scalar(offset_text, _B32)

    def execute(wave: Wave) -> None:
        address = base(wave) + offset(wave) + fixed & _ADDRESS_MASK & -min(size, 4)
        try:
            value = _extended(wave.memory.load_uniform(address, size), type_)
        except Fault:
            if wave.exec:
                raise
            value = 0  # no lane takes this path, and the compiler leaves out short jumps over it
        wave.issue(Load(statement.text, filled, -1, {Counter.SCALAR}, lambda: write(wave, value)))

    return execute


def _load(
    text: str,
    destination: Register,
    data: _Data,
    places: list[Addresses],
    counter: Counter,
    *,
    flat: bool,
) -> Execute:
    type_, high = data.type, data.half == "h"
    size, filled, kept = type_.bits // 8, halves(destination.numbers), 0
    if data.half:
        filled, kept = frozenset({2 * destination.first + high}), WORD ^ 0xFFFF << 16 * high

    def execute(wave: Wave) -> None:
        lanes, load = wave.lanes, wave.memory.load
        values = [0] * len(lanes)
        for number, place in enumerate(places):
            space, addresses = place(wave)
            shift = type_.bits * number + 16 * high
            for index, (lane, address) in enumerate(zip(lanes, addresses, strict=True)):
                if address is not None:
                    values[index] |= _extended(load(lane, space, address, size), type_) << shift
        counters = {counter, Counter.LDS} if flat and wave.flat_may_be_lds else {counter}
        if flat and not wave.flat_may_be_lds:
            wave.count(Counter.LDS)

        def arrive() -> None:
            write_lanes(wave, destination, lanes, values, kept)

        wave.issue(Load(text, filled, wave.exec, counters, arrive))

    return execute


def _store(
    sources: list[Read], data: _Data, places: list[Addresses], counters: list[Counter]
) -> Execute:
    size, shift, mask = data.type.bits // 8, 16 * (data.half == "h"), data.type.mask

    def execute(wave: Wave) -> None:
        for read, place in zip(sources, places, strict=True):
            space, addresses = place(wave)
            for lane, address, value in zip(wave.lanes, addresses, read(wave), strict=True):
                if address is not None:
                    wave.memory.store(lane, space, address, size, value >> shift & mask)
        for counter in counters:
            wave.count(counter)

    return execute


def _lds(
    statement: Statement, parts: re.Match[str], type_: Type, base: Read, target: Subtarget
) -> list[Addresses]:
    def at(offset: int) -> Addresses:
        def addresses(wave: Wave) -> tuple[Space, list[int | None]]:
            limit = wave.s[M0] if target.generation < 9 else WORD
            found = (address + offset & WORD for address in base(wave))
            return Space.LDS, [address if address < limit else None for address in found]

        return addresses

    if not parts["two"]:
        statement.only("offset")
        return [at(_offset(statement))]
    statement.only("offset0", "offset1")
    unit = type_.bits // 8 * (64 if parts["stride"] else 1)
    return [at(unit * _offset(statement, name)) for name in ("offset0", "offset1")]


def _flat(statement: Statement, texts: list[str], operands: Operands, _: Subtarget) -> Addresses:
    """Also global_*. With a scalar base, the vector register is an unsigned offset."""
    statement.only("offset", *_CACHE_POLICY)
    vector_text, base_text = texts if len(texts) > 1 else (*texts, "off")
    vector = operands.vector(vector_text, _B64 if base_text == "off" else _B32)
    base, offset = operands.scalar(base_text, _B64), _offset(statement)

    def addresses(wave: Wave) -> tuple[Space, list[int | None]]:
        start = base(wave) + offset
        return Space.GLOBAL, [start + each & _ADDRESS_MASK for each in vector(wave)]

    return addresses


def _scratch(statement: Statement, texts: list[str], operands: Operands, _: Subtarget) -> Addresses:
    statement.only("offset", *_CACHE_POLICY)
    vector_text, base_text = texts
    vector, base = operands.vector(vector_text, _B32), operands.scalar(base_text, _B32)
    offset = _offset(statement)
    return lambda wave: (Space.PRIVATE, [base(wave) + offset + v & WORD for v in vector(wave)])


def _buffer(
    statement: Statement, texts: list[str], operands: Operands, target: Subtarget
) -> Addresses:
    statement.only("offset", "offen", "addr64", *_CACHE_POLICY)
    vector_text, descriptor_text, scalar_text = texts
    wide = "addr64" in statement.modifiers
    if (vector_text == "off") == (wide or "offen" in statement.modifiers):
        raise statement.unknown(vector_text)
    vector = operands.vector(vector_text, _B64 if wide else _B32)
    descriptor = operands.scalar(descriptor_text, Type("b", 128))
    scalar, offset = operands.scalar(scalar_text, _B32), _offset(statement)

    def addresses(wave: Wave) -> tuple[Space, list[int | None]]:
        words, within = descriptor(wave), [each + offset for each in vector(wave)]
        base, records, flags = words % (1 << 48), words >> 64 & WORD, words >> 96
        if flags & ADD_TID and not wide:  # the scalar offset counts the bytes of all lanes
            start, rest = divmod(scalar(wave), wave.size)
            if rest and within:
                raise Fault("a scratch offset that is no multiple of the wave's size")
            return Space.PRIVATE, [start + each & WORD for each in within]
        if within and wide and words >> 48 & 0xFFFF:  # llc puts a negative offset in the base
            raise statement.unknown("stride")
        if within and (flags & ADD_TID or flags >> 30 or words >> 48 & 0xFFFF):
            raise Fault("a buffer descriptor that does not describe plain memory")
        if target.generation < 10 and not flags & _DATA_FORMAT:
            return Space.GLOBAL, [None] * len(within)
        start = base + scalar(wave)
        return Space.GLOBAL, [
            start + each & _ADDRESS_MASK if wide or each < records else None for each in within
        ]

    return addresses


_ADDRESSING: dict[str, Callable[[Statement, list[str], Operands, Subtarget], Addresses]] = {
    "global": _flat,
    "buffer": _buffer,
    "flat": _flat,
    "scratch": _scratch,
}
