"""The nightly summary of 30 days of 500 runs, in suites of 170,000 tests.

Reading 15,000 reports of that size takes hours, so the month is written straight to the tables in
the shape that `record` gives them. One last run takes the real way, from xunit.
"""

import io
import os
import random
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import insert, text

from tests.databases import empty_database, postgres_bin, running_postgres
from tests.history.script import mismatch, xunit
from triage_bot.history.blame import blame
from triage_bot.history.nightly import summarize
from triage_bot.history.record import Collector, record_run
from triage_bot.parsers.inputs import read_stream
from triage_bot.pipeline import diagnose, resolve
from triage_bot.records.json_report import to_json
from triage_bot.records.triage import Check, FailingTest, Fix, FixState, Triage
from triage_bot.render.nightly import (
    render_nightly_html,
    render_nightly_json,
    render_nightly_markdown,
)
from triage_bot.storage import schema
from triage_bot.storage.database import Engine, exclusive, open_database
from triage_bot.storage.names import assign_numbers
from triage_bot.storage.records import Extent, FailureRow, Run, digest
from triage_bot.storage.times import add_times

DAYS, RUNS, TESTS = 30, 500, 170_000
TARGET_SECONDS, TARGET_BYTES = 5, 10**9
START = datetime(2026, 3, 1, tzinfo=UTC)
LAST_DAY = (START + timedelta(DAYS - 1)).date()
TARGETS = ("AArch64", "AMDGPU", "NVPTX", "RISCV", "X86")
PATHS = sorted(f"CodeGen/{TARGETS[n % 5]}/group{n // 500}/case-{n}.ll" for n in range(TESTS))
NAMES = [f"LLVM :: {path}" for path in PATHS]

# What the summary must find.
FLAKY = range(1000, 161_000, 4000)
BROKEN = range(50, 55)
SLOWER = 77


def _row(test: int, variant: object, verified: bool = False) -> FailureRow:
    fix, review = ("verified", "mechanical") if verified else ("not-tried", None)
    cause = f"operand {test // 50 % 300} changed"
    signature = digest(test, variant)
    return FailureRow(signature, signature, "Linux x64", "NEXT", "operand", cause, fix, review)


@cache
def _triage(count: int) -> bytes:
    """As large as a real one: every other test has a diff of 200 lines."""
    chance = random.Random(count)

    def line() -> str:
        return f"; CHECK-NEXT: add.s32 %r{chance.randrange(99)}, %r{chance.randrange(99)};"

    def test(index: int) -> FailingTest:
        diff = "".join(f"{chance.choice('+- ')}{line()}\n" for _ in range(200 * (index % 2)))
        checks = tuple(Check(PATHS[index], n, expected=line(), actual=line()) for n in range(3))
        return FailingTest(NAMES[index], checks=checks, fix=Fix(FixState.VERIFIED, diff=diff))

    return zlib.compress(to_json(Triage(tests=tuple(map(test, range(count))))).encode())


def _month() -> Iterator[tuple[Run, dict[int, FailureRow]]]:
    """A fifth of the runs are main's. It breaks daily for an hour, and at the end for good."""
    chance = random.Random(5)
    head, again = "m0", None
    for index in range(DAYS * RUNS):
        day, slot = divmod(index, RUNS)
        at = START + timedelta(days=index / RUNS)
        failures = {test: _row(test, "flake") for test in FLAKY if chance.random() < 0.002}
        flaked = bool(failures)
        if 100 <= slot < 120:
            failures |= {test: _row(test, day) for test in range(day * 5003, day * 5003 + 60)}
        if day == DAYS - 1 and slot >= 400:
            failures |= {test: _row(test, "broken") for test in BROKEN}
        if slot % 5 == 0:
            head = f"m{index}"
            yield Run(digest(index), head, at, branch="main"), failures
        elif again and not failures:  # its author ran it again
            yield (
                Run(digest(index), again.commit, at, "", again.pr, "main", again.base_commit),
                failures,
            )
            again = None
        else:
            run = Run(digest(index), f"p{index}", at, "", index // 4 + 1, "main", head)
            if chance.random() < 0.3:  # mostly a few tests; one in fifty breaks hundreds
                wide = chance.random() < 0.02
                count = chance.randrange(200, 2000, 200) if wide else int(chance.expovariate(1 / 8))
                first = chance.randrange(TESTS - 2000)
                tests = range(first, first + count + 1)
                failures |= {test: _row(test, index, test % 2 == 0) for test in tests}
            again = run if flaked and failures.keys() <= set(FLAKY) else None
            yield run, failures


def _seed(engine: Engine) -> int:
    """Says how many failures it wrote."""
    chance = random.Random(7)
    # Each run leaves out one test in fifty, scattered, and no two runs have the same roster.
    usual = bytearray(b"\xff" * (TESTS // 8))
    for test in set(chance.sample(range(100, TESTS), TESTS // 50)) - set(FLAKY):
        usual[test >> 3] &= ~(1 << (test & 7))
    seconds = [chance.lognormvariate(-1.5, 1.2) for _ in range(TESTS)]
    runs, triages, failures = [], [], []
    for number, (run, failed) in enumerate(_month(), 1_000_000):
        bits = usual.copy()
        for test in (*failed, *chance.sample(range(TESTS), 200)):
            bits[test >> 3] |= 1 << (test & 7)
        extent = Extent("Linux", TESTS, len(failed), names_all=True)
        runs.append({"number": number, **vars(run), **vars(extent), "roster": zlib.compress(bits)})
        rounded = len(failed) if len(failed) < 50 else round(len(failed), -2 + (len(failed) < 200))
        triages.append({"run": number, "json": _triage(rounded)})
        failures += [{"run": number, "test": t, **row._asdict()} for t, row in failed.items()]
    with exclusive(engine) as connection:
        assign_numbers(connection, {name: name for name in NAMES})
        for table, rows in (schema.runs, runs), (schema.triages, triages):
            connection.execute(insert(table), rows)
        connection.execute(insert(schema.failures), failures)
        for day in range(DAYS):
            if day == DAYS - 1:
                seconds[SLOWER] += 60
            times = {test: taken * chance.uniform(0.9, 1.1) for test, taken in enumerate(seconds)}
            # One run's worth: the sums are as large whatever they add up.
            add_times(connection, START.date() + timedelta(day), "", "Linux", times, times)
    return len(failures)


def _record(engine: Engine) -> tuple[float, float]:
    """Seconds to record one whole xunit report, and to judge its failures."""
    report = xunit({path: mismatch(path) for path in PATHS[:40]}, PATHS).encode()
    run = Run("real", "real", START + timedelta(DAYS, -1), pr=1_000_000)
    started = time.perf_counter()
    seen = Collector()
    reports = read_stream(io.BytesIO(report), "results.xml", seen)
    triage = resolve(diagnose(reports))
    record_run(engine, run, triage, seen, reports)
    recorded = time.perf_counter()
    blame(engine, triage.tests, commit=run.commit)
    return recorded - started, time.perf_counter() - recorded


def _size(engine: Engine) -> int:
    query = "SELECT pg_database_size(current_database())"
    if engine.dialect.name == "sqlite":
        query = "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()"
    with engine.connect() as connection:
        return int(connection.scalar(text(query)))


def _row_per_test(engine: Engine) -> int:
    """The baseline: bytes for one run, with a row for each test."""
    before = _size(engine)
    with exclusive(engine) as connection:
        connection.execute(text("CREATE TABLE baseline (run INTEGER, test INTEGER, seconds REAL)"))
        rows = [{"test": test, "seconds": test / 7} for test in range(TESTS)]
        connection.execute(text("INSERT INTO baseline VALUES (1, :test, :seconds)"), rows)
    return _size(engine) - before


def _measure(url: str) -> bool:
    """Prints the figures, and says whether the summary was right and within the targets."""
    engine = open_database(url)
    failures = _seed(engine)
    record, judge = _record(engine)
    started, cpu = time.perf_counter(), time.process_time()
    summary = summarize(engine, LAST_DAY)
    for render in render_nightly_html, render_nightly_json, render_nightly_markdown:
        render(summary)
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    size = _size(engine)
    baseline = _row_per_test(engine) * DAYS * RUNS
    engine.dispose()

    def names(tests: Iterable[Any]) -> set[str]:
        return {test.name for test in tests}

    right = (
        names(summary.flaky) == {NAMES[test] for test in FLAKY}
        and names(summary.broken_on_main) == {NAMES[test] for test in BROKEN}
        and names(summary.slower) == {NAMES[SLOWER]}
    )
    runs = sum(day.runs for day in summary.days)
    print(f"{engine.dialect.name}: {runs:,} runs, {failures:,} failures")
    print(f"  summary  {seconds:.2f} s, CPU {cpu:.2f} s (target {TARGET_SECONDS} s on SQLite)")
    print(f"  database {size / 1e6:.0f} MB (target {TARGET_BYTES / 1e6:.0f} MB on SQLite)")
    print(f"  baseline {baseline / 1e9:.0f} GB with a row for each test, scaled from one run")
    print(f"  one run  {record:.2f} s to read and record, {judge:.2f} s to judge 40 failures")
    print(f"  found just the planted flaky, broken and slower tests: {'yes' if right else 'NO'}")
    timed = engine.dialect.name == "sqlite"
    return right and (not timed or (seconds < TARGET_SECONDS and size < TARGET_BYTES))


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        held = _measure(f"sqlite:///{Path(folder, 'triage.sqlite')}")
    if not (os.environ.get("TRIAGE_TEST_POSTGRES_URL") or postgres_bin()):
        print("postgresql: not installed, so not measured")
        return held
    with running_postgres() as server, empty_database(server) as url:
        return _measure(url) and held


if __name__ == "__main__":
    raise SystemExit(not main())
