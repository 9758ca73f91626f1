"""Reviews the tests of a pull request's head, once, and puts the result in the comment."""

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
from triage_bot.review_pipeline import review_changes
from triage_bot.semantics.check import Options
from triage_bot.service.stored import review_id_of, store_review, stored_review
from triage_bot.storage.database import Engine
from triage_bot.storage.reviews import count_reviews

MAX_REVIEWS_PER_DAY = 30  # of one pull request

log = logging.getLogger(__name__)


def review_pull(engine: Engine, forge: Forge, pull: Pull, folder: Path, *, asked: bool) -> Outcome:
    review_id = review_id_of(forge.name, pull)
    since = datetime.now(UTC) - timedelta(days=1)
    if stored := stored_review(engine, review_id):
        review = stored[1]
    elif count_reviews(engine, forge.name, pull.number, since) >= MAX_REVIEWS_PER_DAY:
        why = f"this pull request has had its {MAX_REVIEWS_PER_DAY} reviews for the day"
        return publish_no_review(forge, pull, why, asked=asked)
    else:
        try:
            changes = pull_changes(forge, pull, folder)
        except Unavailable:
            raise
        except TriageError as limit:
            return publish_no_review(forge, pull, str(limit), asked=asked)
        seconds = max(forge.deadline - time.monotonic(), 0)
        review = review_changes(changes, behaviour=Options(seconds=seconds))
        store_review(engine, forge.name, pull, review)
    log.info("the review is at /reviews/%s", review_id)
    page = forge.settings.public_url and f"{forge.settings.public_url}/reviews/{review_id}"
    return publish_review(forge, pull, review, asked=asked, page=page)
