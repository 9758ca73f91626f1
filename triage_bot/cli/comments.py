"""The Action's last step: prints the `comments` file that LLVM's issue-write workflow posts.

Only action.yml runs it, as `python -m triage_bot.cli.comments`, so it is no public command.
"""

import json
from dataclasses import replace
from pathlib import Path

import click

from triage_bot.errors import TriageError
from triage_bot.forge.client import connect
from triage_bot.forge.publish import issue_write_comments
from triage_bot.json_report import from_json
from triage_bot.model import Compiler
from triage_bot.settings import load_settings


@click.command()
@click.argument("triage_json", type=click.Path(path_type=Path))
@click.option("--repo", required=True)
@click.option("--pr", type=int, required=True)
@click.option("--commit", required=True, help="The pull request's head.")
@click.option("--report-url")
def command(triage_json: Path, repo: str, pr: int, commit: str, report_url: str | None) -> None:
    triage = None
    if triage_json.exists():
        triage = from_json(triage_json.read_bytes())
        if triage.compiler is Compiler.LOCAL:
            triage = replace(triage, compiler=Compiler.CI)
    try:
        with connect(load_settings(), repo) as forge:
            comments = issue_write_comments(forge, pr, commit, triage, report_url or None)
    except TriageError as error:
        raise click.ClickException(str(error)) from None
    click.echo(json.dumps(comments))


if __name__ == "__main__":
    command()
