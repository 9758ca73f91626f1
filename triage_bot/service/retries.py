"""What follows a step that failed: whatever the cause, the job starts over after a wait."""

import logging
import time
from dataclasses import replace
from datetime import UTC, datetime

from triage_bot.errors import TriageError
from triage_bot.forge import limits
from triage_bot.forge.client import Unavailable
from triage_bot.service.job import FEW_TRIES, MANY_TRIES, Job, Step
from triage_bot.service.logs import current_job
from triage_bot.service.steps import Steps

_BACKOFF_SECONDS = 900  # waits double up to this, and later grow with the job's age
_LONGEST_RATE_LIMIT = 3660  # GitHub's limits reset hourly

log = logging.getLogger(__name__)


def try_step(steps: Steps, job: Job) -> Job:
    """The job after its next step. Never raises."""
    current_job.set(job.event.key)
    started = time.monotonic()
    try:
        return steps.take(replace(job, wait=0))
    except Exception as error:
        stalled = job.stalled or time.monotonic() - started >= limits.STALL_SECONDS
        return _after_failure(steps, replace(job, stalled=stalled), error)
    finally:
        current_job.set(None)


def _after_failure(steps: Steps, job: Job, error: Exception) -> Job:
    failures, age = job.failures + 1, datetime.now(UTC) - job.since
    outage = isinstance(error, Unavailable | OSError)
    backoff = min(2**job.failures, max(_BACKOFF_SECONDS, age.total_seconds() / 4))
    asked = min(error.wait, _LONGEST_RATE_LIMIT) if isinstance(error, Unavailable) else 0
    expired = age > limits.ARTIFACT_LIFE and failures >= FEW_TRIES
    log.log(
        logging.WARNING if outage else logging.ERROR,
        "%s failed: %s; %s",
        job.step,
        error,
        "giving up" if expired else f"trying again in {asked + backoff:.0f} s",
        exc_info=not isinstance(error, TriageError | OSError),
    )
    if expired or failures >= (MANY_TRIES if outage else FEW_TRIES):
        try:
            steps.report_error(job)
        except Exception as also:
            log.warning("cannot report the error: %s", also)
    if expired:
        return replace(job, step=Step.DONE)
    # The pull request may move on meanwhile, so keep only what is costly and still holds.
    analysed = job.analysed if job.analysed and not job.analysed.trouble else None
    return replace(
        job,
        step=Step.LOCATE,
        pull=None,
        run=None,
        outcome=None,
        analysed=analysed,
        failures=failures,
        wait=asked + backoff,
    )
