"""Whether one outcome of the source allows one outcome of the new code."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics import notation
from triage_bot.semantics.interpreter.effects import CAPTURES, NOT_RETURN, UNWIND
from triage_bot.semantics.interpreter.memory import Memory, writer_at
from triage_bot.semantics.interpreter.run import Call, Inputs, Note, Outcome
from triage_bot.semantics.interpreter.state import ADDRESS
from triage_bot.semantics.interpreter.values import (
    UNDEF,
    Pointer,
    Value,
    is_local,
)
from triage_bot.semantics.interpreter.world import World
from triage_bot.semantics.ir.syntax import Function
from triage_bot.semantics.ir.types import (
    I8,
    VOID,
    Type,
    VectorType,
    scalar,
)
from triage_bot.semantics.value_refinement import Values

_MAX_SHOWN_LANES = 8
_ENDINGS = {(True, False): "a return", (False, True): "unwinding", (False, False): "no return"}
_MOVED = Finding(Semantic.ASSUMPTION, ("memory",))


class Agreement(Enum):
    YES = auto()
    VACUOUS = auto()  # the source may choose undefined behaviour
    UNDECIDED = auto()  # they differ, but a choice that was not tried may allow it


@dataclass(frozen=True)
class Mismatch:
    expected: str
    actual: str


# A Finding says that they differ, and why that proves nothing.
Answer = Agreement | Mismatch | Finding


_UNWORDED = Mismatch("", "")


class Comparison:
    """Of two outcomes of `function` on one input. Only a `worded` Mismatch says what differs."""

    def __init__(
        self, world: World, memory: Memory, inputs: Inputs, function: Function, *, worded: bool
    ) -> None:
        self._world = world
        self._memory = memory
        self._inputs = inputs
        self._function = function
        self._result = function.result
        self._worded = worded

    def answer(self, expected: Outcome, actual: Outcome) -> Answer:
        self._types = (actual.stores, expected.stores)
        may_be_poison = Note.UNKNOWN_MAY_BE_POISON in expected.notes
        self._values = values = Values(
            self._world, self._inputs, unknown_may_be_poison=may_be_poison
        )
        difference = next(self._differences_of(expected, actual), None)
        if difference is None:
            return values.finding or (Agreement.UNDECIDED if values.undecided else Agreement.YES)
        if not self._world.optimized:  # between two outputs of a front end, it is no alarm anyway
            return difference
        calls = (c for o in (expected, actual) for c in (*o.calls, *o.pure_calls.values()))
        known = next((call.known for call in calls if call.known), None)
        return known or _moved(expected, actual) or difference

    def _differences_of(self, expected: Outcome, actual: Outcome) -> Iterator[Mismatch | Finding]:
        for number, (old, new) in enumerate(zip(expected.calls, actual.calls, strict=False), 1):
            yield from self._calls(old, new, f" at call {number}")
        if actual.undefined:
            yield Mismatch(self._ending(expected), f"undefined behaviour ({actual.undefined})")
        if len(expected.calls) != len(actual.calls):
            shared = min(len(expected.calls), len(actual.calls))
            yield self._unmatched(*(o.calls[shared:] for o in (expected, actual)))
        if expected.pure_calls.keys() != actual.pure_calls.keys():
            yield from self._pure_calls(expected, actual)
        if (expected.returned, expected.unwound) != (actual.returned, actual.unwound):
            yield Mismatch(*(_ENDINGS[o.returned, o.unwound] for o in (expected, actual)))
        if not self._values.allows(self._result, expected.value, actual.value):
            yield self._mismatch(self._result, expected.value, actual.value)
        if expected.returned or expected.unwound:
            when = " on unwinding" * expected.unwound
            yield from self._stores(expected, actual, when, self._dead(unwound=expected.unwound))
            yield from self._pointees(expected, actual, when)
            for key in expected.pointees:
                if ("freed", key) in actual.pointees.keys() - expected.pointees.keys():
                    yield Mismatch("a pointer to a live object", "a pointer to freed memory")

    def _calls(self, old: Call, new: Call, when: str) -> Iterator[Mismatch | Finding]:
        if old.name != new.name or old.types != new.types:
            yield self._unmatched([old], [new])
        uses = old.conduct.pointers if old.conduct else {}
        triples = zip(old.types, old.arguments, new.arguments, strict=True)
        for index, (type_, a, b) in enumerate(triples):
            if index in old.pointees and index in new.pointees and index not in uses:
                continue  # `byval`
            if is_local(a) and isinstance(b, Pointer) and not self._world.hardware:
                if not is_local(b):
                    yield ADDRESS  # the callee now works on other memory, as after memcpyopt
                if not uses.get(index, 0) & CAPTURES:
                    self._values.same_extent(a, b)
                    if _aliases(a, old.arguments) != _aliases(b, new.arguments):
                        yield ADDRESS  # a write through one argument now shows through another
                    continue
            if not self._values.allows(type_, a, b):
                yield _MOVED if old.movable else self._unmatched([old], [new])
        yield from self._pointees(old, new, when)
        if old.memory is not None and new.memory is not None:
            yield from self._stores(old, new, when)

    def _pure_calls(self, expected: Outcome, actual: Outcome) -> Iterator[Mismatch]:
        """A call without side effects may still be undefined, unwind or never return."""
        old, new = ({c.name: c for c in o.pure_calls.values()} for o in (expected, actual))
        for call in (new[name] for name in sorted(new.keys() - old.keys())):
            if not (call.movable or call.known):
                yield self._unmatched([], [call])
        for call in (old[name] for name in sorted(old.keys() - new.keys())):
            if call.conduct and call.conduct.may & (NOT_RETURN | UNWIND) and not call.known:
                yield self._unmatched([call], [])

    def _unmatched(self, *versions: Sequence[Call]) -> Mismatch:
        texts = (notation.call(self._world, c[0]) if c else "no such call" for c in versions)
        return Mismatch(*texts) if self._worded else _UNWORDED

    def _ending(self, outcome: Outcome) -> str:
        if outcome.unwound:
            return "unwinding"
        if not outcome.returned:
            if isinstance(self._inputs.last_call, tuple):
                return "no return"
            return notation.call(self._world, outcome.calls[-1]) + ", which does not return"
        if self._result == VOID:
            return "ret void"
        return notation.typed(self._world, self._result, outcome.value)

    def _dead(self, *, unwound: bool) -> list[range]:
        """What the caller has promised not to read."""
        spans, parameters = [], self._function.parameters
        for parameter, pointer in zip(parameters, self._inputs.arguments, strict=True):
            size = parameter.attributes.get("dead_on_return")
            if unwound and "dead_on_unwind" in parameter.attributes:
                size = ""
            if size is not None and isinstance(pointer, Pointer) and (block := pointer.block):
                start = pointer.address if size else block.start
                spans.append(range(start, start + int(size) if size else block.end))
        return spans

    def _mismatch(self, type_: Type, expected: Value, actual: Value, where: str = "") -> Mismatch:
        if not self._worded:
            return _UNWORDED
        if isinstance(type_, VectorType) and len(expected) > _MAX_SHOWN_LANES:
            element, pairs = type_.element, enumerate(zip(expected, actual, strict=True))
            lane = next((i for i, pair in pairs if not self._values.allows(element, *pair)), 0)
            return self._mismatch(element, expected[lane], actual[lane], f" in lane {lane}{where}")
        return Mismatch(
            *(notation.typed(self._world, type_, v) + where for v in (expected, actual))
        )

    def _pointees(
        self, expected: Call | Outcome, actual: Call | Outcome, when: str
    ) -> Iterator[Mismatch]:
        for key, old in expected.pointees.items():
            if (new := actual.pointees.get(key)) is not None:
                for offset in self._values.bytes_differ(
                    old, {at: new.get(at, UNDEF) for at in old}
                ):
                    what = f"argument {key + 1}" if isinstance(key, int) else "an escaped object"
                    where = f" at offset {offset} of {what}{when}"
                    yield self._mismatch(I8, old[offset], new.get(offset, UNDEF), where)

    def _stores(
        self,
        expected: Call | Outcome,
        actual: Call | Outcome,
        when: str,
        dead: Sequence[range] = (),
    ) -> Iterator[Mismatch]:
        old, new = dict(expected.memory or {}), dict(actual.memory or {})
        if old == new:
            return
        for data, other, writers in ((old, new, expected.writers), (new, old, actual.writers)):
            for address in sorted(other.keys() - data.keys()):
                writer = writer_at(writers, address)
                data[address] = self._memory.initial(self._inputs, writer, address, 1)[0]
        for address in self._values.bytes_differ(old, new):
            if any(address in span for span in dead):
                continue
            start, type_ = self._store_at(address, {**self._types[0], **self._types[1]})
            span = range(start, start + self._world.layout.store_size(type_))
            if any(old.get(a) is None for a in span):  # it would show as all poison
                start, type_, span = address, I8, range(address, address + 1)
            values = [self._values.decode(type_, [data[a] for a in span]) for data in (old, new)]
            where = f" at {notation.address(self._world, Pointer(start))}{when}"
            yield self._mismatch(type_, values[0], values[1], where)

    def _store_at(self, address: int, stores: Mapping[int, Type]) -> tuple[int, Type]:
        """The start and type of the stored scalar that covers this byte."""
        for start, type_ in reversed(list(stores.items())):
            if start <= address < start + self._world.layout.store_size(type_):
                size = self._world.layout.store_size(scalar(type_))
                return address - (address - start) % size, scalar(type_)
        return address, I8


def _aliases(pointer: Pointer, arguments: Sequence[Value]) -> list[bool]:
    return [isinstance(each, Pointer) and each.block is pointer.block for each in arguments]


def _moved(expected: Outcome, actual: Outcome) -> Finding | None:
    """Set if the versions' calls differ in a way that a pass may be allowed to cause."""
    old, new = ([call.name for call in each.calls] for each in (expected, actual))
    in_line = old[: len(new)] == new if actual.undefined else old == new
    if not in_line and any(call.movable for call in (*expected.calls, *actual.calls)):
        return _MOVED
    # A pure callee's result is drawn for each pointer, but a pass may hand it an equal copy.
    others = {key.callee for key in actual.pure_calls.keys() - expected.pure_calls.keys()}
    calls = (call for call in expected.pure_calls.values() if call.name in others)
    return ADDRESS if any(is_local(each) for call in calls for each in call.arguments) else None
