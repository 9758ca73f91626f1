"""What goes into one run of a function, and what comes out."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from triage_bot.findings.finding import Finding
from triage_bot.semantics.interpreter.values import Block, Byte, Value
from triage_bot.semantics.ir.types import Type


class Stored(NamedTuple):
    """A place in memory that the function reads before it writes it."""

    writer: Hashable  # 0 for the caller; else the call that left the value there
    address: int


UNWINDS = "unwinds"  # with a call's number, stands for whether it throws


class Returned(NamedTuple):
    """The result of a call."""

    callee: str
    call: Hashable  # its number, or the arguments of a function without side effects


@dataclass(eq=False)
class Inputs:
    """Memory and the results of calls are drawn when first needed, since only then is their type
    known. They are kept, so that every run with these inputs sees the same."""

    arguments: tuple[Value, ...]
    draw: Callable[[Type, bool], Value]  # the flag asks for a pointer to an object of its own
    drawn: dict[Stored | Returned, tuple[Type, Value]] = field(default_factory=dict)
    memory: dict[Hashable, dict[int, Byte]] = field(default_factory=dict)  # `drawn`, by writer

    @property
    def key(self) -> Hashable:
        return self.arguments, tuple([value for _, value in self.drawn.values()])


@dataclass(frozen=True)
class Call:
    """A call to a function whose body is not run."""

    name: str  # empty for an indirect call, whose first argument is the callee
    types: tuple[Type, ...]
    arguments: tuple[Value, ...]
    result: Value = None
    # What the callee can read: stores to shared memory since the last such call, and for each
    # argument that points to an alloca or is `byval`, its bytes by offset.
    memory: Mapping[int, Byte] | None = None
    pointees: Mapping[int, Mapping[int, Byte]] = field(default_factory=dict)


@dataclass(slots=True)
class Outcome:
    value: Value = None
    memory: Mapping[int, Byte] = field(default_factory=dict)  # stores that the caller can see
    calls: tuple[Call, ...] = ()
    undefined: str | None = None  # what shows undefined behaviour
    returned: bool = True
    finished: bool = True  # if not, `doubt` says why
    doubt: Finding | None = None  # why a difference from this outcome would prove nothing
    stores: Mapping[int, Type] = field(default_factory=dict)  # only to show memory by type
    reached: Mapping[Block, tuple[int, int]] = field(default_factory=dict)  # the addresses needed
    choices: tuple[int, ...] = ()  # how many options each had
    all_options: bool = True  # no choice had more options than were offered
    steps: int = 0
    blocks: set[int] = field(default_factory=set)
    registers: list[Value] = field(default_factory=list)
