"""Events that were acknowledged to GitHub or found by polling, until a worker has queued them."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime

from sqlalchemy import Boolean, Column, Index, Table, Text, delete, func, select, update

from .database import Engine, reading
from .schema import UtcTime, metadata
from .writes import upsert, writing

deliveries = Table(
    "deliveries",
    metadata,
    Column("id", Text, primary_key=True),
    Column("event", Text, nullable=False),
    Column("at", UtcTime, nullable=False),
    Column("queued", Boolean, nullable=False),
    Index("ix_deliveries_queued_at", "queued", "at"),
)

polls = Table(
    "polls",
    metadata,
    Column("repository", Text, primary_key=True),
    Column("at", UtcTime, nullable=False),
)


def store_deliveries(engine: Engine, events: Mapping[str, str]) -> None:
    """Stores events by delivery id, in one commit. An id that is known already is left as it is."""
    now = datetime.now(UTC)
    rows = [{"id": id, "event": event, "at": now, "queued": False} for id, event in events.items()]
    if rows:
        with writing(engine) as connection:
            connection.execute(upsert(engine, deliveries).on_conflict_do_nothing(), rows)


def waiting_deliveries(engine: Engine, limit: int) -> dict[str, str]:
    query = select(deliveries).where(~deliveries.c.queued).order_by(deliveries.c.at).limit(limit)
    with reading(engine) as connection:
        return {row.id: row.event for row in connection.execute(query)}


def mark_queued(engine: Engine, ids: Collection[str]) -> None:
    with writing(engine) as connection:
        connection.execute(update(deliveries).where(deliveries.c.id.in_(ids)).values(queued=True))


def count_deliveries(engine: Engine, *, queued: bool) -> int:
    query = select(func.count()).where(deliveries.c.queued == queued)
    with reading(engine) as connection:
        return connection.execute(query).scalar_one()


def prune_deliveries(engine: Engine, before: datetime) -> None:
    with writing(engine) as connection:
        connection.execute(delete(deliveries).where(deliveries.c.queued, deliveries.c.at < before))


def last_poll(engine: Engine, repository: str) -> datetime | None:
    query = select(polls.c.at).where(polls.c.repository == repository)
    with reading(engine) as connection:
        at: datetime | None = connection.scalar(query)
    return at


def mark_polled(engine: Engine, repository: str, at: datetime) -> None:
    row = upsert(engine, polls).values(repository=repository, at=at)
    with writing(engine) as connection:
        connection.execute(
            row.on_conflict_do_update(index_elements=["repository"], set_={"at": at})
        )
