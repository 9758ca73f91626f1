"""Directives that an edit made easier to satisfy."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.options import Options
from triage_bot.filecheck.patterns import Piece, Syntax, has_blocks, matches_anything, substitute
from triage_bot.filecheck.shapes import CHAINED, missing, positives, shape, words
from triage_bot.filecheck.translation import TooComplex, canonical, find
from triage_bot.parsers.records import Kind

_REGEX = re.compile(r"\{\{(?! *+[$^]\}\})|\[\[#")  # `{{[0-9]+}}` or `[[#]]`, but not `{{$}}`
_FULL_LINES = Options(match_full_lines=True)
_MAX_SUSPECTS, _MAX_PARTNERS = 50, 200  # new and old patterns compared, in one function


def relaxed_by_hand(
    old: Sequence[Directive], new: Sequence[Directive], replaced: list[tuple[Directive, Directive]]
) -> Iterator[tuple[Directive, Directive]]:
    """Hand-written directives that now have a looser kind or a wider pattern."""
    was, now = positives(old), [d for d in new if d.kind is not Kind.NOT]
    looser = _has_looser_kinds(was, now)
    defined = _defined(new) if replaced else set()
    for a, b in (*_kept(was, now), *replaced):
        if (
            (looser and _is_looser(a, b))
            or _is_widened(a.pattern, b.pattern)
            or keeps_only_its_opcode(a.pattern, b.pattern)
            or _has_regex_for_a_word(a, b)
            or _has_wildcard_for_a_use(a, b, defined)
        ):
            yield a, b


def widened(
    old: Sequence[Directive], new: Sequence[Directive]
) -> Iterator[tuple[Directive | None, Directive]]:
    """New patterns with a `{{.*}}` where an old one spelled something out."""
    removed: list[Directive] = []
    wild = [d for d in new if "{{." in d.pattern or "{{^." in d.pattern]
    for directive in missing([d for d in wild if d.kind not in (Kind.LABEL, Kind.NOT)], old)[
        :_MAX_SUSPECTS
    ]:
        if matches_anything(directive.pattern):
            yield None, directive
        elif _wildcards(directive.pattern):
            removed = removed or missing(old, new)[:_MAX_PARTNERS]
            was = next((d for d in removed if _is_widened(d.pattern, directive.pattern)), None)
            yield from [(was, directive)] if was else []


def with_new_regexes(
    old: Sequence[Directive], new: Sequence[Directive]
) -> Iterator[tuple[Directive, Directive]]:
    """A script's lines in which someone put a regex for a word or a variable."""
    suspects = [d for d in new if d.kind not in (Kind.LABEL, Kind.NOT) and _REGEX.search(d.pattern)]
    if not suspects or not (suspects := missing(suspects, old)[:_MAX_SUSPECTS]):
        return
    removed = missing(old, new)[:_MAX_PARTNERS]
    defined = _defined(new)
    for now in suspects:
        for was in removed:
            if _has_regex_for_a_word(was, now) or _has_wildcard_for_a_use(was, now, defined):
                yield was, now
                break


def uses_made_definitions(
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


def keeps_only_its_opcode(old: str, new: str) -> bool:
    """`attributes #0 = {{.*}}"cold"` to `attributes #0 = {{.*}}`: it passes with or without."""
    texts = (substitute(pattern, lambda _: " ") for pattern in (old, new))
    was, now = ({word for word in words(text) if re.search("[A-Za-z]", word)} for text in texts)
    is_open = _wildcards(new) > 0 or " ".join(old.split()).startswith(" ".join(new.split()))
    return len(now) <= 1 and now < was and is_open


def _defined(directives: Sequence[Directive]) -> set[str]:
    return {p.name for d in directives for p in d.pieces if p.syntax is Syntax.DEFINITION}


def _has_regex_for_a_word(old: Directive, new: Directive) -> bool:
    """`mul %x, 3` to `{{mul|shl}} %x, 3` or `mul %x, [[#]]`. Not for a register or a label."""
    if not has_blocks(new.pattern):
        return False
    kept = words(new.pattern)
    if not any(
        w not in kept and (w.isdigit() or not re.search(r"\d", w)) for w in words(old.pattern)
    ):
        return False
    # The new pattern is matched against the old one's text, in which shared blocks are text too.
    as_text = (Piece(Syntax.TEXT, p.text) if p.text in old.pattern else p for p in new.pieces)
    text = canonical(old.pattern, _FULL_LINES)
    try:
        return bool(find(tuple(as_text), {}, _FULL_LINES, text, 0, len(text)))
    except TooComplex:
        return False


def _has_wildcard_for_a_use(old: Directive, new: Directive, defined: set[str]) -> bool:
    """`ret [[R]]` to `ret {{%.*}}`, though a check still defines R."""
    if not old.pattern or words(old.pattern) != words(new.pattern):
        return False
    was, now = ([piece for piece in d.pieces if not piece.literal] for d in (old, new))
    return len(was) == len(now) and any(
        a.syntax is Syntax.USE and a.name in defined and b.syntax is Syntax.REGEX
        for a, b in zip(was, now, strict=True)
    )


def _is_widened(old: str, new: str) -> bool:
    if old == new or not old or not new:
        return False
    was, now = Counter(words(old)), Counter(words(new))
    says_less = bool(was - now) and not now - was
    cut = " ".join(new.split()) in " ".join(old.split())
    if cut and new.count("[[") < old.count("[["):
        return True
    return matches_anything(new) or (says_less and (cut or _wildcards(new) > _wildcards(old)))


def _wildcards(pattern: str) -> int:
    return pattern.count("{{.*}}") + pattern.count("{{.+}}")


def _is_looser(old: Directive, new: Directive) -> bool:
    if old.kind in CHAINED:
        return new.kind not in CHAINED and new.kind is not Kind.LABEL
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
