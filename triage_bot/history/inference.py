"""Infers a break of a branch from its pull requests, because premerge never runs on main.

While a branch is broken, every pull request on it fails the same way, whatever it changes. When a
test is only brittle or flaky, other pull requests pass in between.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto
from itertools import pairwise

from triage_bot.history.outcomes import (
    NEAR,
    base_of,
    failed_on,
    passed,
    position,
    ran_on,
    same_suites,
)
from triage_bot.storage.records import PastRun, Run

# So many unrelated pull requests must fail alike. Two could be two authors with the same mistake.
WITNESSES = 3
# A failure that keeps coming back needs one more for each return, up to this many.
_MOST_WITNESSES = 12
# The layers of a stack are pushed together. This stands in where an author is not on record.
TOGETHER = timedelta(minutes=30)


class _Gap(Enum):
    """What lies between two failures of a test."""

    ONE_PASS = auto()  # of one pull request
    WIDE = auto()  # more passes, one of the branch itself, or days without a failure


@dataclass(frozen=True)
class InferredBreak:
    system: str
    failing: tuple[PastRun, ...]  # in the order of their bases
    last: PastRun  # the last of those, or a like failure that only one pass parts from them


class RunsByBase:
    """A branch's runs and those of its pull requests, in the order of what they were based on."""

    def __init__(self, runs: Sequence[PastRun]) -> None:
        self._runs = runs
        self._places = {past: place for place, past in enumerate(runs)}
        self._on_base: dict[str, list[PastRun]] = defaultdict(list)
        for past in runs:
            if base := base_of(past.run):
                self._on_base[base].append(past)

    def breaks(self, test: int, failing: Sequence[PastRun]) -> Iterator[InferredBreak]:
        """`failing` is the runs that failed the test, in the same order."""
        alike: dict[tuple[str, str, str], list[PastRun]] = defaultdict(list)
        for past in failing:
            row = past.failures[test]
            # With no symptom, the report shows nothing that would make two failures the same.
            if past.run.pr is not None and row.symptom and past in self._places:
                for system in failed_on(past, test):
                    alike[system, row.signature, row.symptom].append(past)
        for (system, _, _), runs in alike.items():
            if len(_pulls(runs)) < WITNESSES:
                continue
            stretches = self._stretches(test, system, runs)
            needed = min(WITNESSES + len(stretches) - 1, _MOST_WITNESSES)
            for stretch, following in zip(stretches, [*stretches[1:], []], strict=True):
                if self._is_break(test, system, stretch, needed):
                    gap = following and self._gap(test, system, stretch[-1], following[0])
                    last = following[-1] if gap is _Gap.ONE_PASS else stretch[-1]
                    yield InferredBreak(system, tuple(stretch), last)

    def from_first_bad(self, test: int, found: InferredBreak) -> Sequence[PastRun]:
        """Where others pass on the first base, its failure may be the change that broke main."""
        size = _size(found.failing)
        for place, past in enumerate(found.failing):
            others = self._on_base.get(base_of(past.run) or "", ())
            if not any(passed(other, test, found.system, size) for other in others):
                return found.failing[place:]
        return found.failing

    def pass_before(self, test: int, found: InferredBreak) -> PastRun | None:
        first = found.failing[0]
        earlier = reversed(self._runs[: self._places[first]])
        return next(self._passes(test, found, earlier), None)

    def end_of(self, test: int, found: InferredBreak) -> PastRun | None:
        """The first run on a later base that passed the test, or ran its suite without it."""
        last = found.last
        later = self._runs[self._places[last] + 1 :]
        without = (
            past
            for past in later
            if test not in past.roster and found.system in ran_on(past) and same_suites(last, past)
        )
        return next(self._passes(test, found, iter(later)), None) or next(without, None)

    def _passes(
        self, test: int, found: InferredBreak, runs: Iterator[PastRun]
    ) -> Iterator[PastRun]:
        """A pass on a base that others fail on is a fix that has not landed, and bounds nothing."""
        bad, size = {base_of(past.run) for past in found.failing} - {None}, _size(found.failing)
        return (
            p for p in runs if base_of(p.run) not in bad and passed(p, test, found.system, size)
        )

    def _stretches(self, test: int, system: str, runs: list[PastRun]) -> list[list[PastRun]]:
        """The failures, parted wherever the test passed or nobody failed it for days."""
        pieces, gaps = [runs[:1]], []
        for before, past in pairwise(runs):
            if gap := self._gap(test, system, before, past):
                pieces.append([])
                gaps.append(gap)
            pieces[-1].append(past)
        # One pass among failures is the pull request that mends the branch, before it has landed.
        # A lone failure beyond it may be the one that broke the branch, or its second landing.
        stretches = pieces[:1]
        for (before_gap, piece), gap in zip(pairwise(pieces), gaps, strict=True):
            if gap is _Gap.ONE_PASS and min(len(_pulls(before_gap)), len(_pulls(piece))) >= 2:
                stretches[-1] = stretches[-1] + piece
            else:
                stretches.append(piece)
        return stretches

    def _gap(self, test: int, system: str, before: PastRun, after: PastRun) -> _Gap | None:
        if position(after.run) - position(before.run) > NEAR:
            return _Gap.WIDE
        passing = set()
        for place in range(self._places[before] + 1, self._places[after]):
            past = self._runs[place]
            if passed(past, test, system, _size([before, after])):
                passing.add(past.run.pr)
                if past.run.pr is None or len(passing) > 1:  # the branch itself has the last word
                    return _Gap.WIDE
        return _Gap.ONE_PASS if passing else None

    def _is_break(self, test: int, system: str, stretch: list[PastRun], needed: int) -> bool:
        if len(_pulls(stretch)) < needed:
            return False
        bases = {base for past in stretch if (base := base_of(past.run))}
        around = [past for base in bases for past in self._on_base[base]]
        around += self._runs[self._places[stretch[0]] : self._places[stretch[-1]]]
        size = _size(stretch)
        passing = _pulls([past for past in around if passed(past, test, system, size)])
        otherwise = _pulls([past for past in around if test in past.failures]) - _pulls(stretch)
        # On these bases, a pull request that passes outweighs two witnesses, and one that fails
        # in another way outweighs one: a brittle test fails in many ways.
        needed += 2 * len(passing) + min(len(otherwise), _MOST_WITNESSES)
        return None not in passing and _has_unrelated(stretch, needed)


def _pulls(runs: Sequence[PastRun]) -> set[int | None]:
    return {past.run.pr for past in runs}


def _size(runs: Sequence[PastRun]) -> int | None:
    """How many tests ran in the last of these runs that says."""
    return next((past.extent.size for past in reversed(runs) if past.extent.size), None)


def _has_unrelated(runs: Sequence[PastRun], count: int) -> bool:
    chosen: list[Run] = []
    # A pull request that changes many files is related to many, so it comes last.
    for past in sorted(runs, key=lambda past: len(past.run.touched)):
        if not any(_related(past.run, other) for other in chosen):
            chosen.append(past.run)
        if len(chosen) >= count:
            return True
    return False


def _related(one: Run, other: Run) -> bool:
    """Whether both may hold one change, as the layers of a stack and rival patches do."""
    if one.pr == other.pr or one.commit == other.commit or set(one.touched) & set(other.touched):
        return True
    if one.author and other.author:
        return one.author == other.author
    return abs(one.at - other.at) < TOGETHER
