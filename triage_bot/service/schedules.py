"""What runs on a schedule: catching up on missed runs, the nightly summary, and retention."""

import logging
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from triage_bot.errors import TriageError
from triage_bot.forge.client import connect
from triage_bot.forge.events import EVENT_JSON, run_event
from triage_bot.forge.limits import ARTIFACT_LIFE
from triage_bot.forge.runs import runs_created
from triage_bot.forge.tracking import post_summary
from triage_bot.history.spans import prune_history
from triage_bot.service.summaries import Days, Maker
from triage_bot.settings import Settings
from triage_bot.storage import deliveries, jobs, reviews, summaries
from triage_bot.storage.database import Engine

_LONGEST_RUN = timedelta(hours=12)  # GitHub finds runs by when they began, queueing included
_OVERLAP = timedelta(minutes=10)  # for clocks that differ, and lists that lag
_DAY = timedelta(days=1)
_REDELIVERY_WINDOW = timedelta(days=7)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Schedules:
    settings: Settings
    engine: Engine
    inbox: Engine

    def poll(self) -> None:
        """Stores the runs that ended since the last poll, as if their webhooks had come."""
        for repository in self.settings.repositories:
            try:
                self._poll(repository, datetime.now(UTC))
            except TriageError as error:
                log.warning("cannot poll for runs: %s", error)

    def nightly(self) -> None:
        """Makes and posts each summary that is missing or outdated, and then drops what is old."""
        now = datetime.now(UTC)
        oldest = now.date() - timedelta(self.settings.retention_days)
        yesterday = now.date() - _DAY
        days, maker = Days.load(self.engine, self.settings.retention_days), Maker.of(self.settings)
        wanted = {*filter(days.outdated, days.all), *({yesterday} - days.made.keys())}
        for day in sorted(wanted, reverse=True):
            maker.make(self.engine, day, days)
        prune_history(self.engine, self.settings.retention_days)
        reviews.prune_reviews(self.engine, now - timedelta(self.settings.retention_days))
        deliveries.prune_deliveries(self.inbox, now - _REDELIVERY_WINDOW)
        # Never past its run, or a job would be taken for done with nothing to show for it.
        jobs.prune_jobs(self.engine, now - min(_REDELIVERY_WINDOW, now.date() - oldest))
        try:
            if self.settings.nightly_issue:
                self._post(yesterday)
        except TriageError as error:
            log.warning("cannot post the summary; trying again in an hour: %s", error)

    def _poll(self, repository: str, now: datetime) -> None:
        last = deliveries.last_poll(self.inbox, repository)
        if last is None:
            # A new installation does not comment on what ended before it.
            deliveries.mark_polled(self.inbox, repository, now)
            return
        since = max(last - _OVERLAP, now - ARTIFACT_LIFE)
        with connect(self.settings, repository) as forge:
            events = [
                run_event(repository, run.id, run.attempt)
                for run in runs_created(forge, since - _LONGEST_RUN, now)
                if run.finished_at >= since
            ]
        found = {event.key: EVENT_JSON.dump_json(event).decode() for event in events}
        deliveries.store_deliveries(self.inbox, found)
        deliveries.mark_polled(self.inbox, repository, now)

    def _post(self, yesterday: date) -> None:
        """A history that was recorded before the service began does not flood the issue."""
        first = summaries.mark_due(self.engine, yesterday)
        for day, body in summaries.unposted_summaries(self.engine, yesterday).items():
            post_summary(self.settings, day, body, only_edit=day < first)
            summaries.mark_posted(self.engine, day, body)
