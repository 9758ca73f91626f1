"""The record that each file of this folder fills in.

Patterns are kept as text, because every replay imports all targets and uses few of them.
They run on a pull request's text, so every repeat in them is possessive or bounded.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from triage_bot.filecheck.runlines import Prints
from triage_bot.findings.finding import Finding
from triage_bot.findings.review import Metric, Worse
from triage_bot.targets.lines import Line
from triage_bot.targets.steps import Flow, Subject

NOTHING = r"(?!)"  # a pattern that never matches


class Safeguard(NamedTuple):
    """Lines that a function should not lose, however much shorter it gets."""

    lost: Worse
    lines: str  # matches from the start of a line
    # Lines that call for the safeguard. When they go, it may go with them.
    needed_by: str = NOTHING
    one_for_each: str = NOTHING  # lines that each need their own, as each return does
    name: str = NOTHING  # finds its name, where several lines make one safeguard


class Metrics(NamedTuple):
    """The numbers that a target's developers watch. One that cannot be told is left out."""

    counted: Callable[[Subject], Mapping[Metric, int]]  # from a function's code
    worse: Callable[[Mapping[Metric, int], Mapping[Metric, int]], Iterable[Finding]]
    # From the compiler's comments on a function. These beat what is counted.
    stated: Callable[[Iterable[str]], Mapping[Metric, int]] = lambda _: {}


@dataclass(frozen=True, eq=False)
class Target:
    """A processor's assembly, or another language that tools print."""

    name: str
    prints: Prints

    # How its lines read.
    parse: Callable[[str], Line]  # takes a line with single spaces
    architectures: str = NOTHING  # matches the first part of a triple
    names: str = NOTHING  # finds the names of registers, values and labels
    labels: str = NOTHING  # finds those of labels, where they look unlike the others
    declaration: str = NOTHING  # matches a line that only declares registers
    types: str = NOTHING  # matches a whole word that only gives a type or a plain value
    callee: str = NOTHING  # finds a direct call; its last group is the function called
    padding: str = NOTHING  # matches an opcode that only tells the processor about timing
    promises: str = NOTHING  # finds a flag or attribute that the optimizer may rely on
    like_input: bool = False  # the test's input is in this language too
    incidental: str = NOTHING  # finds what differs between such input and its printed form

    # What they do. With none, no renaming can be proved.
    flow: Callable[[Subject], Flow] | None = None
    data: str = NOTHING  # finds a use of data that a function's checks leave out

    # What is costly. These match from the start of a line.
    costs: Mapping[Worse, str] = field(default_factory=dict)  # in a function that had none
    rising_costs: Mapping[Worse, str] = field(default_factory=dict)  # whenever there are more
    safeguards: tuple[Safeguard, ...] = ()
    ordering: str = NOTHING  # finds a fence, `volatile` or a memory ordering
    # Given the old code and the new: the losses that no pattern can describe.
    losses: Callable[[Subject, Subject], Iterable[Finding]] | None = None
    metrics: Metrics | None = None

    # These match a whole family of instructions.
    features: str = NOTHING  # a loss even if the code gets shorter: fused arithmetic, atomics
    routine: str = NOTHING  # come and go with any change: addresses, loads, simple arithmetic
    copies: str = NOTHING  # come and go with register allocation
