"""What comparing gives for one test, and for all the tests of a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from triage_bot.filecheck.functions import Line
from triage_bot.findings.edits import Repeated
from triage_bot.findings.finding import Finding
from triage_bot.findings.review import Worse
from triage_bot.records.change import Change
from triage_bot.records.triage import Instructions, Verdict
from triage_bot.review.explanations import Explanation
from triage_bot.review.listings import Function
from triage_bot.review.rows import Row


class OtherLines(NamedTuple):
    """Neighbouring lines that are no checks, such as RUN lines and input, and that changed."""

    removed: list[Line]
    added: list[Line]


@dataclass(frozen=True)
class Comparison:
    change: Change
    verdict: Verdict
    findings: tuple[Finding, ...] = ()  # the most important first
    instructions: Instructions | None = None
    explanations: tuple[Explanation, ...] = ()  # the best first
    # RUN lines and functions whose new code is proved to be the old, renamed and reordered.
    renamed: frozenset[tuple[int, str]] = frozenset()
    rows: Mapping[Function, list[Row]] = field(default_factory=dict)  # of the changed checks
    other_lines: tuple[OtherLines, ...] = ()
    metrics: tuple[Finding, ...] = ()  # each that changes, by function and RUN line
    # These are filled in once all the tests of the run are known.
    wrong: tuple[str, ...] = ()  # functions that the behaviour check refutes
    to_read: Mapping[Function, list[bool]] = field(default_factory=dict)  # for each row
    under_other_prefixes: int = 0  # lines of hunks that their function has shown already
    hunks: str | None = None

    @cached_property
    def suspects(self) -> dict[str, int]:
        """The functions with wrong or worse code, each with its rank."""
        names = (f.function or "" for f in self.findings if isinstance(f.kind, Worse))
        return {name: rank for rank, name in enumerate(dict.fromkeys((*self.wrong, *names)))}

    @property
    def compared(self) -> bool:
        return all(finding.kind is not Worse.NOT_COMPARED for finding in self.findings)


@dataclass(frozen=True)
class RunComparison:
    tests: Mapping[str, Comparison]  # by path
    edits: tuple[Repeated, ...]
