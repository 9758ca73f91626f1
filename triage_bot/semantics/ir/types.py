"""IR types. `str` gives each as IR writes it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class IntType:
    bits: int

    def __str__(self) -> str:
        return f"i{self.bits}"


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
    """A type of which the interpreter has no values: void, label, token, fp128 and so on."""

    name: str

    def __str__(self) -> str:
        return self.name


Type = IntType | FloatType | PointerType | VectorType | ArrayType | StructType | OtherType

VOID = OtherType("void")
I1, I8, I32, I64 = IntType(1), IntType(8), IntType(32), IntType(64)
FLOATS = {
    name: FloatType(name, bits)
    for name, bits in (("half", 16), ("bfloat", 16), ("float", 32), ("double", 64))
}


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
