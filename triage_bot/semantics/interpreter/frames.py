"""Holds a running function to its attributes. One without such attributes has no frame."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import regex

from triage_bot.semantics.interpreter import effects
from triage_bot.semantics.interpreter.aliasing import Accesses, Tag
from triage_bot.semantics.interpreter.effects import ACCESS, ANY_USE, READ, WRITE, Effects
from triage_bot.semantics.interpreter.values import (
    UNDEF,
    Block,
    NoReturn,
    Operation,
    Pointer,
    Storage,
    Undefined,
    Unwinding,
    Value,
    is_constant_global,
    leaves,
    pointers_in,
)
from triage_bot.semantics.ir.syntax import Attributes

if TYPE_CHECKING:
    from triage_bot.semantics.interpreter.memory import Memory

_OF_PARAMETERS = effects.PROMISES | {"noalias", "initializes", "returned"}
_ONLY_ABOUT_CALLS = {"nounwind", "willreturn", "nofree", "nosync", "norecurse", "mustprogress"}
_RANGE = regex.compile(r"(-?\d+) ?, ?(-?\d+)")  # initializes((0, 4), (8, 12))


class Promises(NamedTuple):
    name: str  # of the function; empty for the attributes of a call
    effects: Effects
    noalias: tuple[int, ...]  # the numbers of such parameters
    initializes: tuple[tuple[int, int, int], ...]  # a parameter's number, and two offsets
    returned: int | None
    mustprogress: bool


def promises_of(
    name: str, function: Attributes, parameters: Sequence[Attributes], *, calls: bool
) -> Promises | None:
    names = function.keys() & (effects.PROMISES | _ONLY_ABOUT_CALLS)
    names.update(n for own in parameters if own for n in own.keys() & _OF_PARAMETERS)
    if not (names if calls else names - _ONLY_ABOUT_CALLS):
        return None
    return Promises(
        name,
        effects.effects_of(function, parameters),
        tuple(index for index, own in enumerate(parameters) if "noalias" in own),
        initialized_ranges(parameters),
        next((index for index, own in enumerate(parameters) if "returned" in own), None),
        "mustprogress" in function,
    )


def initialized_ranges(parameters: Sequence[Attributes]) -> tuple[tuple[int, int, int], ...]:
    return tuple(
        (index, int(low), int(high))
        for index, own in enumerate(parameters)
        if "initializes" in own
        for low, high in _RANGE.findall(own["initializes"])
    )


def with_frame(memory: "Memory", promises: Promises, run: Operation) -> Operation:
    """`run` takes the list of arguments."""
    state, (may, uses) = memory.state, promises.effects
    watches = promises.noalias or promises.initializes or any(~m & ACCESS for m in (may, *uses))
    norecurse = promises.name and ~may & effects.RECURSE

    def framed(arguments: Sequence[Value]) -> Value:
        outer, watching = state.frames, state.watching
        if norecurse and any(each.promises.name == promises.name for each in outer):
            raise Undefined("norecurse")
        frame = Frame(promises, arguments, state.depth + 1)
        state.frames, state.watching = (*outer, frame), (*watching, frame) if watches else watching
        try:
            result = run(frame.arguments)
        except Unwinding:
            frame.require(effects.UNWIND)
            raise
        except NoReturn:
            frame.require(effects.NOT_RETURN)
            raise
        finally:
            state.frames, state.watching = outer, watching
        frame.leave(memory, result)
        return result

    return framed


class TaggedCall(NamedTuple):
    """A call's alias metadata holds for each access of its callee."""

    memory: "Memory"
    tags: Sequence[Tag]
    run: Operation

    def call(self, arguments: Sequence[Value]) -> Value:
        state = self.memory.state
        outer = state.watching, state.tagged_calls
        state.watching, state.tagged_calls = (*state.watching, self), state.tagged_calls + 1
        try:
            return self.run(arguments)
        finally:
            state.watching, state.tagged_calls = outer

    def access(self, pointer: Pointer, size: int, kind: int) -> Sequence[int]:
        self.memory.tag(pointer, size, self.tags, writes=kind == WRITE)
        return ()


class _Side(NamedTuple):
    """Whether an access is based on one `noalias` argument."""

    argument: int
    based: bool
    name: str = "noalias"

    def excludes(self, other: Tag) -> bool:
        return isinstance(other, _Side) and other.argument == self.argument and other != self


class Frame:
    """A pointer that is based on an argument has (frame, number) in its `based_on`."""

    def __init__(self, promises: Promises, arguments: Sequence[Value], depth: int) -> None:
        self.promises = promises
        self.arguments = [
            Pointer(each.address, each.block, (*each.based_on, (self, index)))
            if each.__class__ is Pointer and index < len(promises.effects.arguments)
            else each
            for index, each in enumerate(arguments)
        ]
        self._depth = depth
        self.noalias = self._objects(promises.noalias)
        self._accesses = Accesses()
        self._written: set[int] = set()
        self._written_by_callees: set[Block] = set()
        # In the ranges of `initializes`, a read before the first write gives poison.
        self._initializes = [
            (index, range(pointer.address + low, pointer.address + high))
            for index, low, high in promises.initializes
            if (pointer := self.arguments[index]).__class__ is Pointer
        ]
        may, uses = promises.effects
        self._notes_writes = self._initializes or any(m & ACCESS == WRITE for m in (may, *uses))

    def allows(self, pointer: Pointer) -> int:
        """What may be done through the pointer while this function runs."""
        may, arguments = self.promises.effects
        block, uses = pointer.block, None
        for frame, index in pointer.based_on:
            if frame is self:
                uses = arguments[index] | (uses or 0)
        if uses is None:
            own = block and block.storage is Storage.LOCAL and not 0 < block.depth < self._depth
            uses = ANY_USE if own else ANY_USE & ~(ACCESS | effects.FREE) | may & ANY_USE
        return uses

    def access(self, pointer: Pointer, size: int, kind: int) -> Sequence[int]:
        """Gives the addresses at which a read finds poison."""
        allowed, span = self.allows(pointer), range(pointer.address, pointer.address + size)
        if kind == READ and is_constant_global(pointer):
            return ()
        if not allowed & (kind | WRITE):
            raise Undefined(effects.attribute_against(kind, argument=bool(pointer.based_on)))
        if self.noalias:
            self._touch(pointer, span, kind)
        if not self._notes_writes or pointer.block in self._written_by_callees:
            return ()
        if kind == WRITE:
            self._written.update(span)
            return ()
        unwritten = [address for address in span if address not in self._written]
        if not allowed & READ:
            return unwritten
        ranges = [each for index, each in self._initializes if (self, index) in pointer.based_on]
        return [address for address in unwritten if any(address in each for each in ranges)]

    def access_by_callee(self, pointer: Pointer, kinds: int) -> None:
        """A callee whose body is not run may access any part of the object."""
        assert pointer.block
        if self.noalias:
            self._touch(pointer, range(pointer.block.start, pointer.block.end), kinds)
        if kinds & WRITE:
            self._written_by_callees.add(pointer.block)

    def require(self, effect: int) -> None:
        if not self.promises.effects.may & effect:
            raise Undefined(effects.attribute_against(effect))

    def leave(self, memory: "Memory", result: Value) -> None:
        self.require(effects.RETURN)
        if (index := self.promises.returned) is not None:
            for pair in zip(leaves(result), leaves(self.arguments[index]), strict=False):
                a, b = (each.address if each.__class__ is Pointer else each for each in pair)
                if a.__class__ is int and b.__class__ is int and a != b:
                    raise Undefined("returned")
        if any(~uses & effects.PROVENANCE for uses in self.promises.effects.arguments):
            self._check_captures(leaves(result), effects.RETURNED)
            stored = (pointer for _, pointer in pointers_in(memory.state.shared))
            self._check_captures(stored, effects.PROVENANCE)
        for index, span in self._initializes:
            block = self.arguments[index].block
            memory.state.spend(len(span) // 8)
            if block and block not in self._written_by_callees:
                for address in (each for each in span if each not in self._written):
                    pointer = memory.accessible(Pointer(address, block), 1, 1, "initializes")
                    memory.write(pointer, [UNDEF], "initializes")

    def _check_captures(self, values: Iterable[Value], component: int) -> None:
        if any(v.__class__ is Pointer and not self.allows(v) & component for v in values):
            raise Undefined("captures")

    def _objects(self, numbers: Sequence[int]) -> list[tuple[int, Block]]:
        blocks = ((number, getattr(self.arguments[number], "block", None)) for number in numbers)
        return [(number, block) for number, block in blocks if block]

    def _touch(self, pointer: Pointer, span: range, kinds: int) -> None:
        for index, block in self.noalias:
            if pointer.block and pointer.block.origin == block.origin:
                side = _Side(index, (self, index) in pointer.based_on)
                self._accesses.add(0, side, span.start, span.stop, writes=bool(kinds & WRITE))
