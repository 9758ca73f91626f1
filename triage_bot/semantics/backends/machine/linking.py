"""Sorts the functions of one assembly file into programs, and runs them."""

import re
from collections.abc import Mapping, Sequence, Set
from pathlib import Path

from triage_bot.filecheck.shell import Invocation
from triage_bot.findings.machine import MachineCode
from triage_bot.findings.semantics import Semantic
from triage_bot.records.execution import Executor
from triage_bot.records.triage import Method
from triage_bot.semantics.backends.machine import library, tools
from triage_bot.semantics.backends.machine.assembly import Assembly
from triage_bot.semantics.backends.machine.darwin import is_darwin
from triage_bot.semantics.backends.machine.options import (
    abi_attributes,
    driver_options,
    vector_lengths,
)
from triage_bot.semantics.backends.machine.program import Entry, Program, build
from triage_bot.semantics.backends.machine.refusals import (
    refuse_code,
    refuse_extensions,
)
from triage_bot.semantics.backends.machine.running import Observations, Run
from triage_bot.semantics.backends.machine.signature import Signature, signature_of, stub_signature
from triage_bot.semantics.backends.machine.source import direct_calls
from triage_bot.semantics.candidate import Subject
from triage_bot.semantics.interpreter.world import arena_addresses
from triage_bot.semantics.ir.layout import Layout
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Attributes, Function
from triage_bot.semantics.unchecked import Unchecked
from triage_bot.targets.abis.abi import Abi

_MAX_PROGRAMS = 12  # for one RUN line
_LIBM_ROUNDS = 4  # one more than the calls of libm that may feed each other
_TARGET_ABI = re.compile(r'!"target-abi", !"(\w++)"')


class Code:
    """What one compiler printed for one RUN line."""

    batch = 1000  # each run starts a process

    def __init__(
        self, text: str, module: Module, llc: Invocation, abi: Abi, executor: Executor
    ) -> None:
        self.assembly = Assembly(text)
        self._module = module
        self._llc = llc
        self._abi = abi
        self._executor = executor
        self._programs: dict[str, Program] = {}  # by the attributes that bear on the ABI
        self._program_of: dict[str, Program | Unchecked] = {}
        linker = tools.linker(executor.build)
        emulator = None if tools.runs_natively(abi) else tools.emulator(abi)
        if not (emulator or tools.runs_natively(abi)):
            raise Unchecked(MachineCode.MISSING_TOOL, tools.emulator_name(abi))
        if not linker:
            raise Unchecked(MachineCode.MISSING_TOOL, "ld.lld")
        self._linker: Path = linker
        self._entries: dict[str, Entry] = {}
        self._switched: set[str] = set()  # functions that could not run as `by` says
        self.by = Method.QEMU if emulator else Method.NATIVE

    def vector_lengths(self, name: str) -> tuple[int, ...]:
        """In bits; only a zero where the target has one length."""
        if not (vectors := self._abi.vectors):
            return (0,)
        attributes = self._module.function(name).attributes
        return vector_lengths(vectors, self._llc, attributes, self._extensions(name))

    def vscale(self, bits: int) -> int:
        return bits // self._abi.vectors.bits_per_vscale if self._abi.vectors else 1

    def entry(self, name: str) -> Entry:
        """Raises if the function cannot run."""
        if name not in self._entries:
            self._entries[name] = self._entry(name)
        return self._entries[name]

    def _entry(self, name: str) -> Entry:
        module, assembly = self._module, self.assembly
        if (symbol := assembly.symbol_of(name)) is None:
            raise Unchecked(Semantic.NOT_IN_OUTPUT)
        refuse_extensions(self._abi, self._extensions(name))
        symbols, words = assembly.needs(symbol)
        refuse_code(self._abi, module.triple, "\n".join(map(assembly.code, sorted(symbols))))
        layout = Layout(module.layout.text, self.vscale(self.vector_lengths(name)[-1]))
        stubs: dict[str, Signature] = {}
        for function in self._functions(symbols):
            for callee, call in direct_calls(function):
                if callee in words and callee in module.defined:  # the interpreter runs its body
                    raise Unchecked(Semantic.NOT_IN_OUTPUT)
                if callee not in words:
                    continue
                stub = stub_signature(module.function(callee), call, module, layout)
                if callee in library.INTERPRETED:
                    if stub.convention != "ccc":  # the driver's own has that one
                        raise Unchecked(MachineCode.CONVENTION, stub.convention)
                elif stubs.setdefault(callee, stub) != stub:
                    raise Unchecked(MachineCode.CONVENTION, f"@{callee}")
        signature = signature_of(module.function(name), module, layout)
        if signature.convention in self._abi.other_conventions:
            raise Unchecked(MachineCode.CONVENTION, signature.convention)
        lines = sum(len(assembly.spans[each]) for each in symbols)
        blocks = assembly.blocks(symbol)
        return Entry(symbol, signature, stubs, frozenset(symbols), frozenset(words), blocks, lines)

    def run(self, subjects: Sequence[Subject]) -> list[Observations]:
        if new := [subject.name for subject in subjects if subject.name not in self._program_of]:
            self._programs = {}
            self._build(new)
        observed = self._run(subjects)
        if tools.may_run_natively(self._abi) and tools.emulator(self._abi):
            # The host and qemu each have instructions that the other lacks.
            again = [
                each
                for each in subjects
                if _ends_in(observed[each], MachineCode.ILLEGAL_INSTRUCTION)
            ]
            self._switched.update(each.name for each in again)
            second = self._run(again).items()
            observed |= {
                each: own for each, own in second if not _ends_in(own, MachineCode.NOT_RUN)
            }
        return [observed[subject] for subject in subjects]

    def misemulated(self, name: str) -> str | None:
        """An instruction of the function that qemu is known to get wrong."""
        code = "\n".join(map(self.assembly.code, sorted(self.entry(name).functions)))
        found = self._abi.misemulated and re.search(self._abi.misemulated, code)
        return found[0] if found else None

    def method(self, name: str) -> Method:
        emulated = (self.by is Method.QEMU) != (name in self._switched)
        return Method.QEMU if emulated else Method.NATIVE

    def blocks(self, subject: Subject, ran: Set[int]) -> Mapping[int, str] | None:
        return self.entry(subject.name).blocks

    def _run(self, subjects: Sequence[Subject]) -> dict[Subject, Observations]:
        observed: dict[Subject, Observations] = {}
        batches: dict[tuple[Program, int, Path | None], list[Subject]] = {}
        for subject in subjects:
            program = self._program_of[subject.name]
            if isinstance(program, Unchecked):
                observed[subject] = [program]
            elif subject.name in program.left_out:
                observed[subject] = [program.left_out[subject.name]]
            else:
                qemu = (
                    tools.emulator(self._abi) if self.method(subject.name) is Method.QEMU else None
                )
                batches.setdefault((program, subject.vector_bits, qemu), []).append(subject)
        runs = [Run(program, own, qemu) for (program, _, qemu), own in batches.items()]
        for _ in range(_LIBM_ROUNDS):
            executions = self._executor.run([run.command() for run in runs])
            for run, execution in zip(runs, executions, strict=True):
                observed.update(zip(run.subjects, run.observations(execution), strict=True))
            runs = [run for run in runs if run.unanswered]
        return observed

    def _extensions(self, name: str) -> str:
        """Text that names the extensions for which the function was compiled."""
        features = self._module.function(name).attributes.get("target-features", "")
        return f"{self.assembly.head} {features}"

    def _functions(self, symbols: set[str]) -> list[Function]:
        names = (
            symbol.removeprefix(".L").removeprefix("$").strip('"') for symbol in sorted(symbols)
        )
        return [self._module.function(name) for name in names if self._module.is_function(name)]

    def _build(self, names: Sequence[str]) -> None:
        for name in dict.fromkeys(names):
            try:
                program = self._program(self._module.function(name).attributes)
                program.add(name, self.entry(name))
                self._program_of[name] = program
            except Unchecked as error:
                self._program_of[name] = error
        build(list(self._programs.values()), self._executor, self._linker)

    def _program(self, of_function: Attributes) -> Program:
        attributes, features = abi_attributes(of_function), of_function.get("target-features", "")
        if attributes not in self._programs:
            if len(self._programs) == _MAX_PROGRAMS:
                raise Unchecked(MachineCode.TOO_LARGE)
            module = self._module
            options, preamble = driver_options(self._llc), f'target triple = "{module.triple}"\n'
            if is_darwin(module.triple):  # Darwin's ABI in an ELF object
                options += (f"-mtriple={self._abi.qemu}-apple-darwin-elf",)
            if flag := _TARGET_ABI.search(module.text):
                preamble += f"!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, {flag[0]}}}\n"
            addresses = arena_addresses(module).items()
            variables = {name: at for name, at in addresses if not module.is_function(name)}
            self._programs[attributes] = Program(
                self._abi, self.assembly, options, preamble, attributes, features, variables
            )
        return self._programs[attributes]


def _ends_in(observations: Observations, kind: MachineCode) -> bool:
    return any(
        isinstance(last, Unchecked) and last.finding.kind is kind for last in observations[-1:]
    )
