"""What the back ends share that interpret llc's output: PTX and AMDGPU."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.backends.machine.source import spelled_out
from triage_bot.semantics.candidate import Candidate, Resources, Subject
from triage_bot.semantics.job import Job
from triage_bot.semantics.result import Results
from triage_bot.semantics.search import check_functions
from triage_bot.semantics.unchecked import Unchecked


class Texts:
    """The functions of an output or, where there is none, of a test's check lines."""

    def __init__(
        self, printed: Mapping[str, str] | None, test: TestFile, prefixes: tuple[str, ...]
    ) -> None:
        self.from_checks = printed is None
        self._printed = printed or {}
        self._test = test
        self._prefixes = prefixes

    def of(self, name: str) -> str:
        if name in self._printed:
            return self._printed[name]
        if not self.from_checks:
            raise Unchecked(Semantic.NOT_IN_OUTPUT)
        if not (lines := spelled_out(self._test, self._prefixes, name)):
            raise Unchecked(Semantic.PARTIAL_CHECKS)
        return "\n".join(lines)


def new_and_old(job: Job, bodies: Callable[[str], Mapping[str, str]]) -> tuple[Texts, Texts]:
    """`bodies` splits an output by function."""
    new, old = (None if text is None else bodies(text) for text in (job.output, job.base_output))
    return Texts(new, job.after, job.run.prefixes), Texts(old, job.before, job.old_prefixes)


def check_in_turn(
    job: Job,
    subjects_of: Callable[[str], Iterable[Subject]],
    code: tuple[Candidate, Candidate],
    resources: Resources,
    target: str,
) -> Results:
    """One function at a time, so that only its inputs are held. `code` is the new and the old."""
    found: Results = {}
    for name in job.functions:
        found |= check_functions([name], subjects_of, code[0], lambda: code[1], resources)
    return {name: replace(result, target=target) for name, result in found.items()}


def reached(starts: Iterable[int], following: Callable[[int], Iterable[int]]) -> set[int]:
    """These blocks, and all that a path leads to from them."""
    found = set(starts)
    waiting = list(found)
    while waiting:
        more = set(following(waiting.pop())) - found
        waiting += more
        found |= more
    return found
