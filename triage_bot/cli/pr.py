"""`triage-bot pr`."""

import logging
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import regex

from triage_bot.checkout import checkout_or_current
from triage_bot.cli.options import triage_options
from triage_bot.cli.output import emit
from triage_bot.cli.running import run_triage
from triage_bot.errors import TriageError
from triage_bot.forge.client import connect, require_credentials
from triage_bot.forge.comments import Outcome
from triage_bot.forge.publish import Publisher
from triage_bot.forge.results import RunFiles
from triage_bot.forge.runs import Pull, get_pull, latest_run, touched_files
from triage_bot.settings import Settings, load_settings

_DEFAULT_REPOSITORY = "llvm/llvm-project"
_PULL = regex.compile(r"(?:https?://[^/]++/([\w.-]++/[\w.-]++)/pull/|#)?([0-9]{1,10})(?:[/?#].*)?")
_SAID = {
    Outcome.CREATED: "Posted the comment",
    Outcome.EDITED: "Edited the comment",
    Outcome.UNCHANGED: "The comment is up to date",
    Outcome.SILENT: "Not posted: nothing fails",
    Outcome.STALE: "Not posted: the pull request has moved on",
    Outcome.DRY_RUN: "Not posted: TRIAGE_DRY_RUN is set",
}


@click.command("pr")
@click.argument("pull_request", metavar="NUMBER|URL")
@triage_options
@click.option("--post", is_flag=True, help="Post or update the comment on the pull request.")
def command(pull_request: str, post: bool, **options: Any) -> int:
    """Download a pull request's latest results, and triage them as replay does.

    A number is one of the first of TRIAGE_REPOSITORIES, or else of llvm/llvm-project. GitHub
    gives artifacts and logs only to those who sign in: set TRIAGE_GITHUB_TOKEN.
    """
    logging.basicConfig(format="triage-bot: %(message)s")
    settings = load_settings()
    repository, number = _parse(pull_request, settings)
    if post:
        require_credentials(settings)
    with connect(settings, repository) as forge, TemporaryDirectory() as folder:
        pull = get_pull(forge, number)
        if post:
            _check_postable(pull, settings, options)
        run = latest_run(forge, pull)
        if not run:
            raise TriageError(f"{settings.workflow} has no finished run for {pull.head_sha[:12]}")
        results = RunFiles(forge, run, Path(folder)).results(number)
        touched = touched_files(forge, number)
    if not results.reports and not run.green:
        hint = "" if forge.token else "; set TRIAGE_GITHUB_TOKEN to download them"
        raise TriageError(f"no test results could be read from {run.url}{hint}")
    triage = results.qualify(run_triage(results.reports, touched=touched, **options))
    exit_code = emit(triage, **options)
    if post:
        with connect(settings, repository) as forge:
            click.echo(_SAID[Publisher(forge, pull, run, asked=True).triage(triage)], err=True)
    return exit_code


def _parse(text: str, settings: Settings) -> tuple[str, int]:
    match = _PULL.fullmatch(text)
    if not match:
        raise click.BadParameter(f"{text!r} is no pull request's number or URL")
    return match[1] or next(iter(settings.repositories), _DEFAULT_REPOSITORY), int(match[2])


def _check_postable(pull: Pull, settings: Settings, options: dict[str, Any]) -> None:
    if not pull.wants_comment(settings):
        why = f"has the label {settings.opt_out_label}" if pull.open else "is closed"
        raise TriageError(f"--post: pull request {pull.number} {why}")
    checkout = checkout_or_current(options["checkout"])
    if options["build"] and checkout:
        # A fix verified on another tree would be posted as verified for this one.
        holds = ["git", "merge-base", "--is-ancestor", pull.head_sha, "HEAD"]
        if subprocess.run(holds, cwd=checkout, capture_output=True).returncode:
            raise TriageError(f"--post: {checkout} does not hold the head, {pull.head_sha[:12]}")
