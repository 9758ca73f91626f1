"""`triage-bot review`"""

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
import regex

from triage_bot.cli.options import CHECKOUT, FOLDER, FORMAT, NEW_FOLDER, RUNNING
from triage_bot.cli.output import build_for_commands, print_result
from triage_bot.cli.running import alive_tv, exit_on_signals, run_options, within_budget
from triage_bot.errors import TriageError
from triage_bot.git.ranges import Changes, changes_between, resolve_range
from triage_bot.records.json_report import review_to_json
from triage_bot.records.review import DiffReview
from triage_bot.render.review_comment import render_review_comment
from triage_bot.render.review_summary import worth_a_comment
from triage_bot.render.review_terminal import render_review_terminal
from triage_bot.worktree.trees import find_checkout
from triage_bot.worktree.writing import write_whole

_FILES = {"review.json": "json", "comment.md": "markdown", "report.html": "html"}
# 93575, #93575 or a URL. Seven digits or more are the start of a commit's hash.
_PULL = regex.compile(r"[0-9]{1,6}|#[0-9]++|https?://.*")


@click.command("review")
@click.argument("what", required=False, metavar="[RANGE|NUMBER|URL]")
@FORMAT
@CHECKOUT
@click.option("--build", type=FOLDER, help="The change's build tree: check machine code too.")
@click.option(
    "--output-dir", type=NEW_FOLDER, help="Write review.json, comment.md and report.html here."
)
@RUNNING
@click.option(
    "--exit-code",
    is_flag=True,
    help="Exit 1 for wrong or worse code, lost coverage, or if incomplete.",
)
@click.option("--post", is_flag=True, help="Post or update the comment on the pull request.")
def command(what: str | None, post: bool, **options: Any) -> int:
    """Review the tests that a change has already regenerated. Needs no compiler.

    RANGE is A..B, A...B or A, as git diff reads them. The default is the work tree against its
    merge base with main. NUMBER or URL is a pull request's.
    """
    options["checkout"] = checkout = find_checkout(options["checkout"], options["build"])
    of_pull = what is not None and _PULL.fullmatch(what)
    if post and not of_pull:
        raise click.UsageError("--post needs a pull request's number or URL")
    if not checkout and (options["build"] or not of_pull):
        raise TriageError("review needs a checkout: run inside one, or pass --checkout DIR")
    if what and of_pull:
        review = _of_pull_request(what, post, options)
    else:
        assert checkout
        review = _reviewed(changes_between(checkout, *resolve_range(checkout, what)), options)
        _emit(review, options)
    return int(options["exit_code"] and (worth_a_comment(review) or not review.complete))


def _of_pull_request(text: str, post: bool, options: dict[str, Any]) -> DiffReview:
    # PyGithub is slow to import, and a range needs none of it.
    from triage_bot.cli.pulls import SAID, check_postable, parse_pull
    from triage_bot.forge.client import connect, require_credentials
    from triage_bot.forge.publish_review import publish_review, source_url
    from triage_bot.forge.pull_changes import pull_changes
    from triage_bot.forge.runs import get_pull
    from triage_bot.settings import load_settings

    logging.basicConfig(format="triage-bot: %(message)s")
    settings = load_settings()
    repository, number = parse_pull(text, settings)
    if post:
        require_credentials(settings)
    with connect(settings, repository) as forge:
        pull = get_pull(forge, number)
        if post:
            check_postable(pull, settings, options["build"] and options["checkout"])
        found, source = pull_changes(forge, pull), source_url(forge, pull)
    review = _reviewed(found, options)
    _emit(review, options, pull.head_sha, source)
    if post:
        with connect(settings, repository) as forge:
            click.echo(SAID[publish_review(forge, pull, review, asked=True)], err=True)
    return review


def _reviewed(found: Changes, options: dict[str, Any]) -> DiffReview:
    return within_budget(lambda: _review(found, options), options)


def _review(found: Changes, options: dict[str, Any]) -> DiffReview:
    from triage_bot.review_pipeline import review_changes
    from triage_bot.sandbox.runner import open_runner
    from triage_bot.semantics.check import Options

    with exit_on_signals(), ExitStack() as stack:
        runner = options["build"] and stack.enter_context(
            open_runner(options["checkout"], options["build"], run_options(options))
        )
        checking = Options(jobs=options["jobs"], alive_tv=alive_tv(options))
        behaviour = None if options["no_semantics"] else checking
        seconds = options["time_budget"]
        return review_changes(found, runner=runner, behaviour=behaviour, seconds=seconds)


def _emit(
    review: DiffReview, options: dict[str, Any], commit: str | None = None, url: str | None = None
) -> None:
    def rendered(format: str) -> str:
        if format == "json":
            return review_to_json(review)
        if format == "markdown":
            return render_review_comment(review, commit=commit, source_url=url)
        if format == "text":
            build = build_for_commands(options["checkout"], options["build"])
            return render_review_terminal(review, build=build)
        from triage_bot.render.review_html import render_review_html  # Jinja2 is slow to import

        return render_review_html(review, source_url=url)

    try:
        print_result(rendered(options["format"]), options["format"])
    finally:
        if folder := options["output_dir"]:
            folder.mkdir(parents=True, exist_ok=True)
            for name, format in _FILES.items():
                write_whole(Path(folder, name), rendered(format))
