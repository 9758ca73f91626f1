"""Which tier an edit belongs to, from the two files alone: for a patch that a CI job made."""

from collections import Counter
from collections.abc import Sequence

from triage_bot.filecheck.callees import is_call, lost_symbol
from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.guard import hand_written_checks
from triage_bot.filecheck.patterns import Piece, Syntax, substitute
from triage_bot.filecheck.shapes import missing
from triage_bot.filecheck.testfile import TestFile
from triage_bot.parsers.records import Kind
from triage_bot.repair.handwritten.names_and_numbers import BLOCK_LABEL, is_small_change
from triage_bot.repair.handwritten.small_edits import neighbours

_NEARBY = 40  # new patterns that are tried for each old one
_MAX_PATTERN = 2000


def is_rewrite(before: TestFile, after: TestFile) -> bool:
    """Whether hand-written checks changed by more than the first tier may change them."""
    return any(_is_rewrite(old, new) for old, new in hand_written_checks(before, after))


def _is_rewrite(old: Sequence[Directive], new: Sequence[Directive]) -> bool:
    if lost_symbol(old, new):
        return True
    new, definitions = _without_new_captures(old, new)
    added = missing(new, old, key=str)
    branches = " ".join(d.pattern for d in added if not BLOCK_LABEL.fullmatch(d.pattern))
    for directive in missing(old, new, key=str):
        if directive.kind is Kind.NOT or len(directive.pattern) > _MAX_PATTERN:
            return True
        partner = next((d for d in added[:_NEARBY] if is_small_change(directive, d)), None)
        if not partner:
            return True
        # A label gets a new name only with a branch to it.
        if (label := BLOCK_LABEL.fullmatch(partner.pattern)) and label[1] not in branches:
            return True
        added.remove(partner)
    return _moved_far(old, new) or any(
        is_call(d.pattern) or (d.kind not in (Kind.NEXT, Kind.EMPTY) and d.line not in definitions)
        for d in added
    )


def _without_new_captures(
    old: Sequence[Directive], new: Sequence[Directive]
) -> tuple[list[Directive], set[int]]:
    """The new checks with a wildcard for each new variable, and the lines that define one."""
    known = {piece.name for directive in old for piece in directive.pieces}
    used = {piece.name for d in new for piece in d.pieces if piece.syntax is Syntax.USE}
    defining = [
        (directive.line, piece)
        for directive in new
        for piece in directive.pieces
        if piece.syntax is Syntax.DEFINITION and piece.name in used and piece.name not in known
    ]
    regexes = {piece.name: piece.regex for _, piece in defining}

    def as_wildcard(piece: Piece) -> str:
        return "{{" + regexes[piece.name] + "}}" if piece.name in regexes else piece.text

    plain = [d._replace(pattern=substitute(d.pattern, as_wildcard)) for d in new]
    return plain, {line for line, _ in defining}


def _moved_far(old: Sequence[Directive], new: Sequence[Directive]) -> bool:
    """Whether a check left its neighbours. Only a pattern that stands once can tell."""
    was, now = (Counter(directive.pattern for directive in side) for side in (old, new))
    group = {d.pattern: index for index, members in enumerate(neighbours(old)) for d in members}
    order = [group[d.pattern] for d in new if was[d.pattern] == now[d.pattern] == 1]
    return order != sorted(order)
