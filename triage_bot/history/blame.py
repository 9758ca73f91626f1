"""Asks history whose failure each one is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from triage_bot.findings.finding import Finding
from triage_bot.findings.history import Seen
from triage_bot.history.bases import with_base_times
from triage_bot.history.flakes import by_chance, find_flakes
from triage_bot.history.inference import TOGETHER
from triage_bot.history.outcomes import MAIN, NEAR, base_of, branch_name, position
from triage_bot.history.record import failure_row
from triage_bot.history.signature import signature, symptom, systems
from triage_bot.history.timeline import WINDOW_DAYS, TestOnSystem, Timeline
from triage_bot.parsers.platforms import DEFAULT
from triage_bot.parsers.records import name_key
from triage_bot.records.triage import Blame, FailingTest, Origin
from triage_bot.render.sentences.history import sentence
from triage_bot.storage.database import Engine
from triage_bot.storage.names import find_numbers
from triage_bot.storage.records import Extent, PastRun, Roster, Run
from triage_bot.storage.runs import latest_run, load_history

_STACKED = "users/"  # LLVM's stacks of pull requests are based on such branches, and those on main
_NAMED = 3  # pull requests, in the evidence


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
        author, touched = author or known.author, touched or known.touched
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
    history = load_history(engine, time - window, time + window, set(numbers.values()))
    on_base = None  # when the base was committed, by other runs on it
    for past in with_base_times(history):
        if past.run.repository == latest.repository:
            if base_commit and base_of(past.run) == base_commit:
                on_base = position(past.run)
            mine = past.run.commit == commit or (pr is not None and past.run.pr == pr)
            (own if mine else others).append(past)
    if at is not None:
        own = [past for past in own if past.run.at <= at]
    timeline = Timeline(others)
    base = timeline.branch(branch)
    place = base.place(base_commit, base_time or on_base or time)
    known_tests = [
        (test, numbers[key]) for test in tests if (key := name_key(test.name)) in numbers
    ]
    subjects = [(number, on) for test, number in known_tests for on in systems(test.platforms)]
    run = Run(
        id="",
        commit=commit or "",
        at=at or latest.at + TOGETHER,
        pr=pr or 0,
        branch=MAIN if (branch or "").startswith(_STACKED) else branch,
        base_commit=base_commit,
        base_time=base_time or on_base,
        author=author,
        touched=tuple(touched),
    )
    rows = {number: failure_row(test) for test, number in known_tests}
    this = PastRun(run, Extent(DEFAULT, None, len(rows)), Roster.of(()), rows)
    # Only the passes of its earlier runs count: a failure with no symptom is no sign of a break.
    own_passes = [
        replace(past, failures={n: row._replace(symptom=None) for n, row in past.failures.items()})
        for past in own
    ]
    judge = _Judge(
        this=this,
        with_this=Timeline([*others, *own_passes, this]),
        timeline=timeline,
        own=own,
        bad={subject: base.failures(subject, place) for subject in subjects},
        good=base.last_passes(dict.fromkeys(subjects, place), since=time - NEAR),
        commit=commit,
        base_commit=base_commit,
        time=time,
        dated=bool(base_commit or base_time or at),
    )
    verdicts = {test.name: judge(test, number) for test, number in known_tests}
    return {name: verdict for name, verdict in verdicts.items() if verdict}


def blame_run(engine: Engine, run: Run, tests: Sequence[FailingTest]) -> Mapping[str, Blame]:
    """`blame`, for a run of which all is known. It need not be recorded yet."""
    known = {name: value for name, value in vars(run).items() if name not in ("id", "url")}
    return blame(engine, tests, **known)


@dataclass(frozen=True)
class _Judge:
    this: PastRun  # the run that is being judged
    with_this: Timeline
    timeline: Timeline  # without the pull request's own runs, which never excuse it
    own: Sequence[PastRun]  # they can count against it
    bad: Mapping[TestOnSystem, list[PastRun]]  # the base branch's failures in a row, at the base
    good: Mapping[TestOnSystem, PastRun]  # and its last pass
    commit: str | None
    base_commit: str | None
    time: datetime
    dated: bool  # whether we were told when this run was, or on which base

    def __call__(self, test: FailingTest, number: int) -> Blame | None:
        wanted = signature(test)
        failed_on = systems(test.platforms)
        flakes = [f for f in find_flakes(self.timeline, number) if f.signature == wanted]
        breaks, passes = [], []
        for system in sorted(failed_on):
            if bad := self.bad[number, system]:
                breaks += [bad] if self._near(bad[-1]) else []
            elif (good := self.good.get((number, system))) and self._near(good):
                passes.append(good)
        inherited = breaks and all(self._inherits(bad, number, wanted) for bad in breaks)
        if inherited and not passes and not by_chance(breaks[0], number, flakes):
            return _blame(Origin.PRE_EXISTING, _on_branch(Seen.FAILS_ON_BRANCH, breaks[0][-1]))
        if inferred := self._inferred(number, failed_on):
            return _blame(Origin.PRE_EXISTING, inferred)
        if flakes:
            excused = failed_on <= flakes[0].systems and symptom(test) is not None
            if not excused or self._keeps_failing(number):
                return None
            return _blame(Origin.FLAKY, flakes[0].evidence)
        if passes and not self._seen_since(passes[0], number, wanted):
            return _blame(Origin.NEW, _on_branch(Seen.PASSED_ON_BRANCH, passes[0]))
        return None

    def _inferred(self, number: int, failed_on: frozenset[str]) -> Finding | None:
        """The break that this failure is a part of, if there is one on each of its systems."""
        branch = self.this.run.branch
        breaks = [b for b in self.with_this.inferred(branch, number) if self.this in b.failing]
        if {each.system for each in breaks} != failed_on:
            return None
        others = [past.run for past in breaks[0].failing if past is not self.this]
        pulls = list(dict.fromkeys(run.pr or 0 for run in others))
        texts = (branch_name(branch), _minute(position(others[0])), _minute(position(others[-1])))
        return Finding(Seen.FAILS_IN_OTHERS, texts, (len(pulls), *pulls[-_NAMED:]))

    def _near(self, past: PastRun) -> bool:
        return past.run.commit == self.base_commit or self.time - position(past.run) <= NEAR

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


def _blame(origin: Origin, evidence: Finding) -> Blame:
    return Blame(origin, sentence(evidence))


def _on_branch(kind: Seen, past: PastRun) -> Finding:
    return Finding(kind, (past.run.branch or MAIN, past.run.commit, _minute(past.run.at)))


def _minute(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M}"
