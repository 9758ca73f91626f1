"""`triage-bot pr`."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from triage_bot.cli.finishing import finish
from triage_bot.cli.options import triage_options
from triage_bot.cli.pulls import SAID, check_postable, parse_pull
from triage_bot.cli.running import run_triage
from triage_bot.errors import TriageError
from triage_bot.forge.client import connect, require_credentials
from triage_bot.forge.publish import Publisher
from triage_bot.forge.results import read_results
from triage_bot.forge.run_files import RunFiles
from triage_bot.forge.runs import get_pull, latest_run, touched_files
from triage_bot.settings import load_settings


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
    repository, number = parse_pull(pull_request, settings)
    if post:
        require_credentials(settings)
    with connect(settings, repository) as forge, TemporaryDirectory() as folder:
        pull = get_pull(forge, number)
        if post:
            check_postable(pull, settings, options["build"] and options["checkout"])
        run = latest_run(forge, pull)
        if not run:
            raise TriageError(f"{settings.workflow} has no finished run for {pull.head_sha[:12]}")
        results = read_results(RunFiles(forge, run, Path(folder)), number)
        touched = touched_files(forge, number)
    if not results.reports and not run.green:
        hint = "" if forge.token else "; set TRIAGE_GITHUB_TOKEN to download them"
        raise TriageError(f"no test results could be read from {run.url}{hint}")
    triage = results.qualify(run_triage(lambda: results.reports, touched=touched, **options))
    exit_code = finish(triage, **options)
    if post:
        with connect(settings, repository) as forge:
            click.echo(SAID[Publisher(forge, pull, run, asked=True).triage(triage)], err=True)
    return exit_code
