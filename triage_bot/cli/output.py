"""Prints a triage or a review in the format that was asked for, or writes all formats to a folder.

Each format's code is imported when it is used, so that `show` starts quickly.
"""

import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from triage_bot.records.json_report import review_to_json, to_json
from triage_bot.records.triage import Triage
from triage_bot.worktree.saved import REVIEW_FILE, TRIAGE_FILE
from triage_bot.worktree.trees import find_builds

if TYPE_CHECKING:  # `show` and `apply` start sooner without it
    from triage_bot.records.review import DiffReview


def rendered(
    result: "Triage | DiffReview",
    format: str,
    *,
    beside_patches: bool = False,
    commit: str | None = None,
    source_url: str | None = None,
) -> str:
    """In any format but text. `commit` and `source_url` are those of a reviewed pull request."""
    if isinstance(result, Triage):
        if format == "html":
            from triage_bot.render.html import render_html

            return render_html(result, patches_at="" if beside_patches else None)
        if format == "markdown":
            from triage_bot.render.comment import render_comment

            return render_comment(result)
        return to_json(result)
    if format == "html":
        from triage_bot.render.review_html import render_review_html

        return render_review_html(result, source_url=source_url)
    if format == "markdown":
        from triage_bot.render.review_comment import render_review_comment

        return render_review_comment(result, commit=commit, source_url=source_url)
    return review_to_json(result)


def print_result(text: str, format: str, *, paged: bool = False) -> None:
    """Only text follows the terminal's encoding: the other formats are UTF-8 by definition."""
    if format != "text":
        click.echo(text.encode(errors="replace"), nl=False)
    elif paged and sys.stdout.isatty() and text.count("\n") >= shutil.get_terminal_size().lines:
        click.echo_via_pager(text.removesuffix("\n"), color=True)
    else:
        click.echo(text, nl=False)


def write_all_formats(result: "Triage | DiffReview", folder: Path, **links: Any) -> None:
    from triage_bot.worktree import output_folder

    formats = {
        TRIAGE_FILE if isinstance(result, Triage) else REVIEW_FILE: "json",
        output_folder.COMMENT_FILE: "markdown",
        output_folder.PAGE_FILE: "html",
    }
    files = {name: rendered(result, f, beside_patches=True, **links) for name, f in formats.items()}
    if isinstance(result, Triage):
        files |= output_folder.attachments(result)
    for moved in output_folder.write_folder(folder, files):
        click.echo(f"Kept a file that triage-bot did not write as {moved}", err=True)


def warn_not_saved(error: OSError) -> None:
    """A CI job's home may be read-only, and it has no use for `show`."""
    click.echo(f"Not saved for `show` and `apply`: {error.filename}: {error.strerror}", err=True)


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
