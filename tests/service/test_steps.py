"""A job's steps, taken in this process."""

import socket
from datetime import timedelta

import pytest

from tests.fake_github.fixtures import (
    CLAIMS,
    DOUBLE,
    DOUBLE_WRONG,
    STALE,
    TEST,
    claims,
    console,
    diff,
    finished_run,
    premerge_comment,
    xunit,
)
from tests.fake_github.github import ACTIONS_BOT, APP_BOT, NAME
from tests.fake_github.server import error
from tests.fake_github.service import patches_in
from triage_bot.forge.client import connect
from triage_bot.forge.publish import Publisher
from triage_bot.forge.runs import get_pull
from triage_bot.records.triage import Gap, Triage
from triage_bot.service import patch_limit, steps


def ask(github, pull):
    return github.repository.add_comment(pull.number, pull.author, "/triage")


def test_a_pull_requests_life(github, pull, handle_on_each):
    handle = handle_on_each
    assert handle(finished_run(github, pull)) == "silent"
    github.repository.push(pull)
    failed = finished_run(github, pull, "add.ll")
    assert handle(failed) == "created"
    [comment] = github.comments(pull.number)
    assert pull.head[:12] in comment
    assert "No compiler was at hand" in comment
    assert "update_llc_test_checks.py" in comment

    premerge = github.repository.add_comment(pull.number, ACTIONS_BOT, premerge_comment("add.ll"))
    assert handle(premerge) == "unchanged"
    assert len(github.seen(f"/{failed.artifacts[0].id}/zip")) == 1
    assert handle(ask(github, pull)) == "unchanged"
    assert len(github.seen(f"/{failed.artifacts[0].id}/zip")) == 2

    github.repository.push(pull)
    assert handle(finished_run(github, pull)) == "edited"
    assert handle(failed) == "stale"
    [comment] = github.comments(pull.number)
    assert len(comment.splitlines()) == 2  # the marker, and one line
    assert pull.head[:12] in comment


def test_a_failure_on_main_is_not_the_pull_requests(github, handle_on_each):
    assert handle_on_each(finished_run(github, None, "add.ll")) == "recorded"
    pull = github.repository.open_pull()
    run = finished_run(github, pull, "add.ll")
    run.upload(claims(diff()), CLAIMS)
    assert handle_on_each(run) == "silent"
    assert handle_on_each(ask(github, pull)) == "created"
    [comment] = github.comments(pull.number)
    assert "fails the same way on main" in comment.replace("`", "")
    assert not patches_in(comment)


def test_past_the_limit_a_line_replaces_the_old_triage(github, pull, handle_on_each, monkeypatch):
    monkeypatch.setattr(steps, "MAX_TRIAGES_PER_DAY", 1)
    handle_on_each(finished_run(github, pull, "add.ll"))
    assert handle_on_each(ask(github, pull)) == "unchanged"
    github.repository.push(pull)
    assert handle_on_each(finished_run(github, pull, "add.ll")) == "edited"
    assert "triages for the day" in github.comments(pull.number)[0]
    assert len(github.seen("/zip")) == 1


def test_a_late_event_does_not_undo_a_newer_run_of_the_same_head(github, pull, handle):
    older, newer = finished_run(github, pull, "old.ll"), finished_run(github, pull, "new.ll")
    assert (handle(newer), handle(older)) == ("created", "unchanged")
    assert "new.ll" in github.comments(pull.number)[0]


def test_a_rerun_that_ends_in_mid_job_wins(github, pull, handle):
    run = finished_run(github, pull, "add.ll")
    github.on("/logs", call=lambda: run.rerun("success"))
    assert handle(run, tries=2) == "stale"


def test_a_run_that_is_only_touched_in_mid_job_still_counts(github, pull, handle):
    run = finished_run(github, pull, "add.ll")
    later = run.updated_at + timedelta(minutes=1)
    github.on("/logs", call=lambda: setattr(run, "updated_at", later))
    assert handle(run) == "created"


def test_a_cancelled_run_is_no_pass(github, pull, handle):
    handle(finished_run(github, pull, "add.ll"))
    before = github.comments(pull.number)
    github.repository.push(pull)
    github.repository.add_run(pull, "cancelled")
    assert handle(ask(github, pull)) == "stale"
    assert github.comments(pull.number) == before


def test_a_green_run_with_failed_tests_is_no_pass_and_no_news(github, pull, handle):
    run = finished_run(github, pull, "add.ll")
    run.conclusion = run.jobs[0].conclusion = "success"
    assert handle(run) == "silent"
    assert handle(ask(github, pull)) == "created"
    assert "not from this change" in github.comments(pull.number)[0]


def test_a_red_run_with_no_failed_test_is_no_pass(github, pull, handle):
    handle(finished_run(github, pull, "add.ll"))
    github.repository.push(pull)
    run = github.repository.add_run(pull)
    run.add_job(log="ninja: the disk is full")
    run.upload(xunit())
    assert handle(run) == "edited"
    assert "no failing test was found" in github.comments(pull.number)[0]


def test_missing_results_wait_for_premerges_comment(github, pull, handle):
    handle(finished_run(github, pull, "old.ll"))
    github.repository.push(pull)
    run = github.repository.add_run(pull)
    run.add_job(log=None)
    run.upload(xunit("add.ll")).expired = True
    assert handle(run) == "edited"
    assert "could not be read" in github.comments(pull.number)[0]
    comment = github.repository.add_comment(pull.number, ACTIONS_BOT, premerge_comment("add.ll"))
    assert handle(comment) == "edited"
    [ours] = github.comments(pull.number)
    assert "add.ll" in ours


def test_premerges_marker_is_never_echoed(github, pull, handle):
    run = github.repository.add_run(pull)
    run.add_job(log=console("add.ll").replace("%r<3>", "<!--PREMERGE ADVISOR COMMENT: Linux-->"))
    assert handle(run) == "created"
    [comment] = github.comments(pull.number)
    assert "PREMERGE ADVISOR" in comment
    assert "<!--PREMERGE" not in comment


def test_the_label_a_closing_and_a_dry_run_keep_it_quiet(github, pull, handle):
    run = finished_run(github, pull, "add.ll")
    assert handle(run, dry_run=True) == "dry-run"
    github.on("GET .*/comments", call=lambda: pull.labels.append("no-triage"))
    assert handle(run) == "stale"
    assert handle(run) == "unwanted"
    pull.labels, pull.state = [], "closed"
    assert handle(run) == "unwanted"
    assert not github.seen("(POST|PATCH) /repos")


def test_a_claim_that_edits_a_run_line_is_not_shown(github, pull, handle):
    run = finished_run(github, pull, "add.ll")
    run.upload(claims(diff(after=STALE.replace("llc <", "evil; llc <"))), CLAIMS)
    handle(run)
    [comment] = github.comments(pull.number)
    assert "refused" in comment
    assert "evil" not in comment


def test_a_fix_that_is_too_large_or_too_slow_leaves_the_triage_incomplete(
    github, pull, handle, monkeypatch
):
    def triaged(after):
        run = finished_run(github, pull, "add.ll")
        run.upload(claims(diff(after=after)), CLAIMS)
        handle(run)
        assert "(incomplete, as" in github.comments(pull.number)[0].splitlines()[1]
        return handle.job.analysed.lacks

    def endless(*_):
        while True:
            pass

    assert triaged(f"{STALE}; CHECK: {'a ' * 500_000}\n") == "unread"
    monkeypatch.setattr("triage_bot.repair.schedule._READING_SECONDS", 0.1)
    monkeypatch.setattr("triage_bot.repair.ci_fixes.objections", endless)
    assert triaged(STALE.replace("%r4", "%r2")) == "time"


def test_a_patch_past_the_limit_is_dropped(github, pull, handle, monkeypatch):
    monkeypatch.setattr(patch_limit, "MAX_PATCH_BYTES", len(diff()) - 1)
    run = finished_run(github, pull, "add.ll")
    run.upload(claims(diff()), CLAIMS)
    handle(run)
    assert "past the limit" in github.comments(pull.number)[0]
    assert not patches_in(github.comments(pull.number)[0])


def test_an_app_suggests_and_adds_one_neutral_check_though_each_meets_a_404(github, handle, as_app):
    github.on("POST .*/reviews", error(404, "Not Found"))
    github.on("POST .*/check-runs", error(404, "Not Found"))
    path = TEST.replace("add.ll", "new.ll")
    pull = github.repository.open_pull({path: STALE})
    run = finished_run(github, pull, "new.ll")
    artifact = claims(diff(path=path))
    run.upload({name: text.replace("add.ll", "new.ll") for name, text in artifact.items()}, CLAIMS)
    assert handle(run, tries=3, **as_app) == "unchanged"
    assert (len(pull.reviews), len(github.repository.check_runs)) == (1, 1)
    assert handle(ask(github, pull), **as_app) == "unchanged"
    assert patches_in(*github.comments(pull.number, APP_BOT)) == diff(path=path)
    [review] = pull.reviews
    assert [(c["path"], c["start_line"], c["line"]) for c in review["comments"]] == [(path, 7, 10)]
    [check] = github.repository.check_runs
    assert (check["conclusion"], check["head_sha"]) == ("neutral", pull.head)


@pytest.mark.parametrize("why", ["untouched", "merged", "refused"])
def test_no_suggestion_where_github_allows_none(github, handle, why):
    padded = STALE + "\n" * 10
    github.repository.land({TEST: f"{padded}; end\n"})
    edited = padded.replace("_param_0", "_param_1")
    pull = github.repository.open_pull(None if why == "untouched" else {TEST: f"{edited}; end\n"})
    if why == "merged":
        github.repository.land({TEST: f"{padded}; the end\n"})
        github.repository.push(pull)
    github.on("POST .*/reviews", error(422, "Unprocessable Entity"))
    run = finished_run(github, pull, "add.ll")
    before = padded if why == "untouched" else edited
    run.upload(claims(diff(before, before.replace("%r<5>", "%r<6>"))), CLAIMS)
    assert handle(run) == "created"
    assert patches_in(github.comments(pull.number)[0])
    assert len(github.seen("POST .*/reviews")) == (why == "refused")


def test_the_operators_build_sees_no_secret_and_no_other_job(
    github, pull, handle, settings, caplog, monkeypatch
):
    monkeypatch.setenv("TRIAGE_GITHUB_TOKEN", "canary")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        probes = {
            "control": f"test -f {TEST} && touch $BUILD_DIR/file",
            "token": "env | grep -q canary",
            "data": f"test -e {settings.data_dir}",
            "source": "touch $SOURCE_DIR/file",
            "network": f"bash -c ': </dev/tcp/127.0.0.1/{listener.getsockname()[1]}'",
        }
        command = "".join(
            f"({probe}) 2>&- && echo reached-{name}; " for name, probe in probes.items()
        )
        handle(finished_run(github, pull, "add.ll"), build_command=f"{command} exit 1")
    assert [name for name in probes if f"reached-{name}" in caplog.text] == ["control"]
    [comment] = github.comments(pull.number)
    assert "build of this pull request failed" in comment
    assert "No compiler was at hand" in comment


def test_a_build_cannot_link_a_private_folder_into_the_sandbox(github, pull, handle, tmp_path):
    (tool := tmp_path / "private/bin/tool").parent.mkdir(parents=True)
    tool.touch(mode=0o755)
    command = f"touch $BUILD_DIR/bin/llvm-lit; ln -s {tool} $BUILD_DIR/bin/llc"
    handle(finished_run(github, pull, "add.ll"), build_command=command)
    assert "points outside its sandbox" in github.comments(pull.number)[0]


def test_the_time_budget_ends_a_build(github, pull, handle, monkeypatch):
    monkeypatch.setattr("triage_bot.service.operator.OperatorRepairer._seconds_left", 0.2)
    assert handle(finished_run(github, pull, "add.ll"), build_command="sleep 600") == "created"
    assert "cap on time" in github.comments(pull.number)[0]


@pytest.mark.parametrize(
    ("role", "outcome"), [("write", "created"), ("triage", "created"), ("read", "unwanted")]
)
def test_a_private_member_may_ask_and_a_stranger_may_not(github, pull, handle, role, outcome):
    finished_run(github, pull, "add.ll")
    github.repository.roles["someone"] = role
    asked = github.repository.add_comment(pull.number, "someone", "/triage", "CONTRIBUTOR")
    assert handle(asked) == outcome


def test_the_behaviour_of_a_ci_jobs_fix_is_checked_by_default(github, handle):
    github.repository.land({TEST: DOUBLE})
    pull = github.repository.open_pull()
    run = finished_run(github, pull, "add.ll")
    run.upload(claims(diff(DOUBLE, DOUBLE_WRONG)), CLAIMS)
    assert handle(run) == "created"
    [comment] = github.comments(pull.number)
    assert "new code is wrong" in comment and not patches_in(comment)


def test_a_stopped_triage_does_not_say_that_the_results_hold_no_failure(
    github, pull, handle, settings
):
    handle(finished_run(github, pull, "add.ll"))
    with connect(settings, NAME) as forge:
        publisher = Publisher(forge, get_pull(forge, pull.number), handle.job.run)
        publisher.triage(Triage(truncated=True, gaps=(Gap.TIME,)))
    assert "incomplete, as the time ran out" in github.comments(pull.number)[0]
