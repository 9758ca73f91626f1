"""What the second release stored and queued. Its jobs go on at the step that they had reached."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
from pydantic import TypeAdapter

from tests.fake_github.fixtures import DOUBLE, DOUBLE_WRONG, IR_TEST, finished_run
from tests.fake_github.service import environment, unpack_released
from triage_bot.render.nightly_links import Links
from triage_bot.service.job import Job, Step
from triage_bot.service.rendering import review_page, run_page
from triage_bot.service.stored import review_id_of
from triage_bot.storage.database import open_database

RELEASE = "4cfbc3e"
# Takes each webhook to its comment, and prints the job as the queue saves it before each step.
SCRIPT = """
import json, sys
from datetime import UTC, datetime
from pathlib import Path
from pydantic import TypeAdapter
from triage_bot.forge.events import read_event
from triage_bot.service.job import Job, Step
from triage_bot.service.steps import Steps
from triage_bot.settings import load_settings
from triage_bot.storage.database import open_database

settings = load_settings()
engine = open_database(settings.database_url)
for name, payload in json.load(sys.stdin):
    job = Job(read_event(name, json.dumps(payload).encode(), settings), datetime.now(UTC))
    while job.step is not Step.DONE:
        print(TypeAdapter(Job).dump_json(job).decode())
        job = Steps(settings, engine, engine, Path.cwd()).take(job)
"""


def test_its_jobs_finish_and_its_results_open(github, settings, request, tmp_path):
    (tree := tmp_path / "released").mkdir()
    if not unpack_released(tree, RELEASE):
        pytest.skip(f"this clone lacks the released commit, {RELEASE}")
    github.repository.land({IR_TEST: DOUBLE})
    pull = github.repository.open_pull({IR_TEST: DOUBLE_WRONG})
    asking = github.repository.add_comment(pull.number, pull.author, "/triage review")
    run = finished_run(github, pull, "add.ll")
    hooks = json.dumps([github.comment_event(asking), github.run_event(run)])
    env = environment(github, settings.data_dir, database_url=settings.database_url)
    argv = [sys.executable, "-c", SCRIPT]
    saved = subprocess.check_output(argv, input=hooks, text=True, cwd=tree, env=env)
    jobs = list(map(TypeAdapter(Job).validate_json, saved.splitlines()))
    assert {job.step for job in jobs} == set(Step) - {Step.POST_REVIEW, Step.DONE}

    engine, links = open_database(settings.database_url), Links(github_api=github.url)
    review_id = review_id_of(
        jobs[0].event.repository,
        SimpleNamespace(number=pull.number, base_branch="main", head_sha=pull.head),
    )
    assert "double.ll" in review_page(engine, links, review_id, "")
    assert "add.ll" in run_page(engine, links, jobs[-1].analysed.run_id, "")
    engine.dispose()

    handle = request.getfixturevalue("handle")  # it migrates the database, so not sooner
    for job in jobs:
        assert handle.finish(job) in ("created", "edited", "unchanged"), job.step
    [comment] = github.comments(pull.number)
    assert "wrong code in 1" in comment and "add.ll" in comment
