"""A work tree's test files."""

from dataclasses import dataclass, field
from pathlib import Path

from triage_bot.errors import TriageError
from triage_bot.filecheck.limits import PastLimit, check_bytes, check_limits
from triage_bot.filecheck.testfile import TestFile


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
            try:
                check_bytes(file.stat().st_size)
                check_limits(test := TestFile.of(file.read_bytes()))
            except PastLimit as limit:
                raise PastLimit(f"{path} is not read: {limit}") from None
            self._read[path] = test
        return self._read[path]

    def find(self, path: str) -> TestFile | None:
        try:
            return self.read(path)
        except TriageError:
            return None
