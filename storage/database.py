"""Opens the database, SQLite or PostgreSQL, and brings its schema up to date."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

__all__ = [
    "Engine",
    "StorageError",
    "connect_database",
    "exclusive",
    "open_database",
    "parse_url",
    "reading",
    "url_of",
]

_DRIVERS = {
    "sqlite": "sqlite",
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "postgresql+psycopg": "postgresql+psycopg",
}
_BUSY_SECONDS = 60  # how long SQLite waits for another writer
_CONNECT_SECONDS = 10
_ADVISORY_LOCK = 0x7472_6961_6765  # "triage"


class StorageError(OSError):
    """The database cannot be used. The message names the cause and holds no password."""


def parse_url(url: str) -> URL:
    """The URL with the driver that we ship."""
    try:
        parsed = make_url(url)
        # A bare @ in a password leaves the rest of it in the host's name, which errors repeat.
        if "@" not in (parsed.host or ""):
            return parsed.set(drivername=_DRIVERS[parsed.drivername])
    except (ArgumentError, ValueError, KeyError):
        pass
    raise StorageError(
        "the database URL must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME,"
        " with the password percent-encoded"
    )


def url_of(engine: Engine) -> str:
    """With its password."""
    return engine.url.render_as_string(hide_password=False)


def connect_database(url: str) -> Engine:
    """For a database that another process of ours has opened, and so migrated."""
    parsed = parse_url(url)
    if parsed.drivername == "sqlite":
        return _sqlite_engine(parsed)
    parsed = parsed.set(query={"connect_timeout": str(_CONNECT_SECONDS), **parsed.query})
    return create_engine(parsed, pool_pre_ping=True, hide_parameters=True)


def open_database(url: str) -> Engine:
    """A migrated database. Any number of processes may call this at once."""
    engine = connect_database(url)
    config = Config()
    config.set_main_option("script_location", f"{__package__}:migrations")
    config.set_main_option("path_separator", "os")
    try:
        with exclusive(engine) as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except CommandError as error:
        engine.dispose()
        raise StorageError(f"{_name(engine)} was made by a newer triage-bot: {error}") from None
    return engine


@contextmanager
def reading(engine: Engine) -> Iterator[Connection]:
    """A connection whose errors are StorageErrors."""
    try:
        with engine.connect() as connection:
            yield connection
    except DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise StorageError(f"cannot use {_name(engine)}: {cause}") from None


@contextmanager
def exclusive(engine: Engine) -> Iterator[Connection]:
    """A transaction that runs alone among those opened here, across processes and machines."""
    with reading(engine) as connection, connection.begin():
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        yield connection


def _name(engine: Engine) -> str:
    # The query string can hold a password too.
    return f"the database {engine.url.set(query={}).render_as_string(hide_password=True)}"


def _sqlite_engine(url: URL) -> Engine:
    if url.database in (None, "", ":memory:"):
        raise StorageError("the database URL must name a file: sqlite:///FILE")
    folder = Path(str(url.database)).parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(f"cannot make the database folder {folder}: {error.strerror}") from None
    engine = create_engine(url, connect_args={"timeout": _BUSY_SECONDS}, hide_parameters=True)
    event.listen(engine, "connect", _configure_sqlite)
    return engine


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    # WAL lets pages be read during a write. SQLite's own wait does not cover the switch to it.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL").close()
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
