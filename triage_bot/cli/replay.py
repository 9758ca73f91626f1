"""`triage-bot replay`"""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from triage_bot.cli.finishing import finish
from triage_bot.cli.options import triage_options
from triage_bot.cli.running import run_triage
from triage_bot.errors import TriageError
from triage_bot.parsers.inputs import read_reports
from triage_bot.records.triage import Blame, Triage
from triage_bot.worktree.trees import is_in_suite


@click.command("replay")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@triage_options
@click.option("--history", is_flag=True, help="Ask the database which failures are old or flaky.")
@click.option(
    "--pr", type=click.IntRange(1), metavar="N", help="With --history: whose run this is."
)
@click.option("--commit", metavar="SHA", help="With --history: the commit that was tested.")
def command(
    inputs: tuple[str, ...], history: bool, pr: int | None, commit: str | None, **options: Any
) -> int:
    """Triage downloaded reports: files, folders, .zip, .gz, or - for standard input."""
    if (pr or commit) and not history:
        raise click.UsageError("--pr and --commit need --history")
    _refuse_tests(inputs)
    blame = (lambda triage: _ask_history(triage, pr, commit)) if history else None
    # The time budget must not run while lit is still writing to the pipe.
    piped = read_reports(inputs) if "-" in inputs else None
    triage = run_triage(lambda: piped or read_reports(inputs), blame=blame, **options)
    return finish(triage, **options)


def _refuse_tests(inputs: tuple[str, ...]) -> None:
    """Searching a whole test suite for reports would take minutes, and find none."""
    for name in inputs:
        if name != "-" and is_in_suite(Path(name)):
            raise TriageError(
                f"{name} is in a lit suite, and replay reads reports. "
                f"To run tests and fix them: triage-bot fix {shlex.quote(name)}"
            )


def _ask_history(triage: Triage, pr: int | None, commit: str | None) -> Mapping[str, Blame]:
    from triage_bot.history.blame import blame
    from triage_bot.settings import load_settings
    from triage_bot.storage.database import open_database

    return blame(open_database(load_settings().database_url), triage.tests, pr=pr, commit=commit)
