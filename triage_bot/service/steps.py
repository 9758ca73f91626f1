"""The steps from an event to a comment. Each may run more than once."""

import logging
import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from triage_bot.forge.client import Forge, Unavailable, connect
from triage_bot.forge.comments import Outcome
from triage_bot.forge.events import EVENT_JSON, Event, Shown, Trigger, excused_event, push_event
from triage_bot.forge.publish import UNREADABLE, Publisher
from triage_bot.forge.publish_review import shows_older_review
from triage_bot.forge.run_files import RunFiles
from triage_bot.forge.runs import (
    Pull,
    Run,
    find_pull,
    get_pull,
    get_run,
    is_collaborator,
    latest_run,
)
from triage_bot.history.excuses import excuse_stored, newly_excused
from triage_bot.service.access import page_url
from triage_bot.service.analysis import Analysis
from triage_bot.service.job import FEW_TRIES, MANY_TRIES, Analysed, Job, Lack, Step
from triage_bot.service.pull_review import post_review, review_pull
from triage_bot.service.stored import run_id_of, stored_run
from triage_bot.settings import Settings
from triage_bot.storage import jobs
from triage_bot.storage.database import Engine
from triage_bot.storage.deliveries import store_deliveries
from triage_bot.storage.runs import load_run

MAX_TRIAGES_PER_DAY = 30  # of one pull request; premerge takes about an hour per push
FIRST_REVIEW_SECONDS = 120  # one that needs more goes on in the slot that stalled jobs share

_MENDABLE = (Lack.COMMIT, Lack.RESULTS, Lack.DOWNLOAD)  # by a later event of the same run
_TRIES_IN_DOUBT = 6  # with the waits between them, a minute

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Steps:
    settings: Settings
    engine: Engine
    inbox: Engine
    scratch: Path

    def take(self, job: Job) -> Job:
        """Takes the step that `job.step` names."""
        return {
            Step.LOCATE: self._locate,
            Step.CHOOSE: self._choose,
            Step.ANALYSE: self._analyse,
            Step.PUBLISH: self._publish,
            Step.REVIEW: self._review,
            Step.POST_REVIEW: self._post_review,
            Step.FINISH: self._finish,
        }[job.step](job)

    def seconds_for(self, job: Job) -> float:
        """The time budget of the job's next step."""
        short = job.step is Step.REVIEW and not job.stalled
        return min(self.settings.job_seconds, FIRST_REVIEW_SECONDS if short else math.inf)

    def report_error(self, job: Job) -> None:
        """Also takes down what the comment says of an older commit."""
        try:
            if job.step is Step.ANALYSE and job.pull:
                self.take(replace(job, step=Step.PUBLISH))
            if job.step is Step.REVIEW:
                failed = Analysed("", why_none="the bot could not finish it")
                self.take(replace(job, step=Step.POST_REVIEW, analysed=failed))
        finally:
            jobs.finish_job(self.engine, job.event.key, jobs.ERROR)

    def _locate(self, job: Job) -> Job:
        """Finds the pull request."""
        event = job.event
        if event.unverified:
            with connect(self.settings, event.repository) as forge:
                if not is_collaborator(forge, event.unverified):
                    return _ending(job, "unwanted")
        if event.shown:
            with connect(self.settings, event.repository) as forge:
                self._wait_for_api(job, event.shown, get_pull(forge, event.number))
        if event.trigger is not Trigger.RUN:
            step = Step.REVIEW if event.trigger.reviews else Step.CHOOSE
            return replace(job, step=step, pull=event.number)
        with connect(self.settings, event.repository) as forge:
            run = get_run(forge, event.number, event.attempt)
            if run and run.pushed:
                return _analysing(job, run)
            if run and (pull := find_pull(forge, run)):
                return replace(job, step=Step.CHOOSE, run=run, pull=pull.number)
        return _ending(job, "stale")

    def _wait_for_api(self, job: Job, shown: Shown, pull: Pull) -> None:
        """Raises while the API differs from the webhook, unless it shows something newer."""
        unwanted = shown.welcomed and not pull.wants_comment(self.settings)
        if pull.head_sha == shown.head and not unwanted:
            return
        tries = _TRIES_IN_DOUBT  # GitHub's times are whole seconds, so two pushes can have the same
        if pull.updated_at and shown.at and pull.updated_at != shown.at:
            tries = MANY_TRIES - 1 if pull.updated_at < shown.at else 0
        if job.failures < tries:
            raise Unavailable("GitHub's API does not yet show what the webhook did")

    def _choose(self, job: Job) -> Job:
        """Finds the run that counts, now that it is this job's turn."""
        assert job.pull
        with connect(self.settings, job.event.repository) as forge:
            pull = get_pull(forge, job.pull)
            if not pull.wants_comment(self.settings):
                return _ending(job, "unwanted")
            # This also makes up for a push whose webhook was lost.
            if self.settings.review_pushes or shows_older_review(forge, pull):
                self._start_jobs([push_event(forge.name, pull.number, job.event.key)])
            # GitHub's list can lag behind its events, so the event's own run counts too.
            runs = [
                run for run in (latest_run(forge, pull), job.run) if run and pull.tested_by(run)
            ]
        if not runs:
            return _ending(job, "stale")
        return _analysing(job, max(runs, key=lambda run: run.finished_at))

    def _analyse(self, job: Job) -> Job:
        """Triages the run and stores the result, unless that is done."""
        assert job.run
        event, run_id = job.event, run_id_of(job.event.repository, job.run)
        if job.analysed and job.analysed.run_id == run_id:
            return replace(job, step=Step.PUBLISH)
        if self._is_triaged(event.trigger, run_id) or self._past_limit(job):
            return replace(job, step=Step.PUBLISH, analysed=Analysed(run_id))
        if job.pull:
            jobs.start_triage(self.engine, event.key, event.repository, job.pull, run_id)
        with self._working(job) as (forge, folder):
            files = RunFiles(forge, job.run, folder, insist=job.failures < FEW_TRIES)
            analysis = Analysis(self.engine, files, retry=job.failures > 0)
            analysed = (
                analysis.of_pull(get_pull(forge, job.pull)) if job.pull else analysis.of_branch()
            )
        if recorded := load_run(self.engine, run_id):
            self._start_jobs(
                excused_event(event.repository, other.pr, other.id, evidence=run_id)
                for other in newly_excused(self.engine, recorded[0])
                if other.pr
            )
        jobs.finish_triage(self.engine, event.key, whole=analysed.lacks not in _MENDABLE)
        return replace(job, step=Step.PUBLISH, analysed=analysed)

    def _publish(self, job: Job) -> Job:
        assert job.run
        run_id = run_id_of(job.event.repository, job.run)
        if job.pull:
            excuse_stored(self.engine, run_id)  # by what history has learnt since the analysis
        stored = stored_run(self.engine, run_id)
        if job.pull is None:
            outcome = "recorded" if stored else "silent"
        else:
            with connect(self.settings, job.event.repository) as forge:
                pull = get_pull(forge, job.pull)
                publisher = Publisher(forge, pull, job.run, job.event.trigger.asked)
                if stored:
                    page = page_url(forge, "runs", run_id)
                    suggestable = job.analysed.suggestable if job.analysed else ()
                    outcome = publisher.triage(stored[1], page=page, suggestable=suggestable)
                    log.info("the report is at /runs/%s", run_id)
                elif job.analysed and job.analysed.why_none:
                    outcome = publisher.note(job.analysed.why_none)
                elif self._past_limit(job):
                    limit = f"has had its {MAX_TRIAGES_PER_DAY} triages for the day"
                    outcome = publisher.note(f"this pull request {limit}")
                else:
                    outcome = publisher.note(UNREADABLE)
        if not stored and job.analysed and job.analysed.trouble:
            raise Unavailable(job.analysed.trouble)
        return _ending(job, outcome)

    def _review(self, job: Job) -> Job:
        assert job.pull
        with self._working(job) as (forge, folder):
            pull = get_pull(forge, job.pull)
            if not pull.wants_comment(self.settings):
                return _ending(job, "unwanted")
            analysed = review_pull(self.engine, forge, pull, folder, job)
        return replace(job, step=Step.POST_REVIEW, analysed=analysed)

    def _post_review(self, job: Job) -> Job:
        assert job.pull and job.analysed
        with connect(self.settings, job.event.repository) as forge:
            outcome = post_review(self.engine, forge, get_pull(forge, job.pull), job)
        more_time = not job.stalled and self.settings.job_seconds > FIRST_REVIEW_SECONDS
        if job.analysed.out_of_time and more_time and outcome is not Outcome.STALE:
            return replace(job, step=Step.REVIEW, stalled=True)
        return _ending(job, outcome)

    def _finish(self, job: Job) -> Job:
        """A job with a degraded result has an outcome, but goes on trying for a whole one."""
        assert job.outcome
        lacks = job.analysed.lacks if job.analysed else None
        trouble = job.analysed.trouble if job.analysed and job.failures + 1 < MANY_TRIES else None
        jobs.finish_job(self.engine, job.event.key, job.outcome, lacks, retrying=bool(trouble))
        log.info("finished: %s", job.outcome)
        if trouble:
            raise Unavailable(trouble)
        return replace(job, step=Step.DONE)

    def _is_triaged(self, trigger: Trigger, run_id: str) -> bool:
        """A person always gets a new triage, and so may a run whose results were missing."""
        if trigger is Trigger.EXCUSED:
            return load_run(self.engine, run_id) is not None
        return not trigger.asked and jobs.is_triaged(self.engine, run_id)

    def _past_limit(self, job: Job) -> bool:
        if job.pull is None:
            return False
        since = datetime.now(UTC) - timedelta(days=1)
        others = jobs.other_triages(
            self.engine, job.event.key, job.event.repository, job.pull, since
        )
        return others >= MAX_TRIAGES_PER_DAY

    def _start_jobs(self, events: Iterable[Event]) -> None:
        store_deliveries(self.inbox, {e.key: EVENT_JSON.dump_json(e).decode() for e in events})

    @contextmanager
    def _working(self, job: Job) -> Iterator[tuple[Forge, Path]]:
        """A connection with the job's time budget, and an empty folder."""
        deadline = time.monotonic() + self.seconds_for(job)
        with (
            connect(self.settings, job.event.repository, deadline) as forge,
            TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as folder,
        ):
            yield forge, Path(folder)


def _analysing(job: Job, run: Run) -> Job:
    """Tries that never came this far, as with an invalid token, must not use up the analysis's."""
    failures = job.failures if job.reached_analysis else 0
    return replace(job, step=Step.ANALYSE, run=run, failures=failures, reached_analysis=True)


def _ending(job: Job, outcome: str) -> Job:
    return replace(job, step=Step.FINISH, outcome=outcome)
