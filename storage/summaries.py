"""The nightly summaries that the service has made."""

from datetime import date

from sqlalchemy import Column, Date, Table, Text, delete, select, update

from .database import Engine, reading
from .schema import metadata
from .writes import upsert, writing

summaries = Table(
    "summaries",
    metadata,
    Column("day", Date, primary_key=True),
    Column("html", Text, nullable=False),
    Column("unposted", Text),  # the comment, until the tracking issue has it
    Column("headline", Text),  # the state of main, for the list of days
)


def save_summary(
    engine: Engine, day: date, html: str, unposted: str | None, headline: str | None = None
) -> None:
    row = upsert(engine, summaries).values(day=day, html=html, unposted=unposted, headline=headline)
    with writing(engine) as connection:
        connection.execute(row.on_conflict_do_nothing())


def summary_days(engine: Engine) -> list[date]:
    """Newest first."""
    with reading(engine) as connection:
        return list(connection.scalars(select(summaries.c.day).order_by(summaries.c.day.desc())))


def summary_headlines(engine: Engine) -> dict[date, str | None]:
    """Newest first."""
    query = select(summaries.c.day, summaries.c.headline).order_by(summaries.c.day.desc())
    with reading(engine) as connection:
        return dict(connection.execute(query).all())


def summary_page(engine: Engine, day: date) -> str | None:
    with reading(engine) as connection:
        html: str | None = connection.scalar(select(summaries.c.html).where(summaries.c.day == day))
    return html


def unposted_summaries(engine: Engine) -> dict[date, str]:
    query = select(summaries.c.day, summaries.c.unposted).where(summaries.c.unposted.is_not(None))
    with reading(engine) as connection:
        return {
            row.day: row.unposted for row in connection.execute(query.order_by(summaries.c.day))
        }


def mark_posted(engine: Engine, day: date) -> None:
    with writing(engine) as connection:
        connection.execute(update(summaries).where(summaries.c.day == day).values(unposted=None))


def prune_summaries(engine: Engine, before: date) -> None:
    with writing(engine) as connection:
        connection.execute(delete(summaries).where(summaries.c.day < before))
