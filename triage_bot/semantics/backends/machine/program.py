"""One program: some functions of a test's assembly, linked with a driver for them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path

from triage_bot.findings.machine import MachineCode
from triage_bot.records.execution import Command, Execution, Executor
from triage_bot.semantics.backends.machine import addresses, library
from triage_bot.semantics.backends.machine.assembly import Assembly
from triage_bot.semantics.backends.machine.driver import driver
from triage_bot.semantics.backends.machine.harness import callee_saved, harness
from triage_bot.semantics.backends.machine.signature import Signature
from triage_bot.semantics.interpreter import world
from triage_bot.semantics.unchecked import Unchecked
from triage_bot.targets.abis.abi import Abi

# llc assembles too, through `module asm`: a build may lack llvm-mc, and this way both objects
# get their ABI from the same options. The exit status says which step failed.
_BUILD = r"""
linker=$1 features=$2 && shift 2
if [ -s script.sed ]; then
    llc "$@" -o driver.s <driver.ll || exit 11
    sed -i -f script.sed driver.s test.s && sed s/all.s/driver.s/ test.ll >driver.ll
fi
llc "$@" -filetype=obj -o driver.o <driver.ll || exit 11
llc "$@" $features -filetype=obj -o test.o <test.ll || exit 12
"$linker" @options symbols test.o driver.o -o program || exit 13
cat program
"""
_STEPS = {11: "driver", 12: "assembler", 13: "linker"}
_LINKER_OPTIONS = f"""
--threads=1 --no-relax --no-demangle --error-limit=0 --strip-all --static --entry=triage.start
--image-base={addresses.IMAGE:#x}
--section-start=.triage.exchange={addresses.EXCHANGE:#x}
--section-start=.triage.arena={world.ARENA:#x}
"""
_TABLE = "triage.addresses"  # stands before the table, so that it can be found in the program
_DEFINED_ELSEWHERE = (
    "_GLOBAL_OFFSET_TABLE_",
    ".TOC.",
    "_gp_disp",
    "__gnu_local_gp",
    "_gp",
    "__stack_chk_guard",
)
_ATTEMPTS = 5
_SECONDS = 60
# What the three steps say about the function at fault.
_CALLER = re.compile(r"triage\.caller\.(\d{1,9})")  # Running pass '...' on function '@triage...
_LINE = re.compile(r"test\.s:(\d{1,9}):\d++: error")
_UNDEFINED = re.compile(r"undefined (?:hidden |protected )?symbol: ([\w.$]++)")
_REFERENCE = re.compile(r"test\.o:\((?:function )?([\w.$]++)")  # test.o:(function f: .text+0x8)


@dataclass(frozen=True)
class Entry:
    """A function under test."""

    symbol: str
    signature: Signature
    stubs: Mapping[str, Signature]  # the declared functions that it may call
    functions: frozenset[str]  # the symbols of the defined ones, and its own
    words: frozenset[str]  # all other words in their code, of which some are symbols
    blocks: Mapping[int, str] | None  # see `Assembly.blocks`
    lines: int  # of all those functions


@dataclass(eq=False)
class Program:
    abi: Abi
    assembly: Assembly
    options: tuple[str, ...]  # llc's
    preamble: str  # the IR that gives the test's triple and ABI
    attributes: str
    features: str  # the functions' own
    variables: Mapping[str, int]  # the address of each global variable
    entries: dict[str, Entry] = field(default_factory=dict)  # by the function's name in IR
    stubs: dict[str, Signature] = field(default_factory=dict)
    left_out: dict[str, Unchecked] = field(default_factory=dict)  # entries that did not build
    # Each gets an address from MISSING on, in case it is a symbol that nothing defines.
    words: list[str] = field(default_factory=list)
    binary: bytes = b""
    # Where the functions and their `watched` blocks lie
    function_addresses: dict[str, int] = field(default_factory=dict)
    block_addresses: dict[int, int] = field(default_factory=dict)

    def add(self, name: str, entry: Entry) -> None:
        for callee, signature in entry.stubs.items():
            if self.stubs.get(callee, signature) != signature:
                raise Unchecked(MachineCode.CONVENTION, f"@{callee}")
        self.stubs.update(entry.stubs)
        self.entries[name] = entry
        self.words += sorted(entry.words.difference(self.words))

    @property
    def kept(self) -> dict[str, Entry]:
        return {name: entry for name, entry in self.entries.items() if name not in self.left_out}

    @cached_property
    def callee_saved(self) -> list[tuple[str, slice]]:
        """Of the linked program: each register, and where the harness notes it."""
        return [
            (name, slice(offset, offset + kind.size))
            for offset, name, kind in callee_saved(self.abi)
            if self.elf_flags & kind.saved_if[0] == kind.saved_if[1]
        ]

    @property
    def callers(self) -> dict[Signature, int]:
        signatures = dict.fromkeys(entry.signature for entry in self.kept.values())
        return {signature: number for number, signature in enumerate(signatures)}

    @property
    def watched(self) -> list[int]:
        """The blocks that might not run, in the order of their marks."""
        several = (e.blocks for e in self.kept.values() if e.blocks and len(e.blocks) > 1)
        return [block for blocks in several for block in blocks][: addresses.MAX_MARKS]

    @property
    def elf_flags(self) -> int:
        return int.from_bytes(self.binary[_e_flags(self.abi)], self.abi.byte_order)

    def missing_symbol(self, address: int) -> str | None:
        index = (address - addresses.MISSING) // addresses.MISSING_STRIDE
        return self.words[index] if 0 <= index < len(self.words) else None


def build(programs: Sequence[Program], executor: Executor, linker: Path) -> None:
    """Sets each one's `binary`, leaving out the functions that stand in the way."""
    waiting = [program for program in programs if program.entries]
    for attempts_left in reversed(range(_ATTEMPTS)):
        executions = executor.run([_command(program, linker) for program in waiting])
        for program, execution in zip(waiting, executions, strict=True):
            if execution.status == 0 and execution.stdout.startswith(b"\x7fELF"):
                _take(program, execution.stdout)
                continue
            said = execution.stderr.decode(errors="replace")
            if attempts_left and (undefined := set(_UNDEFINED.findall(said)) - set(program.words)):
                program.words += sorted(undefined)  # of data, or of the driver
                continue
            at_fault = _at_fault(program, said) if attempts_left else []
            program.left_out |= dict.fromkeys(at_fault or program.kept, _failure(execution))
        waiting = [program for program in waiting if program.kept and not program.binary]


def _command(program: Program, linker: Path) -> Command:
    abi, callers = program.abi, list(program.callers)
    routines = sorted(library.routines(abi).keys() & program.words - program.stubs.keys())
    symbols = [f'PROVIDE("{name}" = {address});' for name, address in program.variables.items()]
    symbols.append(f"PROVIDE(__stack_chk_guard = {addresses.CANARY});")
    symbols += [
        f'PROVIDE("{word}" = {addresses.MISSING + addresses.MISSING_STRIDE * index});'
        for index, word in enumerate(program.words)
        if word not in _DEFINED_ELSEWHERE and word not in program.variables
    ]
    marks = len(program.watched) if abi.mark else 0
    files = {
        "driver.ll": program.preamble
        + driver(abi, program.attributes, callers, program.stubs, routines, marks),
        "harness.s": harness(abi),
        "test.ll": program.preamble + 'module asm ".include \\22all.s\\22"\n',
        **_test_files(program),
        "script.sed": abi.sed,
        "symbols": "\n".join(symbols),
        "options": _LINKER_OPTIONS + abi.linker_options,
    }
    features = abi.assembler_features.format(features=program.features)
    # Without symbolizing, a crash of llc takes no time.
    shell = ("env", "LLVM_DISABLE_SYMBOLIZATION=1", "sh", "-c", _BUILD, "sh")
    return Command(
        (*shell, str(linker), features and f"-mattr={features}", *program.options),
        files={name: text.encode(errors="replace") for name, text in files.items()},
        seconds=_SECONDS,
    )


def _test_files(program: Program) -> dict[str, str]:
    """test.s, and all.s, which adds its variables at their new places and a table of addresses."""
    kept, mark = program.kept.values(), program.abi.mark
    added = {
        block: f".Ltriage{block}: {mark.format(address=addresses.MARKS + index)}"
        for index, block in enumerate(program.watched)
    }
    functions = {symbol for entry in kept for symbol in entry.functions}
    text, labels = program.assembly.text(functions, program.variables, added)
    lines = ['.include "test.s"', '.section .triage.arena,"aw",%nobits']
    for address, label in sorted(
        (program.variables[name], label) for label, name in labels.items()
    ):
        lines += [f".org {address - world.ARENA}", f"{label}:"]
    lines += [f".org {world.ARENA_SIZE}", ".data", ".p2align 4", f'.ascii "{_TABLE}"']
    lines += [f".long {entry.symbol}" for entry in kept]
    lines += [f".long .Ltriage{block}" for block in added]
    return {"test.s": program.abi.respell(text), "all.s": "\n".join([*lines, ""])}


def _take(program: Program, binary: bytes) -> None:
    abi, image = program.abi, bytearray(binary)
    program.binary = binary
    image[_e_flags(abi)] = (program.elf_flags | abi.elf_flags).to_bytes(4, abi.byte_order)
    program.binary = bytes(image)
    starts = count(binary.rfind(_TABLE.encode()) + len(_TABLE), 4)
    table = (int.from_bytes(binary[at : at + 4], abi.byte_order) for at in starts)
    program.function_addresses = dict(zip(program.kept, table, strict=False))
    program.block_addresses = dict(zip(program.watched, table, strict=False))


def _e_flags(abi: Abi) -> slice:
    return slice(48, 52) if abi.bits == 64 else slice(36, 40)


def _at_fault(program: Program, said: str) -> list[str]:
    numbers = set(map(int, _CALLER.findall(said)))
    signatures = [each for each, number in program.callers.items() if number in numbers]
    symbols = {program.assembly.function_at(int(line)) for line in set(_LINE.findall(said))}
    symbols.update(_REFERENCE.findall(said))
    return [
        name
        for name, entry in program.kept.items()
        if entry.signature in signatures or entry.functions & symbols
    ]


def _failure(execution: Execution) -> Unchecked:
    if execution.stopped:
        return Unchecked(MachineCode.STOPPED, execution.stopped)
    return Unchecked(MachineCode.NOT_BUILT, _STEPS.get(execution.status, "linker"))
