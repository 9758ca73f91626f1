"""The way through for tests that their author has regenerated already. It needs no compiler."""

import math
import time
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from triage_bot.filecheck.limits import TOO_LARGE
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.coverage import Lost, NoChecks
from triage_bot.findings.finding import Finding
from triage_bot.findings.review import Evidence, Unread, Worse
from triage_bot.git.ranges import Changes
from triage_bot.records.change import Change
from triage_bot.records.review import DiffReview, FileStatus, Remark, ReviewedTest
from triage_bot.records.triage import Behaviour, Gap, Verdict, in_order
from triage_bot.render.sentences import sentences
from triage_bot.render.sentences.edits import worded_causes, worded_edits
from triage_bot.render.sentences.review import about_one_function, worded_metrics
from triage_bot.render.sentences.semantics import to_model
from triage_bot.repair.compare import judge_together
from triage_bot.repair.gaps import gap_of_run, gaps_of_check
from triage_bot.repair.outputs import runs_of
from triage_bot.review.causes import causes_of_changes
from triage_bot.review.comparison import Comparison
from triage_bot.review.functions import changed_functions, line_counts, target_totals
from triage_bot.review.moves import without_moves
from triage_bot.review.reading import Read, read_changes
from triage_bot.sandbox.installed import open_llc
from triage_bot.sandbox.runner import Runner, RunOptions
from triage_bot.semantics.backends.machine.tools import programs
from triage_bot.semantics.check import Options, check_behaviour
from triage_bot.semantics.result import Checked, wrong_findings

_DEFAULT = Options()
_LEAST_READING_SECONDS = 3  # even when running the tests has used up the time
# One remark names all the functions that these are found in.
_SAID_ONCE = (Worse.FAMILY_GONE, Lost.FUNCTION, Lost.ALL_CHECKS, NoChecks.FUNCTION)


def review_changes(
    found: Changes,
    *,
    runner: Runner | None = None,
    llc: Path | None = None,
    behaviour: Options | None = _DEFAULT,
    seconds: float | None = None,
) -> DiffReview:
    """`runner` has the change's own build. Without one, `llc` assembles check lines.

    With no `behaviour`, that check is skipped. After `seconds`, what is left is listed as unread
    or unchecked.
    """
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)
    changes, failing, gaps = _with_outputs(found.changes, runner)
    left = deadline - time.monotonic()
    read = read_changes(changes, max(left * 2 / 3 if behaviour else left, _LEAST_READING_SECONDS))
    alone = [each.comparison for each in read if each.comparison]
    unread = {each.path: each.unread for each in read if each.unread}
    lost, no_checks = _coverage(read, found.not_run)
    checked = {}
    if behaviour:
        if seconds is not None:
            behaviour = replace(behaviour, seconds=max(deadline - time.monotonic(), 0))
        sound = [change for change in changes if change.after.text and change.path not in unread]
        checked = _checked(sound, runner, llc, replace(behaviour, committed=True))
    compared, checked = judge_together(alone, checked)

    tests = [
        replace(
            _reviewed(
                test, lost[path], checked.get(path), found.renamed.get(path), path in failing
            ),
            no_checks=_remarks(no_checks[path], test.change.after),
        )
        for path, test in compared.tests.items()
    ]
    # What was found in a test still stands, though the rest of its review broke.
    tests = [test for test in tests if test.path not in unread or test.lost or test.worse]
    unread |= dict.fromkeys(found.too_large, Finding(Unread.PAST_LIMIT, (TOO_LARGE,)))
    gaps += [each.gap for each in read if each.gap] + [Gap.LIMIT] * len(found.too_large)
    return DiffReview(
        tuple(sorted(tests, key=_rank)),
        worded_causes(causes_of_changes({t.path: compared.tests[t.path] for t in tests})),
        worded_edits(compared.edits),
        target_totals(function for test in tests for function in test.functions),
        tuple((path, sentences([why])[0]) for path, why in sorted(unread.items())),
        in_order([*gaps, *(gap for own in checked.values() for gap in gaps_of_check(own))]),
        found.base,
    )


def _checked(
    changes: Sequence[Change], runner: Runner | None, llc: Path | None, behaviour: Options
) -> dict[str, tuple[Checked, ...]]:
    if runner or not llc or not any(r.tool == "llc" for c in changes for r in c.after.runs):
        return check_behaviour(changes, runner, behaviour)
    options = RunOptions(behaviour.jobs, budget_seconds=behaviour.seconds, programs=programs())
    with open_llc(llc, options) as installed:
        return check_behaviour(changes, installed, replace(behaviour, alive_tv=None))


def _with_outputs(
    changes: Sequence[Change], runner: Runner | None
) -> tuple[Sequence[Change], set[str], list[Gap]]:
    """Also the paths whose checks reject the build's output, which is then not the diff's code."""
    if not runner:
        return changes, set(), []
    runs = runs_of(runner, {c.path: c.after for c in changes if c.after.text})
    outputs = {path: run.outputs for path, run in runs.items() if run.code == "PASS"}
    failing = {path for path, own in outputs.items() if not all(output.passed for output in own)}
    kept = {path: own for path, own in outputs.items() if path not in failing}
    gaps = [gap for run in runs.values() if (gap := gap_of_run(run))]
    return [replace(c, outputs=kept.get(c.path, ())) for c in changes], failing, gaps


def _coverage(
    read: Sequence[Read], not_run: Mapping[str, Finding]
) -> tuple[dict[str, list[Finding]], dict[str, list[Finding]]]:
    """By path: what is lost, and what is new and checks nothing."""
    changes = [each.comparison.change for each in read if each.comparison]
    running = [change for change in changes if change.path not in not_run]
    lost = without_moves({each.path: list(each.lost) for each in read}, running)
    no_checks = {each.path: list(each.no_checks) for each in read}
    for change in changes:
        if why := not_run.get(change.path):
            if change.before.runs or why.numbers:  # a moved test, or a configuration file
                lost[change.path].insert(0, why)
            elif change.after.directives:
                no_checks[change.path] = [why]
    return lost, no_checks


def _reviewed(
    test: Comparison,
    lost: list[Finding],
    checked: Sequence[Checked] | None,
    old_path: str | None,
    fails: bool,
) -> ReviewedTest:
    change = test.change
    wrong = wrong_findings(checked or ())
    findings = [*wrong, *lost, *test.findings, *[Finding(Evidence.FAILS_WITH_BUILD)] * fails]
    worse = [f for f in test.findings if isinstance(f.kind, Worse) and test.compared]
    if {f.kind for f in worse} == {Worse.FAMILY_GONE}:  # Alone, that may read as an improvement.
        worse += [f for f in test.findings if f.kind is Evidence.GROWS_MOST]
    return ReviewedTest(
        change.path,
        Verdict.SUSPICIOUS if wrong or lost else test.verdict,
        _status(change, old_path),
        old_path,
        sentences(findings),
        test.instructions,
        None if checked is None else to_model(checked),
        _remarks(lost, change.after),
        _remarks(worse, change.after),
        changed_functions(test),
        line_counts(test, lost),
        fails,
        metrics=worded_metrics(test.metrics),
        hunks=test.hunks,
    )


def _status(change: Change, old_path: str | None) -> FileStatus:
    if old_path:
        return FileStatus.RENAMED
    if not change.before.text:
        return FileStatus.ADDED
    return FileStatus.MODIFIED if change.after.text else FileStatus.DELETED


def _remarks(findings: Iterable[Finding], test: TestFile) -> tuple[Remark, ...]:
    """Each stands at the first RUN line and the first line that show it."""
    groups: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(_remark_key(finding), []).append(finding)
    return tuple(
        Remark(_text(own), _line(own[0], test), own[0].function, own[0].run_line)
        for own in groups.values()
    )


def _remark_key(finding: Finding) -> Hashable:
    if finding.kind in _SAID_ONCE or not finding.function:
        return finding.kind
    # All that is worse in one function is one remark.
    return (Worse if isinstance(finding.kind, Worse) else finding.kind), finding.function


def _text(findings: list[Finding]) -> str:
    first = findings[0]
    if isinstance(first.kind, Worse) and first.function and first.kind not in _SAID_ONCE:
        return about_one_function(findings)
    return "; ".join(sentences(findings))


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
