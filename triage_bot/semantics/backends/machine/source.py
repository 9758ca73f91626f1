"""A test's IR as llc reads it under one RUN line."""

import re
from collections.abc import Iterator
from functools import lru_cache

from triage_bot.filecheck.directives import checked_lines
from triage_bot.filecheck.patterns import has_blocks
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.machine import MachineCode
from triage_bot.semantics.ir.layout import layout_of_triple
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Function, Global, Instruction, with_noreturn
from triage_bot.semantics.unchecked import Unchecked

_TARGET = re.compile(r"^[ \t]*+target (?:datalayout|triple)\b.*+", re.MULTILINE)


@lru_cache(maxsize=8)
def source_module(text: str, triple: str, more_layout: str = "") -> Module:
    """llc puts the target's data layout in place of the module's."""
    layout = layout_of_triple(triple)
    if layout is None:
        raise Unchecked(MachineCode.TARGET, triple)
    return Module(_TARGET.sub("", text), layout + more_layout, triple)


def direct_calls(function: Function) -> Iterator[tuple[str, Instruction]]:
    for instruction in (each for b in function.blocks.values() for each in with_noreturn(b)):
        if instruction.call and isinstance(callee := instruction.call.callee, Global):
            yield callee.name, instruction


def spelled_out(test: TestFile, prefixes: tuple[str, ...], name: str) -> list[str] | None:
    """The lines after a function's label, if a script's checks give every one of them in full."""
    directives = test.view(prefixes).get(name, [])
    # The script writes x86's `ret` as a pattern where RUN lines of both word sizes share it.
    lines = [line.text.replace("ret{{[l|q]}}", "ret") for line in checked_lines(directives)][1:]
    in_a_row = all(each.suffix in ("-NEXT", "-EMPTY") for each in directives[2:])
    whole = test.complete and in_a_row and lines and not any(map(has_blocks, lines))
    return lines if whole else None
