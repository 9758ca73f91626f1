"""`triage-bot fix`"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from triage_bot.cli.options import triage_options
from triage_bot.cli.output import emit
from triage_bot.cli.running import run_tests
from triage_bot.errors import TriageError
from triage_bot.filecheck.accepting import read_rewrite
from triage_bot.sandbox.mounts import suite_folders
from triage_bot.worktree.saved import TRIAGE_FILE, Saved
from triage_bot.worktree.trees import require_build

_LIT_RECORD = ".lit_test_times.txt"


@click.command("fix")
@click.argument("paths", nargs=-1, metavar="[PATH...]", type=click.Path(path_type=Path))
@click.option(
    "--accept",
    multiple=True,
    metavar="OLD=NEW",
    callback=lambda _, __, given: tuple(map(read_rewrite, given)),
    help="This rewrite of hand-written checks is intended. May be repeated.",
)
@triage_options
def command(paths: tuple[Path, ...], **options: Any) -> int:
    """Run these tests or folders with lit, then fix and review what fails.

    With no PATH, the tests that failed last time. Only --apply changes the checkout.
    """
    checkout = options["checkout"]
    if not checkout:
        raise TriageError("fix needs a checkout: run inside one, or pass --checkout DIR")
    build = options["build"] = options["build"] or require_build(checkout, "fix")
    tests = [_in_checkout(path, checkout, build) for path in paths] or _failed_last(checkout, build)
    return emit(run_tests(list(dict.fromkeys(tests)), **options), **options)


def _in_checkout(path: Path, checkout: Path, build: Path) -> str:
    """From the current folder or the checkout's root. As for lit, `build/test/X` is X's source."""
    here = path.resolve()
    sources = [
        checkout / root / here.relative_to(output)
        for output, root in suite_folders(build).items()
        if here.is_relative_to(output)
    ]
    for each in (*reversed(sources), here, (checkout / path).resolve()):
        if each.exists() and each.is_relative_to(checkout):
            return each.relative_to(checkout).as_posix()
    if here.exists():
        raise TriageError(f"{path} is not in {checkout}; to triage a report, use `replay`")
    raise TriageError(f"{path}: no such test or folder")


def _failed_last(checkout: Path, build: Path) -> list[str]:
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


def _failed_in(record: Path) -> Iterator[str]:
    """lit writes a failed test's time as a negative one: `-1.2e-02 CodeGen/X86/add.ll`."""
    for line in record.read_text(errors="replace").splitlines():
        if line.startswith("-"):
            yield line.partition(" ")[2]
