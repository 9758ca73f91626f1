"""Which RUN line of a test after an edit is which RUN line before it."""

from collections.abc import Callable, Hashable
from difflib import SequenceMatcher
from typing import NamedTuple

from triage_bot.filecheck.prefix_lists import without_prefixes
from triage_bot.filecheck.runlines import RunLine
from triage_bot.filecheck.testfile import TestFile, View

_ALIKE = 0.6  # the share of words that an edited RUN line keeps
_MAX_EDITED = 50  # comparing each with each is quadratic


class RunPair(NamedTuple):
    """A RUN line that runs FileCheck, and what it checks in each function."""

    old_run: RunLine | None  # None for an added RUN line, whose `old` is empty
    new_run: RunLine | None  # None for a removed one, whose `new` is empty
    old: View
    new: View


def paired_runs(before: TestFile, after: TestFile) -> list[RunPair]:
    """In the new file's order, then the removed ones. Equal prefixes share one View object.

    A RUN line may have moved, and may have other prefixes or other options.
    """
    old = [run for run in before.runs if run.prefixes]
    new = [run for run in after.runs if run.prefixes]
    partners: dict[int, RunLine] = {}  # by the new line's number
    keys: tuple[Callable[[RunLine], Hashable], ...] = (
        lambda run: (run.text, run.compiler and run.compiler.argv),
        lambda run: (without_prefixes(run.text), run.compiler and run.compiler.argv),
        lambda run: (run.prefixes, run.tool, run.architecture),
    )
    for key in keys:
        waiting: dict[Hashable, list[RunLine]] = {}
        for run in reversed(old):
            waiting.setdefault(key(run), []).append(run)
        for run in new:
            if run.line not in partners and (same := waiting.get(key(run))):
                partners[run.line] = same.pop()
        taken = {run.line for run in partners.values()}
        old = [run for run in old if run.line not in taken]
    unpaired = [run for run in new if run.line not in partners]
    scored = [(_likeness(a, b), a, b) for a in old[:_MAX_EDITED] for b in unpaired[:_MAX_EDITED]]
    for likeness, was, now in sorted(scored, key=lambda each: -each[0]):
        if likeness >= _ALIKE and now.line not in partners and was in old:
            partners[now.line] = was
            old.remove(was)
    pairs = [*((partners.get(run.line), run) for run in new), *((run, None) for run in old)]
    return [
        RunPair(a, b, before.view(a.prefixes) if a else {}, after.view(b.prefixes) if b else {})
        for a, b in pairs
    ]


def _likeness(old: RunLine, new: RunLine) -> float:
    if old.prefixes == new.prefixes:
        return 1
    if old.tool != new.tool or old.architecture != new.architecture:
        return 0
    was, now = (without_prefixes(run.text).split()[:200] for run in (old, new))
    return SequenceMatcher(None, was, now).ratio()
