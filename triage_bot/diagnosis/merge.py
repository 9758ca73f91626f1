"""Many reports of one run, as one entry per failing test."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace

from triage_bot.model import FailingTest, Failure, Origin
from triage_bot.parsers.records import Report, Status, Totals, add_up, name_key


def merge_tests(tests: Iterable[FailingTest]) -> tuple[FailingTest, ...]:
    tests = list(tests)
    # A pasted error has no name from lit, only a file.
    named = {test.path: test.name for test in tests if test.path and " :: " in test.name}
    groups: dict[str, list[FailingTest]] = {}
    for test in tests:
        name = test.name if " :: " in test.name else named.get(test.path or "", test.name)
        groups.setdefault(name_key(name), []).append(test)
    return tuple(sorted(map(_merge, groups.values()), key=lambda test: test.name))


def _merge(entries: list[FailingTest]) -> FailingTest:
    best = max(entries, key=_telling)
    checks = {(check.line, check.prefix) for check in best.checks}
    others = {
        (check.line, check.prefix): check
        for entry in entries
        if entry.platforms != best.platforms
        for check in entry.checks
        if (check.line, check.prefix) not in checks
    }
    platforms = {platform for entry in entries for platform in entry.platforms}
    excused = [entry for entry in entries if entry.excused]
    # Already failing on Linux does not excuse Windows.
    covered = {p.split()[0] for entry in excused for p in entry.platforms}
    blamed = excused[0] if excused and covered >= {p.split()[0] for p in platforms} else None
    exact = max(entries, key=lambda entry: (" :: " in entry.name, entry.name.count(".")))
    return replace(
        best,
        name=exact.name,
        path=exact.path or best.path,
        platforms=tuple(
            sorted(p for p in platforms if not any(q.startswith(f"{p} ") for q in platforms))
        ),
        checks=(*best.checks, *others.values()),
        origin=blamed.origin if blamed else Origin.UNKNOWN,
        origin_evidence=blamed.origin_evidence if blamed else None,
    )


def _telling(test: FailingTest) -> tuple[object, ...]:
    """A crash on one platform must not hide behind a mismatch on another."""
    known = test.failure is not Failure.UNKNOWN
    serious = test.failure is not Failure.MISMATCH and not test.truncated
    return known, serious, len(test.checks), not test.truncated, test.status is not Status.FAIL


def merge_totals(reports: Sequence[Report], failing: int) -> Totals:
    """Files of one format add up. Formats and platforms overlap, so the largest stands."""
    runs: dict[tuple[str | None, str], set[tuple[Totals, frozenset[str]]]] = {}
    for report in reports:
        if report.totals != Totals():
            names = frozenset(result.name for result in report.results)
            runs.setdefault((report.platform, report.format), set()).add((report.totals, names))
    sums = [astuple(add_up(totals for totals, _ in run)) for run in runs.values()]
    passed, skipped, failed = (
        max((row[field] for row in sums if row[field] is not None), default=None)
        for field in range(3)
    )
    if failed is not None:
        # With every failure listed, the list counts a test that two reports share only once.
        failed = max(failed, failing) if any(r.truncated for r in reports) else failing
    return Totals(passed, skipped, failed)
