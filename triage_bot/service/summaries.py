"""Keeps each day's stored summary in step with its runs."""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta

from triage_bot.history.nightly import summarize
from triage_bot.history.timeline import WINDOW_DAYS
from triage_bot.render.nightly import render_nightly_html, render_nightly_markdown, state_of_main
from triage_bot.render.nightly_links import SERVED, Links
from triage_bot.settings import Settings
from triage_bot.storage.database import Engine, connect_database
from triage_bot.storage.records import DayRuns
from triage_bot.storage.runs import recorded_repositories, runs_by_day
from triage_bot.storage.summaries import Made, made_summaries, save_summary

_READERS_SECONDS = 10  # no further day is begun while a reader has waited this long

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Days:
    """The runs on record, beside the summaries that were made of them."""

    runs: Mapping[date, DayRuns]
    made: Mapping[date, Made]
    first_retained: date

    @classmethod
    def load(cls, engine: Engine, retention_days: int) -> "Days":
        first_retained = datetime.now(UTC).date() - timedelta(retention_days)
        return cls(runs_by_day(engine), made_summaries(engine), first_retained)

    @property
    def all(self) -> list[date]:
        """Newest first."""
        return sorted({*self.runs, *self.made}, reverse=True)

    def now(self, day: date) -> DayRuns:
        """What its summary would be made of now. Runs of earlier days show in it too."""
        window = (self.runs.get(day - timedelta(age), DayRuns()) for age in range(WINDOW_DAYS))
        saved = max((each.saved for each in window if each.saved), default=None)
        return self.runs.get(day, DayRuns())._replace(saved=saved)

    def outdated(self, day: date) -> bool:
        if day not in self.made:
            return day in self.runs
        then, now = self.made[day].of, self.now(day)
        if now.runs < then.runs:  # retention has dropped some, and only the summary knows of them
            return False
        # One from before migration 0005 has no count to tell that by, and retention may have left
        # only the runs that bound a break.
        if not then.runs and day < self.first_retained:
            return False
        newer = now.saved is not None and (then.saved is None or now.saved > then.saved)
        return newer or now.runs > then.runs

    def listed(self) -> Iterator[tuple[date, str | None, int, int]]:
        """Each day's headline, runs and failed runs. An outdated headline is left out."""
        for day in self.all:
            made = Made(of=self.now(day)) if self.outdated(day) else self.made[day]
            yield day, made.headline, made.of.runs, made.of.failed


@dataclass(frozen=True)
class Maker:
    """It holds no secret, so it can be sent to the process that makes pages."""

    links: Links  # of the comment
    posts: bool
    retention_days: int

    @classmethod
    def of(cls, settings: Settings) -> "Maker":
        links = Links(settings.public_url, settings.github_api_url)
        return cls(links, bool(settings.nightly_issue), settings.retention_days)

    def make(self, engine: Engine, day: date, days: Days) -> None:
        """`days` was loaded beforehand, so a run that comes meanwhile outdates the summary."""
        summary = summarize(engine, day)
        page = render_nightly_html(summary, replace(self.links, service=SERVED))
        comment = render_nightly_markdown(summary, self.links) if self.posts else None
        made = Made(state_of_main(summary), days.now(day), tuple(recorded_repositories(engine)))
        save_summary(engine, day, page, comment, made)
        log.info("made the summary of %s", day)

    def make_for_reader(self, url: str, wanted: Iterable[date]) -> None:
        engine, deadline = connect_database(url), time.monotonic() + _READERS_SECONDS
        try:
            days = Days.load(engine, self.retention_days)
            for day in filter(days.outdated, wanted):
                self.make(engine, day, days)
                if time.monotonic() > deadline:
                    break
        finally:
            engine.dispose()
