"""Makes a day's summary from history."""

import gc
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

from triage_bot.history.bases import with_base_times
from triage_bot.history.breaks import find_breaks
from triage_bot.history.flakes import find_flakes
from triage_bot.history.outcomes import MAIN, branch_name, count_runs, position, sightings
from triage_bot.history.slow import slow_tests
from triage_bot.history.spans import Flakes
from triage_bot.history.timeline import WINDOW_DAYS, Timeline
from triage_bot.parsers.platforms import DEFAULT, platform_of
from triage_bot.records.summary import (
    Break,
    BrittleTest,
    BrokenTest,
    CommonCause,
    Count,
    Day,
    FlakyTest,
    Sighting,
    Summary,
)
from triage_bot.records.triage import Drift, Failure, FixState, Verdict
from triage_bot.render.sentences.history import sentence
from triage_bot.storage.database import Engine
from triage_bot.storage.names import load_names
from triage_bot.storage.records import FailureRow, PastRun
from triage_bot.storage.runs import load_history
from triage_bot.storage.times import DayTimes, load_times

_BRITTLE_PRS = 3
_LATEST = 5  # runs that stand for a cause, or for a flaky or brittle test
_MECHANICAL_DRIFT = (Drift.REG_COUNT, Drift.REGISTER)
# The names of test folders that belong to one of LLVM's targets.
_TARGETS = {
    "AArch64", "AMDGPU", "ARC", "ARM", "AVR", "BPF", "CSKY", "DirectX", "Hexagon", "Lanai",
    "LoongArch", "M68k", "Mips", "MSP430", "NVPTX", "PowerPC", "RISCV", "SPARC", "Sparc", "SPIRV",
    "SystemZ", "Thumb", "Thumb2", "VE", "WebAssembly", "X86", "XCore", "Xtensa",
}  # fmt: skip


@contextmanager
def _no_collection() -> Iterator[None]:
    """A month of runs holds no garbage, and scanning it for some takes a quarter of the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_no_collection()
def summarize(engine: Engine, day: date, checkout: Path | None = None) -> Summary:
    """What history held at the end of this UTC day. A checkout's files explain slow tests."""
    dates = [day - timedelta(age) for age in reversed(range(WINDOW_DAYS))]
    start = datetime.combine(dates[0], time(), UTC)
    end = start + timedelta(WINDOW_DAYS)
    history = with_base_times(load_history(engine, start, end))
    times = load_times(engine, dates[0], day)
    by_date: dict[date, list[PastRun]] = defaultdict(list)
    by_repository: dict[str, list[PastRun]] = defaultdict(list)
    for past in history:
        by_date[past.run.at.date()].append(past)
        by_repository[past.run.repository].append(past)

    breaks: list[Break] = []
    broken: list[BrokenTest] = []
    flaky: list[FlakyTest] = []
    brittle: list[BrittleTest] = []
    for repository, runs in by_repository.items():
        timeline = Timeline(runs)
        flakes = {
            test: found for test in timeline.failing if (found := find_flakes(timeline, test))
        }
        its_breaks, its_broken = find_breaks(engine, timeline, flakes, start, end)
        breaks += its_breaks
        broken += its_broken
        days = [each for each in times if each.repository == repository]
        flaky += _flaky(engine, timeline, flakes, days)
        brittle += _brittle(engine, timeline, flakes)

    today = [(test, row) for past in by_date[day] for test, row in past.failures.items()]
    names = load_names(engine, {test for test, _ in today})
    slowest, slower = slow_tests(engine, times, day, checkout)
    of_main = [p for p in history if not p.run.pr and branch_name(p.run.branch) == MAIN]
    last = max((past.run for past in of_main), key=position, default=None)
    return Summary(
        days=tuple(_day(each, by_date[each]) for each in dates),
        by_kind=_counts(row.kind for _, row in today),
        by_drift=_counts(row.drift for _, row in today if row.drift),
        by_target=_counts(_target(names[test]) for test, _ in today),
        by_platform=_counts(name for _, row in today for name in _platforms(row)),
        causes=_causes(by_date[day]),
        main_recorded=bool(of_main),
        main_cut_short=last is not None
        and all(past.extent.cut_short for past in of_main if past.run.commit == last.commit),
        broken_on_main=tuple(sorted(broken, key=lambda test: (-test.since.timestamp(), test.name))),
        flaky=tuple(sorted(flaky, key=lambda test: (-test.rate, test.name))),
        brittle=tuple(sorted(brittle, key=lambda test: (-test.pull_requests, test.name))),
        slowest=slowest,
        slower=slower,
        breaks=tuple(sorted(breaks, key=_urgency)),
    )


def _urgency(broken: Break) -> tuple[bool, bool, float]:
    return bool(broken.mended_at), bool(broken.tests), -broken.since.timestamp()


def _day(day: date, runs: Sequence[PastRun]) -> Day:
    def pull_requests(runs: Iterable[PastRun]) -> int:
        return len({(past.run.repository, past.run.pr) for past in runs if past.run.pr})

    failing = [past for past in runs if past.extent.failed]
    fixes = Counter(row.fix for past in failing for row in past.failures.values())
    return Day(
        date=day,
        runs=len(runs),
        failing_runs=len(failing),
        pull_requests=pull_requests(runs),
        failing_pull_requests=pull_requests(failing),
        failures=fixes.total(),
        verified=fixes[FixState.VERIFIED],
        cut_short=sum(past.extent.cut_short and not past.extent.failed for past in runs),
    )


def _counts(names: Iterable[str]) -> tuple[Count, ...]:
    counts = (Count(name, count) for name, count in Counter(names).items())
    return tuple(sorted(counts, key=lambda count: (-count.count, count.name)))


def _platforms(row: FailureRow) -> set[str]:
    return {platform_of(name) or name or DEFAULT for name in row.platforms.split(",")}


def _target(name: str) -> str:
    folders = name.rpartition(" :: ")[2].split("/")[:-1]
    return next((folder for folder in folders if folder in _TARGETS), "none")


def _causes(runs: Iterable[PastRun]) -> tuple[CommonCause, ...]:
    hit: dict[str, dict[PastRun, None]] = defaultdict(dict)
    tests: dict[str, set[int]] = defaultdict(set)
    crashes = set()
    for past in runs:
        for test, row in past.failures.items():
            if past.run.pr and row.cause:
                hit[row.cause][past] = None
                tests[row.cause].add(test)
                if row.kind == Failure.CRASH:
                    crashes.add(row.cause)
    seen = {title: sightings(runs) for title, runs in hit.items()}
    causes = (
        CommonCause(title, len(pulls), len(tests[title]), pulls[-_LATEST:], title in crashes)
        for title, pulls in seen.items()
    )
    return tuple(sorted(causes, key=lambda c: (not c.crash, -c.pull_requests, -c.tests, c.title)))


def _flaky(
    engine: Engine, timeline: Timeline, flakes: Flakes, days: Sequence[DayTimes]
) -> Iterator[FlakyTest]:
    sizes = {test: timeline.failing[test][-1].extent.size for test in flakes}
    counts = count_runs(timeline.runs, days, sizes)
    names = load_names(engine, flakes)
    for test, found in flakes.items():
        signatures = {flake.signature for flake in found}
        failed = [p for p in timeline.failing[test] if p.failures[test].signature in signatures]
        runs = max(counts[test], len(timeline.failing[test]) + 1)  # it passed at least once
        yield FlakyTest(
            name=names[test],
            rate=round(len(failed) / runs, 5),
            failures=len(failed),
            runs=runs,
            evidence=sentence(found[0].evidence),
            latest=sightings(failed)[-_LATEST:],
        )


def _brittle(engine: Engine, timeline: Timeline, flakes: Flakes) -> Iterator[BrittleTest]:
    seen: dict[int, tuple[Sighting, ...]] = {}
    for test, runs in timeline.failing.items():
        if len(runs) < _BRITTLE_PRS:
            continue
        by_luck = {flake.signature for flake in flakes.get(test, [])}
        pulls = sightings(
            past
            for past in runs
            if past.run.pr and _mechanical(row := past.failures[test])
            if row.signature not in by_luck and not timeline.inherited(past, test)
        )
        if len(pulls) >= _BRITTLE_PRS:
            seen[test] = pulls
    for test, name in load_names(engine, seen).items():
        yield BrittleTest(name, len(seen[test]), seen[test][-_LATEST:])


def _mechanical(row: FailureRow) -> bool:
    """By the review of its fix; without one, by its first differing line."""
    return row.review == Verdict.MECHANICAL if row.review else row.drift in _MECHANICAL_DRIFT
