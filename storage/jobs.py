"""Each job, and what it did. This table, not the queue, says which jobs remain to be done."""

from collections.abc import Collection
from datetime import UTC, datetime

from sqlalchemy import BigInteger, Boolean, Column, ColumnElement, Table, Text, delete, func, select

from .database import Engine, reading
from .schema import UtcTime, metadata
from .writes import upsert, writing

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", UtcTime, nullable=False, index=True),
    Column("repository", Text),
    Column("pr", BigInteger, index=True),
    Column("run", Text, index=True),  # the run or the review that it set out to work on
    Column("whole", Boolean),  # whether doing so again could find nothing more
    Column("outcome", Text),
    Column("degraded", Text),  # what its result lacks, if anything
    Column("retrying", Boolean),  # whether it is still trying for what the result lacks
)

ERROR = "error"


def add_jobs(engine: Engine, ids: Collection[str]) -> None:
    rows = [{"id": job, "at": datetime.now(UTC)} for job in ids]
    with writing(engine) as connection:
        connection.execute(upsert(engine, jobs).on_conflict_do_nothing(), rows)


def start_triage(engine: Engine, job: str, repository: str, pr: int, run: str) -> None:
    _save(engine, job, repository=repository, pr=pr, run=run)


def start_review(engine: Engine, job: str, review: str) -> None:
    _save(engine, job, run=review)


def finish_triage(engine: Engine, job: str, *, whole: bool) -> None:
    _save(engine, job, whole=whole)


def finish_job(
    engine: Engine, job: str, outcome: str, degraded: str | None = None, *, retrying: bool = False
) -> None:
    _save(engine, job, outcome=outcome, degraded=degraded, retrying=retrying)


def unfinished_jobs(engine: Engine) -> dict[str, datetime]:
    """Those with no outcome, and when each came."""
    return _arrivals(engine, jobs.c.outcome.is_(None))


def jobs_to_retry(engine: Engine, since: datetime) -> dict[str, datetime]:
    """Those whose outcome is not their last word, and when each came."""
    return _arrivals(engine, (jobs.c.outcome == ERROR) | jobs.c.retrying, jobs.c.at >= since)


def is_triaged(engine: Engine, run: str) -> bool:
    with reading(engine) as connection:
        query = select(jobs.c.id).where(jobs.c.run == run, jobs.c.whole).limit(1)
        return connection.scalar(query) is not None


def other_triages(engine: Engine, job: str, repository: str, pr: int, since: datetime) -> int:
    same_pull = (jobs.c.repository == repository, jobs.c.pr == pr)
    query = select(func.count()).where(*same_pull, jobs.c.at >= since, jobs.c.id != job)
    with reading(engine) as connection:
        return connection.execute(query).scalar_one()


def other_tries(engine: Engine, job: str, review: str, since: datetime) -> int:
    query = select(func.count()).where(jobs.c.run == review, jobs.c.at >= since, jobs.c.id != job)
    with reading(engine) as connection:
        return connection.execute(query).scalar_one()


def count_outcomes(engine: Engine, since: datetime) -> dict[str, int]:
    query = select(jobs.c.outcome, func.count()).where(jobs.c.at >= since).group_by(jobs.c.outcome)
    with reading(engine) as connection:
        return {outcome or "unfinished": count for outcome, count in connection.execute(query)}


def count_degraded(engine: Engine, since: datetime) -> dict[str, int]:
    lacks = jobs.c.degraded
    query = select(lacks, func.count()).where(jobs.c.at >= since, lacks.is_not(None))
    with reading(engine) as connection:
        return {row[0]: row[1] for row in connection.execute(query.group_by(lacks))}


def prune_jobs(engine: Engine, before: datetime) -> None:
    with writing(engine) as connection:
        connection.execute(delete(jobs).where(jobs.c.at < before, jobs.c.outcome.is_not(None)))


def _arrivals(engine: Engine, *conditions: ColumnElement[bool]) -> dict[str, datetime]:
    query = select(jobs.c.id, jobs.c.at).where(*conditions)
    with reading(engine) as connection:
        return {row.id: row.at for row in connection.execute(query)}


def _save(engine: Engine, job: str, **values: object) -> None:
    row = upsert(engine, jobs).values(id=job, at=datetime.now(UTC), **values)
    with writing(engine) as connection:
        connection.execute(row.on_conflict_do_update(index_elements=["id"], set_=values))
