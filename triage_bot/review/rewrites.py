"""Name what happens to a line, or to a few, so that the same edit elsewhere gets the same key.

A key leaves out names, and whatever the edit keeps. It holds all that the edit brings in, so
whoever has read one place knows what the others became.
"""

import re
from collections.abc import Hashable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from triage_bot.filecheck.tokens import Token, word_parts
from triage_bot.findings.edits import Edit, Title
from triage_bot.findings.finding import Finding
from triage_bot.review.alignment import common, gaps
from triage_bot.review.explanations import differences
from triage_bot.targets.lines import Line, Role
from triage_bot.targets.target import Target

MOST_LINES = 4  # on each side of an edit, so that an example can show all of it
_NUMBER = re.compile(r"(?<![\w.])\d\w*+")  # 8 and 0x1f, but not the 32 of i32


class Rewrite(NamedTuple):
    key: Hashable
    edit: Edit  # with this place as its example


@cache
def without_example(title: Title, *texts: str) -> Rewrite:
    return Rewrite((title, *texts) if texts else title, Edit(Finding(title, texts)))


@lru_cache(maxsize=1 << 14)
def of_noise(old: Line, new: Line, target: Target) -> Rewrite:
    """Two lines with one shape."""
    title = _other_comment(old, new) or Finding(_other_names(old, new, target))
    return Rewrite(title if title.texts else title.kind, Edit(title, (old.text,), (new.text,)))


def _other_comment(old: Line, new: Line) -> Finding | None:
    was, now = (line.text.partition(line.code)[2].split() for line in (old, new))
    if old.role is not Role.INSTRUCTION or was == now or len(spans := _spans(was, now)) > 1:
        return None
    [(removed, added)] = spans
    # With the next word, `Folded` → nothing reads `Folded Spill` → `Spill`.
    more = int(not removed or not added)
    lost, gained = was[removed.start : removed.stop + more], now[added.start : added.stop + more]
    return Finding(Title.COMMENT, (" ".join(lost), " ".join(gained)))


def _other_names(old: Line, new: Line, target: Target) -> Title:
    if old.code not in old.text or new.code not in new.text:
        literals = (re.sub(target.names, "_", line.text) for line in (old, new))
        if len(set(literals)) > 1:
            return Title.LITERALS
    if old.code == new.code:
        return Title.DECLARATIONS
    if "[[" in new.code:
        return Title.VARIABLES_RENAMED
    was, now = (re.sub(target.labels, "", line.code) for line in (old, new))
    labels = old.role is Role.LABEL or was == now
    return Title.LABELS_RENAMED if labels else Title.REGISTERS_RENAMED


@lru_cache(maxsize=1 << 14)
def of_line(old: Line, new: Line, target: Target) -> Rewrite:
    """Two lines of one family."""
    changes = _changes(old.shape, new.shape)
    title = differences(old, new, target)[0].title
    [(lost, gained), *others] = changes or [("", "")]
    if not others and old.opcode == new.opcode and (lost or gained) and "_" not in lost + gained:
        title = Finding(Title.WORDS, (old.family, lost.strip(", "), gained.strip(", ")))
    return Rewrite((old.family, changes), Edit(title, (old.text,), (new.text,)))


@lru_cache(maxsize=1 << 14)
def _changes(old: str, new: str) -> tuple[tuple[str, str], ...]:
    """Each stretch of a line that differs, as it was and as it is."""
    was, now = word_parts(old), word_parts(new)
    spans = _spans([token.text for token in was], [token.text for token in now])
    changes = [(_text(old, was, removed), _text(new, now, added)) for removed, added in spans]
    lost, gained = (_NUMBER.findall(" ".join(pair[n] for pair in changes)) for n in (0, 1))
    # A number that only goes, or that only moves within the line, may be any.
    if not gained or (len(lost) == 1 and lost == gained and not all(map(all, changes))):
        changes = [(_NUMBER.sub("N", a), _NUMBER.sub("N", b)) for a, b in changes]
    # So may a symbol that a name replaces.
    return tuple(("symbol" if b == "_" and len(word_parts(a)) == 1 else a, b) for a, b in changes)


def of_lines(old: Sequence[Line], new: Sequence[Line], target: Target) -> Rewrite | None:
    """Lines that others replace, or that only come or go."""
    if not (old or new) or max(len(old), len(new)) > MOST_LINES:
        return None
    name_or_token = re.compile(rf"(?P<name>{target.names})|(?>(?:(?!{target.names})[\w.])+)|\S")
    was, now = (
        [token for line in side for token in name_or_token.finditer(f"{line.code} ;")]
        for side in (old, new)
    )
    # A constant, type or symbol on both sides is kept by the edit, whichever it is.
    opcodes = " ".join(line.opcode for line in (*old, *new))
    kept = {t[0] for t in was if t[0][-1].isalnum() and t[0] not in opcodes} & {t[0] for t in now}
    # Numbered as they come, names still show which operand goes where.
    numbers: dict[str, int] = {}
    key = tuple(
        tuple(
            numbers.setdefault(token[0], len(numbers))
            if token["name"] or token[0] in kept
            else token[0]
            for token in side
        )
        for side in (was, now)
    )
    texts = tuple(", ".join(line.untyped or "…" for line in side) for side in (old, new))
    removed, added = (tuple(line.text for line in side) for side in (old, new))
    return Rewrite(key, Edit(Finding(Title.REPLACED, texts), removed, added))


def _spans(old: Sequence[str], new: Sequence[str]) -> list[tuple[range, range]]:
    return list(gaps(common(old, new), len(old), len(new)))


def _text(line: str, tokens: list[Token], span: range) -> str:
    return line[tokens[span[0]].start : tokens[span[-1]].end] if span else ""
