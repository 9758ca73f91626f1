"""`triage-bot replay`, and the options and output that `pr` shares with it."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click

from triage_bot import pipeline
from triage_bot.checkout import checkout_or_current
from triage_bot.errors import TriageError
from triage_bot.model import Blame, Triage
from triage_bot.parsers.inputs import read_reports
from triage_bot.parsers.limits import MIB
from triage_bot.parsers.records import Report
from triage_bot.render.comment import render_comment
from triage_bot.render.groups import count
from triage_bot.render.json_report import render_json
from triage_bot.render.patches import DEFAULT_PATCH, PATCH_NAMES, patch_files
from triage_bot.render.terminal import render_terminal

F = TypeVar("F", bound=Callable[..., Any])


def _render_html(triage: Triage) -> str:
    from triage_bot.render.html import render_html  # Jinja2 is slow to import

    return render_html(triage)


_FORMATS: dict[str, Callable[[Triage], str]] = {
    "text": render_terminal,
    "json": render_json,
    "markdown": render_comment,
    "html": _render_html,
}
_FILES = {"triage.json": "json", "comment.md": "markdown", "report.html": "html"}
FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
_OPTIONS = (
    click.option(
        "--format",
        type=click.Choice(list(_FORMATS)),
        default="text",
        help="markdown is the pull request comment.",
    ),
    click.option(
        "--checkout", type=FOLDER, help="The llvm-project tree. Default: the current repository."
    ),
    click.option(
        "--build", type=FOLDER, help="Its build tree: regenerate the checks and verify them."
    ),
    click.option(
        "--base-build", type=FOLDER, help="The base commit's build tree, when there is one."
    ),
    click.option(
        "--patch",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Write the verified fixes here.",
    ),
    click.option("--apply", is_flag=True, help="Apply the verified fixes to the checkout."),
    click.option(
        "--include-suspicious", is_flag=True, help="With --patch or --apply: suspicious fixes too."
    ),
    click.option(
        "--output-dir",
        type=click.Path(file_okay=False, path_type=Path),
        help="Write triage.json, comment.md, report.html and the patches here.",
    ),
    click.option(
        "-j",
        "--jobs",
        type=click.IntRange(1),
        default=os.cpu_count() or 1,
        metavar="N",
        help="Tests at a time. Default: one per core.",
    ),
    click.option(
        "--timeout",
        type=click.IntRange(1),
        default=120,
        show_default=True,
        metavar="SECONDS",
        help="For one run of one test.",
    ),
    click.option(
        "--time-budget",
        type=click.FloatRange(0),
        metavar="SECONDS",
        help="Stop fixing after this long, and report what is done.",
    ),
    click.option(
        "--memory-limit",
        type=click.IntRange(0),
        default=4096,
        show_default=True,
        metavar="MIB",
        help="For one process; 0 for none, as sanitizers need.",
    ),
    click.option(
        "--no-sandbox", is_flag=True, help="Run tests with your own rights. Only for your own tree."
    ),
    click.option("--exit-code", is_flag=True, help="Exit 1 when tests failed."),
)


def triage_options(function: F) -> F:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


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


def run_triage(
    reports: Sequence[Report],
    *,
    blame: Callable[[Triage], Mapping[str, Blame]] | None = None,
    touched: Sequence[str] = (),
    **options: Any,
) -> Triage:
    for option in ("base_build", "patch", "apply"):
        if options[option] and not options["build"]:
            raise click.UsageError(f"--{option.replace('_', '-')} needs --build")
    if options["patch"] and options["apply"]:
        raise click.UsageError("choose one of --patch and --apply")
    if options["patch"] and not options["patch"].parent.is_dir():
        raise click.UsageError(f"--patch: there is no folder {options['patch'].parent}")
    checkout = checkout_or_current(options["checkout"])
    triage = pipeline.diagnose(reports, checkout)
    history = blame(triage) if blame else {}
    if not options["build"]:
        return pipeline.resolve(triage, history=history, touched=touched)
    if not checkout:
        raise TriageError("--build needs a checkout: run inside one, or pass --checkout DIR")
    paths = [test.path for test in triage.tests if test.path]
    if paths and not any((checkout / path).parent.is_dir() for path in paths):
        raise TriageError(f"{checkout} has no {paths[0]}; pass the tested tree as --checkout DIR")

    from triage_bot.repair.diffs import local_changes
    from triage_bot.repair.sandboxed import BuildRepairer
    from triage_bot.sandbox.process import Limits

    touched = touched or local_changes(checkout)
    with _progress_bar() as on_progress:
        repairer = BuildRepairer(
            checkout,
            options["build"],
            options["base_build"],
            jobs=options["jobs"],
            budget_seconds=options["time_budget"],
            sandboxed=not options["no_sandbox"],
            test_seconds=options["timeout"],
            limits=Limits(memory=options["memory_limit"] * MIB),
            touched=touched,
            on_progress=on_progress,
        )
        return pipeline.resolve(triage, repairer=repairer, history=history, touched=touched)


@contextmanager
def _progress_bar() -> Iterator[Callable[[float], None]]:
    if not sys.stderr.isatty():
        yield lambda fraction: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Regenerating and verifying", total=1)
        yield lambda fraction: bar.update(task, completed=fraction)


def emit(triage: Triage, **options: Any) -> int:
    """Prints the triage, writes what was asked for, and gives the exit code."""
    # Printed first, so that a folder that cannot be written loses nothing.
    click.echo(_FORMATS[options["format"]](triage), nl=False)
    if folder := options["output_dir"]:
        folder.mkdir(parents=True, exist_ok=True)
        for name in (DEFAULT_PATCH, *PATCH_NAMES.values()):
            (folder / name).unlink(missing_ok=True)  # an earlier run's would pass for this one's
        files = {name: _FORMATS[kind](triage) for name, kind in _FILES.items()}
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
