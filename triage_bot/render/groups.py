"""Failing tests by what the author has to do about them, most urgent first."""

import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import Enum
from pathlib import PurePosixPath

from triage_bot.model import (
    HAND_EDIT,
    Authoring,
    Cause,
    Check,
    Compiler,
    FailingTest,
    Failure,
    FixState,
    Origin,
    Triage,
    Verdict,
)


class Group(Enum):
    """What happened, and what to do."""

    CRASH = "A tool crashes", "Fix the crash"
    SUSPICIOUS = "New checks pass, but may hide a regression", "Decide; not in the patch"
    WITHHELD = "Regenerating would lose checks", "Edit by hand; do not run the script"
    TOOL_ERROR = "A tool rejects the RUN line or the input", "Fix the tool or the test"
    BAD_CHECK = "FileCheck rejects the checks", "Fix the checks"
    TIMEOUT = "Timed out", "Look for a hang"
    XPASS = "Passes, but is marked XFAIL", "Remove the XFAIL if that is intended"
    VERIFY = "Diagnostics differ from the expected ones", "Update the code or the test"
    UNIT = "A unit test fails", "Update the code or the test"
    UNKNOWN = "Fails; the report does not show why", "Rerun with llvm-lit -v"
    UNREPAIRED = "Output changed, and no fix was found", "If it is intended, edit by hand"
    UNTRIED = "Output changed; no fix was tried", "Regenerate, and read the diff"
    NOT_REPRODUCED = "Passes unchanged with this build", "Rerun on the failing platform"
    CHANGED = "Regenerated; the code changed", "Read the diff, then apply"
    HAND_EDITED = "Hand-written checks, edited", "Read the diff, then apply"
    MECHANICAL = "Regenerated; only names, declarations or order changed", "Apply"
    PRE_EXISTING = "Already failing without this change", "Nothing"
    FLAKY = "Flaky", "Nothing, or rerun"

    def __init__(self, happened: str, action: str) -> None:
        self.happened = happened
        self.action = action


PATCHED = (Group.MECHANICAL, Group.HAND_EDITED, Group.CHANGED)
EXCUSED = (Group.PRE_EXISTING, Group.FLAKY)
Groups = dict[Group, list[FailingTest]]


def group_of(test: FailingTest) -> Group:
    fix = test.fix
    if test.excused:
        return Group.FLAKY if test.origin is Origin.FLAKY else Group.PRE_EXISTING
    if fix.state is FixState.VERIFIED:
        if fix.review is Verdict.SUSPICIOUS:
            return Group.SUSPICIOUS
        if HAND_EDIT in fix.by:
            return Group.HAND_EDITED
        return Group.MECHANICAL if fix.review is Verdict.MECHANICAL else Group.CHANGED
    if fix.state in (FixState.WITHHELD, FixState.NOT_REPRODUCED):
        return Group[fix.state.name]
    if test.failure is not Failure.MISMATCH:
        return Group[test.failure.name]
    by_hand = test.authoring in (Authoring.HAND_WRITTEN, Authoring.GENERATED)
    return Group.UNTRIED if fix.state is FixState.NOT_TRIED and not by_hand else Group.UNREPAIRED


def grouped(triage: Triage) -> Groups:
    groups: Groups = {group: [] for group in Group}
    for test in triage.tests:
        groups[group_of(test)].append(test)
    return {group: tests for group, tests in groups.items() if tests}


def by_cause(triage: Triage, tests: Iterable[FailingTest]) -> list[tuple[Cause, list[FailingTest]]]:
    """These tests under their causes, larger first."""
    named = {test.name: test for test in tests}
    found = [
        (cause, members)
        for cause in triage.causes
        if (members := [named.pop(name) for name in cause.tests if name in named])
    ]
    found.sort(key=lambda pair: -len(pair[1]))
    return found + ([(Cause("other", tuple(named)), list(named.values()))] if named else [])


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def headline(triage: Triage, groups: Groups) -> str:
    failed = max(len(triage.tests), triage.totals.failed or 0)
    if not failed and triage.build_errors:
        return "The build failed"
    if not failed:
        return (
            "The report is cut short, and no test fails in it"
            if triage.truncated
            else "No test fails"
        )
    title = f"{count(failed, 'test')} {'fails' if failed == 1 else 'fail'}"
    patched, excused = (sum(len(groups.get(g, ())) for g in kind) for kind in (PATCHED, EXCUSED))
    parts = []
    if patched:
        parts.append(f"{patched:,} {'has' if patched == 1 else 'have'} a verified patch")
    if (rest := failed - patched - excused) and (patched or excused):
        parts.append(f"{rest:,} {'needs' if rest == 1 else 'need'} you")
    if excused:
        parts.append(f"{excused:,} {'is' if excused == 1 else 'are'} not from this change")
    return f"{title}: {', '.join(parts)}" if parts else title


def caveats(triage: Triage) -> list[str]:
    """What a reader must know before trusting the rest."""
    notes = []
    unlisted = (triage.totals.failed or 0) - len(triage.tests)
    if unlisted > 0:
        notes.append(
            f"The report was cut short: it names {len(triage.tests):,} of "
            f"{triage.totals.failed:,} failing tests. The job's log or artifacts have them all."
        )
    elif triage.truncated:
        notes.append("The report was cut short, so more tests may fail.")
    if cut := sum(test.truncated for test in triage.tests):
        notes.append(f"The output of {count(cut, 'test')} was cut short.")
    if any(test.fix.state is FixState.VERIFIED for test in triage.tests):
        notes.append(
            "Verified means that lit passes and no check was lost, not that the code is right."
        )
        if triage.compiler is Compiler.CI:
            notes.append("The pull request's own CI job ran lit; the bot checked only the patch.")
    if skipped := sum(bool(test.fix.not_run) for test in triage.tests):
        conditions = {
            run.partition("%if ")[2].partition("%{")[0].split("&&")[0].strip()
            for test in triage.tests
            for run in test.fix.not_run
        }
        shortest = min(conditions, key=lambda text: (len(text), text))
        notes.append(
            f"In {count(skipped, 'test')}, conditional RUN lines could not run here ({shortest})."
        )
    return notes


def short_names(tests: Sequence[FailingTest]) -> dict[str, str]:
    """The shortest end of each test's path that tells it from the others."""
    ends = {
        test.name: ["/".join(test.path.split("/")[-n:]) for n in range(1, 5)] if test.path else []
        for test in tests
    }
    uses = Counter(end for own in ends.values() for end in set(own))
    return {name: next((e for e in own if uses[e] == 1), name) for name, own in ends.items()}


def folders(tests: Sequence[FailingTest]) -> list[str]:
    """Where the tests are, commonest first, without the folders inside those."""
    counts = Counter(PurePosixPath(test.path).parent for test in tests if test.path)
    tops = (f for f, _ in counts.most_common() if not any(p in counts for p in f.parents))
    return [str(folder) for folder in tops if folder.name]


def update_commands(tests: Iterable[FailingTest]) -> list[tuple[str, list[str]]]:
    """The tests' commands, each with the paths that it can take all at once."""
    merged: dict[str, list[str]] = {}
    for test in tests:
        if command := test.fix.command:
            path = shlex.quote(test.path or "")
            if " && " not in command and command.endswith(f" {path}"):
                merged.setdefault(command.removesuffix(f" {path}"), []).append(path)
            else:
                merged[command] = []
    return list(merged.items())


def kinds_line(triage: Triage) -> str:
    counts = [
        f"{group.count:,} {'CHECK' if group.kind == 'PLAIN' else f'CHECK-{group.kind}'}"
        for group in triage.by_kind
        if group.kind
    ]
    return ", ".join(counts)


def difference(check: Check) -> list[str]:
    """A check's place, and its lines as `-` expected and `+` found."""
    place = f"line {check.line}" if check.line else check.file or "FileCheck"
    label = "-".join(filter(None, (check.prefix, None if check.kind == "PLAIN" else check.kind)))
    drift = "" if check.drift == "unknown" else f" ({check.drift})"
    lines = [f"{place}{f' in {check.function}' if check.function else ''}: {label}{drift}"]
    if check.actual is None or check.kind == "NOT":
        found = f" (found: {check.actual})" if check.actual else ""
        return [f"{lines[0]}: {check.message}", f"  {check.expected or ''}{found}"]
    if check.drift == "inserted-line":
        return [*lines, f"+ {check.actual}", f"  {check.expected}"]
    if check.drift == "unknown" and check.kind in ("PLAIN", "DAG", "LABEL", "COUNT"):
        return [*lines, f"- {check.expected}", f"? {check.actual}  (FileCheck's guess)"]
    return [*lines, f"- {check.expected}", f"+ {check.actual}"]
