"""A work tree's test files."""

from dataclasses import dataclass, field
from pathlib import Path

from triage_bot.errors import TriageError
from triage_bot.filecheck.testfile import TestFile
from triage_bot.parsers.limits import MIB

MAX_TEST_BYTES = 32 * MIB


@dataclass(frozen=True)
class Checkout:
    root: Path  # resolved
    _read: dict[str, TestFile] = field(default_factory=dict, compare=False)

    def has(self, path: str) -> bool:
        """A link does not count: a pull request can point one at any file of this machine."""
        file = self.root / path
        try:
            return file.is_file() and file.resolve() == file
        except OSError:  # a name too long for any file
            return False

    def read(self, path: str) -> TestFile:
        if path not in self._read:
            if not self.has(path):
                raise TriageError(f"{path} is not a regular file in the checkout")
            file = self.root / path
            if file.stat().st_size > MAX_TEST_BYTES:
                raise TriageError(f"{path} is past the limit of {MAX_TEST_BYTES // MIB} MiB")
            try:
                self._read[path] = TestFile(file.read_bytes().decode())
            except UnicodeDecodeError:
                raise TriageError(f"{path} is not UTF-8") from None
        return self._read[path]

    def find(self, path: str) -> TestFile | None:
        try:
            return self.read(path)
        except TriageError:
            return None
