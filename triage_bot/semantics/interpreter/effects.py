"""What a function's attributes still let it do, as bits."""

from collections.abc import Iterable
from functools import lru_cache
from operator import and_
from typing import NamedTuple

import regex

from triage_bot.semantics.ir.syntax import Attributes, CallSite, Function, Instruction
from triage_bot.semantics.ir.types import FloatType, IntType, scalar

# Through an argument, or else to `other` memory, as the `memory` attribute calls it
READ, WRITE, FREE = 1, 2, 4
# Of an argument: the components of `captures`
READ_PROVENANCE, WRITE_PROVENANCE, ADDRESS_CAPTURED, RETURNED = 8, 16, 32, 64
# Of the function
READ_INACCESSIBLE, WRITE_INACCESSIBLE, UNWIND, RETURN, NOT_RETURN, SYNC, RECURSE = (
    1 << bit for bit in range(7, 14)
)
ACCESS = READ | WRITE
INACCESSIBLE = READ_INACCESSIBLE | WRITE_INACCESSIBLE
WRITES = WRITE | WRITE_INACCESSIBLE
PROVENANCE = READ_PROVENANCE | WRITE_PROVENANCE
CAPTURES = PROVENANCE | ADDRESS_CAPTURED
ANY_USE = ACCESS | FREE | CAPTURES | RETURNED
ANYTHING = ACCESS | FREE | INACCESSIBLE | UNWIND | RETURN | NOT_RETURN | SYNC | RECURSE

_RULED_OUT = {
    "nounwind": UNWIND,
    "noreturn": RETURN,
    "willreturn": NOT_RETURN,
    "nofree": FREE,
    "nosync": SYNC,
    "norecurse": RECURSE,
    "readnone": ACCESS | INACCESSIBLE,
    "readonly": WRITES,
    "writeonly": READ | READ_INACCESSIBLE,
    "nocapture": CAPTURES | RETURNED,
}
# Before LLVM 16, which its tests still use
_OLD_SPELLINGS = {
    "argmemonly": "argmem: readwrite",
    "inaccessiblememonly": "inaccessiblemem: readwrite",
    "inaccessiblemem_or_argmemonly": "argmem: readwrite, inaccessiblemem: readwrite",
}
PROMISES = frozenset({*_RULED_OUT, *_OLD_SPELLINGS, "memory", "captures"})
_KINDS = {"none": 0, "read": READ, "write": WRITE, "readwrite": ACCESS}
_COMPONENTS = {
    "address": ADDRESS_CAPTURED,
    "provenance": PROVENANCE,
    "read_provenance": READ_PROVENANCE,
}
_ITEM = regex.compile(r"(?:(\w+) ?: ?)?(\w+)")  # argmem: read


class Effects(NamedTuple):
    may: int
    arguments: tuple[int, ...]

    def within(self, other: "Effects") -> "Effects":
        return Effects(self.may & other.may, tuple(map(and_, self.arguments, other.arguments)))


def effects_of(function: Attributes, arguments: Iterable[Attributes]) -> Effects:
    may, argmem = ANYTHING, ANY_USE
    for name in function.keys() & PROMISES:
        if name in _RULED_OUT:
            may, argmem = may & ~_RULED_OUT[name], argmem & ~_RULED_OUT[name]
        elif name != "captures":
            other, own = _memory(_OLD_SPELLINGS.get(name) or function[name])
            may, argmem = may & other, argmem & own
    return Effects(may, tuple([argmem & _uses(each) if each else argmem for each in arguments]))


def effects_of_call(call: Instruction, site: CallSite | None, callee: Function | None) -> Effects:
    """By the attributes of the call, and of its callee's declaration."""
    types = [scalar(operand.type) for operand in call.operands]
    uses = [0 if isinstance(type_, IntType | FloatType) else ANY_USE for type_ in types]
    allowed = Effects(ANYTHING, tuple(uses))
    if site:
        allowed = allowed.within(effects_of(site.attributes, site.argument_attributes))
    if callee:
        declared = [each.attributes for each in callee.parameters] + [{}] * len(types)
        allowed = allowed.within(effects_of(callee.attributes, declared))
    return allowed


def only_reads(allowed: Effects) -> bool:
    return not any(each & WRITES for each in (allowed.may, *allowed.arguments))


def attribute_against(bits: int, *, argument: bool = False) -> str:
    """The attribute that rules out the first of these."""
    if bits & (ACCESS | INACCESSIBLE):
        return ("readonly" if bits & WRITE else "readnone") + " or memory" if argument else "memory"
    if bits & (CAPTURES | RETURNED):
        return "captures"
    return next(name for name, own in _RULED_OUT.items() if own & bits)


@lru_cache(maxsize=256)
def _memory(text: str) -> tuple[int, int]:
    """What the function may do, and what it may do through an argument."""
    kinds = {place: _KINDS.get(kind, ACCESS) for place, kind in _ITEM.findall(text)}
    other = kinds.pop("", 0)
    argmem, hidden = kinds.pop("argmem", other), kinds.pop("inaccessiblemem", other)
    for kind in kinds.values():  # errno and the target's own state, which no input points to
        hidden |= kind
    may = ANYTHING & ~(ACCESS | INACCESSIBLE) | other | hidden * READ_INACCESSIBLE
    return may, ANY_USE & ~ACCESS | argmem


def _uses(attributes: Attributes) -> int:
    uses = ANY_USE
    for name in attributes.keys() & _RULED_OUT.keys():
        uses &= ~_RULED_OUT[name]
    if "captures" in attributes:
        kept, in_result = 0, False
        for place, word in _ITEM.findall(attributes["captures"]):
            in_result |= place == "ret"
            component = _COMPONENTS.get(word, 0)
            kept |= (0 if in_result else component) | RETURNED * bool(component & PROVENANCE)
        uses &= ~(CAPTURES | RETURNED) | kept
    return uses
