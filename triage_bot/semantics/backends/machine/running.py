"""Runs one program on the trials of some of its functions."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from signal import SIGILL

from triage_bot.findings.machine import MachineCode
from triage_bot.records.execution import Command, Execution
from triage_bot.semantics.backends.machine import coverage, tools
from triage_bot.semantics.backends.machine.exchange import Exchange
from triage_bot.semantics.backends.machine.program import Program
from triage_bot.semantics.backends.machine.script import Report, Script
from triage_bot.semantics.candidate import Observation, Subject
from triage_bot.semantics.unchecked import Unchecked

_SECONDS = 60
# qemu reserves 4 GiB of addresses for a 32-bit program, which the sandbox grants only on request.
_START = 'ulimit -S -v "$(ulimit -H -v)"; exec "$@" <script'

Observations = list[Observation | Unchecked]


class Run:
    """One process, with a child for each subject. They all have one length of vector registers."""

    def __init__(
        self, program: Program, subjects: Sequence[Subject], emulator: Path | None
    ) -> None:
        self._program = program
        self.subjects = subjects
        self._emulator = emulator
        numbers = count()
        self._exchanges = [
            [Exchange(program, each.name, trial, next(numbers)) for trial in each.trials]
            for each in subjects
        ]
        self._watched = program.watched
        self._logged = {
            block: program.block_addresses[block]
            for each in (() if program.abi.mark else subjects)
            for block in program.entries[each.name].blocks or ()
            if block in program.block_addresses
        }

    def command(self) -> Command:
        program, children = self._program, []
        callers, marks = program.callers, len(self._watched) if program.abi.mark else 0
        for subject, exchanges in zip(self.subjects, self._exchanges, strict=True):
            caller = callers[program.entries[subject.name].signature]
            steps = (each.steps(caller, marks, logged=bool(self._logged)) for each in exchanges)
            children.append(b"".join(step for own in steps for step in own))
        return Command(
            ("sh", "-c", _START, "sh", *self._emulation(), "./program"),
            files={"program": program.binary, "script": Script(program.abi).whole(children)},
            seconds=_SECONDS + len(children),
        )

    @property
    def unanswered(self) -> bool:
        """Whether a call of libm was missing from its table, so that the command must run again."""
        return any(each.unanswered for own in self._exchanges for each in own)

    def observations(self, execution: Execution) -> Iterator[Observations]:
        """For each subject."""
        children = Script(self._program.abi).reports(execution.stdout)
        logged = coverage.blocks_by_call(execution.stderr, self._logged) if self._logged else {}
        for subject, exchanges in zip(self.subjects, self._exchanges, strict=True):
            reports = next(children, None)
            if execution.status == -SIGILL:  # in the driver, which has the RUN line's features too
                yield [Unchecked(MachineCode.ILLEGAL_INSTRUCTION)]
            elif reports is not None:
                yield list(self._observed(subject, exchanges, iter(reports), logged))
            elif execution.stopped:
                yield [Unchecked(MachineCode.STOPPED, execution.stopped)]
            else:
                yield [Unchecked(MachineCode.NOT_RUN)]

    def _observed(
        self,
        subject: Subject,
        exchanges: Sequence[Exchange],
        reports: Iterator[Report],
        logged: Mapping[int, set[int]],
    ) -> Iterator[Observation | Unchecked]:
        own = (self._program.entries[subject.name].blocks or {}).keys()
        places = [(index, block) for index, block in enumerate(self._watched) if block in own]
        for exchange in exchanges:
            try:
                observation, marks = exchange.observe(reports)
            except Unchecked as error:
                yield error
                return
            marked = {block for index, block in places if marks[index : index + 1] == b"\1"}
            ran = own if len(own) == 1 else marked | logged.get(exchange.number, set()) & own
            observation.outcome.blocks.update(ran)
            yield observation
            if observation.outcome.undefined:
                return

    def _emulation(self) -> tuple[str, ...]:
        if not self._emulator:
            return ()
        abi, bits = self._program.abi, self.subjects[0].vector_bits
        cpu = abi.old_cpu if abi.old_cpu and tools.is_old(self._emulator) else abi.cpu
        log = coverage.options(self._logged.values()) if self._logged else ()
        return str(self._emulator), "-cpu", cpu.format(bits=bits, bytes=bits // 8), *log
