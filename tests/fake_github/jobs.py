"""The service's jobs, taken in this process and with no waiting."""

import json
import uuid
from datetime import UTC, datetime

from triage_bot.forge.events import EVENT_JSON, read_event
from triage_bot.service.job import Job, Step
from triage_bot.service.retries import try_step
from triage_bot.service.steps import Steps
from triage_bot.storage.deliveries import mark_queued, waiting_deliveries


class Handler:
    def __init__(self, github, settings, engine, inbox, scratch):
        self._github, self._settings = github, settings
        self._engine, self._inbox, self._scratch = engine, inbox, scratch
        self.job = None  # the latest, as it was left
        self.steps = Steps

    def __call__(self, cause, *, tries=1, **changes):
        """Takes a run, a comment or a push to its outcome, and then the jobs that it started."""
        kinds = {"Run": "run_event", "Comment": "comment_event", "Pull": "push_event"}
        kind = kinds.get(type(cause).__name__)  # or it is a webhook already
        name, payload = getattr(self._github, kind)(cause) if kind else cause
        settings = self._settings.model_copy(update=changes)
        self._steps = self.steps(settings, self._engine, self._inbox, self._scratch)
        event = read_event(name, json.dumps(payload).encode(), settings, str(uuid.uuid4()))
        if not event:
            return "ignored"
        self.job = Job(event, datetime.now(UTC))
        return self.resume(tries)

    def resume(self, tries=1):
        """The last outcome within so many more tries. None if there was none."""
        self.job, outcome = self._run(self.job, tries)
        while waiting := waiting_deliveries(self._inbox, 100):
            mark_queued(self._inbox, list(waiting))
            for text in waiting.values():
                self._run(Job(EVENT_JSON.validate_json(text), datetime.now(UTC)), tries)
        return outcome

    def finish(self, job):
        """Takes a saved job to its outcome."""
        self._steps = self.steps(self._settings, self._engine, self._inbox, self._scratch)
        self.job = job
        return self.resume()

    def take_step(self):
        self.job = try_step(self._steps, self.job)
        return self.job

    def _run(self, job, tries):
        outcome = None
        while job.step is not Step.DONE and tries:
            job = try_step(self._steps, job)
            outcome, tries = job.outcome or outcome, tries - bool(job.wait)
        return job, outcome
