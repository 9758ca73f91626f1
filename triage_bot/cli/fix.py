"""`triage-bot fix`"""

from typing import Any

import click

from triage_bot.cli.finishing import finish
from triage_bot.cli.options import lit_names, triage_options
from triage_bot.cli.running import run_tests
from triage_bot.errors import TriageError
from triage_bot.filecheck.accepting import read_rewrite
from triage_bot.worktree.naming import failed_last, in_checkout, lost_in_review
from triage_bot.worktree.trees import require_build


@click.command("fix")
@click.argument("names", nargs=-1, metavar="[PATH...]", callback=lit_names)
@click.option(
    "--regenerate", is_flag=True, help="Regenerate tests that pass too: new functions, lost checks."
)
@click.option(
    "--accept",
    multiple=True,
    metavar="OLD=NEW",
    callback=lambda _, __, given: tuple(map(read_rewrite, given)),
    help="This rewrite of hand-written checks is intended. May be repeated.",
)
@triage_options
def command(names: tuple[str, ...], **options: Any) -> int:
    """Run these tests or folders with lit, then fix and review what fails.

    A PATH may also be lit's name for a test, or a file name. With none, the tests that failed last
    time. Only --apply changes the checkout.
    """
    checkout = options["checkout"]
    if not checkout:
        raise TriageError("fix needs a checkout: run inside one, or pass --checkout DIR")
    build = options["build"] = options["build"] or require_build(checkout, "fix")
    named = [in_checkout(name, checkout, build) for name in names]
    if options["regenerate"] and not named:
        named = lost_in_review(checkout)
    tests = list(dict.fromkeys(named or failed_last(checkout, build)))
    triage = run_tests(tests, **options)
    if options["regenerate"] and not triage.tests and triage.complete:
        click.echo("No update script has other checks for these tests.", err=True)
    # A run that was cut short must not make us forget the tests that it did not reach.
    return finish(triage, tests if triage.truncated else named, **options)
