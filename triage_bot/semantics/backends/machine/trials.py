"""From runs of machine code or PTX to a function's result: judging, shrinking, and the old code."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.records.triage import Behaviour, Method
from triage_bot.semantics.backends.machine.leeway import Leeway
from triage_bot.semantics.interpreter.run import Inputs, Outcome
from triage_bot.semantics.ir.types import IntType
from triage_bot.semantics.reference import Reference
from triage_bot.semantics.refinement import Agreement, Answer, Mismatch
from triage_bot.semantics.result import Result
from triage_bot.semantics.unchecked import Unchecked

_INPUTS = 128  # shared by the two lengths of scalable vectors
_FEW_BITS = 9  # of all arguments together, whose values are then all tried
_MAX_CALLS = 100  # for one input
_SHRINKING_ROUNDS = 16
_SHRINKING_STEPS = 50_000  # of the interpreter
_SHRINKING_SECONDS = 5  # each round takes one where the code hangs
_SHRUNK = 3  # functions of one RUN line; the reader is shown few counterexamples


@dataclass(frozen=True, eq=False)
class Trial:
    """One input, with all that running the new code on it needs."""

    reference: Reference
    inputs: Inputs
    seed: int  # of the garbage in registers that hold nothing

    @property
    def expected(self) -> Outcome:
        return self.reference.expected(self.inputs)

    @cached_property
    def image(self) -> list[tuple[int, bytes]]:
        return self.reference.image(self.inputs)


class Observation(NamedTuple):
    outcome: Outcome
    breach: Mismatch | None = None  # of the ABI, which is wrong whatever the IR computes


@dataclass(frozen=True, eq=False)
class Subject:
    """One function, at one length of the vector registers."""

    name: str
    reference: Reference
    trials: Sequence[Trial]
    leeway: Leeway
    has_old_code: bool  # from the same IR
    vector_bits: int = 0


# Runs each subject's trials in order. A list may end early: after a crash, or with an Unchecked.
Run = Callable[[Sequence[Subject]], list[list[Observation | Unchecked]]]


def sample(reference: Reference, inputs: int = _INPUTS) -> list[Trial]:
    """A trap ends the process, so only one trial has one, and it comes last."""
    types = [parameter.type for parameter in reference.function.parameters]
    bits = sum(type_.bits if isinstance(type_, IntType) else 64 for type_ in types)
    count = 1 << _FEW_BITS if bits <= _FEW_BITS else inputs // (1 + reference.scalable)
    trials = [Trial(reference, each, seed) for seed, each in enumerate(reference.sample(count))]
    return [*filter(_can_run, trials), *islice(filter(_only_traps, trials), 1)]


def examine(
    subjects: Sequence[Subject], new: Run, old: Run, by: Method, shrunk: int = 0
) -> list[Result]:
    """`shrunk` counts the counterexamples that this RUN line has had already."""
    results = []
    judged = _judged(subjects, new)
    failing = {
        subject: [trial for trial, answer in answers if isinstance(answer, Mismatch)]
        for subject, answers in zip(subjects, judged, strict=True)
    }
    wrong = [subject for subject in subjects if failing[subject] and subject.has_old_code]
    again = [replace(subject, trials=failing[subject]) for subject in wrong]
    before = dict(zip(wrong, _judged(again, old), strict=True)) if wrong else {}
    for subject, answers in zip(subjects, judged, strict=True):
        if not failing[subject]:
            results.append(_concluded(subject, answers, by))
            continue
        # An input on which the old code is right shows a fault of this change.
        trial, old_code_too, unknown = failing[subject][0], False, True
        for candidate, answer in before.get(subject, ()):
            if answer is Agreement.YES:
                trial, old_code_too, unknown = candidate, False, False
                break
            if isinstance(answer, Mismatch) and not old_code_too:
                trial, old_code_too, unknown = candidate, True, False
        example = trial, dict(answers)[trial]
        if (shrunk := shrunk + 1) <= _SHRUNK:
            small = _shrink(subject, example, new)
            if subject not in before or _fails(subject, small[0], old) == old_code_too:
                example = small
        result = replace(_concluded(subject, [example], by), old_code_unknown=unknown)
        results.append(replace(result, inputs=len(answers), old_code_too=old_code_too))
    return results


def combined(results: Sequence[Result]) -> Result:
    """Of one function at several vector lengths."""
    for status in (Behaviour.WRONG, Behaviour.UNCHECKED):
        if found := [result for result in results if result.status is status]:
            return min(found, key=lambda result: result.old_code_too)
    return replace(results[0], inputs=sum(result.inputs for result in results))


def _can_run(trial: Trial) -> bool:
    calls = trial.expected.calls
    named = all(call.name and not call.name.startswith("llvm.") for call in calls)
    return named and len(calls) <= _MAX_CALLS


def _only_traps(trial: Trial) -> bool:
    return [call.name for call in trial.expected.calls] in (["llvm.trap"], ["llvm.ubsantrap"])


def _judged(subjects: Sequence[Subject], run: Run) -> list[list[tuple[Trial, Answer]]]:
    return [
        list(_answers(subject, observations))
        for subject, observations in zip(subjects, run(subjects), strict=True)
    ]


def _answers(
    subject: Subject, observations: Sequence[Observation | Unchecked]
) -> Iterator[tuple[Trial, Answer]]:
    for trial, observation in zip(subject.trials, observations, strict=False):
        if isinstance(observation, Unchecked):
            yield trial, observation.finding
            continue
        if observation.outcome.undefined and _only_traps(trial):
            yield trial, Agreement.YES  # by whichever signal: LoongArch's trap is a store to null
            continue
        answer = subject.reference.judge(trial.inputs, observation.outcome)
        if isinstance(answer, Mismatch):
            if subject.leeway.excuses(subject.reference, trial.inputs):
                answer = Agreement.UNDECIDED
            else:
                answer = subject.leeway.doubt or answer
        elif observation.breach and answer is Agreement.YES:
            answer = observation.breach
        elif observation.outcome.undefined and isinstance(answer, Agreement):
            answer = Finding(Semantic.SOURCE_MAY_CHOOSE)  # and the later trials never ran
        yield trial, answer


def _concluded(subject: Subject, answers: Sequence[tuple[Trial, Answer]], by: Method) -> Result:
    return subject.reference.conclude([(trial.inputs, answer) for trial, answer in answers], by)


def _fails(subject: Subject, trial: Trial, run: Run) -> bool:
    (answers,) = _judged([replace(subject, trials=[trial])], run)
    return any(isinstance(answer, Mismatch) for _, answer in answers)


def _shrink(subject: Subject, example: tuple[Trial, Answer], run: Run) -> tuple[Trial, Answer]:
    limit = subject.reference.steps + _SHRINKING_STEPS
    deadline = time.monotonic() + _SHRINKING_SECONDS
    for _ in range(_SHRINKING_ROUNDS):
        if subject.reference.steps > limit or time.monotonic() > deadline:
            break
        trial = example[0]
        simpler = (replace(trial, inputs=each) for each in subject.reference.simpler(trial.inputs))
        candidates = replace(subject, trials=list(filter(_can_run, simpler)))
        answers = _answers(candidates, run([candidates])[0]) if candidates.trials else ()
        better = next((pair for pair in answers if isinstance(pair[1], Mismatch)), None)
        if better is None:
            break
        example = better
    return example
