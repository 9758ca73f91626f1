"""A shadow of the checkout: a private copy of one test, among links to everything else."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

# In each folder, a link to the real one. Through it the other links are short, and a file system
# keeps a short link without a block of its own: on ext4, thousands of long ones take seconds.
_REAL = ".r"


class Shadow:
    def __init__(self, checkout: Path, root: Path) -> None:
        self.root = root
        self._checkout = checkout
        self._folders: set[Path] = set()
        self.damaged = False
        self.make_folder(Path())

    @contextlib.contextmanager
    def holding(self, texts: dict[str, str | None]) -> Iterator[None]:
        """A copy at each of these paths, with this text or else the checkout's."""
        for path, text in texts.items():
            self.make_folder(Path(path).parent)
            copy, original = self.root / path, self._checkout / path
            data = original.read_bytes() if text is None else text.encode(errors="surrogateescape")
            copy.unlink(missing_ok=True)
            copy.write_bytes(data)
            copy.chmod(0o755 if os.access(original, os.X_OK) else 0o644)
            os.utime(copy.parent, (0, 0))
        yield
        try:
            self.damaged = any(_changed(self.root / each) for each in self._folders)
            for copy in (self.root / path for path in texts):
                copy.unlink()
                copy.symlink_to(f"{_REAL}/{copy.name}")
                os.utime(copy.parent, (0, 0))
        except OSError:
            self.damaged = True

    def make_folder(self, folder: Path) -> None:
        if folder in self._folders:
            return
        private = self.root / folder
        if folder.parts:
            self.make_folder(folder.parent)
            private.unlink(missing_ok=True)
        private.mkdir()
        real = self._checkout / folder
        (private / _REAL).symlink_to(real)
        for entry in os.scandir(real) if real.is_dir() else ():  # a new test's folder is new too
            if entry.name not in (".git", _REAL):
                os.symlink(f"{_REAL}/{entry.name}", f"{private}/{entry.name}")  # noqa: PTH211
        self._folders.add(folder)
        for each in (folder, folder.parent):
            os.utime(self.root / each, (0, 0))


def _changed(folder: Path) -> bool:
    """We set each folder's time to 0. Adding, removing or renaming a file sets it anew."""
    status = folder.stat()
    return status.st_mtime != 0 or status.st_mode & stat.S_IRWXU != stat.S_IRWXU
