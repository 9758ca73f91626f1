"""Small writes that need not wait their turn behind a run being recorded."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Table
from sqlalchemy.dialects import postgresql, sqlite

from .database import Engine, reading


@contextmanager
def writing(engine: Engine) -> Iterator[Connection]:
    with reading(engine) as connection, connection.begin():
        yield connection


def upsert(engine: Engine, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An insert that can be told what to do on a conflict."""
    return sqlite.insert(table) if engine.dialect.name == "sqlite" else postgresql.insert(table)
