"""The review of each head of a pull request, for its page."""

import zlib
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import BigInteger, Column, LargeBinary, Table, Text, delete, func, select

from .database import Engine, reading
from .records import digest, storable
from .schema import UtcTime, metadata
from .writes import upsert, writing

reviews = Table(
    "reviews",
    metadata,
    Column("id", Text, primary_key=True),
    Column("repository", Text, nullable=False),
    Column("pr", BigInteger, nullable=False, index=True),
    Column("commit", Text, nullable=False),
    Column("at", UtcTime, nullable=False),
    Column("json", LargeBinary, nullable=False),
)


@dataclass(frozen=True)
class StoredReview:
    id: str  # public: see `records.digest`
    repository: str
    pr: int
    commit: str  # the head
    at: datetime


def save_review(engine: Engine, review: StoredReview, json: bytes) -> None:
    values = {**vars(review), "json": zlib.compress(json)}
    row = upsert(engine, reviews).values(values)
    with writing(engine) as connection:
        connection.execute(row.on_conflict_do_update(index_elements=["id"], set_=values))


def load_review(engine: Engine, review_id: str) -> tuple[StoredReview, bytes] | None:
    with reading(engine) as connection:
        query = select(reviews).where(reviews.c.id == storable(review_id))
        row = connection.execute(query).one_or_none()
    if row is None:
        return None
    review = StoredReview(row.id, row.repository, row.pr, row.commit, row.at)
    return review, zlib.decompress(row.json)


def review_version(engine: Engine, review_id: str) -> tuple[str, str] | None:
    """Its repository, and a digest that changes when it does."""
    query = select(reviews.c.repository, reviews.c.at).where(reviews.c.id == storable(review_id))
    with reading(engine) as connection:
        row = connection.execute(query).one_or_none()
    return (row.repository, digest(row.at)) if row else None


def count_reviews(engine: Engine, repository: str, pr: int, since: datetime) -> int:
    same_pull = (reviews.c.repository == repository, reviews.c.pr == pr)
    query = select(func.count()).where(*same_pull, reviews.c.at >= since)
    with reading(engine) as connection:
        return connection.execute(query).scalar_one()


def prune_reviews(engine: Engine, before: datetime) -> None:
    with writing(engine) as connection:
        connection.execute(delete(reviews).where(reviews.c.at < before))
