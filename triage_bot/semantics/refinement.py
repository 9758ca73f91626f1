"""Whether one outcome of the source allows one outcome of the new code."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from triage_bot.findings.finding import Finding
from triage_bot.semantics import notation
from triage_bot.semantics.interpreter.codec import Codec, is_whole
from triage_bot.semantics.interpreter.memory import Memory
from triage_bot.semantics.interpreter.run import Call, Inputs, Outcome
from triage_bot.semantics.interpreter.state import State
from triage_bot.semantics.interpreter.values import (
    ANY_NAN,
    ANY_ZERO,
    UNDEF,
    UNKNOWN,
    Byte,
    Frozen,
    Part,
    Pointer,
    Value,
    is_local,
)
from triage_bot.semantics.interpreter.world import World
from triage_bot.semantics.ir.floats import FORMATS
from triage_bot.semantics.ir.types import I8, VOID, FloatType, Type, VectorType, member, scalar

_MAX_SHOWN_LANES = 8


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


class Comparison:
    """Of two outcomes on one input."""

    def __init__(self, world: World, memory: Memory, inputs: Inputs, result: Type) -> None:
        self._world = world
        self._memory = memory
        self._inputs = inputs
        self._result = result
        self._frozen: dict[Frozen, Value] = {}
        self._undecided = False

    def answer(self, expected: Outcome, actual: Outcome) -> Agreement | Mismatch:
        mismatch = next(self._mismatches(expected, actual), None)
        return mismatch or (Agreement.UNDECIDED if self._undecided else Agreement.YES)

    def _mismatches(self, expected: Outcome, actual: Outcome) -> Iterator[Mismatch]:
        if actual.undefined:
            yield Mismatch(self._ending(expected), f"undefined behaviour ({actual.undefined})")
        writer = 0
        for number, (old, new) in enumerate(zip(expected.calls, actual.calls, strict=False), 1):
            if not self._same_call(old, new):
                yield Mismatch(notation.call(self._world, old), notation.call(self._world, new))
            when = f" at call {number}"
            yield from self._pointees(old, new, when)
            if old.memory is not None and new.memory is not None:
                yield from self._stores(old.memory, new.memory, writer, expected, actual, when)
                writer = number
        if len(expected.calls) != len(actual.calls):
            shared = min(len(expected.calls), len(actual.calls))
            yield Mismatch(
                *(
                    notation.call(self._world, calls[shared]) if calls[shared:] else "no such call"
                    for calls in (expected.calls, actual.calls)
                )
            )
        if expected.returned != actual.returned:
            yield Mismatch(*("a return" if o.returned else "no return" for o in (expected, actual)))
        if not expected.returned:
            return
        if self._result != VOID and not self._allows(self._result, expected.value, actual.value):
            yield self._values(self._result, expected.value, actual.value)
        yield from self._stores(expected.memory, actual.memory, writer, expected, actual)

    def _ending(self, outcome: Outcome) -> str:
        if not outcome.returned:
            return notation.call(self._world, outcome.calls[-1]) if outcome.calls else "resume"
        if self._result == VOID:
            return "ret void"
        return notation.typed(self._world, self._result, outcome.value)

    def _values(self, type_: Type, expected: Value, actual: Value, where: str = "") -> Mismatch:
        if isinstance(type_, VectorType) and len(expected) > _MAX_SHOWN_LANES:
            element, pairs = type_.element, enumerate(zip(expected, actual, strict=True))
            lane = next((i for i, pair in pairs if not self._allows(element, *pair)), 0)
            return self._values(element, expected[lane], actual[lane], f" in lane {lane}{where}")
        return Mismatch(
            *(notation.typed(self._world, type_, v) + where for v in (expected, actual))
        )

    def _allows(self, type_: Type, expected: Value, actual: Value) -> bool:
        if expected is None or (expected.__class__ is int and expected == actual):
            return True
        if expected.__class__ is tuple:
            pairs = enumerate(zip(expected, actual, strict=True))
            return all(self._allows(member(type_, index), *pair) for index, pair in pairs)
        if expected is UNKNOWN:
            self._undecided = True
            return True
        if expected is UNDEF:
            # LLVM lets any memory, even poison, stand in for uninitialized memory.
            self._undecided |= actual is None
            return actual is not None or self._poison_in_memory()
        if actual is None or actual is UNDEF:
            return False
        if isinstance(expected, Frozen):
            if expected.chosen is not None:
                return self._allows(type_, expected.chosen, actual)
            return self._allows(type_, self._frozen.setdefault(expected, actual), actual)
        if isinstance(type_, FloatType):
            format_ = FORMATS[type_.name]
            if expected is ANY_NAN:
                return format_.is_nan(actual)
            return expected is ANY_ZERO and not actual & format_.magnitude
        if is_local(expected):
            self._undecided |= not is_local(actual)  # it may lie anywhere
            return True
        return _address(expected) == _address(actual)

    def _poison_in_memory(self) -> bool:
        return any(None in known.values() for known in self._inputs.memory.values())

    def _same_call(self, expected: Call, actual: Call) -> bool:
        if expected.name != actual.name or expected.types != actual.types:
            return False
        triples = zip(expected.types, expected.arguments, actual.arguments, strict=True)
        for index, (type_, old, new) in enumerate(triples):
            if index in expected.pointees and index in actual.pointees:
                continue  # compared by what they point to
            if not self._allows(type_, old, new):
                return False
        return True

    def _pointees(self, expected: Call, actual: Call, when: str) -> Iterator[Mismatch]:
        for index in expected.pointees.keys() & actual.pointees.keys():
            old, new = expected.pointees[index], actual.pointees[index]
            for offset in self._differences(old, {key: new.get(key, UNDEF) for key in old}):
                where = f" at offset {offset} of argument {index + 1}{when}"
                yield self._values(I8, _plain(old[offset]), new.get(offset, UNDEF), where)

    def _stores(
        self,
        old: Mapping[int, Byte],
        new: Mapping[int, Byte],
        writer: Hashable,
        expected: Outcome,
        actual: Outcome,
        when: str = "",
    ) -> Iterator[Mismatch]:
        # LLVM drops a store of undef, although that may leave poison there.
        old = {address: b for address, b in old.items() if b is not UNDEF or address in new}
        if old == new:
            return
        before = {
            a: self._memory.initial(self._inputs, writer, a, 1)[0] for a in old.keys() ^ new.keys()
        }
        old, new = {**before, **old}, {**before, **new}
        for address in self._differences(old, new):
            start, type_ = self._store_at(address, {**actual.stores, **expected.stores})
            span = range(start, start + self._world.layout.store_size(type_))
            if any(old.get(a) is None for a in span):  # it would show as all poison
                start, type_, span = address, I8, range(address, address + 1)
            values = [self._decode(type_, [data[a] for a in span]) for data in (old, new)]
            where = f" at {notation.address(self._world, Pointer(start))}{when}"
            yield self._values(type_, values[0], values[1], where)

    def _differences(self, old: Mapping[int, Byte], new: Mapping[int, Byte]) -> Iterator[int]:
        for address in sorted(old):
            byte = old[address]
            if not isinstance(byte, Part):
                allowed = self._allows(I8, byte, new[address])
            else:
                start = address - byte.index
                span = range(start, start + self._world.layout.store_size(byte.type))
                whole = is_whole([old.get(a) for a in span])
                self._undecided |= not whole
                actual = self._decode(byte.type, [new.get(a) for a in span])
                allowed = not whole or self._allows(byte.type, byte.value, actual)
            if not allowed:
                yield address

    def _store_at(self, address: int, stores: Mapping[int, Type]) -> tuple[int, Type]:
        """The start and type of the stored scalar that covers this byte."""
        for start, type_ in reversed(list(stores.items())):
            if start <= address < start + self._world.layout.store_size(type_):
                size = self._world.layout.store_size(scalar(type_))
                return address - (address - start) % size, scalar(type_)
        return address, I8

    def _decode(self, type_: Type, data: list[Byte]) -> Value:
        if UNDEF in data and None not in data and not self._world.layout.is_aggregate(type_):
            return UNDEF
        return Codec(self._world.layout, State(source=False)).decoder(type_)(data)


def _plain(byte: Byte) -> Value:
    return UNKNOWN if isinstance(byte, Part) else byte


def _address(value: Value) -> object:
    return value.address if isinstance(value, Pointer) else value
