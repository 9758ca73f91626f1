"""The one way through: the command line, the CI step and the service all call these two."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from triage_bot.checkout import Checkout
from triage_bot.diagnosis.diagnose import diagnose_reports, with_source
from triage_bot.diagnosis.merge import merge_tests, merge_totals
from triage_bot.diagnosis.paths import shorten
from triage_bot.model import Blame, FailingTest, Fix, FixState, Triage, Verdict
from triage_bot.parsers.limits import check_failures
from triage_bot.parsers.records import Report
from triage_bot.repair.outcome import Repair, Repairer
from triage_bot.review.causes import find_causes

if TYPE_CHECKING:
    from triage_bot.review.judge import Review


def diagnose(reports: Sequence[Report], checkout: Path | None = None) -> Triage:
    """What failed, and how. Reads the checkout's test files, and runs nothing."""
    tree = Checkout(checkout.resolve()) if checkout else None
    tests = merge_tests(diagnose_reports(reports, tree.has if tree else lambda _: False))
    check_failures(len(tests))
    if tree:
        tests = tuple(with_source(test, tree.find) for test in tests)
    errors = (
        replace(error, message=shorten(error.message))
        for report in reports
        for error in report.build_errors
    )
    # A whole report of a platform makes up for a cut one of the same run.
    whole = {(r.platform, r.totals.failed) for r in reports if not r.truncated}
    return Triage(
        totals=merge_totals(reports, len(tests)),
        tests=tests,
        build_errors=tuple(dict.fromkeys(errors)),
        truncated=any(
            r.truncated and (r.totals.failed is None or (r.platform, r.totals.failed) not in whole)
            for r in reports
        ),
    )


def resolve(
    triage: Triage,
    *,
    repairer: Repairer | None = None,
    history: Mapping[str, Blame] = MappingProxyType({}),
    touched: Sequence[str] = (),
) -> Triage:
    """Blames, repairs and reviews the failing tests, and groups them by cause."""
    tests = {test.name: _blamed(test, history.get(test.name)) for test in triage.tests}
    reviews: dict[str, Review] = {}
    if repairer:
        for repair in repairer([test for test in tests.values() if not test.excused]):
            test = repair.test
            if review := _review(repair):
                reviews[test.name] = review
                if test.fix.state is FixState.VERIFIED:
                    fix = replace(
                        test.fix,
                        review=review.verdict,
                        reasons=(*review.evidence, *test.fix.reasons),
                        instructions=review.instructions,
                    )
                    test = replace(test, fix=fix)
            tests[test.name] = test
        triage = replace(triage, compiler=repairer.compiler)
    final = tuple(tests.values())
    return replace(triage, tests=final, causes=find_causes(final, reviews, touched))


def _review(repair: Repair) -> "Review | None":
    from triage_bot.review.judge import Review, judge  # slow to import, and needs a build

    if not repair.before or not repair.after:
        return None
    try:
        return judge(repair.before, repair.after, repair.outputs)
    except Exception as error:  # one odd test must not sink the rest, nor pass unseen
        return Review(Verdict.SUSPICIOUS, (f"the review failed on it: {error!r}"[:200],))


def _blamed(test: FailingTest, blame: Blame | None) -> FailingTest:
    if blame and not test.excused:
        test = replace(test, origin=blame.origin, origin_evidence=blame.evidence)
    return replace(test, fix=Fix()) if test.excused else test
