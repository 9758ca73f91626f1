"""`triage-bot replay`"""

from collections.abc import Mapping
from typing import Any

import click

from triage_bot.cli.options import triage_options
from triage_bot.cli.output import emit
from triage_bot.cli.running import run_triage
from triage_bot.model import Blame, Triage
from triage_bot.parsers.inputs import read_reports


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
    blame = (lambda triage: _ask_history(triage, pr, commit)) if history else None
    return emit(run_triage(read_reports(inputs), blame=blame, **options), **options)


def _ask_history(triage: Triage, pr: int | None, commit: str | None) -> Mapping[str, Blame]:
    from triage_bot.history.blame import blame
    from triage_bot.settings import load_settings
    from triage_bot.storage.database import open_database

    return blame(open_database(load_settings().database_url), triage.tests, pr=pr, commit=commit)
