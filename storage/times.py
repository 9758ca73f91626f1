"""Tests' times and runs, summed by day into arrays that test numbers index."""

import sys
import zlib
from array import array
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date
from itertools import chain

from sqlalchemy import Connection, delete, insert, select

from .database import Engine, reading
from .schema import times

_ARRAYS = (times.c.seconds, times.c.counts, times.c.runs)


@dataclass(frozen=True)
class DayTimes:
    day: date
    repository: str
    systems: str
    seconds: "array[float]"
    counts: "array[float]"  # of the times in `seconds`
    runs: "array[float]"  # timed or not, but for the runs that go by size

    def mean(self, test: int) -> float | None:
        if test < len(self.counts) and self.counts[test]:
            return self.seconds[test] / self.counts[test]
        return None


def add_times(
    connection: Connection,
    day: date,
    repository: str,
    systems: str,
    seconds: Mapping[int, float],
    ran: Collection[int],
) -> None:
    """Adds one run. Needs an exclusive transaction."""
    key = {"day": day, "repository": repository, "systems": systems}
    row = connection.execute(select(*_ARRAYS).filter_by(**key)).first()
    sums, counts, runs = map(_unpack, row) if row else (array("f") for _ in _ARRAYS)
    padding = [0.0] * (max(chain(seconds, ran)) + 1 - len(sums))
    for values in sums, counts, runs:
        values.extend(padding)
    for test, taken in seconds.items():
        sums[test] += taken
        counts[test] += 1
    for test in ran:
        runs[test] += 1
    packed = {"seconds": _pack(sums), "counts": _pack(counts), "runs": _pack(runs)}
    connection.execute(delete(times).filter_by(**key))
    connection.execute(insert(times).values(**key, **packed))


def load_times(engine: Engine, first: date, last: date) -> list[DayTimes]:
    query = select(times.c.day, times.c.repository, times.c.systems, *_ARRAYS)
    query = query.where(times.c.day.between(first, last)).order_by(*times.primary_key)
    with reading(engine) as connection:
        return [
            DayTimes(day, repository, systems, *map(_unpack, arrays))
            for day, repository, systems, *arrays in connection.execute(query)
        ]


def _pack(values: "array[float]") -> bytes:
    return zlib.compress(_little_endian(values), level=1)


def _unpack(packed: bytes) -> "array[float]":
    return _little_endian(array("f", zlib.decompress(packed)))


def _little_endian(values: "array[float]") -> "array[float]":
    if sys.byteorder == "big":
        values.byteswap()
    return values
