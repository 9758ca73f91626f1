"""The Action's steps beyond `replay`. Only action.yml runs them, so they are no public commands."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import click

from triage_bot.errors import TriageError
from triage_bot.forge import advisor
from triage_bot.forge.client import Forge, connect
from triage_bot.forge.comment_parts import TRIAGE_BYTES
from triage_bot.forge.comments import Rewrite
from triage_bot.forge.issue_write import issue_write_comments
from triage_bot.forge.legs import FailingLeg, read_legs, shared_comment, write_legs
from triage_bot.forge.publish import (
    NO_FAILING_TEST,
    UNREADABLE,
    blames_author,
    no_triage,
    put_triage,
)
from triage_bot.forge.publish_review import put_review, review_text, source_url
from triage_bot.forge.pull_changes import pull_changes
from triage_bot.forge.runs import get_pull
from triage_bot.parsers.records import ReportError, name_key
from triage_bot.records.json_report import from_json
from triage_bot.records.triage import Compiler, Fix, Origin, Triage
from triage_bot.render.comment import render_comment
from triage_bot.render.review_html import render_review_html
from triage_bot.review_pipeline import review_changes
from triage_bot.semantics.check import Options
from triage_bot.settings import load_settings

_PATH = click.Path(path_type=Path)
_BEHAVIOUR_SECONDS = 600  # what is left then is called unchecked
_LEGS_FILE = "triage-bot-legs.json"  # issue-write reads only files named `comments…`
_EXPLAINED = "premerge's advisor finds that it was failing already"


@click.group()
@click.option("--repo", required=True)
@click.option("--pr", type=int, required=True)
@click.option("--commit", required=True, help="The pull request's head.")
@click.option("--folder", type=_PATH, required=True, help="For the report.")
@click.option("--comments", type=_PATH, required=True, help="The folder for issue-write.")
@click.pass_context
def action(
    context: click.Context, repo: str, pr: int, commit: str, folder: Path, comments: Path
) -> None:
    comments.mkdir(parents=True, exist_ok=True)
    context.obj = _Job(repo, pr, commit, folder, comments)


@dataclass(frozen=True)
class _Job:
    repo: str
    pr: int
    commit: str
    folder: Path
    comments: Path

    @contextmanager
    def connected(self) -> Iterator[Forge]:
        try:
            with connect(load_settings(), self.repo) as forge:
                yield forge
        except TriageError as error:
            raise click.ClickException(str(error)) from None

    def write_comments(self, forge: Forge, rewrite: Rewrite, *, overwrite: bool) -> None:
        """Prints the step's outputs. `overwrite` replaces what another leg has uploaded."""
        comments = issue_write_comments(forge, self.pr, self.commit, rewrite)
        (self.comments / "comments-triage-bot").write_text(json.dumps(comments))
        upload = bool(comments) or overwrite
        click.echo(f"upload={json.dumps(upload)}\noverwrite={json.dumps(overwrite)}")


@action.command()
@click.argument("advice", nargs=-1, type=_PATH)
@click.option("--leg", required=True, help="The runner's system and processor.")
@click.option("--status", required=True, help="The job's, so far.")
@click.option("--artifact-url")
@click.pass_obj
def triage(job: _Job, advice: Iterable[Path], leg: str, status: str, artifact_url: str) -> None:
    """Writes the comment for what `replay` found. ADVICE are the advisor's comment files."""
    passed, saved = status == "success", job.folder / "triage.json"
    earlier = read_legs(job.comments / _LEGS_FILE)
    failing = [each for each in earlier if each.name != leg]  # this one may be run again
    text = no_triage(job.commit, UNREADABLE)
    if passed or saved.exists():
        found = from_json(saved.read_bytes()) if saved.exists() else Triage()
        # A job passes in spite of failures only if the advisor has explained every one.
        explained = {name_key(test.name) for test in found.tests} if passed else _marked(advice)
        found = _excused(found, explained)
        if found.compiler is Compiler.LOCAL:
            found = replace(found, compiler=Compiler.CI)
        if passed or found.failed:
            text = render_comment(
                found, commit=job.commit, artifact_url=artifact_url or None, max_bytes=TRIAGE_BYTES
            )
        else:
            text = no_triage(job.commit, NO_FAILING_TEST)
        if blames_author(found) and not passed:
            failing.append(FailingLeg.of(leg, found, text, artifact_url or None))
    if failing:
        leg, text = shared_comment(failing)
    write_legs(job.comments / _LEGS_FILE, failing)
    with job.connected() as forge:
        rewrite = put_triage(text, news=bool(failing), leg=leg)
        job.write_comments(forge, rewrite, overwrite=failing != earlier)


@action.command()
@click.option("--summary", type=_PATH, required=True, help="The job's summary, to add to.")
@click.pass_obj
def review(job: _Job, summary: Path) -> None:
    """Reviews the pull request's tests, and writes the report and the comment."""
    with job.connected() as forge:
        # Should the head have moved on, this still reviews the commit that the job is for.
        pull = replace(get_pull(forge, job.pr), head_sha=job.commit)
        behaviour = Options(jobs=os.cpu_count() or 1, seconds=_BEHAVIOUR_SECONDS)
        found = review_changes(pull_changes(forge, pull), behaviour=behaviour)
        subject = f"{job.repo}#{job.pr} at {job.commit[:12]}"
        page = render_review_html(found, subject=subject, source_url=source_url(forge, pull))
        job.folder.mkdir(parents=True, exist_ok=True)
        (job.folder / "review.html").write_bytes(page.encode())
        text = review_text(forge, pull, found)
        with summary.open("ab") as file:
            file.write(text.encode())
        rewrite = put_review(found, text, job.commit, asked=False)
        job.write_comments(forge, rewrite, overwrite=True)


def _marked(files: Iterable[Path]) -> set[str]:
    marked = set()
    for file in files:
        try:
            marked |= advisor.already_failing(advisor.read_comments_file(file.read_bytes()))
        except (OSError, ReportError) as error:
            click.echo(f"triage-bot: not using {file}: {error}", err=True)
    return marked


def _excused(triage: Triage, keys: set[str]) -> Triage:
    tests = tuple(
        replace(test, origin=Origin.PRE_EXISTING, origin_evidence=_EXPLAINED, fix=Fix())
        if name_key(test.name) in keys
        else test
        for test in triage.tests
    )
    return replace(triage, tests=tests)


if __name__ == "__main__":
    action()
