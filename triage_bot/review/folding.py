"""Find the edits that stand in many places, and what is left to read without them."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field, replace

from triage_bot.findings.edits import Edit, Repeated, Title
from triage_bot.findings.finding import Finding
from triage_bot.review.comparison import Comparison
from triage_bot.review.hunks import hunks_of, hunks_text
from triage_bot.review.listings import Function
from triage_bot.review.promises import promises
from triage_bot.review.rows import Kind, Row, line_numbers

_FEWEST_PLACES = 3
_MOST_EDITS = 30  # A fold only helps if its edit is read, and nobody reads a longer list.


@dataclass
class _Tally:
    edit: Edit
    noise: bool
    promise: bool  # Such an edit is listed even where it stands once.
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
                    promise = bool(promises(function, row))
                    tally = tallies[key] = _Tally(edit, row.kind is Kind.NOISE, promise)
                elif edit is not tally.edit and _size(edit) < _size(tally.edit):
                    tally.edit = edit
                old, new = line_numbers(function, row)
                tally.lines[comparison.change.path] += (old not in old_seen) + (new not in new_seen)
                old_seen.add(old)
                new_seen.add(new)
    found = {
        key: Repeated(tally.edit, tally.lines.total(), tuple(sorted(tally.lines)), tally.noise)
        for key, tally in tallies.items()
        if tally.places >= _FEWEST_PLACES or tally.promise
    }
    ranked = sorted(found, key=lambda key: (-found[key].lines, found[key].paths))
    return {key: found[key] for key in ranked[:_MOST_EDITS]}


def folded(comparison: Comparison, repeated: Collection[Hashable]) -> Comparison:
    """With its `to_read`, `hunks` and `under_other_prefixes`."""
    to_read = {}
    seen: set[tuple[str, ...]] = set()
    first, again = set[tuple[int, int | None]](), set[tuple[int, int | None]]()
    for function, rows in comparison.rows.items():
        kinds = _foldable(comparison, function)
        flags = to_read[function] = [
            kind not in kinds or (kind is Kind.CHANGED and not (edit and edit.key in repeated))
            for _, _, kind, edit in rows
        ]
        hunks = list(hunks_of(function, rows, flags))
        for hunk in hunks:
            known = Kind.CHANGED in kinds and (function.name, *hunk.lines) in seen
            for index in hunk.rows:
                flags[index] = not known
                (again if known else first).update(enumerate(line_numbers(function, rows[index])))
        seen.update((function.name, *hunk.lines) for hunk in hunks)
    saved = sum(number is not None for _, number in again - first)
    comparison = replace(comparison, to_read=to_read, under_other_prefixes=saved)
    if any(finding.kind is Title.RELAXED for finding in comparison.findings):
        return comparison  # Hunks hold no directives, so only the whole diff shows this.
    return replace(comparison, hunks=hunks_text(comparison))


def other_prefixes(comparisons: Iterable[Comparison]) -> list[Repeated]:
    """The hunks that `folded` found twice in one function, as one edit."""
    lines = {c.change.path: c.under_other_prefixes for c in comparisons if c.under_other_prefixes}
    edit = Edit(Finding(Title.OTHER_PREFIX))
    return [Repeated(edit, sum(lines.values()), tuple(lines), noise=False)] if lines else []


def is_renaming(row: Row) -> bool:
    """Whether only names or order differ. An edit of a comment or a literal is more than that."""
    respelt = row.rewrite and row.rewrite.edit.title.kind in (Title.COMMENT, Title.LITERALS)
    return row.kind is Kind.NOISE and not respelt


def _foldable(comparison: Comparison, function: Function) -> tuple[Kind, ...]:
    """A reader must see every change to wrong code, and every real one to worse or new code."""
    if function.name in comparison.wrong or not (function.old.texts and function.new.texts):
        return (Kind.EQUAL,)
    if function.name in comparison.suspects or not function.comparable:
        return Kind.EQUAL, Kind.NOISE
    return Kind.EQUAL, Kind.NOISE, Kind.CHANGED


def _size(edit: Edit) -> float:
    return sum(map(len, edit.removed + edit.added)) or float("inf")
