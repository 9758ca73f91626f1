"""Stage: takes a fix from the CI step's triage.json, which the pull request's own code wrote.

Each diff is applied, guarded and compared again, and the verdict is our own. That lit passed is
the one thing that cannot be checked here.
"""

import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import regex
from pydantic import BaseModel, Field, ValidationError
from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from triage_bot.diagnosis import authoring
from triage_bot.filecheck.check_files import other_check_files
from triage_bot.filecheck.expected import Expected
from triage_bot.filecheck.guard import objections
from triage_bot.filecheck.limits import check_limits
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.finding import Finding
from triage_bot.findings.repair import Repair
from triage_bot.git.checkout import Checkout
from triage_bot.parsers.limits import MAX_FAILURES
from triage_bot.parsers.records import name_key
from triage_bot.records.json_report import parsed
from triage_bot.records.triage import (
    HAND_EDIT,
    Authoring,
    Behaviour,
    Compiler,
    FailingTest,
    Failure,
    FixState,
    FunctionBehaviour,
)
from triage_bot.repair.case import Case, Context, Options
from triage_bot.repair.diffs import patched
from triage_bot.repair.guard import accepted
from triage_bot.repair.lit_results import with_not_run
from triage_bot.repair.shared_checks import shared_checks

_PLAIN_HEADER = ("diff --git ", "index ")
_NOT_RUN = regex.compile(r"line (\d{1,9}):")  # how each of `Fix.not_run` starts
_TARGET = regex.compile(r"[\w -]{1,20}")  # x86-64, RISC-V 64
_MAX_VALUE = 200
_MAX_ARGUMENTS = 32

log = logging.getLogger(__name__)


class _Semantics(BaseModel):
    functions: Annotated[tuple[FunctionBehaviour, ...], Field(fail_fast=True)] = ()


class CiFix(BaseModel, frozen=True):
    state: FixState
    by: tuple[str, ...] = Field((), fail_fast=True)
    diff: str | None = None
    file: str | None = None
    not_run: tuple[str, ...] = Field((), fail_fast=True)
    semantics: _Semantics | None = None


class _Test(BaseModel):
    name: str
    fix: CiFix


class _Document(BaseModel):
    version: Literal[1] = Field(alias="schema")
    tests: list[_Test] = Field(max_length=MAX_FAILURES, fail_fast=True)


def read_ci_fixes(documents: Iterable[bytes]) -> dict[str, CiFix]:
    """By `name_key`. Of two CI jobs that tried one test, the first with a diff counts, unless
    only the other found the code wrong."""
    fixes: dict[str, CiFix] = {}
    for document in documents:
        try:
            tests = _Document.model_validate(parsed(document)).tests
        except ValueError as error:
            why = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            log.warning("not using the CI step's triage.json: %s", why)
            continue
        for test in tests:
            known = fixes.get(key := name_key(test.name))
            worse = known and any(_wrong(test.fix)) and not any(_wrong(known))
            if test.fix.state is not FixState.NOT_TRIED and (worse or not (known and known.diff)):
                fixes[key] = test.fix
    return fixes


@dataclass(frozen=True)
class CiRepairer:
    checkout: Path  # of the commit that the CI job tested
    fixes: Mapping[str, CiFix]
    deadline: float = math.inf  # on time.monotonic()
    options: Options = Options()
    compiler: Compiler = Compiler.CI

    @contextmanager
    def open(self, tests: Sequence[FailingTest]) -> Iterator[Context]:
        checkout = Checkout(self.checkout.resolve())
        yield Context(checkout, self.options, take_fix=self.take_ci_fix, deadline=self.deadline)

    def take_ci_fix(self, case: Case, context: Context) -> Case:
        return _take(self.fixes.get(name_key(case.test.name)), case, context)


def _take(fix: CiFix | None, case: Case, context: Context) -> Case:
    # That a crash went away is in the author's interest to say, so it is not believed.
    if not fix or case.test.failure not in (Failure.MISMATCH, Failure.VERIFY, Failure.UNKNOWN):
        return case.end(FixState.NOT_TRIED)
    if fix.state is FixState.WITHHELD:
        case = case.with_fix(command=None)
    if fix.state is not FixState.VERIFIED:
        return case.end(fix.state, Finding(Repair.CI_STATE, (fix.state,)))
    before = context.checkout.read(case.path)
    if fix.file and fix.file in other_check_files(before, case.path):
        case = replace(case, shared=shared_checks(context.checkout, fix.file, case.path))
    before = case.shared.as_test(case.shared.text) if case.shared else before
    after = _edited(before, fix.diff or "", case)
    if isinstance(after, Repair):
        return case.end(FixState.ERROR, Finding(Repair.CI_REFUSED), Finding(after))
    check_limits(after)
    # There is no output to judge by, so any directive that is lost or relaxed counts.
    if found := objections(before, after):
        return case.end(FixState.ERROR, Finding(Repair.CI_REFUSED), *found)
    case = replace(case, before=before, after=after, by_hand=True)
    lines = {int(line[1]) for line in map(_NOT_RUN.match, fix.not_run) if line}
    case = with_not_run(_with_scripts(case, fix), after, lines)
    case = replace(case, ci_wrong=_believed(fix, after)).with_fix(state=FixState.VERIFIED)
    return accepted(case, context)


def _edited(before: TestFile, diff: str, case: Case) -> TestFile | Repair:
    """The test with the diff applied, or what is wrong with the diff."""
    has_checks = before.directives or Expected(before).prefixes
    if case.test.authoring is Authoring.GENERATED or not has_checks:
        return Repair.CI_NO_CHECKS
    try:
        files = PatchSet(diff)
    except (UnidiffParseError, ValueError):
        return Repair.CI_NOT_A_DIFF
    path, old = (case.shared.path, case.shared.text) if case.shared else (case.path, before.text)
    if [(f.source_file, f.target_file) for f in files] != [(f"a/{path}", f"b/{path}")]:
        return Repair.CI_OTHER_FILE
    if not all(line.startswith(_PLAIN_HEADER) for line in files[0].patch_info or ()):
        return Repair.CI_NOT_ONLY_TEXT
    try:
        text = patched(old, "".join(map(str, files[0])))
    except UnicodeEncodeError:  # a surrogate that stands for no byte
        return Repair.CI_NOT_A_DIFF
    if text is None:
        return Repair.CI_DOES_NOT_APPLY
    if text == old:
        return Repair.CI_CHANGES_NOTHING
    return case.shared.as_test(text) if case.shared else TestFile(text)


def _with_scripts(case: Case, fix: CiFix) -> Case:
    """Only names from our own list are taken."""
    named = [authoring.SCRIPTS[name] for name in dict.fromkeys(fix.by) if name in authoring.SCRIPTS]
    scripts = (named or authoring.named_scripts(case.before)) if case.before.scripts else []
    by = tuple(script.name for script in scripts)
    if not scripts or HAND_EDIT in fix.by:
        return case.with_fix(by=(*by, HAND_EDIT), command=None)
    return case.with_fix(by=by, command=authoring.update_command(scripts, case.path))


def _wrong(fix: CiFix) -> Iterator[FunctionBehaviour]:
    functions = fix.semantics.functions if fix.semantics else ()
    return (function for function in functions if function.status is Behaviour.WRONG)


def _believed(fix: CiFix, test: TestFile) -> tuple[FunctionBehaviour, ...]:
    """A counterexample is against the author's interest. Its values are taken, but no command."""
    functions = []
    for said in _wrong(fix):
        run = test.run_at(said.run_line)
        if not run or said.name not in {*test.functions, *test.view(run.prefixes)}:
            continue
        example = said.counterexample and replace(
            said.counterexample,
            arguments=tuple(a[:_MAX_VALUE] for a in said.counterexample.arguments[:_MAX_ARGUMENTS]),
            expected=said.counterexample.expected[:_MAX_VALUE],
            actual=said.counterexample.actual[:_MAX_VALUE],
            source=None,
            command=None,
        )
        target = said.target if _TARGET.fullmatch(said.target or "") else None
        functions.append(
            replace(said, counterexample=example, target=target, reason=None, assumed=())
        )
    return tuple(functions)
