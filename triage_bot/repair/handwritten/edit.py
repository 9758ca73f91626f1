"""Repairs a test's hand-written checks for every FileCheck call that reads them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from triage_bot.execution import Output
from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.matching import Input, blocks, first_failure, run_block
from triage_bot.filecheck.options import read_options
from triage_bot.filecheck.patterns import Syntax
from triage_bot.filecheck.prefix_lists import with_prefixes
from triage_bot.filecheck.testfile import TestFile
from triage_bot.filecheck.translation import TooComplex, canonical
from triage_bot.findings.finding import Finding
from triage_bot.findings.handwritten import NotEdited
from triage_bot.parsers.records import Kind
from triage_bot.repair.handwritten import report
from triage_bot.repair.handwritten.callees import callees
from triage_bot.repair.handwritten.layout import Revision, revised, revision_of
from triage_bot.repair.handwritten.rewrites import rewrite
from triage_bot.repair.handwritten.search import NoRepair, Problem
from triage_bot.repair.handwritten.small_edits import small_edit

_CPU_SECONDS = 20  # for one test
_MAX_BLOCK = 1000  # directives
# After these, a larger edit would only be a guess or a way around a -NOT.
_FINAL = (NotEdited.FORBIDDEN, NotEdited.AMBIGUOUS)


@dataclass(frozen=True)
class HandEdit:
    test: TestFile | None  # None when the checks are left to their author
    findings: tuple[Finding, ...]  # why; or what the second tier changed
    rewritten: bool = False  # the second tier was needed


def edit_checks(
    test: TestFile, path: str, outputs: Sequence[Output], base_outputs: Sequence[Output] = ()
) -> HandEdit:
    """`outputs` are of a run of `test`. In a regenerated test, the script's lines stay."""
    own = [o for o in outputs if f"/{read_options(o.arguments).check_file}".endswith(f"/{path}")]
    failing = [output for output in own if not output.passed]
    if not failing or len(failing) < sum(not output.passed for output in outputs):
        return HandEdit(None, (Finding(NotEdited.ELSEWHERE),))
    editor = _Editor(test, path)
    try:
        for output in failing:
            editor.repair(output, _base_of(output, outputs, base_outputs))
        editor.check(own)
    except NoRepair as refusal:
        return HandEdit(None, (editor.as_it_was(refusal.finding),))
    except TooComplex:
        return HandEdit(None, (Finding(NotEdited.TOO_COMPLEX),))
    return HandEdit(editor.test, tuple(dict.fromkeys(editor.findings)), editor.rewritten)


class _Editor:
    """Edits for one FileCheck call after another."""

    def __init__(self, test: TestFile, path: str) -> None:
        self.test, self.findings, self.rewritten = test, list[Finding](), False
        self._original, self._path = test, path
        self._origins = list(range(1, len(test.lines) + 1))  # of each line of `test`
        self._deadline = time.thread_time() + _CPU_SECONDS

    def as_it_was(self, finding: Finding) -> Finding:
        """With its line in the original test."""
        return replace(finding, line=self._origins[finding.line - 1] if finding.line else None)

    def repair(self, output: Output, base: Output | None) -> None:
        given = Input.of(output)
        unchanged = _unchanged_lines(given, base.text) if base else set()
        view = self.test.view(given.options.prefixes)
        functions = {d.line: name for name, directives in view.items() for d in directives}
        revision: dict[int, Sequence[Directive]] = {}
        variables = dict(given.options.defined)
        for block in blocks(self._read_by(given), given):
            block = block._replace(variables=variables)
            outcome = run_block(block, given)
            if outcome.failed:
                problem = Problem(block, given, unchanged, self._deadline)
                revision.update(edited := self._repair_block(problem, outcome.failed, functions))
                directives = [directive for each in edited.values() for directive in each]
                _require_callees(block.directives, directives)
                outcome = run_block(block._replace(directives=directives), given)
            variables = dict(outcome.variables)
        if revision:
            self.test, origins = revised(self.test, revision)
            self._origins = [self._origins[origin - 1] for origin in origins]

    def check(self, outputs: Sequence[Output]) -> None:
        """The edits for one call must not fail another, nor leave a prefix or variable unused."""
        if self.test is self._original:
            raise NoRepair(NotEdited.NOT_UNDERSTOOD)
        for output in outputs:
            given = Input.of(output)
            old = [d for d in self._original.directives if d.prefix in given.options.prefixes]
            new = self._read_by(given)
            if [*map(str, old)] == [*map(str, new)]:
                continue
            if failed := first_failure(new, given):
                refusal = NoRepair(NotEdited.CONFLICT if outputs[1:] else NotEdited.NO_FIT, failed)
                refusal.finding = replace(refusal.finding, run_line=output.run_line)
                raise refusal
            _require_definitions(old, new)
        self._drop_unused_prefixes()

    def _read_by(self, given: Input) -> list[Directive]:
        return [d for d in self.test.directives if d.prefix in given.options.prefixes]

    def _repair_block(
        self, problem: Problem, failing: Directive, functions: dict[int, str]
    ) -> Revision:
        old = problem.block.directives
        if failing.kind is Kind.NOT:
            raise NoRepair(NotEdited.FORBIDDEN, failing)
        if self.test.scripts and functions[failing.line]:
            raise NoRepair(NotEdited.GENERATED, failing)
        if len(old) > _MAX_BLOCK:
            raise TooComplex
        try:
            revision: dict[int, list[Directive]] = {}
            for directive in small_edit(problem, failing):
                revision.setdefault(directive.line, []).append(directive)
            return revision
        except NoRepair as refusal:
            if refusal.finding.kind in _FINAL or problem.given.options.strict_whitespace:
                raise
        names = {piece.name for d in self.test.directives for piece in d.pieces}
        checks = rewrite(problem, failing, names)
        if not self.test.scripts:  # a regenerated test is about what the script checks
            report.require_subject(old, checks, functions, self._path)
        found = report.edits(old, checks, functions)
        self.findings += map(self.as_it_was, found)
        self.findings += map(self.as_it_was, report.stale_negatives(self.test.directives, checks))
        self.rewritten = True
        return revision_of(old, checks)

    def _drop_unused_prefixes(self) -> None:
        """FileCheck refuses a prefix that has no directive."""
        used = {directive.prefix for directive in self.test.directives}
        emptied = [d for d in self._original.directives if d.prefix not in used]
        for run in self.test.runs if emptied else ():
            for index, (_, options) in enumerate(run.calls):
                left = [p for p in options.prefixes if all(d.prefix != p for d in emptied)]
                if len(left) < len(options.prefixes):
                    scripted = left and self.test.scripts
                    edited = with_prefixes(self.test, run.line, left, index) if scripted else None
                    if not edited:
                        self._origins = list(range(1, len(self._original.lines) + 1))
                        raise NoRepair(NotEdited.GONE, emptied[0])
                    self.test = edited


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


def _require_callees(old: Sequence[Directive], new: Sequence[Directive]) -> None:
    """Whatever the search did, every callee is still checked, and in the same order."""
    left = (name for directive in new for name in callees(directive.pattern))
    for directive in old:
        for name in callees(directive.pattern):
            if name not in left:
                raise NoRepair(NotEdited.CALLEE, directive, name)


def _require_definitions(old: Sequence[Directive], new: Sequence[Directive]) -> None:
    """A -NOT that uses a variable is an error without its definition."""
    was, now = ({p.name for d in side for p in d.pieces if p.regex} for side in (old, new))
    for directive in new:
        if any(p.syntax is Syntax.USE and p.name in was - now for p in directive.pieces):
            raise NoRepair(NotEdited.NO_FIT, directive)


from triage_bot.repair.handwritten.pattern import repair_checks as repair_checks  # noqa: E402
