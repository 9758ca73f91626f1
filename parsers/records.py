"""What the report readers yield, whatever the format."""

from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass
from enum import StrEnum


class ReportError(Exception):
    """Input that holds no test results, is damaged, or is past a limit."""

    def __init__(self, cause: str, file: str | None = None) -> None:
        super().__init__(cause)
        self.file = file

    def __str__(self) -> str:
        return f"{self.file}: {self.args[0]}" if self.file else str(self.args[0])


class NoResults(ReportError):
    """A file that is no report. In a folder or an archive, such files are passed over."""


class Unreadable(NoResults):
    """A file that may be a report, in a compression, an encoding or a form that is not read."""


class Status(StrEnum):
    """lit's result codes, for a test that a triage lists."""

    PASS = "PASS"  # only with `fix --regenerate`
    FAIL = "FAIL"
    XPASS = "XPASS"
    TIMEOUT = "TIMEOUT"
    UNRESOLVED = "UNRESOLVED"


FAILING_CODES = tuple(code.value for code in Status if code is not Status.PASS)
# lit's result codes, under the field of Totals that counts them. As in xunit, XFAIL is a pass.
OUTCOMES = {
    **dict.fromkeys(("PASS", "FLAKYPASS", "XFAIL"), "passed"),
    **dict.fromkeys(("UNSUPPORTED", "SKIPPED", "EXCLUDED"), "skipped"),
    **dict.fromkeys(FAILING_CODES, "failed"),
}


class Kind(StrEnum):
    """FileCheck's directive kinds."""

    PLAIN = "PLAIN"
    NEXT = "NEXT"
    SAME = "SAME"
    NOT = "NOT"
    DAG = "DAG"
    LABEL = "LABEL"
    EMPTY = "EMPTY"
    COUNT = "COUNT"


@dataclass(frozen=True)
class Totals:
    """Counts of tests; None where the report does not say."""

    passed: int | None = None
    skipped: int | None = None
    failed: int | None = None


def add_up(parts: Iterable[Totals]) -> Totals:
    """A count that one part lacks is unknown for the whole."""
    columns = zip(*map(astuple, parts), strict=True)
    return Totals(*(None if None in column else sum(column) for column in columns))


UNNAMED = "(unnamed test)"  # for output that names neither a test nor a file


@dataclass(frozen=True)
class Result:
    """One failing test as one report has it."""

    name: str
    output: str = ""
    status: Status | None = None  # xunit and Markdown do not say
    truncated: bool = False
    already_failing: bool = False  # premerge's "Likely Already Failing"


@dataclass(frozen=True)
class BuildError:
    """A build step that ninja reports as failed."""

    target: str
    message: str


@dataclass(frozen=True)
class Report:
    """One log, xunit file, JSON file or comment."""

    results: tuple[Result, ...] = ()
    totals: Totals = Totals()
    build_errors: tuple[BuildError, ...] = ()
    platform: str | None = None
    truncated: bool = False
    format: str = ""  # xunit, json or text; one run is often reported in several


# Told of each test that ran: name, whether it passed, and seconds where the report has them.
# Passing tests are too many to keep, so whoever wants them takes them as they stream by.
Observer = Callable[[str, bool, float | None], None]


def name_key(name: str) -> str:
    """A test's identity across formats: xunit respells the dots in suites and folders."""
    suite, separator, path = name.partition(" :: ")
    if not separator:
        return name
    folder, slash, file = path.rpartition("/")
    return f"{suite.replace('.', '-')} :: {folder.replace('.', '_')}{slash}{file}"


def lit_name(suite: str, dotted: str) -> str:
    """lit's name for what xunit and premerge call `LLVM.CodeGen/X86/add.ll`."""
    path = dotted.removeprefix(f"{suite}.")
    if path.count("/") == 1:
        path = path.removeprefix(f"{suite}/")  # a top-level test has its suite for a folder
    if suite.endswith("-Unit"):
        path = f"/{path}".replace("/_/", "/./")[1:]
    return f"{suite} :: {path}"
