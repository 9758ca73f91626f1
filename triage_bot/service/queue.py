"""Durable jobs and schedules. The only module that knows DBOS."""

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from dbos import DBOS, DBOSPortableJSONSerializer, SetEnqueueOptions, SetWorkflowID
from pydantic import TypeAdapter

from triage_bot.errors import TriageError
from triage_bot.forge.client import Unavailable
from triage_bot.forge.events import Event
from triage_bot.service.jobs import Job, Jobs
from triage_bot.service.logs import current_job
from triage_bot.service.upkeep import Upkeep
from triage_bot.storage.database import StorageError, parse_url

# DBOS resumes a job only under the version that began it. Raise this only if the steps change,
# and then say that operators must let the queue drain first.
_VERSION = "1"
_MAX_RECOVERIES = 10  # a job that kills its worker must not do so for ever
_MAX_ATTEMPTS = 14  # with the waits below, outlasts an outage of an hour
_LONGEST_BACKOFF = 900
_LONGEST_WAIT = 3660  # GitHub's limits reset hourly
_POLL_SECONDS = 0.25
_KEEP_FINISHED = timedelta(days=7)
_JOB = TypeAdapter(Job)

log = logging.getLogger(__name__)


class Queue:
    def __init__(self, jobs: Jobs, upkeep: Upkeep) -> None:
        self._jobs = jobs
        self._settings = jobs.settings

        def workflow(name: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
            return DBOS.workflow(name=name, max_recovery_attempts=_MAX_RECOVERIES)

        @workflow("locate")
        def locate(saved: str) -> None:
            job = self._advance(_JOB.validate_json(saved), jobs.locate)
            if not job.outcome:
                with SetEnqueueOptions(queue_partition_key=job.turn):
                    _enqueue("jobs", triage, f"{job.event.key}/triage", job)

        @workflow("triage")
        def triage(saved: str) -> None:
            self._advance(_JOB.validate_json(saved), jobs.choose, jobs.analyse, jobs.publish)

        @workflow("poll")
        def poll(_time: object, _context: object) -> None:
            DBOS.run_step({"name": "poll"}, upkeep.poll)

        @workflow("nightly")
        def nightly(_time: object, _context: object) -> None:
            DBOS.run_step({"name": "nightly"}, upkeep.nightly)
            DBOS.run_step({"name": "forget"}, _forget_finished)

        self._locate, self._poll, self._nightly = locate, poll, nightly

    def launch(self, worker: str) -> None:
        url = parse_url(self._settings.database_url)
        if url.drivername == "sqlite":
            # A file takes one writer at a time, and DBOS's many commits would delay the jobs' own.
            url = url.set(database=f"{url.database}-queue")
        DBOS(
            config={
                "name": "triage-bot",
                "system_database_url": url.render_as_string(hide_password=False),
                "application_version": _VERSION,
                "executor_id": worker,
                "serializer": DBOSPortableJSONSerializer(),  # the default is pickle
                "log_level": "WARNING",
            }
        )
        DBOS.launch()
        DBOS.register_queue("events", worker_concurrency=8, polling_interval_sec=_POLL_SECONDS)
        DBOS.register_queue(
            "jobs",
            worker_concurrency=self._settings.worker_jobs,
            partition_concurrency=1,
            polling_interval_sec=_POLL_SECONDS,
        )
        DBOS.register_queue("upkeep", partition_concurrency=1)
        # It makes whichever days are missing, so hourly it also retries, and makes up for downtime.
        self._schedule("nightly", self._nightly, "30 * * * *")
        if minutes := self._settings.poll_minutes:
            self._schedule("poll", self._poll, f"*/{minutes} * * * *")
        else:
            DBOS.delete_schedule("poll")

    def add(self, event: Event) -> None:
        _enqueue("events", self._locate, event.key, Job(event))

    def recover(self, worker: str) -> int:
        """DBOS itself leaves a dead worker's jobs waiting for it."""
        return len(DBOS.recover_workflows([worker]))

    def stop(self) -> None:
        DBOS.destroy()

    def _schedule(self, name: str, workflow: Callable[..., None], cron: str) -> None:
        """Fires once per tick among all workers, and once now."""
        DBOS.apply_schedules(
            [
                {
                    "schedule_name": name,
                    "workflow_fn": workflow,
                    "schedule": cron,
                    "queue_name": "upkeep",
                    "queue_partition_key": name,
                }
            ]
        )
        DBOS.trigger_schedule(name)

    def _advance(self, job: Job, *steps: Callable[[Job], Job]) -> Job:
        """Takes the steps until one gives an outcome. Results and waits outlive a crash."""
        for step in steps:
            for attempt in range(_MAX_ATTEMPTS):
                saved, wait = DBOS.run_step({"name": step.__name__}, _try, step, job, attempt)
                if wait is None:
                    break
                DBOS.sleep(wait)
            job = _JOB.validate_json(saved)
            # A triage that broke still goes on, to take down what is said of an older commit.
            if job.broken and step != self._jobs.analyse:
                job = replace(job, outcome="error")
            if job.outcome:
                DBOS.run_step({"name": "finish"}, _try, self._jobs.finish, job, _MAX_ATTEMPTS)
                break
        return job


def _enqueue(queue: str, workflow: Callable[..., None], key: str, job: Job) -> None:
    with SetWorkflowID(key):
        DBOS.enqueue_workflow(queue, workflow, _JOB.dump_json(job).decode())


def _try(step: Callable[[Job], Job], job: Job, attempt: int) -> tuple[str, float | None]:
    """The job after the step, and how long to wait if the step should be tried again."""
    current_job.set(job.event.key)
    wait = None
    try:
        job = step(job)
    except (Unavailable, StorageError) as error:
        if attempt + 1 < _MAX_ATTEMPTS:
            asked = error.wait if isinstance(error, Unavailable) else 0
            wait = min(asked, _LONGEST_WAIT) + min(2**attempt, _LONGEST_BACKOFF)
        log.warning("%s; %s", error, f"trying again in {wait:.0f} s" if wait else "giving up")
        job = replace(job, broken=wait is None)
    except Exception as error:
        log.error(
            "%s failed: %s", step.__name__, error, exc_info=not isinstance(error, TriageError)
        )
        job = replace(job, broken=True)
    finally:
        current_job.set(None)
    return _JOB.dump_json(job).decode(), wait


def _forget_finished() -> None:
    old = DBOS.list_workflows(
        status=["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"],
        end_time=(datetime.now(UTC) - _KEEP_FINISHED).isoformat(),
        limit=10_000,
        load_input=False,
        load_output=False,
    )
    DBOS.delete_workflows([status.workflow_id for status in old])
