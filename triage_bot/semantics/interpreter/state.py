"""One run's memory, calls and choices."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.floats.formats import FORMATS
from triage_bot.semantics.interpreter.run import THE_CALLER, Call, Inputs, Note, Option, Returned
from triage_bot.semantics.interpreter.values import (
    ANY_NAN,
    ANY_ZERO,
    NULL,
    UNDEF,
    UNKNOWN,
    Block,
    Byte,
    Frozen,
    Inconclusive,
    Part,
    Pointer,
    Raw,
    Signed,
    Undefined,
    Value,
)
from triage_bot.semantics.ir.types import I1, I8, FloatType, IntType, Type

if TYPE_CHECKING:
    from triage_bot.semantics.interpreter.aliasing import Accesses
    from triage_bot.semantics.interpreter.frames import Frame, TaggedCall

MAX_STEPS = 60_000  # of one run; an instruction takes one for each lane
_MAX_ENUMERATED_BITS = 4

MAY_CHOOSE = Finding(Semantic.SOURCE_MAY_CHOOSE)
ADDRESS = Finding(Semantic.ADDRESS)
STEP_LIMIT = Finding(Semantic.STEP_LIMIT)


@dataclass(frozen=True)
class Choices:
    """Which option a run takes each time that LangRef leaves a choice."""

    first: Sequence[int] = ()
    then: int = 0  # for all later choices
    hints: Sequence[int] = ()  # more values to try for undef and freeze
    unknown: bool = False  # choose only branches: what else depends on a choice is UNKNOWN
    natural_nans: bool = False  # of all payloads, take the one that processors make


class State:
    """Compiled code holds on to one State, which each run resets.

    The source's runs keep choices open, and may err towards allowing more. The new code's runs
    make every choice, and show only what it certainly can do. So an alarm is never our guess.
    """

    # Python finds attributes more slowly once there are this many, unless they are slots.
    __slots__ = (  # noqa: RUF023
        "source", "uses_memory", "inputs", "choices", "made", "all_options", "notes", "steps",
        "depth", "visited", "frames", "watching", "invokes", "tagged_calls", "calls", "pure_calls",
        "options", "escaped", "writers", "shared", "private", "filled", "allocations", "allocas",
        "dead", "freed", "unfreeable", "invariant", "tagged", "stack", "exposed", "stores",
        "reached", "written",
    )  # fmt: skip

    def __init__(self, *, source: bool) -> None:
        self.source = source
        self.uses_memory = True  # a run of plain arithmetic leaves the next one little to reset
        self.reset(Inputs((), _no_inputs), Choices(), MAX_STEPS)

    def reset(self, inputs: Inputs, choices: Choices, steps: int) -> None:
        self.inputs = inputs
        self.choices = choices
        self.made: list[int] = []
        self.all_options = True
        self.notes: set[Note] = set()
        self.steps = steps
        self.depth = 0
        self.visited: set[int] = set()  # the blocks of the function itself
        if not self.uses_memory:
            return
        self.frames: tuple[Frame, ...] = ()
        self.watching: tuple[Frame | TaggedCall, ...] = ()  # those that restrict accesses
        self.invokes = self.tagged_calls = 0  # under way
        self.calls: list[Call] = []
        self.pure_calls: dict[Returned, Call] = {}
        self.options: dict[Option, int] = {}
        self.escaped: dict[Hashable, tuple[Pointer, int]] = {}  # with what later callees may do
        self.writers = THE_CALLER
        self.shared: dict[int, Byte] = {}  # stores since `writers` wrote
        self.private: dict[Block, dict[int, Byte]] = {}  # stores that the caller cannot see
        # The private objects that a callee has written, and the address that it was given
        self.filled: dict[Block, tuple[Hashable, int]] = {}
        self.allocations = 0
        self.allocas: list[Block] = []
        self.dead: set[Block] = set()  # outside their lifetime markers
        self.freed: set[Block] = set()
        self.unfreeable: set[Block] = set()
        self.invariant: set[int] = set()
        self.tagged: Accesses | None = None
        self.stack: dict[int, int] = {}  # the next free address, by the stack's start
        self.exposed: dict[int, Pointer] = {}  # pointers that became integers
        self.stores: dict[int, Type] = {}
        self.reached: dict[Block, tuple[int, int]] = {}
        self.written: set[Block] = set()

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise Inconclusive(STEP_LIMIT)

    def choose(self, options: Sequence[Value]) -> Value:
        if self.choices.unknown:
            self.notes.add(Note.UNKNOWN_MAY_BE_POISON)
            return UNKNOWN
        return self._take(options)

    def _take(self, options: Sequence[Value]) -> Value:
        number, first = len(self.made), self.choices.first
        self.made.append(len(options))
        return options[(first[number] if number < len(first) else self.choices.then) % len(options)]

    def approximately(self, value: Value, note: Note = Note.APPROXIMATED) -> Value:
        """One result of many that are allowed."""
        self.all_options = False
        self.notes.add(note)
        return self.choose(()) if self.choices.unknown else value

    def option(self, option: Option, ways: int = 1) -> int:
        """In which way the callee does it on this input, from 1; or 0 if it does not."""
        if option not in self.inputs.drawn:
            self.options[option] = ways
            return 0
        way: int = self.inputs.drawn[option][1] or 0
        return way and (way - 1) % ways + 1

    def any_value(self, type_: Type) -> Value:
        if self.choices.unknown:
            return UNKNOWN
        if isinstance(type_, IntType) and type_.bits <= _MAX_ENUMERATED_BITS:
            return self.choose(range(1 << type_.bits))
        self.all_options = False
        if isinstance(type_, IntType):
            mask = (1 << type_.bits) - 1
            options = [0, mask, 1, mask >> 1, mask ^ mask >> 1]
        elif isinstance(type_, FloatType):
            format_ = FORMATS[type_.name]
            mask = (1 << type_.bits) - 1
            options = [0, format_.nan, format_.encode(1), format_.sign, format_.infinity]
        else:
            return self.choose((NULL, Pointer(1)))
        return self.choose(options + [hint & mask for hint in self.choices.hints])

    def frozen(self, type_: Type, value: Value = None) -> Value:
        if value.__class__ is Raw:
            data = [self.frozen(I8) if b is None or b is UNDEF else b for b in value.data]
            data = [Part(byte, I8, 0) if byte.__class__ is Frozen else byte for byte in data]
            return Raw(tuple(data), value.as_integer)
        self.notes.add(Note.FROZE)
        return Frozen() if self.source else self.any_value(type_)

    def nan(self, natural: int) -> Value:
        """The new code gets the NaN that processors make, so that an alarm holds on them too."""
        self.all_options &= self.source
        return ANY_NAN if self.source and not self.choices.natural_nans else natural

    def either_zero(self, zero: int, type_: FloatType) -> Value:
        return ANY_ZERO if self.source else self.choose((zero, zero ^ 1 << type_.bits - 1))

    def settle(self, value: Value, type_: Type, *, harmless: bool = False) -> Value:
        """Makes a scalar's open choice, if it has one. A `harmless` user never makes poison."""
        if self.choices.unknown and not harmless and value.__class__ is not int:
            self.notes.add(Note.UNKNOWN_MAY_BE_POISON)
        if value is UNDEF:
            # What is computed from undef may again differ at each use, which we do not follow.
            self.all_options = False
            self.notes.add(Note.USED_UNDEF)
            return self.any_value(type_)
        if value.__class__ is Raw:
            return value.as_integer(value.data)
        if isinstance(value, Frozen):
            if value.chosen is None:
                signed_ = isinstance(value, Signed)
                value.chosen = self._like(value, type_) if signed_ else self.any_value(type_)
            return value.chosen
        if (value is ANY_ZERO or value is ANY_NAN) and isinstance(type_, FloatType):
            format_ = FORMATS[type_.name]
            size = 0 if value is ANY_ZERO else format_.nan
            self.all_options &= value is ANY_ZERO
            return self.choose((size, size | format_.sign))
        return value

    def required(self, value: Value, type_: Type, user: str) -> Value:
        """A scalar for which poison and undef are undefined behaviour."""
        if value is None or value is UNDEF:
            raise Undefined(user)
        value = self.settle(value, type_, harmless=True)
        if value is UNKNOWN:
            if type_ == I1 and self.notes.isdisjoint((Note.USED_UNDEF, Note.UNKNOWN_MAY_BE_POISON)):
                return self._take((0, 1))  # a branch on a frozen value goes one way or the other
            raise Inconclusive(MAY_CHOOSE)
        return value

    def _like(self, value: Value, type_: Value) -> Value:
        self.all_options, top = False, 1 << type_.bits - 1
        options = (1, 2 * top - 1, value.example, top - 1, top, *self.choices.hints)
        return self.choose([o for o in options if o < 2 * top and o & top == value.example & top])


def _no_inputs(type_: Type, fresh: bool) -> Value:
    raise Inconclusive(ADDRESS)
