"""Prints a triage, and writes or applies what the options ask for."""

from collections.abc import Callable
from typing import Any

import click

from triage_bot.checkout import checkout_or_current
from triage_bot.json_report import to_json
from triage_bot.model import Triage
from triage_bot.render.comment import render_comment
from triage_bot.render.groups import count
from triage_bot.render.patches import DEFAULT_PATCH, PATCH_NAMES, patch_files
from triage_bot.render.terminal import render_terminal


def _render_html(triage: Triage) -> str:
    from triage_bot.render.html import render_html  # Jinja2 is slow to import

    return render_html(triage)


FORMATS: dict[str, Callable[[Triage], str]] = {
    "text": render_terminal,
    "json": to_json,
    "markdown": render_comment,
    "html": _render_html,
}
_FILES = {"triage.json": "json", "comment.md": "markdown", "report.html": "html"}


def emit(triage: Triage, **options: Any) -> int:
    """Prints the triage, writes what was asked for, and gives the exit code."""
    # Printed first, so that a folder that cannot be written loses nothing.
    click.echo(FORMATS[options["format"]](triage), nl=False)
    if folder := options["output_dir"]:
        folder.mkdir(parents=True, exist_ok=True)
        for name in (DEFAULT_PATCH, *PATCH_NAMES.values()):
            (folder / name).unlink(missing_ok=True)  # an earlier run's would pass for this one's
        files = {name: FORMATS[kind](triage) for name, kind in _FILES.items()}
        for name, text in (files | patch_files(triage)).items():
            (folder / name).write_bytes(text.encode())
    patch = triage.patch(include_suspicious=options["include_suspicious"])
    fixes = count(f"\n{patch}".count("\ndiff --git "), "test")
    if options["patch"]:
        options["patch"].write_bytes(patch.encode())
        click.echo(f"Wrote the fixes for {fixes} to {options['patch']}", err=True)
    elif options["apply"] and (checkout := checkout_or_current(options["checkout"])):
        from triage_bot.repair.diffs import apply_patch

        if patch:
            apply_patch(patch, checkout)
        click.echo(f"Applied the fixes for {fixes} to {checkout}", err=True)
    elif patch and not folder:
        click.echo(f"Pass --apply or --patch FILE to get the fixes for {fixes}", err=True)
    return int(options["exit_code"] and triage.failed)
