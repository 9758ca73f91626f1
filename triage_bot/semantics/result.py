"""What the behaviour check says of one function."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.model import Behaviour, Counterexample, Method


@dataclass(frozen=True)
class Result:
    status: Behaviour
    by: Method | None = None
    inputs: int = 0
    finding: Finding | None = None  # why it is unchecked
    counterexample: Counterexample | None = None
    old_code_too: bool = False
    target: str | None = None  # None for IR


@dataclass(frozen=True)
class Checked:
    """One changed function under one RUN line."""

    name: str
    run_line: int
    line: int | None  # of its first check in the new file
    result: Result


def unchecked(kind: Enum, *texts: str) -> Result:
    return Result(Behaviour.UNCHECKED, finding=Finding(kind, texts))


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
