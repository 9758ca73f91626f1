"""How large a test may be. Each limit is well above the largest of LLVM's own tests."""

from triage_bot.errors import TriageError
from triage_bot.filecheck.testfile import TestFile
from triage_bot.parsers.limits import MIB

MAX_TEST_BYTES = 32 * MIB
MAX_LINE_LENGTH = 1_000_000
MAX_RUN_LINES = 5_000
MAX_RUNS_TIMES_FUNCTIONS = 100_000  # each function is compared under each RUN line

TOO_LARGE = f"it is past the limit of {MAX_TEST_BYTES // MIB} MiB"


class PastLimit(TriageError):
    """The message says which limit, and calls the test "it"."""


def check_bytes(size: int) -> None:
    if size > MAX_TEST_BYTES:
        raise PastLimit(TOO_LARGE)


def check_limits(test: TestFile) -> None:
    if max(map(len, test.lines)) > MAX_LINE_LENGTH:
        raise PastLimit(f"it has a line past the limit of {MAX_LINE_LENGTH:,} characters")
    runs = test.text.count("RUN:")
    if runs > MAX_RUN_LINES:
        raise PastLimit(f"it is past the limit of {MAX_RUN_LINES:,} RUN lines")
    # Lines are quicker to count, and there are no more functions than lines.
    most = MAX_RUNS_TIMES_FUNCTIONS
    if runs * len(test.lines) > most and runs * len(test.functions) > most:
        raise PastLimit(f"its RUN lines times its functions are past the limit of {most:,}")
