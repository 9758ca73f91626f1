"""Patches, as git writes and applies them."""

import contextlib
import os
import tempfile
from pathlib import Path

from triage_bot.git.command import GitError, git, plain_environment


def make_diff(path: str, before: str, after: str, mode: int = 0o644) -> str:
    """A diff that applies from the repository root; empty when there is no difference."""
    with tempfile.TemporaryDirectory() as folder:
        for side, text in (("a", before), ("b", after)):
            file = Path(folder, side, path)
            file.parent.mkdir(parents=True)
            file.write_bytes(text.encode(errors="surrogateescape"))
            file.chmod(0o644 | mode & 0o100)  # git warns of a patch that is for another mode
        options = ("--no-index", "--no-prefix", "--text", "--no-ext-diff")
        files = (f"a/{path}", f"b/{path}")
        diff = _git(Path(folder), "diff", *options, "--", *files, ok=(0, 1))
        return diff.decode(errors="surrogateescape")


def patched(text: str, hunks: str) -> str | None:
    """None when they do not apply."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "test")
        file.write_bytes(text.encode(errors="surrogateescape"))
        patch = f"--- a/test\n+++ b/test\n{hunks}".encode(errors="surrogateescape")
        with contextlib.suppress(GitError):
            _git(file.parent, "apply", "--whitespace=nowarn", stdin=patch)
            return file.read_bytes().decode(errors="surrogateescape")
    return None


def _git(folder: Path, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
    # Our folder may lie in some repository, whose root and settings git would then take.
    env = {**plain_environment({}), "GIT_CEILING_DIRECTORIES": str(folder.resolve().parent)}
    return git(*args, cwd=folder, env=env, stdin=stdin, ok=ok)


def changed_lines(diff: str) -> int:
    """Lines added and removed."""
    body = diff[diff.find("\n@@") :]
    return body.count("\n+") + body.count("\n-")


def local_changes(checkout: Path) -> tuple[str, ...]:
    """The files in which a developer's work tree differs from where it left the main branch."""
    for base in ("origin/main", "main", "HEAD"):
        with contextlib.suppress(GitError):
            options = ("--name-only", "--relative", "-z", "--merge-base")
            names = git("diff", *options, base, "--", cwd=checkout)
            return tuple(filter(None, os.fsdecode(names).split("\0")))
    return ()
