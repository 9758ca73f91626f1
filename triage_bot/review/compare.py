"""Compare tests before and after their changes. No failure and no compiler is needed."""

from collections.abc import Collection, Iterable, Mapping

from triage_bot.findings.edits import Title
from triage_bot.findings.finding import Finding
from triage_bot.findings.review import Worse
from triage_bot.records.change import Change
from triage_bot.records.triage import Verdict
from triage_bot.review.comparison import Comparison, RunComparison
from triage_bot.review.expected import judge_expectations
from triage_bot.review.explanations import explanation
from triage_bot.review.folding import folded, other_prefixes, repeated_edits
from triage_bot.review.handwritten import edits_shown, judge_hand_edit
from triage_bot.review.verdict import judge, with_wrong


def compare_test(change: Change) -> Comparison:
    """The part that needs no other test."""
    try:
        return judge(change)
    except Exception:  # One odd test must not sink the rest, nor pass unseen.
        cause = explanation(Finding(Title.NOT_COMPARED), 1.0)
        found = (Finding(Worse.NOT_COMPARED),)
        return Comparison(change, Verdict.SUSPICIOUS, found, explanations=(cause,))


def compare_run(
    tests: Iterable[Comparison],
    unverified: Collection[str] = (),
    wrong: Mapping[str, Iterable[str]] | None = None,
) -> RunComparison:
    """The part that looks across tests: hand edits, repeated edits and what they leave.

    The edits of `unverified` paths will not be applied, and count in no repeated edit.
    `wrong` gives, by path, the functions that the behaviour check refutes.
    """
    by_path = {test.change.path: test for test in sorted(tests, key=lambda t: t.change.path)}
    for path, names in (wrong or {}).items():
        by_path[path] = with_wrong(by_path[path], names)
    if by_hand := [path for path, test in by_path.items() if test.change.by_hand]:
        shown = edits_shown(by_path.values())
        by_path |= {
            path: judge_expectations(judge_hand_edit(by_path[path], shown)) for path in by_hand
        }
    repeated = repeated_edits(test for path, test in by_path.items() if path not in unverified)
    by_path |= {path: folded(test, repeated) for path, test in by_path.items() if test.compared}
    again = other_prefixes(test for path, test in by_path.items() if path not in unverified)
    return RunComparison(by_path, (*repeated.values(), *again))
