"""What the behaviour check says of one function."""

import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum

from triage_bot.errors import TriageError
from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.records.triage import Behaviour, Blocks, Counterexample, HeldTo, Method
from triage_bot.semantics.unchecked import Unchecked


@dataclass(frozen=True)
class Result:
    status: Behaviour
    by: Method | None = None
    inputs: int = 0
    finding: Finding | None = None  # why it is unchecked
    counterexample: Counterexample | None = None
    old_code_too: bool = False
    target: str | None = None  # None for IR
    old_code_unknown: bool = False  # it is wrong, and the old code could not be run
    blocks: Blocks | None = None
    assumed: tuple[Finding, ...] = ()
    reference: HeldTo = HeldTo.INPUT
    traceback: str = field(default="", compare=False)  # of an error of ours
    # The search ended early, so an input on which only the new code is wrong may have been missed.
    cut_short: bool = False

    @property
    def incomplete(self) -> bool:
        """Whether the clock or an error of ours left the function out."""
        kinds = (Semantic.OUT_OF_TIME, Semantic.INTERNAL_ERROR)
        return self.finding is not None and self.finding.kind in kinds

    @property
    def lasts(self) -> bool:
        """Whether another run would find the same. A limit on CPU time also has these findings."""
        timed = (Semantic.TOO_LARGE, Semantic.UNNAMED_ARGUMENTS)
        limited = self.cut_short or (self.finding and self.finding.kind in timed)
        return not (self.incomplete or limited)


Results = dict[str, Result]  # by function


@dataclass(frozen=True)
class Checked:
    """One changed function under one RUN line."""

    name: str
    run_line: int
    line: int | None  # of its first check in the new file
    result: Result


def unchecked(kind: Enum, *texts: str) -> Result:
    return Result(Behaviour.UNCHECKED, finding=Finding(kind, texts))


def guarded(check: Callable[[], Result]) -> Result:
    """One function that we cannot read or run, for whatever reason, never sinks the rest."""
    try:
        return check()
    except Exception as error:
        return gave_up(error)


def gave_up(error: Exception) -> Result:
    if isinstance(error, TriageError):  # the sandbox's, which says nothing about this function
        raise error
    if isinstance(error, Unchecked):
        return Result(Behaviour.UNCHECKED, finding=error.finding)
    if isinstance(error, RecursionError | MemoryError):
        return unchecked(Semantic.TOO_LARGE)
    trace = "".join(traceback.format_exception(error))
    return replace(unchecked(Semantic.INTERNAL_ERROR), traceback=trace)


def combined(results: Sequence[Result]) -> Result:
    """Of one function at several vector lengths."""
    for status in (Behaviour.WRONG, Behaviour.UNCHECKED):
        if found := [result for result in results if result.status is status]:
            return min(found, key=lambda result: (result.old_code_too, not result.incomplete))
    return replace(results[0], inputs=sum(result.inputs for result in results))


def wrong_findings(functions: Iterable[Checked]) -> list[Finding]:
    """One for each wrong function, under the first RUN line that shows it."""
    found: dict[tuple[str, bool], Finding] = {}
    for function in functions:
        result, example = function.result, function.result.counterexample
        if result.status is Behaviour.WRONG and example:
            finding = Finding(
                Semantic.WRONG_BEFORE if result.old_code_too else Semantic.WRONG,
                (
                    ", ".join(example.arguments),
                    example.expected,
                    example.actual,
                    result.target or "",
                    "may" * example.permitted,
                ),
                run_line=function.run_line,
                function=function.name,
                line=function.line,
            )
            found.setdefault((function.name, result.old_code_too), finding)
    return list(found.values())
