"""The test files that differ between two commits, or between a commit and the work tree."""

import io
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from triage_bot.errors import TriageError
from triage_bot.filecheck.discovery import CONFIGS, in_test_folder
from triage_bot.filecheck.limits import MAX_TEST_BYTES
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.finding import Finding
from triage_bot.git.command import GitError, git
from triage_bot.git.not_run import Tree, placed_out_of_reach, switched_off
from triage_bot.parsers.limits import MIB
from triage_bot.records.change import Change

MAX_RANGE_BYTES = 512 * MIB  # of all the test files, old and new

_MAX_MOVE_PAIRS = 10_000
_MAIN = ("upstream/main", "origin/main", "main", "origin/master", "master")


@dataclass(frozen=True)
class Changes:
    changes: tuple[Change, ...]
    renamed: Mapping[str, str]  # the old path, by the new one
    too_large: tuple[str, ...] = ()
    # Why lit does not run a test that is new or moved, or those below a changed configuration file
    not_run: Mapping[str, Finding] = field(default_factory=dict)
    base: str | None = None  # `1a2b3c4d5e6f (origin/main)`


@dataclass(frozen=True)
class _Entry:
    path: str
    old_path: str
    old: str | None  # a blob; None where there is no regular file
    new: str | Path | None  # a blob, or a file of the work tree


def resolve_range(repo: Path, text: str | None) -> tuple[str, str | None, str]:
    """Two commits, as `git diff` reads `A..B`, `A...B` and `A`, and the name that the first was
    found by. None stands for the work tree."""
    if not text:
        base, name = _branch_point(repo)
        return base, None, name
    if text.endswith("^!"):
        text = f"{text[:-2]}^..{text[:-2]}"
    name, dots, new = text.partition("..." if "..." in text else "..")
    old = _commit(repo, name := name or "HEAD")
    if not dots:
        return old, None, name
    new = _commit(repo, new or "HEAD")
    return _merge_base(repo, old, new) if dots == "..." else old, new, name


def _commit(repo: Path, name: str) -> str:
    try:
        found = git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}", cwd=repo)
    except GitError:
        raise TriageError(f"{name!r} is no commit in {repo}") from None
    return found.decode().strip()


def _merge_base(repo: Path, *commits: str) -> str:
    if base := git("merge-base", *commits, cwd=repo, ok=(0, 1)).decode().strip():
        return base
    raise TriageError(f"{commits[0][:12]} and {commits[1][:12]} have no merge base in {repo}")


def _branch_point(repo: Path) -> tuple[str, str]:
    """The newest commit shared with a main branch, and that branch: a fork's own main is often
    far behind."""
    head = _commit(repo, "HEAD")
    listed = git("for-each-ref", "--format=%(refname:lstrip=2) %(symref:lstrip=2)", cwd=repo)
    refs = {name: to for name, _, to in (x.partition(" ") for x in os.fsdecode(listed).split("\n"))}
    mains = [name for name in _MAIN if name in refs]
    current = os.fsdecode(git("branch", "--show-current", cwd=repo)).strip()
    # In a clone of someone's work tree, origin/HEAD is the very branch that is to be reviewed.
    if default := refs.get("origin/HEAD"):
        topic = default == f"origin/{current}" or _holds(repo, default, head)
        mains += [default] if not (topic and mains) else []
    # Commits made on main itself count from where it left its remote.
    mains = [name for name in mains if name != current] or mains
    if not mains:
        raise TriageError(f"{repo} has no branch main; give a range, such as HEAD~1")
    base = _merge_base(repo, head, *mains)
    return base, next((name for name in mains if _holds(repo, name, base)), mains[0])


def _holds(repo: Path, branch: str, commit: str) -> bool:
    return git("merge-base", branch, commit, cwd=repo, ok=(0, 1)).decode().strip() == commit


def changes_between(
    repo: Path,
    old: str,
    new: str | None,
    base_name: str = "",
    *,
    env: Mapping[str, str] | None = None,
    seconds: float | None = None,
) -> Changes:
    """Files in a test folder that have a RUN line before or after, and configuration files that
    switch tests off. `repo` may be bare."""
    run = partial(git, cwd=repo, env=env, seconds=seconds)
    commits = (old, new) if new else (old,)
    raw = run("diff", "--raw", "-z", "--no-abbrev", "--find-renames", "--relative", *commits, "--")
    entries = list(_entries(raw, None if new else repo))
    if not new:
        untracked = _fields(run("ls-files", "-z", "--others", "--exclude-standard"))
        entries += [_Entry(path, path, None, _regular(repo / path)) for path in untracked]
    entries = [e for e in entries if _in_test_folder(e.path) or _in_test_folder(e.old_path)]
    sides = {side for entry in entries for side in (entry.old, entry.new) if side}
    blobs = [side for side in sides if isinstance(side, str)]
    listed = run("cat-file", "--batch-check=%(objectsize)", stdin=_lines(blobs)).splitlines()
    if not all(size.isdigit() for size in listed):
        raise GitError(f"{repo} lacks the content of some test files")
    sizes: dict[str | Path | None, int] = dict(zip(blobs, map(int, listed), strict=True))
    sizes |= {side: side.stat().st_size for side in sides if isinstance(side, Path)}
    large = [e for e in entries if max(sizes.get(e.old, 0), sizes.get(e.new, 0)) > MAX_TEST_BYTES]
    if sum(size for size in sizes.values() if size <= MAX_TEST_BYTES) > MAX_RANGE_BYTES:
        raise TriageError(f"the changed tests are past the limit of {MAX_RANGE_BYTES // MIB} MiB")
    blobs = [blob for blob in blobs if sizes[blob] <= MAX_TEST_BYTES]
    stream = io.BytesIO(run("cat-file", "--batch=", stdin=_lines(blobs)))
    # Each blob stands between two newlines.
    contents = {blob: stream.read(sizes[blob] + 2)[1:-1] for blob in blobs}
    entries = _with_moves([entry for entry in entries if entry not in large], contents)
    found = _changes(entries, contents, Tree(run, repo, old), Tree(run, repo, new))
    base = old[:12] if old.startswith(base_name) else f"{old[:12]} ({base_name})"
    return replace(found, too_large=tuple(entry.path for entry in large), base=base)


def _with_moves(entries: list[_Entry], blobs: Mapping[str, bytes]) -> list[_Entry]:
    """git finds no rename to an untracked file. As for git, half of the lines must be the same."""
    added = [(e, e.new) for e in entries if not e.old and isinstance(e.new, Path)]
    deleted = [e for e in entries if e.old and not e.new]
    if not deleted or len(added) * len(deleted) > _MAX_MOVE_PAIRS:
        return entries
    gone = {entry: Counter(blobs[entry.old or ""].splitlines()) for entry in deleted}
    pairs = []
    for entry, file in added:
        lines = Counter(file.read_bytes().splitlines())
        for source, old in gone.items():
            pairs.append(
                ((lines & old).total() / max(lines.total(), old.total(), 1), entry, source)
            )
    left = dict.fromkeys(entries)
    for share, entry, source in sorted(pairs, key=lambda pair: -pair[0]):
        if share >= 0.5 and entry in left and source in left:
            del left[entry], left[source]
            left[_Entry(entry.path, source.path, source.old, entry.new)] = None
    return list(left)


def _changes(
    entries: Sequence[_Entry], blobs: Mapping[str, bytes], old: Tree, new: Tree
) -> Changes:
    gone = {entry.old_path for entry in entries if not entry.new or entry.path != entry.old_path}
    changes, renamed, not_run = [], {}, {}
    came: dict[str, str | None] = {}
    for entry in sorted(entries, key=lambda entry: entry.path):
        before, after = (
            side.read_bytes() if isinstance(side, Path) else blobs[side] if side else b""
            for side in (entry.old, entry.new)
        )
        if before == after and entry.path == entry.old_path:
            continue
        if entry.path.rpartition("/")[2] in CONFIGS:
            if not (why := switched_off(old, new, entry.path, gone)):
                continue
            not_run[entry.path] = why
        elif b"RUN:" not in before + after:
            continue
        elif entry.path != entry.old_path:
            came[entry.path] = renamed[entry.path] = entry.old_path
        elif not entry.old:
            came[entry.path] = None
        changes.append(Change(entry.path, TestFile.of(before), TestFile.of(after)))
    return Changes(tuple(changes), renamed, not_run=not_run | placed_out_of_reach(old, new, came))


def _entries(raw: bytes, work_tree: Path | None) -> Iterator[_Entry]:
    """Reads `:100644 100644 OLD NEW R086`, which one path follows, or two for a rename."""
    fields = iter(_fields(raw))
    for header in fields:
        old_mode, new_mode, old, new, status = header[1:].split()
        old_path = next(fields)
        path = next(fields) if status[0] in "RC" else old_path
        content = _regular(work_tree / path) if work_tree else new
        yield _Entry(
            path,
            old_path,
            old if old_mode.startswith("100") else None,
            content if new_mode.startswith("100") else None,
        )


def _regular(file: Path) -> Path | None:
    return file if file.is_file() and not file.is_symlink() else None


def _in_test_folder(path: str) -> bool:
    """lit takes nothing under Inputs for a test."""
    return in_test_folder(path) and "Inputs" not in path.split("/")


def _fields(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def _lines(blobs: Sequence[str]) -> bytes:
    return "".join(f"{blob}\n" for blob in blobs).encode()
