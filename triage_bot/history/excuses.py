"""Takes back the blame from pull requests that ran before history knew of a break."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from triage_bot.history.blame import blame_run
from triage_bot.history.outcomes import NEAR
from triage_bot.parsers.records import name_key
from triage_bot.records.json_report import from_json, to_json
from triage_bot.records.triage import Blame, FailingTest, Fix, Origin
from triage_bot.storage.database import Engine
from triage_bot.storage.names import find_numbers
from triage_bot.storage.records import Run
from triage_bot.storage.runs import failures_of, load_history, load_run, replace_triage


def newly_excused(engine: Engine, run: Run, *, only_latest: bool = True) -> list[Run]:
    """After `run` was recorded: the runs of other pull requests whose blame it takes away."""
    failed = failures_of(engine, run.id)
    if not failed:
        return []
    others = {
        past.run.pr if only_latest else past.run.id: past
        for past in load_history(engine, run.at - NEAR, run.at + NEAR, failed.keys())
        if past.run.repository == run.repository and past.run.pr not in (None, run.pr)
    }
    found = []
    for past in others.values():
        shared = {
            test
            for test, row in past.failures.items()
            if row.signature == failed[test].signature
            and (run.pr is None or row.symptom == failed[test].symptom)
        }
        if not shared or not (stored := load_run(engine, past.run.id)):
            continue
        blamed = {name_key(t.name): t for t in from_json(stored[1]).tests if not t.excused}
        tests = [
            blamed[key] for key, test in find_numbers(engine, blamed).items() if test in shared
        ]
        if tests and _excuses(engine, past.run, tests):
            found.append(past.run)
    return found


def excuse_stored(engine: Engine, run_id: str) -> None:
    """Stores the run's triage again, with the failures that history now excuses."""
    if not (stored := load_run(engine, run_id)):
        return
    triage = from_json(stored[1])
    excuses = _excuses(engine, stored[0], [test for test in triage.tests if not test.excused])
    tests = tuple(
        replace(test, origin=excuse.origin, origin_evidence=excuse.evidence, fix=Fix())
        if (excuse := excuses.get(test.name))
        else test
        for test in triage.tests
    )
    if excuses:
        replace_triage(engine, run_id, to_json(replace(triage, tests=tests)))


def _excuses(engine: Engine, run: Run, tests: Sequence[FailingTest]) -> Mapping[str, Blame]:
    verdicts = blame_run(engine, run, tests)
    return {name: verdict for name, verdict in verdicts.items() if verdict.origin is not Origin.NEW}
