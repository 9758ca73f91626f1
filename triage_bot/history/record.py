"""Puts a run into history."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field

from triage_bot.history.signature import signature, symptom, systems
from triage_bot.parsers.records import Report, name_key
from triage_bot.records.json_report import to_json
from triage_bot.records.triage import FailingTest, Failure, Triage
from triage_bot.storage.database import Engine
from triage_bot.storage.records import Extent, FailureRow, Run, digest
from triage_bot.storage.runs import Results, save_run

_LARGEST_COUNT = 2**31 - 1  # a report may claim any total
_LONGEST_SECONDS = 86_400  # beyond this, a report's time for one test is not a measurement


@dataclass
class Collector:
    """An Observer for the report readers: keeps which tests ran, and how long each took."""

    names: dict[str, str] = field(default_factory=dict)  # by name_key
    passed: set[str] = field(default_factory=set)
    seconds: dict[str, float] = field(default_factory=dict)  # the longest, over platforms

    def __call__(self, name: str, passed: bool, seconds: float | None) -> None:
        key = name_key(name)
        if name != key or key not in self.names:
            self.names[key] = name
        if passed:
            self.passed.add(key)
        if seconds is not None and self.seconds.get(key, 0) <= seconds <= _LONGEST_SECONDS:
            self.seconds[key] = seconds


def fingerprint(reports: Iterable[Report], seen: Collector) -> str:
    """Names these results, whatever their files are called and in whichever order they came."""
    tests = hashlib.sha256()
    for key in sorted(seen.names):
        tests.update(f"{key}\0{seen.seconds.get(key)}\0".encode(errors="replace"))
    parts = {
        digest(
            [(result.name, result.output) for result in report.results],
            [(error.target, error.message) for error in report.build_errors],
            list(vars(report.totals).values()),
            report.platform,
        )
        for report in reports
    }
    return digest(tests.hexdigest(), sorted(parts))


def record_run(
    engine: Engine,
    run: Run,
    triage: Triage,
    seen: Collector | None = None,
    reports: Iterable[Report] = (),
) -> bool:
    """Stores the run and says whether it is new. Recording an id again replaces its triage.

    `seen` observed the reading of `reports`, which tell on which platforms the passes were.
    """
    seen = seen or Collector()
    causes = {name: cause.title for cause in triage.causes for name in cause.tests}
    failures = {
        name_key(test.name): failure_row(test, causes.get(test.name)) for test in triage.tests
    }
    names = {key: seen.names[key] for key in seen.passed}
    names |= {name_key(test.name): test.name for test in triage.tests}
    seconds = {key: taken for key, taken in seen.seconds.items() if key in names}
    results = Results(
        to_json(triage), _extent(triage, reports, len(seen.passed)), names, failures, seconds
    )
    return save_run(engine, run, results)


def _extent(triage: Triage, reports: Iterable[Report], named: int) -> Extent:
    platforms = {platform for test in triage.tests for platform in test.platforms}
    platforms |= {report.platform for report in reports if report.platform}
    passed, failed = triage.totals.passed, triage.totals.failed or 0
    whole = not (triage.truncated or triage.build_errors) and failed <= len(triage.tests)
    return Extent(
        systems=",".join(sorted(systems(platforms))),
        size=min((passed or 0) + failed, _LARGEST_COUNT) if whole and (passed or failed) else None,
        failed=min(max(len(triage.tests), failed) + len(triage.build_errors), _LARGEST_COUNT),
        names_all=named >= (passed or 1),
    )


def failure_row(test: FailingTest, cause: str | None = None) -> FailureRow:
    # FileCheck also fails after a crash, and its error then says nothing.
    first = test.checks[0] if test.checks and test.failure is Failure.MISMATCH else None
    return FailureRow(
        signature=signature(test),
        symptom=symptom(test),
        platforms=",".join(test.platforms),
        kind=first.kind.value if first and first.kind else test.failure.value,
        drift=first.drift.value if first else None,
        cause=cause,
        fix=test.fix.state.value,
        review=test.fix.review.value if test.fix.review else None,
    )
