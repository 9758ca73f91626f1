"""The first tier: new names and numbers, a few new lines, and neighbours that change places."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from triage_bot.filecheck.callees import is_call
from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.matching import run_block
from triage_bot.filecheck.patterns import escaped
from triage_bot.findings.handwritten import NotEdited
from triage_bot.parsers.records import Kind
from triage_bot.repair.handwritten.arrangement import Check
from triage_bot.repair.handwritten.names_and_numbers import fits
from triage_bot.repair.handwritten.search import (
    BEHIND,
    MOVE,
    NEW_LINE,
    FailingBlock,
    Fit,
    NoRepair,
    State,
    advanced,
    exact,
    longest_rising,
    lowest_line,
    search,
)
from triage_bot.repair.handwritten.style import is_portable

_AHEAD = 80  # lines in which a changed instruction is looked for
_MAX_GAP = 4  # new lines before a -NEXT
_MARGIN = 20.0
_MOVABLE = (Kind.PLAIN, Kind.NEXT)
_NUMBERED = regex.compile(r"(%[a-z]*+)\d++(?!\w)")  # %r12, %3


def small_edit(problem: FailingBlock, failing: Directive) -> list[Check]:
    """The block's checks, edited to pass. An added one has the line of the one it precedes."""

    def steps(state: State, directive: Directive) -> Iterator[State]:
        placings = (
            advanced(problem, state, directive, fit) for fit in _fits(problem, state, directive)
        )
        return filter(None, placings)

    edits = filter(None, (_arrange(problem, s) for s in search(problem, steps, _MARGIN)))
    passing: list[tuple[float, list[Check]]] = []
    for cost, edit in sorted(edits, key=lambda each: (each[0], _directives(each[1]))):
        failed = run_block(
            problem.block._replace(directives=_directives(edit)), problem.given
        ).failed
        if not failed:
            passing.append((cost, edit))
        elif failed.kind is Kind.NOT and not (passing and passing[0][0] < cost):
            # Another edit would pass only by stepping around it.
            raise NoRepair(NotEdited.FORBIDDEN, failed)
    if not passing:
        raise NoRepair(NotEdited.NO_FIT, failing)
    cost, best = passing[0]
    if any(other == cost and _directives(edit) != _directives(best) for other, edit in passing):
        raise NoRepair(NotEdited.AMBIGUOUS, failing)
    return best


def _directives(checks: Sequence[Check]) -> list[Directive]:
    return [check.new for check in checks]


def _fits(problem: FailingBlock, state: State, directive: Directive) -> Iterator[Fit]:
    given = problem.given
    here, end = given.line_at(state.origin(directive)), given.line_at(problem.block.end) + 1
    if ahead := exact(problem, state, directive):
        yield ahead
        # A pattern that still matches further on may mean a nearer line that changed.
        end = given.line_at(ahead.found.start)
        if end <= here + 1 or directive.kind is Kind.DAG:
            return
    if directive.kind in (Kind.EMPTY, Kind.COUNT):
        return
    lowest = here
    if directive.kind in _MOVABLE:
        lowest = min(lowest_line(problem, here), here)
        yield from filter(None, [exact(problem, state, directive, BEHIND)])
    reach = {Kind.SAME: 1, Kind.NEXT: BEHIND}.get(directive.kind, _AHEAD)
    lines = range(lowest, min(here + reach, end))
    taken = set() if directive.kind is Kind.SAME else state.taken()
    for fit in fits(directive, given, lines, state.variables, state.renames):
        if given.line_at(fit.found.start) not in taken:
            yield fit


def _arrange(problem: FailingBlock, state: State) -> tuple[float, list[Check]] | None:
    """The directives in the input's order. Patterns move, and each line keeps its kind."""
    block, given = problem.block, problem.given
    by_line = {placed.directive.line: placed for placed in state.placed}
    cost = sum(placed.cost for placed in state.placed)
    arranged: list[Check] = []
    originals = {directive.line: directive for directive in block.directives}
    previous = given.line_at(block.start)
    beside_not = (pair for pair in pairwise(block.directives) if Kind.NOT in {d.kind for d in pair})
    bounds = {directive.line for pair in beside_not for directive in pair}
    for slots in neighbours(block.directives):
        if slots[0].kind is Kind.NOT:
            arranged += [Check(slot, slot) for slot in slots]
            continue
        placed = [by_line[slot.line] for slot in slots]
        cost += MOVE * (len(placed) - len(longest_rising([each.first for each in placed])))
        ordered = sorted(placed, key=lambda each: each.first)
        # A -NEXT chain covers the same lines in any order. Elsewhere a -NOT would cover others.
        if any(slot.kind is not Kind.NEXT for slot in slots[1:]) and any(
            slot.line in bounds and slot.line != each.directive.line
            for slot, each in zip(slots, ordered, strict=True)
        ):
            return None
        for slot, each in zip(slots, ordered, strict=True):
            if slot.kind in (Kind.NEXT, Kind.EMPTY):
                gap = range(previous + 1, each.first)
                if len(gap) > _MAX_GAP or any(_is_notable(problem, n, state) for n in gap):
                    return None
                cost += NEW_LINE * len(gap)
                arranged += [
                    Check(_new_check(slot, given.lines[n], block.directives), None) for n in gap
                ]
            arranged.append(
                Check(slot._replace(pattern=each.directive.pattern), originals[each.directive.line])
            )
            previous = max(previous, each.last)
    return cost, arranged


def _is_notable(problem: FailingBlock, line: int, state: State) -> bool:
    """Whether a new line is more than the first tier may add."""
    text = problem.given.lines[line]
    return is_call(text) or not is_portable(text) or problem.forbids(line, state.variables)


def neighbours(directives: Sequence[Directive]) -> Iterator[Sequence[Directive]]:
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


def _new_check(before: Directive, text: str, others: Sequence[Directive]) -> Directive:
    if not text:
        return before._replace(kind=Kind.EMPTY, suffix="-EMPTY", pattern="")
    pattern = escaped(text.strip())
    # An author who does not pin register numbers would not pin these.
    if not any(_NUMBERED.search(other.pattern) for other in others):
        pattern = _NUMBERED.sub(r"\1{{[0-9]+}}", pattern)
    return before._replace(kind=Kind.NEXT, suffix="-NEXT", pattern=pattern)
