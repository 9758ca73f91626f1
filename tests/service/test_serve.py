"""The running service, on SQLite and on PostgreSQL."""

import json
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.fake_github.fixtures import console, finished_run
from tests.fake_github.github import BOT, SECRET, TOKEN
from tests.fake_github.server import error
from tests.fake_github.service import Service, environment, eventually
from triage_bot.render.comment import MARKER


@pytest.fixture
def env(github, tmp_path, database_url):
    return environment(github, tmp_path / "data", database_url=database_url, worker_jobs=8)


def send(github, service, run, **options):
    assert github.deliver(service.url, github.run_event(run), **options).status_code == 202


def test_every_mishap_ends_with_at_most_one_comment_and_no_stale_one(github, env):
    """Each on a pull request of its own, all at once."""
    repository = github.repository
    names = ["repeated", "late", "502", "429", "hourly", "pushed", "cancelled", "forbidden"]
    names += ["expired", "broken"]
    pulls = {name: repository.open_pull() for name in names}
    runs = {name: finished_run(github, pull, "first.ll") for name, pull in pulls.items()}
    post = {name: f"POST .*/{pull.number}/comments" for name, pull in pulls.items()}

    repository.push(pulls["late"])
    newer = finished_run(github, pulls["late"], "second.ll")
    github.on(post["502"], error(502, "Bad Gateway"), applied=True)
    times = []
    github.on(
        post["429"], error(429, "slow down", Retry_After=3), call=lambda: times.append(time.time())
    )
    github.on(post["429"], call=lambda: times.append(time.time()))
    spent = {"X_RateLimit_Remaining": 0, "X_RateLimit_Limit": 5000, "X_RateLimit_Reset": 0}
    github.on(f"/runs/{runs['hourly'].id}/jobs", error(403, "API rate limit exceeded", **spent))
    github.on(
        f"/{runs['pushed'].artifacts[0].id}/zip", call=lambda: repository.push(pulls["pushed"])
    )
    github.on(post["forbidden"], error(403, "Resource not accessible by integration"), times=99)
    runs["expired"].artifacts[0].expired = True
    runs["expired"].jobs[0].log = console("from-the-log.ll").encode()
    repository.add_comment(pulls["broken"].number, BOT, f"{MARKER}\nof an older commit")
    github.on(f"/runs/{runs['broken'].id}/artifacts", error(404, "Not Found"), times=99)
    runs.pop("cancelled").conclusion = "cancelled"

    with Service(env) as service:
        send(github, service, newer)
        for run in runs.values():
            send(github, service, run)
        for guid in ("same", "same", "another"):
            send(github, service, runs["repeated"], guid=guid, form=True)
        service.settle()
        jobs = {key[1]: n for key, n in service.metrics().items() if key[0] == "triage_jobs"}

    comments = {name: github.comments(pull.number) for name, pull in pulls.items()}
    assert {name: len(found) for name, found in comments.items()} == {
        **dict.fromkeys(names, 1),
        **dict.fromkeys(["pushed", "cancelled", "forbidden"], 0),
    }
    assert "second.ll" in comments["late"][0]
    assert "first.ll" not in comments["late"][0]
    assert "from-the-log.ll" in comments["expired"][0]
    assert "could not be read" in comments["broken"][0]
    assert times[1] - times[0] >= 3
    assert len(github.seen(post["502"])) == 1
    # A job that finds another one making the mirror gives up its slot, and later starts over.
    own = [line for line in service.lines if f"/runs/{runs['repeated'].id}/" in line]
    waits = sum("still making the mirror" in line for line in own)
    assert len(github.seen(f"/{runs['repeated'].artifacts[0].id}/zip")) == 1 + waits
    assert jobs == {"created": 5, "unchanged": 1, "stale": 2, "error": 2}
    log = "".join(service.lines)
    assert all(json.loads(line)["level"] for line in service.lines)
    assert not any(secret in log for secret in (SECRET, TOKEN, "sig=signed"))


def test_kill_9_at_any_step_loses_no_delivery(github, env):
    """A job is held at each step, and more deliveries are only just acknowledged, when it comes."""
    held, release = threading.Semaphore(0), threading.Event()

    def hold():
        held.release()
        release.wait()

    steps = [
        ("GET .*/runs/{run}$", False),  # locating the pull request
        ("GET .*/pulls/{pull}$", False),  # choosing the run
        ("GET .*/{artifact}/zip", False),
        ("GET .*/{job}/logs", False),
        ("GET .*/{pull}/comments", False),  # looking for an earlier comment
        ("POST .*/{pull}/comments", True),  # posted, and not yet told so
    ]
    pulls = [github.repository.open_pull() for _ in range(len(steps) + 4)]
    runs = [finished_run(github, pull, "add.ll") for pull in pulls]
    with Service(env) as service, ThreadPoolExecutor(3) as senders:
        for (pattern, applied), run in zip(steps, runs, strict=False):
            ids = {"run": run.id, "artifact": run.artifacts[0].id, "job": run.jobs[0].id}
            github.on(pattern.format(pull=run.pull.number, **ids), call=hold, applied=applied)
            send(github, service, run)
        assert all(held.acquire(timeout=90) for _ in steps)
        github.on("POST /git/", call=hold)  # in the middle of a fetch
        send(github, service, runs[-4])
        assert held.acquire(timeout=90)
        list(senders.map(lambda run: send(github, service, run), runs[-3:]))
    downloads = len(github.seen(f"/{runs[5].artifacts[0].id}/zip"))
    release.set()

    with Service(env) as service:
        service.settle()
    assert [len(github.comments(pull.number)) for pull in pulls] == [1] * len(pulls)
    assert len(github.seen("POST .*/comments")) == len(pulls)
    # What was finished before the kill is not done again.
    assert len(github.seen(f"/{runs[5].artifacts[0].id}/zip")) == downloads > 0


def test_two_workers_share_the_jobs_and_one_takes_over(github, env, tmp_path):
    env |= {"TRIAGE_WORKER_JOBS": "1", "TRIAGE_TAKEOVER_SECONDS": "5"}
    elsewhere = env | {"TRIAGE_DATA_DIR": str(tmp_path / "another-machine")}
    pulls = [github.repository.open_pull() for _ in range(4)]
    runs = [finished_run(github, pull, "add.ll") for pull in pulls]
    with Service(env) as service, Service(elsewhere, "worker") as worker:
        service.ready()
        worker.ready()
        # Each takes one job at a time, so only two workers can be at a download together.
        github.on("/zip", call=lambda both=threading.Barrier(2): both.wait(60), times=2)
        for run in runs[:2]:
            send(github, service, run)
        service.settle()
        eventually(lambda: service.outcomes() == worker.outcomes() == ["created"])

        github.on("/zip", call=threading.Barrier(2, action=worker.kill).wait, times=2)
        for run in runs[2:]:
            send(github, service, run)
        service.logged("took over 1 jobs")
        service.settle()
    assert worker.outcomes() == ["created"]
    assert [len(github.comments(pull.number)) for pull in pulls] == [1] * 4


def test_one_pull_requests_jobs_run_in_turn(github, tmp_path, pull):
    first = finished_run(github, pull, "first.ll")
    other = finished_run(github, github.repository.open_pull(), "other.ll")
    release = threading.Event()
    github.on(f"/{first.artifacts[0].id}/zip", call=release.wait)
    with Service(environment(github, tmp_path / "data", worker_jobs=3)) as service:
        send(github, service, first)
        eventually(lambda: github.seen("/zip"))
        github.repository.push(pull)
        second = finished_run(github, pull, "second.ll")
        send(github, service, second)
        send(github, service, other)
        eventually(lambda: github.comments(other.pull.number))
        assert not github.seen(f"/{second.artifacts[0].id}/zip")
        release.set()
        service.settle()
    [comment] = github.comments(pull.number)
    assert "second.ll" in comment
    assert not github.seen("PATCH")


def test_sigterm_stops_it_and_a_restart_finishes_the_job_and_polls(github, tmp_path, pull):
    env = environment(github, tmp_path / "data", poll_minutes=30)
    release = threading.Event()
    github.on("/zip", call=release.wait)
    with Service(env) as service:
        send(github, service, finished_run(github, pull, "add.ll"))
        eventually(lambda: github.seen("/zip"))
        service.logged("made the summary")
        children = psutil.Process(service.process.pid).children()
        service.process.send_signal(signal.SIGTERM)
        assert service.process.wait(60) == 0
        service.logged("has stopped")
        eventually(lambda: not any(map(_runs, children)))
    release.set()
    missed = finished_run(github, github.repository.open_pull(), "add.ll")
    with Service(env) as service:
        eventually(lambda: github.comments(pull.number) and github.comments(missed.pull.number))
        # Its worker must not outlive it, or a restart would have two.
        children = psutil.Process(service.process.pid).children()
        service.process.kill()
        eventually(lambda: not any(map(_runs, children)))


def _runs(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"webhook_secret": ""}, "TRIAGE_WEBHOOK_SECRET"),
        ({"repositories": None}, "TRIAGE_REPOSITORIES"),
        ({"github_token": None}, "TRIAGE_GITHUB_TOKEN"),
        ({"database_url": "mysql://x"}, "database URL"),
        ({"build_command": "true", "build_mounts": "/no/such/folder"}, "/no/such/folder"),
    ],
)
def test_it_refuses_to_start_with_one_line(github, tmp_path, settings, cause):
    argv = [sys.executable, "-m", "triage_bot", "serve", "--port=0"]
    env = environment(github, tmp_path, **settings)
    done = subprocess.run(argv, env=env, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    [line] = done.stderr.splitlines()
    assert cause in line
