import json

import pytest

from tests.fake_github.fixtures import premerge_comment
from tests.fake_github.github import ACTIONS_BOT, NAME
from triage_bot.forge.events import Trigger, read_event


def read(event, settings):
    return read_event(event[0], json.dumps(event[1]).encode(), settings, "1")


@pytest.mark.parametrize("conclusion", ["success", "failure", "timed_out"])
def test_a_run_with_results_counts(github, settings, pull, conclusion):
    run = github.repository.add_run(pull, conclusion)
    event = read(github.run_event(run, NAME.upper()), settings)
    assert (event.trigger, event.repository, event.number) == (Trigger.RUN, NAME, run.id)
    run.rerun(conclusion)
    assert read(github.run_event(run), settings).key != event.key


@pytest.mark.parametrize(
    "conclusion", ["cancelled", "skipped", "neutral", "stale", "action_required", "startup_failure"]
)
def test_a_run_without_results_does_not(github, settings, pull, conclusion):
    assert read(github.run_event(github.repository.add_run(pull, conclusion)), settings) is None


def test_other_repositories_and_workflows_do_not(github, settings, pull):
    run = github.repository.add_run(pull)
    assert read(github.run_event(run, "llvm/circt"), settings) is None
    run.path = ".github/workflows/docs.yml"
    assert read(github.run_event(run), settings) is None


@pytest.mark.parametrize(
    ("author", "association", "body", "action", "trigger"),
    [
        (ACTIONS_BOT, "NONE", premerge_comment("a.ll"), "created", Trigger.PREMERGE_COMMENT),
        (ACTIONS_BOT, "NONE", premerge_comment("a.ll"), "deleted", None),
        (ACTIONS_BOT, "NONE", "clang-format found issues", "created", None),
        (ACTIONS_BOT, "MEMBER", "/triage", "created", None),
        ("mallory", "NONE", premerge_comment("a.ll"), "created", None),
        ("contributor", "NONE", "/triage", "created", Trigger.COMMAND),
        ("reviewer", "COLLABORATOR", "/triage please\r\n", "created", Trigger.COMMAND),
        ("contributor", "NONE", "/triage review\r\n", "created", Trigger.REVIEW_COMMAND),
        ("contributor", "NONE", "/triage\nreview it later", "created", Trigger.COMMAND),
        ("contributor", "NONE", "/triage", "edited", None),
        ("contributor", "NONE", "try /triage", "created", None),
        ("contributor", "NONE", "/triaged", "created", None),
        ("contributor", "NONE", "", "created", None),
    ],
)
def test_comments_are_trusted_by_author(
    github, settings, pull, author, association, body, action, trigger
):
    comment = github.repository.add_comment(pull.number, author, body, association)
    event = read(github.comment_event(comment, action), settings)
    assert (event and event.trigger) == trigger


def test_a_command_on_an_issue_does_not_count(github, settings):
    comment = github.repository.add_comment(5, "reviewer", "/triage", "MEMBER")
    assert read(github.comment_event(comment), settings) is None
