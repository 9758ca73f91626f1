"""Work that does not stop at --time-budget is killed, and the result says so."""

import json
import time

import pytest
from click.testing import CliRunner

from tests.fake_github.fixtures import xunit
from triage_bot.cli.main import cli
from triage_bot.sandbox import capped

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


@pytest.fixture
def killed_in(project, monkeypatch, tmp_path):
    """Runs a command whose process passes the cap on time once it calls this function."""
    monkeypatch.chdir(project.checkout)
    reached = tmp_path / "reached"
    monkeypatch.setattr(capped, "_cap_passed", lambda *_: reached.exists() and capped.Cap.TIME)

    def run(function, *args):
        monkeypatch.setattr(function, lambda *_, **__: (reached.touch(), time.sleep(60)))
        done = CliRunner().invoke(cli, [*map(str, args), "--time-budget=60", "--exit-code"],
                                  catch_exceptions=False, standalone_mode=False)  # fmt: skip
        reached.unlink()
        assert done.return_value == 1 and "went past --time-budget" in done.stderr
        return done.stdout

    return run


@pytest.fixture
def report(tmp_path):
    [(name, text)] = xunit("add.ll").items()
    (tmp_path / name).write_text(text)
    return tmp_path / name


def test_reading_a_report_is_capped_too(killed_in, report):
    said = killed_in("triage_bot.cli.replay.read_reports", "replay", report)
    assert said.startswith("Stopped before a failing test was found (incomplete, as the time ran")


def test_the_diagnosis_outlives_the_process_and_a_killed_fix_forgets_no_test(
    killed_in, project, tmp_path
):
    (log := tmp_path / "lit.log").write_text(project.lit("-v").stdout)
    build = "--build", project.build
    said = killed_in("triage_bot.pipeline._repair", "replay", log, *build, "--format=json")
    triage = json.loads(said)
    assert (len(triage["tests"]), triage["gaps"], triage["compiler"]) == (3, ["time"], "none")
    for _ in range(2):  # the second would have no test to run
        assert "incomplete" in killed_in("triage_bot.pipeline.run_and_resolve", "fix", *build)
    assert "3 tests fail" in CliRunner().invoke(cli, ["show"]).stdout


def test_a_killed_fix_has_the_diagnosis(killed_in, project):
    options = "--build", project.build, "--format=json"
    triage = json.loads(killed_in("triage_bot.pipeline._repair", "fix", "llvm/test", *options))
    assert (len(triage["tests"]), triage["gaps"], triage["compiler"]) == (3, ["time"], "none")


def test_a_review_names_the_tests_that_it_did_not_finish(killed_in, project):
    (project.checkout / "llvm/test/new.ll").write_text("; RUN: true\n")
    said = killed_in("triage_bot.review_pipeline.review_changes", "review")
    assert said.startswith("1 test changes: the review is incomplete, as the time ran out")
    assert "new.ll" in said
