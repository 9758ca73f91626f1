"""`triage-bot review`"""

import logging
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import regex

from triage_bot.cli.options import CHECKOUT, FOLDER, FORMAT, FULL, NEW_FOLDER, RUNNING
from triage_bot.cli.output import (
    build_for_commands,
    print_result,
    rendered,
    warn_not_saved,
    write_all_formats,
)
from triage_bot.cli.running import alive_tv, exit_on_signals, run_options, within_budget
from triage_bot.errors import TriageError
from triage_bot.git.ranges import Changes, changes_between, resolve_range
from triage_bot.records.review import DiffReview
from triage_bot.render.review_summary import worth_a_comment
from triage_bot.render.review_terminal import render_review_terminal
from triage_bot.render.terminal_diffs import Reading
from triage_bot.worktree.saved import Saved
from triage_bot.worktree.selection import from_root, matches
from triage_bot.worktree.trees import find_checkout

if TYPE_CHECKING:
    from triage_bot.sandbox.capped import PastCap

# 93575, #93575 or a URL. Seven digits or more are the start of a commit's hash.
_PULL = regex.compile(r"[0-9]{1,6}|#[0-9]++|https?://.*")
# `add.ll` or `X86/add*`, but not `v1.2` or `main..topic`
_TEST_NAME = regex.compile(r"(?!.*\.\.).*(?:\*.*|\.[A-Za-z]\w*+)")


@click.command("review")
@click.argument("words", nargs=-1, metavar="[RANGE|NUMBER|URL] [PATH...]")
@FULL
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
def command(words: tuple[str, ...], post: bool, **options: Any) -> int:
    """Review the tests that a change has already regenerated. Needs no compiler.

    RANGE is A..B, A...B or A, as git diff reads them. The default is the work tree against its
    merge base with main. NUMBER or URL is a pull request's. With PATH, only those tests or folders.
    """
    options["checkout"] = checkout = find_checkout(options["checkout"], options["build"])
    what, options["paths"] = _range_and_paths(words, checkout)
    of_pull = what is not None and _PULL.fullmatch(what)
    if post and options["paths"]:
        raise click.UsageError("--post is for the whole pull request: give no PATH")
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


def _range_and_paths(words: tuple[str, ...], checkout: Path | None) -> tuple[str | None, list[str]]:
    """The first word is a range, unless it names no commit and is a path or looks like one."""
    what = words[0] if words else None
    if what and checkout and not _PULL.fullmatch(what):
        try:
            resolve_range(checkout, what)
        except TriageError:
            exists = Path(what).exists() or (checkout / what).exists()
            if not exists and not _TEST_NAME.fullmatch(what):
                raise
            what = None
    return what, [from_root(word, checkout) for word in words[bool(what) :]]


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


def _only(found: Changes, patterns: list[str]) -> Changes:
    """A test that was renamed goes by both its paths."""

    def chosen(path: str, among: list[str] = patterns) -> bool:
        return any(matches(each, p) for each in (path, found.renamed.get(path, "")) for p in among)

    paths = [*(change.path for change in found.changes), *found.too_large]
    for pattern in patterns:
        if not any(chosen(path, [pattern]) for path in paths):
            raise TriageError(f"no test that changes matches {pattern!r}")
    return replace(
        found,
        changes=tuple(change for change in found.changes if chosen(change.path)),
        too_large=tuple(filter(chosen, found.too_large)),
    )


def _reviewed(found: Changes, options: dict[str, Any]) -> DiffReview:
    if options["paths"]:
        found = _only(found, options["paths"])
    return within_budget(partial(_review, found, options), partial(stopped_review, found), options)


def stopped_review(found: Changes, past: "PastCap") -> DiffReview:
    """What is known once the process that reviews these changes has been killed."""
    paths = sorted([*(change.path for change in found.changes), *found.too_large])
    unread = tuple((path, f"the review passed the cap on {past.cap}") for path in paths)
    return DiffReview(unread=unread, gaps=(past.gap,), base=found.base)


def _review(found: Changes, options: dict[str, Any]) -> DiffReview:
    from triage_bot.review_pipeline import review_changes
    from triage_bot.sandbox.installed import installed_llc
    from triage_bot.sandbox.runner import open_runner
    from triage_bot.semantics.check import Options

    with exit_on_signals(), ExitStack() as stack:
        runner = options["build"] and stack.enter_context(
            open_runner(options["checkout"], options["build"], run_options(options))
        )
        checking = Options(jobs=options["jobs"], alive_tv=alive_tv(options))
        behaviour = None if options["no_semantics"] else checking
        seconds = options["time_budget"]
        return review_changes(
            found, runner=runner, llc=installed_llc(), behaviour=behaviour, seconds=seconds
        )


def _emit(
    review: DiffReview, options: dict[str, Any], commit: str | None = None, url: str | None = None
) -> None:
    checkout, format = options["checkout"], options["format"]
    if checkout:
        try:
            Saved(checkout).keep_review(rendered(review, "json"))
        except OSError as error:
            warn_not_saved(error)
    if format == "text":
        build = build_for_commands(checkout, options["build"])
        text = render_review_terminal(review, Reading(full=options["full"]), build=build)
    else:
        text = rendered(review, format, commit=commit, source_url=url)
    try:
        print_result(text, format, paged=True)
    finally:
        if folder := options["output_dir"]:
            write_all_formats(review, folder, commit=commit, source_url=url)
