"""The tables of history. A change here needs a migration in migrations/versions/."""

from datetime import UTC, datetime

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Dialect,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
)

from .records import storable

_MAX_PATHS = 300

metadata = MetaData()


class UtcTime(TypeDecorator[datetime]):
    """An aware time, kept as UTC because SQLite has no zones. In a migration: `sa.DateTime`."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Paths(TypeDecorator[tuple[str, ...]]):
    """The first few hundred paths, one on each line. In a migration: `sa.Text`."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: tuple[str, ...] | None, dialect: Dialect) -> str | None:
        return storable("\n".join(value[:_MAX_PATHS])) if value else None

    def process_result_value(self, value: str | None, dialect: Dialect) -> tuple[str, ...]:
        return tuple(value.split("\n")) if value else ()


# Numbers the tests from 0. A number is a position in each roster and each day's times.
tests = Table(
    "tests",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("key", Text, nullable=False),
    Column("name", Text, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("repository", Text, nullable=False),
    Column("commit", Text, nullable=False),
    Column("at", UtcTime, nullable=False, index=True),
    Column("pr", BigInteger),
    Column("branch", Text),
    Column("base_commit", Text),
    Column("base_time", UtcTime),
    Column("url", Text),
    Column("systems", Text, nullable=False),
    Column("size", BigInteger),
    Column("failed", Integer, nullable=False),
    Column("names_all", Boolean, nullable=False),
    Column("roster", LargeBinary, nullable=False),
    Column("author", Text),
    Column("touched", Paths),
    Column("cut_short", Boolean, nullable=False, server_default=false()),
    Column("unbuilt", Text, nullable=False, server_default=""),
    Column("build_error", Text),
    Column("saved", UtcTime),  # when it was last stored
)

# Apart from `runs`, so that a scan of a month's runs reads none of them.
triages = Table(
    "triages",
    metadata,
    Column("run", ForeignKey(runs.c.number, ondelete="CASCADE"), primary_key=True),
    Column("json", LargeBinary, nullable=False),
)

failures = Table(
    "failures",
    metadata,
    Column("run", ForeignKey(runs.c.number, ondelete="CASCADE"), primary_key=True),
    Column("test", Integer, primary_key=True, index=True),
    Column("signature", Text, nullable=False),
    Column("symptom", Text),
    Column("platforms", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("drift", Text),
    Column("cause", Text),
    Column("fix", Text, nullable=False),
    Column("review", Text),
)

# One row holds every test's times for a day.
times = Table(
    "times",
    metadata,
    Column("day", Date, primary_key=True),
    Column("repository", Text, primary_key=True),
    Column("systems", Text, primary_key=True),
    Column("seconds", LargeBinary, nullable=False),
    Column("counts", LargeBinary, nullable=False),
    Column("runs", LargeBinary, nullable=False),
)
