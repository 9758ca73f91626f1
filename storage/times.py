"""Test times, summed by day into two arrays that test numbers index."""

import sys
import zlib
from array import array
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from sqlalchemy import Connection, delete, insert, select

from .database import Engine, reading
from .schema import times


@dataclass(frozen=True)
class DayTimes:
    day: date
    repository: str
    systems: str
    seconds: "array[float]"
    counts: "array[float]"

    def mean(self, test: int) -> float | None:
        if test < len(self.counts) and self.counts[test]:
            return self.seconds[test] / self.counts[test]
        return None


def add_times(
    connection: Connection, day: date, repository: str, systems: str, seconds: Mapping[int, float]
) -> None:
    """Adds one run's times. Needs an exclusive transaction."""
    key = {"day": day, "repository": repository, "systems": systems}
    row = connection.execute(select(times).filter_by(**key)).first()
    sums, counts = (_unpack(row.seconds), _unpack(row.counts)) if row else (array("f"), array("f"))
    padding = [0.0] * (max(seconds) + 1 - len(sums))
    sums.extend(padding)
    counts.extend(padding)
    for test, taken in seconds.items():
        sums[test] += taken
        counts[test] += 1
    connection.execute(delete(times).filter_by(**key))
    connection.execute(insert(times).values(**key, seconds=_pack(sums), counts=_pack(counts)))


def load_times(engine: Engine, first: date, last: date) -> list[DayTimes]:
    query = select(times).where(times.c.day.between(first, last))
    with reading(engine) as connection:
        return [
            DayTimes(
                row.day, row.repository, row.systems, _unpack(row.seconds), _unpack(row.counts)
            )
            for row in connection.execute(query.order_by(*times.primary_key))
        ]


def _pack(values: "array[float]") -> bytes:
    return zlib.compress(_little_endian(values), level=1)


def _unpack(packed: bytes) -> "array[float]":
    return _little_endian(array("f", zlib.decompress(packed)))


def _little_endian(values: "array[float]") -> "array[float]":
    if sys.byteorder == "big":
        values.byteswap()
    return values
