"""What a new name or a new place may break in AMDGPU code, though every value stays the same.

The rules are those of GCNHazardRecognizer.cpp and AMDGPUWaitSGPRHazards.cpp.
"""

import re
from collections.abc import Iterator, Sequence

from triage_bot.targets.amdgpu.operands import STORE, is_known, is_numbered, is_vector, registers
from triage_bot.targets.lines import Line
from triage_bot.targets.steps import MEMORY, Step

# With these, the compiler pads by the distance between instructions.
_PADDED = (
    r"_dpp|_sdwa|lane_|mfma|wmma|_dot\d|accvgpr|div_fmas|op_sel:|_sel:|mix(?:lo|hi)|\bm0\b|xcnt"
    r"|^[vs]_(?:rcp|rsq|sqrt|exp|log|sin|cos|cvt_(?:scale|sr)|ashr_pk)|^s_buffer_load"
)
_LONGEST_HAZARD = 6  # wait states, after a vector instruction writes a scalar register
_SHIFT_AMOUNT = r"v_[la]sh[lr]rev_[bi]64 \S++ v(\d{1,3}),"  # v_lshlrev_b64 v[0:1], v7, v[2:3]


def may_be_reordered(
    lines: Sequence[Line], steps: Sequence[Step], pending: Sequence[frozenset[str]]
) -> bool:
    """One block under one mask, where nothing overwrites what memory may yet read."""
    stored, addresses = set[str](), set[str]()
    for line, own, loads in zip(lines, steps, pending, strict=True):
        known = is_known(line) or line.opcode in ("s_delay_alu", "s_clause")
        if not (known or line.code.startswith(";;#ASM")) or re.search(_PADDED, line.code):
            return False
        read = set(filter(is_numbered, own.reads)) if MEMORY in own.reads else set()
        # With XNACK a clause of loads may be replayed, so none may overwrite its own address.
        addresses = addresses | read if loads else set()
        if "exec" in own.writes or any(n in stored or n in addresses for n in own.writes):
            return False
        (stored if re.match(STORE, line.code) else addresses).update(read)
    return True


def distances(lines: Sequence[Line], steps: Sequence[Step]) -> Iterator[str]:
    """How far each line is from the vector instructions that wrote its scalar operands.

    Also whether it is in a clause, which may hold only one kind of instruction.
    """
    written: dict[str, int] = {}
    index, clause_end = 0, -1
    for line, own in zip(lines, steps, strict=True):
        gaps = (index - written[name] for name in own.reads if name in written)
        yield f"{[min(gap, _LONGEST_HAZARD + 1) for gap in gaps]} {index <= clause_end}"
        if clause := re.fullmatch(r"s_clause 0x([\da-f]{1,2})", line.code):
            clause_end = index + int(clause[1], 16) + 1
        if line.code.startswith("v_"):
            written.update((name, index) for name in own.writes if not is_vector(name))
        index += not line.code.startswith(";")


def of_names(cpu: str, lines: Sequence[Line], steps: Sequence[Step]) -> Iterator[str]:
    """For each line, the hazards that come of which registers it has."""
    read_by_vector: set[str] = set()
    for line, own in zip(lines, steps, strict=True):
        found = []
        # gfx90a misreads an amount from the last register of a block of eight.
        if cpu == "90a" and (amount := re.match(_SHIFT_AMOUNT, line.code)):
            found.append(int(amount[1]) % 8 == 7)
        if re.match(r"1[1-9]", cpu):
            if re.match(r"v_mad_[iu]64", line.code):  # Its result may not overlap an operand.
                result, _, operands = line.code.partition(", ")
                found.append(set(registers(result)).isdisjoint(registers(operands)))
            # Writing a scalar register that a vector instruction has read needs a wait.
            found.append(read_by_vector.isdisjoint(own.writes))
            if line.code.startswith("v_"):
                read_by_vector.update(name for name in own.reads if not is_vector(name))
        yield str(found)
