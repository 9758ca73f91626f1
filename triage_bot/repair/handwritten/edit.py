"""Repairs a test's hand-written checks for every FileCheck call that reads them."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from triage_bot.filecheck.callees import lost_symbol, symbols_of
from triage_bot.filecheck.check_files import checks_read
from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.matching import Input, blocks, first_failure, run_block
from triage_bot.filecheck.options import read_options
from triage_bot.filecheck.patterns import Syntax
from triage_bot.filecheck.pitfalls import accidental_captures
from triage_bot.filecheck.prefix_lists import with_prefixes
from triage_bot.filecheck.testfile import TestFile
from triage_bot.filecheck.translation import TooComplex, Variables, canonical
from triage_bot.findings.finding import Finding
from triage_bot.findings.handwritten import Edited, NotEdited
from triage_bot.parsers.records import Kind
from triage_bot.records.execution import Output
from triage_bot.repair.handwritten import report
from triage_bot.repair.handwritten.arrangement import Check
from triage_bot.repair.handwritten.captures import with_captures
from triage_bot.repair.handwritten.layout import Revision, revised, revision_of
from triage_bot.repair.handwritten.merging import CallEdit, merged
from triage_bot.repair.handwritten.numbered import captured
from triage_bot.repair.handwritten.rewrites import rewrite
from triage_bot.repair.handwritten.search import FailingBlock, NoRepair
from triage_bot.repair.handwritten.small_edits import small_edit

CPU_SECONDS = 20  # for one test
_MAX_BLOCK = 1000  # directives
# After these, a larger edit would only be a guess or a way around a -NOT.
FINAL = (NotEdited.FORBIDDEN, NotEdited.AMBIGUOUS)
_DISAGREEMENTS = (NotEdited.CONFLICT, Edited.SPLIT)


@dataclass(frozen=True)
class HandEdit:
    test: TestFile | None  # None when the checks are left to their author
    findings: tuple[Finding, ...]  # why; or what the second tier changed
    rewritten: bool = False  # the second tier was needed


def edit_checks(
    test: TestFile,
    path: str,
    outputs: Sequence[Output],
    base_outputs: Sequence[Output] = (),
    deadline: float | None = None,
) -> HandEdit:
    """`outputs` are of a run of `test`. In a regenerated test, the script's lines stay."""
    own = [output for output in outputs if _lines_read(test, path, output)]
    failing = [output for output in own if not output.passed]
    if not failing or len(failing) < sum(not output.passed for output in outputs):
        return HandEdit(None, (Finding(NotEdited.ELSEWHERE),))
    # Text fitted around such a variable would pass, and check nothing that the author meant.
    if captures := accidental_captures(test, failing):
        return HandEdit(None, tuple(captures))
    deadline = deadline or time.thread_time() + CPU_SECONDS
    calls = [(output, _base_of(output, outputs, base_outputs)) for output in own]
    editor = _Editor(test, path, deadline, capturing=True)
    edit = _edited(test, path, editor, calls)
    # A capture that fits one RUN line's output need not fit another's.
    if editor.captured and any(f.kind in _DISAGREEMENTS for f in edit.findings):
        return _edited(test, path, _Editor(test, path, deadline, capturing=False), calls)
    return edit


def read_by(test: TestFile, path: str, output: Output) -> list[Directive]:
    """The test's directives that this FileCheck call reads."""
    prefixes, lines = read_options(output.arguments).prefixes, _lines_read(test, path, output)
    return [d for d in test.directives if d.prefix in prefixes and d.line in lines]


def _lines_read(test: TestFile, path: str, output: Output) -> range:
    file = checks_read(test, path, output)
    return file.lines if file and file.path == path else range(0)


def _edited(
    test: TestFile, path: str, editor: "_Editor", calls: Sequence[tuple[Output, Output | None]]
) -> HandEdit:
    """`calls` has each FileCheck call's input, and what it was with the base build."""
    try:
        edits = [editor.edit_for(output, base) for output, base in calls]
        revision, splits = merged(test, edits)
        if not revision:
            raise NoRepair(NotEdited.NOT_UNDERSTOOD)
        outputs = [output for output, _ in calls]
        _require_passing(test, path, revision, outputs)
        revision, respelt = _with_numbers_captured(test, path, revision, outputs)
        edited = _without_unused_prefixes(test, revised(test, revision))
    except NoRepair as refusal:
        return HandEdit(None, (refusal.finding,))
    except TooComplex:
        return HandEdit(None, (Finding(NotEdited.TOO_COMPLEX),))
    said = (replace(f, texts=tuple(respelt.get(t, t) for t in f.texts)) for f in editor.findings)
    return HandEdit(edited, (*dict.fromkeys((*said, *splits)),), editor.rewritten or bool(splits))


class _Editor:
    def __init__(self, test: TestFile, path: str, deadline: float, capturing: bool) -> None:
        self.findings, self.rewritten, self.captured = list[Finding](), False, False
        self._test, self._path, self._capturing = test, path, capturing
        self._names = set[str]()  # of the test's variables
        self._symbols = symbols_of(test)
        self._deadline = deadline

    def edit_for(self, output: Output, base: Output | None) -> CallEdit:
        """The edit that one FileCheck call needs."""
        given = Input.of(output)
        prefixes = given.options.prefixes
        lines = _lines_read(self._test, self._path, output)
        revision: dict[int, Sequence[Directive]] = {}
        if output.passed:
            return CallEdit(output.run_line, prefixes, lines, revision)
        self._names = {piece.name for d in self._test.directives for piece in d.pieces}
        unchanged = _unchanged_lines(given, base.text) if base else set()
        functions = {d.line: f for f, view in self._test.view(prefixes).items() for d in view}
        variables: Variables = dict(given.options.defined)
        for block in blocks(read_by(self._test, self._path, output), given):
            outcome = run_block(block._replace(variables=variables), given)
            if outcome.failed:
                block = block._replace(variables=_inherited(block.directives, variables))
                problem = FailingBlock(block, given, unchanged, self._deadline)
                revision.update(edit := self._repaired(problem, outcome.failed, functions))
                directives = [directive for each in edit.values() for directive in each]
                if lost := lost_symbol(block.directives, directives, self._symbols):
                    raise NoRepair(NotEdited.CALLEE, *lost)
                _require_definitions(block.directives, directives)
                outcome = run_block(block._replace(directives=directives), given)
            variables = outcome.variables
        return CallEdit(output.run_line, prefixes, lines, revision)

    def _repaired(
        self, problem: FailingBlock, failing: Directive, functions: dict[int, str]
    ) -> Revision:
        old = problem.block.directives
        if failing.kind is Kind.NOT:
            raise NoRepair(NotEdited.FORBIDDEN, failing)
        if self._test.scripts and functions[failing.line]:
            raise NoRepair(NotEdited.GENERATED, failing)
        if len(old) > _MAX_BLOCK:
            raise TooComplex
        try:
            revision: dict[int, list[Directive]] = {}
            for check in self._with_captures(problem, small_edit(problem, failing)):
                revision.setdefault(check.new.line, []).append(check.new)
            return revision
        except NoRepair as refusal:
            if refusal.finding.kind in FINAL or problem.given.options.strict_whitespace:
                raise
        checks = self._with_captures(problem, rewrite(problem, failing, self._names))
        if not self._test.scripts:  # a regenerated test is about what the script checks
            report.require_subject(old, checks, functions, self._path)
        self.findings += report.edits(old, checks, functions)
        self.findings += report.stale_negatives(self._test.directives, checks)
        self.rewritten = True
        return revision_of(old, checks)

    def _with_captures(self, problem: FailingBlock, checks: list[Check]) -> list[Check]:
        captured = with_captures(problem, checks, self._names) if self._capturing else checks
        self.captured |= captured != checks
        return captured


def _inherited(directives: Sequence[Directive], variables: Variables) -> Variables:
    """Without the values that an earlier block left in variables which this one defines anew."""
    first: dict[str, Syntax] = {}
    for piece in (piece for directive in directives for piece in directive.pieces):
        first.setdefault(piece.name, piece.syntax)
    return {name: v for name, v in variables.items() if first.get(name) is not Syntax.DEFINITION}


def _revised_for(test: TestFile, path: str, revision: Revision, output: Output) -> list[Directive]:
    """The directives that this call reads after the edit."""
    prefixes, lines = read_options(output.arguments).prefixes, _lines_read(test, path, output)
    own = (old for old in test.directives if old.line in lines)
    return [new for old in own for new in revision.get(old.line, [old]) if new.prefix in prefixes]


def _require_passing(
    test: TestFile, path: str, revision: Revision, outputs: Sequence[Output]
) -> None:
    for output in outputs:
        read = _revised_for(test, path, revision, output)
        changed = read != read_by(test, path, output)
        if changed and (failed := first_failure(read, Input.of(output))):
            kind = NotEdited.CONFLICT if len(outputs) > 1 else NotEdited.NO_FIT
            raise NoRepair(kind, failed, run_line=output.run_line)


def _with_numbers_captured(
    test: TestFile, path: str, revision: Revision, outputs: Sequence[Output]
) -> tuple[Revision, dict[str, str]]:
    """Also the new spelling of each pattern. A wildcard stands in where a capture fails."""
    calls = [(_revised_for(test, path, revision, o), Input.of(o)) for o in outputs if not o.passed]
    for capturing in (True, False):
        new = captured(test, calls, capturing)
        if not new:
            break
        lines = {old.line: revision.get(old.line, [old]) for old in test.directives}
        touched = {directive.line for directive in new} | revision.keys()
        edited = {n: [d for each in lines[n] for d in new.get(each, [each])] for n in touched}
        with suppress(NoRepair):
            _require_passing(test, path, edited, outputs)
            return edited, {old.pattern: now[-1].pattern for old, now in new.items()}
    return revision, {}


def _without_unused_prefixes(before: TestFile, after: TestFile) -> TestFile:
    """FileCheck refuses a prefix that has no directive."""
    used = {directive.prefix for directive in after.directives}
    emptied = {d.prefix: d for d in reversed(before.directives) if d.prefix not in used}
    for run in after.runs if emptied else ():
        for index, (_, options) in enumerate(run.calls):
            if lost := [emptied[prefix] for prefix in options.prefixes if prefix in emptied]:
                left = [prefix for prefix in options.prefixes if prefix not in emptied]
                # By hand, a prefix is there for what its checks look for.
                can_go = left and before.scripts
                if not can_go or not (edited := with_prefixes(after, run.line, left, index)):
                    raise NoRepair(NotEdited.GONE, lost[0])
                after = edited
    return after


def _base_of(output: Output, outputs: Sequence[Output], base: Sequence[Output]) -> Output | None:
    """The same FileCheck call with the base build."""
    now, then = ([o for o in side if o.run_line == output.run_line] for side in (outputs, base))
    return then[now.index(output)] if len(now) == len(then) else None


def _unchanged_lines(given: Input, base: str) -> set[int]:
    """Lines that stood between the same neighbours with the base build."""
    old = canonical(base, given.options).split("\n")
    known = set(zip(old, old[1:], old[2:], strict=False))
    new = zip(given.lines, given.lines[1:], given.lines[2:], strict=False)
    return {number for number, triple in enumerate(new, 1) if triple in known}


def _require_definitions(old: Sequence[Directive], new: Sequence[Directive]) -> None:
    """A -NOT that uses a variable is an error without its definition."""
    was, now = ({p.name for d in side for p in d.pieces if p.regex} for side in (old, new))
    for directive in new:
        if any(p.syntax is Syntax.USE and p.name in was - now for p in directive.pieces):
            raise NoRepair(NotEdited.NO_FIT, directive)
