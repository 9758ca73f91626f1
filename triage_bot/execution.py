"""What ran with a build, and what came of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Protocol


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
    files: Mapping[str, bytes] = field(default_factory=dict)  # put in that folder first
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


class Executor(Protocol):
    """Runs commands with one build: in the sandbox, unless the user said --no-sandbox."""

    @property
    def checkout(self) -> Path: ...

    @property
    def build(self) -> Path: ...

    def run(self, commands: Sequence[Command]) -> list[Execution]:
        """One record for each command, in their order."""
