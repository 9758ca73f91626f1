"""How one function's directives differ before and after an edit, with no output to judge by."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.patterns import matches_anything
from triage_bot.filecheck.relaxed import (
    relaxed_by_hand,
    uses_made_definitions,
    widened,
    with_new_regexes,
)
from triage_bot.filecheck.shapes import CHAINED, missing, opcode, positives, shape, words
from triage_bot.parsers.records import Kind

# `bb:`, `[[ENTRY:.*:]]`, `# %bb.0: # %entry`, `bb.0 (%ir-block.0):` or PTX's `{`
_BLOCK_START = re.compile(r":(?:\]\])?(?:\s|$)|^\{$")
# How functions end on most targets.
_TERMINATOR = re.compile(
    r"(?i)[\w.]*ret|exit|unreachable|resume|br?$|b[xl]r?$|j(?:mp\w?|r|alr|irl)?$|tail|call|ud2|trap|brk|unimp"
    r"|s_endpgm|s_setpc|end_function|nop|pop|\.|pseudo"
)
_MAX_PAIRS = 40_000


class Difference(NamedTuple):
    dropped: list[Directive]  # old ones that nothing replaces
    doubtful: list[Directive]  # old ones that seem replaced; only the output can say otherwise
    replaced: list[tuple[Directive, Directive]]
    relaxed: list[tuple[Directive | None, Directive]]


def is_spelled_out(directives: Sequence[Directive]) -> bool:
    """Whether these look like a script's checks of a whole function."""
    body = positives(directives)
    return all(d.kind in CHAINED or _starts_block(d) for d in body[1:]) and any(
        d.kind is Kind.NEXT for d in body
    )


def by_hand(old: Sequence[Directive], new: Sequence[Directive]) -> Difference:
    """Each old directive needs one that stands for it."""
    was, now = positives(old), [d for d in new if d.kind is not Kind.NOT]
    removed = missing(was, now)
    added = missing([d for d in now if d.kind is not Kind.LABEL], old)
    replaced = _paired(removed, added)
    has_partner = {directive.line for directive, _ in replaced}
    dropped = [directive for directive in removed if directive.line not in has_partner]
    has_partner = {directive.line for _, directive in replaced}
    relaxed = [
        *relaxed_by_hand(old, new, replaced),
        *((None, d) for d in added if matches_anything(d.pattern) and d.line not in has_partner),
        *uses_made_definitions(old, new, scripted=False),
    ]
    return Difference(dropped, [], replaced, relaxed)


def folded(old: Sequence[Directive], difference: Difference) -> set[Directive]:
    """Dropped -NEXTs from the middle of a chain in which another line was rewritten.

    The -NEXT after them leaves no room for their lines, so those have left the output.
    """
    dropped, rewritten = set(difference.dropped), {was for was, _ in difference.replaced}
    found: set[Directive] = set()
    starts = [index for index, directive in enumerate(old) if directive.kind not in CHAINED]
    for start, end in pairwise([*starts, len(old)]):
        chain = old[start:end]
        closing = [d.line for d in chain if d.kind is Kind.NEXT and d not in dropped]
        if closing and rewritten.intersection(chain):
            found.update(d for d in chain[1:] if d.kind is Kind.NEXT and d.line < closing[-1])
    return found & dropped


def by_script(
    old: Sequence[Directive], new: Sequence[Directive], complete: bool, assembly: bool = False
) -> Difference:
    """A script's checks follow the code, so fewer are no loss. Those added by hand can be."""
    was, now = positives(old), positives(new)
    relaxed: list[tuple[Directive | None, Directive]] = [*widened(old, new)]
    relaxed += uses_made_definitions(old, new, scripted=True)
    if not assembly:  # there, the scripts themselves put a regex for a stack offset
        known = {directive for _, directive in relaxed}
        relaxed += [pair for pair in with_new_regexes(old, new) if pair[1] not in known]
    if not complete or not was or not now:
        by_kind = [d for d in was if d.kind in (Kind.DAG, Kind.COUNT)]
        return Difference(missing(by_kind, now), [], [], relaxed)
    # Scripts write one chain of -NEXTs for assembly, and one for each basic block of IR.
    old_breaks, new_breaks = (
        [d for d in side[1:] if d.kind not in CHAINED and (assembly or not _starts_block(d))]
        for side in (was, now)
    )
    had_start, has_start = (d.kind in CHAINED or _starts_block(d) for d in (was[0], now[0]))
    if had_start and not has_start:
        new_breaks.append(now[0])
    if len(new_breaks) > len(old_breaks):
        pinned = {shape(d.pattern): d for d in was if d.kind in CHAINED}
        relaxed += [(pinned.get(shape(d.pattern)), d) for d in missing(new_breaks, old_breaks)]
    dropped: list[Directive] = []
    if old_breaks and any(d.kind is Kind.NEXT for d in was):  # old scripts wrote no -NEXT for MIR
        text = "\n".join(shape(d.pattern) for d in missing(now, was))  # by hand, lines are partial
        late = (d for d in missing(was, now) if d.line >= old_breaks[0].line)
        dropped = [d for d in late if shape(d.pattern) not in text]
    tail = was[len(now) :]
    if not tail or dropped:
        return Difference(dropped, [], [], relaxed)
    if _is_cut_short(was, now):
        return Difference(tail, [], [], relaxed)
    same_end = [opcode(d.pattern) for d in was[-2:]] == [opcode(d.pattern) for d in now[-2:]]
    gone = [] if same_end else [d for d in missing(was, now) if d.line >= tail[0].line]
    return Difference([], gone, [], relaxed)


def _starts_block(directive: Directive) -> bool:
    return directive.kind is Kind.PLAIN and bool(_BLOCK_START.search(directive.pattern))


def _is_cut_short(old: list[Directive], new: list[Directive]) -> bool:
    """Whether the new checks stop before the function does."""
    if all(shape(a.pattern) == shape(b.pattern) for a, b in zip(old, new, strict=False)):
        return any(opcode(d.pattern)[:1].isalpha() for d in old[len(new) :])  # not just `.cfi_*`
    went_on = shape(new[-1].pattern) in {shape(directive.pattern) for directive in old[:-1]}
    # The last line but one, for targets with a delay slot.
    had_end, has_end = (
        any(_TERMINATOR.match(opcode(d.pattern)) for d in side[-2:]) for side in (old, new)
    )
    return went_on and had_end and not has_end and bool(opcode(new[-1].pattern))


def _paired(removed: list[Directive], added: list[Directive]) -> list[tuple[Directive, Directive]]:
    """As many pairs as the shorter list allows, the most alike first."""
    if len(removed) * len(added) > _MAX_PAIRS:
        return list(zip(removed, added, strict=False))
    was, now = ([set(words(d.pattern)) for d in side] for side in (removed, added))
    ranked = sorted(
        (-len(a & b) / (len(a | b) or 1), removed[i].kind is not added[j].kind, abs(i - j), i, j)
        for i, a in enumerate(was)
        for j, b in enumerate(now)
    )
    partners: dict[int, int] = {}
    taken = set()
    for *_, i, j in ranked:
        if i not in partners and j not in taken:
            partners[i] = j
            taken.add(j)
    return [(removed[i], added[j]) for i, j in sorted(partners.items())]
