"""What `fix`, `replay` and `pr` do with their triage: save it, apply it, print it and write it."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from triage_bot.cli.output import (
    build_for_commands,
    print_result,
    rendered,
    root_if_elsewhere,
    warn_not_saved,
    write_all_formats,
)
from triage_bot.errors import TriageError
from triage_bot.records.json_report import to_json
from triage_bot.records.triage import FailingTest, Triage, diffs_of, join_diffs
from triage_bot.render.groups import count
from triage_bot.render.terminal import LastTriage, render_terminal
from triage_bot.render.text import printable
from triage_bot.worktree.blobs import with_their_fix
from triage_bot.worktree.saved import Saved
from triage_bot.worktree.selection import Selection
from triage_bot.worktree.staleness import newer_source
from triage_bot.worktree.updating import updated
from triage_bot.worktree.writing import write_whole


def finish(triage: Triage, named: Sequence[str] = (), **options: Any) -> int:
    """Gives the exit code. With `named`, the triage is of those tests and folders alone."""
    checkout = options["checkout"]
    saved = _save(triage, named, checkout, options["build"]) if checkout else None
    fixes, _ = Selection(triage, None).fixes(
        (), (), include_suspicious=options["include_suspicious"]
    )
    changed: list[str] = []
    # Applied first, so that the text tells what happened. Whatever fails, the rest is still done:
    # `| head` closes standard output, and a folder that cannot be written must lose nothing.
    try:
        if options["apply"]:
            from triage_bot.cli.apply import apply_and_say  # most runs apply nothing

            changed = apply_and_say(checkout, fixes)
    finally:
        try:
            _print(triage, saved, bool(changed), options)
        finally:
            _write(triage, fixes, options["output_dir"], options["patch"])
    if options["build"]:
        _warn_if_stale(triage, named, checkout, options["build"])
    return int(options["exit_code"] and (triage.failed or not triage.complete))


def _print(triage: Triage, saved: Triage | None, applied: bool, options: Mapping[str, Any]) -> None:
    checkout, format = options["checkout"], options["format"]
    if format != "text":
        print_result(rendered(triage, format), format)
        return
    build = build_for_commands(checkout, options["build"])
    text = render_terminal(
        # `show 3` takes the numbers that the causes have in the saved triage.
        replace(triage, causes=saved.causes) if saved else triage,
        build=build,
        ran_with=options["build"] and build,
        saved=LastTriage(saved, with_their_fix(checkout, saved.tests), applied) if saved else None,
        root=root_if_elsewhere(checkout),
    )
    print_result(text, format)


def _write(
    triage: Triage, fixes: Sequence[FailingTest], folder: Path | None, patch: Path | None
) -> None:
    try:
        if folder:
            write_all_formats(triage, folder)
    finally:
        if patch:
            write_whole(patch, join_diffs(fixes))
            tests = count(len(diffs_of(fixes)), "test")
            click.echo(f"Wrote the fixes for {tests} to {patch}", err=True)


def _save(
    triage: Triage, named: Sequence[str], checkout: Path, build: Path | None
) -> Triage | None:
    saved = Saved(checkout)
    try:
        with saved.locked():
            with contextlib.suppress(TriageError):  # a damaged triage is replaced
                if named and (last := saved.triage()):
                    triage = updated(last, triage, named, checkout)
            saved.keep(to_json(triage), build)
    except OSError as error:
        warn_not_saved(error)
        return None
    return triage


def _warn_if_stale(triage: Triage, named: Sequence[str], checkout: Path, build: Path) -> None:
    paths = [*named, *(test.path for test in triage.tests if test.path)]
    if source := newer_source(checkout, build, paths, triage.tests):
        warning = f"The build in {build} is older than {source}: rebuild, and run this again."
        click.secho(printable(warning), fg="yellow", err=True)
