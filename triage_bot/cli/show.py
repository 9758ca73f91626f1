"""`triage-bot show`"""

from dataclasses import replace
from pathlib import Path

import click

from triage_bot.cli.options import CHECKOUT, FORMAT, FROM
from triage_bot.cli.output import build_for_commands, print_result, rendered, root_if_elsewhere
from triage_bot.records.triage import FailingTest, Triage
from triage_bot.render.terminal_tests import render_tests
from triage_bot.worktree.saved import last_triage
from triage_bot.worktree.selection import Selection
from triage_bot.worktree.trees import find_checkout


@click.command("show")
@click.argument("whats", nargs=-1, metavar="[WHAT]...")
@FORMAT
@FROM
@CHECKOUT
def command(
    whats: tuple[str, ...], format: str, folder: Path | None, checkout: Path | None
) -> None:
    """Print the last triage again; for WHAT, its evidence and whole diffs. Runs no compiler.

    WHAT is a test's path, a glob, a cause's number, or a verdict.
    """
    checkout = find_checkout(checkout)
    triage = last_triage(checkout, folder)
    build, root = build_for_commands(checkout, None), root_if_elsewhere(checkout)
    if not whats:
        print_result(rendered(triage, format, build=build, saved=not folder, root=root), format)
        return
    tests = Selection(triage, checkout).tests(whats)
    if not tests and format != "json":
        click.echo(f"No test of the triage is {' or '.join(whats)}", err=True)
    elif format == "text":
        print_result(render_tests(triage, tests, build=build, root=root), format)
    else:
        print_result(rendered(_narrowed(triage, tests), format), format)


def _narrowed(triage: Triage, tests: list[FailingTest]) -> Triage:
    names = {test.name for test in tests}
    causes = (replace(c, tests=tuple(n for n in c.tests if n in names)) for c in triage.causes)
    return Triage(
        tests=tuple(tests),
        causes=tuple(cause for cause in causes if cause.tests),
        compiler=triage.compiler,
    )
