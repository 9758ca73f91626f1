"""Many reports of one run, as one entry per failing test."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace

from triage_bot.diagnosis.identity import failure_key
from triage_bot.parsers.platforms import platform_of, system_of
from triage_bot.parsers.records import Report, Status, Totals, add_up, name_key
from triage_bot.records.triage import FailingTest, Failure, Origin, OtherFailure


def merge_tests(tests: Iterable[FailingTest]) -> tuple[FailingTest, ...]:
    tests = list(tests)
    # A pasted error has no name from lit, only a file.
    named = {test.path: test.name for test in tests if test.path and " :: " in test.name}
    groups: dict[str, list[FailingTest]] = {}
    for test in tests:
        name = test.name if " :: " in test.name else named.get(test.path or "", test.name)
        groups.setdefault(name_key(name), []).append(test)
    return tuple(sorted(map(_merge, groups.values()), key=lambda test: test.name))


def same_failure(one: FailingTest, other: FailingTest) -> bool:
    """Whether they differ only in paths, addresses and line numbers."""
    same_site = not (one.crash and other.crash) or one.crash == other.crash
    return same_site and failure_key(one) == failure_key(other)


def _merge(entries: list[FailingTest]) -> FailingTest:
    if len(entries) == 1:
        return entries[0]
    excuses = [entry for entry in entries if entry.excused]
    # What is left when the excused failures are set aside is what the author must see.
    own = [entry for entry in entries if not any(_excuses(excuse, entry) for excuse in excuses)]
    best = max(own or entries, key=_telling)
    others = [entry for entry in own or entries if not _same_platform(entry, best)]
    known = {(check.line, check.prefix) for check in best.checks}
    checks = {
        (check.line, check.prefix): check
        for entry in others
        for check in entry.checks
        if (check.line, check.prefix) not in known
    }
    platforms = {platform for entry in entries for platform in entry.platforms}
    exact = max(entries, key=lambda entry: (" :: " in entry.name, entry.name.count(".")))
    return replace(
        best,
        name=exact.name,
        path=exact.path or best.path,
        platforms=tuple(
            sorted(p for p in platforms if not any(_says_more(q, p) for q in platforms))
        ),
        checks=(*best.checks, *checks.values()),
        origin=Origin.UNKNOWN if own else excuses[0].origin,
        origin_evidence=None if own else excuses[0].origin_evidence,
        elsewhere=_elsewhere(others, best),
    )


def _says_more(one: str, other: str) -> bool:
    """`Linux x64` says more than `Linux`."""
    return one.startswith(f"{other} ")


def _same_platform(one: FailingTest, other: FailingTest) -> bool:
    return [platform_of(p) or p for p in one.platforms] == [
        platform_of(p) or p for p in other.platforms
    ]


def _excuses(excuse: FailingTest, entry: FailingTest) -> bool:
    """An excuse covers the same failure on the same system, whatever the processor.

    Premerge's advisor never runs on AArch64. It does on Windows, which so needs its own excuse.
    """
    alike = same_failure(excuse, entry)
    if excuse.platforms and _same_platform(excuse, entry):
        # Two reports of one run, and one may be cut or hold names only.
        return alike or _says_little(excuse) or _says_little(entry)
    if not entry.platforms or not excuse.platforms:
        return alike or (_says_little(entry) and not entry.platforms)
    return alike and system_of(excuse.platforms[0]) == system_of(entry.platforms[0])


def _says_little(test: FailingTest) -> bool:
    cut = test.truncated and test.failure is not Failure.CRASH
    return cut or (test.failure is Failure.UNKNOWN and not test.message)


def _elsewhere(others: list[FailingTest], best: FailingTest) -> tuple[OtherFailure, ...]:
    """Other platforms' failures that `best` does not show. Their checks are merged into it."""
    found: dict[tuple[Failure, str | None], dict[str, None]] = {}
    for entry in others:
        mismatches = entry.failure is best.failure is Failure.MISMATCH
        if entry.platforms and not (mismatches or same_failure(entry, best)):
            found.setdefault((entry.failure, entry.message), {})[entry.platforms[0]] = None
    return tuple(OtherFailure(tuple(platforms), *key) for key, platforms in found.items())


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
