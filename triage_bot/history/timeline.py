"""One repository's runs in order, and what each says about a test."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from triage_bot.history.signature import systems
from triage_bot.storage.records import PastRun, Run

WINDOW_DAYS = 30  # how far history looks back
YEARS = range(1970, 3000)  # a time outside these is a slip
MAIN = "main"
_MAIN_NAMES = (None, "main", "master", "trunk")
_ALIKE = 0.9  # two runs that share this much ran the same suites


def line_of(branch: str | None) -> str:
    """The branch's name, with every name for the main branch as MAIN."""
    return MAIN if branch in _MAIN_NAMES else str(branch)


def position(run: Run) -> datetime:
    """When the branch looked as this run saw it."""
    return run.base_time or run.at


@lru_cache(maxsize=256)
def _systems(joined: str) -> frozenset[str]:
    return systems(joined.split(","))


def failed_on(past: PastRun, test: int) -> frozenset[str]:
    """The operating systems on which the test failed in this run."""
    failure = past.failures.get(test)
    return _systems(failure.platforms or past.extent.systems) if failure else frozenset()


def ran(past: PastRun, test: int, size: int | None) -> bool:
    """Whether the test ran, given the size of a run in which it did.

    `lit -s` names no passing test. Such a log speaks for a test when it is whole, and as large.
    """
    if test in past.roster:
        return True
    if past.extent.names_all:
        return False
    own = past.extent.size
    return bool(own and size and abs(own - size) <= max(1, (1 - _ALIKE) * size))


def passed(past: PastRun, test: int, system: str, size: int | None) -> bool:
    return (
        system in _systems(past.extent.systems)
        and system not in failed_on(past, test)
        and ran(past, test, size)
    )


@dataclass(frozen=True)
class Standing:
    """How a test last did on a branch."""

    bad: tuple[PastRun, ...]  # its failures since it last passed, newest first
    good: PastRun | None


class Timeline:
    def __init__(self, runs: Iterable[PastRun]) -> None:
        self.runs = sorted(runs, key=lambda past: (position(past.run), past.run.at, past.run.id))
        self.failing: dict[int, list[PastRun]] = defaultdict(list)  # by test
        self._branch_sizes: dict[int, int | None] = {}  # of a branch's run in which a test failed
        self.by_pr: dict[int, list[PastRun]] = defaultdict(list)
        self.by_code: dict[tuple[str, str | None], list[PastRun]] = defaultdict(list)
        # A commit keeps the place of its first run, however late it is run again.
        branches: dict[str, dict[str, list[PastRun]]] = defaultdict(lambda: defaultdict(list))
        for past in self.runs:
            run = past.run
            for test in past.failures:
                self.failing[test].append(past)
            self.by_code[run.commit, run.base_commit].append(past)
            if run.pr is None:
                branches[line_of(run.branch)][run.commit].append(past)
                for test in past.failures:
                    self._branch_sizes[test] = past.extent.size or self._branch_sizes.get(test)
            else:
                self.by_pr[run.pr].append(past)
        self._commits = {line: list(commits.values()) for line, commits in branches.items()}
        self._positions = {
            line: [position(runs[0].run) for runs in commits]
            for line, commits in self._commits.items()
        }
        self._commit_index = {
            line: {commit: index for index, commit in enumerate(commits)}
            for line, commits in branches.items()
        }

    def place(self, line: str, commit: str | None, time: datetime | None) -> int:
        """How many of the branch's recorded commits lead up to this commit, or else this time."""
        positions = self._positions.get(line, [])
        if commit is not None and commit in self._commit_index.get(line, {}):
            return self._commit_index[line][commit] + 1
        return len(positions) if time is None else bisect_right(positions, time)

    def standing(self, test: int, system: str, line: str, place: int, depth: int = 0) -> Standing:
        """The test's state at that place on the branch. A depth stops at so many failures."""
        bad: list[PastRun] = []
        size = self._branch_sizes.get(test)
        for index in reversed(range(place)):
            runs = self._commits[line][index]
            if good := next((past for past in runs if passed(past, test, system, size)), None):
                return Standing(tuple(bad), good)
            bad += [past for past in reversed(runs) if system in failed_on(past, test)]
            if depth and len(bad) >= depth:
                break
        return Standing(tuple(bad), None)

    def inherited(self, past: PastRun, test: int) -> bool:
        """Whether a pull request's run failed just as its base branch then did."""
        run, signature = past.run, past.failures[test].signature
        if test not in self._branch_sizes:
            return False
        line = line_of(run.branch)
        place = self.place(line, run.base_commit, position(run))
        return any(
            bad.failures[test].signature == signature
            for system in failed_on(past, test)
            for bad in self.standing(test, system, line, place, depth=1).bad
        )

    def dropped(self, test: int, last: PastRun) -> bool:
        """Whether the branch ran the same suites after `last`, with the test removed or off."""
        if not last.extent.names_all:
            return False
        others = int(last.roster) & ~(1 << test)
        line = line_of(last.run.branch)
        return any(
            (others & int(past.roster)).bit_count() >= _ALIKE * others.bit_count()
            for runs in self._commits[line][self.place(line, last.run.commit, None) :]
            for past in runs
            if past.extent.names_all and past.extent.size and test not in past.roster
            if failed_on(last, test) <= _systems(past.extent.systems)
        )
