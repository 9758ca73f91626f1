"""Instructions that pick a lane or a register at run time, and those that swap registers."""

from collections.abc import Callable

from triage_bot.semantics.backends.amdgpu.modifiers import VectorOperands
from triage_bot.semantics.backends.amdgpu.operands import (
    Register,
    Type,
    joined,
    register,
    register_named,
    scalar_writer,
    vector_reader,
    write_lanes,
)
from triage_bot.semantics.backends.amdgpu.reader import Statement
from triage_bot.semantics.backends.amdgpu.wave import M0, VCC, VGPR, WORD, Execute, Wave, halves
from triage_bot.semantics.interpreter.values import signed

_B32 = Type("b", 32)


def _read_lane(statement: Statement, operands: VectorOperands) -> Execute:
    """v_readfirstlane takes the first active lane, or lane 0 if there is none."""
    statement.only()
    destination, source, *chosen = statement.operands
    write, row = scalar_writer(destination, 1), register(source, 1, vector=True)
    lane = operands.scalar(chosen[0], _B32) if chosen else lambda wave: (*wave.lanes, 0)[0]

    def execute(wave: Wave) -> None:
        number = lane(wave) % wave.size
        wave.check_arrived(halves(row.numbers), statement.text, 1 << number)
        write(wave, wave.v[row.first][number])

    return execute


def _write_lane(statement: Statement, operands: VectorOperands) -> Execute:
    statement.only()
    destination, *texts = statement.operands
    row = register(destination, 1, vector=True).first
    value, lane = (operands.scalar(text, _B32) for text in texts)

    def execute(wave: Wave) -> None:
        number = lane(wave) % wave.size
        wave.v[row][number] = value(wave)
        wave.lanes_written |= 1 << number

    return execute


def _swap(statement: Statement, operands: VectorOperands) -> Execute:
    statement.only()
    type_ = Type.named(statement.opcode[-3:])
    reads = operands.sources(statement.operands, (type_, type_))
    writes = [operands.destination(text, type_, keeps=True) for text in statement.operands]

    def execute(wave: Wave) -> None:
        for write, values in zip(reversed(writes), [read(wave) for read in reads], strict=True):
            write(wave, values)

    return execute


def _moved(place: Register, by: int) -> Register:
    """The sum wraps, so a negative index works. One that is out of range gives s0 or v0."""
    start, size = (VGPR, 256) if place.is_vector else (0, VCC)
    number = (place.first - start + signed(by, 32)) % 256
    return place._replace(first=start + (number if number + place.words <= size else 0))


def _relative_move(statement: Statement, operands: VectorOperands) -> Execute:
    """M0 is added to the number of the source (movrels) or the destination (movreld)."""
    to_source = "movrels" in statement.opcode
    return move(statement, operands, lambda wave: ("SRC0" if to_source else "DST", wave.s[M0]))


def move(
    statement: Statement, operands: VectorOperands, index: Callable[[Wave], tuple[str, int]]
) -> Execute:
    statement.only()
    vector, type_ = statement.opcode[0] == "v", Type("b", 64 if "b64" in statement.opcode else 32)
    destination_text, source_text = statement.operands
    destination = register(destination_text, type_.words, vector=vector)
    source = register_named(source_text)
    indexable = source if source and source.is_vector == vector else None
    fixed = None if indexable else operands.scalar(source_text, type_)

    def execute(wave: Wave) -> None:
        which, by = index(wave)
        target = _moved(destination, by * (which == "DST"))
        if fixed:
            values = [fixed(wave)] * (len(wave.lanes) if vector else 1)
        else:
            assert indexable
            read = _moved(indexable, by * (which == "SRC0"))
            wave.check_arrived(halves(read.numbers), statement.text, wave.exec)
            values = (
                vector_reader(read)(wave) if vector else [joined([wave.s[n] for n in read.numbers])]
            )
        if vector:
            write_lanes(wave, target, wave.lanes, values)
        else:
            for offset, number in enumerate(target.numbers):
                wave.s[number] = values[0] >> 32 * offset & WORD

    return execute


INDEXED: dict[str, Callable[[Statement, VectorOperands], Execute]] = {
    "v_readfirstlane_b32": _read_lane,
    "v_readlane_b32": _read_lane,
    "v_writelane_b32": _write_lane,
    **dict.fromkeys(("v_movreld_b32_e32", "v_movrels_b32_e32"), _relative_move),
    **{f"s_movrel{side}_b{bits}": _relative_move for side in "sd" for bits in (32, 64)},
    **dict.fromkeys(("v_swap_b32", "v_swap_b16"), _swap),
}
