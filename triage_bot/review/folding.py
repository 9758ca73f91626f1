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
    lines: Counter[str] = field(default_factory=Counter)  # by path

    @property
    def places(self) -> float:
        """A line that only comes or goes counts as half a place."""
        return self.lines.total() / max(len(self.edit.removed + self.edit.added), 2)


def repeated_edits(comparisons: Iterable[Comparison]) -> dict[Hashable, Repeated]:
    """By key; the one that explains most lines first."""
    tallies: dict[Hashable, _Tally] = {}
    for comparison in comparisons:
        # RUN lines share checks, and each line of the file counts once.
        old_seen, new_seen = set[int | None]([None]), set[int | None]([None])
        for function, rows in comparison.rows.items():
            kinds = _foldable(comparison, function)
            for row in rows:
                if not row.rewrite or row.kind not in kinds:
                    continue
                key, edit = row.rewrite
                if not (tally := tallies.get(key)):
                    tally = tallies[key] = _Tally(edit, row.kind is Kind.NOISE)
                elif edit is not tally.edit and _size(edit) < _size(tally.edit):
                    tally.edit = edit
                old, new = line_numbers(function, row)
                tally.lines[comparison.change.path] += (old not in old_seen) + (new not in new_seen)
                old_seen.add(old)
                new_seen.add(new)
    found = {
        key: Repeated(tally.edit, tally.lines.total(), tuple(sorted(tally.lines)), tally.noise)
        for key, tally in tallies.items()
        if tally.places >= _FEWEST_PLACES
    }
    ranked = sorted(found, key=lambda key: (-found[key].lines, found[key].paths))
    return {key: found[key] for key in ranked[:_MOST_EDITS]}


def folded(comparison: Comparison, repeated: Collection[Hashable]) -> Comparison:
    """With its `to_read` and `hunks`."""
    to_read = {}
    for function, rows in comparison.rows.items():
        kinds = _foldable(comparison, function)
        to_read[function] = [
            kind not in kinds or (kind is Kind.CHANGED and not (edit and edit.key in repeated))
            for _, _, kind, edit in rows
        ]
    comparison = replace(comparison, to_read=to_read)
    if any(finding.kind is Title.RELAXED for finding in comparison.findings):
        return comparison  # Hunks hold no directives, so only the whole diff shows this.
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


def _foldable(comparison: Comparison, function: Function) -> tuple[Kind, ...]:
    """A reader must see every change to wrong code, and every real one to worse or new code."""
    if function.name in comparison.wrong or not (function.old.texts and function.new.texts):
        return (Kind.EQUAL,)
    if function.name in comparison.suspects or not function.comparable:
        return Kind.EQUAL, Kind.NOISE
    return Kind.EQUAL, Kind.NOISE, Kind.CHANGED


def _size(edit: Edit) -> float:
    return sum(map(len, edit.removed + edit.added)) or float("inf")


def _hunks(comparison: Comparison) -> Iterator[str]:
    """Wrong and worse functions first. A folded line stands as context, in its new form."""
    ranks = comparison.suspects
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
