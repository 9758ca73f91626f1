"""One repository's runs in order, and when each test was broken on each branch."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache

from triage_bot.history.inference import WITNESSES, InferredBreak, RunsByBase
from triage_bot.history.outcomes import (
    branch_name,
    failed_on,
    passed,
    position,
    ran_on,
    same_suites,
)
from triage_bot.storage.records import PastRun

WINDOW_DAYS = 30  # how far history looks back
YEARS = range(1970, 3000)  # a time outside these is a slip

TestOnSystem = tuple[int, str]  # a test's number, and a system


@dataclass
class _Break:
    """A test's failures in a row. Places count a branch's recorded commits from 1."""

    places: list[int] = field(default_factory=list)
    runs: list[PastRun] = field(default_factory=list)
    end: int | None = None  # the place at which it passed again, or was removed
    ended_by: PastRun | None = None


class Branch:
    """Rosters are unpacked one at a time, so each walk asks a run about all tests at once."""

    def __init__(self, runs: Iterable[PastRun]) -> None:
        commits: dict[str, list[PastRun]] = defaultdict(list)
        for past in runs:  # a commit keeps the place of its first run, however late its others
            commits[past.run.commit].append(past)
        self._commits = list(commits.values())
        self._places = {commit: place for place, commit in enumerate(commits, 1)}
        self._breaks: dict[TestOnSystem, list[_Break]] = defaultdict(list)
        self._sizes: dict[int, int | None] = {}  # of a run in which the test failed
        self._find_breaks()

    def place(self, commit: str | None, time: datetime) -> int:
        """This commit's place; for one not on record, that of the last commit before `time`."""
        known = self._places.get(commit or "")
        return known or bisect_right(self._commits, time, key=lambda runs: position(runs[0].run))

    def failures(self, subject: TestOnSystem, place: int) -> list[PastRun]:
        """The runs that the test has failed in a row at that place, oldest first."""
        for each in self._breaks.get(subject, ()):
            if each.places[0] <= place and (each.end is None or place < each.end):
                return each.runs[: bisect_right(each.places, place)]
        return []

    def breaks(self) -> Iterator[tuple[TestOnSystem, list[PastRun], PastRun | None]]:
        """Each test's failures in a row, and the run that ended them, if one did."""
        for subject, breaks in self._breaks.items():
            for each in breaks:
                yield subject, each.runs, each.ended_by

    def last_passes(
        self, places: Mapping[TestOnSystem, int], since: datetime | None = None
    ) -> dict[TestOnSystem, PastRun]:
        """Where each test last passed, at or before its place."""
        waiting, found = dict(places), {}
        for place in range(max(places.values(), default=0), 0, -1):
            runs = self._commits[place - 1]
            for subject in [subject for subject in waiting if waiting[subject] >= place]:
                if good := self._passing(runs, subject):
                    found[subject] = good
                    del waiting[subject]
            if not waiting or (since and position(runs[0].run) < since):
                break
        return found

    def _passing(self, runs: Iterable[PastRun], subject: TestOnSystem) -> PastRun | None:
        size = self._sizes.get(subject[0])
        return next((past for past in runs if passed(past, *subject, size)), None)

    def _find_breaks(self) -> None:
        failing: dict[TestOnSystem, _Break] = {}
        alike = cache(same_suites)
        for place, runs in enumerate(self._commits, 1):
            bad: dict[TestOnSystem, list[PastRun]] = defaultdict(list)
            for past in runs:
                for test in past.failures:
                    self._sizes[test] = past.extent.size or self._sizes.get(test)
                    for system in failed_on(past, test):
                        bad[test, system].append(past)
            for subject in failing.keys() | bad.keys():
                end = self._passing(runs, subject)
                if not end and subject in bad:
                    if subject not in failing:
                        failing[subject] = _Break()
                        self._breaks[subject].append(failing[subject])
                    failing[subject].places += [place] * len(bad[subject])
                    failing[subject].runs += bad[subject]
                elif subject in failing:
                    last = failing[subject].runs[-1]
                    # Its suite ran without it.
                    without = (p for p in runs if subject[1] in ran_on(p) and alike(last, p))
                    if end := end or next(without, None):
                        ended = failing.pop(subject)
                        ended.end, ended.ended_by = place, end


class Timeline:
    def __init__(self, runs: Iterable[PastRun]) -> None:
        self.runs = sorted(runs, key=lambda past: (position(past.run), past.run.at, past.run.id))
        self.failing: dict[int, list[PastRun]] = defaultdict(list)  # by test
        self.by_pr: dict[int, list[PastRun]] = defaultdict(list)
        self.by_commit: dict[str, list[PastRun]] = defaultdict(list)
        with_pulls: dict[str, list[PastRun]] = defaultdict(list)
        branches: dict[str, list[PastRun]] = defaultdict(list)
        for past in self.runs:
            with_pulls[branch_name(past.run.branch)].append(past)
            for test in past.failures:
                self.failing[test].append(past)
            self.by_commit[past.run.commit].append(past)
            if past.run.pr is None:
                branches[branch_name(past.run.branch)].append(past)
            else:
                self.by_pr[past.run.pr].append(past)
        self._branches = {name: Branch(runs) for name, runs in branches.items()}
        self._by_base = {name: RunsByBase(runs) for name, runs in with_pulls.items()}
        self._inferred: dict[tuple[str, int], list[InferredBreak]] = {}

    def branch(self, name: str | None) -> Branch:
        return self._branches.get(branch_name(name)) or Branch(())

    def by_base(self, name: str | None) -> RunsByBase:
        return self._by_base.get(branch_name(name)) or RunsByBase(())

    def inferred(self, branch: str | None, test: int) -> list[InferredBreak]:
        """The breaks of this test on this branch that pull requests show."""
        failing, key = self.failing.get(test, ()), (branch_name(branch), test)
        if len(failing) < WITNESSES:
            return []  # as for nearly every test
        if key not in self._inferred:
            self._inferred[key] = list(self.by_base(branch).breaks(test, failing))
        return self._inferred[key]

    def inherited(self, past: PastRun, test: int) -> bool:
        """Whether a pull request's failure was its base branch's."""
        inferred = self.inferred(past.run.branch, test)
        return any(past in each.failing for each in inferred) or self.failed_on_branch(past, test)

    def failed_on_branch(self, past: PastRun, test: int) -> bool:
        """Whether a pull request's run failed just as a run of its base branch then did."""
        branch = self.branch(past.run.branch)
        place = branch.place(past.run.base_commit, position(past.run))
        return any(
            bad.failures[test].signature == past.failures[test].signature
            for system in failed_on(past, test)
            for bad in branch.failures((test, system), place)[-1:]
        )
