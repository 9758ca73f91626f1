"""One copy of a repository's default branch, whose objects every job borrows.

It is only a cache. Nobody waits for it, and when it is damaged it is emptied.
"""

import fcntl
import logging
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote

from triage_bot.forge.remote import BareRepository
from triage_bot.git.command import GitError

_LOCK = "triage-bot-turn"
_GC = {
    "gc.auto": "6700",  # git's default
    "gc.autoDetach": "false",  # so that it runs under the lock
    "gc.bigPackThreshold": "512m",  # or it would repack all of history each time
}
# GitHub can be silent for minutes while it packs a whole repository.
_FIRST_FETCH = {"http.lowSpeedLimit": "1", "http.lowSpeedTime": "300"}
_LEFTOVERS = ("*.lock", "refs/**/*.lock", "objects/*/tmp_*")

log = logging.getLogger(__name__)


class Mirror(BareRepository):
    def update(self, branch: str) -> None:
        """Unless another job is doing so. A job's clone fetches whatever the mirror lacks."""
        with self._turn() as lock:
            if lock is None:
                if self._is_empty():
                    raise GitError("another job is still making the mirror")
                return
            self._tidy()
            self.create()
            config = _GC | (_FIRST_FETCH if self._is_empty() else {})
            # Flat, or a deleted branch `a` would stand in the way of a later `a/b`.
            refspec = f"+refs/heads/{branch}:refs/heads/{quote(branch, safe='')}"
            try:
                self.git(
                    "fetch", "-q", "--no-tags", "origin", refspec, config=config, pass_fds=[lock]
                )
            finally:
                self._tidy()

    def empty_if_damaged(self) -> None:
        """Walks all of history, so ask only when git keeps failing although GitHub answers."""
        with self._turn() as lock:
            if lock is None:
                return
            try:
                self.git("fsck", "--no-full", "--no-dangling", "--no-progress")
            except GitError as error:
                if time.monotonic() < self.deadline:
                    log.warning("emptying the damaged mirror: %s", error)
                    self._empty()

    @contextmanager
    def _turn(self) -> Iterator[int | None]:
        """The lock's descriptor, or None if another job holds it."""
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / _LOCK).open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                yield None
            else:
                yield lock.fileno()

    def _is_empty(self) -> bool:
        return not self.git("for-each-ref", "--count=1")

    def _tidy(self) -> None:
        """git inherits the lock, so none is running now, and these were left by a killed one."""
        for pattern in _LEFTOVERS:
            for leftover in self.path.glob(pattern):
                leftover.unlink()

    def _empty(self) -> None:
        for entry in self.path.iterdir():
            if entry.is_dir():
                shutil.rmtree(entry)
            elif entry.name != _LOCK:
                entry.unlink()
