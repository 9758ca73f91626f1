"""What a line reads and writes. Where that is not known, it is taken to be more."""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from triage_bot.filecheck.testfile import TestFile
from triage_bot.targets.lines import Line

# How the names start of state that no operand names. Such state is never renamed.
IMPLICIT = " "
MEMORY = f"{IMPLICIT}memory"
FLAGS = f"{IMPLICIT}flags"


class Exit(Enum):
    """How a line ends a stretch of straight-line code."""

    BRANCH = auto()
    CALL = auto()
    RETURN = auto()
    UNKNOWN = auto()  # may read any register


class Step(NamedTuple):
    template: str  # the line without its names; two steps match only if these are equal
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    exit: Exit | None = None
    label: bool = False
    exact: str = ""  # what a proof needs to be equal too, though a reader need not be shown it


def ordered(template: str, reads: Iterable[str], writes: Iterable[str]) -> Step:
    """A step that keeps its place among loads, stores and unknown instructions."""
    return Step(template, (*reads, MEMORY), (*writes, MEMORY))


class Convention(NamedTuple):
    """How a function shares physical registers with its callers and callees."""

    scratch: frozenset[str]  # need not be preserved
    preserved: frozenset[str]
    arguments: frozenset[str]
    results: frozenset[str]

    def read_at(self, exit: Exit | None) -> frozenset[str]:
        """The registers that code outside the function may read at this exit."""
        if exit in (None, Exit.BRANCH):
            return frozenset()
        if exit is Exit.RETURN:
            return self.results
        return self.arguments if exit is Exit.CALL else self.scratch


class Flow(NamedTuple):
    """How values flow through one function."""

    step: Callable[[Line], Step]
    convention: Convention | None = None  # None where registers are virtual, or not followed
    all_in_order: bool = False
    loads_in_order: bool = False
    # How names start that stand for `undef` when nothing writes them, and so may be renamed.
    undefined: tuple[str, ...] = ()
    # Adds to each line's step what only the lines around it can tell.
    in_context: Callable[[Sequence[Line], list[Step]], list[Step]] | None = None


class Subject(NamedTuple):
    """A function's old or new code, with all else that a target may need to know of it."""

    name: str
    lines: Sequence[Line]
    test: TestFile  # its input says what the output cannot
    command: str
    architecture: str
    triple: str
    path: str
    complete: bool  # these are all of its lines, and not a selection

    @property
    def input(self) -> list[str]:
        return [text for _, text in self.test.functions.get(self.name, ())] if self.name else []

    @property
    def attributes(self) -> str:
        """The first line of its input, and the attribute groups that this names."""
        definition = "".join(self.input[:1])
        groups = tuple(f"attributes {group} " for group in re.findall(r"#\d++", definition))
        outside = self.test.functions[""] if groups else ()
        return " ".join([definition, *(text for _, text in outside if text.startswith(groups))])
