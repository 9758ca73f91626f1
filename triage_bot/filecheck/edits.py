"""How one function's directives differ before and after an edit, with no output to judge by."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.patterns import Piece, Syntax, matches_anything, substitute
from triage_bot.parsers.records import Kind

# A keyword or a number, but not the name of a value: `add`, `i32`, `@f` and `4`, not `%x`.
_WORD = re.compile(r"(?<![\w%.^!#-])(?:@|\$?-?)[\w.][\w.$-]*+")
# `bb:`, `[[ENTRY:.*:]]`, `# %bb.0: # %entry`, `bb.0 (%ir-block.0):` or PTX's `{`
_BLOCK_START = re.compile(r":(?:\]\])?(?:\s|$)|^\{$")
# How functions end on most targets.
_TERMINATOR = re.compile(
    r"(?i)[\w.]*ret|exit|unreachable|resume|br?$|b[xl]r?$|j(?:mp\w?|r|alr|irl)?$|tail|call|ud2|trap|brk|unimp"
    r"|s_endpgm|s_setpc|end_function|nop|pop|\.|pseudo"
)
_PINNED = (Kind.NEXT, Kind.SAME, Kind.EMPTY)
_MAX_PAIRS = 40_000


class Difference(NamedTuple):
    dropped: list[Directive]  # old ones that nothing replaces
    doubtful: list[Directive]  # old ones that seem replaced; only the output can say otherwise
    replaced: list[tuple[Directive, Directive]]
    relaxed: list[tuple[Directive | None, Directive]]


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


def is_spelled_out(directives: Sequence[Directive]) -> bool:
    """Whether these look like a script's checks of a whole function."""
    body = positives(directives)
    return all(d.kind in _PINNED or _starts_block(d) for d in body[1:]) and any(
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
    looser = _has_looser_kinds(was, now)
    relaxed: list[tuple[Directive | None, Directive]] = [
        (a, b)
        for a, b in (*_kept(was, now), *replaced)
        if (looser and _is_looser(a, b)) or _is_widened(a.pattern, b.pattern)
    ]
    has_partner = {directive.line for _, directive in replaced}
    relaxed += [
        (None, d) for d in added if matches_anything(d.pattern) and d.line not in has_partner
    ]
    return Difference(dropped, [], replaced, [*relaxed, *_uncoupled(old, new, scripted=False)])


def by_script(
    old: Sequence[Directive], new: Sequence[Directive], complete: bool, assembly: bool = False
) -> Difference:
    """A script's checks follow the code, so fewer are no loss. Those added by hand can be."""
    was, now = positives(old), positives(new)
    relaxed: list[tuple[Directive | None, Directive]] = [*_widened(old, new)]
    relaxed += _uncoupled(old, new, scripted=True)
    if not complete or not was or not now:
        by_kind = [d for d in was if d.kind in (Kind.DAG, Kind.COUNT)]
        return Difference(missing(by_kind, now), [], [], relaxed)
    # Scripts write one chain of -NEXTs for assembly, and one for each basic block of IR.
    old_breaks, new_breaks = (
        [d for d in side[1:] if d.kind not in _PINNED and (assembly or not _starts_block(d))]
        for side in (was, now)
    )
    had_start, has_start = (d.kind in _PINNED or _starts_block(d) for d in (was[0], now[0]))
    if had_start and not has_start:
        new_breaks.append(now[0])
    if len(new_breaks) > len(old_breaks):
        pinned = {shape(d.pattern): d for d in was if d.kind in _PINNED}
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


def _widened(
    old: Sequence[Directive], new: Sequence[Directive]
) -> Iterator[tuple[Directive | None, Directive]]:
    """New patterns with a `{{.*}}` where an old one spelled something out."""
    removed: list[Directive] = []
    wild = [d for d in new if "{{." in d.pattern or "{{^." in d.pattern]
    for directive in missing([d for d in wild if d.kind not in (Kind.LABEL, Kind.NOT)], old)[:50]:
        if matches_anything(directive.pattern):
            yield None, directive
        elif _wildcards(directive.pattern):
            removed = removed or missing(old, new)[:200]
            was = next((d for d in removed if _is_widened(d.pattern, directive.pattern)), None)
            yield from [(was, directive)] if was else []


def _uncoupled(
    old: Sequence[Directive], new: Sequence[Directive], scripted: bool
) -> Iterator[tuple[Directive, Directive]]:
    """A use turned into a definition matches any value: `ret [[R]]` to `ret [[R:%.*]]`.

    A script does that where an argument is now first used, but it defines no variable twice.
    """
    was, now = ({d.pattern for d in side} for side in (old, new))
    removed = {shape(d.pattern): d for d in old if "[[" in d.pattern and d.pattern not in now}
    suspects = {d for d in new if removed and d.pattern not in was and shape(d.pattern) in removed}
    defined: set[str] = set()
    for directive in new if suspects else ():
        if directive in suspects:
            partner = removed[shape(directive.pattern)]
            blocks = ([p for p in d.pieces if p.name] for d in (partner, directive))
            if any(
                a.syntax is Syntax.USE
                and b.syntax is Syntax.DEFINITION
                and (b.name if scripted else a.name) in defined
                for a, b in zip(*blocks, strict=False)
            ):
                yield partner, directive
        defined.update(p.name for p in directive.pieces if p.syntax is Syntax.DEFINITION)


def _is_widened(old: str, new: str) -> bool:
    if old == new or not old or not new:
        return False
    was, now = Counter(words(old)), Counter(words(new))
    says_less = bool(was - now) and not now - was
    cut = " ".join(new.split()) in " ".join(old.split())
    return matches_anything(new) or (says_less and (cut or _wildcards(new) > _wildcards(old)))


def _wildcards(pattern: str) -> int:
    return pattern.count("{{.*}}") + pattern.count("{{.+}}")


def _is_looser(old: Directive, new: Directive) -> bool:
    if old.kind in _PINNED:
        return new.kind not in _PINNED and new.kind is not Kind.LABEL
    return new.repeats < old.repeats or (old.kind is Kind.PLAIN and new.kind is Kind.DAG)


def _has_looser_kinds(old: list[Directive], new: list[Directive]) -> bool:
    """Patterns can change places while each line keeps its kind, so only the totals tell."""

    def count(directives: list[Directive], *kinds: Kind) -> int:
        return sum(d.repeats for d in directives if d.kind in kinds)

    return (
        count(new, Kind.PLAIN, Kind.DAG) > count(old, Kind.PLAIN, Kind.DAG)
        or count(new, Kind.DAG) > count(old, Kind.DAG)
        or count(new, Kind.COUNT) < count(old, Kind.COUNT)
    )


def _kept(old: list[Directive], new: list[Directive]) -> Iterator[tuple[Directive, Directive]]:
    """Equal patterns whose kinds differ."""
    unmatched = Counter((shape(d.pattern), d.suffix) for d in old)
    unmatched.subtract((shape(d.pattern), d.suffix) for d in new)
    gained = {shape(d.pattern): d for d in new if unmatched[shape(d.pattern), d.suffix] < 0}
    for directive in old:
        if unmatched[shape(directive.pattern), directive.suffix] > 0 and (
            partner := gained.pop(shape(directive.pattern), None)
        ):
            yield directive, partner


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


def _anonymous(piece: Piece) -> str:
    return piece.text if piece.syntax is Syntax.REGEX else "[[]]"
