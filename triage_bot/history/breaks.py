"""The breaks of main that a day's summary names: tests that broke together, and the build."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from triage_bot.history.builds import as_build
from triage_bot.history.outcomes import MAIN, base_of, branch_name, position, sightings
from triage_bot.history.spans import Flakes, Span, find_spans
from triage_bot.history.timeline import Timeline
from triage_bot.records.summary import Break, BrokenTest
from triage_bot.storage.database import Engine
from triage_bot.storage.names import load_names
from triage_bot.storage.records import PastRun

# One test's spans that overlap, as they do on several systems. The one that bounds it comes first.
_Overlapping = list[Span]
_Together = list[_Overlapping]  # the first is the one that was first seen to fail


def find_breaks(
    engine: Engine, timeline: Timeline, flakes: Flakes, start: datetime, end: datetime
) -> tuple[list[Break], list[BrokenTest]]:
    """The breaks that stood at some time of the day that ends at `end`, and the tests still broken.

    `timeline` holds one repository's runs from `start` on.
    """
    spans = find_spans(engine, timeline, flakes, start, end)
    names = load_names(engine, {span.test for span in spans})
    breaks, broken = [], []
    for tests in _together(spans):
        breaks.append(_break(tests, names, timeline))
        broken += [_broken(each, tests[0][0], names) for each in tests if _open(each)]
    if any(past.extent.unbuilt for past in timeline.runs):
        builds = Timeline(map(as_build, timeline.runs))
        for tests in _together(find_spans(engine, builds, {}, start, end, as_build)):
            target = _last_failure(tests[0]).extent.build_error
            breaks.append(replace(_break(tests, {}, builds), build_error=target))
    return breaks, broken


def _overlapping(spans: Sequence[Span]) -> Iterator[_Overlapping]:
    by_test: dict[int, list[_Overlapping]] = defaultdict(list)
    for span in sorted(spans, key=lambda span: position(span.bad[0].run)):
        found = by_test[span.test]
        if found and any(_stands_at(earlier, span.bad[0]) for earlier in found[-1]):
            found[-1].append(span)
        else:
            found.append([span])
    for found in by_test.values():
        yield from (sorted(each, key=lambda span: span.inferred) for each in found)


def _together(spans: Sequence[Span]) -> list[_Together]:
    """The tests, by the break that each is a part of. Breaks of earlier days are left out."""
    by_place: dict[str, _Together] = {}
    for test in sorted(_overlapping(spans), key=lambda test: position(test[0].bad[0].run)):
        hidden_at = (place for place, (first, *_) in by_place.items() if _hidden(test[0], first[0]))
        own = base_of(test[0].bad[0].run) or test[0].bad[0].run.id
        by_place.setdefault(next(hidden_at, own), []).append(test)
    return [tests for tests in by_place.values() if not all(s.over for t in tests for s in t)]


def _hidden(span: Span, earlier: Span) -> bool:
    """Whether it may have begun with `earlier`, unseen: up to its first failure, each run that
    showed `earlier` was cut short, or failed this test in another way."""
    began = position(earlier.bad[0].run)
    if span.system != earlier.system or not _stands_at(earlier, span.bad[0]):
        return False
    if span.good and position(span.good.run) >= began:
        return False
    before = (past for past in earlier.bad if position(past.run) < position(span.bad[0].run))
    return began < position(span.bad[0].run) and all(
        not past.extent.size or span.test in past.failures for past in before
    )


def _stands_at(span: Span, past: PastRun) -> bool:
    return not span.end or position(past.run) < position(span.end.run)


def _open(spans: Sequence[Span]) -> list[Span]:
    return [span for span in spans if not span.end]


def _time(past: PastRun) -> datetime:
    """A run of main goes by when it ran, and a pull request's by its base."""
    return past.run.at if past.run.pr is None else position(past.run)


def _in_order(past: PastRun) -> tuple[datetime, datetime]:
    return position(past.run), past.run.at


def _last_failure(spans: Sequence[Span]) -> PastRun:
    """Of those that still fail, if any do."""
    return max((span.bad[-1] for span in _open(spans) or spans), key=_in_order)


def _platforms(spans: Sequence[Span]) -> tuple[str, ...]:
    named = (span.bad[-1].failures[span.test].platforms.split(",") for span in spans)
    return tuple(sorted({name for names in named for name in names if name}))


def _broken(spans: _Overlapping, first: Span, names: Mapping[int, str]) -> BrokenTest:
    """`first` began the break that the test is a part of."""
    good, last = spans[0].good, _last_failure(spans)
    return BrokenTest(
        name=names[spans[0].test],
        repository=last.run.repository or None,
        platforms=_platforms(_open(spans)),
        last_good=base_of(good.run) if good else None,
        first_bad=base_of(first.bad[0].run) or "",
        since=_time(first.bad[0]),
        last_seen=_time(last),
        run=last.run.id,
        inferred=spans[0].inferred,
    )


def _break(tests: _Together, names: Mapping[int, str], timeline: Timeline) -> Break:
    """It is mended only once all of its tests are."""
    spans = [span for test in tests for span in test]
    first, last, shown = spans[0].bad[0], _last_failure(spans), _open(spans) or spans
    good = max(filter(None, (test[0].good for test in tests)), key=_in_order, default=None)
    end = None if _open(spans) else max(filter(None, (s.end for s in spans)), key=_in_order)
    hit = {past: None for span in spans for past in _hit(span, timeline)}
    listed = {span.test for span in shown}
    return Break(
        tests=tuple(sorted(names[test] for test in listed & names.keys())),
        repository=last.run.repository or None,
        platforms=_platforms(shown),
        inferred=spans[0].inferred,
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
        passing_again=len({span.test for span in spans} - listed),
    )


def _hit(span: Span, timeline: Timeline) -> Sequence[PastRun]:
    """The pull requests' runs that failed because of it."""
    if span.inferred:
        return span.bad
    return [
        past
        for past in timeline.failing.get(span.test, ())
        if past.run.pr is not None and branch_name(past.run.branch) == MAIN
        if position(span.bad[0].run) <= position(past.run) and _stands_at(span, past)
        if timeline.failed_on_branch(past, span.test)
    ]
