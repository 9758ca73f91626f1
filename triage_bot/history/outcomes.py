"""What one stored run says about a test."""

from datetime import datetime
from functools import lru_cache

from triage_bot.history.signature import systems
from triage_bot.storage.records import PastRun, Run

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


def ran_on(past: PastRun) -> frozenset[str]:
    return _systems(past.extent.systems)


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
    return system in ran_on(past) and system not in failed_on(past, test) and ran(past, test, size)


def same_suites(earlier: PastRun, later: PastRun) -> bool:
    """Whether both name all their tests, and the later ran nearly all that the earlier did."""
    if not (earlier.extent.names_all and later.extent.names_all and later.extent.size):
        return False
    tests = int(earlier.roster)
    return (tests & int(later.roster)).bit_count() >= max(1, _ALIKE * (tests.bit_count() - 1))
