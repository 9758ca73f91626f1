"""The tests that `fix` is to run: from paths, lit's names or file names, or those that failed."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from triage_bot.diagnosis.paths import SUITE_ROOTS
from triage_bot.errors import TriageError
from triage_bot.render.text import some_of
from triage_bot.sandbox.mounts import suite_folders
from triage_bot.worktree.saved import TRIAGE_FILE, Saved

_LIT_RECORD = ".lit_test_times.txt"
# The `FAIL: ` and ` (3 of 40)` around a name in lit's output
_AROUND_A_NAME = re.compile(r"^\s*+(?:[A-Z]++: )?| \(\d++ of \d++\)$")


def in_checkout(name: str, checkout: Path, build: Path) -> str:
    """The path from the checkout's root. As for lit, `build/test/X` is X's source."""
    suites = suite_folders(build)
    here = Path(name).resolve()
    sources = [
        checkout / root / here.relative_to(output)
        for output, root in suites.items()
        if here.is_relative_to(output)
    ]
    for each in (*reversed(sources), here, (checkout / name).resolve()):
        if each.exists() and each.is_relative_to(checkout):
            return each.relative_to(checkout).as_posix()
    if here.exists():
        raise TriageError(f"{name} is not in {checkout}; to triage a report, use `replay`")
    found = _by_name(name, checkout, sorted({*suites.values(), *SUITE_ROOTS.values()}))
    if len(found) > 1:
        raise TriageError(f"{name} could be {some_of(found, 5)}: give more of its path")
    if not found:
        raise TriageError(f"{name}: no such test or folder")
    return found[0]


def _by_name(name: str, checkout: Path, roots: Sequence[str]) -> list[str]:
    """`LLVM :: CodeGen/X86/add.ll`, or an end of the path; first in the last triage."""
    name = _AROUND_A_NAME.sub("", name)
    suite, is_lits, end = name.rpartition(" :: ")
    end = end.rstrip("/")
    if ".." in end.split("/") or not end:
        return []
    triage = Saved(checkout).triage()
    listed = {
        test.path
        for test in (triage.tests if triage else ())
        if test.path and (test.name == name or f"/{test.path}".endswith(f"/{name}"))
    }
    if known := sorted(path for path in listed if (checkout / path).exists()):
        return known
    if is_lits:
        roots = [SUITE_ROOTS[suite]] if suite in SUITE_ROOTS else roots
        return [f"{root}/{end}" for root in roots if (checkout / root / end).exists()]
    return sorted({path for root in roots for path in _ending_in(end, checkout, root)})


def _ending_in(end: str, checkout: Path, root: str) -> Iterator[str]:
    last = end.rpartition("/")[2]
    for folder, folders, files in os.walk(checkout / root):
        folders[:] = [name for name in folders if name not in ("Inputs", "Output")]
        if (last in files or last in folders) and f"{folder}/{last}".endswith(f"/{end}"):
            yield Path(folder, last).relative_to(checkout).as_posix()


def failed_last(checkout: Path, build: Path) -> list[str]:
    """Those of our last triage, and those that lit has seen fail since."""
    saved = Saved(checkout)
    triage = saved.triage()
    since = (saved.folder / TRIAGE_FILE).stat().st_mtime_ns if triage else 0
    paths = [test.path for test in triage.tests if test.path] if triage else []
    records = [(output / _LIT_RECORD, root) for output, root in suite_folders(build).items()]
    records = [(record, root) for record, root in records if record.is_file()]
    if not triage and not records:
        raise TriageError("no test has been run here yet: name the tests or folders to fix")
    for record, root in records:
        if record.stat().st_mtime_ns > since:
            paths += [f"{root}/{name}" for name in _failed_in(record)]
    return [path for path in paths if (checkout / path).is_file()]


def lost_in_review(checkout: Path) -> list[str]:
    """The tests in which the last `review` found checks lost or missing."""
    review = Saved(checkout).review()
    lost = [test.path for test in review.tests if test.lost or test.no_checks] if review else []
    if not (paths := [path for path in lost if (checkout / path).is_file()]):
        raise TriageError("name the tests or folders to regenerate")
    return paths


def _failed_in(record: Path) -> Iterator[str]:
    """lit writes a failed test's time as a negative one: `-1.2e-02 CodeGen/X86/add.ll`."""
    for line in record.read_text(errors="replace").splitlines():
        if line.startswith("-"):
            yield line.partition(" ")[2]
