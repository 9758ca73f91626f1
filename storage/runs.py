"""Stores runs, finds them again, and drops the old ones."""

import hashlib
import re
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from datetime import UTC, date, datetime, time, timedelta

from sqlalchemy import case, delete, func, insert, select, true, update

from .database import Engine, exclusive, reading
from .names import assign_numbers, batches
from .records import DayRuns, Extent, FailureRow, PastRun, Roster, Run, storable
from .schema import failures, runs, times, triages
from .times import add_times

_FETCH = 500  # rows at a time
_SHORT_COMMIT = re.compile("[0-9a-f]{7,39}")
_RUN = [runs.c[column.name] for column in fields(Run)]
_EXTENT = [runs.c[column.name] for column in fields(Extent)]
_FAILURE = [failures.c[name] for name in FailureRow._fields]


@dataclass(frozen=True)
class Results:
    """What a run found. Tests go by their keys."""

    triage_json: str
    extent: Extent
    names: Mapping[str, str] = field(default_factory=dict)  # of all that ran, failures included
    failures: Mapping[str, FailureRow] = field(default_factory=dict)
    seconds: Mapping[str, float] = field(default_factory=dict)


def save_run(engine: Engine, run: Run, results: Results) -> bool:
    """Stores the run and says whether it is new. A run saved again is replaced, and counts once."""
    packed = _pack(results.triage_json)
    values = {**vars(run), **vars(results.extent)}
    with exclusive(engine) as connection:
        numbers = assign_numbers(connection, results.names) if results.names else {}
        values["saved"] = datetime.now(UTC)
        values["roster"] = Roster.of(numbers.values()).packed
        number = connection.scalar(select(runs.c.number).where(runs.c.id == run.id))
        new = number is None
        if new:
            number = connection.scalar(insert(runs).values(values).returning(runs.c.number))
        else:
            del values["at"]  # its times are already in that day's sums
            connection.execute(update(runs).where(runs.c.number == number).values(values))
            connection.execute(delete(triages).where(triages.c.run == number))
            connection.execute(delete(failures).where(failures.c.run == number))
        connection.execute(insert(triages).values(run=number, json=packed))
        rows = {
            numbers[key]: {name: text and storable(text) for name, text in row._asdict().items()}
            for key, row in results.failures.items()
        }
        if rows:
            listed = [{"run": number, "test": test, **row} for test, row in rows.items()]
            connection.execute(insert(failures), listed)
        ran = () if results.extent.by_size else numbers.values()
        if new and (ran or results.seconds):
            seconds = {numbers[key]: taken for key, taken in results.seconds.items()}
            day = run.at.astimezone(UTC).date()
            add_times(connection, day, run.repository, results.extent.systems, seconds, ran)
    return new


def load_run(engine: Engine, run_id: str) -> tuple[Run, str] | None:
    """The run with this public id, and its triage JSON."""
    query = select(*_RUN, triages.c.json).join(triages).where(runs.c.id == storable(run_id))
    with reading(engine) as connection:
        row = connection.execute(query).first()
    return (Run(*row[:-1]), zlib.decompress(row.json).decode()) if row else None


def run_version(engine: Engine, run_id: str) -> tuple[str, str] | None:
    """Its repository, and a digest that changes when its triage does."""
    query = select(runs.c.repository, triages.c.json).join(triages)
    with reading(engine) as connection:
        row = connection.execute(query.where(runs.c.id == storable(run_id))).first()
    return (row.repository, hashlib.sha256(row.json).hexdigest()) if row else None


def recorded_repositories(engine: Engine) -> list[str]:
    with reading(engine) as connection:
        return list(connection.scalars(select(runs.c.repository).distinct()))


def replace_triage(engine: Engine, run_id: str, triage_json: str) -> None:
    number = select(runs.c.number).where(runs.c.id == run_id).scalar_subquery()
    with exclusive(engine) as connection:
        connection.execute(
            update(triages).where(triages.c.run == number).values(json=_pack(triage_json))
        )


def failures_of(engine: Engine, run_id: str) -> dict[int, FailureRow]:
    query = select(failures.c.test, *_FAILURE).join(runs).where(runs.c.id == run_id)
    with reading(engine) as connection:
        return {row[0]: FailureRow._make(row[1:]) for row in connection.execute(query)}


def runs_by_day(engine: Engine) -> dict[date, DayRuns]:
    """By UTC day."""
    day, failed = func.date(runs.c.at), func.count(case((runs.c.failed > 0, 1)))
    query = select(day, func.count(), failed, func.max(runs.c.saved)).group_by(day)
    with reading(engine) as connection:
        rows = connection.execute(query).all()
    return {date.fromisoformat(str(row[0])): DayRuns(*row[1:]) for row in rows}


def latest_run(
    engine: Engine, *, repository: str | None = None, commit: str | None = None
) -> Run | None:
    """The latest of all runs, or of this repository's or commit's. A commit may be abbreviated."""
    query = select(*_RUN).order_by(runs.c.at.desc(), runs.c.id).limit(1)
    if repository is not None:
        query = query.where(runs.c.repository == repository)
    if commit is not None:
        short = _SHORT_COMMIT.fullmatch(commit)
        query = query.where(runs.c.commit.startswith(commit) if short else runs.c.commit == commit)
    with reading(engine) as connection:
        row = connection.execute(query).first()
    return Run(*row) if row else None


def first_time(engine: Engine) -> datetime | None:
    """When history starts."""
    with reading(engine) as connection:
        first: datetime | None = connection.scalar(select(func.min(runs.c.at)))
    return first


def load_history(
    engine: Engine,
    start: datetime,
    end: datetime,
    tests: Collection[int] | None = None,
    *,
    branches_only: bool = False,
) -> list[PastRun]:
    """The runs from `start` up to `end`, oldest first, with all failures or those of `tests`."""
    during = (runs.c.at >= start, runs.c.at < end, runs.c.pr.is_(None) if branches_only else true())
    of_runs = select(runs.c.number, runs.c.roster, *_RUN, *_EXTENT).where(*during)
    of_failures = select(failures.c.run, failures.c.test, *_FAILURE).join(runs).where(*during)
    queries = [of_failures]
    if tests is not None:
        queries = [of_failures.where(failures.c.test.in_(batch)) for batch in batches(tests)]
    extent = 2 + len(_RUN)
    with reading(engine) as connection:
        # Runs first: one that is saved meanwhile must not appear without its failures.
        found = {
            row[0]: PastRun(Run(*row[2:extent]), Extent(*row[extent:]), Roster(row[1]), {})
            for row in connection.execute(of_runs.order_by(runs.c.at, runs.c.id))
        }
        for query in queries:
            for rows in connection.execute(query).partitions(_FETCH):
                for row in rows:
                    if past := found.get(row[0]):
                        past.failures[row[1]] = FailureRow._make(row[2:])
    return list(found.values())


def prune(
    engine: Engine, retention_days: int, now: datetime | None = None, keep: Collection[str] = ()
) -> int:
    """Drops all older than `retention_days`, but the runs with these ids. Says how many went."""
    first_day = (now or datetime.now(UTC)).astimezone(UTC).date() - timedelta(retention_days)
    old = runs.c.at < datetime.combine(first_day, time(), UTC)
    with exclusive(engine) as connection:
        connection.execute(delete(times).where(times.c.day < first_day))
        return connection.execute(delete(runs).where(old, runs.c.id.not_in(keep))).rowcount


def _pack(triage_json: str) -> bytes:
    return zlib.compress(triage_json.encode(errors="replace"))
