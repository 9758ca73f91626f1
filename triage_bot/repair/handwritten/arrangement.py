"""Turns the places that the second tier found into directives: their order, kinds and text."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.patterns import Syntax
from triage_bot.filecheck.tokens import tokens
from triage_bot.filecheck.translation import Variables
from triage_bot.parsers.records import Kind
from triage_bot.repair.handwritten.alignment import Alignment
from triage_bot.repair.handwritten.search import FailingBlock, Placed, State
from triage_bot.repair.handwritten.style import Style, defined_value, is_portable

_MAX_GAP = 12  # new lines before a -NEXT
_MAX_DEFINITIONS = 24  # new checks, in one block, for values that rewritten checks use
_CHAINED = (Kind.NEXT, Kind.EMPTY)


class Check(NamedTuple):
    """A directive of the edited block, with the one that it was."""

    new: Directive
    old: Directive | None  # None for an added check
    keeps_opcode: bool = True


class _Slot(NamedTuple):
    directive: Directive  # with its new kind; an added one has no pattern yet
    placed: Placed | None  # None for an added check and for a -NOT
    line: int


class Arranger:
    def __init__(
        self,
        problem: FailingBlock,
        aligned: Callable[[Directive, int, Variables], Alignment | None],
        names_in_use: set[str],
    ) -> None:
        self._problem, self._given, self._aligned = problem, problem.given, aligned
        self._style = Style(problem.block.directives, names_in_use)

    def arranged(self, state: State, with_definitions: bool) -> list[Check] | None:
        """None if a -NOT would cover other lines, or a new line may not be checked."""
        slots = self._ordered(state)
        if slots is None:
            return None
        slots = list(self._filled(slots, self._definitions(state) if with_definitions else set()))
        added = [slot for slot in slots if not slot.placed and slot.directive.kind is not Kind.NOT]
        if any(self._problem.forbids(slot.line, state.variables) for slot in added):
            return None
        gaps = groupby(slots, lambda slot: slot in added and slot.directive.kind in _CHAINED)
        if any(is_gap and len(list(gap)) > _MAX_GAP for is_gap, gap in gaps):
            return None
        return self._written(slots)

    def _ordered(self, state: State) -> list[_Slot] | None:
        """The directives that stay, in the order of the output. Nothing passes a -NOT."""
        places: dict[int, Placed] = {}
        for placed in state.placed:  # a -COUNT has several
            places[placed.directive.line] = places.get(placed.directive.line, placed)._replace(
                last=placed.last
            )
        slots: list[_Slot] = []
        stretches = [
            list(stretch)
            for _, stretch in groupby(self._problem.block.directives, lambda d: d.kind is Kind.NOT)
        ]
        for stretch in stretches:
            if stretch[0].kind is Kind.NOT:
                slots += [_Slot(directive, None, -1) for directive in stretch]
                continue
            old = [places[directive.line] for directive in stretch]
            new = _by_line(old)
            for end, beside_not in (
                (0, stretch is not stretches[0]),
                (-1, stretch is not stretches[-1]),
            ):
                if beside_not and not (new and new[end].placed is old[end]):
                    return None
            slots += new
        return slots

    def _definitions(self, state: State) -> set[int]:
        """Unchecked lines that define what rewritten checks now use, and what those lines use."""
        given, block = self._given, self._problem.block
        taken = {line for each in state.placed for line in range(each.first, each.last + 1)}
        defined = set(state.variables)
        wanted: list[tuple[int, str]] = []
        for each in state.placed:
            found = (
                each.cost
                and each.first >= 0
                and self._aligned(each.directive, each.span[0], state.variables)
            )
            for atom, span, kept in found.steps if found else ():
                if not kept:
                    wanted += [(each.first, token.text) for token in span]
                    if atom and len(span) == len(atom.uses) == 1 and atom.uses[0] not in defined:
                        self._style.wanted[span[0].text] = atom.uses[0]
                        defined.add(atom.uses[0])
        lines: set[int] = set()
        first = given.line_at(block.start)
        for user, value in wanted:  # it grows as we go
            if value[0] == "%" and len(lines) < _MAX_DEFINITIONS and self._style.captures(value):
                above = (
                    n for n in range(user - 1, first, -1) if defined_value(given.lines[n]) == value
                )
                line = next(above, None)
                if line is not None and line not in taken and line not in lines:
                    lines.add(line)
                    wanted += [(line, token.text) for token in tokens(given.lines[line])[1:]]
        return lines

    def _filled(self, slots: Sequence[_Slot], definitions: set[int]) -> Iterator[_Slot]:
        """With a check for each line before a -NEXT, and for the definitions."""
        previous = self._given.line_at(self._problem.block.start)
        waiting = sorted(definitions)
        after_not = False
        for slot in slots:
            kind = slot.directive.kind
            if slot.placed and kind not in (Kind.DAG, Kind.SAME):
                due = bisect_left(waiting, slot.line)
                lines, waiting = waiting[:due], waiting[due:]
                if kind in _CHAINED:
                    lines = [*range(previous + 1, slot.line)]
                elif after_not:  # a check between them would shorten the -NOT's range
                    lines = []
                for line in lines:
                    if not self._given.lines[line]:
                        new_kind = Kind.EMPTY
                    elif kind in _CHAINED:
                        new_kind = Kind.NEXT
                    else:
                        new_kind = Kind.DAG if line < previous else Kind.PLAIN
                    yield _Slot(of_kind(slot.directive, new_kind), None, line)
            yield slot
            previous = max(previous, slot.placed.last) if slot.placed else previous
            after_not = kind is Kind.NOT

    def _written(self, slots: Sequence[_Slot]) -> list[Check] | None:
        given, variables = self._given, self._problem.block.variables
        checks = []
        position = self._problem.block.start
        for directive, placed, line in slots:
            if directive.kind is Kind.NOT:
                checks.append(Check(directive, directive))
                continue
            if directive.kind is Kind.EMPTY:
                checks.append(
                    Check(directive._replace(pattern=""), placed.directive if placed else None)
                )
                continue
            text, end = given.lines[line], given.starts[(placed.last if placed else line) + 1] - 1
            follows = directive.kind is not Kind.DAG and given.line_at(position) == line
            start = position if follows else given.starts[line]
            check = Check(directive, placed.directive if placed else None)
            if not placed:
                pattern = self._style.new_pattern(text, variables)
                check = Check(directive._replace(pattern=pattern), None)
            elif not given.find(directive, variables, start, end):
                # A check that only moved, but to before a definition that it uses, would say less.
                used = {p.name for p in directive.pieces if p.syntax is Syntax.USE}
                overtook = not placed.cost and not used <= variables.keys()
                if overtook or not (found := self._aligned(directive, start, variables)):
                    return None
                pattern = self._style.rewritten(found.steps, text, variables)
                check = Check(directive._replace(pattern=pattern), check.old, found.keeps_opcode)
                if self._style.has_lost_a_use:
                    return None
            matched = given.find(check.new, variables, start, end) if check.new.pattern else None
            was_portable = not check.old or is_portable(check.old.pattern)
            if not matched or (was_portable and not is_portable(check.new.pattern)):
                return None
            position, variables = matched.end, matched.variables
            checks.append(check)
        return checks


def _by_line(old: Sequence[Placed]) -> list[_Slot]:
    """Ordered checks follow the output, and each -DAG goes between the right two of them."""
    chains = list(accumulate(each.directive.kind not in (*_CHAINED, Kind.SAME) for each in old))
    kept = [index for index, each in enumerate(old) if each.first >= 0]
    ordered = sorted(old[i].first for i in kept if old[i].directive.kind is not Kind.DAG)

    def place(index: int) -> tuple[int, int, int]:
        line = old[index].first
        in_dag = old[index].directive.kind is Kind.DAG
        shares = in_dag and any(
            old[i].first == line and i < index and old[i].directive.kind is not Kind.DAG
            for i in kept
        )
        return (bisect_left(ordered, line + shares), not in_dag, index)

    slots = []
    heads = dict(zip(reversed(chains), reversed(old), strict=True))
    for chain, members in groupby(sorted(kept, key=place), chains.__getitem__):
        run, head = [old[index] for index in members], heads[chain]
        # Where a chain's first check was deleted or overtaken, the one now first is looked for.
        leads = head.directive.kind is Kind.PLAIN and (head in run or head.first < 0)
        for each in run:
            directive = each.directive
            if leads and directive.kind in (Kind.PLAIN, Kind.NEXT):
                directive = of_kind(directive, Kind.PLAIN if each is run[0] else Kind.NEXT, True)
            slots.append(_Slot(directive, each, each.first))
    return slots


def of_kind(directive: Directive, kind: Kind, keep_modifier: bool = False) -> Directive:
    suffix = "" if kind is Kind.PLAIN else f"-{kind}"
    literal = keep_modifier and directive.suffix.endswith("{LITERAL}")
    return directive._replace(kind=kind, suffix=suffix + "{LITERAL}" * literal)
