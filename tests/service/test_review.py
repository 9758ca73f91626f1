"""Reviews on GitHub: on request, for each push, and from the Action."""

import json
from dataclasses import replace

import pytest

from tests.fake_github.action import Runner, issue_write
from tests.fake_github.fixtures import (
    DOUBLE,
    DOUBLE_RENAMED,
    DOUBLE_UNCHECKED,
    DOUBLE_WRONG,
    IR_TEST,
    finished_run,
)
from tests.fake_github.github import ACTIONS_BOT, NAME, TOKEN
from tests.fake_github.server import error
from tests.semantics.test_assembly_from_checks import RISCV, SUB, written
from triage_bot.review import reading
from triage_bot.sandbox.installed import installed_llc
from triage_bot.semantics.tasks import Task
from triage_bot.service import isolation, pull_review, steps
from triage_bot.service.job import Step
from triage_bot.service.metrics import Metrics
from triage_bot.storage.database import open_database


@pytest.fixture
def pull(github):
    github.repository.land({IR_TEST: DOUBLE})
    return github.repository.open_pull({IR_TEST: DOUBLE_UNCHECKED})


def ask(github, pull):
    return github.repository.add_comment(pull.number, pull.author, "/triage review")


def link(github, pull):
    return f"{github.url}/{NAME}/blob/{pull.head}/{IR_TEST}#L"


def test_on_request_it_answers_even_with_nothing_found(github, pull, handle):
    github.repository.push(pull, {IR_TEST: DOUBLE_RENAMED})
    assert handle(ask(github, pull), public_url="https://triage.example") == "created"
    [comment] = github.comments(pull.number)
    assert "found no wrong code" in comment and "https://triage.example/reviews/" in comment
    assert handle(pull, review_pushes=True) == "silent"  # and does not shorten that answer


def test_pushes_are_reviewed_only_with_the_setting_and_only_findings_are_news(github, pull, handle):
    assert handle(pull) == "ignored"
    harmless = github.repository.open_pull({IR_TEST: DOUBLE_RENAMED})
    assert handle(harmless, review_pushes=True) == "silent"
    assert handle(pull, review_pushes=True) == "created"
    [comment] = github.comments(pull.number)
    assert "lost coverage" in comment and link(github, pull) in comment
    github.repository.push(pull, {IR_TEST: DOUBLE_RENAMED})
    assert handle(pull, review_pushes=True) == "edited"
    [comment] = github.comments(pull.number)
    assert pull.head[:12] in comment and "double.ll" not in comment


def test_wrong_code_is_found_with_no_build(github, pull, handle_on_each):
    github.repository.push(pull, {IR_TEST: DOUBLE_WRONG})
    assert handle_on_each(pull, review_pushes=True) == "created"
    [comment] = github.comments(pull.number)
    assert "wrong code in 1" in comment and link(github, pull) in comment


@pytest.mark.skipif(not installed_llc(), reason="needs an llc on PATH")
def test_assembly_is_run_with_the_installed_llc(github, handle):
    path = "llvm/test/CodeGen/RISCV/sub.ll"
    old, new = (written(RISCV, SUB, f"{opcode} a0, a0, a1; ret") for opcode in ("sub", "add"))
    github.repository.land({path: old.text})
    pull = github.repository.open_pull({path: new.text})
    handle.steps = isolation.CappedSteps
    assert handle(pull, review_pushes=True) == "created"
    [comment] = github.comments(pull.number)
    assert "wrong code in 1" in comment and "a change of ABI would also show" in comment
    assert "**Unless this changes the ABI" in comment


def test_a_push_reuses_the_results_of_the_one_before(github, pull, handle, monkeypatch):
    github.repository.push(pull, {IR_TEST: DOUBLE_RENAMED})
    assert handle(ask(github, pull)) == "created"
    monkeypatch.setattr(Task, "do", None)
    github.repository.push(pull, {"README": "Another file\n"})
    assert handle(ask(github, pull)) == "edited"
    [comment] = github.comments(pull.number)
    assert pull.head[:12] in comment and "found no wrong code" in comment


def test_a_run_makes_up_for_a_push_whose_webhook_was_lost(github, pull, handle):
    assert handle(finished_run(github, pull), review_pushes=True) == "silent"
    assert "lost coverage" in github.comments(pull.number)[0]


def test_the_triage_and_the_review_share_one_comment_and_both_stay_current(github, pull, handle):
    handle(ask(github, pull))
    assert handle(finished_run(github, pull)) == "silent"
    assert handle(finished_run(github, pull, "add.ll")) == "edited"
    [comment] = github.comments(pull.number)
    assert comment.index("add.ll") < comment.index("double.ll")
    assert handle(ask(github, pull)) == "unchanged"

    older = pull.head[:12]
    github.repository.push(pull)
    handle(finished_run(github, pull))
    [comment] = github.comments(pull.number)
    assert "add.ll" not in comment and link(github, pull) in comment and older not in comment


def test_a_review_is_tried_again_and_not_posted_for_an_older_head(github, pull, handle):
    github.on("/git/", error(502, "Bad Gateway"))
    assert handle(ask(github, pull)) is None
    github.on("/git/", call=lambda: github.repository.push(pull))
    assert handle.resume() == "stale"


def test_past_the_limit_a_line_replaces_the_old_review(github, pull, handle, monkeypatch):
    monkeypatch.setattr(pull_review, "MAX_REVIEWS_PER_DAY", 1)
    handle(ask(github, pull))
    github.repository.push(pull)
    assert handle(pull, review_pushes=True) == "edited"
    assert "reviews for the day" in github.comments(pull.number)[0]


def test_the_action_reviews_with_no_checkout_and_no_build(github, pull, tmp_path):
    def run(temp):
        runner = Runner(github, pull, tmp_path / temp, {}, mode="review", comments="true")
        runner.run(runner.temp)
        assert "failed" not in runner.summary, runner.log
        issue_write(github, pull, runner.artifacts)
        return runner

    github.repository.push(pull, {IR_TEST: DOUBLE_WRONG})
    github.repository.add_comment(pull.number, ACTIONS_BOT, "<!-- triage-bot -->\n1 test fails")
    runner = run("first")
    [comment] = github.comments(pull.number, ACTIONS_BOT)
    assert comment.index("wrong code in 1") < comment.index("1 test fails")
    assert link(github, pull) in comment and link(github, pull) in runner.summary
    assert b"double.ll" in runner.artifacts["review by triage-bot"]["review.html"]

    pull = github.repository.open_pull({IR_TEST: DOUBLE_RENAMED})
    assert "found no wrong code" in run("harmless").summary
    assert not github.comments(pull.number, ACTIONS_BOT)
    assert not github.seen("(POST|PATCH) /repos")


def test_the_command_reviews_a_pull_request_and_posts_only_when_told(github, pull, triage_bot):
    env = {"TRIAGE_GITHUB_API_URL": github.url}
    read = triage_bot("review", pull.number, "--format=json", "--exit-code", env=env)
    assert read.returncode == 1, read.stderr
    assert [(t["path"], bool(t["lost"])) for t in json.loads(read.stdout)["tests"]] == [
        (IR_TEST, True)
    ]
    assert not github.comments(pull.number)
    url = f"https://github.com/{NAME}/pull/{pull.number}/files"
    posted = triage_bot("review", url, "--post", env=env | {"TRIAGE_GITHUB_TOKEN": TOKEN})
    assert posted.returncode == 0, posted.stderr
    assert link(github, pull) in github.comments(pull.number)[0]


def test_a_head_that_comes_back_gets_its_review_back(github, pull, handle, settings):
    github.repository.push(pull, {IR_TEST: DOUBLE_WRONG})
    wrong, keys = pull.head, set()
    github.repository.push(pull, {IR_TEST: DOUBLE_RENAMED})
    for head in (wrong, pull.head, wrong):
        github.repository.force_push(pull, head)
        handle(pull, review_pushes=True)
        keys.add(handle.job.event.key)  # the queue runs each key once
    [comment] = github.comments(pull.number)
    assert "wrong code in 1" in comment and len(keys) == 3


def test_a_head_is_reviewed_once_the_opt_out_label_goes(github, pull, handle):
    pull.labels = ["no-triage"]
    assert handle(pull, review_pushes=True) == "unwanted"
    pull.labels = []
    assert handle(github.push_event(pull, "unlabeled", "bug"), review_pushes=True) == "ignored"
    unlabeled = github.push_event(pull, "unlabeled", "no-triage")
    assert handle(unlabeled, review_pushes=True) == "created"


@pytest.mark.parametrize("action", ["synchronize", "reopened"])
def test_a_review_waits_for_an_api_that_lags(github, pull, handle, action):
    old = replace(pull, state="closed" if action == "reopened" else "open")
    if action == "synchronize":
        github.repository.push(pull, {IR_TEST: DOUBLE_WRONG})
    github.repository.pulls[pull.number] = old
    assert handle(github.push_event(pull, action), tries=3, review_pushes=True) is None
    github.repository.pulls[pull.number] = pull
    assert handle.resume() == "created"
    assert pull.head[:12] in github.comments(pull.number)[0]


def test_but_not_for_a_head_that_has_been_replaced(github, pull, handle):
    late = github.push_event(pull)
    github.repository.push(pull)
    assert handle(late, review_pushes=True) == "created"


def degraded(settings):
    engine = open_database(settings.database_url)
    lines = Metrics(engine, engine).text().decode().splitlines()
    engine.dispose()
    return [x for x in lines if x.startswith("triage_degraded_jobs") and not x.endswith(" 0.0")]


def test_an_error_of_ours_is_said_counted_and_tried_again(
    github, pull, handle, settings, monkeypatch
):
    github.repository.push(pull, {IR_TEST: DOUBLE_WRONG + "; caf\udce9\n"})
    with monkeypatch.context() as patched:
        patched.setattr(reading, "lost_coverage", None)
        handle(ask(github, pull))
    assert "the review is incomplete" in github.comments(pull.number)[0]
    assert degraded(settings) == ['triage_degraded_jobs{lacks="error"} 1.0']
    assert handle(ask(github, pull)) == "edited"
    assert "wrong code in 1\n" in github.comments(pull.number)[0]


def test_a_long_review_goes_on_in_the_shared_slot(github, pull, handle, monkeypatch):
    review_changes, seen = pull_review.review_changes, []

    def late_at_first(changes, seconds, **options):
        seen.append((seconds > steps.FIRST_REVIEW_SECONDS, github.comments(pull.number)))
        return review_changes(changes, seconds=seconds if len(seen) > 1 else 0, **options)

    monkeypatch.setattr(pull_review, "review_changes", late_at_first)
    github.repository.push(pull, {IR_TEST: DOUBLE_WRONG})
    assert handle(ask(github, pull)) == "edited"
    [(long_at_first, _), (long_then, [meanwhile])] = seen
    assert (long_at_first, long_then) == (False, True) and "the time ran out" in meanwhile
    assert replace(handle.job, step=Step.REVIEW).turn == "stalled"
    assert "wrong code in 1\n" in github.comments(pull.number)[0]


def test_a_review_past_its_cap_is_killed(github, pull, handle, settings, monkeypatch, tmp_path):
    caps = iter([0, 60])  # for the review, and for posting that there is none
    monkeypatch.setattr(isolation, "with_grace", lambda seconds: next(caps))
    github.on("/git/", bytes_per_second=1)
    handle.steps = isolation.CappedSteps
    assert handle(ask(github, pull), job_seconds=60) == "created"
    assert "passed the cap on time" in github.comments(pull.number)[0]
    assert degraded(settings) == ['triage_degraded_jobs{lacks="time"} 1.0']
    assert not list(tmp_path.glob("tmp*"))
