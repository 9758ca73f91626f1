"""What is left to read, as a diff's hunks. A folded line stands as context, in its new form."""

from collections.abc import Iterator
from typing import NamedTuple

from triage_bot.review.comparison import Comparison
from triage_bot.review.listings import Function
from triage_bot.review.rows import Row, line_numbers

_CONTEXT = 1


class Hunk(NamedTuple):
    header: str
    lines: list[str]
    rows: list[int]  # the indices of those to read


def hunks_text(comparison: Comparison) -> str:
    """Wrong and worse functions first, and last the lines that are no checks."""
    ranks = comparison.suspects
    shown: set[tuple[str, ...]] = set()
    lines: list[str] = []
    for function in sorted(comparison.rows, key=lambda f: ranks.get(f.name, len(ranks))):
        hunks = list(hunks_of(function, comparison.rows[function], comparison.to_read[function]))
        for hunk in hunks:
            if (function.name, *hunk.lines) not in shown:  # under another prefix
                lines += [hunk.header, *hunk.lines]
        shown.update((function.name, *hunk.lines) for hunk in hunks)
    for removed, added in comparison.other_lines:
        lines.append(_header([n for n, _ in removed], [n for n, _ in added], ""))
        lines += [f"-{text}" for _, text in removed] + [f"+{text}" for _, text in added]
    return "".join(f"{line}\n" for line in lines)


def hunks_of(function: Function, rows: list[Row], to_read: list[bool]) -> Iterator[Hunk]:
    if not any(to_read):
        return
    visible = [n for n, row in enumerate(rows) if to_read[n] or row.new is not None]
    spans: list[list[int]] = []
    for place, index in enumerate(visible):
        if to_read[index] and spans and place - _CONTEXT <= spans[-1][1]:
            spans[-1][1] = place + _CONTEXT + 1
        elif to_read[index]:
            spans.append([max(place - _CONTEXT, 0), place + _CONTEXT + 1])
    for start, end in spans:
        own = visible[start:end]
        yield _hunk(function, [n for n in own if to_read[n]], [(rows[n], to_read[n]) for n in own])


def _hunk(function: Function, indices: list[int], rows: list[tuple[Row, bool]]) -> Hunk:
    lines: list[str] = []
    added: list[str] = []
    for (old, new, _, _), read in rows:
        text = "" if new is None else function.new.lines[new].text
        if not read:
            lines += [*added, f" {text}"]
            added = []
            continue
        if old is not None:
            lines.append(f"-{function.old.lines[old].text}")
        if new is not None:
            added.append(f"+{text}")
    was, now = zip(*(line_numbers(function, row) for row, _ in rows), strict=True)
    old_numbers = [n or 0 for n, (_, read) in zip(was, rows, strict=True) if n or not read]
    header = _header(old_numbers, [n for n in now if n], function.name)
    return Hunk(header, [*lines, *added], indices)


def _header(old: list[int], new: list[int], function: str) -> str:
    was, now = (f"{next(filter(None, side), 0)},{len(side)}" for side in (old, new))
    return f"@@ -{was} +{now} @@ {function}".rstrip()
