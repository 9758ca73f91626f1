"""Runs directives over an input as FileCheck does, to learn which line each one matches."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby
from typing import NamedTuple, Self

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.options import Options, read_options
from triage_bot.filecheck.translation import Found, Variables, canonical, find
from triage_bot.parsers.records import Kind
from triage_bot.records.execution import Output


@dataclass(frozen=True)
class Input:
    """What one FileCheck call was given."""

    text: str  # canonical
    options: Options
    undefined: str = "(?!)"  # what a variable matches that is not defined

    @classmethod
    def of(cls, output: Output, undefined: str = "(?!)") -> Self:
        options = read_options(output.arguments)
        return cls(canonical(output.text.replace("\r\n", "\n"), options), options, undefined)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def starts(self) -> list[int]:
        """Each line's offset, and last the offset past the end."""
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    @cached_property
    def implicit_not(self) -> list[Directive]:
        """--implicit-check-not, as directives on line 0."""
        patterns = self.options.implicit_not
        return [Directive(0, "IMPLICIT-CHECK", Kind.NOT, text, "-NOT", 0) for text in patterns]

    def line_at(self, offset: int) -> int:
        """An index into `lines`."""
        return bisect_right(self.starts, offset) - 1

    def find(
        self, directive: Directive, variables: Variables, start: int, end: int
    ) -> Found | None:
        if directive.kind is Kind.EMPTY:
            at = (self.text[start:end] + "\n" * (end >= len(self.text))).find("\n\n") + start
            return Found(at + 1, at + 1, variables) if at >= start else None
        options = self._for_negatives if directive.kind is Kind.NOT else self.options
        return find(directive.pieces, variables, options, self.text, start, end, self.undefined)

    def find_on(self, line: int, directive: Directive, variables: Variables) -> Found | None:
        return self.find(directive, variables, self.starts[line], self.starts[line + 1] - 1)

    @cached_property
    def _for_negatives(self) -> Options:
        """--match-full-lines does not apply to a -NOT."""
        given = self.options
        return Options(strict_whitespace=given.strict_whitespace, ignore_case=given.ignore_case)


class Block(NamedTuple):
    """The directives between two labels, and their part of the input."""

    label: Directive | None
    directives: Sequence[Directive]
    start: int
    end: int
    variables: Variables


class Match(NamedTuple):
    directive: Directive
    first: int  # indexes into the input's lines
    last: int
    variables: Variables  # after it


class Outcome(NamedTuple):
    matches: list[Match]  # up to the failure; several for a -COUNT
    variables: Variables
    failed: Directive | None = None


def blocks(directives: Sequence[Directive], given: Input) -> Iterator[Block]:
    """A label that is nowhere in the input stays inside a block, and fails there."""
    first = start = 0
    label = None
    defined = dict(given.options.defined)
    for index, directive in enumerate(directives):
        if directive.kind is Kind.LABEL and (
            found := given.find(directive, defined, start, len(given.text))
        ):
            yield Block(label, directives[first:index], start, found.start, defined)
            label, first, start = directive, index + 1, found.end
    yield Block(label, directives[first:], start, len(given.text), defined)


def run_blocks(directives: Sequence[Directive], given: Input) -> Iterator[tuple[Block, Outcome]]:
    """As FileCheck does, it goes on with the next block after a failure."""
    variables: Variables = dict(given.options.defined)
    for block in blocks(directives, given):
        block = block._replace(variables=variables)
        outcome = run_block(block, given)
        variables = outcome.variables
        yield block, outcome


def first_failure(directives: Sequence[Directive], given: Input) -> Directive | None:
    return next((o.failed for _, o in run_blocks(directives, given) if o.failed), None)


def run_block(block: Block, given: Input) -> Outcome:
    matches: list[Match] = []
    position, variables = block.start, block.variables
    excluded = list(given.implicit_not)

    def forbidden(end: int) -> Directive | None:
        return next((d for d in excluded if given.find(d, variables, position, end)), None)

    for group in _groups(block.directives):
        if group[0].kind is Kind.NOT:
            excluded += group
            continue
        in_dag = group[0].kind is Kind.DAG
        spans: list[Found] = []
        for directive in group if in_dag else group * group[0].repeats:
            start = spans[-1].end if spans and not in_dag else position
            found = given.find(directive, variables, start, block.end)
            while found and in_dag and (taken := _overlapped(found, spans, given.options)):
                found = given.find(directive, variables, taken.end, block.end)
            if not found or not _in_place(directive, given.text.count("\n", position, found.start)):
                return Outcome(matches, variables, directive)
            variables = found.variables
            lines = given.line_at(found.start), given.line_at(found.end)
            matches.append(Match(directive, *lines, variables))
            spans.append(found)
        if negative := forbidden(min((span.start for span in spans), default=position)):
            return Outcome(matches, variables, negative)
        position = max((span.end for span in spans), default=position)
        excluded = [] if in_dag else list(given.implicit_not)
    return Outcome(matches, variables, forbidden(block.end))


def _groups(directives: Sequence[Directive]) -> Iterator[list[Directive]]:
    """Consecutive -DAGs together, and each other directive alone."""
    for in_dag, group in groupby(directives, lambda directive: directive.kind is Kind.DAG):
        members = list(group)
        yield from [members] if in_dag else ([directive] for directive in members)


def _overlapped(found: Found, spans: list[Found], options: Options) -> Found | None:
    if options.dag_overlap:
        return None
    return next((span for span in spans if span.start < found.end and found.start < span.end), None)


def _in_place(directive: Directive, newlines: int) -> bool:
    if directive.kind in (Kind.NEXT, Kind.EMPTY):
        return newlines == 1
    return directive.kind is not Kind.SAME or newlines == 0
