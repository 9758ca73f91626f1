"""The Action alone, on a stand-in for GitHub's runner."""

import itertools

import pytest

from tests.fake_github.action import Runner, issue_write
from tests.fake_github.fixtures import DOUBLE_WRONG, IR_TEST, STALE, TEST, advice, xunit
from tests.fake_github.github import ACTIONS_BOT
from triage_bot.forge.comment_parts import Parts
from triage_bot.parsers.inputs import read_reports
from triage_bot.pipeline import diagnose, resolve
from triage_bot.records.json_report import to_json


@pytest.fixture
def leg(github, pull, tmp_path):
    """Runs the Action in a job in which these tests failed, and which has no build."""
    numbers = itertools.count()

    def run(artifacts, *failing, files=None, until=None, **options):
        workspace = tmp_path / f"job-{next(numbers)}"
        (workspace / "build/bin").mkdir(parents=True)
        (workspace / "llvm/test/CodeGen/NVPTX").mkdir(parents=True)
        [(name, text)] = xunit(*failing).items()
        for path, content in ({f"build/{name}": text} | (files or {})).items():
            (workspace / path).parent.mkdir(exist_ok=True)
            (workspace / path).write_text(content)
        options = {"status": "failure" if failing else "success", "comments": "true"} | options
        runner = Runner(github, pull, workspace / "temp", artifacts, **options)
        # Stands in for the Triage step, which test_end_to_end.py runs with a real build.
        (folder := workspace / "temp/triage-bot").mkdir()
        triage = resolve(diagnose(read_reports([workspace / "build" / name])))
        (folder / "triage.json").write_text(to_json(triage))
        runner.context["inputs.reports"] = "none*"
        steps = runner.steps(workspace)
        for taken in steps:
            if until and taken == until:
                break
        assert not runner.summary, runner.log
        return steps

    return run


def post(github, pull, artifacts):
    issue_write(github, pull, artifacts)
    artifacts.clear()
    return github.comments(pull.number, ACTIONS_BOT)


def test_a_passing_leg_never_overwrites_a_failing_legs_comment(github, pull, leg):
    artifacts = {}
    leg(artifacts, "x64.ll")
    leg(artifacts, index=1)  # on the same kind of runner
    [comment] = post(github, pull, artifacts)
    assert "x64.ll" in comment and "https://ci.example/artifact" in comment
    github.repository.add_comment(pull.number, "mallory", comment)

    leg(artifacts, arch="ARM64")  # that leg alone is run again
    assert post(github, pull, artifacts) == [comment]

    github.repository.push(pull)
    leg(artifacts, "arm64.ll", arch="ARM64")
    leg(artifacts)  # it would take back its own comment, but the other leg has news
    [comment] = post(github, pull, artifacts)
    assert "arm64.ll" in comment

    github.repository.push(pull)
    leg(artifacts, arch="ARM64")
    [comment] = post(github, pull, artifacts)
    assert len(comment.splitlines()) == 2
    assert {request.method for request in github.requests} == {"GET"}


def test_the_comment_names_every_leg_that_still_fails(github, pull, leg):
    artifacts = {}
    leg(artifacts, "arm64.ll", arch="ARM64")
    leg(artifacts, "x64.ll", "other.ll")
    [comment] = post(github, pull, dict(artifacts))
    assert "arm64.ll" in comment and "That is on `Linux ARM64`" in comment
    assert "- [`Linux X64`](https://ci.example/artifact): 2 tests fail;" in comment

    leg(artifacts, arch="ARM64")  # it is run again, and the first attempt's artifacts remain
    [comment] = post(github, pull, artifacts)
    assert "x64.ll" in comment and "arm64.ll" not in comment and "Other jobs" not in comment


def test_what_is_not_the_authors_is_no_news(github, pull, leg):
    artifacts = {}
    leg(artifacts, "old.ll", status="success")
    leg(artifacts, "old.ll", files=advice("old.ll", ["old.ll"]))
    assert post(github, pull, artifacts) == []
    leg(artifacts, "old.ll", "new.ll", files=advice("new.ll", ["old.ll"]))
    [comment] = post(github, pull, artifacts)
    assert "new.ll" in comment and "failing already" in comment


def test_a_job_with_no_results_is_passed_over(github, pull, tmp_path):
    runner = Runner(github, pull, tmp_path / "temp", {}).run(tmp_path)
    assert "no test results" in runner.log
    assert (runner.summary, runner.artifacts) == ("", {})


def test_a_failed_install_is_in_the_jobs_summary(github, pull, tmp_path):
    runner = Runner(github, pull, tmp_path / "temp", {}, python="false", comments="true")
    [line] = runner.run(tmp_path, pip=True).summary.splitlines()
    assert '"Install triage-bot" failed' in line


def test_of_two_legs_that_finish_together_neither_is_lost(github, pull, leg):
    artifacts = {}
    slow = leg(artifacts, "arm64.ll", arch="ARM64", until="comment")
    leg(artifacts, "x64.ll")
    list(slow)  # it now uploads a comment that it wrote before the other leg's part was there
    [comment] = post(github, pull, artifacts)
    assert "`Linux ARM64`" in comment and "`Linux X64`" in comment


def test_a_last_job_restores_a_lost_leg_and_keeps_another_workflows_review(
    github, pull, leg, tmp_path
):
    artifacts = {}
    leg(artifacts, "x64.ll")
    leg(artifacts, "arm64.ll", arch="ARM64", until="upload-part")  # no comment has this part
    review = Parts().with_review("wrong code in 1", pull.head).body
    github.repository.add_comment(pull.number, ACTIONS_BOT, review)
    last = Runner(github, pull, tmp_path / "temp", artifacts, mode="comment").run(tmp_path)
    assert not last.summary, last.log
    [comment] = post(github, pull, artifacts)
    assert all(text in comment for text in ("`Linux ARM64`", "`Linux X64`", "wrong code in 1"))

    idle = Runner(github, pull, tmp_path / "idle", {}, mode="comment").run(tmp_path)
    assert (idle.summary, idle.artifacts) == ("", {})


def test_a_review_in_the_same_workflow_keeps_the_triage(github, leg, pull, tmp_path):
    github.repository.push(pull, {IR_TEST: DOUBLE_WRONG})
    artifacts = {}
    leg(artifacts, "x64.ll")
    Runner(github, pull, tmp_path / "temp", artifacts, mode="review", comments="true").run(tmp_path)
    [comment] = post(github, pull, artifacts)
    assert comment.index("wrong code in 1") < comment.index("x64.ll")


def test_a_leg_that_the_advisor_skips_claims_only_what_is_known(github, pull, leg):
    skipped = {"arch": "ARM64", "files": {".ci/premerge_advisor_explain.py": ""}}
    artifacts = {}
    leg(artifacts, "old.ll", "add.ll", **skipped)
    assert post(github, pull, dict(artifacts)) == []
    github.repository.push(pull, {TEST: STALE + "; edited\n"})
    leg(artifacts, "old.ll", status="success")
    [comment] = post(github, pull, artifacts)
    headline = comment.splitlines()[1]
    assert "1 is not from this change; whether this change is the cause is not known" in headline
    assert "needs you" not in headline
