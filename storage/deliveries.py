"""Events that were acknowledged to GitHub or found by polling, until a worker has queued them."""

import uuid
from collections.abc import Collection, Mapping
from datetime import UTC, datetime

from sqlalchemy import Boolean, Column, Index, Table, Text, delete, func, insert, select, update

from .database import Engine, open_database, reading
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


def open_inbox(engine: Engine) -> Engine:
    """The database for these tables.

    On SQLite it is a file of its own: a file takes one writer at a time, and recording a large
    run would hold up every answer to GitHub for seconds.
    """
    if engine.dialect.name != "sqlite":
        return engine
    return open_database(str(engine.url.set(database=f"{engine.url.database}-inbox")))


def store_deliveries(inbox: Engine, events: Mapping[str, str]) -> None:
    """Stores events by delivery id, in one commit. One that is known already waits again."""
    now = datetime.now(UTC)
    rows = [{"id": id, "event": event, "at": now, "queued": False} for id, event in events.items()]
    if rows:
        with writing(inbox) as connection:
            again = upsert(inbox, deliveries).on_conflict_do_update(
                index_elements=["id"], set_={"queued": False}
            )
            connection.execute(again, rows)


def check_writable(inbox: Engine) -> None:
    """Raises StorageError unless a delivery could be stored now. A full disk can still be read."""
    probe = f"probe-{uuid.uuid4()}"
    row = insert(deliveries).values(id=probe, event="", at=datetime.now(UTC), queued=True)
    for statement in (row, delete(deliveries).where(deliveries.c.id == probe)):
        with writing(inbox) as connection:
            connection.execute(statement)


def waiting_deliveries(inbox: Engine, limit: int) -> dict[str, str]:
    query = select(deliveries).where(~deliveries.c.queued).order_by(deliveries.c.at).limit(limit)
    with reading(inbox) as connection:
        return {row.id: row.event for row in connection.execute(query)}


def mark_queued(inbox: Engine, ids: Collection[str]) -> None:
    with writing(inbox) as connection:
        connection.execute(update(deliveries).where(deliveries.c.id.in_(ids)).values(queued=True))


def count_waiting(inbox: Engine) -> int:
    query = select(func.count()).where(~deliveries.c.queued)
    with reading(inbox) as connection:
        return connection.execute(query).scalar_one()


def prune_deliveries(inbox: Engine, before: datetime) -> None:
    with writing(inbox) as connection:
        connection.execute(delete(deliveries).where(deliveries.c.queued, deliveries.c.at < before))


def last_poll(inbox: Engine, repository: str) -> datetime | None:
    query = select(polls.c.at).where(polls.c.repository == repository)
    with reading(inbox) as connection:
        at: datetime | None = connection.scalar(query)
    return at


def mark_polled(inbox: Engine, repository: str, at: datetime) -> None:
    row = upsert(inbox, polls).values(repository=repository, at=at)
    with writing(inbox) as connection:
        connection.execute(
            row.on_conflict_do_update(index_elements=["repository"], set_={"at": at})
        )
