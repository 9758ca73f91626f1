"""Takes each step that reads a pull request's text in a process of its own, with caps.

In a worker's thread, nothing could stop such a step, or take its memory back.
"""

import logging
import multiprocessing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from triage_bot.sandbox.capped import PastCap, run_capped, with_grace
from triage_bot.service.job import Analysed, Job, Lack, Step
from triage_bot.service.logs import current_job, start_logging
from triage_bot.service.steps import Steps
from triage_bot.settings import Settings
from triage_bot.storage import jobs
from triage_bot.storage.database import connect_database, url_of

# Imported once, by the process that each new one is forked from.
_PRELOADED = [
    "triage_bot.service.isolation",
    "triage_bot.render.sentences.cases",
    "triage_bot.repair.reduction",
    "triage_bot.repair.hand_edit",
]
_NEXT = {Step.ANALYSE: Step.PUBLISH, Step.REVIEW: Step.POST_REVIEW}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CappedSteps(Steps):
    def take(self, job: Job) -> Job:
        if job.step not in (*_NEXT, *_NEXT.values()):
            return super().take(job)
        multiprocessing.set_forkserver_preload(_PRELOADED)
        # The folder is ours to remove, since a process that is killed would leave it.
        with TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as folder:
            urls = url_of(self.engine), url_of(self.inbox)
            work = partial(_take, self.settings, urls, Path(folder), job)
            try:
                return run_capped(work, with_grace(self.seconds_for(job)))
            except PastCap as past:
                if job.step not in _NEXT:
                    raise
                log.warning("%s was stopped: %s", job.step, past)
                jobs.finish_triage(self.engine, job.event.key, whole=True)
                lack = Lack.of([past.gap])
                late = lack is Lack.TIME
                stopped = Analysed("", lacks=lack, why_none=str(past), out_of_time=late)
                return replace(job, step=_NEXT[job.step], analysed=stopped)


def _take(settings: Settings, urls: tuple[str, str], scratch: Path, job: Job) -> Job:
    start_logging(settings)
    current_job.set(job.event.key)
    engine, inbox = map(connect_database, urls)
    try:
        return Steps(settings, engine, inbox, scratch).take(job)
    finally:
        engine.dispose()
        inbox.dispose()
