import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from tests import samples
from tests.render.test_comment import Page


@pytest.fixture
def log(project, tmp_path):
    (tmp_path / "lit.log").write_text(project.lit("-v").stdout)
    return tmp_path / "lit.log"


def test_the_comments_diff_applies_and_makes_lit_pass(triage_bot, project, log, tmp_path):
    options = ["--build", project.build, "--output-dir", tmp_path / "out", "--format", "json"]
    done = triage_bot("replay", log, *options, cwd=project.checkout / "llvm")
    assert [test["fix"]["state"] for test in json.loads(done.stdout)["tests"]] == ["verified"] * 3
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == [
        "comment.md", "fixes.patch", "report.html", "triage.json",
    ]  # fmt: skip
    assert project.git("status", "--porcelain") == ""
    for diff in Page((tmp_path / "out/comment.md").read_text()).diffs:
        project.git("apply", stdin=diff)
    assert project.lit().returncode == 0


def test_apply(triage_bot, project, log):
    done = triage_bot(
        "replay", log, "--checkout", project.checkout, "--build", project.build, "--apply"
    )
    assert (done.returncode, done.stderr) == (
        0,
        f"Applied the fixes for 3 tests to {project.checkout}\n",
    )
    assert project.lit().returncode == 0


def test_a_terminal_gets_a_progress_bar(project, log):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "triage_bot", "replay", log, "--build", project.build]
    env = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        command, cwd=project.checkout, stdout=subprocess.DEVNULL, stderr=theirs, env=env
    ):
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError, match="Input/output"):  # how a terminal says that it is closed
            while True:
                shown += os.read(ours, 65536)
    os.close(ours)
    assert b"Starting lit" in shown


def test_the_json_has_its_documented_fields(triage_bot):
    done = triage_bot("replay", "-", "--format", "json", stdin=samples.log(samples.TWO))
    report = json.loads(done.stdout)
    test = report["tests"][1]
    assert (report["schema"], report["totals"]) == (1, {"passed": 3, "skipped": 0, "failed": 2})
    assert report["by_kind"] == [{"kind": "NEXT", "count": 1, "tests": [samples.NAME]}]
    assert test["checks"][0]["drift"] == "reg-count"
    reference = (Path(__file__).parents[2] / "docs/json.md").read_text()
    for record in (report, test, test["fix"], test["checks"][0], report["causes"][0]):
        assert [field for field in record if f"`{field}`" not in reference] == []


def test_a_checkout_without_the_failing_tests_is_named(triage_bot, project):
    options = ("--checkout", project.checkout, "--build", project.build)
    done = triage_bot("replay", "-", *options, stdin=samples.log(samples.TWO))
    assert (done.returncode, "has no llvm/test/CodeGen/Toy" in done.stderr) == (2, True)


def test_exit_code(triage_bot):
    failing, passing = samples.log(samples.TWO), samples.log({})
    assert triage_bot("replay", "-", stdin=failing).returncode == 0
    assert triage_bot("replay", "-", "--exit-code", stdin=failing).returncode == 1
    assert triage_bot("replay", "-", "--exit-code", stdin=passing).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["replay"], "Missing argument"),
        (["replay", "absent.log"], "absent.log: No such file"),
        (["replay", "-", "--apply"], "--apply needs --build"),
        (["replay", "-", "--format", "pdf"], "--format"),
        (["replay", "-", "--build", "."], "needs a checkout"),
        (["replay", "-", "--build", ".", "--checkout", "."], "has no bin/llvm-lit"),
        (["repay"], "No such command"),
    ],
)
def test_wrong_usage_gets_one_line(triage_bot, arguments, cause):
    done = triage_bot(*arguments, stdin=samples.log(samples.TWO))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


def test_replay_leaves_the_services_libraries_alone(triage_bot, project, log):
    options = ["--checkout", project.checkout, "--build", project.build, "--output-dir", "out"]
    done = triage_bot("replay", log, *options, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.split("\n")}
    assert "regex" in imported
    assert not imported & {"aiohttp", "github", "sqlalchemy", "dbos", "pydantic"}


def test_history_is_used_only_when_asked(triage_bot, tmp_path):
    env = {"TRIAGE_DATABASE_URL": f"sqlite:///{tmp_path}/history.db"}
    report = samples.log({samples.NAME: samples.TWO[samples.NAME]})
    triage_bot("record", "-", "--commit", "abc1234", "--branch", "main", stdin=report, env=env)

    def origin(*options):
        done = triage_bot("replay", "-", "--format", "json", *options, stdin=report, env=env)
        return json.loads(done.stdout)["tests"][0]["origin"]

    assert (origin(), origin("--history", "--pr", "7")) == ("unknown", "pre-existing")


def test_doctor(triage_bot, project, tmp_path):
    assert triage_bot("doctor", "--build", project.build).returncode == 0
    done = triage_bot("doctor", "--build", tmp_path, env={"PATH": str(tmp_path)})
    assert done.returncode == 1
    assert "apt-get install bubblewrap" in done.stdout
    assert "bin/llvm-lit: run ninja" in done.stdout
