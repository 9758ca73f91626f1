"""Group all failing tests into a few causes."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from triage_bot.model import Cause, FailingTest, Failure
from triage_bot.review.edits import Edit
from triage_bot.review.messages import message_key, message_title
from triage_bot.review.sources import Sources
from triage_bot.review.symptoms import logged_edits, symptom
from triage_bot.review.wording import cut, narrowed, plain

if TYPE_CHECKING:  # Replay without a build never judges, and starts sooner for it.
    from triage_bot.review.judge import Review

_TITLE_WIDTH = 140
_EXAMPLE_WIDTH = 160
# A test may join any cause that explains it at least this well, relative to its best.
_GOOD_ENOUGH = 0.45


def find_causes(
    tests: Sequence[FailingTest], reviews: Mapping[str, "Review"], touched: Sequence[str] = ()
) -> tuple[Cause, ...]:
    """Every test in exactly one cause: crashes first, then the larger first."""
    by_name = {test.name: test for test in sorted(tests, key=lambda test: test.name)}
    by_message: dict[tuple[str, ...], list[FailingTest]] = {}
    reviewed: dict[str, Sequence[Edit]] = {}
    logged: dict[str, Sequence[Edit]] = {}
    for name, test in by_name.items():
        if name in reviews and reviews[name].edits:
            reviewed[name] = reviews[name].edits
        elif test.failure is Failure.MISMATCH:
            logged[name] = logged_edits(test)
        else:
            by_message.setdefault(message_key(test), []).append(test)

    groups = []
    leftovers = {name for name, edits in logged.items() if not edits}
    for edit, names in _cover(reviewed | logged):
        if len(names) == 1 and names[0] in logged:  # One line of one log is too little to go by.
            leftovers.add(names[0])
        else:
            groups.append((edit, names))
    groups += _cover({name: (symptom(by_name[name]),) for name in sorted(leftovers)})

    sources = Sources(touched)
    causes = [_from_message(members, sources) for members in by_message.values()]
    for edit, names in groups:
        files = sources.behind([by_name[name] for name in names])
        causes.append(Cause(cut(edit.title, _TITLE_WIDTH), names, _example(edit), files=files))
    crashed = {name for name, test in by_name.items() if test.failure is Failure.CRASH}
    return tuple(sorted(causes, key=lambda c: (c.tests[0] not in crashed, -len(c.tests), c.tests)))


def _cover(edits: Mapping[str, Sequence[Edit]]) -> Iterator[tuple[Edit, tuple[str, ...]]]:
    """Greedily take the edit that best explains the tests still left, with those tests."""
    holders: dict[str, dict[str, tuple[float, Edit]]] = {}
    for name, own in edits.items():
        best = max((edit.weight for edit in own), default=0)
        for edit in own:
            if edit.weight >= best * _GOOD_ENOUGH:
                holders.setdefault(edit.key, {})[name] = edit.weight / best, edit

    def score(key: str) -> float:
        return -sum(fit for fit, _ in holders[key].values())

    # Scores only fall, so one that is still right when it reaches the top is the best.
    heap = sorted((score(key), rank, key) for rank, key in enumerate(holders))
    while heap:
        was, rank, key = heapq.heappop(heap)
        if not holders[key]:
            continue
        if score(key) != was:
            heapq.heappush(heap, (score(key), rank, key))
            continue
        members = dict(holders[key])
        for name in members:
            for edit in edits[name]:
                holders.get(edit.key, {}).pop(name, None)
        # The title that most of them have, from the one with the smallest example.
        titles = Counter(edit.title for _, edit in members.values())
        clearest = min(
            (edit for _, edit in members.values()), key=lambda e: (-titles[e.title], _size(e))
        )
        yield clearest, tuple(sorted(members))


def _size(edit: Edit) -> float:
    """An example with both sides beats any with one."""
    return sum(sum(map(len, side)) or 1e6 for side in (edit.removed, edit.added))


def _from_message(tests: list[FailingTest], sources: Sources) -> Cause:
    commands = [test.reproduce for test in tests if test.reproduce]
    return Cause(
        cut(message_title(tests), _TITLE_WIDTH),
        tuple(test.name for test in tests),
        command=min(commands, key=len, default=None),
        files=sources.behind(tests),
    )


def _example(edit: Edit) -> str | None:
    removed, added = ([plain(line) for line in side] for side in (edit.removed, edit.added))
    if len(removed) == len(added) == 1:
        removed[0], added[0] = narrowed(removed[0], added[0], _EXAMPLE_WIDTH)
    lines = [f"-{line}" for line in removed] + [f"+{line}" for line in added]
    return "\n".join(cut(line, _EXAMPLE_WIDTH) for line in lines) or None
