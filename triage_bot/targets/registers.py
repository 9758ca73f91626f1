"""Following values through physical registers.

A target's instruction patterns are allow-lists. Any other instruction is taken to read and write
each register that it names, and to keep its place. So a gap can cost a `mechanical` verdict, but
never give one.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from triage_bot.filecheck.testfile import TestFile
from triage_bot.targets.assembly import LOCAL_LABEL, labels_only
from triage_bot.targets.lines import Line, Role
from triage_bot.targets.steps import FLAGS, MEMORY, Convention, Exit, Flow, Step, Subject, ordered
from triage_bot.targets.target import NOTHING

# In a test that mentions one of these, other registers may carry or keep a value.
_OTHER_CONVENTION = (
    r' \w{1,30}cc | cc ?\d|_vector_pcs|[ "](?:interrupt|swift|nest |inreg |zero-call|no_call|asm )'
    r"|statepoint|patchpoint|stackmap|musttail|windows|win32|mingw|cygwin|uefi|-ipra|llvm\.eh\."
)
_SCALAR = r"(?:^| )(?:i1|i8|i16|i32|ptr|half|float) $"
_WIDE_SCALAR = r"(?:^| )(?:i64|double) $"
_WORD = rf"{LOCAL_LABEL}|(?<![\w.$%@])[%$]?[a-z]\w*+"
_JUMP = r"j.*|b|b\..*|[ct]bn?z|bc?(?:eq|ne|lt|ge|gt|le)[uz]?"


class Register(NamedTuple):
    width: str
    whole: str  # the register that it is part of: rax for %al


def numbered(prefix: str, numbers: Iterable[int]) -> list[str]:
    return [f"{prefix}{number}" for number in numbers]


@dataclass(frozen=True, eq=False)
class InstructionSet:
    registers: Mapping[str, Register]
    scratch: frozenset[str]  # a function need not preserve these; no other may be renamed
    arguments: frozenset[str]  # these also return whatever is larger than a scalar
    results: frozenset[str]  # these return a scalar
    # Each pattern matches from the start of a line.
    computes: str  # sets its result from its other operands, and does nothing else
    loads: str  # the same, but depends on memory or the rounding mode
    sets: str  # does not read its result's register, but may use flags, memory or a mode
    only_reads: str  # writes no register that it names
    calls: str
    returns: str
    unnamed_operands: str  # may use registers that it does not name
    updates: str = NOTHING  # computes, but also reads its result, and sets flags
    zeroes: str = NOTHING  # an update that gives zero when both operands are one register
    result_last: bool = False
    not_with: str = NOTHING  # finds an option of the RUN line under which all this is wrong

    def flow(self, function: Subject) -> Flow:
        source = source_of(function.test)
        if (
            not function.name
            or source.other_convention
            or source.short_symbols & self.registers.keys()
            or re.search(self.not_with, function.command)
        ):
            return Flow(labels_only)
        returned = source.return_types.get(function.name) or source.return_types.get(
            function.name.removeprefix("_"), ""
        )
        results = self.arguments
        if returned.endswith("void "):
            results = frozenset()
        elif re.search(_SCALAR, returned) or (
            re.search(_WIDE_SCALAR, returned) and "64" in function.architecture
        ):
            results = self.results
        convention = Convention(self.scratch, self._preserved, self.arguments, results)
        return Flow(self.step, convention, loads_in_order=source.volatile)

    @cached_property
    def _preserved(self) -> frozenset[str]:
        return frozenset(register.whole for register in self.registers.values()) - self.scratch

    def step(self, line: Line) -> Step:
        if line.role is Role.LABEL:
            return labels_only(line)
        named: list[str] = []
        labels: list[str] = []

        def mask(match: re.Match[str]) -> str:
            if register := self.registers.get(match[0]):
                named.append(register.whole)
                return f"\0{register.width}"
            if re.match(LOCAL_LABEL, match[0]):
                labels.append(match[0])
                return "\0"
            return match[0]

        template = re.sub(_WORD, mask, line.code)
        return self._with_result(line, template, named, labels) or self._fixed(
            line, template, named, labels
        )

    def _with_result(
        self, line: Line, template: str, named: list[str], labels: list[str]
    ) -> Step | None:
        operand = template.rpartition(" ")[2] if self.result_last else template.partition(" ")[2]
        if not named or not operand.startswith("\0"):  # The result may be a zero register.
            return None
        result = named[-1 if self.result_last else 0]
        sources = (*(named[:-1] if self.result_last else named[1:]), *labels)
        # A push moves the stack pointer unnamed, and unwinding tracks the preserved registers.
        waits = () if self.scratch.issuperset(named) else (MEMORY,)
        order = () if result in self.scratch else (MEMORY,)
        if re.match(self.computes, line.code):
            return Step(template, sources + waits, (result, *order))
        if re.match(self.loads, line.code):
            return Step(template, (*sources, MEMORY), (result, *order))
        if re.match(self.updates, line.code):
            if sources == (result,) and re.match(self.zeroes, line.code):
                return Step(f"{template}=0", waits, (result, FLAGS, *order))
            return Step(template, (*sources, result, *waits), (result, FLAGS, *order))
        if re.match(self.sets, line.code):
            return ordered(template, (*sources, FLAGS), (result, FLAGS))
        return None

    def _fixed(self, line: Line, template: str, named: list[str], labels: list[str]) -> Step:
        code = line.code
        if re.match(self.returns, code):
            return ordered(template, (), ())._replace(exit=Exit.RETURN)
        if re.match(self.calls, code):
            # Thunks, stack probes and outlined code keep to no convention.
            helper = "__" in code or "OUTLINED" in code
            call = ordered(template, named + labels, ())
            return call._replace(exit=Exit.UNKNOWN if helper else Exit.CALL)
        branch = any(re.search(r"BB\d++_\d", label) for label in labels)
        tail_call = re.fullmatch(_JUMP, line.opcode) and not branch
        if line.role is not Role.INSTRUCTION:
            exit = None if code.startswith(".cfi_") else Exit.UNKNOWN
        elif re.match(self.unnamed_operands, code) or tail_call or " " not in code:
            exit = Exit.UNKNOWN
        else:
            exit = Exit.BRANCH if branch else None
        written = () if re.match(self.only_reads, code) else named
        return ordered(template, (*named, *labels, FLAGS), (*written, FLAGS))._replace(exit=exit)


class _Source(NamedTuple):
    other_convention: bool
    volatile: bool  # a volatile or atomic load looks like any other in assembly
    short_symbols: set[str]  # global names that assembly may spell like a register
    return_types: dict[str, str]  # each `define` up to the function's name


@lru_cache(maxsize=1)  # A test's functions come one after another.
def source_of(test: TestFile) -> _Source:
    text = test.text
    return _Source(
        re.search(_OTHER_CONVENTION, text) is not None,
        "volatile" in text or "atomic" in text,
        set(re.findall(r"@(\w{2,5})\b", text)),
        {name: lines[0].text.partition("@")[0] for name, lines in test.functions.items() if name},
    )
