"""Applies fixes to a checkout and takes them back: all files or none."""

import contextlib
import hashlib
import tempfile
from collections.abc import Set
from pathlib import Path

import regex

from triage_bot.diagnosis.paths import is_safe
from triage_bot.errors import TriageError
from triage_bot.git.checkout import Checkout
from triage_bot.git.command import git, plain_environment
from triage_bot.worktree.saved import Diffs, Saved
from triage_bot.worktree.swap import swap

# A diff names the file's content before and after: `index 5716ca5..8baef1b 100644`.
_INDEX = regex.compile(r"^index ([0-9a-f]{7,40})\.\.([0-9a-f]{7,40})\b", regex.MULTILINE)


def apply_fixes(checkout: Path, diffs: Diffs) -> list[str]:
    """Gives the paths that it changed. A file that already has its fix is left alone."""
    texts = _patched(checkout, diffs, reverse=False)
    if not texts:
        return []
    saved = Saved(checkout)
    earlier = saved.applied()
    # Kept first: even after a power cut, `--undo` knows every file that may have changed.
    saved.keep_applied([*earlier, {path: diffs[path] for path in texts}])
    try:
        swap({checkout / path: text for path, text in texts.items()})
    except OSError as error:
        if error.filename:  # so no file changed
            with contextlib.suppress(OSError):
                saved.keep_applied(earlier)
        raise
    return list(texts)


def undo_fixes(checkout: Path, paths: Set[str]) -> list[str]:
    """Takes these files back from the last `apply` that has any. Gives those that it changed."""
    saved = Saved(checkout)
    if not (steps := saved.applied()):
        raise TriageError(f"nothing to undo: no fixes were applied to {checkout}")
    latest = (index for index in reversed(range(len(steps))) if paths & steps[index].keys())
    if (index := next(latest, None)) is None:
        raise TriageError("nothing to undo: no fix was applied to the chosen tests")
    chosen = {path: diff for path, diff in steps[index].items() if path in paths}
    texts = _patched(checkout, chosen, reverse=True)
    swap({checkout / path: text for path, text in texts.items()})
    steps[index] = {path: diff for path, diff in steps[index].items() if path not in chosen}
    saved.keep_applied([step for step in steps if step])
    return list(texts)


def _patched(checkout: Path, diffs: Diffs, *, reverse: bool) -> dict[str, str]:
    """The new text of each file that needs it. Refuses all if one has changed since its diff."""
    tree = Checkout(checkout)
    due, changed = {}, []
    for path, diff in diffs.items():
        if not (index := _INDEX.search(diff)) or not is_safe(path):
            raise TriageError(f"the fix for {path!r} is not a diff that triage-bot wrote")
        start, end = index.groups()[::-1] if reverse else index.groups()
        content = (checkout / path).read_bytes() if tree.has(path) else None
        if content is not None and _blob_id(content).startswith(start):
            due[path] = content
        elif content is None or not _blob_id(content).startswith(end):
            changed.append(path)
    if changed:
        since, command = ("it was fixed", "apply --undo") if reverse else ("the triage", "apply")
        raise TriageError(
            f"changed since {since}: {', '.join(changed)}. "
            f"No file was written; `triage-bot {command} --skip TEST` leaves one out"
        )
    if not due:
        return {}
    # In a copy: git apply deletes a file before it writes the new one.
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder).resolve()
        for path, content in due.items():
            (copy / path).parent.mkdir(parents=True, exist_ok=True)
            (copy / path).write_bytes(content)
        git(
            *("apply", "--whitespace=nowarn", *["--reverse"] * reverse),
            cwd=copy,
            stdin="".join(diffs[path] for path in due).encode(errors="surrogateescape"),
            env={**plain_environment({}), "GIT_CEILING_DIRECTORIES": str(copy.parent)},
        )
        return {path: Checkout(copy).read(path).text for path in due}


def _blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
