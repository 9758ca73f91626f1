"""Reviews the tests of a pull request's head, and puts the result in the comment."""

import logging
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from triage_bot.errors import TriageError
from triage_bot.forge.client import Forge, Unavailable
from triage_bot.forge.comments import Outcome
from triage_bot.forge.publish_review import publish_no_review, publish_review
from triage_bot.forge.pull_changes import pull_changes
from triage_bot.forge.runs import Pull
from triage_bot.records.triage import Gap
from triage_bot.review_pipeline import review_changes
from triage_bot.sandbox.installed import installed_llc
from triage_bot.semantics.check import Options
from triage_bot.service.access import page_url
from triage_bot.service.job import Analysed, Job, Lack
from triage_bot.service.stored import review_id_of, store_review, stored_review
from triage_bot.storage import jobs
from triage_bot.storage.database import Engine
from triage_bot.storage.reviews import count_reviews
from triage_bot.store import Store

MAX_REVIEWS_PER_DAY = 30  # of one pull request

log = logging.getLogger(__name__)


def review_pull(engine: Engine, forge: Forge, pull: Pull, folder: Path, job: Job) -> Analysed:
    """Stores the review. A person always gets a new one, and so does a job that has more time."""
    review_id, asked = review_id_of(forge.name, pull), job.event.trigger.asked
    stored = stored_review(engine, review_id)
    if stored and not asked and not (job.stalled and Gap.TIME in stored[1].gaps):
        return Analysed(review_id)
    since = datetime.now(UTC) - timedelta(days=1)
    made = count_reviews(engine, forge.name, pull.number, since)
    if made + jobs.other_tries(engine, job.event.key, review_id, since) >= MAX_REVIEWS_PER_DAY:
        why = f"this pull request has had its {MAX_REVIEWS_PER_DAY} reviews for the day"
        return Analysed(review_id, why_none=why)
    jobs.start_review(engine, job.event.key, review_id)
    try:
        changes = pull_changes(forge, pull, folder)
    except Unavailable:
        raise
    except TriageError as limit:
        return Analysed(review_id, lacks=Lack.LIMIT, why_none=str(limit))
    behaviour = Options(store=Store(forge.settings.cache_dir))
    seconds = max(forge.deadline - time.monotonic(), 0)
    review = review_changes(changes, llc=installed_llc(), behaviour=behaviour, seconds=seconds)
    late = Gap.TIME in review.gaps
    # A short try that runs out of time must not replace what a long one has found.
    if not (late and stored and not job.stalled):
        store_review(engine, forge.name, pull, review)
    return Analysed(review_id, lacks=Lack.of(review.gaps), out_of_time=late)


def post_review(engine: Engine, forge: Forge, pull: Pull, job: Job) -> Outcome:
    assert job.analysed
    review_id, asked = review_id_of(forge.name, pull), job.event.trigger.asked
    if stored := stored_review(engine, review_id):
        log.info("the review is at /reviews/%s", review_id)
        page = page_url(forge, "reviews", review_id)
        renewed = job.stalled or job.failures > 0  # an earlier try may have said less
        return publish_review(forge, pull, stored[1], asked=asked, page=page, renewed=renewed)
    if not job.analysed.why_none or job.analysed.run_id not in ("", review_id):
        return Outcome.STALE
    return publish_no_review(forge, pull, job.analysed.why_none, asked=asked)
