"""Finds the input line of each directive in a failing block, and the edit that follows."""

import time
from bisect import bisect_left
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from triage_bot.filecheck.testfile import Directive
from triage_bot.parsers.records import Kind
from triage_bot.repair.handwritten.fitting import Fit, Renames, fits
from triage_bot.repair.handwritten.matching import (
    Block,
    Input,
    forbids,
    is_forbidden,
    repeats,
    run_block,
)
from triage_bot.repair.handwritten.pattern import NoRepair, Variables, escaped

_BEAM = 12
_AHEAD, _BEHIND = 80, 16  # lines in which a changed or moved instruction is looked for
_MAX_GAP = 4  # new lines before a -NEXT; more is a rewrite, and the author's to make
_MOVE, _NEW_LINE = 2.0, 1.5  # costs, beside those of fitting.py
_MOVABLE = (Kind.PLAIN, Kind.NEXT)
_NUMBERED = regex.compile(r"(%[a-z]*+)\d++(?!\w)")


class _Placed(NamedTuple):
    directive: Directive  # with its new pattern
    first: int  # input lines
    last: int
    cost: float


class _State(NamedTuple):
    cost: float
    position: int
    dag_start: int
    variables: Variables
    renames: Renames
    placed: tuple[_Placed, ...]


def realign(
    block: Block, given: Input, unchanged: Container[int], deadline: float
) -> list[Directive]:
    """The block's directives, edited to pass. A new one has the line of the one it precedes.

    `unchanged` are input lines that the base build printed too: no check is bent toward those.
    """
    beam = [_State(0, block.start, block.start, block.variables, {}, ())]
    for directive in block.directives:
        for _ in range(0 if directive.kind is Kind.NOT else repeats(directive)):
            if time.monotonic() > deadline:
                raise TimeoutError
            steps = [s for state in beam for s in _steps(state, directive, block, given, unchanged)]
            if not steps:
                raise NoRepair(
                    f"line {directive.line} needs more than new names or numbers: "
                    f"`{' '.join(directive.pattern.split())}`"
                )
            beam = sorted(steps, key=lambda state: state.cost)[:_BEAM]
    edits = sorted(filter(None, (_arrange(block, state, given) for state in beam)))
    passing: list[tuple[float, list[Directive]]] = []
    for cost, edit in edits:
        outcome = run_block(block._replace(directives=edit), given)
        if not isinstance(outcome, Directive):
            passing.append((cost, edit))
        elif outcome.kind is Kind.NOT and not (passing and passing[0][0] < cost):
            raise forbids(outcome)  # another edit would pass only by stepping around it
    failing = run_block(block, given)
    line = failing.line if isinstance(failing, Directive) else block.directives[0].line
    if not passing:
        raise NoRepair(f"no small edit makes the checks around line {line} pass")
    cost, best = passing[0]
    if any(other == cost and edit != best for other, edit in passing):
        raise NoRepair(f"more than one line of the output could be the one that line {line} means")
    return best


def _steps(
    state: _State, directive: Directive, block: Block, given: Input, unchanged: Container[int]
) -> Iterator[_State]:
    """Each way to place one more directive."""
    in_dag = directive.kind is Kind.DAG
    continues = in_dag and bool(state.placed) and state.placed[-1].directive.kind is Kind.DAG
    origin = state.dag_start if continues else state.position
    here = given.line_at(origin)
    taken = {placed.first for placed in state.placed[-2 * _BEHIND - _AHEAD :]}
    for fit in _candidates(state, directive, block, given, origin, taken):
        first, last = given.line_at(fit.found.start), given.line_at(fit.found.end)
        if fit.cost and (
            first in unchanged or (first in taken and directive.kind is not Kind.SAME)
        ):
            continue
        cost = fit.cost
        if first < here:
            cost += _MOVE
        elif directive.kind in (Kind.NEXT, Kind.EMPTY):
            between = sum(line not in taken for line in range(here + 1, min(first, here + _AHEAD)))
            if first == here or between > _BEHIND:
                continue
            cost += min(between * _NEW_LINE, _MOVE + between / _BEHIND)  # others may fill the gap
        elif directive.kind is Kind.SAME and first != here:
            continue
        yield _State(
            state.cost + cost,
            max(fit.found.end, state.position) if in_dag else fit.found.end,
            origin,
            fit.found.variables,
            fit.renames,
            (
                *state.placed,
                _Placed(directive._replace(pattern=fit.pattern), first, last, fit.cost),
            ),
        )


def _candidates(
    state: _State, directive: Directive, block: Block, given: Input, origin: int, taken: set[int]
) -> Iterator[Fit]:
    def exact(start: int, end: int) -> Iterator[Fit]:
        while start <= end and (found := given.find(directive, state.variables, start, end)):
            line = given.line_at(found.start)
            # Two checks can share a line, one after the other; the later never moves onto it.
            if line not in taken or (line == here and found.start >= origin):
                yield Fit(directive.pattern, 0, found, state.renames)
            start = given.starts[line + 1]

    here, end = given.line_at(origin), given.line_at(block.end) + 1
    ahead = next(exact(origin, block.end), None)
    if ahead:
        yield ahead
        if given.line_at(ahead.found.start) <= here + 1 or directive.kind is Kind.DAG:
            return
    if directive.kind in (Kind.EMPTY, Kind.COUNT):
        return
    lowest = here
    if directive.kind in _MOVABLE:
        lowest = max(here - _BEHIND, given.line_at(block.start - 1) + 1)
        yield from list(exact(given.starts[lowest], given.starts[here] - 1))[-1:]
    reach = {Kind.SAME: 1, Kind.NEXT: _BEHIND}.get(directive.kind, _AHEAD)
    # A pattern that still matches further on may mean a nearer line that changed.
    highest = min(here + reach, given.line_at(ahead.found.start) if ahead else end, end)
    lines = range(min(lowest, here), highest)
    yield from fits(directive, given, lines, state.variables, state.renames)


def _arrange(block: Block, state: _State, given: Input) -> tuple[float, list[Directive]] | None:
    """The directives in the input's order. Patterns move, and each line keeps its kind."""
    by_line = {placed.directive.line: placed for placed in state.placed}
    cost = sum(placed.cost for placed in state.placed)
    arranged: list[Directive] = []
    previous = given.line_at(block.start)
    beside_not = (pair for pair in pairwise(block.directives) if Kind.NOT in {d.kind for d in pair})
    bounds = {directive.line for pair in beside_not for directive in pair}
    for slots in _runs(block.directives):
        if slots[0].kind is Kind.NOT:
            arranged += slots
            continue
        placed = [by_line[slot.line] for slot in slots]
        cost += _MOVE * _out_of_order([each.first for each in placed])
        ordered = sorted(placed, key=lambda each: each.first)
        # A -NEXT chain covers the same lines in any order. Elsewhere a -NOT would cover others.
        if any(slot.kind is not Kind.NEXT for slot in slots[1:]) and any(
            slot.line in bounds and slot.line != each.directive.line
            for slot, each in zip(slots, ordered, strict=True)
        ):
            return None
        for slot, each in zip(slots, ordered, strict=True):
            if slot.kind in (Kind.NEXT, Kind.EMPTY):
                gap = given.lines[previous + 1 : each.first]
                if len(gap) > _MAX_GAP or any(
                    is_forbidden(text, block, given, state.variables) for text in gap
                ):
                    return None
                cost += _NEW_LINE * len(gap)
                arranged += [_new_check(slot, text, block.directives) for text in gap]
            arranged.append(slot._replace(pattern=each.directive.pattern))
            previous = max(previous, each.last)
    return cost, arranged


def _runs(directives: Sequence[Directive]) -> Iterator[Sequence[Directive]]:
    """Stretches within which patterns may change places."""

    def free(index: int) -> bool:
        followed = any(after.kind is Kind.SAME for after in directives[index + 1 : index + 2])
        # Past a block's label or a brace, a check would be about other code.
        borders = directives[index].pattern.endswith(":") or directives[index].pattern in ("{", "}")
        return directives[index].suffix in ("", "-NEXT") and not followed and not borders

    cuts = [
        index
        for index in range(1, len(directives))
        if not (free(index - 1) and free(index))
        or directives[index - 1].prefix != directives[index].prefix
        or directives[index - 1].line + 1 != directives[index].line  # checks stay by their code
    ]
    return (directives[start:end] for start, end in pairwise([0, *cuts, len(directives)]))


def _out_of_order(lines: list[int]) -> int:
    """The fewest items to move: all but a longest rising subsequence."""
    tails: list[int] = []
    for line in lines:
        at = bisect_left(tails, line + 1)
        tails[at : at + 1] = [line]
    return len(lines) - len(tails)


def _new_check(before: Directive, text: str, neighbours: Sequence[Directive]) -> Directive:
    if not text:
        return before._replace(kind=Kind.EMPTY, suffix="-EMPTY", pattern="")
    pattern = escaped(text.strip())
    # An author who does not pin register numbers would not pin these.
    if not any(_NUMBERED.search(other.pattern) for other in neighbours):
        pattern = _NUMBERED.sub(r"\1{{[0-9]+}}", pattern)
    return before._replace(kind=Kind.NEXT, suffix="-NEXT", pattern=pattern)
