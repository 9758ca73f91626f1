"""What a pattern spells out, for comparing directives without an output."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.patterns import Piece, Syntax, matches_anything, substitute
from triage_bot.parsers.records import Kind

# A keyword or a number, but not the name of a value: `add`, `i32`, `@f` and `4`, not `%x`.
_WORD = re.compile(r"(?<![\w%.^!#-])(?:@|\$?-?)[\w.][\w.$-]*+")
_NUMBER = re.compile(r"(?<![\w%.^!])-?\d[\w.]*+")  # 37 and 0x1f, but not the 32 of i32
CHAINED = (Kind.NEXT, Kind.SAME, Kind.EMPTY)  # these must match right after the check before


@lru_cache(maxsize=1 << 14)
def shape(pattern: str) -> str:
    """Equal for patterns that differ only in spacing and in the names of their variables."""
    return " ".join(substitute(pattern, _anonymous).split())


def words(pattern: str) -> list[str]:
    """What a pattern spells out."""
    return _WORD.findall(substitute(pattern, lambda _: "%_"))


def opcode(pattern: str) -> str:
    """Its first word, after any `result =`."""
    found = words(pattern.partition(" = ")[2]) or words(pattern)
    return found[0] if found else ""


def stem(opcode: str) -> str:
    """Without its types: `ld.param` for `ld.param.v2.b32`."""
    parts = opcode.lower().split(".")
    return ".".join(part for part in parts if not re.search(r"\d", part)) or opcode


def with_any_numbers(directive: Directive) -> Directive | None:
    """`NumSgprs: {{…}}` for `NumSgprs: 37`. None if it has no number, or no word to go by."""
    if directive.suffix.endswith("{LITERAL}") or not re.search(
        r"[A-Za-z]", opcode(directive.pattern)
    ):
        return None
    loose = "".join(
        _NUMBER.sub("{{-?[0-9][0-9A-Za-z_.]*}}", piece.text) if piece.literal else piece.text
        for piece in directive.pieces
    )
    return directive._replace(pattern=loose) if loose != directive.pattern else None


def positives(directives: Sequence[Directive]) -> list[Directive]:
    """Those that demand something of a function's body."""
    return [
        d
        for d in directives
        if d.kind is not Kind.NOT and d.kind is not Kind.LABEL and not matches_anything(d.pattern)
    ]


def missing(
    old: Sequence[Directive], new: Sequence[Directive], key: Callable[[str], str] = shape
) -> list[Directive]:
    """The old directives whose patterns are not among the new ones.

    Of equal patterns, those of the same kind cancel out first.
    """
    gone = list(old)
    for with_kind in (True, False):
        left = Counter([(key(d.pattern), with_kind and d.suffix) for d in new])
        if not with_kind:
            left.subtract((key(d.pattern), False) for d in {*old} - {*gone})
        remaining, gone = gone, []
        for directive in remaining:
            same = key(directive.pattern), with_kind and directive.suffix
            left[same] -= 1
            if left[same] < 0:
                gone.append(directive)
    return gone


def _anonymous(piece: Piece) -> str:
    return piece.text if piece.syntax is Syntax.REGEX else "[[]]"
