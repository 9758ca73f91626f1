"""IR types. `str` gives each as IR writes it."""

from collections.abc import Iterable
from dataclasses import dataclass

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.unchecked import Unchecked


@dataclass(frozen=True)
class IntType:
    bits: int

    def __str__(self) -> str:
        return f"i{self.bits}"


@dataclass(frozen=True)
class ByteType(IntType):
    """Raw memory in a register. Unlike an integer it keeps pointers, and poison in some bits."""

    def __str__(self) -> str:
        return f"b{self.bits}"


@dataclass(frozen=True)
class FloatType:
    name: str
    bits: int

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class PointerType:
    space: int = 0

    def __str__(self) -> str:
        return f"ptr addrspace({self.space})" if self.space else "ptr"


@dataclass(frozen=True)
class VectorType:
    count: int
    element: "Type"
    scalable: bool = False

    def __str__(self) -> str:
        return f"<{'vscale x ' if self.scalable else ''}{self.count} x {self.element}>"


@dataclass(frozen=True)
class ArrayType:
    count: int
    element: "Type"

    def __str__(self) -> str:
        return f"[{self.count} x {self.element}]"


@dataclass(frozen=True)
class StructType:
    fields: tuple["Type", ...]
    packed: bool = False

    def __str__(self) -> str:
        body = f"{{ {', '.join(map(str, self.fields))} }}" if self.fields else "{}"
        return f"<{body}>" if self.packed else body


@dataclass(frozen=True)
class OtherType:
    """A type of which the interpreter has no values: void, label, token, ppc_fp128 and so on."""

    name: str

    def __str__(self) -> str:
        return self.name


Type = IntType | FloatType | PointerType | VectorType | ArrayType | StructType | OtherType

VOID, METADATA = OtherType("void"), OtherType("metadata")
I1, I8, I32, I64 = IntType(1), IntType(8), IntType(32), IntType(64)
_FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64, "x86_fp80": 80, "fp128": 128}
FLOATS = {name: FloatType(name, bits) for name, bits in _FLOAT_BITS.items()}


def scalar(type_: Type) -> Type:
    """A vector's element type; any other type as it is."""
    return type_.element if isinstance(type_, VectorType) else type_


def shaped_like(shape: Type, element: Type) -> Type:
    """`element`, or a vector of it if `shape` is a vector."""
    if isinstance(shape, VectorType):
        return VectorType(shape.count, element, shape.scalable)
    return element


def member(aggregate: Type, index: int) -> Type:
    if isinstance(aggregate, StructType):
        return aggregate.fields[index]
    if isinstance(aggregate, ArrayType | VectorType):
        return aggregate.element
    raise ValueError(f"{aggregate} has no members")


def indexed(aggregate: Type, indices: Iterable[int]) -> Type:
    """The member that the indices of extractvalue or insertvalue lead to."""
    for index in indices:
        count = aggregate.count if isinstance(aggregate, ArrayType) else 0
        if index >= (len(aggregate.fields) if isinstance(aggregate, StructType) else count):
            raise Unchecked(Semantic.UNREADABLE, str(index))
        aggregate = member(aggregate, index)
    return aggregate
