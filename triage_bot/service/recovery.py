"""Sees to it that every job that is not done has a workflow that will run.

The queue drops a job when its own database fails under it, as on a full disk, and never runs one
that an older release queued. Either way the job's row still says that it is not done.
"""

import logging
from collections.abc import Collection
from datetime import UTC, datetime

from triage_bot.forge.limits import ARTIFACT_LIFE
from triage_bot.service.queue import Entry, Queue
from triage_bot.storage import jobs
from triage_bot.storage.database import Engine
from triage_bot.storage.workers import forget_if_dead, list_workers

log = logging.getLogger(__name__)


class Recovery:
    def __init__(self, engine: Engine, queue: Queue) -> None:
        self._engine = engine
        self._queue = queue
        # A job between two workflows looks lost for a moment, so each must look so twice in a row.
        self._seemed_abandoned: set[str] = set()
        self._seemed_lost: set[str] = set()

    def take_over(self) -> None:
        """Resumes the jobs of workers whose heartbeat has stopped."""
        for dead in list_workers(self._engine, alive=False):
            if dead != self._queue.worker:
                log.info("took over %s jobs from worker %s", self._queue.recover(dead), dead)
                forget_if_dead(self._engine, dead)

    def retry_now(self, only: Collection[str] | None = None) -> None:
        """A job that ended in an error, or degraded, may be hours from its next try."""
        if due := {job for job in self._to_retry() if only is None or job in only}:
            self._queue.end_waits(due)

    def requeue_lost_jobs(self) -> None:
        unfinished = jobs.unfinished_jobs(self._engine)
        remaining = unfinished | self._to_retry()
        entries = self._cancel_dead(self._queue.entries())
        lost = remaining.keys() - {entry.job for entry in entries}
        # One that kept killing its worker keeps its entry, so it is not queued again.
        hopeless = {entry.job for entry in entries if entry.fatal}
        for job in sorted(lost & self._seemed_lost, key=remaining.__getitem__):
            if self._queue.add_again(job, remaining[job]):
                log.warning("queued %s again", job)
            else:
                hopeless.add(job)
        self._seemed_lost = lost - self._seemed_lost
        for job in hopeless & unfinished.keys():
            log.error("cannot run %s", job)
            jobs.finish_job(self._engine, job, jobs.ERROR)

    def _cancel_dead(self, entries: list[Entry]) -> list[Entry]:
        """Gives the others. A dead workflow would hold its pull request's turn for ever."""
        abandoned = {entry.id for entry in entries if entry.abandoned}
        dead = {entry.id for entry in entries if entry.outdated and not entry.fatal}
        dead |= abandoned & self._seemed_abandoned
        self._seemed_abandoned = abandoned
        if dead:
            self._queue.cancel(dead)
        return [entry for entry in entries if entry.id not in dead]

    def _to_retry(self) -> dict[str, datetime]:
        return jobs.jobs_to_retry(self._engine, datetime.now(UTC) - ARTIFACT_LIFE)
