"""The slowest tests, those that got slower, and what in their files may be why."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from heapq import nlargest
from pathlib import Path, PurePosixPath
from statistics import median, median_low

import regex

from triage_bot.diagnosis.paths import SUITE_ROOTS, is_safe
from triage_bot.filecheck.patterns import pieces
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.finding import Finding
from triage_bot.findings.history import Seen
from triage_bot.git.checkout import Checkout
from triage_bot.history.signature import systems
from triage_bot.parsers.records import name_key
from triage_bot.records.summary import SlowTest
from triage_bot.render.sentences.history import sentences
from triage_bot.storage.database import Engine
from triage_bot.storage.names import keys_under, load_names
from triage_bot.storage.times import DayTimes

_TOP = 15
# Slower means both of these, since a loaded machine alone gives either.
_SLOWER_FACTOR = 1.5
_SLOWER_SECONDS = 1.0
# From here on, each is worth a mention.
_MANY_DAGS = 30
_MANY_WILDCARDS = 30
_MANY_RUNS = 15
_MANY_LINES = 10_000

# Not by the RUN lines' prefixes: a generator holds its checks in strings.
_CHECK = regex.compile(r"(?<![\w-])[A-Z][\w-]*+: ")
# `import matrix`, `from matrix import rows`
_IMPORT = regex.compile(r"^(?:import|from) (\w++)", regex.MULTILINE)


@dataclass(frozen=True)
class _Timed:
    test: int
    seconds: float
    usual: float | None
    day: DayTimes


def slow_tests(
    engine: Engine, times: Sequence[DayTimes], day: date, checkout: Path | None
) -> tuple[tuple[SlowTest, ...], tuple[SlowTest, ...]]:
    """The day's slowest tests, and those slower than on earlier days on the same systems."""
    timed = [entry for today in times if today.day == day for entry in _candidates(today, times)]
    slowest = _top((entry.seconds, entry) for entry in timed)
    slower = _top(
        (entry.seconds - entry.usual, entry)
        for entry in timed
        if entry.usual is not None
        and entry.seconds >= max(entry.usual * _SLOWER_FACTOR, entry.usual + _SLOWER_SECONDS)
    )
    names = load_names(engine, {entry.test for entry in slowest + slower})
    folders: dict[str, list[int]] = defaultdict(list)
    for test, key in keys_under(engine, {_folder(name) for name in names.values()}).items():
        folders[_folder(key)].append(test)
    tree = Checkout(checkout.resolve()) if checkout else None

    def describe(entry: _Timed) -> SlowTest:
        name = names[entry.test]
        means = (entry.day.mean(test) for test in folders[_folder(name)] if test != entry.test)
        beside = [mean for mean in means if mean is not None]
        return SlowTest(
            name=name,
            seconds=round(entry.seconds, 3),
            usual_seconds=None if entry.usual is None else round(entry.usual, 3),
            neighbours_seconds=round(median_low(beside), 3) if beside else None,
            suspects=tuple(sentences(_suspects(name, tree))) if tree else (),
        )

    return tuple(map(describe, slowest)), tuple(map(describe, slower))


def _candidates(today: DayTimes, times: Sequence[DayTimes]) -> Iterator[_Timed]:
    machines = _machines(today)
    earlier = [
        (t.seconds, t.counts, len(t.counts))
        for t in times
        if t.day < today.day and _machines(t) == machines
    ]
    pairs = enumerate(zip(today.seconds, today.counts, strict=True))
    means = {test: seconds / count for test, (seconds, count) in pairs if seconds}
    chosen = {test for test, mean in means.items() if mean >= _SLOWER_SECONDS}
    for test in chosen.union(nlargest(_TOP, means, key=means.__getitem__)):
        before = [sums[test] / n[test] for sums, n, size in earlier if test < size and n[test]]
        yield _Timed(test, means[test], median(before) if before else None, today)


def _machines(times: DayTimes) -> tuple[str, frozenset[str]]:
    return times.repository, systems(times.systems.split(","))


def _top(scored: Iterable[tuple[float, _Timed]]) -> list[_Timed]:
    """The highest, each test once."""
    worst: dict[int, _Timed] = {}
    for _, entry in sorted(scored, key=lambda pair: (-pair[0], pair[1].test)):
        worst.setdefault(entry.test, entry)
    return list(worst.values())[:_TOP]


def _folder(name: str) -> str:
    folder, slash, _ = name_key(name).rpartition("/")
    return folder + slash or "".join(name_key(name).partition(" :: ")[:2])


def _suspects(name: str, tree: Checkout) -> Iterator[Finding]:
    path = _find(name, tree)
    if not (path and (file := tree.find(path))):
        return
    yield from _costs(file)
    if len(file.runs) >= _MANY_RUNS:
        yield Finding(Seen.MANY_RUN_LINES, numbers=(len(file.runs),))
    if path.endswith(".py"):
        for module in dict.fromkeys(_IMPORT.findall(file.text)):
            if imported := tree.find(str(PurePosixPath(path).with_name(f"{module}.py"))):
                yield from (replace(cost, texts=(f"{module}.py",)) for cost in _costs(imported))


def _costs(file: TestFile) -> Iterator[Finding]:
    checks = [(m[0], line[m.end() :]) for line in file.lines if (m := _CHECK.search(line))]
    # FileCheck searches the whole input anew for each -DAG, and `.*` makes each search a regex's.
    dags = sum(directive.endswith("-DAG: ") for directive, _ in checks)
    wildcards = sum(any(".*" in piece.regex for piece in pieces(text)) for _, text in checks)
    if dags >= _MANY_DAGS:
        yield Finding(Seen.MANY_DAG_CHECKS, numbers=(dags,))
    if wildcards >= _MANY_WILDCARDS:
        yield Finding(Seen.MANY_WILDCARDS, numbers=(wildcards,))
    if len(file.lines) >= _MANY_LINES:
        yield Finding(Seen.MANY_LINES, numbers=(len(file.lines),))


def _find(name: str, tree: Checkout) -> str | None:
    """The test's file. xunit writes the dots in a folder's name as underscores."""
    suite, _, path = name.partition(" :: ")
    if suite not in SUITE_ROOTS or not is_safe(path):
        return None
    found = SUITE_ROOTS[suite]
    *folders, file = path.split("/")
    for folder in folders:
        spellings = (entry.name for entry in (tree.root / found).glob("*.*"))
        found += "/" + next((s for s in spellings if s.replace(".", "_") == folder), folder)
    return f"{found}/{file}"
