"""Makes a day's summary from history."""

import gc
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

from triage_bot.history.flakes import Flake, by_chance, find_flakes
from triage_bot.history.outcomes import MAIN, count_runs, line_of, position
from triage_bot.history.slow import slow_tests
from triage_bot.history.timeline import WINDOW_DAYS, Timeline
from triage_bot.model import Drift, FixState, Verdict
from triage_bot.storage.database import Engine
from triage_bot.storage.names import load_names
from triage_bot.storage.records import FailureRow, PastRun
from triage_bot.storage.runs import load_history
from triage_bot.storage.times import DayTimes, load_times
from triage_bot.summary import BrittleTest, BrokenTest, CommonCause, Count, Day, FlakyTest, Summary

_TOP = 20  # of causes and brittle tests; broken and flaky tests are all listed
_BRITTLE_PRS = 3
_MECHANICAL_DRIFT = (Drift.REG_COUNT, Drift.REGISTER)
# The names of test folders that belong to one of LLVM's targets.
_TARGETS = {
    "AArch64", "AMDGPU", "ARC", "ARM", "AVR", "BPF", "CSKY", "DirectX", "Hexagon", "Lanai",
    "LoongArch", "M68k", "Mips", "MSP430", "NVPTX", "PowerPC", "RISCV", "SPARC", "Sparc", "SPIRV",
    "SystemZ", "Thumb", "Thumb2", "VE", "WebAssembly", "X86", "XCore", "Xtensa",
}  # fmt: skip

_Flakes = Mapping[int, list[Flake]]  # by test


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
    history = load_history(engine, start, start + timedelta(WINDOW_DAYS))
    times = load_times(engine, dates[0], day)
    by_date: dict[date, list[PastRun]] = defaultdict(list)
    by_repository: dict[str, list[PastRun]] = defaultdict(list)
    for past in history:
        by_date[past.run.at.date()].append(past)
        by_repository[past.run.repository].append(past)

    broken: list[BrokenTest] = []
    flaky: list[FlakyTest] = []
    brittle: list[BrittleTest] = []
    for repository, runs in by_repository.items():
        timeline = Timeline(runs)
        flakes = {
            test: found for test in timeline.failing if (found := find_flakes(timeline, test))
        }
        broken += _broken(engine, timeline, flakes)
        days = [each for each in times if each.repository == repository]
        flaky += _flaky(engine, timeline, flakes, days)
        brittle += _brittle(engine, timeline, flakes)

    today = [(test, row) for past in by_date[day] for test, row in past.failures.items()]
    names = load_names(engine, {test for test, _ in today})
    slowest, slower = slow_tests(engine, times, day, checkout)
    return Summary(
        days=tuple(_day(each, by_date[each]) for each in dates),
        by_kind=_counts(row.kind for _, row in today),
        by_drift=_counts(row.drift for _, row in today if row.drift),
        by_target=_counts(_target(names[test]) for test, _ in today),
        by_platform=_counts(p or "unknown" for _, row in today for p in row.platforms.split(",")),
        causes=_causes(by_date[day]),
        main_recorded=any(not past.run.pr and line_of(past.run.branch) == MAIN for past in history),
        broken_on_main=tuple(sorted(broken, key=lambda test: (-test.since.timestamp(), test.name))),
        flaky=tuple(sorted(flaky, key=lambda test: (-test.rate, test.name))),
        brittle=tuple(sorted(brittle, key=lambda test: (-test.pull_requests, test.name))[:_TOP]),
        slowest=slowest,
        slower=slower,
    )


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
    )


def _counts(names: Iterable[str]) -> tuple[Count, ...]:
    counts = (Count(name, count) for name, count in Counter(names).items())
    return tuple(sorted(counts, key=lambda count: (-count.count, count.name)))


def _target(name: str) -> str:
    folders = name.rpartition(" :: ")[2].split("/")[:-1]
    return next((folder for folder in folders if folder in _TARGETS), "none")


def _causes(runs: Iterable[PastRun]) -> tuple[CommonCause, ...]:
    prs: dict[str, set[tuple[str, int]]] = defaultdict(set)
    tests: dict[str, set[int]] = defaultdict(set)
    for past in runs:
        for test, row in past.failures.items():
            if past.run.pr and row.cause:
                prs[row.cause].add((past.run.repository, past.run.pr))
                tests[row.cause].add(test)
    causes = (CommonCause(title, len(prs[title]), len(tests[title])) for title in prs)
    return tuple(sorted(causes, key=lambda c: (-c.pull_requests, -c.tests, c.title))[:_TOP])


def _broken(engine: Engine, timeline: Timeline, flakes: _Flakes) -> Iterator[BrokenTest]:
    main = timeline.branch(MAIN)
    breaks: dict[int, dict[str, list[PastRun]]] = defaultdict(dict)  # by test and system
    places = {}
    for (test, system), bad in sorted(main.broken()):
        if not by_chance(bad, test, flakes.get(test, [])):
            breaks[test][system] = bad
            places[test, system] = main.place(bad[0].run.commit, bad[0].run.at)
    passes = main.last_passes(places)
    names = load_names(engine, breaks)
    for test, by_system in breaks.items():
        system, oldest = min(by_system.items(), key=lambda item: position(item[1][0].run))
        latest = [bad[-1] for bad in by_system.values()]
        last = max((past.run for past in latest), key=lambda run: run.at)
        platforms = {name for past in latest for name in past.failures[test].platforms.split(",")}
        good = passes.get((test, system))
        yield BrokenTest(
            name=names[test],
            repository=last.repository or None,
            platforms=tuple(sorted(platforms - {""})),
            last_good=good.run.commit if good else None,
            first_bad=oldest[0].run.commit,
            since=oldest[0].run.at,
            last_seen=last.at,
            run=last.id,
        )


def _flaky(
    engine: Engine, timeline: Timeline, flakes: _Flakes, days: Sequence[DayTimes]
) -> Iterator[FlakyTest]:
    sizes = {test: timeline.failing[test][-1].extent.size for test in flakes}
    counts = count_runs(timeline.runs, days, sizes)
    names = load_names(engine, flakes)
    for test, found in flakes.items():
        signatures = {flake.signature for flake in found}
        failures = sum(p.failures[test].signature in signatures for p in timeline.failing[test])
        runs = max(counts[test], len(timeline.failing[test]) + 1)  # it passed at least once
        yield FlakyTest(names[test], round(failures / runs, 5), failures, runs, found[0].evidence)


def _brittle(engine: Engine, timeline: Timeline, flakes: _Flakes) -> Iterator[BrittleTest]:
    counts: dict[int, int] = {}
    for test, runs in timeline.failing.items():
        if len(runs) < _BRITTLE_PRS:
            continue
        by_luck = {flake.signature for flake in flakes.get(test, [])}
        prs = {
            past.run.pr
            for past in runs
            if past.run.pr and _mechanical(row := past.failures[test])
            if row.signature not in by_luck and not timeline.inherited(past, test)
        }
        if len(prs) >= _BRITTLE_PRS:
            counts[test] = len(prs)
    for test, name in load_names(engine, counts).items():
        yield BrittleTest(name, counts[test])


def _mechanical(row: FailureRow) -> bool:
    """By the review of its fix; without one, by its first differing line."""
    return row.review == Verdict.MECHANICAL if row.review else row.drift in _MECHANICAL_DRIFT
