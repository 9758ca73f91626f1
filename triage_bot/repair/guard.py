"""Stage: withholds an edit that lit passes, if it loses coverage or changes more than checks."""

from triage_bot.filecheck.guard import added_prefixes, objections
from triage_bot.filecheck.pitfalls import added_wildcards, prefix_conflicts
from triage_bot.findings.finding import Finding
from triage_bot.findings.repair import Repair
from triage_bot.records.triage import FixState
from triage_bot.repair.case import Case, Context
from triage_bot.repair.diffs import make_diff


def guard(case: Case, context: Context) -> Case:
    assert case.after
    before, after, outputs = case.before, case.after, case.run.outputs
    if found := objections(case.accepted or before, after, outputs):
        # A conflict is what the scripts warn of, and we can say more of it than they do.
        conflicts = prefix_conflicts(before, outputs)
        why = (*conflicts, *found) if conflicts else (*found, *case.warnings)
        return case.with_fix(command=None).end(FixState.WITHHELD, *why)
    return accepted(case, context)


def accepted(case: Case, context: Context) -> Case:
    """With its diff, and what the reader should know of it."""
    assert case.after
    path, old, new = case.path, case.before.text, case.after.text
    if shared := case.shared:
        path, old, new = shared.path, shared.text, shared.text_of(case.after)
    diff = make_diff(path, old, new, (context.checkout.root / path).stat().st_mode)
    wildcards = added_wildcards(case.before, case.after)
    if prefixes := added_prefixes(case.before, case.after):
        why = prefix_conflicts(case.before, case.run.outputs)[:1]
        case = case.noting(*why, Finding(Repair.ADDED_PREFIXES, prefixes))
    return case.noting(*wildcards).with_fix(
        diff=diff, added_prefixes=prefixes, file=shared.path if shared else None
    )
