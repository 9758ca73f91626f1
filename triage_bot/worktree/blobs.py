"""Which side of its diff a file is on. A diff names both by the ids that git gives to content."""

import contextlib
import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from triage_bot.diagnosis.paths import is_safe
from triage_bot.errors import TriageError
from triage_bot.records.triage import FailingTest

# `index 5716ca5..8baef1b 100644`
_INDEX = re.compile(r"^index ([0-9a-f]{7,40})\.\.([0-9a-f]{7,40})\b", re.MULTILINE)


def blob_ids(diff: str) -> tuple[str, str] | None:
    """Before and after."""
    index = _INDEX.search(diff)
    return (index[1], index[2]) if index else None


def has_id(content: bytes, abbreviated: str) -> bool:
    blob = b"blob %d\0%b" % (len(content), content)
    return hashlib.sha1(blob, usedforsecurity=False).hexdigest().startswith(abbreviated)


def content_of(root: Path, path: str) -> bytes | None:
    """None for a link, which could lead to any file of this machine."""
    if not is_safe(path):
        raise TriageError(f"the fix for {path!r} is not a diff that triage-bot wrote")
    file = root / path
    return file.read_bytes() if file.is_file() and file.resolve() == file else None


def with_their_fix(checkout: Path, tests: Iterable[FailingTest]) -> frozenset[str]:
    """The paths of those whose fix is in the work tree, however it got there."""
    return frozenset(test.path for test in tests if test.path and _is_on(checkout, test, 1))


def is_outdated(checkout: Path, test: FailingTest) -> bool:
    """Whether its file has been edited or removed since its fix was made."""
    return bool(test.fix.diff) and not (_is_on(checkout, test, 0) or _is_on(checkout, test, 1))


def _is_on(checkout: Path, test: FailingTest, side: int) -> bool:
    """`side` is 0 for before the fix, and 1 for after it."""
    with contextlib.suppress(TriageError, OSError):
        if test.fixed_path and (ids := blob_ids(test.fix.diff or "")):
            content = content_of(checkout, test.fixed_path)
            return content is not None and has_id(content, ids[side])
    return False


def edited_only_by(steps: Sequence[Mapping[str, str]], path: str, old: bytes, new: bytes) -> bool:
    """Whether some of these applied diffs, and nothing else, lead from `old` to `new`."""
    edits = [ids for step in steps if (ids := blob_ids(step.get(path, "")))]
    reached: set[str] = set()
    for start, end in edits:
        if start in reached or has_id(old, start):
            reached.add(end)
    return any(has_id(new, end) for end in reached)
