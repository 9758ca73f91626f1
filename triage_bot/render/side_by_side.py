"""A function's old and new lines, laid out for a page."""

from dataclasses import dataclass
from itertools import groupby

import regex

from triage_bot.records.review import Row

_TOKEN = regex.compile(r"[\w.%$@]++|.", regex.DOTALL)  # `%r12`, `ld.param.b32`, `,`
_SHORTEST_FOLD = 3  # the line that says "2 lines" would hide next to nothing


@dataclass(frozen=True)
class Stretch:
    """Neighbouring rows that are all shown, or all folded away."""

    rows: list[Row]
    hidden: bool


def stretches(rows: tuple[Row, ...]) -> list[Stretch]:
    """A change keeps one row of context on each side."""
    near = {n + step for n, row in enumerate(rows) if not row.folded for step in (-1, 0, 1)}
    found = []
    for shown, run in groupby(enumerate(rows), lambda pair: pair[0] in near):
        members = [row for _, row in run]
        found.append(Stretch(members, not shown and len(members) >= _SHORTEST_FOLD))
    return found


def difference(line: str, other: str | None) -> tuple[str, str, str]:
    """The line's start that the other shares, its own middle, and the end that they share."""
    if other is None:
        return line, "", ""
    ours, theirs = _TOKEN.findall(line), _TOKEN.findall(other)
    start = _shared(ours, theirs)
    end = len(ours) - _shared(ours[start:][::-1], theirs[start:][::-1])
    if (end - start) * 3 > len(ours) * 2:  # marking most of a line points at nothing
        return line, "", ""
    return "".join(ours[:start]), "".join(ours[start:end]), "".join(ours[end:])


def _shared(ours: list[str], theirs: list[str]) -> int:
    pairs = enumerate(zip(ours, theirs, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(ours), len(theirs)))
