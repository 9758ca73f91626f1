"""Workers' heartbeats. Each says until when it should be taken for alive."""

from datetime import UTC, datetime

from sqlalchemy import Column, Table, Text, delete, select

from .database import Engine, reading
from .schema import UtcTime, metadata
from .writes import upsert, writing

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("until", UtcTime, nullable=False),
)


def beat(engine: Engine, worker: str, until: datetime) -> None:
    row = upsert(engine, workers).values(id=worker, until=until)
    with writing(engine) as connection:
        connection.execute(row.on_conflict_do_update(index_elements=["id"], set_={"until": until}))


def list_workers(engine: Engine, *, alive: bool) -> list[str]:
    beating = workers.c.until > datetime.now(UTC)
    with reading(engine) as connection:
        return list(connection.scalars(select(workers.c.id).where(beating if alive else ~beating)))


def forget_if_dead(engine: Engine, worker: str) -> None:
    dead = workers.c.until <= datetime.now(UTC)
    with writing(engine) as connection:
        connection.execute(delete(workers).where(workers.c.id == worker, dead))
