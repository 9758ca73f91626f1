import hashlib
import random
import time
from datetime import timedelta

import pytest

from tests.fake_github.fixtures import advice, console, premerge_comment, xunit
from tests.fake_github.github import ACTIONS_BOT
from tests.fake_github.repository import zipped
from triage_bot.forge import downloads, limits
from triage_bot.forge.results import read_results
from triage_bot.forge.run_files import RunFiles
from triage_bot.forge.runs import get_run
from triage_bot.pipeline import diagnose
from triage_bot.records.triage import Triage

WINDOWS = "Premerge Artifacts (Windows)"


@pytest.fixture
def run(github, pull):
    return github.repository.add_run(pull)


@pytest.fixture
def files(forge, run, tmp_path):
    (folder := tmp_path / "job/downloads").mkdir(parents=True)
    return lambda: RunFiles(forge, get_run(forge, run.id, run.attempt), folder)


@pytest.fixture
def failing(files, pull):
    def by_file():
        triage = diagnose(read_results(files(), pull.number).reports)
        return {test.name.rpartition("/")[2]: test.platforms for test in triage.tests}

    return by_file


def test_platforms_are_merged_and_logs_are_left_alone(github, run, failing):
    run.add_job(log=console("log.ll"))
    run.add_job("Build and Test Windows")
    run.upload(xunit("both.ll"))
    run.upload(xunit("both.ll", "crlf.ll"), WINDOWS)
    run.upload(xunit("other.ll"), "coverage")
    assert failing() == {"both.ll": ("Linux x64", "Windows"), "crlf.ll": ("Windows",)}
    assert not github.seen("/logs")


def test_each_platform_falls_back_by_itself(github, pull, run, failing):
    run.add_job("Build and Test Linux AArch64")
    run.upload(xunit("artifact.ll"), "Premerge Artifacts (Linux ARM64)")
    run.add_job(log=console("log.ll"))
    run.upload(xunit("expired.ll")).expired = True
    run.add_job("Build and Test Windows", log=None)
    github.repository.add_comment(pull.number, ACTIONS_BOT, premerge_comment("linux.ll"))
    github.repository.add_comment(pull.number, "mallory", premerge_comment("forged.ll", "Windows"))
    github.repository.add_comment(pull.number, ACTIONS_BOT, premerge_comment("said.ll", "Windows"))
    assert failing() == {
        "artifact.ll": ("Linux AArch64",),
        "log.ll": ("Linux x64",),
        "said.ll": ("Windows",),
    }


def test_the_comment_of_an_earlier_run_is_not_used(github, pull, run, files):
    run.add_job(log=None)
    old = github.repository.add_comment(pull.number, ACTIONS_BOT, premerge_comment("old.ll"))
    old.updated_at -= timedelta(minutes=5)
    results = read_results(files(), pull.number)
    assert (results.reports, results.whole) == ((), False)


def test_a_failed_job_without_results_marks_the_triage(pull, run, files):
    run.add_job()
    run.upload(xunit("a.ll"))
    run.add_job("Build and Test Windows", log="the runner has received a shutdown signal")
    assert read_results(files(), pull.number).qualify(Triage()).truncated


def test_a_rerun_keeps_only_the_artifacts_of_jobs_that_it_did_not_repeat(run, failing):
    run.add_job()
    run.upload(xunit("first-attempt.ll"))
    windows = run.add_job("Build and Test Windows", "success")
    run.upload(xunit("explained.ll"), WINDOWS)
    run.rerun("failure")
    run.jobs.append(windows)
    run.add_job(log=console("second-attempt.ll"))
    assert set(failing()) == {"second-attempt.ll", "explained.ll"}


NOISE = random.Random(0).randbytes(300_000)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped(xunit("bad.ll") | {"../../escaped": "x"}), "escapes its folder"),
        (zipped(xunit("bad.ll") | {"C:\\escaped": "x"}), "escapes its folder"),
        (zipped(xunit("bad.ll") | {"zeros.log": bytes(2 << 20)}), "unpacks to more"),
        (zipped(xunit("bad.ll") | {f"{n}": "" for n in range(101)}), "more than 100 files"),
        (zipped(xunit("bad.ll") | {"noise": NOISE}), "larger than"),
        (zipped(xunit("bad.ll"))[:-30], "not a whole zip"),
    ],
    ids=["dots", "drive", "unpacked", "members", "download", "cut"],
)
def test_a_bad_artifact_is_refused(run, failing, monkeypatch, caplog, tmp_path, data, cause):
    monkeypatch.setattr(downloads, "MAX_UNPACKED_BYTES", 1 << 20)
    monkeypatch.setattr(downloads, "MAX_MEMBERS", 100)
    monkeypatch.setattr(limits, "MAX_DOWNLOAD_BYTES", 200_000)
    run.add_job(log=console("log.ll"))
    run.upload(data).size = 1  # the cap must hold whatever the listing says
    assert set(failing()) == {"log.ll"}
    assert cause in caplog.text
    assert not list(tmp_path.rglob("*escaped"))


def test_a_download_must_match_its_digest(run, failing, caplog):
    run.add_job(log=None)
    run.upload(xunit("a.ll")).digest = f"sha256:{hashlib.sha256().hexdigest()}"
    assert failing() == {}
    assert "digest" in caplog.text


def test_downloads_end_with_the_time_budget(forge, run, failing, caplog):
    run.add_job(log=console("log.ll"))
    forge.deadline = 0
    assert failing() == {}
    assert "time budget" in caplog.text


def test_claims_are_read_from_the_ci_steps_artifacts(run, files, monkeypatch):
    monkeypatch.setattr(limits, "MAX_JSON_BYTES", 10)
    run.upload({"triage.json": "{}", "comment.md": "trust me"}, "triage-bot (Linux X64)")
    run.upload({"comment.md": "trust me"}, "triage-bot (Windows X64)")
    run.upload({"triage.json": "[" + "1," * 10 + "1]"}, "triage-bot (Linux ARM64)")
    assert list(files().ci_triages()) == [b"{}"]


def test_a_job_that_only_chooses_projects_is_no_test_job(github, run, files, pull):
    chooser = run.add_job("Compute macOS Projects", "success")
    run.add_job("Build and Test macOS arm64")
    run.upload(xunit("first-attempt.ll"), "Premerge Artifacts (macOS ARM64)")
    run.rerun("failure")
    run.jobs.append(chooser)
    run.add_job("Build and Test macOS arm64", log=console("second-attempt.ll"))
    [test] = diagnose(read_results(files(), pull.number).reports).tests
    assert (test.name.rpartition("/")[2], test.excused) == ("second-attempt.ll", False)
    assert not github.seen(f"/{chooser.id}/logs")


def test_the_advisors_file_stands_in_for_a_missing_artifact_and_log(run, failing):
    run.add_job(log=None)
    run.upload(advice("said.ll"), "workflow-args-x86-linux")
    run.upload({"comments-other": "not JSON"}, "workflow-args-other")
    assert failing() == {"said.ll": ("Linux x64",)}


def test_a_dripping_download_is_given_up_for_the_next_source(
    github, run, failing, monkeypatch, caplog
):
    monkeypatch.setattr(limits, "STALL_SECONDS", 1)
    run.add_job(log=console("log.ll"))
    slow = run.upload(xunit("slow.ll") | {"noise": NOISE})
    github.on(f"/storage/{slow.id}/", bytes_per_second=1000)
    assert set(failing()) == {"log.ll"}
    assert "slowed to" in caplog.text


def test_the_time_budget_ends_a_download_in_mid_chunk(github, forge, run, failing, caplog):
    run.add_job(log=None)
    slow = run.upload(xunit("slow.ll") | {"noise": NOISE})
    github.on(f"/storage/{slow.id}/", bytes_per_second=20_000)
    forge.deadline = time.monotonic() + 1
    assert failing() == {}
    assert "time budget" in caplog.text
