"""What `--output-dir` writes. The folder may hold the user's own files, and those are kept."""

import contextlib
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path

from triage_bot.errors import TriageError
from triage_bot.records.triage import Triage
from triage_bot.render.patches import patch_files
from triage_bot.worktree.saved import REVIEW_FILE, TRIAGE_FILE, read_review, read_triage
from triage_bot.worktree.writing import write_whole

COMMENT_FILE, PAGE_FILE = "comment.md", "report.html"


def write_folder(folder: Path, files: Mapping[str, str]) -> list[Path]:
    """Gives the new names of the user's own files that stood in the way."""
    folder.mkdir(parents=True, exist_ok=True)
    # An earlier run's would pass for this one's. Its JSON goes last: that says which they are.
    for name in list(_written_earlier(folder, files)):
        (folder / name).unlink(missing_ok=True)
    moved = []
    for name, text in files.items():
        file = folder / name
        if file.is_file() and file.stat().st_size and not _holds(file, text):
            backups = (file.with_name(f"{name}.~{number}~") for number in count(1))  # as cp's
            moved.append(file.rename(next(each for each in backups if not each.exists())))
        write_whole(file, text)
    return moved


def attachments(triage: Triage) -> dict[str, str]:
    """The patches; and each crash's reduced input, by its cause's number and with a RUN line."""
    files = patch_files(triage)
    for number, cause in enumerate(triage.causes, 1):
        if reduced := cause.reduced:
            suffix, marker = ("mir", "#") if "-x=mir" in reduced.command.split() else ("ll", ";")
            run = f"{marker} RUN: {reduced.command.removeprefix('build/bin/')} < %s"
            files[f"reduced-{number}.{suffix}"] = f"{run}\n{reduced.text}"
    return files


def _written_earlier(folder: Path, files: Mapping[str, str]) -> Iterator[str]:
    with contextlib.suppress(TriageError, OSError):
        _require_ours(folder / TRIAGE_FILE)
        earlier = attachments(read_triage(folder))
        yield from (COMMENT_FILE, PAGE_FILE)
        if TRIAGE_FILE in files:
            yield from (name for name, text in earlier.items() if _holds(folder / name, text))
            yield TRIAGE_FILE
    with contextlib.suppress(TriageError, OSError):
        _require_ours(folder / REVIEW_FILE)
        read_review(folder)
        yield from (COMMENT_FILE, PAGE_FILE, *files.keys() & {REVIEW_FILE})


def _require_ours(file: Path) -> None:
    """Every field has a default, so another program's JSON can be read as a triage."""
    with file.open("rb") as stream:
        if not stream.read(20).startswith(b'{\n "schema": '):
            raise TriageError(f"triage-bot did not write {file}")


def _holds(file: Path, text: str) -> bool:
    return file.is_file() and file.read_bytes() == text.encode(errors="surrogateescape")
