"""What the pipeline asks of whoever repairs tests, and what it gets back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from triage_bot.filecheck.testfile import TestFile
from triage_bot.model import Compiler, FailingTest, FixState


@dataclass(frozen=True)
class Repair:
    test: FailingTest  # with its fix, and whatever else rerunning it showed
    before: TestFile | None = None  # with `after`, what the review compares
    after: TestFile | None = None
    outputs: tuple[tuple[str, str], ...] = ()  # FileCheck's inputs with the base and new builds


def ended(test: FailingTest, state: FixState, *reasons: str) -> FailingTest:
    """The test with no fix, and why."""
    return replace(test, fix=replace(test.fix, state=state, reasons=reasons))


class Repairer(Protocol):
    @property
    def compiler(self) -> Compiler: ...

    def __call__(self, tests: Sequence[FailingTest]) -> Iterable[Repair]:
        """Tests that it leaves out stay as they are."""
