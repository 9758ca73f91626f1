"""From when to when each test was broken on main, as main's runs or pull requests show."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from triage_bot.history.bases import with_base_times
from triage_bot.history.builds import as_build
from triage_bot.history.flakes import Flake, by_chance
from triage_bot.history.outcomes import MAIN, branch_name, passed, position
from triage_bot.history.timeline import WINDOW_DAYS, Timeline
from triage_bot.storage.database import Engine
from triage_bot.storage.records import PastRun
from triage_bot.storage.runs import first_time, load_history, prune

Flakes = Mapping[int, list[Flake]]  # by test


@dataclass(frozen=True)
class Span:
    """One test's failures in a row, on one system."""

    test: int
    system: str
    bad: Sequence[PastRun]
    end: PastRun | None  # where it passed again, or was gone
    good: PastRun | None = None  # the last pass before them
    over: bool = False  # it was known to have ended before the day began

    @property
    def inferred(self) -> bool:
        return self.bad[0].run.pr is not None


def prune_history(engine: Engine, retention_days: int, now: datetime | None = None) -> int:
    """Drops old runs, but for those of main between which something broke that is still broken."""
    end = now or datetime.now(UTC)
    start = end - timedelta(WINDOW_DAYS)
    repositories: dict[str, list[PastRun]] = defaultdict(list)
    for past in load_history(engine, start, end, branches_only=True):
        repositories[past.run.repository].append(past)
    keep = {
        past.run.id
        for runs in repositories.values()
        for view in (_as_it_is, as_build)
        for span in find_spans(engine, Timeline(map(view, runs)), {}, start, end, view)
        for past in (span.good, span.bad[0])
        if past and not span.end
    }
    return prune(engine, retention_days, now, keep)


def _as_it_is(past: PastRun) -> PastRun:
    return past


def find_spans(
    engine: Engine,
    timeline: Timeline,
    flakes: Flakes,
    start: datetime,
    end: datetime,
    view: Callable[[PastRun], PastRun] = _as_it_is,
) -> list[Span]:
    """Those of the day that ends at `end`. One with no pass before it is followed further back.

    `timeline` holds one repository's runs from `start` on, each as `view` shows it.
    """
    day = end - timedelta(days=1)
    spans = _spans(timeline, timeline.failing, flakes, day)
    earliest, repository = first_time(engine) or start, timeline.runs[0].run.repository
    while earliest < start and (tests := {span.test for span in spans if not span.good}):
        start = max(start - (end - start), earliest)
        only = not any(span.inferred for span in spans if span.test in tests)
        runs = with_base_times(load_history(engine, start, end, tests, branches_only=only))
        longer = Timeline(view(past) for past in runs if past.run.repository == repository)
        spans = [span for span in spans if span.test not in tests]
        spans += _spans(longer, tests, flakes, day)
    return spans


def _spans(timeline: Timeline, tests: Collection[int], flakes: Flakes, day: datetime) -> list[Span]:
    """Those that had not ended when the day began, and those that may be parts of their breaks."""
    main, by_base = timeline.branch(MAIN), timeline.by_base(MAIN)
    found = [
        Span(test, system, bad, end)
        for (test, system), bad, end in main.breaks()
        if not by_chance(bad, test, flakes.get(test, []))
    ]
    found += [
        Span(
            test,
            each.system,
            by_base.from_first_bad(test, each),
            by_base.end_of(test, each),
            by_base.pass_before(test, each),
        )
        for test in tests
        for each in timeline.inferred(MAIN, test)
        if not any(timeline.failed_on_branch(past, test) for past in each.failing)
    ]
    found = [replace(span, over=_ended_before(day, span, timeline)) for span in found]
    firsts = {span.bad[0] for span in found if not span.over}
    found = [span for span in found if not (span.over and firsts.isdisjoint(span.bad))]
    recorded = [span for span in found if not span.inferred]
    return [*_with_last_passes(recorded, timeline), *(span for span in found if span.inferred)]


def _with_last_passes(spans: list[Span], timeline: Timeline) -> Iterator[Span]:
    main = timeline.branch(MAIN)
    # A test can break twice in a day, so each round asks about it once.
    while spans:
        asked = {(span.test, span.system): span for span in spans}
        firsts = {subject: span.bad[0].run for subject, span in asked.items()}
        passes = main.last_passes({s: main.place(run.commit, run.at) for s, run in firsts.items()})
        yield from (replace(span, good=passes.get(subject)) for subject, span in asked.items())
        spans = [span for span in spans if span is not asked[span.test, span.system]]


def _ended_before(day: datetime, span: Span, timeline: Timeline) -> bool:
    """A pass on a later commit may have shown the end before the run on the first good one did."""
    if not span.end or span.end.run.at < day:
        return bool(span.end)
    after = bisect_right(timeline.runs, position(span.end.run), key=lambda past: position(past.run))
    return any(
        past.run.at < day and passed(past, span.test, span.system, span.end.extent.size)
        for past in timeline.runs[after:]
        if branch_name(past.run.branch) == MAIN and (span.inferred or past.run.pr is None)
    )
