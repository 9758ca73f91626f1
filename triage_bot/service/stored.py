"""Stored triages and reviews, under the ids that their pages have."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from triage_bot.records.json_report import from_json, review_from_json, review_to_json
from triage_bot.records.review import DiffReview
from triage_bot.records.triage import Triage
from triage_bot.storage import records
from triage_bot.storage.database import Engine
from triage_bot.storage.reviews import StoredReview, load_review, save_review
from triage_bot.storage.runs import load_run

if TYPE_CHECKING:  # PyGithub is slow to import, and a page needs none of it
    from triage_bot.forge.runs import Pull, Run


def run_id_of(repository: str, run: "Run") -> str:
    """With the commit in it, only those who can see the repository can work it out."""
    return records.digest(repository, run.id, run.attempt, run.head_sha)


def review_id_of(repository: str, pull: "Pull") -> str:
    return records.digest(repository, pull.number, pull.base_branch, pull.head_sha)


def stored_run(engine: Engine, run_id: str) -> tuple[records.Run, Triage] | None:
    stored = load_run(engine, run_id)
    return (stored[0], from_json(stored[1])) if stored else None


def stored_review(engine: Engine, review_id: str) -> tuple[StoredReview, DiffReview] | None:
    stored = load_review(engine, review_id)
    return (stored[0], review_from_json(stored[1])) if stored else None


def store_review(engine: Engine, repository: str, pull: "Pull", review: DiffReview) -> None:
    review_id, now = review_id_of(repository, pull), datetime.now(UTC)
    record = StoredReview(review_id, repository, pull.number, pull.head_sha, now)
    save_review(engine, record, review_to_json(review).encode())
