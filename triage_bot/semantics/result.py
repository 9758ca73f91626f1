"""What the behaviour check says of one function."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.records.triage import Behaviour, Counterexample, Method
from triage_bot.semantics.unchecked import Unchecked

log = logging.getLogger(__name__)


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
    if isinstance(error, Unchecked):
        return Result(Behaviour.UNCHECKED, finding=error.finding)
    if isinstance(error, RecursionError | MemoryError):
        return unchecked(Semantic.TOO_LARGE)
    # Check lines need not be valid IR, and we have no verifier.
    log.debug("the behaviour check failed", exc_info=error)
    return unchecked(Semantic.INTERNAL_ERROR)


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
                ),
                run_line=function.run_line,
                function=function.name,
                line=function.line,
            )
            found.setdefault((function.name, result.old_code_too), finding)
    return list(found.values())
