"""action.yml, the example workflow and docker/, as far as they go without GitHub or an engine."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml
from packaging.requirements import Requirement

from tests.fake_github.action import ROOT
from triage_bot.settings import Settings


def tool(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on PATH")


def test_the_workflows_and_the_action_pass_actionlint(tmp_path):
    workflows = shutil.copytree(ROOT / ".github/workflows", tmp_path / ".github/workflows")
    for name in ("premerge.yaml", "review.yaml"):
        example = (ROOT / "docs/examples" / name).read_text()
        (workflows / name).write_text(example)
        # Only a local action's inputs and metadata are checked.
        (workflows / f"local-{name}").write_text(example.replace("OWNER/triage-bot@COMMIT", "./"))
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


def test_the_alert_rules_and_their_metrics_are_in_the_manual():
    rules = ROOT / "docs/examples/alerts.yaml"
    [group] = yaml.safe_load(rules.read_text())["groups"]
    used = {name for rule in group["rules"] for name in re.findall(r"triage_\w+", rule["expr"])}
    manual = (ROOT / "docs/operating.md").read_text()
    assert used <= set(re.findall(r"triage_\w+", manual))
    assert all(rule["alert"] in manual for rule in group["rules"])


def test_help_and_serve_need_no_unix_module():
    script = (
        "import sys; sys.modules['fcntl'] = None; import triage_bot.cli.serve as serve,"
        " triage_bot.cli.worker, triage_bot.forge.doctor, triage_bot.forge.pull_changes;"
        "sys.platform = 'win32'; serve.require_unix()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr.endswith("the service does not run on Windows\n")


@pytest.mark.parametrize("options", [[], ["--github"]])
def test_the_action_installs_what_it_needs_from_a_list_with_hashes(options):
    """If this fails after a change of dependencies, run .ci/lock-action."""
    text = (ROOT / f"action/requirements{'-github' * len(options)}.txt").read_text()
    locked = dict(re.findall(r"(?m)^([\w-]+)==(\S+).*\n +--hash=sha256:", text))
    assert len(locked) == len(re.findall(r"(?m)^\w", text))
    argv = [sys.executable, ROOT / "action/requirements.py", *options]
    for needed in map(Requirement, subprocess.check_output(argv, text=True).splitlines()):
        assert locked[needed.name.lower()] in needed.specifier
    assert (ROOT / "action.yml").read_text().count("pip install") == 1
    assert "--require-hashes" in (ROOT / "action.yml").read_text()


def test_the_examples_run_only_in_llvm_and_review_only_by_a_label():
    for name in ("premerge", "review"):
        jobs = yaml.safe_load((ROOT / f"docs/examples/{name}.yaml").read_text())["jobs"]
        for job in jobs.values():
            assert "github.repository_owner == 'llvm'" in job["if"]
    assert "pull_request.labels" in job["if"]
