from datetime import UTC, datetime, timedelta

from tests.fake_github.github import NAME
from tests.fake_github.server import error
from triage_bot.history.record import record_run
from triage_bot.records.triage import Triage
from triage_bot.service.schedules import Schedules
from triage_bot.service.summaries import Days, Maker
from triage_bot.storage.deliveries import mark_polled, waiting_deliveries
from triage_bot.storage.records import Run
from triage_bot.storage.runs import load_run
from triage_bot.storage.summaries import made_summaries, mark_due, summary_page


def test_polling_finds_what_ended_since_the_last_poll(github, settings, engine, inbox, pull):
    def run(began_hours_ago, ended_hours_ago, conclusion="failure"):
        added = github.repository.add_run(pull, conclusion)
        added.created_at -= timedelta(hours=began_hours_ago)
        added.updated_at -= timedelta(hours=ended_hours_ago)
        return f"{NAME}/runs/{added.id}/1"

    run(40, 39), run(2, 1, "cancelled"), run(1, 0, None)
    missed = {run(33, 29), run(10, 9, "success"), run(2, 1)}
    schedules = Schedules(settings, engine, inbox)
    schedules.poll()
    assert waiting_deliveries(inbox, 10) == {}  # a new installation has missed nothing

    mark_polled(inbox, NAME, datetime.now(UTC) - timedelta(hours=30))
    github.on("/runs", error(429, "slow down"), skip=3)
    schedules.poll()
    schedules.poll()
    assert set(waiting_deliveries(inbox, 10)) == missed


def record(engine, age, name=""):
    at = datetime.now(UTC) - timedelta(age)
    record_run(engine, Run(f"aged-{age}{name}", "0" * 40, at, NAME, pr=1), Triage())
    return at.date()


def test_a_posted_summary_follows_its_runs(github, settings, engine, inbox):
    tracked = settings.model_copy(update={"nightly_issue": f"{NAME}#7"})
    nightly = Schedules(tracked, engine, inbox).nightly
    days = [record(engine, age) for age in (0, 2, 3)]
    github.on("POST", error(502, "Bad Gateway"), applied=True)
    nightly()
    nightly()
    [comment] = github.comments(7)  # yesterday's: today goes on, and the others came before us
    assert "No runs were recorded" in comment
    asked = len(github.requests)
    nightly()
    assert len(github.requests) == asked

    days.append(record(engine, 1))
    nightly()
    [comment] = github.comments(7)
    assert "0 of 1 run failed" in comment
    assert all("0 of 1 run failed" in summary_page(engine, day) for day in days)


def test_days_that_an_outage_missed_are_posted(github, settings, engine, inbox):
    tracked = settings.model_copy(update={"nightly_issue": f"{NAME}#7"})
    days = [record(engine, age) for age in (3, 2, 1)]
    Maker.of(settings).make(engine, days[0], Days.load(engine, settings.retention_days))
    mark_due(engine, days[0])
    Schedules(tracked, engine, inbox).nightly()
    headings = [body.splitlines()[1] for body in github.comments(7)]
    assert headings == [f"## Tests on {day} (UTC)" for day in days[1:]]


def test_a_summary_outlives_its_runs(github, settings, engine, inbox):
    nightly = Schedules(settings.model_copy(update={"retention_days": 2}), engine, inbox).nightly
    days = {record(engine, 1), old := record(engine, 5), record(engine, 5, "b")}
    nightly()
    assert (bool(load_run(engine, "aged-1")), load_run(engine, "aged-5")) == (True, None)
    record(engine, 5, "late")
    nightly()
    assert set(made_summaries(engine)) == days
    assert "0 of 2 runs failed" in summary_page(engine, old)
    assert not github.requests
