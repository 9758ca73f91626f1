"""`triage-bot show`"""

from pathlib import Path

import click

from triage_bot.cli.options import CHECKOUT, FROM
from triage_bot.cli.output import FORMATS, print_result, rendered
from triage_bot.worktree.saved import last_triage
from triage_bot.worktree.trees import find_checkout


@click.command("show")
@click.argument("whats", nargs=-1, metavar="[WHAT]...")
@click.option("--format", type=click.Choice(FORMATS), default="text")
@FROM
@CHECKOUT
def command(
    whats: tuple[str, ...], format: str, folder: Path | None, checkout: Path | None
) -> None:
    """Print the last triage again; for WHAT, its evidence and whole diffs. Runs no compiler.

    WHAT is a test's path, a glob, a cause's number, or a verdict.
    """
    checkout = find_checkout(checkout)
    print_result(rendered(last_triage(checkout, folder), format), format)
