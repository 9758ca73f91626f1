"""Runs directives over an input as FileCheck does, to find the block that fails."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from triage_bot.filecheck.testfile import Directive
from triage_bot.parsers.records import Kind
from triage_bot.repair.handwritten.pattern import (
    Found,
    NoRepair,
    Options,
    Piece,
    Variables,
    find,
    pieces,
)


@dataclass(frozen=True)
class Input:
    """What one FileCheck call was given."""

    text: str  # canonical
    options: Options
    defined: Variables  # with -D
    implicit_not: tuple[str, ...]  # the patterns of --implicit-check-not

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def starts(self) -> list[int]:
        """Each line's offset, and last the offset past the end."""
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    def line_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset) - 1

    def find(
        self, directive: Directive, variables: Variables, start: int, end: int
    ) -> Found | None:
        if directive.kind is Kind.EMPTY:
            at = self.text.find("\n\n", start, end + 1)
            return Found(at + 1, at + 1, variables) if at >= 0 else None
        return find(parts_of(directive), variables, self.options, self.text, start, end)


class Block(NamedTuple):
    """The directives between two labels, and their part of the input."""

    directives: Sequence[Directive]
    start: int
    end: int
    variables: Variables


def parts_of(directive: Directive) -> tuple[Piece, ...]:
    return pieces(directive.pattern, directive.suffix.endswith("{LITERAL}"))


def repeats(directive: Directive) -> int:
    count = directive.suffix.removesuffix("{LITERAL}").rpartition("-")[2]
    return int(count[:6]) if directive.kind is Kind.COUNT else 1


def blocks(directives: Sequence[Directive], given: Input) -> Iterator[Block]:
    """A label that is nowhere in the input stays inside a block, where a rename can mend it."""
    first = start = 0
    for index, directive in enumerate(directives):
        if directive.kind is Kind.LABEL and (
            label := given.find(directive, given.defined, start, len(given.text))
        ):
            yield Block(directives[first:index], start, label.start, given.defined)
            first, start = index + 1, label.end
    yield Block(directives[first:], start, len(given.text), given.defined)


def run_block(block: Block, given: Input) -> Variables | Directive:
    """The variables after the block, or the directive that fails."""
    position = dag_start = block.start
    variables = block.variables
    excluded: list[Directive] = []
    dag: list[Found] = []
    for directive in block.directives:
        if directive.kind is Kind.NOT:
            excluded.append(directive)
            dag = []
            continue
        if directive.kind is not Kind.DAG or not dag:
            dag, dag_start = [], position
        for _ in range(repeats(directive)):
            start = dag_start if directive.kind is Kind.DAG else position
            found = given.find(directive, variables, start, block.end)
            while found and (taken := next((d for d in dag if _overlap(d, found)), None)):
                found = given.find(directive, variables, taken.end, block.end)
            if not found or not _in_place(directive, given.text.count("\n", position, found.start)):
                return directive
            for negative in excluded:
                if given.find(negative, variables, position, found.start):
                    return negative
            excluded = []
            if directive.kind is Kind.DAG:
                dag.append(found)
            position, variables = max(position, found.end), found.variables
    present = (d for d in excluded if given.find(d, variables, position, block.end))
    return next(present, variables)


def forbids(negative: Directive) -> NoRepair:
    return NoRepair(f"line {negative.line} forbids what is now there: `{negative.pattern}`")


def is_forbidden(line: str, block: Block, given: Input, variables: Variables) -> bool:
    """Whether a negative check of the block names this line, wherever its range lies."""
    negatives = [parts_of(d) for d in block.directives if d.kind is Kind.NOT]
    negatives += [pieces(pattern, False) for pattern in given.implicit_not]
    options = Options(given.options.strict_whitespace, full_lines=False)
    return any(find(parts, variables, options, line, 0, len(line)) for parts in negatives)


def _overlap(one: Found, other: Found) -> bool:
    return one.start < other.end and other.start < one.end


def _in_place(directive: Directive, newlines: int) -> bool:
    if directive.kind in (Kind.NEXT, Kind.EMPTY):
        return newlines == 1
    return directive.kind is not Kind.SAME or newlines == 0
