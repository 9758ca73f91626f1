"""Patches, as git writes and applies them."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from triage_bot.errors import TriageError

# The user's git settings must not change what a patch looks like.
_PLAIN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def make_diffs(edits: Mapping[str, tuple[str, str]]) -> dict[str, str]:
    """For each path whose (before, after) differ, a diff that applies from the repository root."""
    changed = sorted((p for p, (before, after) in edits.items() if before != after), key=_git_order)
    if not changed:
        return {}
    with tempfile.TemporaryDirectory() as folder:
        for path in changed:
            for side, text in zip("ab", edits[path], strict=True):
                file = Path(folder, side, path)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(text.encode())
        options = ["--no-index", "--no-prefix", "--no-renames", "--text", "--no-ext-diff"]
        done = subprocess.run(
            ["git", "diff", *options, "--", "a", "b"],
            cwd=folder,
            env={"PATH": os.environ.get("PATH", os.defpath), **_PLAIN_GIT},
            capture_output=True,
            check=False,
        )
    parts = ("\n" + done.stdout.decode()).split("\ndiff --git ")[1:]
    if len(parts) != len(changed):
        raise TriageError(f"git diff failed: {done.stderr.decode(errors='replace').strip()}")
    diffs = (f"diff --git {part}".removesuffix("\n") + "\n" for part in parts)
    return dict(zip(changed, diffs, strict=True))


def _git_order(path: str) -> list[bytes]:
    return path.encode().split(b"/")


def changed_lines(diff: str) -> int:
    """Lines added and removed."""
    body = diff[diff.find("\n@@") :]
    return body.count("\n+") + body.count("\n-")


def apply_patch(patch: str, checkout: Path) -> None:
    """All of it or, when any part does not apply, none."""
    done = subprocess.run(
        ["git", "apply", "--whitespace=nowarn"],
        cwd=checkout,
        # Inside another repository, git would take the paths to start at that one's root.
        env={**os.environ, "GIT_CEILING_DIRECTORIES": str(checkout.parent)},
        input=patch.encode(),
        capture_output=True,
        check=False,
    )
    if done.returncode:
        raise TriageError(f"the patch does not apply: {done.stderr.decode(errors='replace')}")


def local_changes(checkout: Path) -> tuple[str, ...]:
    """The files in which a developer's work tree differs from where it left the main branch."""
    for base in ("origin/main", "main", "HEAD"):
        done = subprocess.run(
            ["git", "diff", "--name-only", "--relative", "-z", "--merge-base", base, "--"],
            cwd=checkout,
            env={**os.environ, "GIT_OPTIONAL_LOCKS": "0"},  # or git would rewrite the index
            capture_output=True,
            check=False,
        )
        if not done.returncode:
            return tuple(filter(None, done.stdout.decode(errors="replace").split("\0")))
    return ()
