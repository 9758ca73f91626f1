"""The running service, through faults that last and through an upgrade."""

import threading

import psutil
import pytest
import requests

from tests.fake_github.fixtures import finished_run
from tests.fake_github.github import BOT, TOKEN
from tests.fake_github.server import error
from tests.fake_github.service import RELEASED, Service, environment, eventually, unpack_released
from triage_bot.service.job import FEW_TRIES


def failed_runs(github, count):
    return [finished_run(github, github.repository.open_pull(), "add.ll") for _ in range(count)]


def send(github, service, run):
    answer = github.deliver(service.url, github.run_event(run), guid=f"guid-{run.id}")
    assert answer.status_code == 202


def comment_counts(github, runs):
    return [len(github.comments(run.pull.number)) for run in runs]


def hold(github, pattern, release):
    """Makes the next such request wait. The event that is returned says when it has come."""
    reached = threading.Event()
    github.on(pattern, call=lambda: (reached.set(), release.wait()))
    return reached


def test_waiting_holds_no_slot_and_a_full_disk_strands_no_job(github, tmp_path):
    *troubled, healthy, interrupted = runs = failed_runs(github, 4)
    limited = error(429, "slow down", Retry_After=3000)
    faults = [github.on(f"/{run.artifacts[0].id}/zip", limited) for run in troubled]
    with Service(environment(github, tmp_path / "data", worker_jobs=1)) as service:
        for run in troubled:
            send(github, service, run)
        eventually(lambda: not any(fault.times for fault in faults))
        send(github, service, healthy)
        eventually(lambda: service.outcomes() == ["created"])
        assert service.metrics()["triage_oldest_unfinished_job_seconds",] > 0

        reached = hold(github, "/zip", release := threading.Event())
        send(github, service, interrupted)
        assert reached.wait(90)
        with service.disk_full():
            assert github.deliver(service.url, github.run_event(healthy)).status_code == 503
            assert requests.get(f"{service.url}/healthz", timeout=10).status_code == 503
            release.set()
            service.logged("analyse failed")
            service.logged("cannot look for work")
        assert requests.get(f"{service.url}/healthz", timeout=10).ok
        eventually(lambda: github.comments(interrupted.pull.number))
        service.logged("queued .* again")
    assert comment_counts(github, runs) == [0, 0, 1, 1]


def test_a_redelivery_or_a_restart_retries_an_error_at_once(github, tmp_path):
    env = environment(github, tmp_path / "data")
    redelivered, other = runs = failed_runs(github, 2)
    del github.logins[TOKEN]
    # After the tries that make it an error, one more that puts the next an hour away.
    later = error(429, "slow down", Retry_After=3000)
    faults = [github.on(f"/runs/{run.id}$", later, skip=FEW_TRIES) for run in runs]
    with Service(env) as service:
        for run in runs:
            send(github, service, run)
        eventually(lambda: not any(fault.times for fault in faults))
        assert service.metrics()["triage_jobs", "error"] == 2
        github.logins[TOKEN] = BOT
        eventually(lambda: send(github, service, redelivered) or service.outcomes())
    assert comment_counts(github, runs) == [1, 0]
    with Service(env) as service:
        eventually(lambda: github.comments(other.pull.number))
        eventually(lambda: ("triage_jobs", "error") not in service.metrics())
    assert comment_counts(github, runs) == [1, 1]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    if not unpack_released(folder):
        pytest.skip(f"this clone lacks the released commit, {RELEASED}")
    return folder


def test_what_the_released_commit_left_is_finished(github, tmp_path, database_url, released):
    env = environment(github, tmp_path / "data", database_url=database_url, worker_jobs=3)
    runs = failed_runs(github, 8)
    done, failed, locating, analysing, waiting, publishing, queued, stored = runs
    release = threading.Event()
    github.on(f"/runs/{failed.id}$", error(401, "Bad credentials"))
    github.on(f"/{waiting.artifacts[0].id}/zip", error(429, "slow down", Retry_After=3000))
    held = [
        hold(github, f"/runs/{locating.id}$", release),
        hold(github, f"/{analysing.artifacts[0].id}/zip", release),
        hold(github, f"POST .*/{publishing.pull.number}/comments", release),
    ]
    with Service(env, tree=released) as old:
        send(github, old, done)
        send(github, old, failed)
        eventually(lambda: sorted(old.outcomes()) == ["created", "error"])
        assert ("triage_oldest_unfinished_job_seconds",) not in old.metrics()  # it is the old code
        for run in (locating, analysing, waiting, publishing):
            send(github, old, run)
        assert all(each.wait(90) for each in held)
        old.logged("trying again")
        send(github, old, queued)  # every slot is taken
        eventually(lambda: github.seen(f"/runs/{queued.id}$"))
        for worker in psutil.Process(old.process.pid).children():
            worker.suspend()
        send(github, old, stored)
    release.set()

    with Service(env) as new:
        send(github, new, done)
        eventually(lambda: all(comment_counts(github, runs)))
        new.settle()
        eventually(lambda: ("triage_jobs", "error") not in new.metrics())
    assert comment_counts(github, runs) == [1] * len(runs)
    assert len(github.seen(f"/{done.artifacts[0].id}/zip")) == 1
