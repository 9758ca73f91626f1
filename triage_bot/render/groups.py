"""Failing tests by what the author has to do about them, most urgent first."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum

from triage_bot.records.triage import (
    HAND_EDIT,
    Behaviour,
    Cause,
    FailingTest,
    Failure,
    Fix,
    FixState,
    Method,
    Origin,
    Triage,
    Verdict,
)


class Group(Enum):
    """The word that `show` and a page's filter take, what happened, and what to do."""

    WRONG = "wrong", "The new code is wrong", "Fix the compiler; not in the patch"
    CRASH = "crash", "A tool crashes", "Fix the crash"
    SUSPICIOUS = (
        "suspicious",
        "New checks pass lit, but may hide a regression",
        "Decide; not in the patch",
    )
    WRONG_BEFORE = (
        "wrong-before",
        "The code is wrong, and was before this change",
        "Report the bug, then decide; not in the patch",
    )
    WITHHELD = "withheld", "An automatic fix would lose checks", "Edit by hand"
    TOOL_ERROR = (
        "tool-error",
        "A tool rejects the RUN line or the input",
        "Fix the tool or the test",
    )
    BAD_CHECK = "bad-check", "FileCheck rejects the checks", "Fix the checks"
    TIMEOUT = "timeout", "Timed out", "Look for a hang"
    XPASS = "xpass", "Passes, but is marked XFAIL", "Remove the XFAIL if that is intended"
    VERIFY = "verify", "Diagnostics differ from the expected ones", "Update the code or the test"
    UNIT = "unit", "A unit test fails", "Update the code or the test"
    UNKNOWN = "unknown", "Fails; the report does not show why", "Rerun with llvm-lit -v"
    UNREPAIRED = "still-fails", "Output changed, and no fix was found", "If intended, edit by hand"
    ERROR = "error", "Output changed, and the repair could not run", "Update the checks yourself"
    UNTRIED = "not-tried", "Output changed; no fix was tried", "Update the checks; read the diff"
    NOT_REPRODUCED = (
        "not-reproduced",
        "Passes unchanged with this build",
        "Rerun on the failing platform",
    )
    UNCHECKED = "unchecked", "Regenerated, with unchecked code changes", "Read the diff, then apply"
    HAND_EDITED = "hand-written", "Hand-written checks, edited", "Read the diff, then apply"
    CHECKED = "checked", "Regenerated; the code changes are tested or proved", "Apply"
    MECHANICAL = "mechanical", "Regenerated; only names, declarations or order changed", "Apply"
    PRE_EXISTING = "pre-existing", "Already failing without this change", "Nothing"
    FLAKY = "flaky", "Flaky", "Nothing, or rerun"

    def __init__(self, word: str, happened: str, action: str) -> None:
        self.word = word
        self.happened = happened
        self.action = action

    @property
    def needs_author(self) -> bool:
        return self not in (*PATCHED, *EXCUSED)


PATCHED = (Group.UNCHECKED, Group.HAND_EDITED, Group.CHECKED, Group.MECHANICAL)
TO_DECIDE = (Group.SUSPICIOUS, Group.WRONG_BEFORE)
EXCUSED = (Group.PRE_EXISTING, Group.FLAKY)
# Groups in which a cause's title is the tool's own message.
TOOL_FAILURES = (Group.CRASH, Group.TOOL_ERROR, Group.BAD_CHECK, Group.UNKNOWN)
Groups = dict[Group, list[FailingTest]]


@dataclass(frozen=True)
class CauseTests:
    """Those of a cause's tests that are in one group."""

    number: int | None  # as `show` and `apply --only` take it; None for tests with no cause
    cause: Cause
    tests: list[FailingTest]


def group_of(test: FailingTest) -> Group:
    fix = test.fix
    if fix.miscompiled:
        return Group.WRONG
    if test.excused:
        return Group.FLAKY if test.origin is Origin.FLAKY else Group.PRE_EXISTING
    if fix.state is FixState.VERIFIED:
        return _group_of_fix(fix)
    if fix.state in (FixState.WITHHELD, FixState.NOT_REPRODUCED):
        return Group[fix.state.name]
    if test.failure not in (Failure.MISMATCH, Failure.NONE):
        return Group[test.failure.name]
    if fix.state is FixState.ERROR:
        return Group.ERROR
    return Group.UNTRIED if fix.state is FixState.NOT_TRIED else Group.UNREPAIRED


def _group_of_fix(fix: Fix) -> Group:
    status = fix.semantics.status if fix.semantics else Behaviour.UNCHECKED
    if fix.review is Verdict.SUSPICIOUS:
        return Group.WRONG_BEFORE if status is Behaviour.WRONG else Group.SUSPICIOUS
    if HAND_EDIT in fix.by:
        return Group.HAND_EDITED
    if fix.review is Verdict.MECHANICAL:
        return Group.MECHANICAL
    # Where every function is only renamed, what changed lies outside them, and is unchecked.
    ran = fix.semantics and any(f.by is not Method.RENAMING for f in fix.semantics.functions)
    checked = ran and status in (Behaviour.PROVED, Behaviour.TESTED)
    return Group.CHECKED if checked else Group.UNCHECKED


def differs(test: FailingTest) -> bool:
    """Whether an unchecked function gave another result than the old code."""
    functions = test.fix.semantics.functions if test.fix.semantics else ()
    return any(f.status is Behaviour.UNCHECKED and f.counterexample for f in functions)


def grouped(triage: Triage) -> Groups:
    groups: Groups = {group: [] for group in Group}
    for test in triage.tests:
        groups[group_of(test)].append(test)
    return {group: tests for group, tests in groups.items() if tests}


def in_reading_order(triage: Triage) -> Groups:
    """As `grouped`, with each group's tests in the order of their causes."""
    return {
        group: [test for part in by_cause(triage, tests) for test in part.tests]
        for group, tests in grouped(triage).items()
    }


def tests_in(groups: Groups, *wanted: Group) -> list[FailingTest]:
    return [test for group in wanted for test in groups.get(group, ())]


def by_cause(triage: Triage, tests: Iterable[FailingTest]) -> list[CauseTests]:
    """These tests under their causes: larger first, and those of only hand edits last.

    What differs from the old code comes before all else.
    """
    named = {test.name: test for test in tests}
    found = [
        CauseTests(number, cause, members)
        for number, cause in enumerate(triage.causes, 1)
        if (members := [named.pop(name) for name in cause.tests if name in named])
    ]
    found.sort(key=lambda part: (all(HAND_EDIT in t.fix.by for t in part.tests), -len(part.tests)))
    if named:
        found.append(CauseTests(None, Cause("Other failures", tuple(named)), [*named.values()]))
    for part in found:
        part.tests.sort(key=differs, reverse=True)
    return sorted(found, key=lambda part: differs(part.tests[0]), reverse=True)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def short_paths(paths: Iterable[str]) -> dict[str, str]:
    """The shortest end of each path that tells it from the others."""
    ends = {path: ["/".join(path.split("/")[-n:]) for n in range(1, 5)] for path in paths}
    uses = Counter(end for own in ends.values() for end in set(own))
    return {path: next((end for end in own if uses[end] == 1), path) for path, own in ends.items()}


def short_names(tests: Sequence[FailingTest]) -> dict[str, str]:
    """By lit's name. Two suites can run one file; those tests keep lit's name."""
    uses = Counter(test.path for test in tests)
    short = short_paths(test.path for test in tests if test.path)
    return {t.name: short[t.path] if t.path and uses[t.path] == 1 else t.name for t in tests}
