"""What goes into one run of a function, and what comes out."""

from collections.abc import Callable, Hashable, Mapping, Set
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from triage_bot.findings.finding import Finding
from triage_bot.semantics.interpreter.values import Block, Byte, Value
from triage_bot.semantics.ir.types import Type


class Note(Enum):
    """Something that happened in a run and affects how its outcome is compared."""

    APPROXIMATED = auto()  # it took a result that the real code need not give, as for llvm.sin
    SAW_AN_ADDRESS = auto()  # it depends on where an alloca lies
    USED_UNDEF = auto()  # it computed with undef, and took the result for one fixed value
    FROZE = auto()  # it ran `freeze` on poison or undef
    UNKNOWN_MAY_BE_POISON = auto()
    ASSUMED_OF_LIBRARY = auto()  # an attribute holds only if LLVM is right about a `known` callee
    ESCAPED_AS_INTEGER = auto()  # a callee may reach an alloca through inttoptr

    __hash__ = object.__hash__  # Enum's own is written in Python


class Stored(NamedTuple):
    """A place in memory that the function reads before it writes it."""

    writer: Hashable  # 0 for the caller; else the call that left the value there
    address: int


class Returned(NamedTuple):
    """The result of a call."""

    callee: str
    call: Hashable  # its number, or the arguments of a function without side effects


class Option(NamedTuple):
    """Something that a callee may do, and does only if the input says so."""

    callee: str
    call: Hashable
    action: str  # in words, for a counterexample


class Conduct(NamedTuple):
    """What a callee does at one call: all that the source's attributes allow, as effects.py's bits.

    A pointer's key is the same in both versions: its argument's number, or how it has escaped.
    """

    may: int  # to memory in general, and to control flow
    pointers: dict[Hashable, int]  # through each pointer that it has, by key
    spared: tuple[Block, ...] = ()  # the objects of the caller's `noalias` arguments
    initializes: tuple[tuple[int, int, int], ...] = ()
    returns: Hashable = None  # the key of what it returns, if not a value of its own
    frees: Hashable = None
    allocates: bool = False


# Who wrote each range of shared memory last, before the function's own stores. The first counts.
Writers = tuple[tuple[int, int, Hashable], ...]
THE_CALLER: Writers = ((0, 1 << 128, 0),)


@dataclass(eq=False, slots=True)
class Inputs:
    """Memory and the results of calls are drawn when first needed, since only then is their type
    known. They are kept, so that every run with these inputs sees the same."""

    arguments: tuple[Value, ...]
    draw: Callable[[Type, bool], Value]  # the flag asks for a pointer to an object of its own
    drawn: dict[Stored | Returned | Option, tuple[Type, Value]] = field(default_factory=dict)
    memory: dict[Hashable, dict[int, Byte]] = field(default_factory=dict)  # `drawn`, by writer
    # The source's run fills in the rest.
    conduct: dict[Returned, Conduct] = field(default_factory=dict)
    views: dict[Returned, list[Any]] = field(default_factory=dict)  # what a `readonly` callee saw
    last_call: Hashable = None  # one that does not return, as in Returned.call

    @property
    def key(self) -> Hashable:
        if not self.drawn:
            return self.arguments, ()
        return self.arguments, tuple([(place, value) for place, (_, value) in self.drawn.items()])


@dataclass(slots=True)
class Call:
    """A call to a function whose body is not run."""

    name: str  # empty for an indirect call, whose last argument is the callee
    types: tuple[Type, ...]
    arguments: tuple[Value, ...]
    result: Value = None
    # What the callee can read: stores to shared memory, and by a pointer's key the bytes of each
    # other object, from that pointer on.
    memory: Mapping[int, Byte] | None = None
    pointees: Mapping[Any, Mapping[int, Byte]] = field(default_factory=dict)
    writers: Writers = THE_CALLER
    conduct: Conduct | None = field(default=None, compare=False)
    # Set if LLVM knows more of the callee than its attributes say.
    known: Finding | None = field(default=None, compare=False)
    movable: bool = field(default=False, compare=False)  # for a pure one, `speculatable`


@dataclass(slots=True)
class Outcome:
    value: Value = None
    memory: Mapping[int, Byte] = field(default_factory=dict)  # stores that the caller can see
    calls: tuple[Call, ...] = ()
    undefined: str | None = None  # what shows undefined behaviour
    returned: bool = True
    unwound: bool = False
    unfinished: Finding | None = None  # why the run could not go on
    writers: Writers = THE_CALLER
    # The bytes of the allocations that the caller can reach, as in a Call
    pointees: Mapping[Any, Mapping[int, Byte]] = field(default_factory=dict)
    pure_calls: Mapping[Returned, Call] = field(default_factory=dict)  # these have no order
    stores: Mapping[int, Type] = field(default_factory=dict)  # only to show memory by type
    reached: Mapping[Block, tuple[int, int]] = field(default_factory=dict)  # the addresses needed
    written: Set[Block] = frozenset()
    options: Mapping[Option, int] = field(default_factory=dict)  # not taken, and in how many ways
    choices: tuple[int, ...] = ()  # how many options each had
    all_options: bool = True  # no choice had more options than were offered
    notes: Set[Note] = frozenset()
    steps: int = 0
    blocks: set[int] = field(default_factory=set)
    registers: list[Value] = field(default_factory=list)

    @property
    def finished(self) -> bool:
        return self.unfinished is None
