from datetime import UTC, datetime, timedelta

from tests.fake_github.github import NAME
from tests.fake_github.server import error
from triage_bot.history.record import record_run
from triage_bot.records.triage import Triage
from triage_bot.service.schedules import Schedules
from triage_bot.storage.deliveries import mark_polled, waiting_deliveries
from triage_bot.storage.records import Run
from triage_bot.storage.runs import load_run
from triage_bot.storage.summaries import save_summary, summary_days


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


def test_missed_days_are_made_up_and_each_is_posted_once(github, settings, engine, inbox):
    today = datetime.now(UTC).date()
    days = [today - timedelta(ago) for ago in (1, 2, 3)]
    save_summary(engine, days[-1], "<p>", None)
    tracked = settings.model_copy(update={"nightly_issue": f"{NAME}#7"})
    github.on("POST", error(502, "Bad Gateway"), applied=True)
    Schedules(tracked, engine, inbox).nightly()
    assert summary_days(engine) == days
    Schedules(tracked, engine, inbox).nightly()
    asked = len(github.requests)
    Schedules(tracked, engine, inbox).nightly()
    assert len(github.requests) == asked
    headings = [body.splitlines()[1] for body in github.comments(7)]
    assert headings == [f"## Tests on {day} (UTC)" for day in (days[1], days[0])]


def test_retention_drops_old_runs_and_summaries(github, settings, engine, inbox):
    now = datetime.now(UTC)
    for age in (1, 5):
        record_run(engine, Run(f"aged-{age}", "0" * 40, now - timedelta(age), NAME, pr=1), Triage())
    save_summary(engine, now.date() - timedelta(400), "<p>", None)
    Schedules(settings.model_copy(update={"retention_days": 2}), engine, inbox).nightly()
    assert (bool(load_run(engine, "aged-1")), load_run(engine, "aged-5")) == (True, None)
    assert summary_days(engine) == [now.date() - timedelta(ago) for ago in (1, 2)]
    assert not github.requests
