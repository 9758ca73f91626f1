"""Which tier an edit belongs to, from the two files alone: for a patch that a CI job made."""

from collections.abc import Sequence

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.edits import missing
from triage_bot.filecheck.losses import checked_global
from triage_bot.filecheck.pairing import paired_runs
from triage_bot.filecheck.patterns import matches_anything
from triage_bot.filecheck.testfile import TestFile, View
from triage_bot.parsers.records import Kind
from triage_bot.repair.handwritten.callees import callees, is_call
from triage_bot.repair.handwritten.fitting import is_small_change

_NEARBY = 40  # new patterns that are tried for each old one
_MAX_PATTERN = 2000


def is_rewrite(before: TestFile, after: TestFile) -> bool:
    """Whether hand-written checks changed by more than the first tier may change them."""
    if before.written_by("update_mc_test_checks.py") or before.written_by(
        "update_mca_test_checks.py"
    ):
        return False  # these write no labels, so their lines cannot be told from an author's
    views = {(id(pair.old), id(pair.new)): pair for pair in paired_runs(before, after)}
    return any(
        _is_rewrite(_by_hand(before, pair.old), _by_hand(before, pair.new))
        for pair in views.values()
    )


def _by_hand(test: TestFile, view: View) -> list[Directive]:
    if not test.scripts:
        return sorted(directive for directives in view.values() for directive in directives)
    outside = view.get("", [])
    return [d for d in outside if not checked_global(d.pattern) and not matches_anything(d.pattern)]


def _is_rewrite(old: Sequence[Directive], new: Sequence[Directive]) -> bool:
    was, now = ([name for d in side for name in callees(d.pattern)] for side in (old, new))
    left = iter(now)
    if not all(name in left for name in was):
        return True
    added = missing(new, old, key=str)
    branches = " ".join(d.pattern for d in added if not d.pattern.endswith(":"))
    for directive in missing(old, new, key=str):
        if directive.kind is Kind.NOT or len(directive.pattern) > _MAX_PATTERN:
            return True
        partner = next((d for d in added[:_NEARBY] if is_small_change(directive, d)), None)
        # A label gets a new name only with a branch to it.
        if not partner or (partner.pattern.endswith(":") and partner.pattern[:-1] not in branches):
            return True
        added.remove(partner)
    return any(d.kind not in (Kind.NEXT, Kind.EMPTY) or is_call(d.pattern) for d in added)
