"""Which single lines only changed names or places, in a function where others really changed.

A line with other names is the same line if it still reads the results of the same lines. This
goes by the order of the text, and ignores branches. So it decides what is folded for the reader,
and never a verdict.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

from triage_bot.review.alignment import Pair
from triage_bot.review.equivalence import steps_of
from triage_bot.targets.lines import Line
from triage_bot.targets.steps import IMPLICIT, MEMORY, Exit, Flow

_DEEPEST = 4

_Result = tuple[int, int]  # a line, and which of its writes
_Source = _Result | str  # the name, if no line wrote it


class _Side:
    """Where each line gets its operands."""

    def __init__(self, lines: list[Line], flow: Flow) -> None:
        self.lines, self.steps = lines, steps_of(lines, flow)
        # Labels and virtual registers may be used above the line that defines them.
        writers = {
            name: (index, position)
            for index, step in reversed(list(enumerate(self.steps)))
            if step.label or not flow.convention
            for position, name in enumerate(step.writes)
        }
        self.sources: list[list[_Source]] = []
        self.exported: dict[int, dict[str, _Source]] = {}  # at each call and return, by register
        for index, step in enumerate(self.steps):
            self.sources.append(
                [writers.get(name, name) for name in step.reads if name[0] != IMPLICIT]
            )
            if flow.convention and step.exit:
                tail_call = step.exit is Exit.UNKNOWN and index == len(lines) - 1
                exit = Exit.CALL if tail_call else step.exit
                names = flow.convention.read_at(exit) if exit is not Exit.UNKNOWN else ()
                self.exported[index] = {name: writers[name] for name in names if name in writers}
            for position, name in enumerate(step.writes):
                writers[name] = index, position

    @cached_property
    def read(self) -> set[object]:
        """The lines whose results are read."""
        return {source[0] for sources in self.sources for source in sources}

    def results(self, index: int) -> list[str]:
        return [name for name in self.steps[index].writes if name[0] != IMPLICIT]


class Alike(NamedTuple):
    in_place: list[Pair]  # equal shapes, in the same order on both sides
    moved: list[Pair]  # equal shapes
    edited: list[Pair]  # other shapes


def by_value(old: list[Line], new: list[Line], flow: Flow) -> tuple[list[Hashable], ...]:
    """A key for each line, which tells lines of one shape apart by what their operands hold.

    It goes as far back through the operands as a line of the other side still agrees.
    """
    sides = _Side(old, flow), _Side(new, flow)
    keys: list[list[Hashable]] = [[line.shape for line in side.lines] for side in sides]
    deeper = [list(own) for own in keys]
    for depth in range(_DEEPEST):
        numbers: dict[Hashable, int] = {}
        deeper = [
            [
                numbers.setdefault((own[index], *(_held(s, own) for s in sources)), len(numbers))
                for index, sources in enumerate(side.sources)
            ]
            for side, own in zip(sides, deeper, strict=True)
        ]
        shared = set(deeper[0]) & set(deeper[1])
        keys = [
            [
                (depth, number) if number in shared else key
                for key, number in zip(*pair, strict=True)
            ]
            for pair in zip(keys, deeper, strict=True)
        ]
    return tuple(keys)


def _held(source: _Source, keys: Sequence[Hashable]) -> Hashable:
    return source if isinstance(source, str) else (keys[source[0]], source[1])


def doubtful(old: list[Line], new: list[Line], flow: Flow, alike: Alike) -> set[int]:
    """Those of the paired old lines whose new names or new place may change what they do."""
    was, now = _Side(old, flow), _Side(new, flow)
    partners = dict(alike.in_place + alike.moved + alike.edited)
    links = _Links(partners)
    found: set[int] = set()
    writers: set[tuple[_Source, _Source]] = set()  # of operands that do not correspond
    for i, j in alike.in_place + alike.moved:
        wrong = links.mismatches(was.sources[i], now.sources[j])
        if wrong or was.steps[i].template != now.steps[j].template:
            found.add(i)
        if old[i].code == new[j].code:  # It will not be shown, so whatever misled it must be.
            writers.update(wrong)
        if i not in was.exported:
            continue
        before, after = was.exported[i], now.exported.get(j, {})
        for name in before | after:
            pair = before.get(name, name), after.get(name, name)
            if not links.agree(*pair):
                writers.add(pair)
    for i, j in alike.edited:
        remaining = iter(was.sources[i])
        if not all(any(links.agree(a, b) for a in remaining) for b in now.sources[j]):
            found.add(i)

    old_writers, new_writers = {a[0] for a, _ in writers}, {b[0] for _, b in writers}
    for i, j in partners.items():
        # A result that no line is seen to read is for a caller, a callee or another block.
        unread = flow.convention and i not in was.read and j not in now.read
        misleads = unread or i in old_writers or j in new_writers
        if misleads and not was.steps[i].label and was.results(i) != now.results(j):
            found.add(i)
    return found | set(_moved_too_far(was, now, alike))


class _Links:
    """Which old line's result is which new line's."""

    def __init__(self, partners: Mapping[int, int]) -> None:
        self._forward, self._taken = dict(partners), set(partners.values())

    def agree(self, old: _Source, new: _Source) -> bool:
        return new == (old if isinstance(old, str) else (self._forward.get(old[0]), old[1]))

    def mismatches(self, old: list[_Source], new: list[_Source]) -> list[tuple[_Source, _Source]]:
        pairs = zip_longest(old, new, fillvalue="nothing")
        wrong = [(a, b) for a, b in pairs if not self.agree(a, b)]
        if wrong and len(set(wrong)) == 1:
            # One rewritten line stands for another. With two, the operands may have swapped.
            a, b = wrong[0]
            if isinstance(a, str) or isinstance(b, str) or a[1] != b[1]:
                return wrong
            if a[0] not in self._forward and b[0] not in self._taken:
                self._forward[a[0]] = b[0]
                self._taken.add(b[0])
                return []
        return wrong


def _moved_too_far(was: _Side, now: _Side, alike: Alike) -> Iterable[int]:
    """Moved lines that write memory, or that passed a label, a branch or a line they depend on."""
    if not alike.moved:
        return
    stayed = dict(alike.in_place + alike.edited)
    old_barriers, new_barriers = _barriers(was, set(stayed)), _barriers(now, set(stayed.values()))
    for i, j in alike.moved:
        step, old, new = was.steps[i], old_barriers[i], new_barriers[j]
        if any(name[0] == IMPLICIT for name in (*step.reads, *step.writes)):
            passed = stayed.get(old.write, -1) != new.write
        else:
            passed = stayed.get(old.branch, -1) != new.branch
        if passed or step.label or step.exit or MEMORY in step.writes:
            yield i


class _Barriers(NamedTuple):
    """The nearest lines above that kept their places; -1 if there is none."""

    branch: int  # a label or a branch
    write: int  # one of those, or a write to memory or flags


def _barriers(side: _Side, stayed: set[int]) -> list[_Barriers]:
    found, nearest = [], _Barriers(-1, -1)
    for index, step in enumerate(side.steps):
        found.append(nearest)
        if index not in stayed:
            continue
        if step.label or step.exit:
            nearest = _Barriers(index, index)
        elif any(name[0] == IMPLICIT for name in step.writes):
            nearest = _Barriers(nearest.branch, index)
    return found
