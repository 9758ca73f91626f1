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
from triage_bot.history.breaks import prune_history
from triage_bot.history.nightly import summarize
from triage_bot.render.nightly import render_nightly_html, render_nightly_markdown, state_of_main
from triage_bot.render.nightly_links import SERVED, Links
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
        """Makes and posts each finished day's summary that is missing, and drops what is old."""
        now = datetime.now(UTC)
        oldest = now.date() - timedelta(self.settings.retention_days)
        made = summaries.summary_days(self.engine)
        day = max(made[0] + _DAY, oldest) if made else now.date() - _DAY
        while day < now.date():
            self._summarize(day)
            day += _DAY
        prune_history(self.engine, self.settings.retention_days)
        summaries.prune_summaries(self.engine, oldest)
        reviews.prune_reviews(self.engine, now - timedelta(self.settings.retention_days))
        deliveries.prune_deliveries(self.inbox, now - _REDELIVERY_WINDOW)
        # Never past its run, or a job would be taken for done with nothing to show for it.
        jobs.prune_jobs(self.engine, now - min(_REDELIVERY_WINDOW, now.date() - oldest))
        try:
            for day, body in summaries.unposted_summaries(self.engine).items():
                post_summary(self.settings, day, body)
                summaries.mark_posted(self.engine, day)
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

    def _summarize(self, day: date) -> None:
        summary = summarize(self.engine, day)
        api = self.settings.github_api_url
        page = render_nightly_html(summary, Links(SERVED, api))
        comment = render_nightly_markdown(summary, Links(self.settings.public_url, api))
        to_post = comment if self.settings.nightly_issue else None
        summaries.save_summary(self.engine, day, page, to_post, state_of_main(summary))
        log.info("made the summary of %s", day)
