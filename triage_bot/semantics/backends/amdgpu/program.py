"""A function's decoded blocks, and the loop that runs a wave through them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from triage_bot.findings.machine import MachineCode
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.backends.amdgpu.decoding import decode
from triage_bot.semantics.backends.amdgpu.memory import CODE, SYMBOL_TABLE, Fault
from triage_bot.semantics.backends.amdgpu.operands import unknown
from triage_bot.semantics.backends.amdgpu.reader import EPILOG, INLINE_ASSEMBLY, Listing
from triage_bot.semantics.backends.amdgpu.subtarget import Subtarget
from triage_bot.semantics.backends.amdgpu.wave import (
    END,
    RETURN,
    TO_EPILOG,
    WORD,
    Instruction,
    Wave,
)
from triage_bot.semantics.backends.interpreted import reached
from triage_bot.semantics.reference import Reference
from triage_bot.semantics.unchecked import Unchecked

_MAX_STEPS = 20_000  # for one wave
_BRANCH = re.compile(r"s_c?branch\w* (\S+)")
_ENDS = ("s_branch ", "s_setpc_b64", "s_set_pc_i64", "s_endpgm", "s_trap 2", EPILOG)
_INDEX_MODE = re.compile(r"s_set_gpr_idx_o(?:n .*gpr_idx\((.*)\)|ff)")
# table@rel32@lo+4   SCRATCH_RSRC_DWORD0, which the loader fills in
_RELOCATION = re.compile(r'(?<= )"?([^\s"@]++)"?@(rel32|gotpcrel32|abs32)@(lo|hi)([-+]\d{1,10})?')
_SCRATCH_BASE = re.compile(r"SCRATCH_RSRC_DWORD[01]$")


class _Block(NamedTuple):
    name: str
    instructions: tuple[Instruction, ...]
    following: tuple[int, ...]
    per_lane: bool  # it has vector instructions, so it only counts as run with a lane active


class Program:
    def __init__(
        self, listing: Listing, target: Subtarget, reference: Reference, *, from_checks: bool
    ) -> None:
        self._from_checks = from_checks
        self.target = target
        self.descriptor = listing.descriptor
        self.inline_assembly: list[str] = []
        self._reference = reference
        self._numbers = {block.name: number for number, block in enumerate(listing.blocks)}
        self._blocks = [
            _Block(
                name,
                tuple(self._decoded(lines)),
                tuple(n for n in self._following(number, lines) if n < len(listing.blocks)),
                not all(line.startswith(("s_", EPILOG)) for line in lines),
            )
            for number, (name, lines) in enumerate(listing.blocks)
        ]

    def reachable(self) -> dict[int, str]:
        """The names of the blocks that hold code, by number."""
        found = reached([0], lambda number: self._blocks[number].following)
        return {n: self._blocks[n].name for n in sorted(found) if self._blocks[n].instructions}

    def run(self, wave: Wave) -> str:
        """How it ended."""
        number = 0
        while number < len(self._blocks):
            block, jump = self._blocks[number], None
            wave.steps += len(block.instructions) + 1
            if wave.steps > _MAX_STEPS:
                raise Unchecked(MachineCode.STOPPED, "steps")
            for text, execute, reads in block.instructions:
                if wave.exec or not block.per_lane:
                    wave.blocks.add(number)
                if wave.loads and reads:
                    wave.check_arrived(reads, text, wave.exec)
                if jump := execute(wave):
                    break
            if jump in (END, RETURN, TO_EPILOG):
                return jump
            number = self._numbers[jump] if jump else number + 1
        if not self._blocks[-1].instructions:
            return TO_EPILOG  # a shader's epilog is appended here
        if self._from_checks:  # FileCheck accepts more code after the last check
            raise Unchecked(Semantic.PARTIAL_CHECKS)
        raise Fault("running past the end of the function")

    def _following(self, number: int, lines: Sequence[str]) -> Iterator[int]:
        for line in lines:
            if branch := _BRANCH.match(line):
                if branch[1] not in self._numbers:
                    raise unknown(branch[1])
                yield self._numbers[branch[1]]
            if line.startswith(_ENDS):
                return
        yield number + 1

    def _decoded(self, lines: Sequence[str]) -> Iterator[Instruction]:
        index_mode, since_pc = "", 0
        for line in lines:
            # s_getpc gives the address of the next instruction. Only short ones follow it.
            since_pc = 0 if line.startswith("s_getpc") else since_pc + 4 + 4 * ("@" in line)
            if line.startswith(INLINE_ASSEMBLY):
                yield self._inline(line.removeprefix(INLINE_ASSEMBLY).strip())
            elif "@" in line and (relocation := _RELOCATION.search(line)):
                yield self._relocated(line, relocation, CODE + since_pc - 4)
            else:
                yield decode(_SCRATCH_BASE.sub("0", line), self.target, index_mode)
            if mode := _INDEX_MODE.match(line):
                index_mode = mode[1] or ""
        if index_mode:  # it would also apply to the next block, or to the caller
            raise unknown("s_set_gpr_idx_on without s_set_gpr_idx_off")

    def _inline(self, text: str) -> Instruction:
        number = len(self.inline_assembly)
        self.inline_assembly.append(text)
        return Instruction(text, lambda wave: wave.inline_assembly(number, text))

    def _relocated(self, line: str, relocation: re.Match[str], place: int) -> Instruction:
        name, kind, half, addend = relocation.groups("0")
        if name not in (symbols := self._reference.addresses):
            raise Unchecked(MachineCode.MISSING_SYMBOL, name)
        address, before, after = symbols[name], line[: relocation.start()], line[relocation.end() :]

        def execute(wave: Wave) -> str | None:
            value = SYMBOL_TABLE + 8 * address if "got" in kind else address + wave.memory.bias
            value += int(addend) - place * ("rel" in kind)
            word = value >> 32 * (half == "hi") & WORD
            return decode(f"{before}{word}{after}", self.target).execute(wave)

        return Instruction(line, execute, decode(f"{before}0{after}", self.target).reads)
