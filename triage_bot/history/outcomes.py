"""What one stored run says about a test."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache

from triage_bot.history.signature import systems
from triage_bot.records.summary import Sighting
from triage_bot.storage.records import PastRun, Run
from triage_bot.storage.times import DayTimes

MAIN = "main"
NEAR = timedelta(days=3)  # an older result on a branch says nothing about a later base
_MAIN_NAMES = (None, "main", "master", "trunk")
_ALIKE = 0.9  # two runs that share this much ran the same suites


def branch_name(branch: str | None) -> str:
    """The branch's name, with every name for the main branch as MAIN."""
    return MAIN if branch in _MAIN_NAMES else str(branch)


def position(run: Run) -> datetime:
    """When the branch looked as this run saw it."""
    return run.base_time or run.at


def base_of(run: Run) -> str | None:
    """The branch's commit that this run tested."""
    return run.commit if run.pr is None else run.base_commit


@lru_cache(maxsize=256)
def _systems(joined: str) -> frozenset[str]:
    return systems(joined.split(","))


def ran_on(past: PastRun) -> frozenset[str]:
    return _systems(past.extent.systems)


def failed_on(past: PastRun, test: int) -> frozenset[str]:
    """The systems on which the test failed in this run."""
    failure = past.failures.get(test)
    return _systems(failure.platforms or past.extent.systems) if failure else frozenset()


def _presumed(past: PastRun, size: int | None) -> bool:
    """`lit -s` names no passing test. Such a log speaks for a test if it is whole, and about as
    large as a run that had the test, whose `size` this is."""
    own = past.extent.size
    if not (past.extent.by_size and own and size):
        return False
    return abs(own - size) <= max(1, (1 - _ALIKE) * size)


def passed(past: PastRun, test: int, system: str, size: int | None) -> bool:
    return (
        system in ran_on(past)
        and system not in failed_on(past, test)
        and (test in past.roster or _presumed(past, size))
    )


def sightings(runs: Iterable[PastRun]) -> tuple[Sighting, ...]:
    """The last of these runs for each pull request, or for each commit of a branch."""
    last = {(past.run.repository, past.run.pr or past.run.commit): past.run for past in runs}
    return tuple(
        Sighting(run.repository or None, run.pr, run.commit, run.id, run.url)
        for run in last.values()
    )


def count_runs(
    runs: Sequence[PastRun], days: Sequence[DayTimes], sizes: Mapping[int, int | None]
) -> dict[int, int]:
    """How many of the runs ran each test, given their days' sums and the size of one that did."""
    unnamed = [past for past in runs if past.extent.by_size]
    presumed = {size: sum(_presumed(p, size) for p in unnamed) for size in set(sizes.values())}
    return {
        test: presumed[size] + int(sum(day.runs[test] for day in days if test < len(day.runs)))
        for test, size in sizes.items()
    }


def same_suites(earlier: PastRun, later: PastRun) -> bool:
    """Whether both name all their tests, and the later ran nearly all that the earlier did."""
    if not (earlier.extent.names_all and later.extent.names_all and later.extent.size):
        return False
    tests = int(earlier.roster)
    return (tests & int(later.roster)).bit_count() >= max(1, _ALIKE * (tests.bit_count() - 1))
