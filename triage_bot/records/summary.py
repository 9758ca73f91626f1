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
    cut_short: int = 0  # runs that show no failure, and did not end


@dataclass(frozen=True)
class Count:
    name: str
    count: int


@dataclass(frozen=True)
class Sighting:
    """A run in which something was seen."""

    repository: str | None
    pr: int | None
    commit: str
    run: str  # its id
    url: str | None  # of the CI run


@dataclass(frozen=True)
class CommonCause:
    title: str
    pull_requests: int
    tests: int
    latest: tuple[Sighting, ...] = ()
    crash: bool = False


@dataclass(frozen=True)
class Break:
    """Tests that broke on main together, or its build. A commit is None if none is on record."""

    tests: tuple[str, ...]  # while it stands, those that still fail
    repository: str | None
    platforms: tuple[str, ...]
    inferred: bool  # from pull requests alone, so the commits and times are those of their bases
    last_good: str | None
    last_good_at: datetime | None  # None if no pass is on record: it may have begun earlier
    first_bad: str | None
    since: datetime
    last_bad: str | None
    last_seen: datetime
    mended_by: str | None  # the first commit that is known to be good again
    mended_at: datetime | None
    latest: Sighting
    pull_requests: tuple[Sighting, ...]  # that failed because of it
    passing_again: int = 0  # its other tests
    build_error: str | None = None  # the target that does not build; it then has no tests


@dataclass(frozen=True)
class BrokenTest:
    name: str
    repository: str | None
    platforms: tuple[str, ...]
    last_good: str | None  # None if no pass is on record
    first_bad: str  # empty if it is inferred, and that base is not on record
    since: datetime
    last_seen: datetime
    run: str  # the id of the latest run that it failed
    inferred: bool = False


@dataclass(frozen=True)
class FlakyTest:
    name: str
    rate: float
    failures: int
    runs: int
    evidence: str
    latest: tuple[Sighting, ...] = ()


@dataclass(frozen=True)
class BrittleTest:
    name: str
    pull_requests: int  # in which it failed for mechanical reasons
    latest: tuple[Sighting, ...] = ()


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
    main_recorded: bool = False  # without it, only pull requests can show a break
    broken_on_main: tuple[BrokenTest, ...] = ()
    flaky: tuple[FlakyTest, ...] = ()
    brittle: tuple[BrittleTest, ...] = ()
    slowest: tuple[SlowTest, ...] = ()
    slower: tuple[SlowTest, ...] = ()
    breaks: tuple[Break, ...] = ()  # those that still stand, then those mended on this day
    main_cut_short: bool = False  # no run of its last commit ended

    @property
    def today(self) -> Day:
        return self.days[-1]
