"""Whether what a deleted check looked for is still in the compiler's output, unchecked."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.functions import split_output
from triage_bot.filecheck.matching import Block, Input, Match, blocks, run_block, run_blocks
from triage_bot.filecheck.shapes import opcode, shape, stem, with_any_numbers
from triage_bot.filecheck.testfile import View
from triage_bot.filecheck.translation import TooComplex, Variables
from triage_bot.parsers.records import Kind
from triage_bot.records.execution import Output

_INSIDE_A_WORD = re.compile(r"(?<=\w)\w")
_ANY_NAME = r"[^\s,]+"
_MAX_COMPARISONS = 2_000_000


class Unjudged(Exception):
    """The new checks do not match this output here, or there is too much to compare."""


class Emitted:
    """One FileCheck call's input, with the checks that now read it."""

    def __init__(self, output: Output, view: View, scripted: bool) -> None:
        self._given = Input.of(output, undefined=_ANY_NAME)
        self._output, self._scripted = output, scripted
        prefixes = self._given.options.prefixes
        self._view = {f: [d for d in ds if d.prefix in prefixes] for f, ds in view.items()}

    def reads(self, directive: Directive) -> bool:
        return directive.prefix in self._given.options.prefixes

    def has_function(self, name: str, old: Sequence[Directive]) -> bool:
        if name in self._functions:
            return True
        landmarks = [d for d in old if d.kind is Kind.LABEL] or old
        try:
            return any(self._given.find(d, {}, 0, len(self._given.text)) for d in landmarks)
        except TooComplex:
            return True

    def unchecked(
        self,
        function: str,
        old: Sequence[Directive],
        deleted: Sequence[Directive],
        replaced: Sequence[Directive] = (),
    ) -> list[tuple[Directive, str]]:
        """Of these old directives, each whose line is there, with that line.

        The line of a deleted one may have other operands now. One that was replaced must match.
        """
        try:
            matches, lines = self._matches(function)
            if len(lines) * (len(deleted) + len(replaced)) > _MAX_COMPARISONS:
                raise Unjudged
            covered = {n for match in matches for n in range(match.first, match.last + 1)}
            variables = matches[-1].variables if matches and not self._scripted else {}
            gaps = _gaps(old, matches, lines)
            found = []
            for directive in sorted((*deleted, *replaced)):
                free = [n for n in gaps.get(directive.line, lines) if n not in covered]
                exact = (n for n in free if self._matches_from_a_word(n, directive, variables))
                line = next(exact, None) if directive.pattern else None
                if line is None and directive in deleted and (loose := with_any_numbers(directive)):
                    line = next((n for n in free if self._given.find_on(n, loose, variables)), None)
                word = stem(opcode(directive.pattern))
                if line is None and function and word[:1].isalpha() and directive in deleted:
                    line = next(
                        (n for n in free if stem(opcode(self._given.lines[n])) == word), None
                    )
                if line is not None:
                    covered.add(line)
                    found.append((directive, self._given.lines[line].strip()))
        except TooComplex:
            raise Unjudged from None
        return found

    def still_matches(self, function: str, old: Directive, new: Directive) -> bool:
        """Whether the old pattern, too, matches the line that the new one does."""
        try:
            match = next(m for m in self._matches(function)[0] if m.directive.line == new.line)
            return bool(self._given.find_on(match.first, old, match.variables))
        except (TooComplex, StopIteration):
            raise Unjudged from None

    def _matches_from_a_word(self, line: int, directive: Directive, variables: Variables) -> bool:
        """`ret` was never about the `.size f_ret` that follows the function."""
        found = self._given.find_on(line, directive, variables)
        return found is not None and not _INSIDE_A_WORD.match(self._given.text, found.start)

    @cached_property
    def _functions(self) -> set[str]:
        return set(split_output(self._output.text))

    @cached_property
    def _blocks(self) -> dict[int, Block]:
        """By their labels' lines."""
        labels = sorted(d for ds in self._view.values() for d in ds if d.kind is Kind.LABEL)
        return {block.label.line: block for block in blocks(labels, self._given) if block.label}

    @cached_property
    def _all_matches(self) -> list[Match]:
        matches = []
        directives = sorted(d for directives in self._view.values() for d in directives)
        for block, outcome in run_blocks(directives, self._given):
            if outcome.failed:
                raise Unjudged
            if block.label:
                line = self._given.line_at(block.start)
                matches.append(Match(block.label, line, line, block.variables))
            matches += outcome.matches
        return matches

    def _matches(self, function: str) -> tuple[list[Match], range]:
        """The function's matches, and the lines in which its code can lie."""
        given, own = self._given, self._view.get(function, [])
        everywhere = range(len(given.lines))
        if not self._scripted:
            matches, lines = self._all_matches, {directive.line for directive in own}
            at = [index for index, match in enumerate(matches) if match.directive.line in lines]
            if not at or not function:
                return matches, everywhere
            end = matches[at[-1] + 1].first if at[-1] + 1 < len(matches) else len(everywhere)
            return matches[at[0] : at[-1] + 1], range(matches[at[0]].first, end)
        # Matching all of a large regenerated test would take seconds.
        label = next((d for d in own if d.line in self._blocks), None) if function else None
        block = self._blocks[label.line] if label else Block(None, (), 0, len(given.text), {})
        body = [d for d in own if d.kind is not Kind.NOT and (not label or d.line > label.line)]
        outcome = run_block(block._replace(directives=body), given)
        if outcome.failed:
            raise Unjudged
        start = given.line_at(block.start) + bool(label)
        return outcome.matches, range(start, given.line_at(block.end) + 1)


def _gaps(old: Sequence[Directive], matches: list[Match], lines: range) -> dict[int, range]:
    """For each old directive, the lines between its nearest neighbours that are still checks."""
    places: dict[str, list[int]] = {}
    for match in matches:
        if match.directive.kind is not Kind.DAG:
            places.setdefault(shape(match.directive.pattern), []).append(match.first)
    gaps = {}
    start, waiting = lines.start, list[int]()
    shapes = [shape(directive.pattern) for directive in old]
    counts = Counter(shapes)
    once = {text for text, found in places.items() if len(found) == 1 == counts[text]}
    for directive, text in zip(old, shapes, strict=True):
        if text in once and (end := places[text][0]) >= start:
            gaps.update(dict.fromkeys(waiting, range(start, end)))
            start, waiting = end, []
        else:
            waiting.append(directive.line)
    return gaps | dict.fromkeys(waiting, range(start, lines.stop))
