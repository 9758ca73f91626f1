"""Assembly put together from check lines, for code that no compiler has printed here."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from triage_bot.filecheck.shell import Invocation
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.machine import MachineCode
from triage_bot.records.execution import Command, Executor
from triage_bot.semantics.backends.machine.darwin import as_elf, is_darwin
from triage_bot.semantics.backends.machine.options import driver_options
from triage_bot.semantics.backends.machine.program import Entry
from triage_bot.semantics.backends.machine.source import spelled_out
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.types import FLOATS, IntType, PointerType, Type, VectorType, scalar
from triage_bot.semantics.unchecked import Unchecked
from triage_bot.targets.abis.abi import Abi

# The lines at which update_llc_test_checks.py starts a function. No instruction comes earlier.
_START = re.compile(r"%bb\.0:|\$local:|\.cfi_startproc|\.Lfunc_begin")
# Constant pools, jump tables, PowerPC's TOC entries and outlined code: .LCPI0_1, .LC0
_TABLE = re.compile(r"((?:CPI|JTI)\d++_\d++|\.LC\d++|OUTLINED_\w++)(:?)")
# These only make sense between other directives that check lines leave out.
_UNWINDING = re.compile(r"\.(?:cfi_|type|save|vsave|pad|setfp|movsp|fn|localentry|Lfunc_end)")
_LABEL = re.compile(r"[\w.$]++:")
_VERSION = re.compile(rb"LLVM version ([\w.]{1,20})")
# Half and bfloat, i128 and fp128, by the letters in the names of their routines: __truncsfhf2
_UNSTABLE_ROUTINE = re.compile(r"__\w*?(?:[hbtk]f|ti)(?:[a-z]{2})?\d?|\w+f128")
_STABLE_TYPES = (*map(IntType, (8, 16, 32, 64)), FLOATS["float"], FLOATS["double"], PointerType())


class Assembler(NamedTuple):
    version: str
    head: str  # what it prints before any function, such as RISC-V's extensions


def assembler(executor: Executor, llc: Invocation, module: Module) -> Assembler:
    """Asks the llc at hand, which need not be the one that the checks were made with."""
    argv = ("sh", "-c", 'llc --version >&2 && llc "$@"', "sh", *driver_options(llc))
    (done,) = executor.run([Command(argv, f'target triple = "{module.triple}"'.encode())])
    found = _VERSION.search(done.stderr)
    version = found[1].decode() if found else "?"
    if done.status or b"not a recognized" in done.stderr:
        raise Unchecked(MachineCode.UNKNOWN_TO_LLC, version)
    return Assembler(
        version, "" if is_darwin(module.triple) else done.stdout.decode(errors="replace")
    )


def body(test: TestFile, prefixes: tuple[str, ...], name: str) -> list[str] | None:
    """The function's check lines, if they are all that it needs."""
    if not (lines := spelled_out(test, prefixes, name)):
        return None
    tables = _TABLE.findall("\n".join(lines))
    defined = {table for table, colon in tables if colon}
    from_start = test.view(prefixes)[name][1].suffix == "-NEXT" or _START.search(lines[0])
    return lines if from_start and defined.issuperset(table for table, _ in tables) else None


def assembly(test: TestFile, prefixes: tuple[str, ...], module: Module, abi: Abi, head: str) -> str:
    """Every function that has a `body`."""
    lines = [head, "\t.text"]
    for name in sorted(module.defined):
        if own := body(test, prefixes, name):
            own = as_elf("\n".join(own)).split("\n") if is_darwin(module.triple) else own
            lines += _function(name, own, module, abi)
    code = "\n".join(lines)
    for name in module.names("@"):  # linking moves these labels to the variables' addresses
        if not module.is_function(name):
            lines += [f"{label}:" for label in (f".L{name}", f".L{name}$local") if label in code]
            lines += [f"{name}:"] * (name in code and _is_internal(module, name))
    return "\n".join([*lines, ""])


def type_with_unstable_abi(entry: Entry) -> str | None:
    """A type of an argument or result, or a libcall, whose ABI differs between LLVM's releases."""
    signatures = (entry.signature, *entry.stubs.values())
    values = [value for each in signatures for value in (*each.arguments, each.result)]
    found = (
        str(v.type)
        for v in values
        if len(v.parts) > 2 or not all(_has_stable_abi(p.type) for p in v.parts)
    )
    return next(found, None) or next(filter(_UNSTABLE_ROUTINE.fullmatch, sorted(entry.words)), None)


def _has_stable_abi(type_: Type) -> bool:
    if isinstance(type_, VectorType):
        return type_.count.bit_count() == 1 < type_.count and scalar(type_) in _STABLE_TYPES
    return type_ in _STABLE_TYPES or (isinstance(type_, IntType) and type_.bits < 64)


def _is_internal(module: Module, name: str) -> bool:
    return " internal " in (module.source_of("@" + name) or "").partition("\n")[0]


def _function(name: str, lines: list[str], module: Module, abi: Abi) -> Iterator[str]:
    yield "" if _is_internal(module, name) else f"\t.globl {name}"
    yield from ("\t.p2align 4", f"\t.type {name},%function", f"{name}:", abi.function_start)
    yield "" if f".L{name}$local:" in lines else f".L{name}$local:"
    for line in lines:
        if not _UNWINDING.match(line := line.strip()):
            yield line if _LABEL.match(line) else f"\t{line}"
    # An illegal instruction: code whose last checks were deleted is then unchecked, not wrong.
    yield from ("\t.long -1, 0", f"\t.size {name}, .-{name}")
