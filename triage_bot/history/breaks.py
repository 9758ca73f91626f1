"""The breaks of main that a day's summary names: those that its runs show, and inferred ones."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from triage_bot.history.flakes import Flake, by_chance
from triage_bot.history.inference import base_of
from triage_bot.history.outcomes import MAIN, branch_name, position, sightings
from triage_bot.history.timeline import WINDOW_DAYS, Timeline
from triage_bot.records.summary import Break, BrokenTest
from triage_bot.storage.database import Engine
from triage_bot.storage.names import load_names
from triage_bot.storage.records import PastRun
from triage_bot.storage.runs import first_time, load_history, prune

Flakes = Mapping[int, list[Flake]]  # by test


@dataclass(frozen=True)
class _Span:
    """One test's failures in a row, on one system."""

    test: int
    good: PastRun | None  # the last pass before them
    bad: Sequence[PastRun]
    end: PastRun | None  # where it passed again, or was gone

    @property
    def inferred(self) -> bool:
        return self.bad[0].run.pr is not None


def find_breaks(
    engine: Engine, timeline: Timeline, flakes: Flakes, start: datetime, end: datetime
) -> tuple[list[Break], list[BrokenTest]]:
    """The breaks that stood at some time of the day that ends at `end`, and the tests still broken.

    `timeline` holds one repository's runs from `start` on.
    """
    spans = _traced(engine, timeline, flakes, start, end)
    names = load_names(engine, {span.test for span in spans})
    # A test that is still broken is listed once, whenever each of its systems broke.
    by_test: dict[tuple[int, str | None], list[_Span]] = defaultdict(list)
    for span in spans:
        by_test[span.test, _place(span.bad[0]) if span.end else None].append(span)
    together: dict[tuple[str, str | None], list[list[_Span]]] = defaultdict(list)
    for systems in by_test.values():
        systems.sort(key=lambda span: (span.inferred, position(span.bad[0].run)))
        oldest = systems[0]
        ended = _place(oldest.end) if oldest.end else None
        together[_place(oldest.bad[0]), ended].append(systems)
    breaks = [_break(tests, names, timeline) for tests in together.values()]
    broken = [_broken(systems, names) for systems in by_test.values() if not systems[0].end]
    return breaks, broken


def prune_history(engine: Engine, retention_days: int, now: datetime | None = None) -> int:
    """Drops old runs, but for those of main between which a test broke that is still broken."""
    end = now or datetime.now(UTC)
    start = end - timedelta(WINDOW_DAYS)
    repositories: dict[str, list[PastRun]] = defaultdict(list)
    for past in load_history(engine, start, end, branches_only=True):
        repositories[past.run.repository].append(past)
    keep = {
        past.run.id
        for runs in repositories.values()
        for span in _traced(engine, Timeline(runs), {}, start, end)
        for past in (span.good, span.bad[0])
        if past and not span.end
    }
    return prune(engine, retention_days, now, keep)


def _traced(
    engine: Engine, timeline: Timeline, flakes: Flakes, start: datetime, end: datetime
) -> list[_Span]:
    """The day's spans. One that has no pass before it in the timeline is followed further back."""
    day = end - timedelta(days=1)
    spans = list(_spans(timeline, timeline.failing, flakes, day))
    earliest, repository = first_time(engine) or start, timeline.runs[0].run.repository
    while earliest < start and (tests := {span.test for span in spans if not span.good}):
        start = max(start - (end - start), earliest)
        only = not any(span.inferred for span in spans if span.test in tests)
        runs = load_history(engine, start, end, tests, branches_only=only)
        longer = Timeline(past for past in runs if past.run.repository == repository)
        spans = [span for span in spans if span.test not in tests]
        spans += _spans(longer, tests, flakes, day)
    return spans


def _spans(
    timeline: Timeline, tests: Collection[int], flakes: Flakes, day: datetime
) -> Iterator[_Span]:
    """Those that had not ended when the day began."""
    main = timeline.branch(MAIN)
    recorded = [
        (subject, bad, end)
        for subject, bad, end in main.breaks()
        if not (end and end.run.at < day)
        and not by_chance(bad, subject[0], flakes.get(subject[0], []))
    ]
    # A test can break twice in a day, so each round asks about it once.
    while recorded:
        first = {subject: (bad, end) for subject, bad, end in recorded}
        places = {s: main.place(bad[0].run.commit, bad[0].run.at) for s, (bad, _) in first.items()}
        passes = main.last_passes(places)
        yield from (_Span(s[0], passes.get(s), *found) for s, found in first.items())
        recorded = [each for each in recorded if each[1] is not first[each[0]][0]]
    runs = timeline.by_base(MAIN)
    for test in tests:
        for found in timeline.inferred(MAIN, test):
            if any(timeline.failed_on_branch(past, test) for past in found.failing):
                continue  # main's own runs show it
            end = runs.end_of(test, found)
            if not end or max(end.run.at, *(past.run.at for past in found.failing)) >= day:
                yield _Span(test, runs.pass_before(test, found), found.failing, end)


def _place(past: PastRun) -> str:
    """Equal for runs that tested one commit of main."""
    return base_of(past.run) or past.run.id


def _time(past: PastRun) -> datetime:
    """A run of main goes by when it ran, and a pull request's by its base."""
    return past.run.at if past.run.pr is None else position(past.run)


def _platforms(spans: Sequence[_Span]) -> tuple[str, ...]:
    named = (span.bad[-1].failures[span.test].platforms.split(",") for span in spans)
    return tuple(sorted({name for names in named for name in names if name}))


def _broken(systems: Sequence[_Span], names: Mapping[int, str]) -> BrokenTest:
    oldest = systems[0]
    last = max((span.bad[-1] for span in systems), key=_time)
    return BrokenTest(
        name=names[oldest.test],
        repository=last.run.repository or None,
        platforms=_platforms(systems),
        last_good=base_of(oldest.good.run) if oldest.good else None,
        first_bad=base_of(oldest.bad[0].run) or "",
        since=_time(oldest.bad[0]),
        last_seen=_time(last),
        run=last.run.id,
        inferred=oldest.inferred,
    )


def _break(tests: Sequence[Sequence[_Span]], names: Mapping[int, str], timeline: Timeline) -> Break:
    """`tests` broke together, and were mended together if at all. Each has a span per system."""
    spans = [span for systems in tests for span in systems]
    first, end = tests[0][0].bad[0], tests[0][0].end
    good = max(filter(None, (systems[0].good for systems in tests)), key=_time, default=None)
    last = max((span.bad[-1] for span in spans), key=_time)
    hit = {past: None for span in spans for past in _hit(span, timeline)}
    return Break(
        tests=tuple(sorted(names[systems[0].test] for systems in tests)),
        repository=last.run.repository or None,
        platforms=_platforms(spans),
        inferred=tests[0][0].inferred,
        last_good=base_of(good.run) if good else None,
        last_good_at=_time(good) if good else None,
        first_bad=base_of(first.run),
        since=_time(first),
        last_bad=base_of(last.run),
        last_seen=_time(last),
        mended_by=base_of(end.run) if end else None,
        mended_at=_time(end) if end else None,
        latest=sightings([last])[0],
        pull_requests=sightings(sorted(hit, key=_time)),
    )


def _hit(span: _Span, timeline: Timeline) -> Sequence[PastRun]:
    """The pull requests' runs that failed because of it."""
    if span.inferred:
        return span.bad
    return [
        past
        for past in timeline.failing.get(span.test, ())
        if past.run.pr is not None and branch_name(past.run.branch) == MAIN
        if position(span.bad[0].run) <= position(past.run)
        if not span.end or position(past.run) < position(span.end.run)
        if timeline.failed_on_branch(past, span.test)
    ]
