from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone

from sqlalchemy import func, select

from triage_bot.storage import schema
from triage_bot.storage.names import find_numbers, keys_under, load_names
from triage_bot.storage.records import Extent, FailureRow, Roster, Run
from triage_bot.storage.runs import Results, latest_run, load_history, load_run, prune, save_run
from triage_bot.storage.times import load_times

NOON = datetime(2026, 3, 10, 12, tzinfo=UTC)
DAY = timedelta(days=1)
RUN = Run("r1", "c0ffee1", NOON, "o/r", 7, "main", "ba5e", NOON - DAY, "https://ci.invalid/1")
ROW = FailureRow("sig", None, "Linux x64", "NEXT", "opcode", "a → b", "not-tried", None)
RESULTS = Results(
    '{"a": "→"}',
    Extent("Linux", 2, 1, True),
    {"a": "a", "b": "b"},
    {"b": ROW},
    {"a": 1.5, "b": 0.25},
)


def history(engine, tests=None):
    return load_history(engine, NOON - 400 * DAY, NOON + DAY, tests)


def test_a_run_comes_back_as_it_went_in(engine):
    assert save_run(engine, RUN, RESULTS)
    assert load_run(engine, "r1") == (RUN, '{"a": "→"}')
    assert load_run(engine, "r2\0") is None
    numbers = find_numbers(engine, ["a", "b", "c"])
    [past] = history(engine)
    assert (past.run, past.extent, past.failures) == (RUN, RESULTS.extent, {numbers["b"]: ROW})
    assert [number in past.roster for number in (*numbers.values(), 2, 99)] == [1, 1, 0, 0]
    assert history(engine, [numbers["a"]])[0].failures == {}


def test_saving_again_replaces_the_triage_and_counts_once(engine):
    save_run(engine, RUN, RESULTS)
    fixed = replace(RESULTS, triage_json="{}", failures={"b": ROW._replace(fix="verified")})
    assert not save_run(engine, replace(RUN, at=NOON + DAY / 4), fixed)
    assert load_run(engine, "r1") == (RUN, "{}")
    [past] = history(engine)
    assert [row.fix for row in past.failures.values()] == ["verified"]
    [times] = load_times(engine, NOON.date(), NOON.date())
    assert list(times.counts) == list(times.runs) == [1, 1]


def test_writers_at_once_lose_nothing(engine):
    def save(index):
        own = f"own{index % 6}"
        results = replace(RESULTS, names={**RESULTS.names, own: own})
        return save_run(engine, replace(RUN, id=own), results)

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(save, range(12))) == 6
    assert sorted(load_names(engine, range(99))) == list(range(8))
    [times] = load_times(engine, NOON.date(), NOON.date())
    assert (times.counts[0], times.mean(0), times.mean(7)) == (6, 1.5, None)


def test_days_are_utc(engine):
    late = datetime(2026, 3, 9, 23, tzinfo=timezone(timedelta(hours=-8)))
    save_run(engine, replace(RUN, at=late), RESULTS)
    assert load_run(engine, "r1")[0].at == late
    assert len(load_times(engine, NOON.date(), NOON.date())) == 1


def test_any_name_can_be_stored(engine):
    name = "'; DROP TABLE runs; -- \0 \ud800" + "".join(map(str, range(9000)))
    results = replace(RESULTS, names={name: name}, failures={name: ROW._replace(cause=name)})
    for run_id in ("r1", "r2"):
        save_run(engine, replace(RUN, id=run_id), replace(results, seconds={}))
    assert find_numbers(engine, [name]) == {name: 0}
    assert [list(past.failures) for past in history(engine)] == [[0], [0]]


def test_lits_spelling_of_a_name_replaces_xunits(engine):
    key = "S :: v8_1/a.s"
    for index, name in enumerate([key, "S :: v8.1/a.s", key]):
        save_run(engine, replace(RUN, id=str(index)), Results("{}", RESULTS.extent, {key: name}))
    assert load_names(engine, [0]) == {0: "S :: v8.1/a.s"}


def test_keys_under_takes_prefixes_literally(engine):
    keys = ["S :: A/x", "S :: a-b/x", "S :: a/b/é", "S :: a/x", "S :: a0", "S :: c%/x", "S :: cd/x"]
    save_run(engine, RUN, Results("{}", RESULTS.extent, {key: key for key in keys}))
    assert keys_under(engine, {"S :: a/", "S :: c%/"}) == {n: keys[n] for n in (2, 3, 5)}
    assert keys_under(engine, set()) == {}


def test_latest_run(engine):
    assert latest_run(engine) is None
    older = replace(RUN, id="r0", at=NOON - DAY, commit="beef12345", repository="o/fork")
    for run in (RUN, older):
        save_run(engine, run, RESULTS)
    assert latest_run(engine) == RUN
    assert latest_run(engine, commit="beef123") == latest_run(engine, repository="o/fork") == older
    assert latest_run(engine, commit="beef") is None


def test_prune_drops_whole_old_days(engine):
    for age in (0, 3, 4):
        save_run(engine, replace(RUN, id=f"{age}", at=NOON - age * DAY), RESULTS)
    assert prune(engine, 3, NOON + DAY / 4) == 1
    assert [past.run.id for past in history(engine)] == ["3", "0"]
    with engine.connect() as connection:
        for table in (schema.triages, schema.failures, schema.times):
            assert connection.scalar(select(func.count()).select_from(table)) == 2


def test_a_roster_of_a_whole_suite_is_small():
    roster = Roster.of(range(170_000))
    assert len(roster.packed) < 100
    assert int(roster).bit_count() == 170_000
