"""The one thing to do first, which stands under a comment's headline."""

from triage_bot.records.review import DiffReview
from triage_bot.records.triage import Triage
from triage_bot.render.groups import PATCHED, Group, count, grouped
from triage_bot.render.review_summary import Concern, concerns, most_to_read

# `{}` is how many tests: "3 tests"
_FOR_GROUP = {
    Group.WRONG: "Fix the compiler first, and do not regenerate a test with wrong code.",
    Group.CRASH: "Fix the crash in {} first.",
    Group.SUSPICIOUS: "Decide whether the change is intended in the {} that may hide a regression.",
    Group.WRONG_BEFORE: "Report the older bug in {}, then decide on the new checks.",
    Group.WITHHELD: "Edit {} by hand, since an automatic fix would lose checks.",
    Group.TOOL_ERROR: "Fix the error that a tool reports in {}.",
    Group.BAD_CHECK: "Fix the checks that FileCheck rejects in {}.",
    Group.TIMEOUT: "Look for a hang in {}.",
    Group.XPASS: "Remove the XFAIL from {}, if passing is intended.",
    Group.VERIFY: "Update the code or the expected diagnostics of {}.",
    Group.UNIT: "Update the code or the failing unit tests.",
    Group.UNKNOWN: "Rerun {} with llvm-lit -v to see the cause.",
    Group.UNREPAIRED: "If the new output is intended, edit the checks of {} by hand.",
    Group.ERROR: "If the new output is intended, update the checks of {}.",
    Group.UNTRIED: "If the new output is intended, update the checks of {} and read the diff.",
    Group.NOT_REPRODUCED: "Rerun {} on the platform that failed.",
    Group.UNCHECKED: "Read the unchecked changes in {}, then apply the patch.",
    Group.HAND_EDITED: "Read the edits of hand-written checks in {}, then apply the patch.",
    Group.CHECKED: "Apply the patch.",
    Group.MECHANICAL: "Apply the patch.",
}
_FOR_CONCERN = {
    Concern.WRONG: "Do not merge yet: the new checks of {} hold wrong code. Fix the compiler.",
    Concern.LOST: "Restore the lost checks in {}, or say why they can go.",
    Concern.WORSE: "Decide whether the worse code in {} is intended.",
    Concern.DIFFERS: "Decide whether the new results in {} are right.",
    Concern.NO_CHECKS: "Add checks to {}.",
}
_WRONG_OR_NEW_ABI = (
    "Unless this changes the ABI, the new checks of {} hold wrong code: fix the compiler."
)


def for_triage(triage: Triage) -> str:
    groups = grouped(triage)
    if triage.build_errors and Group.WRONG not in groups:
        return "Start with the build error."
    first = next((group for group in groups if group in _FOR_GROUP), None)
    if first is None and ((triage.totals.failed or 0) > len(triage.tests) or triage.truncated):
        return "Look in the job's log for the failures that the report leaves out."
    if first is None:
        return "There is nothing to do: no failure is from this change."
    then = first not in PATCHED and any(group in groups for group in PATCHED)
    return _FOR_GROUP[first].format(count(len(groups[first]), "test")) + (
        " Then apply the patch." if then else ""
    )


def for_review(review: DiffReview) -> str:
    for concern, found in concerns(review).items():
        if concern in _FOR_CONCERN:
            functions = [function for each in found for function in each.functions]
            # Only code that an installed llc called is wrong with both an example and a reason.
            maybe_abi = concern is Concern.WRONG and all(
                function.counterexample and function.reason for function in functions
            )
            sentence = _WRONG_OR_NEW_ABI if maybe_abi else _FOR_CONCERN[concern]
            return sentence.format(count(len(found), "test"))
    if not review.complete:
        return "Read the changes that this review left out yourself."
    if tests := most_to_read(review):
        lines = count(sum(test.lines.to_read for test in tests), "changed line")
        return f"Read {lines} in {count(len(tests), 'test')}."
    return "Read one example of each repeated edit." if review.edits else ""
