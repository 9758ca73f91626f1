"""Matches the comments that inline assembly leaves in the code with the IR's calls."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, product
from typing import NamedTuple

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.backends.amdgpu.operands import Register, register_named
from triage_bot.semantics.backends.amdgpu.values import Shape, in_memory
from triage_bot.semantics.interpreter.context import operand_types
from triage_bot.semantics.interpreter.gpu import Assembly, read_assembly
from triage_bot.semantics.ir.layout import Layout
from triage_bot.semantics.ir.syntax import Function, Instruction
from triage_bot.semantics.ir.types import VOID, StructType, Type, scalar
from triage_bot.semantics.unchecked import Unchecked

_MAX_PAIRINGS = 24
_MAX_TRIED = 4096

# For each statement of the code, the call without side effects that it stands for, if any.
Pairing = tuple[Instruction | None, ...]


class Operand(NamedTuple):
    register: Register
    shape: Shape


class Binding(NamedTuple):
    outputs: list[Operand]
    inputs: list[Operand]
    clobbers: list[Register]


@lru_cache(maxsize=256)
def bind(
    callee: str, result: Type, types: tuple[Type, ...], text: str, layout: Layout
) -> Binding | None:
    """The registers of a call's operands, if `text` is what that call prints."""
    assembly = read_assembly(callee)
    match = _pattern(assembly.template).fullmatch(text) if assembly else None
    if not (assembly and match):
        return None
    results = result.fields if isinstance(result, StructType) else (result,) * (result != VOID)
    operands = []
    constraints = (*assembly.outputs, *assembly.inputs)
    for number, (constraint, type_) in enumerate(
        zip(constraints, (*results, *types), strict=False)
    ):
        printed, bits = match[f"operand{number}"], layout.bits(type_)
        if layout.bits(scalar(type_)) % 16 or layout.is_aggregate(type_):
            raise Unchecked(Semantic.UNSUPPORTED, f"asm with {type_}")
        register = register_named(printed)
        if not register or printed[0] != constraint.lstrip("{")[0] or register.half == "h":
            raise Unchecked(Semantic.UNSUPPORTED, f"asm with {printed}")
        if register.words != (bits + 31) // 32:
            return None
        operands.append(Operand(register, in_memory(type_, layout)))
    clobbers = list(filter(None, map(register_named, assembly.clobbers)))
    return Binding(operands[: len(results)], operands[len(results) :], clobbers)


def pairings(function: Function, statements: Sequence[str], layout: Layout) -> Iterator[Pairing]:
    """Calls without side effects may be dropped or reordered, and they often print alike."""
    calls = [(each, read) for each in function.instructions if (read := read_assembly(each.callee))]
    if all(read.has_side_effects for _, read in calls):
        return iter([(None,) * len(statements)])
    if len(function.blocks) > 1:
        raise Unchecked(Semantic.UNSUPPORTED, "asm")
    options = [_calls_that_print(text, calls, layout) or [None] for text in statements]
    found = list(
        islice(filter(_is_one_to_one, islice(product(*options), _MAX_TRIED)), _MAX_PAIRINGS + 1)
    )
    if not 0 < len(found) <= _MAX_PAIRINGS:
        raise Unchecked(Semantic.UNSUPPORTED, "asm")
    return iter(found)


def _calls_that_print(
    text: str, calls: Sequence[tuple[Instruction, Assembly]], layout: Layout
) -> list[Instruction | None]:
    fitting = [
        (call, read)
        for call, read in calls
        if bind(call.callee, call.type, tuple(operand_types(call)), text, layout)
    ]
    found: list[Instruction | None] = [call for call, read in fitting if not read.has_side_effects]
    return found + [None] * any(read.has_side_effects for _, read in fitting)


def _is_one_to_one(pairing: Pairing) -> bool:
    names = [call.name for call in pairing if call]
    return len(names) == len(set(names))


@lru_cache(maxsize=256)
def _pattern(template: str) -> re.Pattern[str]:
    parts, seen = re.split(r"\$(\d{1,3})", " ".join(template.split())), set()
    for index, part in enumerate(parts):
        if index % 2 == 0:
            parts[index] = re.escape(part)
        else:
            name = f"operand{int(part)}"
            parts[index] = f"(?P={name})" if name in seen else rf"(?P<{name}>[\w.:\[\]]++)"
            seen.add(name)
    return re.compile("".join(parts))
