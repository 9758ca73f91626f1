"""Asks history whose failure each one is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from triage_bot.history.flakes import by_chance, find_flakes
from triage_bot.history.outcomes import position
from triage_bot.history.signature import signature, symptom, systems
from triage_bot.history.timeline import WINDOW_DAYS, Subject, Timeline
from triage_bot.model import Blame, FailingTest, Origin
from triage_bot.parsers.records import name_key
from triage_bot.storage.database import Engine
from triage_bot.storage.names import find_numbers
from triage_bot.storage.records import PastRun
from triage_bot.storage.runs import latest_run, load_history

_NEAR = timedelta(days=3)  # an older run of the base branch says nothing about this base


def blame(
    engine: Engine,
    tests: Sequence[FailingTest],
    *,
    repository: str | None = None,
    commit: str | None = None,
    pr: int | None = None,
    branch: str | None = None,
    base_commit: str | None = None,
    base_time: datetime | None = None,
    at: datetime | None = None,
    author: str | None = None,
    touched: Sequence[str] = (),
) -> Mapping[str, Blame]:
    """Verdicts by test name. A test that history cannot judge is left out.

    The arguments mean what they do in a `Run`. Those left out are taken from a recorded run of
    `commit`; failing that, the base is the main branch where history ends.
    """
    if commit and (known := latest_run(engine, repository=repository, commit=commit)):
        repository, commit, at = known.repository, known.commit, at or known.at
        pr, branch = pr or known.pr, branch or known.branch
        if not (base_commit or base_time):
            base_commit, base_time = known.base_commit, known.base_time
    latest = latest_run(engine, repository=repository)
    numbers = find_numbers(engine, [name_key(test.name) for test in tests])
    if latest is None or not numbers:
        return {}
    time = base_time or at or latest.at
    window = timedelta(WINDOW_DAYS)
    own: list[PastRun] = []
    others: list[PastRun] = []
    for past in load_history(engine, time - window, time + window, set(numbers.values())):
        if past.run.repository == latest.repository:
            mine = past.run.commit == commit or (pr is not None and past.run.pr == pr)
            (own if mine else others).append(past)
    if at is not None:
        own = [past for past in own if past.run.at <= at]
    timeline = Timeline(others)
    base = timeline.branch(branch)
    place = base.place(base_commit, time)
    known_tests = [
        (test, numbers[key]) for test in tests if (key := name_key(test.name)) in numbers
    ]
    subjects = [(number, on) for test, number in known_tests for on in systems(test.platforms)]
    judge = _Judge(
        timeline=timeline,
        own=own,
        bad={subject: base.failures(subject, place) for subject in subjects},
        good=base.last_passes(dict.fromkeys(subjects, place), since=time - _NEAR),
        commit=commit,
        base_commit=base_commit,
        time=time,
        dated=bool(base_commit or base_time or at),
    )
    verdicts = {test.name: judge(test, number) for test, number in known_tests}
    return {name: verdict for name, verdict in verdicts.items() if verdict}


@dataclass(frozen=True)
class _Judge:
    timeline: Timeline  # without the pull request's own runs, which never excuse it
    own: Sequence[PastRun]  # they can count against it
    bad: Mapping[Subject, list[PastRun]]  # the base branch's failures in a row, at the base
    good: Mapping[Subject, PastRun]  # and its last pass
    commit: str | None
    base_commit: str | None
    time: datetime
    dated: bool  # whether we were told when this run was, or on which base

    def __call__(self, test: FailingTest, number: int) -> Blame | None:
        wanted = signature(test)
        flakes = [f for f in find_flakes(self.timeline, number) if f.signature == wanted]
        breaks, passes = [], []
        for system in sorted(systems(test.platforms)):
            if bad := self.bad[number, system]:
                breaks += [bad] if self._near(bad[-1]) else []
            elif (good := self.good.get((number, system))) and self._near(good):
                passes.append(good)
        inherited = breaks and all(self._inherits(bad, number, wanted) for bad in breaks)
        if inherited and not passes and not by_chance(breaks[0], number, flakes):
            return Blame(Origin.PRE_EXISTING, f"fails the same way on {_where(breaks[0][-1])}")
        if flakes:
            if symptom(test) is None or self._keeps_failing(number):
                return None
            return Blame(Origin.FLAKY, flakes[0].evidence)
        if passes and not self._seen_since(passes[0], number, wanted):
            return Blame(Origin.NEW, f"passed on {_where(passes[0])}")
        return None

    def _near(self, past: PastRun) -> bool:
        return past.run.commit == self.base_commit or self.time - position(past.run) <= _NEAR

    def _inherits(self, bad: Sequence[PastRun], number: int, wanted: str) -> bool:
        if bad[-1].failures[number].signature != wanted:
            return False
        # It failed here before the branch did: it may have landed since, and be the cause.
        return self.dated or not any(
            position(past.run) < position(bad[0].run)
            for past in self._own_streak(number)
            if past.failures[number].signature == wanted
        )

    def _own_streak(self, number: int) -> list[PastRun]:
        """The pull request's latest runs, for as far back as each failed this test."""
        streak = []
        for past in reversed(self.own):
            if number not in past.failures:
                break
            streak.append(past)
        return streak

    def _keeps_failing(self, number: int) -> bool:
        """Twice in a row is more likely a real failure of a flaky test than bad luck."""
        streak = self._own_streak(number)
        unrecorded = self.commit and all(past.run.commit != self.commit for past in self.own)
        return len(streak) + bool(unrecorded) >= 2

    def _seen_since(self, good: PastRun, number: int, wanted: str) -> bool:
        """Whether others failed this way after that pass: the branch may have broken since."""
        return good.run.commit != self.base_commit and any(
            past.failures[number].signature == wanted and position(past.run) > position(good.run)
            for past in self.timeline.failing.get(number, [])
        )


def _where(past: PastRun) -> str:
    return f"{past.run.branch} at {past.run.commit[:12]} ({past.run.at:%Y-%m-%d %H:%M} UTC)"
