"""Group tests into a few causes."""

import heapq
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from triage_bot.findings.edits import Edit, Group, Title
from triage_bot.findings.finding import Finding
from triage_bot.records.triage import FailingTest, Failure, Verdict
from triage_bot.review.expected import explained
from triage_bot.review.explanations import Explanation, explanation
from triage_bot.review.messages import message_key, shared_message
from triage_bot.review.sources import Sources
from triage_bot.review.symptoms import logged_explanations, symptom

if TYPE_CHECKING:  # Replay without a build compares nothing, and starts sooner for it.
    from triage_bot.review.comparison import Comparison

_Group = tuple[Edit, tuple[str, ...]]  # a cause and its tests

# A test may join any cause that explains it at least this well, relative to its best.
_GOOD_ENOUGH = 0.45
# Over one test, these say less than its own evidence does.
_VAGUE = (Title.TRADED, Title.MORE, Title.FEWER, Title.OTHER_OPERANDS, Title.BLOCKS)
_FEWEST_ASSORTED = 3


def group_by_cause(
    tests: Sequence[FailingTest], compared: Mapping[str, "Comparison"], touched: Sequence[str] = ()
) -> tuple[Group, ...]:
    """Every test in exactly one cause: crashes first, then the larger. `compared` is by name."""
    by_name = {test.name: test for test in sorted(tests, key=lambda test: test.name)}
    by_message: dict[tuple[str, ...], list[FailingTest]] = {}
    diffed: dict[str, Sequence[Explanation]] = {}
    logged: dict[str, Sequence[Explanation]] = {}
    for name, test in by_name.items():
        if test.failure is Failure.VERIFY and test.diagnostics:
            diffed[name] = explained(test.diagnostics)
        elif name in compared and compared[name].explanations:
            diffed[name] = compared[name].explanations
        elif test.failure is Failure.MISMATCH:
            logged[name] = logged_explanations(test)
        else:
            by_message.setdefault(message_key(test), []).append(test)

    mismatches = []
    leftovers = {name for name, found in logged.items() if not found}
    for edit, names in _cover(diffed | logged):
        if len(names) == 1 and names[0] in logged:  # One line of one log is too little to go by.
            leftovers.add(names[0])
        else:
            mismatches.append((edit, names))
    mismatches = _with_assorted(mismatches, compared)
    mismatches += _cover({name: (symptom(by_name[name]),) for name in sorted(leftovers)})

    sources = Sources(touched)
    groups = [_from_message(members, sources) for members in by_message.values()]
    for edit, names in mismatches:
        groups.append(Group(edit, names, files=sources.behind([by_name[name] for name in names])))
    crashed = {name for name, test in by_name.items() if test.failure is Failure.CRASH}

    def rank(group: Group) -> tuple[object, ...]:
        assorted = isinstance(group.cause, Edit) and group.cause.title.kind is Title.ASSORTED
        return group.tests[0] not in crashed, assorted, -len(group.tests), group.tests

    return tuple(sorted(groups, key=rank))


def causes_of_changes(compared: Mapping[str, "Comparison"]) -> tuple[Group, ...]:
    """The same for changes with no failure behind them, by path."""
    tests = [FailingTest(path, path, failure=Failure.MISMATCH) for path in compared]
    moved = (explanation(Finding(Title.MOVED_TEST), 1.0),)
    explained = {
        path: test if test.explanations else replace(test, explanations=moved)
        for path, test in compared.items()
    }
    return group_by_cause(tests, explained)


def _with_assorted(groups: list[_Group], compared: Mapping[str, "Comparison"]) -> list[_Group]:
    """One cause for the tests that would each have a vague one of their own."""
    lone = {
        name
        for edit, (name, *others) in groups
        if not others and edit.title.kind in _VAGUE
        if compared[name].verdict is not Verdict.SUSPICIOUS and not compared[name].wrong
    }
    if len(lone) < _FEWEST_ASSORTED:
        return groups
    assorted = Edit(Finding(Title.ASSORTED)), tuple(sorted(lone))
    return [*(group for group in groups if group[1][0] not in lone), assorted]


def _cover(tests: Mapping[str, Sequence[Explanation]]) -> Iterator[_Group]:
    """Greedily take the edit that best explains the tests still left, with those tests."""
    holders: dict[Hashable, dict[str, tuple[float, Edit]]] = {}
    for name, own in tests.items():
        best = max((each.weight for each in own), default=0)
        for each in own:
            if each.weight >= best * _GOOD_ENOUGH:
                holders.setdefault(each.key, {})[name] = each.weight / best, each.edit
    keys = list(holders)

    def score(rank: int) -> float:
        return -sum(fit for fit, _ in holders[keys[rank]].values())

    # Scores only get worse, so one that is still right when it reaches the top is the best.
    heap = sorted((score(rank), rank) for rank in range(len(keys)))
    while heap:
        was, rank = heapq.heappop(heap)
        members = dict(holders[keys[rank]])
        if not members:
            continue
        if score(rank) != was:
            heapq.heappush(heap, (score(rank), rank))
            continue
        for name in members:
            for each in tests[name]:
                holders.get(each.key, {}).pop(name, None)
        # The title that most of them have, from the one with the smallest example.
        edits = [edit for _, edit in members.values()]
        titles = Counter(edit.title for edit in edits)
        yield min(edits, key=lambda e: (-titles[e.title], _size(e))), tuple(sorted(members))


def _size(edit: Edit) -> float:
    """An example with both sides beats any with one."""
    return sum(sum(map(len, side)) or 1e6 for side in (edit.removed, edit.added))


def _from_message(tests: list[FailingTest], sources: Sources) -> Group:
    commands = [test.reproduce for test in tests if test.reproduce]
    return Group(
        shared_message(tests),
        tuple(test.name for test in tests),
        command=min(commands, key=len, default=None),
        files=sources.behind(tests),
    )
