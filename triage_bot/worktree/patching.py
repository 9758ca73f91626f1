"""Applies fixes to a checkout and takes them back: all files or none."""

import contextlib
import tempfile
from collections.abc import Sequence, Set
from pathlib import Path

from triage_bot.errors import TriageError
from triage_bot.git.command import git, plain_environment
from triage_bot.worktree.blobs import blob_ids, content_of, has_id
from triage_bot.worktree.saved import Diffs, Saved
from triage_bot.worktree.swap import CHANGED, swap

_Contents = dict[str, tuple[bytes, bytes]]  # as it is and as it will be, by the test's path


def apply_fixes(checkout: Path, diffs: Diffs) -> list[str]:
    """Gives the paths that it changed. A file that already has its fix is left alone."""
    saved = Saved(checkout)
    with saved.locked() as locks:
        if not (contents := _patched(checkout, diffs, reverse=False)):
            return []
        earlier = saved.applied()
        # Kept first: even after a power cut, `--undo` knows every file that may have changed.
        saved.keep_applied([*earlier, {path: diffs[path] for path in contents}])
        try:
            _write(checkout, contents, locks, reverse=False)
        except (TriageError, OSError) as error:
            if isinstance(error, TriageError) or error.filename:  # so no file changed
                with contextlib.suppress(OSError):
                    saved.keep_applied(earlier)
            raise
    return list(contents)


def undo_fixes(checkout: Path, paths: Set[str]) -> list[str]:
    """Takes these files back from the last `apply` that has any. Gives those that it changed."""
    saved = Saved(checkout)
    with saved.locked() as locks:
        if not (steps := saved.applied()):
            raise TriageError(f"nothing to undo: no fixes were applied to {checkout}")
        latest = (index for index in reversed(range(len(steps))) if paths & steps[index].keys())
        if (index := next(latest, None)) is None:
            raise TriageError("nothing to undo: no fix was applied to the chosen tests")
        chosen = {path: diff for path, diff in steps[index].items() if path in paths}
        contents = _patched(checkout, chosen, reverse=True)
        _write(checkout, contents, locks, reverse=True)
        steps[index] = {path: diff for path, diff in steps[index].items() if path not in chosen}
        saved.keep_applied([step for step in steps if step])
    return list(contents)


def _write(checkout: Path, contents: _Contents, locks: Sequence[int], *, reverse: bool) -> None:
    paths = {str(checkout / path): path for path in contents}
    try:
        swap({file: contents[path] for file, path in paths.items()}, locks)
    except OSError as error:
        if error.errno == CHANGED:
            raise _changed([paths[error.filename]], reverse=reverse) from None
        raise


def _changed(paths: Sequence[str], *, reverse: bool) -> TriageError:
    since, command = ("it was fixed", "apply --undo") if reverse else ("the triage", "apply")
    return TriageError(
        f"changed since {since}: {', '.join(paths)}. "
        f"No file was written; `triage-bot {command} --skip TEST` leaves one out"
    )


def _patched(checkout: Path, diffs: Diffs, *, reverse: bool) -> _Contents:
    """Of each file that needs it. Refuses all if one has changed since its diff."""
    due, changed = {}, []
    for path, diff in diffs.items():
        if not (ids := blob_ids(diff)):
            raise TriageError(f"the fix for {path!r} is not a diff that triage-bot wrote")
        start, end = ids[::-1] if reverse else ids
        content = content_of(checkout, path)
        if content is not None and has_id(content, start):
            due[path] = content
        elif content is None or not has_id(content, end):
            changed.append(path)
    if changed:
        raise _changed(changed, reverse=reverse)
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
        patched = {}
        for path, content in due.items():
            if (new := content_of(copy, path)) is None:
                raise TriageError(f"the fix for {path!r} leaves no regular file")
            patched[path] = content, new
        return patched
