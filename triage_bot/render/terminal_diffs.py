"""A test's diff for a terminal: by function, and only as much as one reads at a sitting."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from triage_bot.records.triage import RepeatedEdit
from triage_bot.render import overview
from triage_bot.render.excerpts import Hunk
from triage_bot.render.groups import count
from triage_bot.render.terminal_lines import diff_lines, heading, line
from triage_bot.render.text import pasteable, some_of

_LINES_IN_ALL = 600
_LINES_OF_A_TEST = range(24, 151)
_EDITS_SHOWN = 5


@dataclass(frozen=True)
class Reading:
    """What the reader asks for."""

    function: str | None = None  # all that is left to read of this one
    full: bool = False  # with nothing folded or left out

    def room(self, tests: int) -> int | None:
        """Lines for each of so many tests."""
        if self.function or self.full:
            return None
        return max(_LINES_OF_A_TEST[0], min(_LINES_OF_A_TEST[-1], _LINES_IN_ALL // (tests or 1)))


def hunk_lines(path: str, hunks: Sequence[Hunk], room: int | None, short: str) -> Iterator[str]:
    """Each function under its place. `short` is the name by which `show` finds the test."""
    by_function: dict[str, list[Hunk]] = {}
    for hunk in hunks:
        by_function.setdefault(hunk.function, []).append(hunk)
    left = sum(len(hunk.lines) + 1 for hunk in hunks)
    # One long function must leave room for others.
    share = left if room is None or left <= room else max(room // min(len(by_function), 3), 12)
    room = left if room is None else room
    cut = []
    for function, own in by_function.items():
        lines = []
        for hunk in own:
            place = f"{path}:{hunk.start}" if hunk.start else path
            lines += [f"@@ {place} @@ {function}".rstrip(), *hunk.lines]
        shown = lines if len(lines) <= min(share, room) else _first_of(lines, min(share, room))
        if shown:
            yield from diff_lines("\n".join(shown), whole=True)
        if len(shown) < len(lines):
            cut.append(function)
            yield from ["  …"] if shown else []
        room, left = room - len(shown), left - len(shown)
    if cut:
        names = [name for name in cut if name]
        where = f" in {some_of(names, 5)}" if names else ""
        yield line(f"{count(left, 'more line')}{where}", 2, "yellow")
        first = pasteable(shlex.quote(names[0])) if names else None
        yield show_command(short, f"--function={first}" if first else "--full")


def _first_of(lines: list[str], room: int) -> list[str]:
    """Where a long stretch is replaced, the start of both its sides."""
    if room < 6:
        return []
    shown: list[str] = []
    removed = 0
    for text in lines:
        removed = removed + 1 if text.startswith("-") else 0
        if removed <= room // 2 and len(shown) < room:
            shown.append(text)
    return shown[:-1] if shown[-1].startswith("@@") else shown


def show_command(short: str, option: str) -> str:
    test = pasteable(shlex.quote(f"./{short}" if short.startswith("-") else short)) or "TEST"
    return line(f"triage-bot show {test} {option}", 4, whole=True)


def folded_edits(edits: Sequence[RepeatedEdit], paths: set[str | None]) -> Iterator[str]:
    """Those in these tests, each once."""
    if own := [edit for edit in edits if not paths.isdisjoint(edit.tests)]:
        yield heading(f"Repeated edits, folded in these diffs ({len(own):,})")
    for edit in own[:_EDITS_SHOWN]:
        yield line(f"{edit.title}: {overview.edit_extent(edit)}", 2)
        yield from diff_lines(edit.example, 4)[:4] if edit.example and not edit.noise else ()
