"""PTX text, split into functions and statements."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from triage_bot.filecheck.functions import split_output
from triage_bot.findings.machine import MachineCode
from triage_bot.semantics.backends.interpreted import reached
from triage_bot.semantics.unchecked import Unchecked

_MAX_BODY = 1_000_000  # characters
_MAX_STATEMENT = 10_000
# Comments, and the directives that end with their line: .loc 1 7 3
_IGNORED = re.compile(r"//[^\n]*+|^[ \t]*+\.(?:loc|file)\b[^\n]*+", re.MULTILINE)
# .visible .func (.param .b32 func_retval0) f(
# a brace, $L__BB0_2: or %bb.1:
_BEFORE_STATEMENT = re.compile(r"\s*+(?:[{}]|([\w$]++|%bb\.\d++) ?:(?!:))")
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
    blocks: dict[int, str]  # their names, by the index of their first statement

    def blocks_that_may_return(self) -> dict[int, str]:
        """The others stand for `unreachable` or a trap, or nothing leads to them."""
        following = [list(self._following(index)) for index in range(len(self.statements))] + [[]]
        before = defaultdict(list)
        for index in reached([0], following.__getitem__):
            for target in following[index]:
                before[target].append(index)
        ends = (n for n, each in enumerate(self.statements) if each.opcode.startswith("ret"))
        found = reached((n for n in ends if n in before or not n), before.__getitem__)
        return {index: name for index, name in self.blocks.items() if index in found}

    def _following(self, index: int) -> Iterator[int]:
        guard, opcode, operands = self.statements[index]
        name = opcode.partition(".")[0]
        if name == "brx" and operands and operands[-1] in self.labels:
            table = self.statements[self.labels[str(operands[-1])] :][:1]
            operands = table[0].operands if table else ()
        if name in ("bra", "brx"):
            yield from (self.labels[str(each)] for each in operands if each in self.labels)
        if guard or name not in ("bra", "brx", "ret", "trap", "exit"):
            yield index + 1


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
    for written in _IGNORED.sub("", text.replace("// %bb.", "%bb.")).split(";"):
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
    blocks = {index: name for name, index in labels.items() if name.startswith(("%bb", "$L__BB"))}
    return Body(tuple(statements), labels, blocks)


def _operands(text: str) -> Iterator[Operand]:
    for operand in _OPERAND.findall(text):
        if operand[0] in "{(" and len(operand) > 1:
            yield tuple(operand[1:-1].replace(",", " ").split())
        elif operand[0] == "[":
            yield operand[1:-1].replace(" ", "")
        else:
            yield tuple(operand.split("|")) if "|" in operand else operand
