"""The memory that one call to an unknown function reads and writes.

The callee is part of the input, and does all that the source's attributes let it do. New code
whose attributes rule some of that out is undefined.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from triage_bot.findings.finding import Finding
from triage_bot.semantics.interpreter import effects
from triage_bot.semantics.interpreter.effects import ACCESS, CAPTURES, FREE, READ, WRITE, Effects
from triage_bot.semantics.interpreter.memory import Memory, writer_at
from triage_bot.semantics.interpreter.run import THE_CALLER, Conduct, Note, Option
from triage_bot.semantics.interpreter.values import (
    Block,
    Byte,
    Pointer,
    Storage,
    Undefined,
    Value,
    is_constant_global,
    leaves,
    pointers_in,
)

_WHOLE_OBJECT = 256  # bytes. Of a larger one that a callee has filled, only a part is drawn.
_END = THE_CALLER[0][1]  # of all addresses
_WRITES_NOTHING = Option("", None, "writes nothing")


@dataclass(frozen=True)
class Site:
    """One call instruction, with what its attributes and its callee's say."""

    name: str
    effects: Effects
    known: Finding | None  # set if LLVM knows more of the callee than that
    limit: int  # what the callee does at most, if this is the source
    by_value: frozenset[int]
    initializes: tuple[tuple[int, int, int], ...]
    gives_a_value: bool
    tail: bool
    mustprogress: bool
    convergent: bool
    redeclared: bool  # the new code's declaration has other attributes than the source's


class Footprint:
    """In a run of the new code, `given` is what the callee did at this call in the source's run."""

    def __init__(
        self, memory: Memory, site: Site, arguments: Sequence[Value], given: Conduct | None
    ) -> None:
        self._memory, self._state, self._site, self._given = memory, memory.state, site, given
        self.pointers: dict[Hashable, tuple[Pointer, int]] = {}  # with what the callee does
        self._limit = site.limit & ~ACCESS if self._state.tagged_calls else site.limit
        self.may = site.effects.may
        self.spared: list[Block] = []
        for frame in self._state.frames:
            caught = effects.UNWIND * bool(self._state.invokes)
            self.may &= frame.promises.effects.may | effects.RETURN | caught
            self.spared += (b for _, b in frame.noalias if b.storage is Storage.SHARED)
        if given:
            self._confirm(given.may, self.may, argument=False)
            if self.spared and given.may & WRITE and not {*self.spared} <= {*given.spared}:
                self.broken("noalias")
            self.may, self.spared = given.may, list(given.spared)
        else:
            self.may &= self._limit
        for index, argument in enumerate(arguments[: len(site.effects.arguments)]):
            if argument.__class__ is Pointer and index not in site.by_value:
                self._add(index, argument, site.effects.arguments[index])
            elif argument.__class__ is tuple:
                for number, leaf in enumerate(leaves(argument)):
                    if leaf.__class__ is Pointer:
                        self._add((index, number), leaf, site.effects.arguments[index])
        if not given:
            self._drop_implied()
        if self._state.escaped:
            self._add_captured()
        if self._state.exposed and self.may & ACCESS:
            known = [pointer.block for pointer, _ in self.pointers.values()]
            if any(_is_private(p) and p.block not in known for p in self._state.exposed.values()):
                self._state.notes.add(Note.ESCAPED_AS_INTEGER)

    def view(self, *, follow: bool) -> tuple[dict[int, Byte], dict[Any, dict[int, Byte]]]:
        """Call.memory and Call.pointees. With `follow`, the callee also uses pointers it loads."""
        state = self._state
        pointees: dict[Any, dict[int, Byte]] = {}
        if not (self.pointers or state.shared):
            return {}, pointees
        seen = 0
        while True:
            readable = [(k, p) for k, (p, uses) in self.pointers.items() if uses & READ]
            shared = self._shared([p.block for _, p in readable if p.block])
            found: list[tuple[Hashable, Pointer]] = [*pointers_in(shared)]
            for key, pointer in readable:
                if _is_private(pointer):
                    if key not in pointees:
                        pointees[key] = bytes_around(self._memory, pointer)
                    found += [((key, at), each) for at, each in pointers_in(pointees[key])]
            if not follow or len(found) == seen:
                return shared, pointees
            seen, kept = len(found), CAPTURES * bool(self.may & effects.WRITES)
            for place, pointer in found:
                state.spend(1)
                new = self._given or not any(_same(pointer, p) for p, _ in self.pointers.values())
                if new and ("at", place) not in self.pointers:
                    self._add(("at", place), pointer, self.may & ACCESS | kept, stored=True)

    def last_writers(self) -> frozenset[Hashable]:
        """The calls that last wrote the shared memory which the callee may read."""
        writers, spared = self._state.writers, {block.start for block in self.spared}
        readable = [p for p, uses in self.pointers.values() if uses & READ and not _is_private(p)]
        others = [w for start, _, w in writers if start not in spared] if self.may & READ else []
        return frozenset([*others, *(writer_at(writers, p.address) for p in readable)])

    def write(self, number: int) -> None:
        """Fills all that the callee may write with its own values, and notes what it captures."""
        state, memory = self._state, self._memory
        if self.may & WRITE and not self.spared:
            state.shared, state.writers = {}, ((0, _END, number + 1),)
        elif self.may & WRITE:
            kept = [(b.start, b.end, writer_at(state.writers, b.start)) for b in self.spared]
            state.shared = _within(state.shared, self.spared)
            state.writers = (*kept, (0, _END, number + 1))
        for key, (pointer, uses) in self.pointers.items():
            block = pointer.block
            if uses & effects.PROVENANCE and (_is_private(pointer) or block in self.spared):
                self._capture(("escaped", number, key), pointer, uses & CAPTURES)
            if not (block and block.name and uses & ACCESS):
                continue
            for frame in state.frames:
                frame.access_by_callee(pointer, uses)
            if not uses & WRITE or block.storage is Storage.CONSTANT:
                continue
            if block.storage is not Storage.SHARED:
                memory.forget(block)
                state.filled[block] = ((number, key), pointer.address)
            elif not self.may & WRITE or block in self.spared:
                memory.forget(block)
                others = (each for each in state.writers if each[0] != block.start)
                state.writers = ((block.start, block.end, number + 1), *others)

    def _add(self, key: Hashable, pointer: Pointer, uses: int, *, stored: bool = False) -> None:
        state, block = self._state, pointer.block
        if not block:
            return
        allowed = effects.ANY_USE if stored and self._given else uses
        for frame in state.frames:
            allowed &= frame.allows(pointer) | effects.RETURNED
        if self._site.tail and state.depth == (block.depth or block.storage is Storage.BY_VALUE):
            allowed &= ~ACCESS
        if self._given:
            uses = self._given.pointers.get(key, 0)
            if uses & ACCESS and (block in state.dead or block in state.freed):
                raise Undefined("a callee's access outside the lifetime")
            self._confirm(uses, allowed | READ * is_constant_global(pointer), argument=True)
        else:
            uses = allowed & self._limit
            if block.storage is Storage.CONSTANT:
                uses &= ~(WRITE | FREE)
            if block in state.dead or block in state.freed:
                uses &= ~(ACCESS | FREE)
        self.pointers[key] = (pointer, uses)

    def _drop_implied(self) -> None:
        """Rules out what the attributes only imply: a `readonly` callee frees nothing."""
        state, site, outside = self._state, self._site, self.may
        if outside & ACCESS == ACCESS and not self.pointers:
            return
        for pointer, uses in self.pointers.values():
            outside |= 0 if pointer.block and pointer.block.depth else uses & ACCESS
        lost = 0
        if not outside & effects.WRITES:
            progress = site.mustprogress or any(f.promises.mustprogress for f in state.frames)
            lost = FREE | effects.NOT_RETURN * progress
            lost |= effects.PROVENANCE if site.gives_a_value else CAPTURES
            if not outside & (READ | effects.READ_INACCESSIBLE) and not site.convergent:
                lost |= effects.SYNC
        # A callee that overwrites memory unread would hide a store that the new code has lost.
        kinds = (self.may, *(uses for _, uses in self.pointers.values()))
        if any(each & ACCESS == WRITE for each in kinds) and state.option(_WRITES_NOTHING):
            lost |= WRITE
        if not self.may & effects.RETURN:
            lost &= ~effects.NOT_RETURN
        if lost:
            self.may &= ~lost
            self.pointers = {k: (p, uses & ~lost) for k, (p, uses) in self.pointers.items()}

    def _capture(self, key: Hashable, pointer: Pointer, components: int) -> None:
        """The source records an object once. The new code cannot tell under which key it did."""
        escaped = self._state.escaped
        earlier = () if self._given else escaped.values()
        if not any(_same(pointer, other) and not components & ~had for other, had in earlier):
            escaped[key] = (pointer, components)

    def _add_captured(self) -> None:
        """Any callee can use the pointers that an earlier one has captured."""
        escaped = self._state.escaped
        keys = [key for key in self._given.pointers if key in escaped] if self._given else escaped
        self._state.spend(len(keys))
        for key in keys:
            pointer, captured = escaped[key]
            uses = self.may & (ACCESS if captured & effects.WRITE_PROVENANCE else READ)
            self._add(key, pointer, uses, stored=True)

    def _shared(self, blocks: Sequence[Block]) -> dict[int, Byte]:
        stores, named = self._state.shared, [block for block in blocks if block.name]
        self._state.spend(len(stores) // 16)
        if not self.may & READ:
            return _within(stores, named)
        hidden = _within(stores, [block for block in self.spared if block not in named])
        return (
            {a: byte for a, byte in stores.items() if a not in hidden} if hidden else dict(stores)
        )

    def _confirm(self, done: int, allowed: int, *, argument: bool) -> None:
        if done & ~allowed:
            self.broken(effects.attribute_against(done & ~allowed, argument=argument))

    def broken(self, attribute: str) -> None:
        if not self._site.known:
            callee = f"@{self._site.name}" if self._site.name else "the callee"
            raise Undefined(f"{attribute}, which {callee} need not keep")
        if not self._site.redeclared:  # else they may all follow from what LLVM knows of it
            self._state.notes.add(Note.ASSUMED_OF_LIBRARY)


def bytes_around(memory: Memory, pointer: Pointer) -> dict[int, Byte]:
    """The bytes of a private object, by offset from the pointer. Any other byte is undef."""
    state, block = memory.state, pointer.block
    assert block
    data = dict(memory.stores_to(block))
    if block in state.filled or block.storage is Storage.BY_VALUE:
        span = range(block.start, block.end)
        if len(span) > _WHOLE_OBJECT:
            span = span[max(pointer.address - block.start, 0) :][:64]
        state.spend(len(span))
        data.update(enumerate(memory.contents(pointer.at(span.start), len(span)), span.start))
    state.spend(len(data) // 8)
    return {address - pointer.address: byte for address, byte in data.items()}


def allocations_left(memory: Memory, result: Value) -> dict[Hashable, Mapping[int, Byte]]:
    """What the function has allocated and its caller can reach. ("freed", key) marks a dead one."""
    state, found, seen = memory.state, dict[Hashable, Mapping[int, Byte]](), set[Block]()
    waiting: list[tuple[Hashable, Value]] = [
        *((("result", number), leaf) for number, leaf in enumerate(leaves(result))),
        *((("at", address), pointer) for address, pointer in pointers_in(state.shared)),
        *((key, pointer) for key, (pointer, _) in state.escaped.items()),
    ]
    for key, pointer in waiting:
        block = pointer.block if pointer.__class__ is Pointer else None
        if block and block.storage is Storage.LOCAL and not block.depth and block not in seen:
            seen.add(block)
            found[key] = {} if block in state.freed else bytes_around(memory, pointer)
            if block in state.freed:
                found["freed", key] = {}
            waiting += [((key, offset), each) for offset, each in pointers_in(found[key])]
    return found


def _is_private(pointer: Pointer) -> bool:
    return bool(pointer.block and pointer.block.storage in (Storage.LOCAL, Storage.BY_VALUE))


def _same(a: Pointer, b: Pointer) -> bool:
    return a.block is b.block and a.based_on == b.based_on


def _within(stores: Mapping[int, Byte], blocks: Sequence[Block]) -> dict[int, Byte]:
    return {a: byte for b in blocks for a, byte in stores.items() if b.start <= a < b.end}
