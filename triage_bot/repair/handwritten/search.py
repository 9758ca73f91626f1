"""A beam search for the input line of each directive in a failing block. Both tiers use it."""

import time
from bisect import bisect_right
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from triage_bot.filecheck.callees import callees
from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.matching import Block, Input
from triage_bot.filecheck.translation import Found, TooComplex, Variables
from triage_bot.findings.finding import Finding
from triage_bot.findings.handwritten import NotEdited
from triage_bot.parsers.records import Kind

_BEAM = 12
_RECENT = 120  # placed directives whose lines count as taken
BEHIND = 16  # lines in which a moved instruction is looked for
MOVE, NEW_LINE = 2.0, 1.5  # costs

Renames = Mapping[str, str]


class NoRepair(Exception):
    """Why the checks are left to their author."""

    def __init__(
        self,
        kind: NotEdited,
        at: Directive | None = None,
        *more: str,
        function: str | None = None,
        run_line: int | None = None,
    ) -> None:
        texts, line = ((at.pattern, *more), at.line or None) if at else ((), None)
        self.finding = Finding(kind, texts, (), run_line, function, line)


@dataclass(frozen=True)
class FailingBlock:
    """What both tiers are given to repair."""

    block: Block
    given: Input
    unchanged: Container[int]  # lines that the base build printed too: no check is bent to those
    deadline: float  # on the thread's CPU clock

    def forbids(self, line: int, variables: Variables, kept: str = "") -> bool:
        """Whether a negative check of the block names this line, wherever its range lies.

        Not one that also names `kept`, the part of the line that an old check matched.
        """
        negatives = [d for d in self.block.directives if d.kind is Kind.NOT]
        old = Input(kept, self.given.options)
        return any(
            self.given.find_on(line, negative, variables)
            and not (kept and old.find_on(0, negative, variables))
            for negative in (*negatives, *self.given.implicit_not)
        )


class Placed(NamedTuple):
    """A directive with the place in the input that the search gave it."""

    directive: Directive
    first: int  # input lines; -1 for a deleted directive
    last: int
    cost: float  # of the change to its pattern
    span: tuple[int, int] = (0, 0)


class State(NamedTuple):
    """One way to place the directives so far."""

    cost: float
    position: int
    dag_start: int
    variables: Variables
    renames: Renames
    placed: tuple[Placed, ...]

    def origin(self, directive: Directive) -> int:
        """Where FileCheck starts to look for this directive."""
        previous = self.placed[-1].directive.kind if self.placed else None
        return self.dag_start if directive.kind is previous is Kind.DAG else self.position

    def taken(self) -> set[int]:
        return {placed.first for placed in self.placed[-_RECENT:]}

    def overlaps(self, found: Found, only_edited: bool) -> bool:
        spans = (each.span for each in self.placed[-_RECENT:] if each.cost or not only_edited)
        return any(start < found.end and found.start < end for start, end in spans)


class Fit(NamedTuple):
    """One way to place a directive."""

    pattern: str
    cost: float
    found: Found
    renames: Renames


Steps = Callable[[State, Directive], Iterable[State]]


def search(problem: FailingBlock, steps: Steps, margin: float) -> list[State]:
    """The cheapest ways to place every directive. None costs `margin` more than the best."""
    block = problem.block
    beam = [State(0, block.start, block.start, block.variables, {}, ())]
    for directive in block.directives:
        for _ in range(0 if directive.kind is Kind.NOT else directive.repeats):
            if time.thread_time() > problem.deadline:
                raise TooComplex
            beam = sorted((s for state in beam for s in steps(state, directive)), key=_cost)[:_BEAM]
            if not beam:
                raise _unplaced(directive)
            beam = [state for state in beam if state.cost <= beam[0].cost + margin]
    return beam


def advanced(problem: FailingBlock, state: State, directive: Directive, fit: Fit) -> State | None:
    """The state with one more directive placed, unless it cannot stand there."""
    given, origin, taken = problem.given, state.origin(directive), state.taken()
    here = given.line_at(origin)
    first, last = given.line_at(fit.found.start), given.line_at(fit.found.end)
    if directive.kind is Kind.SAME:
        if first != here:
            return None
    elif fit.cost and first in taken and (first != here or state.overlaps(fit.found, False)):
        return None
    if fit.cost and first in problem.unchanged:
        return None
    cost = fit.cost
    if first < here:
        cost += MOVE
    elif directive.kind in (Kind.NEXT, Kind.EMPTY):
        between = sum(line not in taken for line in range(here + 1, min(first, here + _RECENT)))
        if first == here or between > BEHIND:
            return None
        cost += min(between * NEW_LINE, MOVE + between / BEHIND)  # others may fill the gap
    placed = Placed(
        directive._replace(pattern=fit.pattern),
        first,
        last,
        fit.cost,
        (fit.found.start, fit.found.end),
    )
    return State(
        state.cost + cost,
        max(fit.found.end, state.position) if directive.kind is Kind.DAG else fit.found.end,
        origin,
        fit.found.variables,
        fit.renames,
        (*state.placed, placed),
    )


def exact(problem: FailingBlock, state: State, directive: Directive, behind: int = 0) -> Fit | None:
    """The directive's next match as it stands; or its nearest among so many lines before."""
    given, origin, taken = problem.given, state.origin(directive), state.taken()
    here = given.line_at(origin)
    shared = given.options.dag_overlap and directive.kind is Kind.DAG

    def matches(start: int, end: int) -> Iterator[Found]:
        while start <= end and (found := given.find(directive, state.variables, start, end)):
            line = given.line_at(found.start)
            # Two checks can share a line, but none moves onto another's.
            if line not in taken or (found.start >= origin and not state.overlaps(found, shared)):
                yield found
            start = given.starts[line + 1] if behind else max(found.end, found.start + 1)

    if behind:
        start = given.starts[lowest_line(problem, here, behind)]
        found = next(reversed(list(matches(start, given.starts[here] - 1))), None)
    else:
        found = next(matches(origin, problem.block.end), None)
    return Fit(directive.pattern, 0, found, state.renames) if found else None


def lowest_line(problem: FailingBlock, here: int, behind: int = BEHIND) -> int:
    return max(here - behind, problem.given.line_at(problem.block.start - 1) + 1)


def longest_rising(numbers: Sequence[int]) -> set[int]:
    """The indexes of a longest subsequence that never falls: the items that need not move."""
    tails: list[int] = []
    before: list[int] = []
    for index, number in enumerate(numbers):
        at = bisect_right(tails, number, key=numbers.__getitem__)
        before.append(tails[at - 1] if at else -1)
        tails[at : at + 1] = [index]
    kept = set()
    index = tails[-1] if tails else -1
    while index >= 0:
        kept.add(index)
        index = before[index]
    return kept


def _cost(state: State) -> float:
    return state.cost


def _unplaced(directive: Directive) -> NoRepair:
    if named := callees(directive.pattern):
        return NoRepair(NotEdited.CALLEE, directive, named[0])
    return NoRepair(NotEdited.GONE if directive.kind is Kind.LABEL else NotEdited.NO_FIT, directive)
