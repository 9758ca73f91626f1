"""What history stores."""

import hashlib
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple


def digest(*parts: object) -> str:
    """A short name for these values, the same in every process. Fit for a run's id."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and both databases refuse half a surrogate pair."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


@dataclass(frozen=True)
class Run:
    """Which run of the tests this is."""

    id: str  # public, and the same whenever this run is recorded: see `digest`
    commit: str  # for a pull request, its head
    at: datetime
    repository: str = ""
    pr: int | None = None
    branch: str | None = None  # the branch that ran; for a pull request, its base branch
    base_commit: str | None = None  # what a pull request was merged into
    base_time: datetime | None = None  # when that was committed; for a branch, when `commit` was
    url: str | None = None  # of the CI run
    author: str | None = None  # of the pull request
    touched: tuple[str, ...] = ()  # the files that the pull request changes


@dataclass(frozen=True)
class Extent:
    """How much a run tested."""

    systems: str  # such as `Linux AArch64`, sorted and joined by commas
    size: int | None  # tests that ran; None unless the reports name every failure
    failed: int  # failing tests and build errors
    names_all: bool = False  # whether the reports name each passing test, as `lit -s` does not
    cut_short: bool = False
    unbuilt: str = ""  # the systems on which the build failed, joined by commas
    build_error: str | None = None  # a target that ninja could not build

    @property
    def by_size(self) -> bool:
        """Whether the size, and not the roster, is the better guide to which tests ran."""
        return bool(self.size) and not self.names_all


class DayRuns(NamedTuple):
    runs: int = 0
    failed: int = 0
    saved: datetime | None = None  # when a run was last stored; None if before that was noted


class FailureRow(NamedTuple):
    """A failing test, less its name. A tuple, because a summary loads a month of them."""

    signature: str
    symptom: str | None  # a digest of what was found; None where the report shows nothing
    platforms: str  # joined by commas
    kind: str  # of a mismatch, its first failing check's; otherwise the kind of failure
    drift: str | None
    cause: str | None
    fix: str
    review: str | None


@dataclass(frozen=True)
class Roster:
    """The numbers of the tests that a run names: a compressed bitmap, not a row for each."""

    packed: bytes

    @classmethod
    def of(cls, numbers: Collection[int]) -> "Roster":
        bits = bytearray(max(numbers, default=0) // 8 + 1)
        for number in numbers:
            bits[number >> 3] |= 1 << (number & 7)
        return cls(zlib.compress(bits))

    def __contains__(self, number: int) -> bool:
        bits = _unpack(self.packed)
        return number >> 3 < len(bits) and bool(bits[number >> 3] >> (number & 7) & 1)

    def __int__(self) -> int:
        return int.from_bytes(_unpack(self.packed), "little")


@lru_cache(maxsize=256)  # 21 kB each for LLVM
def _unpack(packed: bytes) -> bytes:
    return zlib.decompress(packed)


@dataclass(frozen=True, eq=False)
class PastRun:
    """A stored run and its results."""

    run: Run
    extent: Extent
    roster: Roster
    failures: dict[int, FailureRow]  # by test number
