"""Values at run time.

An integer or a float is an `int` that holds its bits, poison is None, and a vector or an aggregate
is a tuple. Where LangRef leaves a choice, the source's value stays open until something computes
with it, so that a result which only passes through matches whatever the new code chose.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, TypeAlias

from triage_bot.findings.finding import Finding
from triage_bot.semantics.ir.types import Type

Value: TypeAlias = Any  # the IR's type says which kind; checking it again would be too slow
Operation: TypeAlias = Callable[..., Value]


class Open(Enum):
    UNDEF = auto()
    ANY_NAN = auto()  # made by arithmetic, so of either sign and any payload
    ANY_ZERO = auto()  # of either sign, by `nsz`
    UNKNOWN = auto()  # depends on a choice that was not made; may be poison


UNDEF, ANY_NAN, ANY_ZERO, UNKNOWN = Open


class Frozen:
    """Any one value but poison, as `freeze` makes of poison. Chosen when first needed."""

    __slots__ = ("chosen",)

    def __init__(self) -> None:
        self.chosen: Value = None


class Signed(Frozen):
    """Any integer with the sign of `example`, as memcmp gives."""

    __slots__ = ("example",)

    def __init__(self, example: int) -> None:
        super().__init__()
        self.example = example


class Storage(Enum):
    SHARED = auto()  # the caller sees it
    BY_VALUE = auto()  # the caller fills it, but never reads it again
    CONSTANT = auto()
    LOCAL = auto()  # an alloca, or what an allocation function has returned


@dataclass(frozen=True, eq=False, slots=True)
class Block:
    """An allocated object."""

    name: str
    start: int
    end: int
    storage: Storage = Storage.SHARED
    origin: int = 0  # the address that `name` stands for in a counterexample
    depth: int = 0  # of the call that an alloca belongs to, from 1
    adjacent: bool = False  # it ends where another object starts, or the other way round


# Whatever lies at an address that belongs to no object of ours
ELSEWHERE = Block("", 0, 1 << 64)
BYVAL_ALIGNMENT = 4096  # of a callee's copy: enough for any, as the ABI may choose it
FROM_INTEGER = (None, 0)  # in `based_on`


@dataclass(slots=True, unsafe_hash=True)  # never changed; a frozen one is slower to make
class Pointer:
    address: int
    block: Block | None = None  # its provenance, if it has any
    # The arguments that it is based on, where attributes depend on that: a frame and a number
    based_on: tuple[tuple[object, int], ...] = field(default=(), compare=False)

    def at(self, address: int) -> "Pointer":
        return Pointer(address, self.block, self.based_on)


NULL = Pointer(0)


@dataclass(slots=True, unsafe_hash=True)
class Part:
    """One byte of a stored value that is more than bits: a pointer, an open value, or an i1."""

    value: Value
    type: Type
    index: int


@dataclass(frozen=True, slots=True)
class Raw:
    """A value whose bytes differ in kind: a b64 that holds a pointer, or a partly undef i64."""

    data: tuple["Byte", ...]
    as_integer: Callable[[Sequence["Byte"]], Value] = field(compare=False)


Byte: TypeAlias = Any  # an int, None, UNDEF, UNKNOWN or a Part


class Undefined(Exception):
    """Undefined behaviour. The argument is the instruction, attribute or signal that shows it."""


class Inconclusive(Exception):
    """We cannot say what the code does on this input."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding


class NoReturn(Exception):
    """A callee does not return."""


class Unwinding(Exception):
    """A callee has thrown an exception."""


def is_local(value: Value) -> bool:
    """Whether it points into an object that each version places for itself."""
    return isinstance(value, Pointer) and bool(value.block and value.block.storage is Storage.LOCAL)


def is_buffer(block: Block | None) -> bool:
    """Whether it is a writable object that an input points into, and no global."""
    return bool(block and block.storage is Storage.SHARED and block.name.startswith("object"))


def is_constant_global(pointer: Pointer) -> bool:
    """Even a `memory(none)` function may read one."""
    block = pointer.block
    return bool(block and block.storage is Storage.CONSTANT and block.name.startswith("@"))


def pointers_in(stores: Mapping[int, Byte]) -> list[tuple[int, Pointer]]:
    return [
        (address, byte.value)
        for address, byte in stores.items()
        if byte.__class__ is Part and not byte.index and byte.value.__class__ is Pointer
    ]


def signed(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)


def leaves(value: Value) -> Iterator[Value]:
    if isinstance(value, tuple):
        for part in value:
            if isinstance(part, tuple):
                yield from leaves(part)
            else:  # a generator for each lane would take most of the time
                yield part
    else:
        yield value


def map_leaves(change: Operation, value: Value) -> Value:
    if isinstance(value, tuple):
        return tuple(map_leaves(change, part) for part in value)
    return change(value)
