"""A day's summary. `nightly --format json` is these records, field for field."""

from dataclasses import dataclass
from datetime import date, datetime


@dataclass(frozen=True)
class Day:
    date: date
    runs: int = 0
    failing_runs: int = 0
    pull_requests: int = 0
    failing_pull_requests: int = 0  # with a failing run that day, even if fixed since
    failures: int = 0  # one for each failing test of each run
    verified: int = 0  # failures with a verified fix


@dataclass(frozen=True)
class Count:
    name: str
    count: int


@dataclass(frozen=True)
class CommonCause:
    title: str
    pull_requests: int
    tests: int


@dataclass(frozen=True)
class BrokenTest:
    name: str
    repository: str | None
    platforms: tuple[str, ...]
    last_good: str | None  # None if no pass is on record
    first_bad: str
    since: datetime
    last_seen: datetime
    run: str  # the id of the latest run that it failed


@dataclass(frozen=True)
class FlakyTest:
    name: str
    rate: float
    failures: int
    runs: int
    evidence: str


@dataclass(frozen=True)
class BrittleTest:
    name: str
    pull_requests: int  # in which it failed for mechanical reasons


@dataclass(frozen=True)
class SlowTest:
    name: str
    seconds: float  # the day's mean
    usual_seconds: float | None  # the median of earlier days
    neighbours_seconds: float | None  # the median of the other tests in its folder
    suspects: tuple[str, ...] = ()  # what its file shows that may be slow


@dataclass(frozen=True)
class Summary:
    days: tuple[Day, ...]  # oldest first, ending with the day summarised
    by_kind: tuple[Count, ...] = ()
    by_drift: tuple[Count, ...] = ()
    by_target: tuple[Count, ...] = ()
    by_platform: tuple[Count, ...] = ()
    causes: tuple[CommonCause, ...] = ()
    main_recorded: bool = False  # without it, an empty `broken_on_main` means nothing
    broken_on_main: tuple[BrokenTest, ...] = ()
    flaky: tuple[FlakyTest, ...] = ()
    brittle: tuple[BrittleTest, ...] = ()
    slowest: tuple[SlowTest, ...] = ()
    slower: tuple[SlowTest, ...] = ()

    @property
    def today(self) -> Day:
        return self.days[-1]
