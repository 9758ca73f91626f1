"""Values at run time.

An integer or a float is an `int` that holds its bits, poison is None, and a vector or an aggregate
is a tuple. Where LangRef leaves a choice, the source's value stays open until something computes
with it, so that a result which only passes through matches whatever the new code chose.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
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


class Storage(Enum):
    SHARED = auto()  # the caller sees it
    BY_VALUE = auto()  # the caller fills it, but never reads it again
    CONSTANT = auto()
    LOCAL = auto()  # an alloca


@dataclass(frozen=True, eq=False, slots=True)
class Block:
    """An allocated object."""

    name: str
    start: int
    end: int
    storage: Storage = Storage.SHARED
    origin: int = 0  # the address that `name` stands for in a counterexample


@dataclass(slots=True, unsafe_hash=True)  # never changed; a frozen one is slower to make
class Pointer:
    address: int
    block: Block | None = None  # what it is based on, if we know


NULL = Pointer(0)


@dataclass(frozen=True, slots=True)
class Part:
    """One byte of a stored value whose bits are not all fixed: an open one, or an i1's padding."""

    value: Value
    type: Type
    index: int


Byte: TypeAlias = Any  # an int, None, UNDEF, UNKNOWN or a Part


class Undefined(Exception):
    """Undefined behaviour. The argument is the instruction, attribute or signal that shows it."""


class Inconclusive(Exception):
    """We cannot say what the code does on this input."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding


class NoReturn(Exception):
    """A `noreturn` function was called."""


class Unwinding(Exception):
    """A callee has thrown an exception."""


def is_local(value: Value) -> bool:
    """Whether it points into an alloca."""
    return isinstance(value, Pointer) and bool(value.block and value.block.storage is Storage.LOCAL)


def signed(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)


def leaves(value: Value) -> Iterator[Value]:
    if isinstance(value, tuple):
        for part in value:
            yield from leaves(part)
    else:
        yield value


def map_leaves(change: Operation, value: Value) -> Value:
    if isinstance(value, tuple):
        return tuple(map_leaves(change, part) for part in value)
    return change(value)
