"""One program: some functions of a test's assembly, linked with a driver for them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from triage_bot.findings.machine import MachineCode
from triage_bot.records.execution import Command, Execution, Executor
from triage_bot.semantics.backends.machine import addresses, library
from triage_bot.semantics.backends.machine.assembly import Assembly
from triage_bot.semantics.backends.machine.driver import driver
from triage_bot.semantics.backends.machine.harness import harness
from triage_bot.semantics.backends.machine.signature import Signature
from triage_bot.semantics.interpreter import world
from triage_bot.semantics.unchecked import Unchecked
from triage_bot.targets.abis.abi import Abi

# llc assembles too, through `module asm`: a build may lack llvm-mc, and this way both objects
# get their ABI from the same options. The exit status says which step failed.
_BUILD = """
linker=$1 features=$2 && shift 2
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
_ATTEMPTS = 4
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


@dataclass(eq=False)
class Program:
    abi: Abi
    assembly: Assembly
    options: tuple[str, ...]  # llc's
    preamble: str  # the IR that gives the test's triple and ABI
    attributes: str
    variables: Mapping[str, int]  # the address of each global variable
    entries: dict[str, Entry] = field(default_factory=dict)  # by the function's name in IR
    stubs: dict[str, Signature] = field(default_factory=dict)
    left_out: dict[str, Unchecked] = field(default_factory=dict)  # entries that did not build
    # Each gets an address from MISSING on, in case it is a symbol that nothing defines.
    words: list[str] = field(default_factory=list)
    binary: bytes = b""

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
                program.binary = execution.stdout
                continue
            said = execution.stderr.decode(errors="replace")
            if attempts_left and (undefined := set(_UNDEFINED.findall(said)) - set(program.words)):
                program.words += sorted(undefined)  # of data, or of the driver
                continue
            at_fault = _at_fault(program, said) if attempts_left else []
            program.left_out |= dict.fromkeys(at_fault or program.kept, _failure(execution))
        waiting = [program for program in waiting if program.kept and not program.binary]


def _command(program: Program, linker: Path) -> Command:
    abi, kept = program.abi, program.kept.values()
    callers = _callers(program)
    words = {word for entry in kept for word in entry.words}
    routines = sorted(words & library.routines().keys())
    table = [(entry.symbol, f"triage.caller.{callers[entry.signature]}") for entry in kept]
    # The driver's own uses of these names stay undefined, or a routine could call itself.
    aliases = [f".set {name}, triage.library.{name}" for name in routines]
    symbols = [f'"{name}" = {address};' for name, address in program.variables.items()]
    symbols.append("PROVIDE(memcpy = triage.library.memcpy);")  # the driver copies byval arguments
    symbols += [
        f'PROVIDE("{word}" = {addresses.MISSING + addresses.MISSING_STRIDE * index});'
        for index, word in enumerate(program.words)
        if word not in ("memcpy", "_GLOBAL_OFFSET_TABLE_")
    ]
    if any("byval" in str(each.arguments) for each in callers) and "memcpy" not in routines:
        routines.append("memcpy")
    functions = {symbol for entry in kept for symbol in entry.functions}
    files = {
        "driver.ll": program.preamble
        + driver(abi, program.attributes, list(callers), program.stubs, routines),
        "test.ll": program.preamble + 'module asm ".include \\22all.s\\22"\n',
        "all.s": "\n".join([harness(abi, table), *aliases, '.include "test.s"\n']),
        "test.s": program.assembly.text(functions, program.variables),
        "symbols": "\n".join(symbols),
        "options": _LINKER_OPTIONS,
    }
    features = f"-mattr={abi.assembler_features}" if abi.assembler_features else ""
    # Without symbolizing, a crash of llc takes no time.
    shell = ("env", "LLVM_DISABLE_SYMBOLIZATION=1", "sh", "-c", _BUILD, "sh")
    return Command(
        (*shell, str(linker), features, *program.options),
        files={name: text.encode(errors="replace") for name, text in files.items()},
        seconds=_SECONDS,
    )


def _callers(program: Program) -> dict[Signature, int]:
    signatures = dict.fromkeys(entry.signature for entry in program.kept.values())
    return {signature: number for number, signature in enumerate(signatures)}


def _at_fault(program: Program, said: str) -> list[str]:
    numbers = set(map(int, _CALLER.findall(said)))
    signatures = [each for each, number in _callers(program).items() if number in numbers]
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
