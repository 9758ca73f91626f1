"""Whether a value or a byte of the source allows one of the new code."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.floats.formats import FORMATS
from triage_bot.semantics.interpreter.codec import Codec, is_whole
from triage_bot.semantics.interpreter.run import Inputs
from triage_bot.semantics.interpreter.state import ADDRESS, State
from triage_bot.semantics.interpreter.values import (
    ANY_NAN,
    ANY_ZERO,
    BYVAL_ALIGNMENT,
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
from triage_bot.semantics.ir.types import (
    I8,
    ByteType,
    FloatType,
    IntType,
    Type,
    member,
)

_PROVENANCE = Finding(Semantic.PROVENANCE)


class Values:
    """Compares the values of two outcomes. A frozen value must match the same one at each use."""

    def __init__(self, world: World, inputs: Inputs, *, unknown_may_be_poison: bool) -> None:
        self._world = world
        self._inputs = inputs
        self._unknown_may_be_poison = unknown_may_be_poison
        self._frozen: dict[Frozen, Value] = {}
        self._twins: dict[Block, Block] = {}  # pairs the two versions' local objects, both ways
        # A difference that may be allowed counts as none, and sets one of these.
        self.undecided = False
        self.finding: Finding | None = None

    def allows(self, type_: Type, expected: Value, actual: Value) -> bool:
        if expected is None or (expected.__class__ is int and expected == actual):
            return True
        if expected.__class__ is tuple:
            pairs = enumerate(zip(expected, actual, strict=True))
            return all(self.allows(member(type_, index), *pair) for index, pair in pairs)
        if expected is UNKNOWN or expected is UNDEF:
            if expected is UNKNOWN or actual is None:
                self.undecided = True
            if expected is UNKNOWN and (
                self._unknown_may_be_poison or type_.__class__ is not IntType
            ):
                return True
            # LLVM lets any memory, even poison, stand in for uninitialized memory.
            return actual is not None or self._poison_in_memory()
        if Raw in (expected.__class__, actual.__class__):
            old, new = (dict(enumerate(self._plain.encoder(type_)(v))) for v in (expected, actual))
            return next(self.bytes_differ(old, new), None) is None
        if actual is None or actual is UNDEF:
            return False
        if isinstance(expected, Frozen):
            if expected.chosen is not None:
                return self.allows(type_, expected.chosen, actual)
            top = self._world.layout.bits(type_) - 1
            if isinstance(expected, Signed) and (not actual or (actual ^ expected.example) >> top):
                return False
            return self.allows(type_, self._frozen.setdefault(expected, actual), actual)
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
                self.finding = ADDRESS
                return bool(actual.address) or self._world.hardware or bool(old.depth)
            if (
                self._twins.setdefault(old, new) is not new
                or self._twins.setdefault(new, old) is not old
            ):
                self.finding = ADDRESS
            self.same_extent(expected, actual)
            return True
        if expected.address != actual.address:
            return False
        if old is new or self._world.hardware or not old or old.start == old.end:
            return True
        if not new and FROM_INTEGER in expected.based_on:
            return True  # it was a bare address all along
        # LLVM replaces a pointer by an equal null, and takes an integer to keep provenance.
        by_rule = not new or any(FROM_INTEGER in each.based_on for each in (expected, actual))
        if by_rule or not old.start <= expected.address <= old.end:
            self.finding = _PROVENANCE
            return True
        return False

    def same_extent(self, expected: Pointer, actual: Pointer) -> None:
        """A callee may use all of the object, and count on its alignment."""
        old, new, shift = expected.block, actual.block, actual.address - expected.address
        if not (old and new and new.start <= old.start + shift and old.end + shift <= new.end):
            self.finding = ADDRESS
        elif (align := old.start & -old.start) < BYVAL_ALIGNMENT and shift % align:
            self.finding = ADDRESS  # an object lies at an odd multiple of its alignment

    def _poison_in_memory(self) -> bool:
        return any(None in known.values() for known in self._inputs.memory.values())

    def bytes_differ(self, old: Mapping[int, Byte], new: Mapping[int, Byte]) -> Iterator[int]:
        for address in sorted(old):
            byte, other = old[address], new[address]
            if byte == other:
                continue
            if isinstance(byte, Part):
                start = address - byte.index
                span = range(start, start + self._world.layout.store_size(byte.type))
                if is_whole([old.get(a) for a in span]):
                    actual = self.decode(byte.type, [new.get(a) for a in span])
                    if not self.allows(byte.type, byte.value, actual):
                        yield address
                    continue
                if is_local(byte.value) or not isinstance(byte.value, Pointer):
                    self.undecided = True
                    continue
            if not self.allows(I8, *(self.decode(I8, [each]) for each in (byte, other))):
                yield address

    def decode(self, type_: Type, data: list[Byte]) -> Value:
        is_scalar = not (self._world.layout.is_aggregate(type_) or isinstance(type_, ByteType))
        if UNDEF in data and None not in data and is_scalar:
            return UNDEF
        return self._plain.decoder(type_)(data)

    @cached_property
    def _plain(self) -> Codec:
        return Codec(self._world.layout, State(source=False), provenance=True)
