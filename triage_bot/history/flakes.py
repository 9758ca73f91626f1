"""Finds flaky tests. Calling a real failure flaky is the worse mistake, so doubt finds nothing."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import pairwise

from triage_bot.findings.finding import Finding
from triage_bot.findings.history import Seen
from triage_bot.history.outcomes import MAIN, branch_name, failed_on, passed, position
from triage_bot.history.timeline import Timeline
from triage_bot.records.triage import FixState
from triage_bot.storage.records import PastRun

# Two returns could be a break of main and its reland, or two like mistakes.
_EPISODES = 3
# A pull request can report any result, so it takes this many authors to be believed.
_AUTHORS = 3
# Stacked pull requests are pushed together, and fail together.
_APART = timedelta(hours=1)
# So many failures in a row on a branch are a break, even of a flaky test.
_BREAK_RUNS = 3


@dataclass(frozen=True)
class Flake:
    signature: str
    evidence: Finding
    systems: frozenset[str]  # on which it was seen


def find_flakes(timeline: Timeline, test: int) -> list[Flake]:
    """The ways in which this test fails by chance, the best evidence first."""
    failing = timeline.failing.get(test, [])
    if len(failing) < _EPISODES and all(
        len(timeline.by_commit[p.run.commit]) == 1 for p in failing
    ):
        return []  # as for nearly every test
    flakes: dict[str, Flake] = {}

    def add(example: PastRun, systems: Iterable[str], evidence: Finding) -> None:
        signature = example.failures[test].signature
        flake = flakes.get(signature) or Flake(signature, evidence, frozenset())
        flakes[signature] = replace(flake, systems=flake.systems.union(systems))

    reruns: dict[tuple[str, str], list[PastRun]] = defaultdict(list)
    for past in reversed(failing):
        if _passed_on_same_code(timeline, past, test):
            for system in failed_on(past, test):
                reruns[past.failures[test].signature, system].append(past)
    for (_, system), runs in reruns.items():
        trusted = [past for past in runs if _is_reviewed_code(past)]
        if trusted or len(_authors(runs)) >= _AUTHORS:
            shown = (trusted or runs)[0]
            day = f"{shown.run.at:%Y-%m-%d}"
            add(shown, {system}, Finding(Seen.FAILED_AND_PASSED, (shown.run.commit, day)))
    alike: dict[tuple[str, str], list[PastRun]] = defaultdict(list)
    for past in failing:
        row = past.failures[test]
        if past.run.pr is not None and row.symptom and row.signature not in flakes:
            alike[row.signature, row.symptom].append(past)
    for runs in alike.values():
        episodes = _episodes(timeline, runs, test)
        if len(episodes) >= _EPISODES and len(_authors(episodes)) >= _AUTHORS:
            latest = (past.run.pr or 0 for past in episodes[-_EPISODES:])
            evidence = Finding(Seen.COMES_AND_GOES, numbers=(len(episodes), *latest))
            add(episodes[0], _witnessed_systems(episodes, test), evidence)
    return list(flakes.values())


def by_chance(bad: Sequence[PastRun], test: int, flakes: Sequence[Flake]) -> bool:
    """Whether a branch's failures in a row are no more than these flakes."""
    known = {flake.signature for flake in flakes}
    return len(bad) < _BREAK_RUNS and all(past.failures[test].signature in known for past in bad)


def _is_reviewed_code(past: PastRun) -> bool:
    """A pull request writes its own reports, and so does the branch that it is made from."""
    branch = branch_name(past.run.branch)
    return past.run.pr is None and (branch == MAIN or branch.startswith("release/"))


def _authors(runs: Iterable[PastRun]) -> set[object]:
    """Of pull requests. With no author on record, each is taken to have its own."""
    return {past.run.author or past.run.pr for past in runs if past.run.pr is not None}


def _witnessed_systems(runs: Sequence[PastRun], test: int) -> set[str]:
    """Those that more than one author failed on."""
    systems = {system for past in runs for system in failed_on(past, test)}
    return {s for s in systems if len(_authors(p for p in runs if s in failed_on(p, test))) > 1}


def _passed_on_same_code(timeline: Timeline, past: PastRun, test: int) -> bool:
    run, size = past.run, past.extent.size
    for twin in timeline.by_commit[run.commit]:
        if (twin.run.pr, _is_reviewed_code(twin)) != (run.pr, _is_reviewed_code(past)):
            continue  # anyone can open a pull request with this head, and report a pass
        # A log that names no passes must have run just as many tests.
        if test in twin.failures or not (test in twin.roster or twin.extent.size == size):
            continue
        if not any(passed(twin, test, system, size) for system in failed_on(past, test)):
            continue
        if run.base_commit and twin.run.base_commit:
            if run.base_commit == twin.run.base_commit:
                return True
        # With a base unknown, one head may have met a broken main and then a mended one.
        elif run.pr is None or not timeline.inherited(past, test):
            return True
    return False


def _episodes(timeline: Timeline, runs: list[PastRun], test: int) -> list[PastRun]:
    """Of these like failures, those that nothing explains and that passes set apart."""
    if len({past.run.pr for past in runs}) < _EPISODES:
        return []
    own = [past for past in runs if not timeline.inherited(past, test)]
    if any(past.failures[test].fix == FixState.VERIFIED for past in own):
        return []  # the compiler made that output again, so it is no accident
    lone = [past for past in own if _unexplained(timeline, past, test)]
    if 2 * len(lone) <= len({past.run.pr for past in own}):
        return []  # most authors had to fix it: brittle, not flaky
    episodes = lone[:1]
    for before, past in pairwise(lone):
        apart = past.run.at - episodes[-1].run.at >= _APART
        if apart and _passed_between(timeline, before, past, test):
            episodes.append(past)
    return episodes


def _unexplained(timeline: Timeline, past: PastRun, test: int) -> bool:
    """Whether the pull request is not stacked, failed only this once, and was not then fixed."""
    others = [other for other in timeline.by_pr[past.run.pr or 0] if other is not past]
    return branch_name(past.run.branch) == MAIN and not any(
        test in other.failures or other.run.at > past.run.at for other in others
    )


def _passed_between(timeline: Timeline, before: PastRun, after: PastRun, test: int) -> bool:
    start = bisect_right(timeline.runs, position(before.run), key=lambda past: position(past.run))
    end = bisect_left(timeline.runs, position(after.run), key=lambda past: position(past.run))
    return any(
        passed(past, test, system, after.extent.size)
        for past in timeline.runs[start:end]
        if branch_name(past.run.branch) == MAIN and past.run.pr not in (before.run.pr, after.run.pr)
        for system in failed_on(after, test)
    )
