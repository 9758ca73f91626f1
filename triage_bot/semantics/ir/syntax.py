"""Functions, instructions and operands, as the reader gives them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum

from triage_bot.semantics.ir.types import Type

# Each attribute or keyword with its argument, if any: {"noundef": "", "align": "8", "fastcc": ""}.
# The names of string attributes are here without their quotes.
Attributes = Mapping[str, str]


class Fill(Enum):
    """A constant that can be of any type."""

    ZERO = "zeroinitializer"
    UNDEF = "undef"
    POISON = "poison"


@dataclass(frozen=True)
class Local:
    type: Type
    name: str


@dataclass(frozen=True)
class Global:
    type: Type
    name: str


@dataclass(frozen=True)
class Constant:
    type: Type
    value: int | Fill  # an integer's or a float's bits


@dataclass(frozen=True)
class Aggregate:
    type: Type
    elements: tuple["Operand", ...]  # only one for a splat


@dataclass(frozen=True)
class Instruction:
    """Also a constant expression, when it stands as an operand."""

    opcode: str
    type: Type  # of the result
    operands: tuple["Operand", ...] = ()  # a call's are its arguments
    name: str | None = None
    flags: frozenset[str] = frozenset()  # nsw, nnan, inbounds, volatile, atomic, ...
    predicate: str = ""  # of a comparison; the operation of atomicrmw; a landingpad's clauses
    element: Type | None = None  # what getelementptr steps over, or alloca allocates
    align: int = 0
    labels: tuple[str, ...] = ()  # a switch's default comes first; a phi has one for each operand
    indices: tuple[int, ...] = ()  # of extractvalue and insertvalue
    call: "CallSite | None" = None
    metadata: Mapping[str, str] = field(default_factory=dict, hash=False)  # {"range": "!0"}

    @property
    def callee(self) -> str:
        """The name of the function that it calls. Empty for any other instruction."""
        return self.call.callee.name if self.call and isinstance(self.call.callee, Global) else ""


Operand = Local | Global | Constant | Aggregate | Instruction


@dataclass(frozen=True)
class CallSite:
    callee: Operand
    attributes: Attributes
    result_attributes: Attributes
    argument_attributes: tuple[Attributes, ...]
    bundles: tuple[tuple[str, tuple[Operand, ...]], ...] = ()
    # The `metadata` arguments, which are not among the operands: a string's text, or `!0`
    metadata: tuple[str, ...] = ()
    tail: bool = False  # `tail` or `musttail`: the callee uses none of the caller's allocas


@dataclass(frozen=True)
class Parameter:
    type: Type
    name: str
    attributes: Attributes


@dataclass(frozen=True)
class Function:
    name: str
    result: Type
    parameters: tuple[Parameter, ...]
    variadic: bool
    attributes: Attributes  # with the linkage and the calling convention
    result_attributes: Attributes
    text: str  # as the module has it, less lines of comment
    blocks: Mapping[str, tuple[Instruction, ...]]  # the entry first; none in a declaration

    @property
    def instructions(self) -> Iterator[Instruction]:
        return (instruction for block in self.blocks.values() for instruction in block)

    @property
    def internal(self) -> bool:
        return "internal" in self.attributes or "private" in self.attributes


@dataclass(frozen=True)
class Variable:
    """A global variable."""

    name: str
    type: Type
    space: int
    attributes: Attributes  # the linkage, `constant`, `align`
    initializer: Operand | None  # None only if it is external


def with_noreturn(block: Sequence[Instruction]) -> Sequence[Instruction]:
    """A call just before `unreachable` is defined only if it does not return."""
    if len(block) < 2 or block[-1].opcode != "unreachable" or not (site := block[-2].call):
        return block
    site = replace(site, attributes={**site.attributes, "noreturn": ""})
    return (*block[:-2], replace(block[-2], call=site), block[-1])


def parts_of(operand: Operand) -> tuple[Operand, ...]:
    """An aggregate's elements, or an instruction's operands with those of its call site."""
    if isinstance(operand, Aggregate):
        return operand.elements
    if not isinstance(operand, Instruction):
        return ()
    if not (site := operand.call):
        return operand.operands
    return (*operand.operands, site.callee, *(each for _, given in site.bundles for each in given))


def walk(operand: Operand) -> Iterator[Operand]:
    """The operand and all that it is made of."""
    yield operand
    for part in parts_of(operand):
        yield from walk(part)
