"""The Action's steps beyond `replay`. Only action.yml runs them, so they are no public commands.

`triage` and `review` each write a part. `comment` makes one comment of the parts of all jobs.
PyGithub is slow to import, and `triage` needs none of it.
"""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage_bot.errors import TriageError
from triage_bot.forge import advisor
from triage_bot.parsers.records import Report, ReportError
from triage_bot.records.json_report import document, from_json, read_document
from triage_bot.records.leg import Leg
from triage_bot.records.triage import Compiler, Triage

if TYPE_CHECKING:
    from triage_bot.forge.client import Forge

_PATH = click.Path(path_type=Path)
_PARTS = click.option("--parts", type=_PATH, required=True, help="The folder of the parts.")
_FOLDER = click.option("--folder", type=_PATH, required=True, help="The report's.")
_PR = click.option("--pr", type=int, required=True)
_COMMIT = click.option("--commit", required=True, help="The pull request's head.")
_REVIEW_SECONDS = 600
_REVIEW_PART = "part-review.json"
_ADVISOR_SCRIPT = ".ci/premerge_advisor_explain.py"


@click.group()
def action() -> None:
    pass


@action.command()
@click.argument("advice", nargs=-1, type=_PATH)
@_PARTS
@_FOLDER
@click.option("--checkout", type=_PATH, required=True)
@click.option("--leg", required=True, help="The runner's system and processor.")
@click.option("--job", required=True, help="Tells apart the jobs on one kind of runner.")
@click.option("--status", required=True, help="The job's, so far.")
@click.option("--artifact-url")
def triage(
    advice: Iterable[Path],
    parts: Path,
    folder: Path,
    checkout: Path,
    leg: str,
    job: str,
    status: str,
    artifact_url: str,
) -> None:
    """Writes the part for what `replay` found. ADVICE are the advisor's comment files."""
    passed, saved = status == "success", folder / "triage.json"
    found = from_json(saved.read_bytes()) if saved.exists() else Triage() if passed else None
    if found and found.compiler is Compiler.LOCAL:
        found = replace(found, compiler=Compiler.CI)
    reports = list(_advice(advice))
    part = Leg(
        name=leg,
        passed=passed,
        triage=found,
        artifact_url=artifact_url or None,
        has_advisor=(checkout / _ADVISOR_SCRIPT).exists(),
        advised=bool(reports),
        already_failing=tuple(sorted(advisor.already_failing(reports))),
    )
    _write_part(parts / f"part-leg {leg} {job}.json", part)


@action.command()
@_PARTS
@_FOLDER
@_PR
@_COMMIT
@click.option("--summary", type=_PATH, required=True, help="The job's summary, to add to.")
@click.option("--llc", default="", help="Assembles check lines, which then run in the sandbox.")
def review(parts: Path, folder: Path, pr: int, commit: str, summary: Path, llc: str) -> None:
    """Reviews the pull request's tests, and writes the report and the part."""
    from triage_bot.cli.review import stopped_review
    from triage_bot.forge.publish_review import ReviewPart, review_text, source_url
    from triage_bot.forge.pull_changes import pull_changes
    from triage_bot.forge.runs import get_pull
    from triage_bot.render.review_html import render_review_html
    from triage_bot.review_pipeline import review_changes
    from triage_bot.sandbox.capped import PastCap, run_capped, with_grace
    from triage_bot.semantics.check import Options

    program = Path(found_at) if (found_at := shutil.which(llc)) else None
    if llc and not program:
        raise click.ClickException(f"the input `llc` names no program: {llc}")
    with _connected() as forge:
        # Should the head have moved on, this still reviews the commit that the job is for.
        pull = replace(get_pull(forge, pr), head_sha=commit)
        changes, behaviour = pull_changes(forge, pull), Options(jobs=os.cpu_count() or 1)
        work = partial(
            review_changes, changes, llc=program, behaviour=behaviour, seconds=_REVIEW_SECONDS
        )
        try:
            found = run_capped(work, with_grace(_REVIEW_SECONDS), start="fork")
        except PastCap as past:  # or the comment would keep an older commit's review
            found = stopped_review(changes, past)
        subject = f"{forge.name}#{pr} at {commit[:12]}"
        page = render_review_html(found, subject=subject, source_url=source_url(forge, pull))
        text = review_text(forge, pull, found)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "review.html").write_bytes(page.encode(errors="replace"))
    with summary.open("ab") as file:
        file.write(text.encode())
    _write_part(parts / _REVIEW_PART, ReviewPart.of(found, text, commit, asked=False))


@action.command()
@_PARTS
@_PR
@_COMMIT
@click.option("--output", type=_PATH, required=True, help="The file for issue-write.")
def comment(parts: Path, pr: int, commit: str, output: Path) -> None:
    """Writes the comment that the parts make together."""
    from triage_bot.forge.issue_write import issue_write_comments
    from triage_bot.forge.legs import put_legs
    from triage_bot.forge.publish_review import ReviewPart
    from triage_bot.forge.runs import touched_files

    legs = [read_document(Leg, file.read_bytes()) for file in sorted(parts.glob("part-leg *"))]
    with _connected() as forge:
        rewrites = put_legs(legs, commit, cache(partial(touched_files, forge, pr)))
        if (parts / _REVIEW_PART).exists():
            rewrites.append(read_document(ReviewPart, (parts / _REVIEW_PART).read_bytes()).rewrite)
        output.write_text(json.dumps(issue_write_comments(forge, pr, commit, rewrites)))


@contextmanager
def _connected() -> Iterator["Forge"]:
    from triage_bot.forge.client import connect
    from triage_bot.settings import load_settings

    try:
        with connect(load_settings(), os.environ["GITHUB_REPOSITORY"]) as forge:
            yield forge
    except TriageError as error:
        raise click.ClickException(str(error)) from None


def _advice(files: Iterable[Path]) -> Iterator[Report]:
    for file in files:
        try:
            yield from advisor.read_comments_file(file.read_bytes())
        except (OSError, ReportError) as error:
            click.echo(f"triage-bot: not using {file}: {error}", err=True)


def _write_part(file: Path, part: object) -> None:
    """Prints the step's output."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(document(vars(part)).encode())
    click.echo(f"part={file}")


if __name__ == "__main__":
    action()
