"""Repair from the CI step's triage.json, which is the author's own claim.

Only its diffs and the names of its states are taken. Each diff is applied and guarded again, and
all text and verdicts are our own. That lit passed is the one thing that cannot be checked here.
"""

import logging
import math
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError
from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from triage_bot.checkout import Checkout
from triage_bot.diagnosis import authoring
from triage_bot.errors import TriageError
from triage_bot.filecheck.testfile import TestFile
from triage_bot.model import HAND_EDIT, Authoring, Compiler, FailingTest, Failure, FixState
from triage_bot.parsers.limits import MAX_FAILURES
from triage_bot.parsers.records import name_key
from triage_bot.repair.diffs import apply_patch, make_diffs
from triage_bot.repair.guard import objections
from triage_bot.repair.outcome import Repair, ended
from triage_bot.sandbox.workbench import OUT_OF_TIME

_REPORTED = {
    FixState.WITHHELD: "the CI job reports that regenerating it loses coverage",
    FixState.STILL_FAILS: "the CI job found no edit that passes",
    FixState.NOT_REPRODUCED: "it passed when the CI job ran it again",
    FixState.ERROR: "the CI job could not try a fix",
}
_PLAIN_HEADER = ("diff --git ", "index ")

log = logging.getLogger(__name__)


class Claim(BaseModel, frozen=True):
    state: FixState
    by: tuple[str, ...] = Field((), fail_fast=True)
    diff: str | None = None


class _Test(BaseModel):
    name: str
    fix: Claim


class _Document(BaseModel):
    version: Literal[1] = Field(alias="schema")
    tests: list[_Test] = Field(max_length=MAX_FAILURES, fail_fast=True)


def read_claims(documents: Iterable[bytes]) -> dict[str, Claim]:
    """By `name_key`. Where two CI jobs tried one test, the first that has a diff counts."""
    claims: dict[str, Claim] = {}
    for document in documents:
        try:
            tests = _Document.model_validate_json(document).tests
        except ValidationError as error:
            log.warning("not using the CI step's triage.json: %s", error.errors()[0]["msg"])
            continue
        for test in tests:
            known = claims.get(key := name_key(test.name))
            if test.fix.state is not FixState.NOT_TRIED and not (known and known.diff):
                claims[key] = test.fix
    return claims


@dataclass(frozen=True)
class ClaimRepairer:
    checkout: Path  # of the commit that the CI job tested
    claims: Mapping[str, Claim]
    deadline: float = math.inf  # on the monotonic clock
    compiler: Compiler = Compiler.CI

    def __call__(self, tests: Sequence[FailingTest]) -> Iterator[Repair]:
        for test in tests:
            claim = self.claims.get(name_key(test.name))
            if not claim or test.failure not in (Failure.MISMATCH, Failure.UNKNOWN):
                continue
            if claim.state is not FixState.VERIFIED:
                yield _unfixed(test, claim.state, _REPORTED[claim.state])
            elif time.monotonic() > self.deadline:
                yield _unfixed(test, FixState.NOT_TRIED, OUT_OF_TIME)
            else:
                try:
                    yield self._checked(test, claim)
                except TriageError as why:
                    yield _unfixed(test, FixState.ERROR, f"the CI job's patch is refused: {why}")

    def _checked(self, test: FailingTest, claim: Claim) -> Repair:
        if not test.path or test.authoring is Authoring.GENERATED:
            raise TriageError("the test has no file of checks to edit")
        before = Checkout(self.checkout.resolve()).read(test.path)
        if not before.directives:
            raise TriageError("the file has no check lines")
        after = _applied(before, _hunks(claim.diff or "", test.path))
        if doubts := objections(before, after):
            raise TriageError(doubts[0])
        diff = make_diffs({test.path: (before.text, after.text)}).get(test.path)
        if not diff:
            raise TriageError("it changes nothing")
        named = [authoring.SCRIPTS[n] for n in dict.fromkeys(claim.by) if n in authoring.SCRIPTS]
        scripts = (named or authoring.named_scripts(before)) if before.scripts else []
        fix = replace(
            test.fix,
            state=FixState.VERIFIED,
            by=tuple(script.name for script in scripts) or (HAND_EDIT,),
            command=authoring.update_command(scripts, test.path) or None,
            diff=diff,
        )
        return Repair(replace(test, fix=fix), before, after)


def _unfixed(test: FailingTest, state: FixState, reason: str) -> Repair:
    if state is FixState.WITHHELD:
        test = replace(test, fix=replace(test.fix, command=None))
    return Repair(ended(test, state, reason))


def _hunks(diff: str, path: str) -> str:
    try:
        files = PatchSet(diff)
    except (UnidiffParseError, ValueError):
        raise TriageError("it is not a diff") from None
    if [(file.source_file, file.target_file) for file in files] != [(f"a/{path}", f"b/{path}")]:
        raise TriageError("it touches something other than the failing test")
    if not all(line.startswith(_PLAIN_HEADER) for line in files[0].patch_info or ()):
        raise TriageError("it changes more than the file's text")
    return "".join(map(str, files[0]))


def _applied(before: TestFile, hunks: str) -> TestFile:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        (root / "test").write_bytes(before.text.encode())
        try:
            apply_patch(f"--- a/test\n+++ b/test\n{hunks}", root)
        except TriageError:
            raise TriageError("it does not apply to the tested commit") from None
        return Checkout(root).read("test")
