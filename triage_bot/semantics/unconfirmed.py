"""Attributes and metadata that the new code adds, and that no run would show to be broken."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import regex

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.blocks import may_loop
from triage_bot.semantics.contract.memory_triggers import is_call
from triage_bot.semantics.interpreter import aliasing
from triage_bot.semantics.interpreter.attributes import UNFOLLOWED_METADATA
from triage_bot.semantics.interpreter.effects import ADDRESS_CAPTURED, effects_of, only_reads
from triage_bot.semantics.interpreter.library import is_library_function
from triage_bot.semantics.ir.denormals import denormal_mode
from triage_bot.semantics.ir.syntax import (
    Attributes,
    Constant,
    Function,
    Global,
    Instruction,
    Local,
    Parameter,
)
from triage_bot.semantics.ir.types import PointerType, scalar

_OF_FUNCTIONS = (
    "speculatable",
    "nocallback",
    "nodivergencesource",
    "nocreateundeforpoison",
    "vscale_range",
)
_WORD = regex.compile(r"\w+")  # each of `address, ret: provenance`
_ABOUT_THE_CALLER = ("dead_on_return", "dead_on_unwind", "nofreeobj")
_OF_THE_ABI = ("byval", "byref", "sret", "zeroext", "signext", "inreg", "nest")


def unconfirmed(source: Sequence[Function], new: Sequence[Function]) -> Finding | None:
    """Takes each version of a function, followed by the callees that run with it."""
    before = {function.name: function for function in source}
    added = [
        name for each in new if each.name in before for name in _added(before[each.name], each)
    ]
    added += _of_arguments(source, new)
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
    for a, b in zip(old.parameters, new.parameters, strict=False):
        if a.attributes != b.attributes and _captured(new, b) & (_kept(a) - _kept(b)):
            yield "captures"


def _kept(parameter: Parameter) -> set[str]:
    """The components that its `captures` allows anywhere."""
    text = parameter.attributes.get("captures", "address, provenance")
    words = set() if "nocapture" in parameter.attributes else set(_WORD.findall(text))
    return words | {"address_is_null"} if "address" in words else words


def _captured(function: Function, parameter: Parameter) -> set[str]:
    """The components that its direct uses capture. A run sees only a loss of all provenance."""
    pointer, found = Local(parameter.type, parameter.name), set()
    for each in function.instructions:
        if each.opcode in ("ret", "store") and pointer in each.operands[:1]:
            found |= {"address", "provenance"}
        elif each.opcode == "icmp" and pointer in each.operands:
            known = parameter.attributes.keys() & {"dereferenceable", "dereferenceable_or_null"}
            found |= set() if known else {"address_is_null"}
    return found


def _of_arguments(source: Sequence[Function], new: Sequence[Function]) -> Iterator[str]:
    """What a call now promises, or passes in another way. No callee of ours depends on either."""
    before = _argument_attributes(source)
    for place, calls in _argument_attributes(new).items():
        for now in calls if place in before else ():
            for name in (*_OF_THE_ABI, *_ABOUT_THE_CALLER, "noalias"):
                matters = name in now or name in _OF_THE_ABI
                if matters and all((name in was) != (name in now) for was in before[place]):
                    yield name


def _argument_attributes(functions: Sequence[Function]) -> dict[tuple[str, int], list[Attributes]]:
    """By callee and argument number. Passes add true ones to the calls of library functions."""
    found = defaultdict(list)
    for each in (each for function in functions for each in function.instructions):
        if each.call and is_call(each) and isinstance(callee := each.call.callee, Global):
            for number, attributes in enumerate(each.call.argument_attributes):
                if not is_library_function(callee.name):
                    found[callee.name, number].append(attributes)
    return found


def _of_the_function(old: Function, new: Function) -> Iterator[str]:
    was, now = old.attributes, new.attributes
    yield from (name for name in _OF_FUNCTIONS if now.get(name) not in (None, was.get(name)))
    if any(denormal_mode(was, name) != denormal_mode(now, name) for name in ("float", "double")):
        yield "denormal_fpenv"
    added = [name for name in ("willreturn", "mustprogress") if name in now and name not in was]
    if added and "willreturn" not in was:
        callees = [each.call.callee for each in new.instructions if each.call and is_call(each)]
        # Under `mustprogress`, a run may go on for ever only if it has side effects.
        ends = "mustprogress" in was and (not callees or only_reads(effects_of(now, ())))
        recursive = any(isinstance(each, Global) and each.name == new.name for each in callees)
        if not ends and (recursive or may_loop(new)):
            yield added[0]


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
