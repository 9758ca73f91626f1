"""Attributes and metadata that the new code adds, and that no run would show to be broken."""

from collections.abc import Iterator, Sequence

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.blocks import may_loop
from triage_bot.semantics.interpreter import aliasing
from triage_bot.semantics.interpreter.attributes import UNFOLLOWED_METADATA
from triage_bot.semantics.interpreter.effects import ADDRESS_CAPTURED, effects_of
from triage_bot.semantics.ir.denormals import denormal_mode
from triage_bot.semantics.ir.syntax import Constant, Function, Instruction
from triage_bot.semantics.ir.types import PointerType, scalar
from triage_bot.semantics.memory_triggers import is_call

_OF_FUNCTIONS = (
    *("speculatable", "nocallback", "nodivergencesource", "nocreateundeforpoison", "vscale_range"),
)
_ABOUT_THE_CALLER = ("dead_on_return", "dead_on_unwind", "nofreeobj")
_OF_THE_ABI = ("byval", "byref", "sret", "zeroext", "signext", "inreg", "nest")


def unconfirmed(source: Sequence[Function], new: Sequence[Function]) -> Finding | None:
    """Takes each version of a function, followed by the callees that run with it."""
    before = {function.name: function for function in source}
    added = [
        name for each in new if each.name in before for name in _added(before[each.name], each)
    ]
    if metadata := _metadata(new):
        added += sorted(metadata - _metadata(source))
    if _dynamically_rounded(new) < _dynamically_rounded(source):
        added.append("round.tonearest")  # no run has another rounding mode
    return Finding(Semantic.UNCONFIRMED, (added[0],)) if added else None


def _added(old: Function, new: Function) -> Iterator[str]:
    if old.attributes != new.attributes:
        yield from _of_the_function(old, new)
    if "noalias" in new.result_attributes.keys() - old.result_attributes.keys():
        yield "noalias"
    results = (old.result_attributes, new.result_attributes)
    parameters = zip(old.parameters, new.parameters, strict=False)
    for was, now in (results, *((a.attributes, b.attributes) for a, b in parameters)):
        if was == now:
            continue
        yield from (name for name in _OF_THE_ABI if (name in was) != (name in now))
        yield from (
            name for name in _ABOUT_THE_CALLER if now.get(name) not in (None, was.get(name))
        )
        if now.get("initializes") != was.get("initializes") and any(map(is_call, new.instructions)):
            yield "initializes"
        before, after = effects_of({}, (was, now)).arguments
        if before & ~after & ADDRESS_CAPTURED and any(map(_sees_an_address, new.instructions)):
            yield "captures"


def _of_the_function(old: Function, new: Function) -> Iterator[str]:
    was, now = old.attributes, new.attributes
    yield from (name for name in _OF_FUNCTIONS if now.get(name) not in (None, was.get(name)))
    if any(denormal_mode(was, name) != denormal_mode(now, name) for name in ("float", "double")):
        yield "denormal_fpenv"
    if "mustprogress" not in was and "willreturn" not in was and may_loop(new):
        yield from (name for name in ("willreturn", "mustprogress") if name in now)


def _metadata(functions: Sequence[Function]) -> set[str]:
    """On a call, alias metadata is a promise about the callee."""
    return {
        "!" + kind
        for function in functions
        for each in function.instructions
        for kind in each.metadata
        if kind in UNFOLLOWED_METADATA
        or kind == "invariant.load"
        or (kind in aliasing.TAGS and is_call(each))
    }


def _dynamically_rounded(functions: Sequence[Function]) -> int:
    calls = (each.call for function in functions for each in function.instructions if each.call)
    return sum("round.dynamic" in call.metadata for call in calls)


def _sees_an_address(instruction: Instruction) -> bool:
    operands = instruction.operands
    if instruction.opcode == "icmp" and isinstance(scalar(operands[0].type), PointerType):
        return not any(isinstance(operand, Constant) for operand in operands)
    return instruction.opcode in ("ptrtoint", "ptrtoaddr")
