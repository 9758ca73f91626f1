"""One job's own git repository, and from it a checkout of the commit that a run tested."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import regex

from triage_bot.errors import TriageError
from triage_bot.forge.client import Forge
from triage_bot.forge.remote import BareRepository
from triage_bot.forge.runs import Pull
from triage_bot.git.command import GitError

# actions/checkout prints `+SHA:refs/remotes/pull/12/merge`, then `Merge HEAD_SHA into BASE_SHA`.
_FETCHED_MERGE = regex.compile(rb"\+([0-9a-f]{40}):refs/remotes/pull/\d+/merge")
_MERGE_SUBJECT = regex.compile(rb"Merge [0-9a-f]{40} into ([0-9a-f]{40})")
_BASE, _TRUNK = "refs/heads/base", "refs/heads/trunk"
_MAX_LAYERS = 100  # of a stack


class Conflict(TriageError):
    """The pull request does not merge into its base, however often we try."""


@dataclass(frozen=True)
class Logged:
    """The commits that a job's log names. The pull request controls the log."""

    merge: str | None
    base: str | None

    @classmethod
    def read(cls, log: bytes) -> "Logged":
        merge, base = _FETCHED_MERGE.search(log), _MERGE_SUBJECT.search(log)
        return cls(merge[1].decode() if merge else None, base[1].decode() if base else None)


@dataclass(frozen=True)
class Target:
    """The branch that a pull request is merged into."""

    branch: str
    trunk: str  # the branch at the bottom, should the pull request be a layer of a stack
    stacked: bool = False  # whether GitHub says that it is


@dataclass(frozen=True)
class Tested:
    """The merge that a run tested."""

    commit: str
    base: str  # the commit that the head was merged into
    base_time: datetime


def target_of(forge: Forge, pull: Pull) -> Target:
    trunk = pull.stack_branch or forge.repository.default_branch or pull.base_branch
    return Target(pull.base_branch, trunk, stacked=pull.stack_branch is not None)


class Clone(BareRepository):
    """A job's repository, deleted with the job so that a pull request's commits are not kept."""

    def borrow(self, mirror: Path) -> None:
        self.create()
        (self.path / "objects/info/alternates").write_text(f"{mirror / 'objects'}\n")

    def reaches_remote(self) -> bool:
        with suppress(GitError):
            self.create()
            self.git("ls-remote", "origin", "HEAD")
            return True
        return False

    def tested_commit(self, head: str, target: Target, logged: Logged, at: datetime) -> Tested:
        """The merge that the log names, if it is one of `head` into `target`.

        If the log is wrong or missing, or GitHub no longer has that commit, merge here: into the
        logged base, or else into the target as it was `at` the run's start.
        """
        branches = f"+refs/heads/{target.branch}:{_BASE}", f"+refs/heads/{target.trunk}:{_TRUNK}"
        self._fetch(*branches, head)
        if logged.merge and self._obtain(logged.merge):
            parents = self._parents(logged.merge)
            if parents[1:] == [head] and self._is_base(parents[0]):
                return self._tested(logged.merge, parents[0])
        if logged.base and self._obtain(logged.base) and self._is_base(logged.base):
            base = logged.base
        elif target.stacked and target.branch != target.trunk:
            base = self._merge(self._tip(_TRUNK, at), self._tip(_BASE, at))
        else:
            base = self._tip(_BASE, at)
        return self._tested(self._merge(base, head), base)

    def changed(self, old: str, new: str) -> list[str]:
        return self.git("diff-tree", "-r", "-z", "--name-only", old, new).split("\0")[:-1]

    def check_out(self, commit: str, target: Path, only: Iterable[str] | None = None) -> None:
        """Writes the commit's files, or those of them that `only` names. Objects are shared."""
        if not target.exists():
            target.mkdir(parents=True)
            self.git("init", "-q", "--template=", work_tree=target)
            (target / ".git/objects/info/alternates").write_text(f"{self.path / 'objects'}\n")
            self.git("update-ref", "--no-deref", "HEAD", commit, work_tree=target)
            self.git("read-tree", commit, work_tree=target)
        if only is None:
            self.git("checkout-index", "--all", "--force", "--index", work_tree=target)
            return
        listed = self.git("ls-files", "-z", work_tree=target).split("\0")[:-1]
        names = "".join(f"{name}\0" for name in set(listed).intersection(only))
        self.git("checkout-index", "--force", "-z", "--stdin", work_tree=target, stdin=names)

    def _fetch(self, *what: str) -> None:
        self.git("fetch", "-q", "--no-tags", "origin", *what)

    def _obtain(self, commit: str) -> bool:
        """Whether GitHub still has it. git fails alike for a passing error, so ask twice."""
        for _ in range(2):
            with suppress(GitError):
                self._fetch(commit)  # asks nobody if it is here already
                return True
        return False

    def _is_base(self, commit: str) -> bool:
        """In a stack the base is the merge of the layer below, and that is on no branch."""
        if self._is_on(commit, _BASE):
            return True
        parents = self._parents(commit)
        if len(parents) != 2 or not self._is_on(parents[1], _BASE):
            return False
        for _ in range(_MAX_LAYERS):
            if self._is_on(parents[0], _TRUNK):
                return True
            if len(parents := self._parents(parents[0])) != 2:
                break
        return False

    def _is_on(self, commit: str, branch: str) -> bool:
        return self.git("merge-base", commit, branch, ok=(0, 1)) == commit

    def _parents(self, commit: str) -> list[str]:
        return self.git("rev-parse", f"{commit}^@").split()

    def _tip(self, branch: str, at: datetime) -> str:
        earlier = self.git("rev-list", "-1", "--first-parent", f"--until={at}", branch)
        return earlier or self.git("rev-parse", branch)

    def _merge(self, base: str, head: str) -> str:
        # After a conflict, git exits 1 and lists the files below the tree.
        tree, *conflicts = self.git("merge-tree", "--write-tree", base, head, ok=(0, 1)).split("\n")
        if conflicts:
            raise Conflict(f"{head[:12]} does not merge into {base[:12]}")
        return self.git("commit-tree", tree, "-p", base, "-p", head, "-m.")

    def _tested(self, commit: str, base: str) -> Tested:
        seconds = int(self.git("log", "-1", "--format=%ct", base))
        return Tested(commit, base, datetime.fromtimestamp(seconds, UTC))
