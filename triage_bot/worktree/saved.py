"""What is kept of a checkout between commands: its last triage, its build, and what was applied."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from triage_bot.errors import TriageError
from triage_bot.records.json_report import from_json
from triage_bot.records.triage import Triage
from triage_bot.worktree.writing import write_whole

TRIAGE_FILE = "triage.json"
UNDO_STEPS = 20

Diffs = Mapping[str, str]  # by the test's path


@dataclass(frozen=True)
class Saved:
    checkout: Path  # resolved

    @property
    def folder(self) -> Path:
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
        key = hashlib.sha256(os.fsencode(self.checkout)).hexdigest()[:16]
        return Path(state, "triage-bot", f"{self.checkout.name}-{key}")

    def triage(self) -> Triage | None:
        return read_triage(self.folder) if (self.folder / TRIAGE_FILE).exists() else None

    def build(self) -> Path | None:
        file = self.folder / "build"
        return Path(file.read_bytes().decode()) if file.is_file() else None

    def keep(self, as_json: str, build: Path | None) -> None:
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
    file = folder / TRIAGE_FILE
    try:
        return from_json(file.read_text(encoding="utf-8-sig"))
    except ValueError:
        raise TriageError(f"{file} is damaged, or is not a triage") from None


def last_triage(checkout: Path | None, folder: Path | None) -> Triage:
    if folder:
        return read_triage(folder)
    if not checkout:
        raise TriageError("run this inside the checkout, or pass --checkout DIR or --from DIR")
    if not (triage := Saved(checkout).triage()):
        raise TriageError(f"{checkout} has no triage yet: run `triage-bot fix`, `replay` or `pr`")
    return triage
