"""The second tier: finds the line that replaced each check's line, or that none did."""

from collections.abc import Iterator
from functools import cached_property

from triage_bot.filecheck.callees import callees, is_call
from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.functions import function_started_by
from triage_bot.filecheck.matching import run_block
from triage_bot.filecheck.shapes import with_any_numbers, words
from triage_bot.filecheck.tokens import tokens
from triage_bot.filecheck.translation import Found, Variables
from triage_bot.findings.handwritten import NotEdited
from triage_bot.parsers.records import Kind
from triage_bot.repair.handwritten.alignment import Alignment, align
from triage_bot.repair.handwritten.arrangement import Arranger, Check
from triage_bot.repair.handwritten.atoms import atoms, is_word, opcode_of
from triage_bot.repair.handwritten.search import (
    BEHIND,
    FailingBlock,
    Fit,
    NoRepair,
    Placed,
    State,
    advanced,
    exact,
    lowest_line,
    search,
)

# Costs, beside those of search.py. A rewrite costs more the less of its pattern it keeps.
_REWRITE, _DISSIMILAR, _DELETE, _OTHER_FUNCTION = 1.0, 5.0, 5.0, 1.0
_MARGIN = 15.0
_FAR_BEHIND = 200  # lines in which an unchanged check is looked for, within its function
_CANDIDATES = 4  # lines tried for one directive
_SIMILAR, _VERY_SIMILAR = 0.35, 0.5  # the share of a pattern that a line must keep
_OPERANDS_LEFT = 0.45  # the share of operands that must be kept or replaced, not dropped
_SECOND_BEST = 3.0  # if the best edit fails, one that costs much more is a way around the cause


def rewrite(problem: FailingBlock, failing: Directive, names_in_use: set[str]) -> list[Check]:
    """The block's checks, rewritten to pass."""
    rewriter = _Rewriter(problem)
    passing: list[tuple[float, list[Check]]] = []
    states = search(problem, rewriter.steps, _MARGIN)
    for state in states:
        if state.cost > (passing[0][0] + 1e-9 if passing else states[0].cost + _SECOND_BEST):
            break
        for with_definitions in (True, False):
            checks = Arranger(problem, rewriter.aligned, names_in_use).arranged(
                state, with_definitions
            )
            if checks is None:
                continue
            edited = problem.block._replace(directives=[check.new for check in checks])
            failed = run_block(edited, problem.given).failed
            if failed and failed.kind is Kind.NOT:
                raise NoRepair(NotEdited.FORBIDDEN, failed)
            if not failed:
                passing.append((state.cost, checks))
                break
    if not passing:
        block = problem.block
        for negative in (d for d in block.directives if d.kind is Kind.NOT):
            beside = block.directives[block.directives.index(negative) + 1 :][:1] == [failing]
            if beside and problem.given.find(negative, block.variables, block.start, block.end):
                raise NoRepair(NotEdited.FORBIDDEN, negative)
        raise NoRepair(NotEdited.NO_FIT, failing)
    if len({tuple(str(check.new) for check in checks) for _, checks in passing}) > 1:
        raise NoRepair(NotEdited.AMBIGUOUS, failing)
    return passing[0][1]


class _Rewriter:
    def __init__(self, problem: FailingBlock) -> None:
        self._problem, self._given = problem, problem.given
        self._alignments: dict[tuple[object, ...], Alignment | None] = {}
        self._ranked: dict[str, list[tuple[int, int]]] = {}

    def steps(self, state: State, directive: Directive) -> Iterator[State]:
        if directive.kind is not Kind.NEXT or not _chain_is_deleted(state):
            yield from self._steps(state, directive)
            return
        for step in self._steps(state, directive._replace(kind=Kind.PLAIN)):
            *others, last = step.placed
            yield step._replace(placed=(*others, last._replace(directive=directive)))

    def _steps(self, state: State, directive: Directive) -> Iterator[State]:
        problem, given = self._problem, self._given
        lost_its_line = directive.kind is Kind.SAME and _head_is_deleted(state)
        ahead = None if lost_its_line else exact(problem, state, directive)
        fits = [ahead] if ahead else []
        here = given.line_at(state.origin(directive))
        end = given.line_at(ahead.found.start) if ahead else given.line_at(problem.block.end + 1)
        matches_in_place = ahead and (
            end <= here + (directive.kind is not Kind.SAME) or directive.kind is Kind.DAG
        )
        if not matches_in_place and not lost_its_line and directive.kind is not Kind.EMPTY:
            if directive.kind in (Kind.PLAIN, Kind.NEXT, Kind.DAG):
                begun = max((n for n in self._function_starts if n <= here), default=0)
                behind = min(here - begun, _FAR_BEHIND)
                fits += filter(None, [exact(problem, state, directive, max(behind, 1))])
            fits += self._rewrites(state, directive, here, end)
        placings = list(filter(None, (advanced(problem, state, directive, fit) for fit in fits)))
        yield from placings
        deletable = directive.kind not in (Kind.LABEL, Kind.COUNT)
        if (
            deletable
            and not (matches_in_place and placings)
            and not self._may_name_a_callee(directive)
        ):
            deleted = Placed(directive, -1, -1, _DELETE)
            yield state._replace(
                cost=state.cost + _DELETE,
                dag_start=state.origin(directive),
                placed=(*state.placed, deleted),
            )

    def aligned(self, directive: Directive, start: int, variables: Variables) -> Alignment | None:
        """The directive against one line, from this offset on."""
        pattern = atoms(directive.pieces)
        values = tuple(variables.get(name) for atom in pattern for name in atom.uses)
        key = directive.pattern, start, values
        if key not in self._alignments:
            number = self._given.line_at(start)
            text, column = self._given.lines[number], start - self._given.starts[number]
            line = [token for token in tokens(text) if token.start >= column]
            found = align(pattern, line, text, variables, self._given.options.match_full_lines)
            self._alignments[key] = (
                found if found and _keeps_callees(found, directive, text) else None
            )
        return self._alignments[key]

    def _rewrites(self, state: State, directive: Directive, here: int, end: int) -> Iterator[Fit]:
        given, taken = self._given, state.taken()
        renumbered = self._with_other_numbers(state, directive, end)
        if directive.kind is Kind.SAME:
            starts = [state.position]
        else:
            lowest = lowest_line(self._problem, here)
            end = min(end, here + BEHIND) if directive.kind is Kind.NEXT else end
            free = [
                (shared, line < here, abs(line - here), line)
                for shared, line in self._alike(directive)
                if lowest <= line < end and line not in taken
            ]
            nearest = sorted(free, key=lambda each: each[1:])[:_CANDIDATES]
            lines = {each[-1] for each in (*sorted(free)[:_CANDIDATES], *nearest)}
            lines.update(renumbered)
            if directive.kind is Kind.NEXT and here + 1 < end:
                lines.add(here + 1)
            starts = [given.starts[line] for line in sorted(lines)]
            if directive.kind is Kind.PLAIN:  # it may go on where the last check stopped
                starts.append(state.position)
        for start in starts:
            line = given.line_at(start)
            found = self.aligned(directive, start, state.variables)
            span = [token for step in found.steps for token in step.tokens] if found else []
            if not found or not span:
                continue
            kept = " ".join(
                t.text
                for step in found.steps
                if step.kept and step.atom and not step.atom.free
                for t in step.tokens
            )
            if self._problem.forbids(line, state.variables, kept if found.keeps_opcode else ""):
                continue
            crosses = any(here < first < line for first in self._function_starts)
            if (
                not found.keeps_opcode
                and (line in self._function_starts or start > given.starts[line])
                and directive.kind is not Kind.SAME
            ):
                continue
            in_place = (directive.kind is Kind.NEXT and line == here + 1) or line in renumbered
            if self._may_name_a_callee(directive) and not callees(directive.pattern):
                in_place = False
            if in_place or _is_the_same_instruction(found, far_away=crosses or line < here):
                cost = _REWRITE + _DISSIMILAR * (1 - found.similarity) + _OTHER_FUNCTION * crosses
                offset = given.starts[line]
                variables = {**state.variables, **found.defined}
                where = Found(offset + span[0].start, offset + span[-1].end, variables)
                yield Fit(directive.pattern, cost, where, state.renames)

    def _with_other_numbers(self, state: State, directive: Directive, end: int) -> list[int]:
        """The next line that differs only in its numbers, however many others look alike."""
        given, loose = self._given, with_any_numbers(directive)
        found = loose and given.find(loose, state.variables, state.position, given.starts[end])
        lines = [given.line_at(found.start)] if found else []
        return [line for line in lines if line not in state.taken()]

    def _alike(self, directive: Directive) -> list[tuple[int, int]]:
        """The lines that share a word with the pattern: minus how many, and the line."""
        if directive.pattern not in self._ranked:
            pattern = atoms(directive.pieces)
            spelled = {atom.text for atom in pattern if atom.literal and is_word(atom.text)}
            spelled.update(
                w for p in directive.pieces if p.literal for w in p.text.split() if w[1:]
            )
            opcode = opcode_of(pattern)
            spelled.update(opcode.text.strip(".").split(".") if opcode else ())
            block = self._problem.block
            first, last = (self._given.line_at(n) for n in (block.start, block.end))
            counted = (
                (-sum(word in self._given.lines[line] for word in spelled), line)
                for line in range(first, last + 1)
            )
            self._ranked[directive.pattern] = [each for each in counted if each[0]]
        return self._ranked[directive.pattern]

    def _may_name_a_callee(self, directive: Directive) -> bool:
        """A check of one word may be a callee, if the code has a call that no check names."""
        alone = len(words(directive.pattern)) == 1
        return bool(callees(directive.pattern)) or (alone and self._has_unchecked_call)

    @cached_property
    def _has_unchecked_call(self) -> bool:
        block, given = self._problem.block, self._given
        named = {name for directive in block.directives for name in callees(directive.pattern)}
        lines = given.text[block.start : block.end].split("\n")
        return any(is_call(line) and named.isdisjoint(callees(line)) for line in lines)

    @cached_property
    def _function_starts(self) -> list[int]:
        block, given = self._problem.block, self._given
        lines = range(given.line_at(block.start) + 1, given.line_at(block.end))
        named = ((n, given.lines[n]) for n in lines if not given.lines[n].endswith(":"))
        return [number for number, text in named if function_started_by(text)]


def _chain_is_deleted(state: State) -> bool:
    """Whether a -NEXT has lost every check before it, back to the one that was looked for."""
    for each in reversed(state.placed):
        if each.first >= 0 or each.directive.kind not in (Kind.NEXT, Kind.SAME, Kind.EMPTY):
            return each.first < 0 and each.directive.kind is Kind.PLAIN
    return False


def _head_is_deleted(state: State) -> bool:
    heads = (each for each in reversed(state.placed) if each.directive.kind is not Kind.SAME)
    head = next(heads, None)
    return bool(head and head.first < 0)


def _is_the_same_instruction(found: Alignment, *, far_away: bool) -> bool:
    """Another opcode counts only where a captured value ties the line to the check.

    A line that is out of order, or in another function, must keep the opcode and an operand.
    """
    pattern = tuple(step.atom for step in found.steps if step.atom)
    opcode = opcode_of(pattern)
    operands = [s for s in found.steps if s.atom and s.atom is not opcode and s.atom.weight >= 2]
    if far_away:
        has_operand = not operands or any(step.kept for step in operands)
        return found.keeps_opcode and has_operand and found.similarity >= _VERY_SIMILAR
    weights = [(s.atom.weight, s.tokens) for s in found.steps if s.atom and s.atom is not opcode]
    total = sum(weight for weight, _ in weights)
    left = sum(weight for weight, standing_for in weights if standing_for)
    if left < _OPERANDS_LEFT * total:  # `br label %a` is not what became of a loop's latch
        return False
    tied = any(step.kept and step.atom and step.atom.uses for step in operands)
    return (found.keeps_opcode or tied) and found.similarity >= _SIMILAR


def _keeps_callees(found: Alignment, directive: Directive, line: str) -> bool:
    dropped = [step.atom.text for step in found.steps if step.atom and not step.kept]
    if any(name in text for name in callees(directive.pattern) for text in dropped):
        return False
    return not any(token.text.lstrip("@&") in callees(line) for token in found.new_tokens)
