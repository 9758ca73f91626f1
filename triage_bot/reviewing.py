"""The way through for tests that their author has regenerated already. It needs no compiler."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import Enum

from triage_bot.change import Change
from triage_bot.checkout import MAX_TEST_BYTES
from triage_bot.diff_review import DiffReview, FileStatus, Remark, ReviewedTest
from triage_bot.filecheck.coverage import lost_coverage
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.coverage import Lost
from triage_bot.findings.finding import Finding
from triage_bot.findings.review import Evidence, Unread, Worse
from triage_bot.git_range import Changes
from triage_bot.model import Behaviour, Semantics, Verdict
from triage_bot.parsers.limits import MIB
from triage_bot.render.sentences import sentences
from triage_bot.render.sentences.edits import worded_causes, worded_edits
from triage_bot.review.causes import causes_of_changes
from triage_bot.review.compare import compare
from triage_bot.review.comparison import Comparison
from triage_bot.review.functions import changed_functions, line_counts, target_totals
from triage_bot.review.moves import without_moves
from triage_bot.sandbox.runner import Runner

# One remark names all the functions that these are found in.
_SAID_ONCE = (Worse.FAMILY_GONE, Lost.FUNCTION, Lost.ALL_CHECKS)


def review_changes(
    found: Changes, *, runner: Runner | None = None, touched: Sequence[str] = ()
) -> DiffReview:
    """`runner` has the change's own build. `touched` are all the files that it changes."""
    changes, failing = _run(found.changes, runner) if runner else (found.changes, set())
    compared = compare(changes)
    lost = {c.path: own for c in changes if (own := _lost_coverage(c)) is not None}
    lost = without_moves(lost, changes)

    tests = [
        _reviewed(test, lost.get(path, []), None, found.renamed.get(path), path in failing)
        for path, test in compared.tests.items()
    ]
    broken = [
        path for path, test in compared.tests.items() if not test.compared or path not in lost
    ]
    # What was found in a test still stands, though the rest of its review broke.
    tests = [t for t in tests if t.path not in broken or t.lost or t.worse or _is_wrong(t)]
    return DiffReview(
        tuple(sorted(tests, key=_rank)),
        worded_causes(causes_of_changes({t.path: compared.tests[t.path] for t in tests}, touched)),
        worded_edits(compared.edits),
        target_totals(function for test in tests for function in test.functions),
        (
            *_unread(found.too_large, Unread.TOO_LARGE, MAX_TEST_BYTES // MIB),
            *_unread(found.not_utf8, Unread.NOT_UTF8),
            *_unread(broken, Unread.FAILED),
        ),
    )


def _run(changes: Sequence[Change], runner: Runner) -> tuple[Sequence[Change], set[str]]:
    """The changes with their real outputs, and the paths of those that do not pass."""
    present = {change.path: change.after.text for change in changes if change.after.text}
    done = runner.map(lambda test: runner.lit(*test, record="always"), present.items())
    runs = dict(zip(present, done, strict=True))
    # Where FileCheck rejects an output, that output is not the code which the diff shows.
    outputs = {path: run.outputs for path, run in runs.items() if run.passed}
    failing = {path for path, run in runs.items() if not run.passed and run.code != "XFAIL"}
    return [replace(change, outputs=outputs.get(change.path, ())) for change in changes], failing


def _lost_coverage(change: Change) -> list[Finding] | None:
    try:
        found = lost_coverage(change.before, change.after, change.outputs)
    except Exception:  # One odd test must not sink the rest. It is listed as unread.
        return None
    return sorted(found, key=lambda finding: finding.kind.value)  # the most lost first


def _reviewed(
    test: Comparison,
    lost: list[Finding],
    semantics: Semantics | None,
    old_path: str | None,
    fails: bool,
) -> ReviewedTest:
    change = test.change
    functions = semantics.functions if semantics else ()
    wrong = {function.name for function in functions if function.status is Behaviour.WRONG}
    findings = [*lost, *test.findings, *[Finding(Evidence.FAILS_WITH_BUILD)] * fails]
    worse = [f for f in test.findings if isinstance(f.kind, Worse) and test.compared]
    return ReviewedTest(
        change.path,
        Verdict.SUSPICIOUS if wrong or lost else test.verdict,
        _status(change, old_path),
        old_path,
        sentences(findings),
        test.instructions,
        semantics,
        _remarks(lost, change.after),
        _remarks(worse, change.after),
        changed_functions(test, wrong),
        line_counts(test, wrong),
    )


def _status(change: Change, old_path: str | None) -> FileStatus:
    if old_path:
        return FileStatus.RENAMED
    if not change.before.text:
        return FileStatus.ADDED
    return FileStatus.MODIFIED if change.after.text else FileStatus.DELETED


def _remarks(findings: Iterable[Finding], test: TestFile) -> tuple[Remark, ...]:
    """One for each kind in each function, at the first RUN line and the first line that show it."""
    places: dict[tuple[Enum, str | None], list[Finding]] = {}
    for finding in findings:
        function = None if finding.kind in _SAID_ONCE else finding.function
        places.setdefault((finding.kind, function), []).append(finding)
    return tuple(
        Remark("; ".join(sentences(own)), _line(own[0], test), own[0].function, own[0].run_line)
        for own in places.values()
    )


def _line(finding: Finding, test: TestFile) -> int | None:
    """What is gone has no line of its own: take its function's, or else a RUN line's."""
    function = test.functions.get(finding.function) if finding.function else None
    first_run = test.runs[0].line if test.runs else None
    return finding.line or (function[0].number if function else finding.run_line or first_run)


def _is_wrong(test: ReviewedTest) -> bool:
    functions = test.semantics.functions if test.semantics else ()
    return any(f.status is Behaviour.WRONG and not f.old_code_too for f in functions)


def _rank(test: ReviewedTest) -> tuple[object, ...]:
    """Wrong code, lost coverage, worse code, and then the most left to read."""
    concerns = _is_wrong(test), bool(test.lost), bool(test.worse)
    weightiest = concerns.index(True) if any(concerns) else len(concerns)
    verdicts = Verdict.SUSPICIOUS, Verdict.CHANGED, Verdict.MECHANICAL
    return weightiest, verdicts.index(test.review), -test.lines.to_read, test.path


def _unread(paths: Iterable[str], why: Unread, *numbers: int) -> list[tuple[str, str]]:
    [reason] = sentences([Finding(why, numbers=numbers)])
    return [(path, reason) for path in paths]
