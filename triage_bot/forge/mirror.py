"""One bare mirror per repository, and from it a checkout of the commit that a run tested."""

import base64
import fcntl
import os
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO
from urllib.parse import quote

import regex

from triage_bot.errors import TriageError

_FETCHED_MERGE = regex.compile(rb"\+([0-9a-f]{40}):refs/remotes/pull/\d+/merge")
_MERGE_SUBJECT = regex.compile(rb"Merge [0-9a-f]{40} into ([0-9a-f]{40})")
_CONFIG = {
    # A link in a pull request could point at our key. Checked out, it is a file naming its target.
    "core.symlinks": "false",
    "core.hooksPath": os.devnull,
    "gc.autoDetach": "false",  # so that it runs under the lock
    # Pull requests' commits have no ref here. Without these, each fetch would soon repack it all.
    "gc.cruftPacks": "true",
    "gc.bigPackThreshold": "512m",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "300",
    "user.name": "triage-bot",
    "user.email": "triage-bot@invalid",
}


class GitError(TriageError):
    pass


@dataclass(frozen=True)
class Tested:
    commit: str
    base: str  # the base branch's commit that the head was merged into
    base_time: datetime


@dataclass(frozen=True)
class Mirror:
    path: Path
    deadline: float  # on the monotonic clock

    def tested_commit(
        self, url: str, token: str | None, *, head: str, branch: str, log: bytes, at: datetime
    ) -> Tested:
        """The merge that the job's log names, if it is one of `head` into `branch`.

        The pull request controls the log. If it is wrong or missing, or GitHub no longer has the
        commit, merge here: into the logged base, or the branch as it was `at` the run's start.
        """
        # Flat, or a deleted branch `a` would stand in the way of a later `a/b`.
        tip = f"refs/heads/{quote(branch, safe='')}"
        merge, base = _first(_FETCHED_MERGE, log), _first(_MERGE_SUBJECT, log)
        with self._fetching(url, token) as fetch:
            fetch(f"+refs/heads/{branch}:{tip}", head)
            if merge:
                with suppress(GitError):
                    fetch(merge)
                    parents = self._git("rev-parse", f"{merge}^@").split()
                    if parents[1:] == [head] and self._is_ancestor(parents[0], tip):
                        return self._tested(merge, parents[0])
        if not base or not self._is_ancestor(base, tip):
            earlier = self._git("rev-list", "-1", "--first-parent", f"--until={at}", tip)
            base = earlier or self._git("rev-parse", tip)
        tree = self._git("merge-tree", "--write-tree", base, head)
        return self._tested(self._git("commit-tree", tree, "-p", base, "-p", head, "-m."), base)

    def changed(self, old: str, new: str) -> list[str]:
        names = self._git("diff-tree", "-r", "-z", "--name-only", old, new)
        return names.split("\0")[:-1]

    def check_out(self, commit: str, target: Path, only: Iterable[str] | None = None) -> None:
        """Writes the commit's files, or those of them that `only` names. Objects are shared."""
        if not target.exists():
            self._git("clone", "-q", "--shared", "--no-checkout", str(self.path), str(target))
            self._git("update-ref", "--no-deref", "HEAD", commit, cwd=target)
            self._git("read-tree", commit, cwd=target)
        if only is None:
            self._git("checkout-index", "--all", "--force", "--index", cwd=target)
            return
        present = set(self._git("ls-files", "-z", cwd=target).split("\0")[:-1]).intersection(only)
        names = "".join(f"{name}\0" for name in present)
        self._git("checkout-index", "--force", "-z", "--stdin", cwd=target, stdin=names)

    def _tested(self, commit: str, base: str) -> Tested:
        seconds = int(self._git("log", "-1", "--format=%ct", base))
        return Tested(commit, base, datetime.fromtimestamp(seconds, UTC))

    def _is_ancestor(self, commit: str, tip: str) -> bool:
        with suppress(GitError):
            return self._git("merge-base", commit, tip) == commit
        return False

    @contextmanager
    def _fetching(self, url: str, token: str | None) -> Iterator[Callable[..., None]]:
        # The token travels in git's environment, so neither the mirror nor `ps` shows it.
        login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        config = {f"http.{url}.extraHeader": f"Authorization: Basic {login}"} if token else {}
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / "triage-bot-turn").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            # git inherits the lock, so none is running now, and these were left by a killed one.
            for stale in [*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")]:
                stale.unlink()
            self._git("init", "-q", "--bare")

            def fetch(*what: str) -> None:
                self._git("fetch", "-q", "--no-tags", "--", url, *what, config=config, lock=lock)

            yield fetch

    def _git(
        self,
        *args: str,
        cwd: Path | None = None,
        stdin: str = "",
        config: Mapping[str, str] = {},
        lock: IO[str] | None = None,
    ) -> str:
        try:
            done = subprocess.run(
                ["git", *args],
                cwd=cwd or self.path,
                env=_environment({**_CONFIG, **config}),
                input=os.fsencode(stdin),
                capture_output=True,
                timeout=max(self.deadline - time.monotonic(), 0),
                pass_fds=[lock.fileno()] if lock else [],
            )
        except subprocess.TimeoutExpired:
            raise GitError(f"git {args[0]} ran past the job's time budget") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise GitError(f"git {args[0]} failed: {said or f'exit {done.returncode}'}")
        return os.fsdecode(done.stdout).removesuffix("\n")


def _first(pattern: regex.Pattern[bytes], log: bytes) -> str | None:
    match = pattern.search(log)
    return match[1].decode() if match else None


def _environment(config: Mapping[str, str]) -> dict[str, str]:
    """Ours less our settings and the user's git configuration, whose filters a tree could call."""
    return {
        **{
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("TRIAGE_", "GIT_")) or name.startswith("GIT_SSL_")
        },
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_CONFIG_COUNT": str(len(config)),
        **{f"GIT_CONFIG_KEY_{index}": key for index, key in enumerate(config)},
        **{f"GIT_CONFIG_VALUE_{index}": value for index, value in enumerate(config.values())},
    }
