"""Whether one outcome of the source allows one outcome of the new code."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics import notation
from triage_bot.semantics.interpreter.codec import Codec, is_whole
from triage_bot.semantics.interpreter.effects import CAPTURES, NOT_RETURN, UNWIND
from triage_bot.semantics.interpreter.memory import Memory, writer_at
from triage_bot.semantics.interpreter.run import Call, Inputs, Note, Outcome
from triage_bot.semantics.interpreter.state import ADDRESS, State
from triage_bot.semantics.interpreter.values import (
    ANY_NAN,
    ANY_ZERO,
    FROM_INTEGER,
    UNDEF,
    UNKNOWN,
    Block,
    Byte,
    Frozen,
    Part,
    Pointer,
    Raw,
    Signed,
    Value,
    is_local,
)
from triage_bot.semantics.interpreter.world import World
from triage_bot.semantics.ir.floats import FORMATS
from triage_bot.semantics.ir.syntax import Function
from triage_bot.semantics.ir.types import (
    I8,
    VOID,
    ByteType,
    FloatType,
    IntType,
    Type,
    VectorType,
    member,
    scalar,
)

_MAX_SHOWN_LANES = 8
_ENDINGS = {(True, False): "a return", (False, True): "unwinding", (False, False): "no return"}
_MOVED = Finding(Semantic.ASSUMPTION, ("memory",))
_PROVENANCE = Finding(Semantic.PROVENANCE)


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
    """Of two outcomes of `function` on one input."""

    def __init__(self, world: World, memory: Memory, inputs: Inputs, function: Function) -> None:
        self._world = world
        self._memory = memory
        self._inputs = inputs
        self._function = function
        self._result = function.result
        self._frozen: dict[Frozen, Value] = {}
        self._twins: dict[Block, Block] = {}  # each version's local objects, and the other's
        self._types: Mapping[int, Type] = {}
        self._unknown_may_be_poison = True
        # Set by a difference that may be allowed, while the comparison goes on
        self._open: Agreement | Finding = Agreement.YES

    def answer(self, expected: Outcome, actual: Outcome) -> Answer:
        self._types = {**actual.stores, **expected.stores}
        self._unknown_may_be_poison = Note.UNKNOWN_MAY_BE_POISON in expected.notes
        difference = next(self._differences_of(expected, actual), None)
        if difference is None:
            return self._open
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
        if not self._allows(self._result, expected.value, actual.value):
            yield self._values(self._result, expected.value, actual.value)
        if expected.returned or expected.unwound:
            when = " on unwinding" * expected.unwound
            yield from self._stores(expected, actual, when, self._dead(unwound=expected.unwound))
            yield from self._pointees(expected, actual, when)

    def _calls(self, old: Call, new: Call, when: str) -> Iterator[Mismatch | Finding]:
        if old.name != new.name or old.types != new.types:
            yield self._unmatched([old], [new])
        uses = old.conduct.pointers if old.conduct else {}
        for index, (type_, a, b) in enumerate(
            zip(old.types, old.arguments, new.arguments, strict=True)
        ):
            if index in old.pointees and index in new.pointees and index not in uses:
                continue  # `byval`
            if is_local(a) and isinstance(b, Pointer) and not self._world.hardware:
                if not is_local(b):
                    yield ADDRESS  # the callee now works on other memory, as after memcpyopt
                if not uses.get(index, 0) & CAPTURES:
                    self._same_extent(a, b)
                    continue
            if not self._allows(type_, a, b):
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
        return Mismatch(*texts)

    def _ending(self, outcome: Outcome) -> str:
        if outcome.unwound:
            return "unwinding"
        if not outcome.returned:
            return notation.call(self._world, outcome.calls[-1]) + ", which does not return"
        if self._result == VOID:
            return "ret void"
        return notation.typed(self._world, self._result, outcome.value)

    def _dead(self, *, unwound: bool) -> list[range]:
        """What the caller has promised not to read."""
        spans = []
        for parameter, pointer in zip(
            self._function.parameters, self._inputs.arguments, strict=True
        ):
            size = parameter.attributes.get("dead_on_return")
            if unwound and "dead_on_unwind" in parameter.attributes:
                size = ""
            if size is not None and isinstance(pointer, Pointer) and (block := pointer.block):
                start, end = (
                    (pointer.address, pointer.address + int(size))
                    if size
                    else (block.start, block.end)
                )
                spans.append(range(start, end))
        return spans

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
        if expected is UNKNOWN or expected is UNDEF:
            if expected is UNKNOWN or actual is None:
                self._leave_open(Agreement.UNDECIDED)
            if expected is UNKNOWN and (
                self._unknown_may_be_poison or type_.__class__ is not IntType
            ):
                return True
            # LLVM lets any memory, even poison, stand in for uninitialized memory.
            return actual is not None or self._poison_in_memory()
        if Raw in (expected.__class__, actual.__class__):
            old, new = (dict(enumerate(self._plain.encoder(type_)(v))) for v in (expected, actual))
            return next(self._bytes_differ(old, new), None) is None
        if actual is None or actual is UNDEF:
            return False
        if isinstance(expected, Frozen):
            if expected.chosen is not None:
                return self._allows(type_, expected.chosen, actual)
            top = self._world.layout.bits(type_) - 1
            if isinstance(expected, Signed) and (not actual or (actual ^ expected.example) >> top):
                return False
            return self._allows(type_, self._frozen.setdefault(expected, actual), actual)
        if isinstance(type_, FloatType):
            format_ = FORMATS[type_.name]
            if expected is ANY_NAN:
                return format_.is_nan(actual)
            return expected is ANY_ZERO and not actual & format_.magnitude
        if isinstance(expected, Pointer):
            return self._same_pointer(
                expected, actual if isinstance(actual, Pointer) else Pointer(actual)
            )
        return isinstance(actual, Pointer) and actual.address == expected

    def _same_pointer(self, expected: Pointer, actual: Pointer) -> bool:
        old, new = expected.block, actual.block
        if old and is_local(expected):  # it may lie anywhere
            if not (new and is_local(actual)):
                self._leave_open(ADDRESS)
                return bool(actual.address) or self._world.hardware or bool(old.depth)
            if (
                self._twins.setdefault(old, new) is not new
                or self._twins.setdefault(new, old) is not old
            ):
                self._leave_open(ADDRESS)
            self._same_extent(expected, actual)
            return True
        if expected.address != actual.address:
            return False
        if old is new or self._world.hardware or not old or old.start == old.end:
            return True
        # LLVM replaces a pointer by an equal null, and takes an integer to keep provenance.
        by_rule = not new or any(FROM_INTEGER in each.based_on for each in (expected, actual))
        if by_rule or not old.start <= expected.address <= old.end:
            self._leave_open(_PROVENANCE)
            return True
        return False

    def _same_extent(self, expected: Pointer, actual: Pointer) -> None:
        """A callee may use all of the object on either side of the pointer."""
        old, new, shift = expected.block, actual.block, actual.address - expected.address
        if not (old and new and new.start <= old.start + shift and old.end + shift <= new.end):
            self._leave_open(ADDRESS)

    def _leave_open(self, why: Agreement | Finding) -> None:
        if not isinstance(self._open, Finding):
            self._open = why

    def _poison_in_memory(self) -> bool:
        return any(None in known.values() for known in self._inputs.memory.values())

    def _pointees(
        self, expected: Call | Outcome, actual: Call | Outcome, when: str
    ) -> Iterator[Mismatch]:
        for key, old in expected.pointees.items():
            if (new := actual.pointees.get(key)) is not None:
                for offset in self._bytes_differ(old, {at: new.get(at, UNDEF) for at in old}):
                    what = (
                        f"argument {key + 1}"
                        if isinstance(key, int)
                        else "an object that has escaped"
                    )
                    where = f" at offset {offset} of {what}{when}"
                    yield self._values(I8, old[offset], new.get(offset, UNDEF), where)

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
        for address in self._bytes_differ(old, new):
            if any(address in span for span in dead):
                continue
            start, type_ = self._store_at(address, self._types)
            span = range(start, start + self._world.layout.store_size(type_))
            if any(old.get(a) is None for a in span):  # it would show as all poison
                start, type_, span = address, I8, range(address, address + 1)
            values = [self._decode(type_, [data[a] for a in span]) for data in (old, new)]
            where = f" at {notation.address(self._world, Pointer(start))}{when}"
            yield self._values(type_, values[0], values[1], where)

    def _bytes_differ(self, old: Mapping[int, Byte], new: Mapping[int, Byte]) -> Iterator[int]:
        for address in sorted(old):
            byte, other = old[address], new[address]
            if byte == other:
                continue
            if isinstance(byte, Part):
                start = address - byte.index
                span = range(start, start + self._world.layout.store_size(byte.type))
                if is_whole([old.get(a) for a in span]):
                    actual = self._decode(byte.type, [new.get(a) for a in span])
                    if not self._allows(byte.type, byte.value, actual):
                        yield address
                    continue
                if is_local(byte.value) or not isinstance(byte.value, Pointer):
                    self._leave_open(Agreement.UNDECIDED)
                    continue
            if not self._allows(I8, *(self._decode(I8, [each]) for each in (byte, other))):
                yield address

    def _store_at(self, address: int, stores: Mapping[int, Type]) -> tuple[int, Type]:
        """The start and type of the stored scalar that covers this byte."""
        for start, type_ in reversed(list(stores.items())):
            if start <= address < start + self._world.layout.store_size(type_):
                size = self._world.layout.store_size(scalar(type_))
                return address - (address - start) % size, scalar(type_)
        return address, I8

    def _decode(self, type_: Type, data: list[Byte]) -> Value:
        is_scalar = not (self._world.layout.is_aggregate(type_) or isinstance(type_, ByteType))
        if UNDEF in data and None not in data and is_scalar:
            return UNDEF
        return self._plain.decoder(type_)(data)

    @cached_property
    def _plain(self) -> Codec:
        return Codec(self._world.layout, State(source=False), provenance=True)


def _moved(expected: Outcome, actual: Outcome) -> Finding | None:
    """Why the calls need not line up, if they do not."""
    old, new = ([call.name for call in each.calls] for each in (expected, actual))
    in_line = old[: len(new)] == new if actual.undefined else old == new
    if not in_line and any(call.movable for call in (*expected.calls, *actual.calls)):
        return _MOVED
    # A pure callee's result is drawn for each place, and a pass may give it a copy in another.
    others = {key.callee for key in actual.pure_calls.keys() - expected.pure_calls.keys()}
    calls = (call for call in expected.pure_calls.values() if call.name in others)
    return ADDRESS if any(is_local(each) for call in calls for each in call.arguments) else None
