"""The one way through. The command line, the CI step and the service all come here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import MappingProxyType

from triage_bot.diagnosis.reports import triage_of
from triage_bot.git.checkout import Checkout
from triage_bot.parsers.records import Report
from triage_bot.records.triage import Blame, Compiler, FailingTest, Fix, FixState, Gap, Triage
from triage_bot.render.sentences.diagnosis import in_words
from triage_bot.render.sentences.edits import worded_causes, worded_edits
from triage_bot.repair.case import Case, Context, Repairer, Stage
from triage_bot.review.causes import group_by_cause


def diagnose(reports: Sequence[Report], checkout: Path | Checkout | None = None) -> Triage:
    """What failed, and how. Reads the checkout's test files, and runs nothing."""
    tree = Checkout(checkout.resolve()) if isinstance(checkout, Path) else checkout
    return triage_of(reports, tree, in_words)


def resolve(
    triage: Triage,
    *,
    repairer: Repairer | None = None,
    history: Mapping[str, Blame] = MappingProxyType({}),
    touched: Sequence[str] = (),
) -> Triage:
    """Blames, repairs and reviews the failing tests, and groups them by cause."""
    triage = _with_history(triage, history)
    if not repairer:
        return replace(triage, causes=worded_causes(group_by_cause(triage.tests, {}, touched)))
    with repairer.open(triage.tests) as context:
        triage = replace(triage, compiler=repairer.compiler)
        return _repair(triage, replace(context, touched=touched))


def diagnose_and_resolve(
    reports: Sequence[Report],
    repairer: Repairer,
    history_of: Callable[[Triage], Mapping[str, Blame]],
    touched: Sequence[str],
) -> Triage:
    """`diagnose` and `resolve` with a local build, whose lit starts during the diagnosis."""
    with repairer.open(()) as context:
        context.build.prepare(sum(len(report.results) for report in reports))
        triage = replace(diagnose(reports, context.checkout), compiler=Compiler.LOCAL)
        return _repair(_with_history(triage, history_of(triage)), replace(context, touched=touched))


def run_and_resolve(paths: Sequence[str], repairer: Repairer, touched: Sequence[str]) -> Triage:
    """As `resolve`, on a report that we make ourselves by running the tests at these paths."""
    from triage_bot.repair.first_run import run_tests
    from triage_bot.sandbox.capped import keep_so_far

    with repairer.open(()) as context:
        report, passing, runs = run_tests(paths, context)
        triage = replace(triage_of([report], context.checkout, in_words), compiler=Compiler.LOCAL)
        triage = triage.with_gaps(Gap.TIME) if report.truncated else triage
        keep_so_far(partial(resolve, replace(triage, compiler=Compiler.NONE), touched=touched))
        triage = replace(triage, tests=(*triage.tests, *passing))
        return _repair(triage, replace(context, touched=touched, runs=runs))


def _repair(triage: Triage, context: Context) -> Triage:
    # Imported here, since they take longer to load than most reports take to read.
    from triage_bot.repair import blame, compare, guard, hand_edit, prefixes, read  # noqa: I001
    from triage_bot.repair import reduction, regenerate, restore, reuse, run, schedule, verify
    from triage_bot.repair.expected.stage import edit_expectations

    stages: Sequence[Stage] = (
        read.read,
        read.find_committed,
        run.run,
        blame.blame,
        run.keep_mismatches,
        reuse.unless_stored(
            restore.restore,
            regenerate.regenerate,
            prefixes.add_prefixes,
            regenerate.keep_new_checks,
            hand_edit.edit_by_hand,
            edit_expectations,
            verify.verify,
            guard.guard,
            blame.discount_churn,
        ),
        compare.compare,
    )
    if context.take_fix:
        stages = (context.take_fix, compare.compare)
    cases = schedule.take_through(stages, triage.tests, context)
    triage = triage.with_gaps(Gap.UNREAD) if context.setup_errors else triage
    triage = reuse.verdicts(partial(_judged, triage, cases, context), triage, cases, context)
    return replace(triage, causes=reduction.reduce_crashes(triage.causes, cases, context))


def _judged(triage: Triage, cases: list[Case], context: Context) -> Triage:
    """What needs all tests together."""
    from triage_bot.render.sentences.cases import worded_test
    from triage_bot.repair import compare, gaps

    cases, edits = compare.compare_across(cases)
    worded = {case.test.name: worded_test(case) for case in cases}
    tests = tuple(worded.get(test.name, test) for test in triage.tests)
    # A passing test that its script leaves as it is needs no word.
    tests = tuple(t for t in tests if not (t.passes and t.fix.state is FixState.NOT_REPRODUCED))
    # Checks that were missing show no change of the compiler's.
    compared = {c.test.name: c.comparison for c in cases if c.comparison and not c.wants_checks}
    causes = worded_causes(group_by_cause(tests, compared, context.touched))
    triage = triage.with_gaps(*(gap for case in cases for gap in gaps.gaps_of_case(case)))
    return replace(triage, tests=tests, causes=causes, edits=worded_edits(edits))


def _with_history(triage: Triage, history: Mapping[str, Blame]) -> Triage:
    return replace(triage, tests=tuple(_blamed(t, history.get(t.name)) for t in triage.tests))


def _blamed(test: FailingTest, blame: Blame | None) -> FailingTest:
    if blame and not test.excused:
        test = replace(test, origin=blame.origin, origin_evidence=blame.evidence)
    return replace(test, fix=Fix()) if test.excused else test
