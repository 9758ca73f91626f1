"""What ran with a build, and what came of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Protocol, TypeVar

from triage_bot.errors import TriageError
from triage_bot.parsers.records import FAILING_CODES

T = TypeVar("T")
R = TypeVar("R")


class SetupError(TriageError):
    """lit, or one of its suites, cannot start. That says nothing about any test."""


class Cap(StrEnum):
    """A limit at which the sandbox ends a command."""

    TIME = "time"
    MEMORY = "memory"
    PROCESSES = "processes"
    OUTPUT = "output"
    BUDGET = "budget"  # the whole run's time; the command may not have started


@dataclass(frozen=True)
class Command:
    """Runs in a scratch folder of its own, with the build's bin first on PATH."""

    argv: tuple[str, ...]
    stdin: bytes = b""
    files: Mapping[str, bytes] = field(default_factory=dict)  # put there first, executable
    seconds: float | None = None  # default: the limit for one test


@dataclass(frozen=True)
class Execution:
    command: Command
    status: int = 0  # negative for a signal
    stdout: bytes = b""
    stderr: bytes = b""
    stopped: Cap | None = None


@dataclass(frozen=True)
class Output:
    """What a RUN line gave to one FileCheck call, and what FileCheck made of it."""

    run_line: int
    arguments: tuple[str, ...]  # FileCheck's
    text: str
    errors: str = ""
    passed: bool = True
    given: str | None = None  # the IR that llc or opt read, where that was not the test itself


@dataclass(frozen=True)
class LitRun:
    """One test, run by the build's lit."""

    code: str = ""  # lit's, such as PASS; empty when the run was stopped or broke off
    output: str = ""
    commands: Mapping[int, str] = field(default_factory=dict)  # by RUN line, when recorded
    outputs: tuple[Output, ...] = ()
    stopped: Cap | None = None

    @property
    def passed(self) -> bool:
        """A pass after retries proves nothing about an edit, so FLAKYPASS is none."""
        return self.code == "PASS" and all(output.passed for output in self.outputs)

    @property
    def failed(self) -> bool:
        """While FileCheck's calls are recorded, lit does not see them fail."""
        return self.code in FAILING_CODES or (self.code == "PASS" and not self.passed)


@dataclass(frozen=True)
class ScriptRun:
    """One update script, run on a copy of one test."""

    text: str | None  # the test as the script left it; None when it failed
    status: int = 0
    log: str = ""  # what it printed
    stopped: Cap | None = None


class Executor(Protocol):
    """Runs commands with one build: in the sandbox, unless the user said --no-sandbox."""

    @property
    def checkout(self) -> Path: ...

    @property
    def build(self) -> Path: ...

    def run(self, commands: Sequence[Command]) -> list[Execution]:
        """One record for each command, in their order."""

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Calls `function`, which may run commands, on as many items at a time as `-j` allows."""
