"""The nightly summaries that the service has made. They are kept for good."""

from dataclasses import dataclass
from datetime import date

from sqlalchemy import Boolean, Column, Date, Integer, Table, Text, false, func, select, update

from .database import Engine, reading
from .records import DayRuns
from .schema import Paths, UtcTime, metadata
from .writes import upsert, writing

summaries = Table(
    "summaries",
    metadata,
    Column("day", Date, primary_key=True),
    Column("html", Text, nullable=False),
    Column("unposted", Text),  # the comment, until the tracking issue has it
    Column("headline", Text),
    Column("runs", Integer, nullable=False, server_default="0"),
    Column("failed", Integer, nullable=False, server_default="0"),
    Column("saved", UtcTime),
    Column("repositories", Paths),
    # From the first day that is due, each day gets a comment. An earlier one's is only edited.
    Column("due", Boolean, nullable=False, server_default=false()),
)


@dataclass(frozen=True)
class Made:
    """What is known of a summary without reading its page."""

    headline: str | None = None  # the state of main, for the list of days
    of: DayRuns = DayRuns()  # its day's counts, and when a run that it shows was last stored
    repositories: tuple[str, ...] = ()  # that it may speak of


def save_summary(engine: Engine, day: date, html: str, unposted: str | None, made: Made) -> None:
    values = {"html": html, "unposted": unposted, "headline": made.headline, **made.of._asdict()}
    values["repositories"] = made.repositories
    row = upsert(engine, summaries).values(day=day, **values)
    with writing(engine) as connection:
        connection.execute(row.on_conflict_do_update(index_elements=["day"], set_=values))


def made_summaries(engine: Engine) -> dict[date, Made]:
    query = select(*(summaries.c[n] for n in ("day", "headline", "repositories", *DayRuns._fields)))
    with reading(engine) as connection:
        rows = connection.execute(query).all()
    return {row.day: Made(row.headline, DayRuns(*row[3:]), row.repositories) for row in rows}


def summary_page(engine: Engine, day: date) -> str | None:
    with reading(engine) as connection:
        html: str | None = connection.scalar(select(summaries.c.html).where(summaries.c.day == day))
    return html


def mark_due(engine: Engine, day: date) -> date:
    """Returns the first day that is due."""
    with writing(engine) as connection:
        connection.execute(update(summaries).where(summaries.c.day == day).values(due=True))
        return connection.scalar(select(func.min(summaries.c.day)).where(summaries.c.due)) or day


def unposted_summaries(engine: Engine, last: date) -> dict[date, str]:
    """Up to that day, oldest first."""
    waiting = (summaries.c.unposted.is_not(None), summaries.c.day <= last)
    query = select(summaries.c.day, summaries.c.unposted).where(*waiting).order_by(summaries.c.day)
    with reading(engine) as connection:
        return {row.day: row.unposted for row in connection.execute(query)}


def mark_posted(engine: Engine, day: date, comment: str) -> None:
    """A comment that has changed meanwhile goes on waiting."""
    same = (summaries.c.day == day, summaries.c.unposted == comment)
    with writing(engine) as connection:
        connection.execute(update(summaries).where(*same).values(unposted=None))
