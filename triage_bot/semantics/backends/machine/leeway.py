"""Where machine code is held to other rules than IR is."""

from collections.abc import Iterator
from typing import NamedTuple

from triage_bot.filecheck.shell import Invocation
from triage_bot.findings.finding import Finding
from triage_bot.findings.machine import MachineCode
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.backends.machine.options import relaxation
from triage_bot.semantics.backends.machine.source import direct_calls
from triage_bot.semantics.inputs.choosing import slots
from triage_bot.semantics.interpreter.run import Inputs
from triage_bot.semantics.interpreter.values import Value
from triage_bot.semantics.ir.floats import FORMATS
from triage_bot.semantics.ir.syntax import Function, Instruction
from triage_bot.semantics.ir.tokens import type_parts
from triage_bot.semantics.ir.types import VOID, FloatType, PointerType, Type, member, scalar
from triage_bot.semantics.reference import Reference

_REWRITE_FLAGS = frozenset({"fast", "contract", "reassoc", "arcp", "afn"})


class Leeway(NamedTuple):
    doubt: Finding | None = None  # why a difference would prove nothing
    rounding: bool = False  # an input counts only if it agrees, or its floats compute exactly

    def excuses(self, reference: Reference, inputs: Inputs) -> bool:
        """Whether a difference on this input says nothing either way."""
        if self.rounding and not reference.is_tame(inputs):
            return True
        # Back ends move floats through x87 and through wider types, which quiets these.
        return any(_has_signalling_nan(*slot) for slot in slots(reference.function, inputs))


def leeway_of(reference: Reference, llc: Invocation, excess_precision: str | None = None) -> Leeway:
    functions = reference.source.functions
    if any(map(_shows_byval_address, functions)):
        return Leeway(Finding(Semantic.ADDRESS))
    for function in functions:
        name = excess_precision or relaxation(llc, function.attributes)
        if name and any(_floats(function)):
            return Leeway(Finding(MachineCode.RELAXED, (name,)), rounding=True)
    return Leeway(rounding=any(map(_rounds_otherwise, functions)))


def has_lone_volatile_access(reference: Reference) -> bool:
    """A lone one has no order to keep, and a run shows that it happens if its value is used."""
    function = reference.function
    if len(reference.source.functions) > 1 or len(function.blocks) > 1:
        return False
    ordered = [
        each
        for each in function.instructions
        if each.flags & {"volatile", "atomic"}
        or each.opcode in ("fence", "atomicrmw", "cmpxchg")
        or (each.call and each.type == VOID)  # a callee, or memcpy, may be volatile too
    ]
    if len(ordered) != 1 or ordered[0].flags & {"volatile", "atomic"} != {"volatile"}:
        return False
    used = {getattr(o, "name", "") for each in function.instructions for o in each.operands}
    return ordered[0].opcode == "store" or (ordered[0].opcode == "load" and ordered[0].name in used)


def _has_signalling_nan(type_: Type, value: Value) -> bool:
    if isinstance(value, tuple):
        return any(_has_signalling_nan(member(type_, n), part) for n, part in enumerate(value))
    if not (isinstance(type_, FloatType) and isinstance(value, int)):
        return False
    return FORMATS[type_.name].is_nan(value) and not value & FORMATS[type_.name].quiet


def _floats(function: Function) -> Iterator[FloatType]:
    types = {part.type for each in function.instructions for part in (each, *each.operands)}
    return (part for type_ in types for part in type_parts(type_) if isinstance(part, FloatType))


def _rounds_otherwise(function: Function) -> bool:
    """Back ends have long done a 16-bit fma in float, and fused two operations of which only one
    allows it. Neither is a fault of the change at hand."""
    flagged = any(each.flags & _REWRITE_FLAGS for each in function.instructions)
    return flagged or any(
        name.startswith(("llvm.fma.", "llvm.fmuladd.")) and name.endswith("f16")
        for name, _ in direct_calls(function)
    )


def _shows_byval_address(function: Function) -> bool:
    """The function gets a copy, which lies elsewhere than the interpreter's."""
    by_value = any("byval" in parameter.attributes for parameter in function.parameters)
    return by_value and any(map(_shows_an_address, function.instructions))


def _shows_an_address(instruction: Instruction) -> bool:
    operands = instruction.operands
    if site := instruction.call:
        pairs = zip(operands, site.argument_attributes, strict=True)
        operands = tuple(operand for operand, attributes in pairs if "byval" not in attributes)
        if getattr(site.callee, "name", "").startswith("llvm.mem"):
            return False
    elif instruction.opcode == "store":
        operands = operands[:1]
    elif instruction.opcode not in ("ret", "ptrtoint", "icmp", "insertvalue"):
        return False
    return any(isinstance(scalar(operand.type), PointerType) for operand in operands)
