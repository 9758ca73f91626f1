"""The one search, for every back end: run, compare, ask the old code, shrink, and conclude."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from typing import NamedTuple

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.records.triage import Behaviour, Blocks, Counterexample, HeldTo
from triage_bot.semantics import notation
from triage_bot.semantics.blocks import reachable
from triage_bot.semantics.candidate import Candidate, Observation, Resources, Subject
from triage_bot.semantics.inputs.choosing import slots
from triage_bot.semantics.inputs.sample import ENOUGH_INPUTS, Trial
from triage_bot.semantics.inputs.shrinking import Budget, simpler
from triage_bot.semantics.interpreter.run import Outcome
from triage_bot.semantics.interpreter.state import MAY_CHOOSE
from triage_bot.semantics.interpreter.values import leaves
from triage_bot.semantics.refinement import Agreement, Answer, Mismatch
from triage_bot.semantics.result import Result, Results, combined, gave_up, unchecked
from triage_bot.semantics.unchecked import Unchecked

SECONDS = 10  # of CPU, for a function. The limits on steps end all that we know of much sooner.
_TURNS_PER_LOOK = 16  # at that clock, which is slow to read
_LONG_RUNS = 20_000  # steps. A long loop sees many values, so a few inputs are enough.
_MAX_CHOICES = 8  # runs of the new code on one input
_MAX_CHOICES_TO_PROVE = 32
_MAX_RESTARTS = 6  # of machine code, whose process a trap ends
_SHRUNK = 3  # functions of one RUN line, where that starts processes
_MAX_SOURCE_LINES = 40


class _Judged(NamedTuple):
    trial: Trial
    answer: Answer
    outcome: Outcome | None = None
    permitted: bool = False  # the code may also choose a result that agrees


def check_functions(
    names: Iterable[str],
    subjects_of: Callable[[str], Iterable[Subject]],
    new: Candidate,
    old: Callable[[], Candidate],
    resources: Resources,
) -> Results:
    """`old` gives the code before the change, and is only asked once the new code is wrong."""
    results: dict[str, list[Result]] = {name: [] for name in names}
    searches: list[_Search] = []
    for name, found in results.items():
        try:
            resources.check_time()
            searches += [_Search(subject, new, old, resources) for subject in subjects_of(name)]
        except Exception as error:
            found.append(gave_up(error))
    # All functions take their turns together, since machine code runs them in one process.
    deadline = time.thread_time() + SECONDS * len(searches)
    for number in count():
        if number % _TURNS_PER_LOOK == _TURNS_PER_LOOK - 1 and time.thread_time() > deadline:
            for each in searches:
                each.stop(Unchecked(Semantic.TOO_LARGE))
        if not (turn := [(each, batch) for each in searches if (batch := each.next_batch())]):
            break
        observed = new.run([search.subject.with_trials(batch) for search, batch in turn])
        for (search, batch), observations in zip(turn, observed, strict=True):
            search.take(batch, observations)
    wrong = 0
    for search in searches:
        # Of a function's vector lengths, only one counterexample is shown.
        shown = any(
            each.counterexample and (search.old_code_too or not each.old_code_too)
            for each in results[search.subject.name]
        )
        result = search.result(shrink=not shown and (new.batch == 1 or wrong < _SHRUNK))
        if result.counterexample or result.traceback or not search.subject.only_refutes:
            results[search.subject.name].append(result)
        wrong += result.status is Behaviour.WRONG
    return {name: combined(found) for name, found in results.items()}


class _Search:
    def __init__(
        self, subject: Subject, new: Candidate, old: Callable[[], Candidate], resources: Resources
    ) -> None:
        self.subject = subject
        self._reference = subject.reference
        self._new = new
        self._old = old
        self._resources = resources
        self._trials = iter(subject.sample)
        self._waiting: list[Trial] = []  # behind one that ended the process
        self._restarts = 0
        self._judged: list[_Judged] = []
        self._all_choices = not self._reference.contract.hardware
        self._failing: _Judged | None = None
        self.old_code_too: bool | None = None  # None if the old code did not run
        self._error: Exception | None = None

    def next_batch(self) -> list[Trial]:
        if self._error or (self._failing and not self.old_code_too):
            return []
        try:
            self._resources.check_time()
            batch, self._waiting = self._waiting, []
            batch = batch or list(islice(self._trials, self._new.batch))
            return _in_running_order(batch) if self._reference.contract.hardware else batch
        except Exception as error:
            self._error = error
            return []

    def stop(self, why: Unchecked) -> None:
        self._error = self._error or why

    def take(self, batch: Sequence[Trial], observations: Iterable[Observation | Unchecked]) -> None:
        try:
            judged = list(self._answers(batch, observations))
            self._judged += judged
            for each in judged:
                if each.outcome:
                    self.subject.sample.ran(each.trial.inputs, each.outcome)
            if failing := [each for each in judged if isinstance(each.answer, Mismatch)]:
                self._ask_old_code(failing)
            elif judged and judged[-1].trial.only_traps and self._restarts < _MAX_RESTARTS:
                self._waiting, self._restarts = list(batch[len(judged) :]), self._restarts + 1
        except Exception as error:
            self._error = error

    def result(self, *, shrink: bool) -> Result:
        contract = self._reference.contract
        try:
            if self._failing:
                # Old machine code has run only on the inputs that were drawn.
                shrink &= not (contract.old_code and contract.hardware)
                result = self._wrong(self._shrunk(self._failing) if shrink else self._failing)
            elif self._error:
                raise self._error
            elif contract.old_code and (example := self._never_defined()):
                result = self._wrong(example)
            else:
                result = self._concluded()
        except Exception as error:
            return gave_up(error)
        result = replace(result, assumed=(*contract.assumed, *self.subject.sample.assumed))
        return _against_old_code(result) if contract.old_code else result

    def _never_defined(self) -> _Judged | None:
        """New code that is undefined on every input has done more than add a promise."""
        for each in (
            self._judged if all(e.answer is Agreement.VACUOUS for e in self._judged) else ()
        ):
            answer = each.outcome and self._reference.judge(each.trial.inputs, each.outcome)
            if isinstance(answer, Mismatch):
                return each._replace(answer=answer)
        return None

    def _run(self, code: Candidate, trials: Sequence[Trial]) -> Iterator[_Judged]:
        (observations,) = code.run([self.subject.with_trials(trials)])
        return self._answers(trials, observations)

    def _answers(
        self, trials: Sequence[Trial], observations: Iterable[Observation | Unchecked]
    ) -> Iterator[_Judged]:
        for trial, observation in zip(trials, observations, strict=False):
            if isinstance(observation, Unchecked):
                yield _Judged(trial, observation.finding)
                continue
            answer, permitted = self._worst(trial, observation)
            if isinstance(answer, Mismatch):
                values = slots(self._reference.function, trial.inputs)
                excuse = self._reference.contract.tolerates(values)
                if excuse and observation.breach and excuse.kind is not Semantic.UNKNOWN_OPTION:
                    answer = observation.breach  # no other way of rounding leads to that
                else:
                    answer = excuse or answer
            yield _Judged(trial, answer, observation.outcome, permitted)

    def _worst(self, trial: Trial, observation: Observation) -> tuple[Answer, bool]:
        """The worst answer among the code's choices, and whether another choice agrees."""
        first, judge, contract = (
            observation.outcome,
            self._reference.judge,
            self._reference.contract,
        )
        if contract.hardware and first.undefined and trial.only_traps:
            return Agreement.YES, False  # by whichever signal: LoongArch's trap is a store to null
        if contract.old_code and not contract.hardware and _less_defined(first, trial.expected):
            return Agreement.VACUOUS, False
        answers = [judge(trial.inputs, first)]
        if observation.breach and answers[0] is Agreement.YES:
            return observation.breach, False
        if self._all_choices:
            expected = trial.expected
            # A source that approximates with no choice to try allows more than we have seen.
            exact = expected.all_options or bool(expected.choices)
            self._all_choices = exact and first.all_options
        if not (first.choices and observation.others):
            return answers[0], False
        for other in observation.others(
            _MAX_CHOICES_TO_PROVE if self._all_choices else _MAX_CHOICES
        ):
            self._all_choices &= other is not None and other.all_options
            answers += [judge(trial.inputs, other)] if other else []
        return max(answers, key=_badness), Agreement.YES in answers

    def _old_answers(self, trials: Sequence[Trial]) -> list[Answer]:
        try:
            if self.subject.has_old_code:
                return [each.answer for each in self._run(self._old(), trials)]
        except Unchecked:
            pass
        return []

    def _ask_old_code(self, failing: Sequence[_Judged]) -> None:
        """An input on which the old code is right shows a fault of this change."""
        answers = self._old_answers([each.trial for each in failing])
        for each, answer in zip(failing, answers, strict=False):
            if answer is Agreement.YES:
                self._failing, self.old_code_too = each, False
                return
            if isinstance(answer, Mismatch) and not self.old_code_too:
                self._failing, self.old_code_too = each, True
        self._failing = self._failing or failing[0]

    def _shrunk(self, example: _Judged) -> _Judged:
        reference, function, small = self._reference, self._reference.function, example
        in_process = self._new.batch == 1
        little = self.old_code_too or reference.contract.old_code
        budget = Budget(slots(function, example.trial.inputs), little=bool(little))
        first_step = reference.steps

        def as_before(each: _Judged) -> bool:
            old_fails = any(isinstance(a, Mismatch) for a in self._old_answers([each.trial]))
            return old_fails == bool(self.old_code_too)

        def candidates(current: Trial, start: int) -> Iterator[Trial]:
            # Where the source gives only poison, the example would show little.
            counts = reference.counts(current.inputs)
            for inputs in simpler(function, current.inputs, start):
                late = time.time() > self._resources.deadline  # and then nothing is stored
                if late or not budget.try_one(reference.steps - first_step):
                    return
                trial = replace(current, inputs=inputs)
                if trial.can_run and (not counts or reference.counts(inputs)):
                    yield trial

        def failing(current: Trial, start: int) -> Iterator[_Judged]:
            trials = candidates(current, start)
            while batch := list(islice(trials, 1 if in_process else budget.batch)):
                budget.rounds -= not in_process
                for each in self._run(self._new, batch):
                    budget.ran(each.outcome, in_process=in_process)
                    if isinstance(each.answer, Mismatch) and (not in_process or as_before(each)):
                        yield each

        start = 0  # the slot that has just been made simpler
        while better := next(failing(small.trial, start), None):
            pairs = zip(*(slots(function, e.trial.inputs) for e in (small, better)), strict=False)
            small, start = better, next((n for n, (a, b) in enumerate(pairs) if a != b), 0)
        return small if in_process or as_before(small) else example

    def _wrong(self, example: _Judged) -> Result:
        reference, mismatch = self._reference, example.answer
        assert isinstance(mismatch, Mismatch)
        lines = reference.function.text.strip().splitlines()
        shown = [*lines[:_MAX_SOURCE_LINES], *["…"] * (len(lines) > _MAX_SOURCE_LINES)]
        counterexample = Counterexample(
            notation.inputs(reference.world, reference.function, example.trial.inputs),
            mismatch.expected,
            mismatch.actual,
            permitted=example.permitted,
            source="\n".join(shown[: shown.index("}") + 1] if "}" in shown else shown),
        )
        return Result(
            Behaviour.WRONG,
            self._new.by,
            len(self._judged),
            counterexample=counterexample,
            old_code_too=bool(self.old_code_too),
            old_code_unknown=self.old_code_too is None,
            cut_short=bool(self._error and self.old_code_too),
        )

    def _concluded(self) -> Result:
        """With no counterexample. Only here does a function become tested or proved by running."""
        reference, sample, judged = self._reference, self.subject.sample, self._judged
        agreed = [
            e for e in judged if e.answer is Agreement.YES and reference.counts(e.trial.inputs)
        ]
        ran = {block for each in agreed if each.outcome for block in each.outcome.blocks}
        names = self._new.blocks(self.subject, ran) if agreed else None
        missed = [name for number, name in (names or {}).items() if number not in ran]
        blocks = Blocks(len(names) - len(missed), len(names)) if names else None
        if reference.contract.hardware:
            ran = {block for each in agreed for block in each.trial.expected.blocks}
            missed += [n for b, n in reachable(reference.function, ran).items() if b not in ran]
        reason = reference.contract.never_tested or self.subject.never_tested
        reason = reason or self._open_question() or self._too_few(len(agreed))
        # With every input tried, a block that never ran is dead.
        exhausted = sample.complete and (self._all_choices or reference.contract.hardware)
        if not reason and missed and not (exhausted and len(judged) == len(list(sample))):
            reason = Finding(Semantic.BLOCK_NEVER_RAN, (missed[0],), (len(missed),))
        if reason:
            return Result(Behaviour.UNCHECKED, finding=reason, blocks=blocks)
        decided = all(each.answer in (Agreement.YES, Agreement.VACUOUS) for each in judged)
        closed = not (reference.world.globals or reference.scalable or reference.contract.assumed)
        proved = sample.complete and closed and decided and self._all_choices
        status = Behaviour.PROVED if proved else Behaviour.TESTED
        return Result(status, self._new.by, len(agreed), blocks=blocks)

    def _open_question(self) -> Finding | None:
        """A difference that was seen and not explained, or a path that we could not follow."""
        function, contract = self._reference.function, self._reference.contract
        for trial, answer, outcome, _ in self._judged:
            if isinstance(answer, Finding):
                return answer
            if answer is Agreement.UNDECIDED and contract.must_decide(
                slots(function, trial.inputs)
            ):
                return MAY_CHOOSE
            if contract.hardware and outcome and outcome.undefined and not trial.only_traps:
                return MAY_CHOOSE  # the source may choose to crash too, but later trials never ran
        followed = {block for each in self._judged for block in each.trial.expected.blocks}
        lost = self.subject.sample.lost_in
        return next((lost[block] for block in sorted(lost.keys() - followed)), None)

    def _too_few(self, agreed: int) -> Finding | None:
        sample = self.subject.sample
        steps = sum(each.trial.expected.steps for each in self._judged)
        few_exist = sample.counted_proposals >= 2 * ENOUGH_INPUTS and len(self._judged) == len(
            list(sample)
        )
        enough = 1 if sample.complete else 2 if few_exist or steps >= _LONG_RUNS else ENOUGH_INPUTS
        if agreed >= enough:
            return None
        return next(iter(sample.lost_in.values()), None) or Finding(Semantic.FEW_INPUTS)


def _against_old_code(result: Result) -> Result:
    if result.counterexample:
        differs = unchecked(Semantic.NOT_AS_OLD_CODE)
        result = replace(differs, by=result.by, counterexample=result.counterexample)
    status = Behaviour.TESTED if result.status is Behaviour.PROVED else result.status
    return replace(result, status=status, reference=HeldTo.OLD_CODE)


def _less_defined(new: Outcome, old: Outcome) -> bool:
    """A front end adds flags and attributes on purpose, for what its language leaves undefined."""

    def poison(outcome: Outcome) -> int:
        stored = (outcome.memory, *(call.memory or {} for call in outcome.calls))
        pointees = (data for call in outcome.calls for data in call.pointees.values())
        values = leaves((outcome.value, *(call.arguments for call in outcome.calls)))
        held = (byte for data in (*stored, *pointees) for byte in data.values())
        return sum(each is None for each in (*values, *held))

    ends_alike = new.finished and new.returned == old.returned  # else it has no value
    return bool(new.undefined) or (ends_alike and poison(new) > poison(old))


def _badness(answer: Answer) -> int:
    if isinstance(answer, Agreement):
        return (Agreement.YES, Agreement.VACUOUS, Agreement.UNDECIDED).index(answer)
    return 4 if isinstance(answer, Mismatch) else 3


def _in_running_order(batch: Sequence[Trial]) -> list[Trial]:
    """Trials with new blocks come first, since a back end may stop at a limit. A trap ends the
    process, so those come last, and only for their blocks."""
    seen: set[int] = set()
    first, rest, traps = list[Trial](), list[Trial](), list[Trial]()
    for trial in batch:
        if not trial.expected.blocks <= seen:
            (traps if trial.only_traps else first).append(trial)
            seen |= trial.expected.blocks
        elif not trial.only_traps:
            rest.append(trial)
    return first + rest + traps
