"""Name the differences between old and new lines, in terms that other tests can share."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from triage_bot.review.lines import Dialect, Line, Role, cost_of
from triage_bot.review.opcodes import family, parts


class Edit(NamedTuple):
    key: str  # equal for the same change in two tests
    title: str
    weight: float  # how well this would explain a test: 1 for a respelling in every function
    removed: tuple[str, ...]  # an example
    added: tuple[str, ...]


_Name = tuple[str, str, float]  # an edit's key, title and weight

_EXAMPLE_LINES = 2
_FAMILIES = 3  # of those that a function gains or loses, the commonest
_WORD = re.compile(r"[%@!#]?[A-Za-z][\w.]*+")
_FILLER = re.compile(
    r"[ifsp]\d++|[a-z]|vscale|ptr|half|bfloat|float|double|void|true|false|null|zeroinitializer|splat"
)
_SYMBOL = re.compile(r"@[\w.$]++|(?<=[(\[])[A-Za-z_][\w.$]*+(?=[)\]+])|\b0[xfd]\w++|e\+\d++")


def find_edits(removed: list[Line], added: list[Line], dialect: Dialect) -> dict[str, Edit]:
    """Pair lines by opcode, then by family; what is left over was replaced, lost or gained."""
    edits: dict[str, Edit] = {}
    total = len(removed) + len(added)
    explained: dict[str, int] = {}
    for kinship in (_opcode, _family):
        pairs, removed, added = _pair(removed, added, kinship)
        for old, new in pairs:
            for key, title, weight in _rewrite(old, new, dialect):
                explained[key] = explained.get(key, 0) + 2
                if key not in edits:
                    edits[key] = Edit(key, title, weight, (old.text,), (new.text,))
    for edit, lines in _replacements(removed, added):
        edits.setdefault(edit.key, edit)
        explained.setdefault(edit.key, lines)
    # One respelt line in a function that is rewritten throughout is likely chance.
    return {
        key: edit._replace(weight=edit.weight * min(1, 0.4 + 2 * explained[key] / total))
        for key, edit in edits.items()
    }


def _opcode(line: Line) -> str:
    return line.opcode


def _family(line: Line) -> str:
    return family(line.opcode)


def _pair(
    removed: list[Line], added: list[Line], kinship: Callable[[Line], str]
) -> tuple[list[tuple[Line, Line]], list[Line], list[Line]]:
    waiting: defaultdict[str, deque[Line]] = defaultdict(deque)
    for line in added:
        waiting[kinship(line)].append(line)
    pairs, single = [], []
    for line in removed:
        if kin := waiting.get(kinship(line)):
            pairs.append((line, kin.popleft()))
        else:
            single.append(line)
    return pairs, single, [line for kin in waiting.values() for line in kin]


def _rewrite(old: Line, new: Line, dialect: Dialect) -> Sequence[_Name]:
    name = family(old.opcode)
    shown = f"{name}.*" if name.startswith("@") and name != old.opcode else name
    if dialect is Dialect.COST and cost_of(old) != cost_of(new):
        return [(f"cost {name}", f"Cost of {shown} changes", 1.0)]
    if dialect is Dialect.TEXT or not name:
        title = f"{old.opcode} changes" if old.opcode else "Printed values change"
        return [(title, title, 0.3)]
    if old.opcode != new.opcode:
        return _respelling(old.opcode, new.opcode)
    lost, gained = _difference(_words(old.shape), _words(new.shape))
    if lost and gained:
        title = f"{shown}: {' '.join(lost)} → {' '.join(gained)}"
        return [(title, title, 1.0)]
    if lost or gained:
        verb = "gains" if gained else "loses"
        changes = dict.fromkeys((" ".join(lost + gained), *lost, *gained))
        return [(f"{name} {verb} {words}", f"{shown} {verb} {words}", 1.0) for words in changes]
    if (more := new.shape.count(", ") - old.shape.count(", ")) and old.shape[-1] != ">":
        change = "more" if more > 0 else "fewer"
        return [(f"{name} {change}", f"{shown} has {change} operands", 1.0)]
    return [(f"operands {name}", f"Operands of {shown} change", 0.2)]


@lru_cache(maxsize=1 << 12)
def _respelling(old: str, new: str) -> Sequence[_Name]:
    """Two opcodes of one family."""
    name = family(old)
    lost, gained = _difference(parts(old), parts(new))
    if not lost and not gained:
        return [(f"type {name}", f"{name} changes type or width, as in {old} → {new}", 0.9)]
    title = " → ".join(map(".".join, _trim(parts(old), parts(new))))
    # Keyed by each modifier, so that `atom.sys.cas` and `atom.relaxed.sys.cas` meet.
    return [(f"{name} {'+' if gained else '-'}{word}", title, 1.0) for word in gained or lost]


def _trim(old: tuple[str, ...], new: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Drop the shared modifiers but the last, which often names the operation."""
    shared = (set(old[1:-1]) & set(new[1:])) | (set(new[1:-1]) & set(old[1:]))
    shared -= {old[-1], new[-1]}
    return [tuple(word for word in words if word not in shared) for words in (old, new)]


@lru_cache(maxsize=1 << 14)
def _words(shape: str) -> tuple[str, ...]:
    """Flags, attributes and keywords: a line without its types, symbols and numbers."""
    words = _WORD.findall(_SYMBOL.sub("", shape.partition(" {{.*#+}}")[0]))
    return tuple(word for word in words if not _FILLER.fullmatch(word))


def _difference(old: tuple[str, ...], new: tuple[str, ...]) -> tuple[list[str], list[str]]:
    return sorted(set(old) - set(new))[:3], sorted(set(new) - set(old))[:3]


def _replacements(removed: list[Line], added: list[Line]) -> Iterator[tuple[Edit, int]]:
    """Each edit with the number of lines that it explains."""
    lost, gained = _commonest(removed), _commonest(added)
    for was, old in lost.items():
        for now, new in gained.items():
            title = f"{was} → {now}"
            yield Edit(title, title, 0.8, _sample(old), _sample(new)), len(old) + len(new)
    # Half of a replacement says little: unrelated changes all lose an `add`.
    weight = 0.35 if lost and gained else 0.7
    for was, old in lost.items():
        title = f"Fewer {_plural(was)}"
        yield Edit(title, title, weight, _sample(old), _sample(added)), len(old)
    for now, new in gained.items():
        title = f"More {_plural(now)}"
        yield Edit(title, title, weight, _sample(removed), _sample(new)), len(new)
    if not lost and not gained and (removed or added):
        word = (added or removed)[0].opcode
        title = f"{'More' if added else 'Fewer'} lines of {word or 'output'}"
        yield Edit(title, title, 0.3, _sample(removed), _sample(added)), len(removed + added)


def _plural(name: str) -> str:
    return f"calls to {name}" if name.startswith("@") else f"`{name}` instructions"


def _sample(lines: list[Line]) -> tuple[str, ...]:
    return tuple(line.text for line in lines[:_EXAMPLE_LINES])


def _commonest(lines: list[Line]) -> dict[str, list[Line]]:
    families: dict[str, list[Line]] = {}
    for line in lines:
        if line.role is Role.INSTRUCTION:
            name = line.opcode if line.opcode.startswith("@") else family(line.opcode)
            families.setdefault(name, []).append(line)
    return dict(sorted(families.items(), key=lambda item: -len(item[1]))[:_FAMILIES])
