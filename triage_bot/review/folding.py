"""Find the edits that stand in many places, and what is left to read without them."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from triage_bot.findings.edits import Edit, Repeated, Title
from triage_bot.review.comparison import Comparison
from triage_bot.review.listings import Function
from triage_bot.review.rows import Kind, Row

_FEWEST_PLACES = 3
_MOST_EDITS = 30  # A fold only helps if its edit is read, and nobody reads a longer list.
_CONTEXT = 1


@dataclass
class _Tally:
    edit: Edit
    noise: bool
    paths: Counter[str] = field(default_factory=Counter)


def repeated_edits(comparisons: Iterable[Comparison]) -> dict[Hashable, Repeated]:
    """By key; the one that explains most lines first."""
    tallies: dict[Hashable, _Tally] = {}
    for comparison in comparisons:
        old_seen, new_seen = set[int | None]([None]), set[int | None]([None])
        for function, rows in comparison.rows.items():
            may_fold = _may_fold(comparison, function)
            for row in rows if function.old.texts and function.new.texts else ():
                if not row.rewrite or not (row.kind is Kind.NOISE or may_fold):
                    continue
                key, edit = row.rewrite
                tally = tallies.get(key) or tallies.setdefault(
                    key, _Tally(edit, row.kind is Kind.NOISE)
                )
                if edit is not tally.edit and _size(edit) < _size(tally.edit):
                    tally.edit = edit
                # RUN lines share checks, and each line of the file counts once.
                old, new = line_numbers(function, row)
                tally.paths[comparison.change.path] += (old not in old_seen) + (new not in new_seen)
                old_seen.add(old)
                new_seen.add(new)

    found = {
        key: Repeated(tally.edit, tally.paths.total(), tuple(sorted(tally.paths)), tally.noise)
        for key, tally in tallies.items()
        if tally.paths.total()
        >= _FEWEST_PLACES * max(len(tally.edit.removed + tally.edit.added), 2)
    }
    ranked = sorted(found, key=lambda key: (-found[key].lines, found[key].paths))
    return {key: found[key] for key in ranked[:_MOST_EDITS]}


def folded(comparison: Comparison, repeated: Collection[Hashable]) -> Comparison:
    to_read = {}
    for function, rows in comparison.rows.items():
        known = repeated if _may_fold(comparison, function) else ()
        one_sided = not function.old.texts or not function.new.texts
        to_read[function] = [
            one_sided
            or (row.kind is Kind.CHANGED and not (row.rewrite and row.rewrite.key in known))
            for row in rows
        ]
    comparison = replace(comparison, to_read=to_read)
    return replace(comparison, hunks="".join(f"{line}\n" for line in _hunks(comparison)))


def is_renaming(row: Row) -> bool:
    """Whether only names or order differ. An edit of a comment is more than that."""
    commented = row.rewrite and row.rewrite.edit.title.kind is Title.COMMENT
    return row.kind is Kind.NOISE and not commented


def line_numbers(function: Function, row: Row) -> tuple[int | None, int | None]:
    return (
        None if row.old is None else function.old.numbers[row.old],
        None if row.new is None else function.new.numbers[row.new],
    )


def _may_fold(comparison: Comparison, function: Function) -> bool:
    """A reader must see every real change to worse code, and to a function with new input."""
    return function.comparable and function.name not in comparison.worse_functions


def _size(edit: Edit) -> float:
    return sum(map(len, edit.removed + edit.added)) or float("inf")


def _hunks(comparison: Comparison) -> Iterator[str]:
    """Worse functions first. A folded line stands as context, in its new form."""
    ranks = comparison.worse_functions
    shown: set[tuple[str, ...]] = set()
    for function in sorted(comparison.rows, key=lambda f: ranks.get(f.name, len(ranks))):
        for header, *lines in _function_hunks(comparison, function):
            if (function.name, *lines) not in shown:  # under another prefix
                shown.add((function.name, *lines))
                yield from (header, *lines)
    for removed, added in comparison.other_lines:
        yield _header([n for n, _ in removed], [n for n, _ in added], "")
        yield from (f"-{text}" for _, text in removed)
        yield from (f"+{text}" for _, text in added)


def _function_hunks(comparison: Comparison, function: Function) -> Iterator[list[str]]:
    to_read = comparison.to_read[function]
    if not any(to_read):
        return
    rows = zip(comparison.rows[function], to_read, strict=True)
    visible = [(row, read) for row, read in rows if read or row.new is not None]
    spans: list[list[int]] = []
    for index, (_, read) in enumerate(visible):
        if read and spans and index - _CONTEXT <= spans[-1][1]:
            spans[-1][1] = index + _CONTEXT + 1
        elif read:
            spans.append([max(index - _CONTEXT, 0), index + _CONTEXT + 1])
    for start, end in spans:
        yield _hunk(function, visible[start:end])


def _hunk(function: Function, rows: list[tuple[Row, bool]]) -> list[str]:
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
    return [_header(old_numbers, [n for n in now if n], function.name), *lines, *added]


def _header(old: list[int], new: list[int], function: str) -> str:
    was, now = (f"{next(filter(None, side), 0)},{len(side)}" for side in (old, new))
    return f"@@ -{was} +{now} @@ {function}".rstrip()
