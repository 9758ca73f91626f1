"""Puts a run into history."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from triage_bot.history.signature import signature, symptom, systems
from triage_bot.parsers.records import Report, name_key
from triage_bot.records.json_report import to_json
from triage_bot.records.triage import FailingTest, Failure, Triage
from triage_bot.storage.database import Engine
from triage_bot.storage.records import Extent, FailureRow, Run, digest, storable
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
    reports: Sequence[Report] = (),
) -> bool:
    """Stores the run and says whether it is new. Recording an id again replaces its triage.

    `seen` observed the reading of `reports`, which tell on which platforms the passes were.
    """
    seen = seen or Collector()
    causes = {name: cause.title for cause in triage.causes for name in cause.tests}
    failures = {
        name_key(test.name): failure_row(test, causes.get(test.name)) for test in triage.tests
    }
    extent = _extent(triage, reports, len(seen.passed))
    # Passes are not kept by system, so with several that all stopped early, none is believed.
    unfinished = "," in extent.systems and not (extent.size or _finished(reports))
    passes = () if unfinished else seen.passed
    names = {key: seen.names[key] for key in passes}
    names |= {name_key(test.name): test.name for test in triage.tests}
    seconds = {key: taken for key, taken in seen.seconds.items() if key in names}
    return save_run(engine, run, Results(to_json(triage), extent, names, failures, seconds))


def _systems_of(reports: Iterable[Report]) -> set[str]:
    return {system for report in reports for system in systems([report.platform or ""])}


def _finished(reports: Sequence[Report]) -> set[str]:
    """The systems on which the build and the tests ran to their end."""
    whole = _systems_of(report for report in reports if not report.truncated)
    return whole - _systems_of(report for report in reports if report.build_errors)


def _extent(triage: Triage, reports: Sequence[Report], named: int) -> Extent:
    platforms = {platform for test in triage.tests for platform in test.platforms}
    platforms |= {report.platform for report in reports if report.platform}
    ran = systems(platforms)
    passed, failed = triage.totals.passed, triage.totals.failed or 0
    whole = not (triage.truncated or triage.build_errors) and failed <= len(triage.tests)
    unbuilt = (ran & _systems_of(r for r in reports if r.build_errors)) or ran
    target = min((error.target for error in triage.build_errors), default=None)
    return Extent(
        # One system's passes say nothing of another, on which the tests did not all run.
        systems=",".join(sorted(ran if whole else (ran & _finished(reports)) or ran)),
        size=min((passed or 0) + failed, _LARGEST_COUNT) if whole and (passed or failed) else None,
        failed=min(max(len(triage.tests), failed) + len(triage.build_errors), _LARGEST_COUNT),
        names_all=named >= (passed or 1),
        cut_short=triage.truncated,
        unbuilt=",".join(sorted(unbuilt)) if triage.build_errors else "",
        build_error=target and storable(target),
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
