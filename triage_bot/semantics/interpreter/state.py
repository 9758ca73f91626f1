"""One run's memory, calls and choices."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter.run import Call, Inputs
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
    Pointer,
    Undefined,
    Value,
)
from triage_bot.semantics.ir.floats import FORMATS
from triage_bot.semantics.ir.types import FloatType, IntType, Type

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
    unknown: bool = False  # choose nothing: what depends on a choice is UNKNOWN


class State:
    """Compiled code holds on to one State, which each run resets.

    The source's runs keep choices open, and may err towards allowing more. The new code's runs
    make every choice, and show only what it certainly can do. So an alarm is never our guess.
    """

    def __init__(self, *, source: bool) -> None:
        self.source = source
        self.limit = MAX_STEPS
        self.reset(Inputs((), _no_inputs), Choices())

    def reset(self, inputs: Inputs, choices: Choices) -> None:
        self.inputs = inputs
        self.choices = choices
        self.made: list[int] = []
        self.all_options = True
        self.doubt: Finding | None = None
        self.steps = self.limit
        self.depth = 0
        self.visited: set[int] = set()  # the blocks of the function itself
        self.calls: list[Call] = []
        self.shared: dict[int, Byte] = {}  # stores since `writer` wrote
        self.private: dict[int, Byte] = {}  # stores that the caller cannot see
        self.writer: Hashable = 0
        self.filled: dict[
            Block, tuple[Hashable, int]
        ] = {}  # allocas that a callee wrote, and origin
        self.dead: set[Block] = set()
        self.stack: dict[int, int] = {}  # the next free address, by the stack's start
        self.blocks: dict[int, Block] = {}  # of pointers that became bytes or integers
        self.stores: dict[int, Type] = {}
        self.reached: dict[Block, tuple[int, int]] = {}
        self.tags: dict[int, Hashable] = {}

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise Inconclusive(STEP_LIMIT)

    def choose(self, options: Sequence[Value]) -> Value:
        if self.choices.unknown:
            return UNKNOWN
        number, first = len(self.made), self.choices.first
        self.made.append(len(options))
        return options[(first[number] if number < len(first) else self.choices.then) % len(options)]

    def approximately(self, value: Value) -> Value:
        """One result of many that are allowed."""
        self.all_options = False
        if not self.source:
            self.doubt = self.doubt or MAY_CHOOSE
        return UNKNOWN if self.choices.unknown else value

    def any_value(self, type_: Type) -> Value:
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

    def frozen(self, type_: Type) -> Value:
        return Frozen() if self.source else self.any_value(type_)

    def nan(self, natural: int) -> Value:
        """The new code gets the NaN that processors make, so that an alarm holds on them too."""
        self.all_options &= self.source
        return ANY_NAN if self.source else natural

    def either_zero(self, zero: int, type_: FloatType) -> Value:
        return ANY_ZERO if self.source else self.choose((zero, zero ^ 1 << type_.bits - 1))

    def settle(self, value: Value, type_: Type) -> Value:
        """Makes a scalar's open choice, if it has one."""
        if value is UNDEF:
            # What is computed from undef may again differ at each use, which we do not follow.
            self.all_options = False
            return self.any_value(type_)
        if value.__class__ is Frozen:
            if value.chosen is None:
                value.chosen = self.any_value(type_)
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
        value = self.settle(value, type_)
        if value is UNKNOWN:
            raise Inconclusive(MAY_CHOOSE)
        return value


def _no_inputs(type_: Type, fresh: bool) -> Value:
    raise Inconclusive(ADDRESS)
