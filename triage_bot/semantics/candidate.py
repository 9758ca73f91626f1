"""What a back end gives the search: functions to try, and code that runs on an input."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.records.execution import Executor
from triage_bot.records.triage import Method
from triage_bot.semantics.inputs.sample import Sample, Trial
from triage_bot.semantics.interpreter.run import Outcome
from triage_bot.semantics.reference import Reference
from triage_bot.semantics.refinement import Mismatch
from triage_bot.semantics.unchecked import Unchecked


@dataclass(frozen=True)
class Resources:
    """What the check of one test may use."""

    executor: Executor | None = None
    deadline: float = math.inf  # on time.time()
    effort: int = 1  # multiplies the inputs

    def check_time(self) -> None:
        if time.time() > self.deadline:
            raise Unchecked(Semantic.OUT_OF_TIME)


@dataclass(eq=False)  # never changed; a frozen one is slower to make
class Subject:
    """One function, at one length of the vector registers."""

    name: str
    sample: Sample
    has_old_code: bool = True  # from the same IR
    vector_bits: int = 0
    never_tested: Finding | None = None  # what the new code does that no run can confirm
    only_refutes: bool = False  # it is tried beside the others, and only a difference counts
    trials: Sequence[Trial] = ()  # those to run now

    @property
    def reference(self) -> Reference:
        return self.sample.reference

    def with_trials(self, trials: Sequence[Trial]) -> "Subject":
        """Called for each input, for which dataclasses.replace is too slow."""
        other = object.__new__(Subject)
        other.__dict__ = {**self.__dict__, "trials": trials}
        return other


class Observation(NamedTuple):
    outcome: Outcome  # its `blocks` are those of the new code that ran
    breach: Mismatch | None = None  # of the ABI, which is wrong whatever the IR computes
    # The outcomes of the code's other choices, up to a limit. It ends with None if there are more.
    others: Callable[[int], Iterator[Outcome | None]] | None = None


class Candidate(Protocol):
    """The new or the old code of one RUN line."""

    @property
    def by(self) -> Method: ...

    @property
    def batch(self) -> int:
        """How many trials of a function are worth running at once."""

    def run(self, subjects: Sequence[Subject]) -> Sequence[Iterable[Observation | Unchecked]]:
        """Each subject's trials, in order. They may end early: at a crash, or with an Unchecked."""

    def blocks(self, subject: Subject, ran: Set[int]) -> Mapping[int, str] | None:
        """The names of the blocks that must have run, by number. None where that cannot be told."""
