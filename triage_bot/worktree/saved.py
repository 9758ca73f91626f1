"""What is kept of a checkout between commands: its last triage and review, and what was applied."""

import contextlib
import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from triage_bot.errors import TriageError
from triage_bot.records.json_report import from_json, review_from_json
from triage_bot.records.triage import Triage
from triage_bot.worktree.blobs import edited_only_by
from triage_bot.worktree.writing import write_whole

if TYPE_CHECKING:  # `show` and `apply` start sooner without them
    from triage_bot.filecheck.testfile import TestFile
    from triage_bot.records.review import DiffReview

TRIAGE_FILE = "triage.json"
REVIEW_FILE = "review.json"
UNDO_STEPS = 20

T = TypeVar("T")
Diffs = Mapping[str, str]  # by the test's path


@dataclass(frozen=True)
class Saved:
    checkout: Path  # resolved

    @property
    def folder(self) -> Path:
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
        key = hashlib.sha256(os.fsencode(self.checkout)).hexdigest()[:16]
        return Path(state, "triage-bot", f"{self.checkout.name}-{key}")

    @contextlib.contextmanager
    def locked(self) -> Iterator[tuple[int, ...]]:
        """Waits for any other command that changes the checkout or what is kept of it.

        A child that is given these descriptors holds the lock too.
        """
        if sys.platform == "win32":  # it has no flock, and cannot make fixes either
            yield ()
            return
        import fcntl

        # The folder itself, so that commands with different homes share the lock.
        descriptor = os.open(self.checkout, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield (descriptor,)
        finally:
            os.close(descriptor)

    def review(self) -> "DiffReview | None":
        """Only if no triage has been made since."""
        return read_review(self.folder) if (self.folder / REVIEW_FILE).exists() else None

    def keep_review(self, as_json: str) -> None:
        (self.folder / REVIEW_FILE).unlink(missing_ok=True)
        self._write(REVIEW_FILE, as_json)

    def triage(self) -> Triage | None:
        return read_triage(self.folder) if (self.folder / TRIAGE_FILE).exists() else None

    def build(self) -> Path | None:
        file = self.folder / "build"
        return Path(file.read_bytes().decode()) if file.is_file() else None

    def keep(self, as_json: str, build: Path | None) -> None:
        (self.folder / REVIEW_FILE).unlink(missing_ok=True)
        try:
            self._write(TRIAGE_FILE, as_json)
        except OSError:
            (self.folder / TRIAGE_FILE).unlink(missing_ok=True)  # it would pass for this one
            raise
        if build:
            self._write("build", str(build))

    def applied(self) -> list[Diffs]:
        """What each `apply` changed, oldest first."""
        file = self.folder / "applied.json"
        return list(json.loads(file.read_bytes())) if file.exists() else []

    def keep_applied(self, steps: Sequence[Diffs]) -> None:
        self._write("applied.json", json.dumps(steps[-UNDO_STEPS:]))

    def _write(self, name: str, text: str) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(self.folder / name, text)


def read_triage(folder: Path) -> Triage:
    """From a folder that `--output-dir` wrote."""
    return _read(folder / TRIAGE_FILE, from_json)


def read_review(folder: Path) -> "DiffReview":
    return _read(folder / REVIEW_FILE, review_from_json)


def _read(file: Path, read: Callable[[str], T]) -> T:
    try:
        return read(file.read_text(encoding="utf-8-sig"))
    except ValueError:
        raise TriageError(f"{file} is damaged, or is not a {file.stem}") from None


def was_applied(checkout: Path, path: str, old: "TestFile", new: "TestFile") -> bool:
    """Whether `apply`, and nothing else, has made the new text of the old."""
    texts = (test.text.encode(errors="surrogateescape") for test in (old, new))
    return edited_only_by(Saved(checkout).applied(), path, *texts)


def last_review(checkout: Path | None, folder: Path | None) -> "DiffReview | None":
    """None where `show` is to show a triage."""
    if not folder:
        return Saved(checkout).review() if checkout else None
    only_review = (folder / REVIEW_FILE).exists() and not (folder / TRIAGE_FILE).exists()
    return read_review(folder) if only_review else None


def last_triage(checkout: Path | None, folder: Path | None) -> Triage:
    if folder:
        return read_triage(folder)
    if not checkout:
        raise TriageError("run this inside the checkout, or pass --checkout DIR or --from DIR")
    if not (triage := Saved(checkout).triage()):
        raise TriageError(f"{checkout} has no triage yet: run `triage-bot fix`, `replay` or `pr`")
    return triage
