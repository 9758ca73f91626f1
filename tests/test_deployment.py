"""action.yml, the example workflow and docker/, as far as they go without GitHub or an engine."""

import json
import os
import re
import shutil
import subprocess

import pytest
import yaml

from tests.fake_github.action import ROOT, run_step
from tests.fake_github.fixtures import (  # noqa: F401
    TEST,
    TEST_NAME,
    diff,
    github,
    no_outside_settings,
    pull,
)
from tests.fake_github.github import ACTIONS_BOT, ACTIONS_TOKEN, NAME
from triage_bot.json_report import to_json
from triage_bot.model import Compiler, FailingTest, Fix, FixState, Triage, Verdict
from triage_bot.settings import Settings


def tool(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on PATH")


def test_the_action_writes_what_issue_write_should_post(github, pull, tmp_path):  # noqa: F811
    (tmp_path / "triage-bot").mkdir()
    results = tmp_path / "triage-bot/triage.json"

    def comments(triage):
        results.unlink(missing_ok=True)
        if triage:
            results.write_text(to_json(triage))
        context = {
            "github.token": ACTIONS_TOKEN,
            "github.api_url": github.url,
            "github.event.pull_request.number": pull.number,
            "github.event.pull_request.head.sha": pull.head,
            "steps.upload.outputs.artifact-url": "https://ci.example/artifact",
        }
        done = run_step("Write the comment", tmp_path, tmp_path, context, GITHUB_REPOSITORY=NAME)
        assert not done.stderr
        return json.loads((tmp_path / "comments-triage-bot").read_text())

    fix = Fix(FixState.VERIFIED, Verdict.MECHANICAL, diff=diff())
    failed = Triage(tests=(FailingTest(TEST_NAME, TEST, fix=fix),), compiler=Compiler.LOCAL)
    assert comments(Triage()) == []
    [new] = comments(failed)
    assert list(new) == ["body"]
    assert all(part in new["body"] for part in (diff(), "CI job", "https://ci.example/artifact"))

    posted = github.repository.add_comment(pull.number, ACTIONS_BOT, new["body"])
    github.repository.add_comment(pull.number, "mallory", new["body"])
    assert comments(failed) == []
    [edit] = comments(None)
    assert (edit["id"], len(edit["body"].splitlines())) == (posted.id, 2)
    assert {request.method for request in github.requests} == {"GET"}


def test_the_action_passes_over_a_job_with_no_results(tmp_path):
    done = run_step("Triage", tmp_path, tmp_path, {})
    assert (done.returncode, "no test results" in done.stdout) == (0, True)


def test_the_example_and_the_action_pass_actionlint(tmp_path):
    example = (ROOT / "docs/examples/premerge.yaml").read_text()
    (workflows := tmp_path / ".github/workflows").mkdir(parents=True)
    (workflows / "as-written.yaml").write_text(example)
    # Only a local action's inputs and metadata are checked.
    (workflows / "local.yaml").write_text(example.replace("OWNER/triage-bot@COMMIT", "./"))
    shutil.copy(ROOT / "action.yml", tmp_path)
    (tmp_path / ".git").mkdir()
    done = subprocess.run([tool("actionlint")], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_compose_file_is_valid(tmp_path):
    folder = shutil.copytree(ROOT / "docker", tmp_path / "docker")
    (folder / "triage.env").write_text("TRIAGE_REPOSITORIES=a/b\n")
    argv = [tool("docker-compose"), "--file", folder / "compose.yaml", "config"]
    config = subprocess.check_output(argv, env=os.environ | {"POSTGRES_PASSWORD": "pw"})
    services = yaml.safe_load(config)["services"]
    assert set(services) == {"service", "worker", "postgres"}
    assert services["worker"]["environment"] == {
        "TRIAGE_DATABASE_URL": "postgresql://triage:pw@postgres/triage",
        "TRIAGE_REPOSITORIES": "a/b",
    }


def test_the_manual_lists_every_setting_and_no_other():
    manual = (ROOT / "docs/deployment.md").read_text()
    settings = {f"TRIAGE_{name.upper()}" for name in Settings.model_fields}
    assert set(re.findall(r"TRIAGE_[A-Z_]+", manual)) == settings
