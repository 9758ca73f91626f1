import pytest

from tests.fake_github.fixtures import advice, finished_run
from tests.fake_github.github import TOKEN
from triage_bot.forge.doctor import check_github
from triage_bot.forge.git_version import git_problem


@pytest.fixture
def said(settings):
    def lines(state, **changes):
        found = list(check_github(settings.model_copy(update=changes)))
        return [text for own, text in found if own == state]

    return lines


def test_every_assumption_holds_and_nothing_is_written(github, pull, said, as_app):
    run = finished_run(github, pull, "add.ll")
    run.upload(advice("add.ll"), "workflow-args-x86-linux")
    finished_run(github, github.repository.open_pull())
    assert said("missing", **as_app) == []
    held = "\n".join(said("ok", **as_app))
    for fact in (f"runs/{run.id}", f"request {pull.number}", pull.merge[:12], "advisor's verdicts"):
        assert fact in held
    assert not github.seen("(POST|PATCH|DELETE) /repos|receive-pack")


def test_a_tokens_right_to_write_is_called_unchecked(said):
    assert any("writing is unchecked" in text for text in said("note"))


def test_each_broken_assumption_is_named(github, pull, said, as_app):
    github.app_permissions["pull_requests"] = "read"
    run = github.repository.add_run(pull)
    run.checkout_log = ""
    run.add_job()
    run.upload({"results.xml": ""}, "Test results")
    missing = said("missing", review_pushes=True, **as_app)
    causes = ["pull_requests: write", "to pull_request", "Premerge Artifacts", "no log names"]
    assert [cause in text for cause, text in zip(causes, missing, strict=True)] == [True] * 4


def test_a_wrong_workflow_or_token_is_one_line(github, said):
    [line] = said("missing", workflow=".github/workflows/other.yml")
    assert "TRIAGE_WORKFLOW" in line and "404" in line
    del github.logins[TOKEN]
    [line] = said("missing")
    assert "401 Bad credentials" in line


def test_an_old_git_is_refused(tmp_path, monkeypatch):
    assert git_problem() is None
    (stand_in := tmp_path / "git").write_text("#!/bin/sh\necho git version 2.34.1\n")
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert git_problem() == "the service needs git 2.38 or later, and this is 2.34"
