"""PTX text, split into functions and statements."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from triage_bot.filecheck.functions import split_output
from triage_bot.findings.machine import MachineCode
from triage_bot.semantics.unchecked import Unchecked

_MAX_BODY = 1_000_000  # characters
_MAX_STATEMENT = 10_000
# Comments, and the directives that end with their line: .loc 1 7 3
_IGNORED = re.compile(r"//[^\n]*+|^[ \t]*+\.(?:loc|file)\b[^\n]*+", re.MULTILINE)
# .visible .func (.param .b32 func_retval0) f(
_BEFORE_STATEMENT = re.compile(r"\s*+(?:[{}]|([\w$]++) ?:(?!:))")  # a brace, or $L__BB0_2:
_STATEMENT = re.compile(r"\s*+(?:@(!?%?\w++)\s++)?([\w.:]++)(.*)", re.DOTALL)  # @!%p1 bra $L__BB0_2
# {%r1, %r2}   (param0, param1)   [%rd1+8]   %p1|%p2   -1
_OPERAND = re.compile(r"\{[^{}]*+\}|\([^()]*+\)|\[[^\[\]]*+\]|[^\s,]++")

Operand = str | tuple[str, ...]  # a tuple for a list; an address stands without its brackets


class Statement(NamedTuple):
    guard: str  # `%p1`, `!%p1` or nothing
    opcode: str  # with its modifiers and types; or a directive, such as `.param`
    operands: tuple[Operand, ...]


@dataclass(frozen=True)
class Body:
    statements: tuple[Statement, ...]
    labels: dict[str, int]  # the index of the statement that follows


def bodies(output: str) -> dict[str, str]:
    """The text of each function that the output defines, between its braces."""
    found = {}
    functions = split_output(output)
    del functions[""]
    for name, lines in functions.items():
        body = "\n".join(line.text for line in lines).partition("\n{")[2]
        # The printer ends a function's last line with this comment, before the closing brace.
        found[name] = body.partition("// -- End function")[0].partition("\n}")[0]
    return found


def read_body(text: str) -> Body:
    if len(text) > _MAX_BODY:
        raise Unchecked(MachineCode.TOO_LARGE)
    statements: list[Statement] = []
    labels = {}
    for written in _IGNORED.sub("", text).split(";"):
        if len(written) > _MAX_STATEMENT:
            raise Unchecked(MachineCode.TOO_LARGE)
        start = 0
        while before := _BEFORE_STATEMENT.match(written, start):
            start = before.end()
            if before[1]:
                labels[before[1]] = len(statements)
        if match := _STATEMENT.match(written, start):
            statements.append(Statement(match[1] or "", match[2], tuple(_operands(match[3]))))
        elif rest := written[start:].strip():
            raise Unchecked(MachineCode.UNKNOWN_PTX, rest.split()[0])
    return Body(tuple(statements), labels)


def _operands(text: str) -> Iterator[Operand]:
    for operand in _OPERAND.findall(text):
        if operand[0] in "{(" and len(operand) > 1:
            yield tuple(operand[1:-1].replace(",", " ").split())
        elif operand[0] == "[":
            yield operand[1:-1].replace(" ", "")
        else:
            yield tuple(operand.split("|")) if "|" in operand else operand
