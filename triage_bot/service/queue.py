"""Runs jobs and schedules durably. The only module that knows DBOS."""

import uuid
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import wraps

from dbos import DBOS, DBOSPortableJSONSerializer, SetEnqueueOptions, SetWorkflowID, error
from pydantic import BaseModel, TypeAdapter

from triage_bot.forge.events import Event
from triage_bot.service.job import Job, Step
from triage_bot.service.retries import try_step
from triage_bot.service.schedules import Schedules
from triage_bot.service.steps import Steps
from triage_bot.storage.database import parse_url
from triage_bot.storage.jobs import unfinished_jobs

# DBOS runs a workflow only under the version that queued it. Raise this when a saved Job would be
# misread; recovery.py then starts the older version's jobs again from their events.
_VERSION = 2
_MAX_RECOVERIES = 10  # a job that kills its worker must not do so for ever
_POLL_SECONDS = 0.25
_KEEP_FINISHED = timedelta(days=7)
_FATAL = "MAX_RECOVERY_ATTEMPTS_EXCEEDED"
_JOB = TypeAdapter(Job)


@dataclass(frozen=True)
class Entry:
    """A workflow that has not ended. A job has a new one for each queue and each try."""

    id: str
    fatal: bool  # it killed its worker too often
    outdated: bool  # an older release queued it
    abandoned: bool  # DBOS has it running in this worker, and it is not

    @property
    def job(self) -> str:
        return _job_of(self.id)


class _SavedJob(BaseModel):
    """What every release has saved of a job."""

    event: Event


class Queue:
    def __init__(self, worker: str, steps: Steps, schedules: Schedules) -> None:
        self.worker = worker
        self._steps = steps
        self._settings = steps.settings
        self._running: set[str | None] = set()

        @self._workflow
        def job(saved: str) -> None:
            self._run(_JOB.validate_json(saved))

        @self._workflow
        def poll(_time: object, _context: object) -> None:
            DBOS.run_step({"name": "poll"}, schedules.poll)

        @self._workflow
        def nightly(_time: object, _context: object) -> None:
            DBOS.run_step({"name": "nightly"}, schedules.nightly)
            DBOS.run_step({"name": "forget"}, self._forget_finished)

        self._job, self._poll, self._nightly = job, poll, nightly

    def launch(self) -> None:
        url = parse_url(self._settings.database_url)
        if url.drivername == "sqlite":
            # A file takes one writer at a time, and DBOS's many commits would delay the jobs' own.
            url = url.set(database=f"{url.database}-queue")
        DBOS(
            config={
                "name": "triage-bot",
                "system_database_url": url.render_as_string(hide_password=False),
                "application_version": str(_VERSION),
                "executor_id": self.worker,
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
        DBOS.register_queue("schedules", partition_concurrency=1)
        # It makes whichever days are missing, so hourly it also retries, and makes up for downtime.
        self._schedule("nightly", self._nightly, "30 * * * *")
        if minutes := self._settings.poll_minutes:
            self._schedule("poll", self._poll, f"*/{minutes} * * * *")
        else:
            DBOS.delete_schedule("poll")

    def stop(self) -> None:
        DBOS.destroy()

    def add(self, event: Event) -> None:
        """DBOS ignores an id that it has seen, or objects if an older release used it."""
        with suppress(error.DBOSConflictingWorkflowError):
            self._enqueue(Job(event, datetime.now(UTC)), event.key)

    def add_again(self, key: str, since: datetime) -> bool:
        """Starts a job over from the event that its first workflow holds, if there is one."""
        for first in DBOS.list_workflows(workflow_ids=[key], load_output=False):
            if first.input:
                event = _SavedJob.model_validate_json(first.input["args"][0]).event
                self._enqueue(Job(event, since))
                return True
        return False

    def entries(self) -> list[Entry]:
        listed = DBOS.list_workflows(
            status=["DELAYED", "ENQUEUED", "PENDING", _FATAL], load_input=False, load_output=False
        )
        return [
            Entry(
                each.workflow_id,
                fatal=each.status == _FATAL,
                outdated=int(each.app_version or _VERSION) < _VERSION,
                abandoned=(each.status, each.executor_id) == ("PENDING", self.worker)
                and each.workflow_id not in self._running,
            )
            for each in listed
        ]

    def cancel(self, ids: Collection[str]) -> None:
        DBOS.cancel_workflows(list(ids))

    def end_waits(self, jobs: Collection[str]) -> None:
        for each in DBOS.list_workflows(status="DELAYED", load_input=False, load_output=False):
            if _job_of(each.workflow_id) in jobs:
                DBOS.set_workflow_delay(each.workflow_id, delay_seconds=0)

    def recover(self, worker: str) -> int:
        """DBOS itself leaves a dead worker's jobs waiting for it."""
        return len(DBOS.recover_workflows([worker]))

    def _workflow(self, function: Callable[..., None]) -> Callable[..., None]:
        @wraps(function)
        def tracked(*args: object) -> None:
            self._running.add(DBOS.workflow_id)
            try:
                function(*args)
            finally:
                self._running.discard(DBOS.workflow_id)

        name = function.__name__
        return DBOS.workflow(name=name, max_recovery_attempts=_MAX_RECOVERIES)(tracked)

    def _run(self, job: Job) -> None:
        """Takes steps until the job must change queues or wait: sleeping here would hold a slot.

        Each step's result names the next, so a replay after a crash needs no fixed list of steps.
        """
        place = _place(job)
        while True:
            job = _JOB.validate_json(DBOS.run_step({"name": "step"}, self._step, job))
            if job.step is Step.DONE:
                return
            if job.wait or (_place(job) != place and job.step is not Step.FINISH):
                self._enqueue(job)
                return

    def _step(self, job: Job) -> str:
        return _JOB.dump_json(try_step(self._steps, job)).decode()

    def _enqueue(self, job: Job, workflow_id: str | None = None) -> None:
        queue, partition = _place(job)
        with (
            SetWorkflowID(workflow_id or f"{job.event.key}#{uuid.uuid4().hex}"),
            SetEnqueueOptions(queue_partition_key=partition, delay_seconds=job.wait or None),
        ):
            DBOS.enqueue_workflow(queue, self._job, _JOB.dump_json(job).decode())

    def _schedule(self, name: str, workflow: Callable[..., None], cron: str) -> None:
        """Fires once per tick among all workers, and once now."""
        DBOS.apply_schedules(
            [
                {
                    "schedule_name": name,
                    "workflow_fn": workflow,
                    "schedule": cron,
                    "queue_name": "schedules",
                    "queue_partition_key": name,
                }
            ]
        )
        DBOS.trigger_schedule(name)

    def _forget_finished(self) -> None:
        old = DBOS.list_workflows(
            status=["SUCCESS", "ERROR", "CANCELLED", _FATAL],
            end_time=(datetime.now(UTC) - _KEEP_FINISHED).isoformat(),
            limit=10_000,
            load_input=False,
            load_output=False,
        )
        needed = unfinished_jobs(self._steps.engine)
        DBOS.delete_workflows([each.workflow_id for each in old if each.workflow_id not in needed])


def _place(job: Job) -> tuple[str, str | None]:
    """The queue for the job's next step, and its partition."""
    return ("events", None) if job.step is Step.LOCATE else ("jobs", job.turn)


def _job_of(workflow_id: str) -> str:
    return workflow_id.partition("#")[0]
