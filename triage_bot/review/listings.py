"""The old and the new code of each function, as each RUN line sees it."""

import re
from bisect import bisect
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from operator import attrgetter

from triage_bot.filecheck.directives import Directive, checked_lines
from triage_bot.filecheck.functions import Functions, split_output
from triage_bot.filecheck.pairing import paired_runs
from triage_bot.filecheck.runlines import Prints, RunLine
from triage_bot.filecheck.testfile import TestFile, View
from triage_bot.findings.finding import Finding
from triage_bot.parsers.records import Kind
from triage_bot.records.change import Change
from triage_bot.review.delta import Delta, delta
from triage_bot.targets import parse_line, target_of
from triage_bot.targets.lines import Line, Role
from triage_bot.targets.steps import Flow, Subject
from triage_bot.targets.target import NOTHING, Target


@dataclass(frozen=True)
class Side:
    """A function's old or new lines."""

    target: Target
    numbers: tuple[int, ...]  # in the test file, or in the real output
    texts: tuple[str, ...]

    @cached_property
    def lines(self) -> list[Line]:
        return [parse_line(text, self.target) for text in self.texts]

    @cached_property
    def code(self) -> list[Line]:
        return [line for line in self.lines if line.role is not Role.NOISE]

    def is_padding(self, line: Line) -> bool:
        return bool(re.fullmatch(self.target.padding, line.opcode))

    @cached_property
    def unpadded(self) -> list[Line]:
        if self.target.padding == NOTHING:
            return self.code
        return [line for line in self.code if not self.is_padding(line)]

    @property
    def callees(self) -> list[str]:
        calls = (re.search(self.target.callee, line.code) for line in self.code)
        return [call[call.lastindex or 0] for call in calls if call]


@dataclass(frozen=True, eq=False)
class Function:
    """A function whose text differs. One side is empty when only the other checks it."""

    name: str
    old: Side
    new: Side
    run: RunLine  # the first that sees it so
    test: TestFile  # after the change
    complete: bool  # these are all of its lines, and not a selection
    same_input: bool  # If not, the old lines say nothing of what the compiler did before.
    line: int | None  # of its first check in the new file
    path: str

    @property
    def target(self) -> Target:
        return self.new.target

    @property
    def comparable(self) -> bool:
        return self.same_input and bool(self.old.code and self.new.code)

    def finding(self, kind: Enum, numbers: tuple[int, ...] = (), *texts: str) -> Finding:
        return Finding(kind, texts, numbers, self.run.line, self.name or None, self.line)

    @cached_property
    def delta(self) -> Delta:
        return delta(self.old.code, self.new.code)

    @cached_property
    def flow(self) -> Flow | None:
        """None where unchecked lines lie between these, and may use any name."""
        if not self.complete or not self.target.flow:
            return None
        return self.target.flow(self.subject(self.new))

    def subject(self, side: Side, run: RunLine | None = None) -> Subject:
        run = run or self.run
        command = " ".join((run.text, *(run.compiler.argv if run.compiler else ())))
        where = run.architecture, run.triple, self.path
        return Subject(self.name, side.code, self.test, command, *where, self.complete)

    @cached_property
    def input(self) -> Side:
        """The function as the new test gives it to the tool."""
        return _side(self.target, self.test.functions.get(self.name, ()) if self.name else ())


@dataclass(frozen=True)
class Listing:
    """The output of RUN lines that share their checks and their architecture."""

    runs: list[RunLine]
    changed: tuple[Function, ...]
    unchanged: list[str]  # the lines of the other functions


def from_checks(change: Change) -> list[Listing]:
    """The old checks are the old code."""
    before, after = change.before, change.after
    complete = all(test.complete for test in (before, after) if test.text)
    reader = _Reader(change, complete)
    listings: dict[Hashable, Listing] = {}
    for was, now, _, _ in paired_runs(before, after):
        runs = [run for run in (was, now) if run]
        first, run = runs[0], runs[-1]
        key = first.prefixes, run.prefixes, run.prints, run.architecture, len(runs)
        if key not in listings:
            # A RUN line that comes or goes may share checks with those that stay.
            views, target = (before.view(first.prefixes), after.view(run.prefixes)), target_of(run)
            old, new, same = _checked(*views)
            partial = {f for view in views for f in view if f in old and _skips(view[f], target)}
            listings[key] = reader.listing(run, target, old, new, len(runs) == 2, partial)
            listings[key].unchanged.extend(same)
        listings[key].runs.append(run)
    return [listing for listing in listings.values() if listing.changed]


def from_outputs(change: Change) -> list[Listing]:
    """The base compiler's output is the old code."""
    reader = _Reader(change, complete=True, real=True)
    waiting = list(change.base_outputs)
    listings = []
    for output in change.outputs:
        base = next((base for base in waiting if base.run_line == output.run_line), None)
        run = change.before.run_at(output.run_line)
        if base:
            waiting.remove(base)
        if base and run and base.text != output.text:
            old, new = split_output(base.text), split_output(output.text)
            listings.append(reader.listing(run, target_of(run, output.text), old, new, paired=True))
            listings[-1].runs.append(run)
    return [listing for listing in listings if listing.changed]


def functions_of(listings: Iterable[Listing]) -> list[Function]:
    """Each once, though several RUN lines see it."""
    return list(dict.fromkeys(function for listing in listings for function in listing.changed))


class _Reader:
    """Makes one test's listings, so that they share the functions that they see alike."""

    def __init__(self, change: Change, complete: bool, real: bool = False) -> None:
        self._change, self._complete, self._real = change, complete, real
        self._functions: dict[Hashable, Function] = {}

    def listing(
        self,
        run: RunLine,
        target: Target,
        old: Functions,
        new: Functions,
        paired: bool,
        partial: Collection[str] = (),
    ) -> Listing:
        if not self._complete:
            old = _under_new_labels(old, new)
        changed, unchanged = [], list[str]()
        for name in new | old:
            was, now = _side(target, old.get(name, ())), _side(target, new.get(name, ()))
            if was.texts == now.texts:
                unchanged += now.texts
                continue
            key = name, was, now, paired
            if key not in self._functions:
                after = self._change.after
                complete = self._complete and name not in partial
                same_input = paired and self._same_input(name)
                line = self._line(run, name) if self._real else next(iter(now.numbers), None)
                self._functions[key] = Function(
                    name, was, now, run, after, complete, same_input, line, self._change.path
                )
            changed.append(self._functions[key])
        return Listing([], tuple(changed), unchanged)

    def _same_input(self, name: str) -> bool:
        if self._inputs is None:
            return True
        was, now = self._inputs
        return _squeezed(was.get(name, ())) == _squeezed(now.get(name, ()))

    @cached_property
    def _inputs(self) -> tuple[Functions, Functions] | None:
        """The old and the new input by function; None if it is one piece, and unchanged."""
        before, after = self._change.before, self._change.after
        if len(before.functions) > 1 or len(after.functions) > 1:
            return before.functions, after.functions
        if _squeezed(before.functions[""]) == _squeezed(after.functions[""]):
            return None
        return _by_checks_above(before), _by_checks_above(after)

    def _line(self, run: RunLine, name: str) -> int | None:
        checks = self._change.after.view(run.prefixes).get(name)
        return checks[0].line if checks else None


def _squeezed(lines: Iterable[tuple[int, str]]) -> list[str]:
    """Without white space, which the scripts change."""
    return ["".join(text.split()) for _, text in lines]


def _by_checks_above(test: TestFile) -> Functions:
    """C's functions are not known here, but each one starts about where its checks do."""
    views = (test.view(run.prefixes) for run in test.runs)
    starts = sorted({(checks[0].line, name) for view in views for name, checks in view.items()})
    numbers, names = [0, *(line for line, _ in starts)], ["", *(name for _, name in starts)]
    functions: Functions = {}
    for line in test.functions[""]:
        functions.setdefault(names[bisect(numbers, line.number) - 1], []).append(line)
    return functions


def _under_new_labels(old: Functions, new: Functions) -> Functions:
    """A hand-written LABEL may be a block's, and get another name."""
    gone, fresh = [f for f in old if f not in new], [f for f in new if f not in old]
    names = dict(zip(gone, fresh, strict=True)) if len(gone) == len(fresh) else {}
    return {names.get(name, name): lines for name, lines in old.items()}


def _checked(old: View, new: View) -> tuple[Functions, Functions, list[str]]:
    """Each side's functions whose checks differ, and the patterns of the others, which are most."""
    said = attrgetter("pattern", "suffix")
    same = {f for f in old if f in new and list(map(said, old[f])) == list(map(said, new[f]))}
    was, now = ({f: checked_lines(v[f]) for f in v if f not in same} for v in (old, new))
    return was, now, [d.pattern for f in same for d in new[f] if d.kind is not Kind.NOT]


def _skips(checks: list[Directive], target: Target) -> bool:
    """Whether a person wrote these: a script starts a chain of -NEXTs only where a block starts."""
    loose = [d for d in checks[2:] if d.kind is Kind.PLAIN or d.kind is Kind.DAG]
    if target.prints is Prints.MIR and len(loose) == len(checks[2:]):
        return False  # Older scripts wrote no -NEXT for MIR.
    body = next((d for d in checks[1:] if d.kind is not Kind.SAME), None)
    labelled = checks[0].kind is Kind.LABEL
    if target.prints is Prints.IR and labelled and body and body.kind is Kind.PLAIN:
        return True  # The first blocks were cut out.
    return any(parse_line(d.pattern, target).role is Role.INSTRUCTION for d in loose)


def _side(target: Target, lines: Sequence[tuple[int, str]]) -> Side:
    numbers, texts = zip(*lines, strict=True) if lines else ((), ())
    return Side(target, numbers, texts)
