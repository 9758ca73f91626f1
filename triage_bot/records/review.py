"""A review of regenerated tests. `review --format json` is these records, field for field."""

from dataclasses import dataclass
from enum import StrEnum

from triage_bot.records.triage import (
    Cause,
    Gap,
    Instructions,
    MetricChange,
    RepeatedEdit,
    Semantics,
    Verdict,
)


class FileStatus(StrEnum):
    MODIFIED = "modified"
    ADDED = "added"
    RENAMED = "renamed"
    DELETED = "deleted"


@dataclass(frozen=True)
class Remark:
    """A finding in words, with its place."""

    text: str
    line: int | None = None  # in the new file
    function: str | None = None
    run_line: int | None = None


@dataclass(frozen=True)
class Row:
    """An old line beside the new one. Either may be missing."""

    old: str | None
    new: str | None
    folded: bool = False  # equal, or differs only by names, order or a repeated edit


@dataclass(frozen=True)
class ChangedFunction:
    name: str
    run_line: int
    target: str  # such as x86-64 or IR
    line: int | None = None  # of its first check in the new file
    instructions: Instructions | None = None
    rows: tuple[Row, ...] = ()


@dataclass(frozen=True)
class LineCounts:
    """Removed and added lines. The three parts add up to all of them."""

    renamed: int = 0  # only names or order
    repeated: int = 0  # explained by repeated edits
    to_read: int = 0


@dataclass(frozen=True)
class ReviewedTest:
    path: str
    review: Verdict
    status: FileStatus = FileStatus.MODIFIED
    old_path: str | None = None  # of a renamed test
    reasons: tuple[str, ...] = ()
    instructions: Instructions | None = None
    semantics: Semantics | None = None
    lost: tuple[Remark, ...] = ()  # coverage
    worse: tuple[Remark, ...] = ()
    functions: tuple[ChangedFunction, ...] = ()
    lines: LineCounts = LineCounts()
    fails_with_build: bool = False  # so its machine code was not run
    hunks: str | None = None  # what is left to read, as in a fix
    no_checks: tuple[Remark, ...] = ()  # new functions, or a new test, that nothing checks
    metrics: tuple[MetricChange, ...] = ()


@dataclass(frozen=True)
class TargetTotal:
    target: str
    instructions: Instructions  # over the functions that changed


@dataclass(frozen=True)
class DiffReview:
    tests: tuple[ReviewedTest, ...] = ()  # wrong code first, then lost coverage, then worse code
    causes: tuple[Cause, ...] = ()  # their `tests` are paths
    edits: tuple[RepeatedEdit, ...] = ()
    targets: tuple[TargetTotal, ...] = ()
    unread: tuple[tuple[str, str], ...] = ()  # test files that could not be reviewed, and why
    gaps: tuple[Gap, ...] = ()
    base: str | None = None  # what the tests are compared with: `1a2b3c4d5e6f (origin/main)`

    @property
    def complete(self) -> bool:
        return not (self.unread or self.gaps)
