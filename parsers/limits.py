"""How much input the readers take. A premerge run leaves about 40 MB, with 171,000 tests."""

from .records import ReportError

MIB = 1 << 20

MAX_FILE_BYTES = 512 * MIB
MAX_UNPACKED_BYTES = 1024 * MIB  # of one input, over all its members
MAX_RATIO = 200  # logs pack about 10 to 1; applies past RATIO_FLOOR unpacked bytes
RATIO_FLOOR = 16 * MIB
MAX_MEMBERS = 10_000
MAX_ARCHIVE_DEPTH = 3  # a .tar.gz counts twice
MAX_MAIL_BYTES = 64 * MIB  # of an .eml or a whole mbox
MAX_XZ_MEMORY = 128 * MIB  # `xz -9` needs 65
MAX_NESTING = 32  # of XML elements and JSON values
MAX_LINE_CHARS = 16 * MIB  # lit 21 can print a whole stream as one line
MAX_FAILURES = 20_000
MAX_OUTPUT_CHARS = 8 * MIB  # of one test; beyond it the rest is dropped and the test marked
MAX_ECHO_CHARS = 4096  # of a line in a test's output; the rest is not looked at


def over_limit(what: str, limit: int, unit: str = "") -> ReportError:
    amount = f"{limit // MIB} MiB" if limit >= MIB else f"{limit:,}"
    return ReportError(f"{what} is past the limit of {amount}{unit}")


def check_failures(count: int) -> None:
    if count > MAX_FAILURES:
        raise over_limit("the number of failing tests", MAX_FAILURES)


def check_members(count: int) -> None:
    if count > MAX_MEMBERS:
        raise over_limit("the number of files", MAX_MEMBERS)


class Output:
    """Collects one test's output, up to the limit."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self._size = 0

    def add(self, text: str) -> None:
        self._size += len(text) + 1
        if not self.overflowed:
            self.parts.append(text)

    @property
    def overflowed(self) -> bool:
        return self._size > MAX_OUTPUT_CHARS
