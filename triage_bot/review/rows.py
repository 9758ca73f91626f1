"""A function's old lines beside its new ones, each row with the edit that explains it."""

import re
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from triage_bot.findings.edits import Title
from triage_bot.review import rewrites
from triage_bot.review.alignment import common, gaps
from triage_bot.review.delta import delta
from triage_bot.review.equivalence import computes_alike
from triage_bot.review.listings import Function, Side
from triage_bot.review.renaming import Alike, by_value, doubtful
from triage_bot.review.rewrites import Rewrite
from triage_bot.targets.lines import Line, Role
from triage_bot.targets.target import NOTHING


class Kind(Enum):
    EQUAL = auto()
    NOISE = auto()  # only names, comments or the place differ
    CHANGED = auto()


class Row(NamedTuple):
    old: int | None  # an index into the side's lines
    new: int | None
    kind: Kind
    rewrite: Rewrite | None = None


def rows_of(function: Function, equivalent: bool) -> list[Row]:
    old, new = function.old, function.new
    sides = old.unpadded, new.unpadded
    alike = _alike(*sides, *([line.shape for line in side] for side in sides))
    if function.target.padding != NOTHING:
        equivalent = equivalent or (function.same_input and computes_alike(function))
    unsure = set() if equivalent else _unsure(function, alike)
    if len(unsure) > 1 and function.flow and delta(*sides):
        # Among lines of one shape, the order of the text may have paired the wrong ones.
        other = _alike(*sides, *by_value(*sides, function.flow))
        doubts = _unsure(function, other)
        if _shown(other, doubts) < _shown(alike, unsure):
            alike, unsure = other, doubts
    return list(_with_noise(list(_code_rows(function, alike, unsure)), old, new))


def _unsure(function: Function, alike: Alike) -> set[int]:
    """The paired old lines whose other names, or other place, may change what they do."""
    old, new = function.old.unpadded, function.new.unpadded
    names = re.compile(function.target.names).findall
    found = {i for i, _ in alike.moved}
    found.update(i for i, j in alike.in_place if old[i].code != new[j].code)
    found.update(i for i, j in alike.edited if names(old[i].code) != names(new[j].code))
    if not found or not function.flow:
        return found
    doubts = found & doubtful(old, new, function.flow, alike)
    # If nothing else differs, it is these lines that the proof of equivalence failed on.
    return doubts if doubts or delta(old, new) else found


def _shown(alike: Alike, unsure: set[int]) -> int:
    """Less for a pairing that leaves fewer lines to read."""
    return -sum(i not in unsure for i, _ in (*alike.in_place, *alike.moved))


def _alike(
    old: list[Line], new: list[Line], was: Sequence[Hashable], now: Sequence[Hashable]
) -> Alike:
    """Lines with equal keys, `was` and `now`, have equal shapes."""
    in_place = common(was, now)
    if any(old[i].code != new[j].code for i, j in in_place):
        # Of several lines with one shape, the one with the same names is the likelier partner.
        exact = common([line.code for line in old], [line.code for line in new])
        in_place = exact if len(exact) == len(in_place) else in_place
    between = list(gaps(in_place, len(old), len(new)))
    waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for _, added in between:
        for j in added:
            waiting[now[j]].append(j)
    moved = [
        (i, waiting[was[i]].popleft())
        for removed, _ in between
        for i in removed
        if waiting.get(was[i])
    ]
    gone, come = {i for i, _ in moved}, {j for _, j in moved}
    edited = []
    for removed, added in between:
        left, right = [i for i in removed if i not in gone], [j for j in added if j not in come]
        if left and right:
            kin = common([old[i].family for i in left], [new[j].family for j in right])
            edited += [(left[a], right[b]) for a, b in kin]
    return Alike(in_place, moved, edited)


def _code_rows(function: Function, alike: Alike, unsure: set[int]) -> Iterator[Row]:
    """Rows whose indices count lines of code only."""
    old, new = function.old.unpadded, function.new.unpadded
    moved_from = {i: i not in unsure for i, _ in alike.moved}
    moved_to = {j: i not in unsure for i, j in alike.moved}
    i = j = 0
    for a, b in (*sorted(alike.in_place + alike.edited), (len(old), len(new))):
        if a > i or b > j:
            yield from _gap(function, range(i, a), range(j, b), moved_from, moved_to)
        if a == len(old):
            return
        was, now = old[a], new[b]
        if was.text == now.text:
            yield Row(a, b, Kind.EQUAL)
        elif a in unsure:
            yield Row(a, b, Kind.CHANGED)
        elif was.shape == now.shape:
            yield Row(a, b, Kind.NOISE, rewrites.of_noise(was, now, function.target))
        else:
            yield Row(a, b, Kind.CHANGED, rewrites.of_line(was, now, function.target))
        i, j = a + 1, b + 1


def _gap(
    function: Function,
    removed: range,
    added: range,
    moved_from: dict[int, bool],  # for each line that moved, whether that is harmless
    moved_to: dict[int, bool],
) -> Iterator[Row]:
    old, new = function.old.unpadded, function.new.unpadded
    left = [i for i in removed if not moved_from.get(i)]
    right = [j for j in added if not moved_to.get(j)]
    rewrite = None
    if not any(i in moved_from for i in left) and not any(j in moved_to for j in right):
        rewrite = rewrites.of_lines(
            [old[i] for i in left], [new[j] for j in right], function.target
        )
    order = rewrites.without_example(Title.REORDERED)
    yield from (Row(i, None, Kind.NOISE, order) for i in removed if moved_from.get(i))
    beside = iter(left)
    for j in added:
        if moved_to.get(j):
            yield Row(None, j, Kind.NOISE, order)
        else:
            yield Row(next(beside, None), j, Kind.CHANGED, rewrite)
    yield from (Row(i, None, Kind.CHANGED, rewrite) for i in beside)


def _with_noise(rows: list[Row], old: Side, new: Side) -> Iterator[Row]:
    """The same rows with indices into all lines, and rows for noise and padding."""
    if len(old.unpadded) == len(old.lines) and len(new.unpadded) == len(new.lines):
        yield from rows
        return
    old_places, new_places = _places(old), _places(new)
    absent = None, range(0)
    for a, b, kind, rewrite in (*rows, Row(len(old.unpadded), len(new.unpadded), Kind.EQUAL)):
        i, above_old = absent if a is None else old_places[a]
        j, above_new = absent if b is None else new_places[b]
        if above_old or above_new:
            yield from _between(above_old, above_new, old, new)
        if i != len(old.lines):
            yield Row(i, j, kind, rewrite)


def _between(above_old: range, above_new: range, old: Side, new: Side) -> Iterator[Row]:
    """Rows for the noise and the padding above a line of code."""
    kin = common([old.lines[x].opcode for x in above_old], [new.lines[y].opcode for y in above_new])
    i = j = 0
    for a, b in (*kin, (len(above_old), len(above_new))):
        yield from (_other(old.lines[x], x, None) for x in above_old[i:a])
        yield from (_other(new.lines[y], None, y) for y in above_new[j:b])
        if a < len(above_old):
            x, y = above_old[a], above_new[b]
            same = old.lines[x].text == new.lines[y].text
            yield Row(x, y, Kind.EQUAL) if same else _other(new.lines[y], x, y)
        i, j = a + 1, b + 1


def _other(line: Line, old: int | None, new: int | None) -> Row:
    if line.role is Role.NOISE:
        return Row(old, new, Kind.NOISE, rewrites.without_example(Title.DECLARATIONS))
    return Row(old, new, Kind.CHANGED, rewrites.without_example(Title.PADDING, line.opcode))


def _places(side: Side) -> list[tuple[int, range]]:
    """For each line of code, and for the end: its index, and the noise just above it."""
    code = [n for n, line in enumerate(side.lines) if line.role is not Role.NOISE]
    if side.unpadded is not side.code:
        code = [n for n in code if not side.is_padding(side.lines[n])]
    ends = zip([-1, *code], [*code, len(side.lines)], strict=True)
    return [(index, range(above + 1, index)) for above, index in ends]


def line_numbers(function: Function, row: Row) -> tuple[int | None, int | None]:
    return (
        None if row.old is None else function.old.numbers[row.old],
        None if row.new is None else function.new.numbers[row.new],
    )
