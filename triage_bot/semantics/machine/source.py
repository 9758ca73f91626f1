"""A test's IR as llc reads it under one RUN line."""

import re
from collections.abc import Iterator
from functools import lru_cache

from triage_bot.filecheck.shell import Invocation
from triage_bot.findings.machine import MachineCode
from triage_bot.semantics.ir.layout import layout_of_triple
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Function, Global, Instruction, walk
from triage_bot.semantics.ir.tokens import type_parts
from triage_bot.semantics.ir.types import FloatType
from triage_bot.semantics.machine.options import relaxation
from triage_bot.semantics.reference import Reference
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
    for instruction in function.instructions:
        if instruction.call and isinstance(callee := instruction.call.callee, Global):
            yield callee.name, instruction


def refuse_function_addresses(module: Module, function: Function) -> None:
    """Code does not lie where the interpreter takes it to."""
    for instruction in function.instructions:
        if instruction.call and not isinstance(instruction.call.callee, Global):
            raise Unchecked(MachineCode.FUNCTION_ADDRESS)
        for operand in instruction.operands:
            for part in walk(operand):
                if isinstance(part, Global) and module.is_function(part.name):
                    raise Unchecked(MachineCode.FUNCTION_ADDRESS)


def float_relaxation(reference: Reference, llc: Invocation, found: str | None = None) -> str | None:
    """What lets this function's floats differ from LangRef's, if it has any floats."""
    for function in reference.source.functions:
        if (name := found or relaxation(llc, function.attributes)) and _has_floats(function):
            return name
    return None


def _has_floats(function: Function) -> bool:
    types = {part.type for each in function.instructions for part in (each, *each.operands)}
    return any(isinstance(part, FloatType) for type_ in types for part in type_parts(type_))
