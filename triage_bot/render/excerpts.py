"""The hunks of a fix in the order in which they matter, and the few lines to see first."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile
from os.path import commonprefix

from triage_bot.records.triage import Fix, FunctionBehaviour, Verdict
from triage_bot.render import behaviour
from triage_bot.render.text import clipped

# A hunk's first line: `@@ -10,7 +10,9 @@ srem_i128`
_HEADER = re.compile(r"^(@@ -(\d{1,9})[\d,]*+ \+(\d{1,9})[\d,]*+ @@ ?+(.*+))\n", re.MULTILINE)
_WIDTH = 140
_KEPT = 35  # at each end of a stretch that is left out


@dataclass(frozen=True)
class Hunk:
    function: str
    start: int  # in the new file
    lines: list[str]
    old_start: int = 0
    header: str = ""

    @property
    def text(self) -> str:
        return "\n".join([self.header, *self.lines, ""])

    @property
    def changed(self) -> int:
        return sum(map(_is_change, self.lines))


def what_to_read(fix: Fix) -> str:
    """`Fix.hunks`, with wrong and unchecked functions first."""
    return "".join(
        f"@@ line {hunk.start} @@ {hunk.function}\n" + "".join(f"{s}\n" for s in hunk.lines)
        for hunk in ranked_hunks(fix)
    )


def excerpt(fix: Fix, most: int) -> str | None:
    """At most `most` lines of one hunk. None if repeated edits explain all that matters."""
    hunks = ranked_hunks(fix)
    if wrong := _wrong(fix):
        hunks = [hunk for hunk in hunks if hunk.function == wrong[0].name]
    return _cut(hunks[0], most) if hunks else None


def _wrong(fix: Fix) -> list[FunctionBehaviour]:
    return behaviour.newly_wrong(fix.semantics) or behaviour.wrong_before(fix.semantics)


def ranked_hunks(fix: Fix) -> list[Hunk]:
    if fix.hunks is None:  # git's own headers do not name the function that a hunk is in
        plain = (replace(hunk, function="") for hunk in read_hunks(fix.diff))
        hunks = sorted(plain, key=lambda hunk: -hunk.changed)
    else:
        hunks = read_hunks(fix.hunks)
    first = _wrong(fix)
    # A miscompile is often a repeated edit, and then `Fix.hunks` leaves it out.
    if hidden := [f for f in first if all(hunk.function != f.name for hunk in hunks)]:
        whole = read_hunks(fix.diff)
        hunks += filter(None, (_first_change(function, whole) for function in hidden))
    if fix.review is not Verdict.SUSPICIOUS:
        first += behaviour.unchecked(fix.semantics)
    rank = {function.name: place for place, function in enumerate(first)}
    return sorted(hunks, key=lambda hunk: rank.get(hunk.function, len(first)))


def read_hunks(diff: str | None) -> list[Hunk]:
    parts = _HEADER.split(diff or "")
    return [
        Hunk(function, int(new), body.removesuffix("\n").split("\n"), int(old), header)
        for header, old, new, function, body in zip(
            *(parts[n::5] for n in range(1, 6)), strict=True
        )
    ]


def _is_change(line: str) -> bool:
    return line.startswith(("-", "+"))


def _first_change(function: FunctionBehaviour, hunks: list[Hunk]) -> Hunk | None:
    """The first changed lines below the function's start, in the hunk that holds that start."""
    for hunk in hunks:
        number = hunk.start
        for place, line in enumerate(hunk.lines):
            if hunk.start <= (function.line or 0) <= number and _is_change(line):
                return Hunk(function.name, number, [*takewhile(_is_change, hunk.lines[place:])])
            number += not line.startswith("-")
    return None


def _cut(hunk: Hunk, most: int) -> str:
    """A long hunk keeps its first removed and its first added lines, so that both sides show."""
    head, lines = [f"@@ {hunk.function} @@"] if hunk.function else [], hunk.lines
    if len(lines) > most:
        removed, added = ([n for n, line in enumerate(lines) if line[:1] == s] for s in "-+")
        removed = removed[: max(most // 2, most - len(added))]
        lines = [lines[n] for n in sorted(removed + added[: most - len(removed)])]
        if rest := hunk.changed - len(lines):
            lines.append(f"  … and {rest:,} more")
    return "\n".join(clipped(line, _WIDTH) for line in [*head, *_from_the_difference(lines)])


def _from_the_difference(lines: list[str]) -> list[str]:
    """Cut at their ends, two long lines that differ late would look equal."""
    firsts = [next((line[1:] for line in lines if line[:1] == sign), "") for sign in "-+"]
    shared = commonprefix(firsts)  # noqa: RUF071  these are no paths
    if len(shared) < _WIDTH - _KEPT or max(map(len, firsts)) < _WIDTH:
        return lines
    short = f"{shared[:_KEPT]}…{shared[-_KEPT:]}"
    return [line.replace(shared, short, 1) for line in lines]
