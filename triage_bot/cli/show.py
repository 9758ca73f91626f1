"""`triage-bot show`"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage_bot.cli.options import CHECKOUT, FORMAT, FROM, FULL, lit_names
from triage_bot.cli.output import build_for_commands, print_result, rendered, root_if_elsewhere
from triage_bot.errors import TriageError
from triage_bot.records.triage import Compiler, FailingTest, Triage, diffs_of
from triage_bot.render.terminal_diffs import Reading
from triage_bot.worktree.blobs import with_their_fix
from triage_bot.worktree.saved import Saved, last_review, last_triage
from triage_bot.worktree.selection import Selection, reviewed_tests
from triage_bot.worktree.trees import find_checkout

if TYPE_CHECKING:  # `show` and `apply` start sooner without it
    from triage_bot.records.review import DiffReview


@click.command("show")
@click.argument("whats", nargs=-1, metavar="[WHAT]...", callback=lit_names)
@click.option("--function", metavar="NAME", help="Only this function's evidence and diff.")
@FULL
@FORMAT
@FROM
@CHECKOUT
def command(
    whats: tuple[str, ...],
    function: str | None,
    full: bool,
    format: str,
    folder: Path | None,
    checkout: Path | None,
) -> None:
    """Print the last triage or review again; for WHAT, its evidence and diffs. Runs no compiler.

    WHAT is a test's path, a glob, a cause's number, or a verdict.
    """
    checkout = find_checkout(checkout)
    reading = Reading(function and function.removeprefix("@"), full)
    if review := last_review(checkout, folder):
        text = _of_review(review, whats, reading, format, checkout)
    else:
        text = _of_triage(whats, reading, format, checkout, folder)
    if text:
        print_result(text, format, paged=True)
    else:
        click.echo(f"No test is {' or '.join(whats) or 'listed'}", err=True)


def _of_triage(
    whats: Sequence[str], reading: Reading, format: str, checkout: Path | None, folder: Path | None
) -> str:
    triage = last_triage(checkout, folder)
    tests = Selection(triage, checkout).tests(whats) if whats else list(triage.tests)
    if whats and not tests and format != "json":
        return ""
    if format != "text":
        return rendered(_narrowed(triage, tests) if whats else triage, format)
    saved = Saved(checkout) if checkout and not folder else None
    used = saved.build() if saved and triage.compiler is Compiler.LOCAL else None
    build, root = build_for_commands(checkout, used), root_if_elsewhere(checkout)
    applied = with_their_fix(checkout, tests) if checkout else frozenset()
    if whats or reading.function or reading.full:
        from triage_bot.render.terminal_tests import render_tests

        if reading.function:
            tests = _with_function(tests, reading, checkout, applied)
        return render_tests(triage, tests, reading, build=build, root=root, applied=applied)
    from triage_bot.render.terminal import LastTriage, render_terminal

    last = None
    if saved:
        diffs = diffs_of(test for test in tests if test.path in applied)
        ours = any(diffs.items() & step.items() for step in saved.applied()[-1:])
        last = LastTriage(triage, applied, can_undo=ours)
    ran_with = build if used else None
    return render_terminal(triage, build=build, ran_with=ran_with, saved=last, root=root)


def _with_function(
    tests: list[FailingTest], reading: Reading, checkout: Path | None, applied: frozenset[str]
) -> list[FailingTest]:
    from triage_bot.git.checkout import Checkout
    from triage_bot.render.one_function import only_function

    name = reading.function or ""
    found = []
    for test in tests:
        file = Checkout(checkout).find(test.path) if checkout and test.path else None
        if narrowed := only_function(test, name, file, applied=test.path in applied):
            found.append(narrowed)
    if not found:
        raise TriageError(f"no function {name} changes or fails in these tests")
    return found


def _narrowed(triage: Triage, tests: list[FailingTest]) -> Triage:
    names = {test.name for test in tests}
    causes = (replace(c, tests=tuple(n for n in c.tests if n in names)) for c in triage.causes)
    return Triage(
        tests=tuple(tests),
        causes=tuple(cause for cause in causes if cause.tests),
        compiler=triage.compiler,
        gaps=triage.gaps,
    )


def _of_review(
    review: "DiffReview", whats: Sequence[str], reading: Reading, format: str, checkout: Path | None
) -> str:
    from triage_bot.render.review_terminal import render_review_terminal, render_reviewed_tests

    tests = reviewed_tests(review, whats, checkout) if whats else list(review.tests)
    if name := reading.function:
        tests = [test for test in tests if any(each.name == name for each in test.functions)]
        if not tests:
            raise TriageError(f"no function {name} changes in these tests")
    if format != "text":
        paths = {test.path for test in tests}
        causes = (replace(c, tests=tuple(p for p in c.tests if p in paths)) for c in review.causes)
        chosen = replace(review, tests=tuple(tests), causes=tuple(c for c in causes if c.tests))
        return rendered(chosen, format)
    build = build_for_commands(checkout, None)
    if whats or reading.function:
        return render_reviewed_tests(review, tests, reading, build=build) if tests else ""
    return render_review_terminal(review, reading, build=build)
