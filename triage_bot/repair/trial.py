"""Really runs a test of a suite, to see whether a build works here."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from triage_bot.diagnosis.diagnose import Diagnosis
from triage_bot.records.triage import FailingTest, Failure
from triage_bot.repair.lit_results import diagnose_run
from triage_bot.sandbox.runner import Runner

_MAX_BYTES = 20_000  # a small test is a quick one
_MAX_SKIPPED = 200
_MAX_FAILED = 5


def try_suite(runner: Runner, root: str) -> str | Diagnosis | None:
    """The path of a test whose tools ran; else how the first test failed; or None if none runs.

    A mismatch counts as working, since that is what we are here to mend.
    """
    failures = []
    for path in islice(_small_tests(runner.checkout, root), _MAX_SKIPPED):
        run = runner.lit(path)
        if run.passed:
            return path
        if run.failed:
            failures.append(diagnose_run(FailingTest(path, path), run))
            if failures[-1].test.failure is Failure.MISMATCH:
                return path
            if len(failures) == _MAX_FAILED:
                break
    return failures[0] if failures else None


def _small_tests(checkout: Path, root: str) -> Iterator[str]:
    """A few of each folder: a whole folder may be for a target that is not built."""
    for folder, folders, names in os.walk(checkout / root):
        folders[:] = sorted(name for name in folders if name != "Inputs")
        files = (Path(folder, name) for name in sorted(names))
        for file in islice(filter(_is_small_test, files), _MAX_FAILED):
            yield file.relative_to(checkout).as_posix()


def _is_small_test(file: Path) -> bool:
    if file.is_symlink() or not file.is_file() or file.stat().st_size > _MAX_BYTES:
        return False
    text = file.read_bytes()
    return b"RUN:" in text and b"FileCheck" in text and not file.name.startswith("lit.")
