"""`triage-bot apply`"""

from collections.abc import Iterable
from pathlib import Path

import click

from triage_bot.cli.options import CHECKOUT, FROM
from triage_bot.errors import TriageError
from triage_bot.records.triage import FailingTest, Triage, diffs_of
from triage_bot.render.groups import count
from triage_bot.render.text import printable
from triage_bot.worktree.patching import apply_fixes, undo_fixes
from triage_bot.worktree.saved import Saved, last_triage
from triage_bot.worktree.selection import Selection
from triage_bot.worktree.trees import find_checkout


@click.command("apply")
@click.option("--only", multiple=True, metavar="WHAT", help="Just these. May be repeated.")
@click.option("--skip", multiple=True, metavar="WHAT", help="Not these. May be repeated.")
@click.option("--include-suspicious", is_flag=True, help="Suspicious fixes too.")
@click.option("--undo", is_flag=True, help="Take the last apply back.")
@FROM
@CHECKOUT
def command(
    only: tuple[str, ...],
    skip: tuple[str, ...],
    include_suspicious: bool,
    undo: bool,
    folder: Path | None,
    checkout: Path | None,
) -> None:
    """Apply the last triage's fixes to the checkout. Runs no compiler.

    WHAT is a test's path, a glob, a cause's number, or a verdict. A suspicious fix is applied
    when --only names its test. Wrong code needs --include-suspicious as well.
    """
    if not (checkout := find_checkout(checkout)):
        raise TriageError("apply needs a checkout: run inside one, or pass --checkout DIR")
    if undo:
        changed = undo_fixes(checkout, _chosen_paths(checkout, only, skip))
        click.echo(f"Took back the fixes for {count(len(changed), 'test')} in {checkout}", err=True)
        return
    selection = Selection(last_triage(checkout, folder), checkout)
    fixes, held = selection.fixes(only, skip, include_suspicious=include_suspicious)
    if only and not fixes:
        raise TriageError(_why_held(held) or f"there is no fix for {', '.join(only)}")
    apply_and_say(checkout, fixes)
    if held:
        click.echo(_why_held(held), err=True)


def apply_and_say(checkout: Path, tests: Iterable[FailingTest]) -> list[str]:
    """Gives the paths that it changed."""
    diffs = diffs_of(tests)
    changed = apply_fixes(checkout, diffs)
    already = len(diffs) - len(changed)
    click.echo(
        f"Applied the fixes for {count(len(changed), 'test')} to {checkout}"
        + (f"; {already:,} already had theirs" if already else ""),
        err=True,
    )
    return changed


def _why_held(held: list[FailingTest]) -> str:
    lines = []
    for wrong, what, option in (
        (True, "whose new code is wrong", "--include-suspicious --only TEST"),
        (False, "whose fix is suspicious", "--only TEST"),
    ):
        if names := [Path(t.path or "").name for t in held if t.fix.miscompiled is wrong]:
            shown = printable(", ".join(names[:5])) + (", ..." if names[5:] else "")
            tests = count(len(names), "test")
            lines.append(f"Left out {tests} {what} ({shown}); `apply {option}` takes one.")
    return "\n".join(lines)


def _chosen_paths(checkout: Path, only: tuple[str, ...], skip: tuple[str, ...]) -> set[str]:
    """A later triage may no longer hold the tests that were fixed, and their paths must work."""
    saved = Saved(checkout)
    applied = {path for step in saved.applied() for path in step}
    if not applied or not (only or skip):
        return applied
    last = saved.triage() or Triage()
    unknown = sorted(applied - {test.fixed_path for test in last.tests})
    tests = (*last.tests, *(FailingTest(path, path) for path in unknown))
    selection = Selection(Triage(tests=tests, causes=last.causes), checkout)
    wanted = {test.fixed_path for test in (selection.tests(only) if only else tests)}
    return (applied & wanted) - {test.fixed_path for test in selection.tests(skip)}
