"""The steps from an event to a comment. Each may run more than once."""

import logging
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from triage_bot.forge.client import connect
from triage_bot.forge.events import Event, Trigger
from triage_bot.forge.publish import UNREADABLE, Publisher
from triage_bot.forge.results import RunFiles
from triage_bot.forge.runs import Run, find_pull, get_pull, get_run, latest_run
from triage_bot.service.analysis import Analysis, public_id, stored_run
from triage_bot.settings import Settings
from triage_bot.storage import jobs
from triage_bot.storage.database import Engine

MAX_TRIAGES_PER_DAY = 30  # of one pull request; premerge takes about an hour per push

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """What one step leaves for the next. Queued jobs outlive an upgrade, so only add fields."""

    event: Event
    pull: int | None = None  # None for a run on a branch
    run: Run | None = None
    suggestable: tuple[str, ...] = ()
    note: str = UNREADABLE  # what to say if no triage is stored
    broken: bool = False
    outcome: str | None = None  # set by the last step that it needs

    @property
    def turn(self) -> str:
        """Jobs that share this run one at a time, in order."""
        return f"{self.event.repository}#{self.pull or 'branches'}"


@dataclass(frozen=True)
class Jobs:
    settings: Settings
    engine: Engine
    scratch: Path

    def locate(self, job: Job) -> Job:
        """Finds the pull request."""
        event = job.event
        if event.trigger is not Trigger.RUN:
            return replace(job, pull=event.number)
        with connect(self.settings, event.repository) as forge:
            run = get_run(forge, event.number, event.attempt)
            if run and run.pushed:
                return replace(job, run=run)
            if run and (pull := find_pull(forge, run)):
                return replace(job, run=run, pull=pull.number)
        return replace(job, outcome="stale")

    def choose(self, job: Job) -> Job:
        """Finds the run that counts, now that it is this job's turn."""
        if job.pull is None:
            return job
        with connect(self.settings, job.event.repository) as forge:
            pull = get_pull(forge, job.pull)
            if not pull.wants_comment(self.settings):
                return replace(job, outcome="unwanted")
            # GitHub's list can lag behind its events, so the event's own run counts too.
            runs = [
                run for run in (latest_run(forge, pull), job.run) if run and pull.tested_by(run)
            ]
        if not runs:
            return replace(job, outcome="stale")
        return replace(job, run=max(runs, key=lambda run: run.finished_at))

    def analyse(self, job: Job) -> Job:
        """Triages the run and stores the result."""
        assert job.run
        key, repository = job.event.key, job.event.repository
        run_id = public_id(repository, job.run)
        if job.event.trigger is not Trigger.COMMAND and jobs.is_triaged(self.engine, run_id):
            return job
        if job.pull:
            since = datetime.now(UTC) - timedelta(days=1)
            if (
                jobs.other_triages(self.engine, key, repository, job.pull, since)
                >= MAX_TRIAGES_PER_DAY
            ):
                note = f"this pull request has had its {MAX_TRIAGES_PER_DAY} triages for the day"
                log.warning(note)
                return replace(job, note=note)
            jobs.start_triage(self.engine, key, repository, job.pull, run_id)
        deadline = time.monotonic() + self.settings.job_seconds
        with (
            connect(self.settings, repository, deadline) as forge,
            TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as folder,
        ):
            analysis = Analysis(self.engine, RunFiles(forge, job.run, Path(folder)))
            if job.pull is None:
                return replace(job, outcome="recorded" if analysis.of_branch() else "silent")
            found = analysis.of_pull(get_pull(forge, job.pull))
        jobs.finish_triage(self.engine, key, whole=found.whole)
        return replace(job, suggestable=found.suggestable)

    def publish(self, job: Job) -> Job:
        assert job.run
        if job.pull is None:
            return replace(job, outcome="error")
        run_id = public_id(job.event.repository, job.run)
        stored = stored_run(self.engine, run_id)
        page = self.settings.public_url and f"{self.settings.public_url}/runs/{run_id}"
        with connect(self.settings, job.event.repository) as forge:
            asked = job.event.trigger is Trigger.COMMAND
            publisher = Publisher(forge, get_pull(forge, job.pull), job.run, asked)
            if stored is None:
                return replace(job, outcome=publisher.note(job.note))
            outcome = publisher.triage(stored[1], page=page, suggestable=job.suggestable)
        log.info("the report is at /runs/%s", run_id)
        return replace(job, outcome=outcome)

    def finish(self, job: Job) -> Job:
        assert job.outcome
        jobs.finish_job(self.engine, job.event.key, job.outcome)
        log.info("finished: %s", job.outcome)
        return job
