"""What a job does about a fault. The waits between its tries are skipped."""

import itertools
from dataclasses import replace
from datetime import timedelta

import pytest

from tests.fake_github.fixtures import CLAIMS, claims, console, diff, finished_run
from tests.fake_github.github import BOT, NAME
from tests.fake_github.server import error, web_page
from tests.fake_github.service import patches_in
from triage_bot.forge import limits
from triage_bot.render.comment import MARKER
from triage_bot.service.job import FEW_TRIES, MANY_TRIES, Step
from triage_bot.service.metrics import Metrics
from triage_bot.storage.database import open_database


def fixable_run(github, pull):
    run = finished_run(github, pull, "add.ll")
    run.upload(claims(diff()), CLAIMS)
    return run


def patches(github, pull):
    return [patches_in(comment) for comment in github.comments(pull.number)]


@pytest.fixture
def metrics(settings):
    engine = open_database(settings.database_url)
    yield lambda: Metrics(engine, engine).text().decode()
    engine.dispose()


def test_one_web_page_in_answer_to_any_request_loses_nothing(github, pull, handle):
    """Each step meets it at its first request, in the next try at its second, and so on."""
    github.repository.add_comment(pull.number, BOT, f"{MARKER}\nof an older commit")
    handle(fixable_run(github, pull), tries=0)
    pages = 0
    for step in (Step.LOCATE, Step.CHOOSE, Step.ANALYSE, Step.PUBLISH):
        for place in itertools.count():
            while handle.job.step is not step:
                assert not handle.take_step().wait
            fault = github.on(r"^\w+ /(?!git/)", web_page(), skip=place)
            handle.job = replace(handle.take_step(), failures=0)  # as if it were the only fault
            if fault.times:
                fault.times = 0
                break
            assert handle.job.wait, github.requests[-1]
            pages += 1
    assert pages > 15
    assert handle.resume() == "edited"
    assert patches(github, pull) == [diff()]


@pytest.mark.parametrize("where", ["/pulls$", "/artifacts/{claims}/zip", "/storage/{claims}/"])
def test_one_404_loses_nothing(github, pull, handle, where):
    run = fixable_run(github, pull)
    github.on(where.format(claims=run.artifacts[1].id), error(404, "Not Found"))
    assert handle(run) is None
    assert handle.resume() == "created"
    assert patches(github, pull) == [diff()]


def test_a_comment_deleted_just_before_its_edit_is_posted_anew(github, pull, handle):
    old = github.repository.add_comment(pull.number, BOT, f"{MARKER}\nof an older commit")
    github.on("PATCH", call=lambda: github.repository.comments.remove(old))
    run = fixable_run(github, pull)
    assert handle(run, tries=2) == "created"
    assert patches(github, pull) == [diff()]
    assert len(github.seen(f"/{run.artifacts[0].id}/zip")) == 1  # the triage was kept


def test_one_502_from_git_does_not_cost_the_patch(github, pull, handle):
    github.on("/git/", error(502, "Bad Gateway"))
    assert handle(fixable_run(github, pull)) is None
    assert handle.resume() == "created"
    assert patches(github, pull) == [diff()]


def test_tries_lost_to_an_invalid_token_do_not_make_a_job_hasty(github, pull, handle):
    github.on("GET /repos", error(401, "Bad credentials"), times=MANY_TRIES)
    github.on("/git/", error(502, "Bad Gateway"))
    assert handle(fixable_run(github, pull), tries=MANY_TRIES + 1) is None
    assert handle.job.wait == 1
    assert handle.resume() == "created"
    assert patches(github, pull) == [diff()]


def test_while_git_is_down_the_diagnosis_is_posted_and_later_the_patch(
    github, pull, handle, metrics
):
    outage = github.on("/git/", error(500, "down"), times=999)
    assert handle(fixable_run(github, pull), tries=FEW_TRIES + 1) == "created"
    assert patches(github, pull) == [""]
    assert 'triage_degraded_jobs{lacks="commit"} 1.0' in metrics()
    outage.times = 0
    assert handle.resume() == "edited"
    assert patches(github, pull) == [diff()]
    assert 'triage_degraded_jobs{lacks="commit"} 0.0' in metrics()


@pytest.mark.parametrize("damaged", ["blob", "commit", "ref", "HEAD"])
def test_a_damaged_mirror_heals_before_a_comment_lacks_its_patch(
    github, pull, handle, settings, damaged
):
    handle(fixable_run(github, pull))
    mirror = settings.data_dir / f"mirrors/{NAME}.git"
    names = {"blob": "main:llvm/test/CodeGen/NVPTX/add.ll", "commit": "main"}
    files = {"ref": "refs/heads/main", "HEAD": "HEAD"}
    if damaged in names:
        sha = github.repository.git("rev-parse", names[damaged])
        files[damaged] = f"objects/{sha[:2]}/{sha[2:]}"
    (mirror / files[damaged]).unlink()
    (mirror / files[damaged]).touch()
    later = github.repository.open_pull()
    assert handle(fixable_run(github, later), tries=FEW_TRIES) == "created"
    assert patches(github, later) == [diff()]


def test_an_outage_of_git_does_not_empty_the_mirror(github, pull, handle, settings, caplog):
    handle(fixable_run(github, pull))
    github.on("POST /git/", error(502, "Bad Gateway"), times=2)
    assert handle(fixable_run(github, github.repository.open_pull()), tries=3) == "created"
    assert "emptying" not in caplog.text


def test_an_artifact_that_keeps_failing_gives_way_to_the_log(github, pull, handle, metrics):
    run = finished_run(github, pull, "add.ll")
    run.jobs[0].log = console("add.ll").encode()
    github.on("/storage/" + str(run.artifacts[0].id), error(500, "down"), times=999)
    assert handle(run, tries=FEW_TRIES) is None
    assert "triage_oldest_unfinished_job_seconds 0.0\n" not in metrics()
    assert handle.resume() == "created"
    assert 'triage_degraded_jobs{lacks="download"} 1.0' in metrics()
    assert "triage_oldest_unfinished_job_seconds 0.0\n" in metrics()
    handle.job = replace(handle.job, failures=MANY_TRIES - 1)
    handle.resume()
    assert handle.job.step is Step.DONE


def test_an_error_takes_down_the_old_comment_and_is_tried_until_the_artifacts_expire(
    github, pull, handle, metrics
):
    github.repository.add_comment(pull.number, BOT, f"{MARKER}\nof an older commit")
    github.on("/artifacts$", error(403, "Resource not accessible by integration"), times=999)
    handle(fixable_run(github, pull), tries=FEW_TRIES)
    assert "could not be read" in github.comments(pull.number)[0]
    assert 'triage_jobs{outcome="error"} 1.0' in metrics()
    tries = FEW_TRIES
    while handle.job.step is not Step.DONE:
        handle.job = replace(handle.job, since=handle.job.since - timedelta(0, handle.job.wait))
        handle.resume()
        tries += 1
    assert MANY_TRIES < tries < 50


def test_jobs_that_stalled_share_one_turn_until_they_publish(github, handle, monkeypatch):
    monkeypatch.setattr(limits, "STALL_SECONDS", 0.3)
    stalled = []
    for _ in range(2):
        run = finished_run(github, github.repository.open_pull(), "add.ll")
        github.on(f"/storage/{run.artifacts[0].id}/", bytes_per_second=100)
        handle(run)
        stalled.append(replace(handle.job, pull=run.pull.number))
    assert len({replace(job, step=Step.ANALYSE).turn for job in stalled}) == 1
    assert len({replace(job, step=Step.PUBLISH).turn for job in stalled}) == 2
