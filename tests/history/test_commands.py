"""`record`, `nightly` and `replay --history`, as a user drives them."""

import json
import os
import random
import subprocess
import sys
import zlib
from datetime import UTC, datetime, timedelta

import pytest
from alembic import command
from alembic.config import Config
from click.testing import CliRunner
from sqlalchemy import text

from tests.fake_github.github import NAME, TOKEN
from tests.history.script import SUITE, hours, lit_log, mismatch, succinct_log, xunit
from tests.samples import external
from tests.service.test_recovery import released  # noqa: F401
from triage_bot.cli.main import cli
from triage_bot.history.nightly import summarize
from triage_bot.parsers.records import BuildError
from triage_bot.records.json_report import to_json
from triage_bot.records.triage import Triage
from triage_bot.render.nightly import state_of_main
from triage_bot.service.stored import stored_run
from triage_bot.service.summaries import Days
from triage_bot.storage.database import connect_database, open_database
from triage_bot.storage.runs import latest_run
from triage_bot.storage.summaries import summary_page

FLAKY, BROKEN, FIXED = SUITE[:3]
SCRIPT = [
    (1, "aaa1", "--branch=main", []),
    (2, "aaa2", "--branch=main", [FLAKY]),
    (3, "aaa2", "--branch=main", []),
    (4, "bbb1", "--pr=7", [FIXED]),
    (5, "bbb2", "--pr=7", [FIXED]),
    (6, "bbb3", "--pr=7", []),
    (7, "aaa3", "--branch=main", [BROKEN]),
    (8, "aaa4", "--branch=main", [BROKEN]),
    (9, "ccc1", "--pr=8", [BROKEN]),
]


def failures(tests):
    return {test: mismatch(test) for test in tests}


@pytest.fixture
def run(database_url):
    def run(*args, stdin=None):
        env = {"TRIAGE_DATABASE_URL": database_url}
        result = CliRunner().invoke(cli, list(map(str, args)), stdin, env, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


@pytest.mark.parametrize("write", [xunit, lit_log, succinct_log])
def test_a_scripted_day_in_any_order_with_repeats(run, write):
    steps = random.Random(write.__name__).sample(SCRIPT * 2, 2 * len(SCRIPT))
    for hour, commit, where, failing in steps:
        report = write(failures(failing))
        run("record", "-", "--commit", commit, where, "--at", hours(hour), stdin=report)

    summary = json.loads(run("nightly", "--date=2026-03-10", "--format=json"))
    assert (summary["runs"], summary["failures"], summary["failing_pull_requests"]) == (9, 6, 2)
    assert [(t["name"], t["failures"], t["runs"]) for t in summary["flaky"]] == [
        (f"LLVM :: {FLAKY}", 1, 9)
    ]
    assert [(t["name"], t["last_good"], t["first_bad"]) for t in summary["broken_on_main"]] == [
        (f"LLVM :: {BROKEN}", "aaa2", "aaa3")
    ]

    def origins(*options):
        report = write(failures([FLAKY, BROKEN, FIXED]))
        triage = json.loads(run("replay", "-", "--format=json", *options, stdin=report))
        return [test["origin"] for test in triage["tests"]]

    assert origins() == ["unknown"] * 3
    flaky, broken, fixed = origins("--history", "--pr=9")
    assert (flaky, broken) == ("flaky", "pre-existing")
    assert fixed == ("unknown" if write is succinct_log else "new")


def test_the_same_report_counts_once_whatever_its_file_is_called(run, tmp_path):
    said = []
    for name, seconds in [("a.xml", 4), ("b.xml", 4), ("a.xml", 6)]:
        (tmp_path / name).write_text(xunit({}, seconds={FLAKY: seconds}))
        said.append(run("record", tmp_path / name, "--commit=aaa1", "--branch=main").split()[0])
    assert said == ["Recorded", "Already", "Recorded"]
    summary = json.loads(run("nightly", "--format=json", "--output-dir", tmp_path / "out"))
    assert (summary["runs"], summary["slowest"][0]["seconds"]) == (2, 5)
    written = sorted(file.name for file in (tmp_path / "out").iterdir())
    assert written == ["nightly.html", "nightly.json", "nightly.md"]


def test_the_default_day_is_yesterday_in_utc(run):
    yesterday = (datetime.now(UTC) - timedelta(days=1)).date()
    at = f"{yesterday - timedelta(days=1)}T23:00-02:00"
    run("record", "-", "--commit=aaa1", "--pr=1", "--at", at, stdin=xunit({}))
    assert run("nightly").startswith(f"## Tests on {yesterday} (UTC)\n\nNo run of main")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("record - --commit=a", "either --pr or --branch"),
        ("record - --commit=a --pr=1 --branch=main", "either --pr or --branch"),
        ("record - --commit= --pr=1", "--commit"),
        ("record - --commit=a --pr=1 --at=noon", "'noon' is not a time"),
        ("record missing.log --commit=a --pr=1", "missing.log"),
        ("record - --commit=a --pr=1", "file is not a database"),
        ("nightly --date=0001-01-01", "out of range"),
    ],
)
def test_bad_input_gets_one_line(triage_bot, tmp_path, args, cause):
    (tmp_path / "notes").write_text("not a database\n" * 100)
    env = {"TRIAGE_DATABASE_URL": f"sqlite:///{tmp_path}/notes"}
    result = triage_bot(*args.split(), stdin=xunit({}), env=env)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr


def test_posting_a_day_again_edits_its_comment(triage_bot, github, tmp_path):
    env = {
        "TRIAGE_DATABASE_URL": f"sqlite:///{tmp_path}/triage.sqlite",
        "TRIAGE_GITHUB_API_URL": github.url,
        "TRIAGE_GITHUB_TOKEN": TOKEN,
        "TRIAGE_NIGHTLY_ISSUE": f"{NAME}#7",
    }
    post = ["nightly", "--date=2026-03-10", "--post"]
    assert triage_bot(*post, env=env).returncode == 0
    triage_bot("record", "-", "--commit=a", "--pr=1", "--at", hours(1), stdin=xunit({}), env=env)
    printed = triage_bot(*post, env=env).stdout
    [comment] = github.comments(7)
    assert "0 of 1 run failed" in printed
    assert printed.strip() in comment


def test_a_break_that_only_pull_requests_show(run, database_url):
    for pr, failing in enumerate([[], [BROKEN], [BROKEN], [BROKEN]], 1):
        base = [f"--base={pr}aaaaaaa", "--base-time", hours(pr), f"--author=a{pr}"]
        report = xunit(failures(failing))
        run("record", "-", f"--commit=p{pr}", f"--pr={pr}", "--at", hours(5), *base, stdin=report)
    triage = run("replay", "-", "--format=json", "--history", "--commit=p2", stdin=report)
    assert json.loads(triage)["tests"][0]["origin"] == "pre-existing"
    engine = open_database(database_url)
    for commit in ("p2", "p3", "p4"):  # their pages agree with the summary
        [test] = stored_run(engine, latest_run(engine, commit=commit).id)[1].tests
        assert test.excused
    engine.dispose()
    summary = run("nightly", "--date=2026-03-10")
    assert f"| `LLVM :: {BROKEN}` | 1aaaaaaa | 2aaaaaaa |" in summary
    assert "| not yet | 3 (inferred from 2, 3, 4) |" in summary


def test_history_that_the_released_commit_wrote_still_counts(run, database_url, released, tmp_path):  # noqa: F811
    """It filed `macOS arm64` as `macOS AArch64` from a comment, and as `macOS` from a job."""
    crash = {FLAKY: external("llc: Assertion `n > 0' failed.", code=134)}
    (tmp_path / "macos.xml").write_text(xunit(failures([BROKEN]) | crash))
    argv = [sys.executable, "-m", "triage_bot", "record", tmp_path / "macos.xml", "--branch=main"]
    env = os.environ | {"PYTHONPATH": str(released), "TRIAGE_DATABASE_URL": database_url}
    subprocess.run([*argv, "--commit=m1", f"--at={hours(1)}"], cwd=released, env=env, check=True)

    report = (tmp_path / "macos.xml").rename(tmp_path / "macOS arm64.xml")
    triage = json.loads(run("replay", report, "--format=json", "--history", "--pr=9"))
    assert [test["origin"] for test in triage["tests"]] == ["pre-existing"] * 2
    summary = json.loads(run("nightly", "--date=2026-03-10", "--format=json"))
    assert summary["by_platform"] == [{"name": "macOS AArch64", "count": 2}]
    assert [(len(each["tests"]), each["first_bad"]) for each in summary["breaks"]] == [(2, "m1")]


def test_an_upgrade_finds_build_errors_and_keeps_summaries(database_url):
    """The tables are as migration 0004 left them."""
    engine, config = connect_database(database_url), Config()
    config.set_main_option("script_location", "triage_bot.storage:migrations")
    config.set_main_option("path_separator", "os")
    triage = to_json(Triage(build_errors=(BuildError("lib/A.cpp.o", "error: no"),)))
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0004")
        for statement in (
            """INSERT INTO runs (number, id, repository, "commit", at, systems, failed, names_all,
               roster) VALUES (1, 'r', 'o/r', 'm1', '2026-03-10 01:00:00.000000', 'Linux x64', 1,
               false, :roster)""",
            "INSERT INTO triages VALUES (1, :triage)",
            "INSERT INTO summaries (day, html) VALUES ('2026-03-09', 'old'), ('2026-03-10', 'old')",
        ):
            packed = {"roster": zlib.compress(b"\0"), "triage": zlib.compress(triage.encode())}
            connection.execute(text(statement), packed)
    open_database(database_url).dispose()
    assert state_of_main(summarize(engine, hours(0).date())) == "Main does not build."
    age = (datetime.now(UTC) - hours(0)).days
    # Past retention, the run may be all that is left of its day, kept because it bounds a break.
    assert not Days.load(engine, retention_days=age - 1).outdated(hours(0).date())
    days = Days.load(engine, retention_days=age + 1)
    assert [days.outdated(day) for day in days.all] == [True, False]
    assert summary_page(engine, days.all[1]) == "old"
    assert days.made[days.all[1]].repositories == ("o/r",)
    engine.dispose()
