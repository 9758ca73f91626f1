"""Prints a triage, and writes or applies what the options ask for."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from triage_bot.records.json_report import to_json
from triage_bot.records.triage import FailingTest, Triage, join_diffs
from triage_bot.render.comment import render_comment
from triage_bot.render.groups import count
from triage_bot.render.patches import PATCHES, patch_files
from triage_bot.render.terminal import render_terminal
from triage_bot.worktree.saved import TRIAGE_FILE, Saved
from triage_bot.worktree.selection import Selection
from triage_bot.worktree.trees import find_builds
from triage_bot.worktree.writing import write_whole

FORMATS = ("text", "json", "markdown", "html")
_FILES = {TRIAGE_FILE: "json", "comment.md": "markdown", "report.html": "html"}


def rendered(triage: Triage, format: str, *, beside_patches: bool = False, **terminal: Any) -> str:
    if format == "text":
        return render_terminal(triage, **terminal)
    if format == "html":
        from triage_bot.render.html import render_html  # Jinja2 is slow to import

        return render_html(triage, patches_at="" if beside_patches else None)
    return to_json(triage) if format == "json" else render_comment(triage)


def build_for_commands(checkout: Path | None, build: Path | None) -> str:
    """The build's path, for commands that are run from the repository's root."""
    builds = [build] if build else find_builds(checkout) if checkout else []
    if len(builds) != 1:
        return "build"
    inside = checkout and builds[0].is_relative_to(checkout)
    return str(builds[0].relative_to(checkout or "") if inside else builds[0])


def root_if_elsewhere(checkout: Path | None) -> str | None:
    """Printed commands name files from the checkout's root."""
    return str(checkout) if checkout and checkout != Path.cwd() else None


def print_result(text: str, format: str) -> None:
    """Only text follows the terminal's encoding: the other formats are UTF-8 by definition."""
    click.echo(text if format == "text" else text.encode(errors="replace"), nl=False)


def emit(triage: Triage, **options: Any) -> int:
    """Prints the triage, writes what was asked for, and gives the exit code."""
    checkout, format = options["checkout"], options["format"]
    as_json = to_json(triage) if checkout or format == "json" else ""
    saved = bool(checkout) and _save(as_json, checkout, options["build"])
    build = build_for_commands(checkout, options["build"])
    terminal = {
        "build": build,
        "saved": saved,
        "applied": options["apply"],
        "root": root_if_elsewhere(checkout),
    }
    text = as_json if format == "json" else rendered(triage, format, **terminal)
    # Printed first, so that a folder that cannot be written loses nothing.
    try:
        print_result(text, format)
    finally:  # `| head` closes standard output, and the rest is still wanted
        if options["output_dir"]:
            _write_folder(triage, options["output_dir"])
        fixes, _ = Selection(triage, None).fixes(
            (), (), include_suspicious=options["include_suspicious"]
        )
        if options["patch"]:
            write_whole(options["patch"], join_diffs(fixes))
            tests = count(len({test.path for test in fixes}), "test")
            click.echo(f"Wrote the fixes for {tests} to {options['patch']}", err=True)
        elif options["apply"]:
            apply_and_say(checkout, fixes)
    return int(options["exit_code"] and (triage.failed or not triage.complete))


def apply_and_say(checkout: Path, tests: Iterable[FailingTest]) -> None:
    from triage_bot.worktree.patching import apply_fixes  # most runs apply nothing

    diffs = {t.fixed_path: t.fix.diff for t in tests if t.fixed_path and t.fix.diff}
    changed = apply_fixes(checkout, diffs)
    already = len(diffs) - len(changed)
    click.echo(
        f"Applied the fixes for {count(len(changed), 'test')} to {checkout}"
        + (f"; {already:,} already had theirs" if already else ""),
        err=True,
    )


def _save(as_json: str, checkout: Path, build: Path | None) -> bool:
    try:
        Saved(checkout).keep(as_json, build)
    except OSError as error:  # a CI job's home may be read-only, and it has no use for `show`
        click.echo(
            f"Not saved for `show` and `apply`: {error.filename}: {error.strerror}", err=True
        )
        return False
    return True


def _write_folder(triage: Triage, folder: Path) -> None:
    files = {name: rendered(triage, format, beside_patches=True) for name, format in _FILES.items()}
    folder.mkdir(parents=True, exist_ok=True)
    for name in (*_FILES, *PATCHES):
        (folder / name).unlink(missing_ok=True)  # an earlier run's would pass for this one's
    for earlier in (*folder.glob("reduced-[0-9]*.ll"), *folder.glob("reduced-[0-9]*.mir")):
        earlier.unlink()
    for name, text in (files | patch_files(triage) | _reduced_inputs(triage)).items():
        write_whole(folder / name, text)


def _reduced_inputs(triage: Triage) -> dict[str, str]:
    """By the cause's number, each with a RUN line that shows the crash."""
    files = {}
    for number, cause in enumerate(triage.causes, 1):
        if reduced := cause.reduced:
            suffix, marker = ("mir", "#") if "-x=mir" in reduced.command.split() else ("ll", ";")
            run = f"{marker} RUN: {reduced.command.removeprefix('build/bin/')} < %s"
            files[f"reduced-{number}.{suffix}"] = f"{run}\n{reduced.text}"
    return files
