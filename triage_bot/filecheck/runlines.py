"""RUN lines: what they run, for which target, and what that prints."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from triage_bot.filecheck.options import Options, read_options
from triage_bot.filecheck.shell import Invocation, invocations
from triage_bot.parsers.prefixes import check_prefixes

_KEYWORD = re.compile(r"\b(RUN|DEFINE|REDEFINE):\s*+(.*)")
# llc, mlir-opt, llvm-objdump, ld.lld
_COMPILER = re.compile(
    r"llc|opt|clang|flang(?:_fc1)?|[\w-]+-(?:opt|translate)|(?:ld(?:64)?\.)?lld|lld-link|wasm-ld"
    r"|llvm-(?:dis|link|mca?|objdump|readobj|readelf|dwarfdump|nm|lto2?)|obj2yaml"
)
_TRIPLE_OPTIONS = ("mtriple", "triple", "target")
_AMDGPU = re.compile(r"amdgpu(?:\d[\w.]*+)?")  # amdgpu, amdgpu11, amdgpu9.0a
_MAX_LENGTH = 100_000  # DEFINEs can nest, and so double a line's length again and again


class Prints(Enum):
    ASSEMBLY = auto()
    IR = auto()
    MLIR = auto()
    MIR = auto()
    COST = auto()  # opt's cost model
    ANALYSIS = auto()  # opt's other `print<...>` passes
    TEXT = auto()  # diagnostics, dumps, llvm-mca, object files read back, and all else


class Call(NamedTuple):
    """One FileCheck in a RUN line."""

    invocation: Invocation
    options: Options


@dataclass(frozen=True)
class RunLine:
    line: int  # the first, where there are several
    text: str  # continuations joined, DEFINEs expanded
    prefixes: tuple[str, ...]  # of all its FileCheck calls; empty when it has none
    last_line: int
    commands: tuple[Invocation, ...]
    calls: tuple[Call, ...]
    # The last compiler before its first FileCheck. Where the line has none, that of an earlier
    # RUN line, which wrote the file that this one reads.
    compiler: Invocation | None
    triple: str  # as written, from an option or the module; or -march's value; or ""

    @property
    def tool(self) -> str:
        return self.compiler.tool if self.compiler else ""

    @property
    def architecture(self) -> str:
        """`x86_64` for `x86_64-linux-gnu`. llc's -march beats the triple."""
        named = self.compiler.values("march") if self.compiler and self.tool == "llc" else []
        return architecture_of(named[-1] if named else self.triple.partition("-")[0])

    @property
    def prints(self) -> Prints:
        return _prints(self.compiler) if self.compiler else Prints.TEXT

    @property
    def piped(self) -> bool:
        """Whether FileCheck reads the compiler's output through a pipe, as the scripts demand."""
        own = any(command is self.compiler for command in self.commands)
        return own and any(call.invocation.piped for call in self.calls)

    @property
    def conditional(self) -> bool:
        return "%if" in self.text


class LitLine(NamedTuple):
    """A RUN, DEFINE or REDEFINE as written, with its continuation lines."""

    keyword: str
    parts: tuple[tuple[int, int, str], ...]  # line, column and text, without the closing `\`

    @property
    def text(self) -> str:
        return " ".join(text for _, _, text in self.parts)


def architecture_of(name: str) -> str:
    """For the first part of a triple. Since LLVM 23, `amdgcn` may be spelled with its processor."""
    return "amdgcn" if _AMDGPU.fullmatch(name) else name


def lit_lines(lines: Sequence[str]) -> Iterator[LitLine]:
    parts = []
    for number, line in enumerate(lines, 1):
        if ("RUN:" in line or "DEFINE:" in line) and (match := _KEYWORD.search(line)):
            text = match[2].rstrip()
            parts.append((number, match.start(2), text.removesuffix("\\").rstrip()))
            if not text.endswith("\\"):
                yield LitLine(match[1], tuple(parts))
                parts = []


def read_runs(lines: Sequence[str], module_triple: str = "") -> tuple[RunLine, ...]:
    runs = []
    defined: dict[str, str] = {}
    writers: dict[str, RunLine] = {}  # by temporary file; "" for the last line with a compiler
    for written in lit_lines(lines):
        text = written.text
        if written.keyword != "RUN":
            name, _, value = text.partition("=")
            defined[name.strip()] = value.strip()
            continue
        # lit applies the newest definition first, so that it can use older ones.
        for name, value in reversed(defined.items()):
            if name and len(text) + text.count(name) * len(value) < _MAX_LENGTH:
                text = text.replace(name, value)
        files = re.findall(r"%t[\w./-]*+", text)
        earlier = next((writers[file] for file in (*files, "") if file in writers), None)
        run = _read(text, written.parts[0][0], written.parts[-1][0], module_triple, earlier)
        if run.compiler and not (earlier and run.compiler is earlier.compiler):
            writers.update(dict.fromkeys((*files, ""), run))
        runs.append(run)
    return tuple(runs)


def read_command(text: str) -> RunLine:
    """A command line that stands in no test file, such as one from a log."""
    return _read(text[:_MAX_LENGTH], 0, 0, "", None)


def _read(text: str, first: int, last: int, module_triple: str, earlier: RunLine | None) -> RunLine:
    commands = invocations(text)
    calls: list[Call] = []
    compilers = []
    for command in commands:
        if command.tool.lower() == "filecheck":
            calls.append(Call(command, read_options(command.argv[1:])))
        elif not calls and _COMPILER.fullmatch(command.tool):
            compilers.append(command)
    prefixes = tuple(dict.fromkeys(prefix for call in calls for prefix in call.options.prefixes))
    triples = [triple for compiler in compilers for triple in compiler.values(*_TRIPLE_OPTIONS)]
    machines = [name for each in compilers if each.tool == "llc" for name in each.values("march")]
    inherited = earlier.triple if earlier and (not compilers or "%s" not in text) else ""
    return RunLine(
        line=first,
        text=text,
        prefixes=prefixes or check_prefixes(text),  # as in `sh -c '... | FileCheck %s'`
        last_line=last,
        commands=commands,
        calls=tuple(calls),
        compiler=compilers[-1] if compilers else earlier.compiler if earlier else None,
        triple=[module_triple, *filter(None, [inherited]), *machines, *triples][-1],
    )


def _prints(compiler: Invocation) -> Prints:
    tool, arguments = compiler.tool, " ".join(compiler.argv)
    if tool == "opt" and "cost-model" in arguments:
        return Prints.COST
    if tool == "opt" and ("print<" in arguments or compiler.has("analyze")):
        return Prints.ANALYSIS
    silent = compiler.has("disable-output", "debug-only", "fsyntax-only", "E", "###", "analyze")
    if silent or compiler.negated or " -ast-" in arguments:
        return Prints.TEXT
    if tool == "llc":
        stops = compiler.has("run-pass", "stop-after", "stop-before", "passes")
        return Prints.MIR if stops else Prints.ASSEMBLY
    if tool == "clang" or tool.startswith("flang"):
        if compiler.has("emit-cir", "emit-fir", "emit-hlfir"):
            return Prints.MLIR
        return Prints.IR if compiler.has("emit-llvm") else Prints.ASSEMBLY
    if tool in ("opt", "llvm-dis", "llvm-link") or compiler.has("mlir-to-llvmir"):
        return Prints.IR
    if tool.endswith(("-opt", "-translate")):
        return Prints.MLIR
    return Prints.ASSEMBLY if tool == "llvm-mc" else Prints.TEXT
