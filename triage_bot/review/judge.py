"""Judge a verified fix by comparing the old code with the new."""

from collections.abc import Sequence
from dataclasses import dataclass

from triage_bot.model import Instructions, Verdict
from triage_bot.parsers.testfile import TestFile


@dataclass(frozen=True)
class Review:
    verdict: Verdict
    evidence: tuple[str, ...] = ()
    instructions: Instructions | None = None


def judge(before: TestFile, after: TestFile, outputs: Sequence[tuple[str, str]] = ()) -> Review:
    """Mechanical only where every RUN line checks what it did before."""
    same = all(base == new for base, new in outputs) and all(
        [[d.pattern for d in function] for function in before.view(run.prefixes).values()]
        == [[d.pattern for d in function] for function in after.view(run.prefixes).values()]
        for run in before.runs
    )
    return Review(Verdict.MECHANICAL if same else Verdict.CHANGED)
