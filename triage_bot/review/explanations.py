"""Edits that could explain a test, each weighted by how well it would.

These are looser than the keys of rewrites.py: tests that one compiler change broke must meet,
though it did something a little different to each.
"""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from triage_bot.filecheck.patterns import substitute
from triage_bot.findings.edits import Edit, Title
from triage_bot.findings.finding import Finding
from triage_bot.targets.lines import Line, Role
from triage_bot.targets.target import Target


class Explanation(NamedTuple):
    key: Hashable  # equal for the same change in two tests
    weight: float  # 1 for an opcode that is respelt in every function
    edit: Edit


class Name(NamedTuple):
    title: Finding
    weight: float
    key: Hashable = None  # default: the title


_EXAMPLE_LINES = 2
_FAMILIES = 3  # of those that a function gains or loses, the commonest
_WORD = re.compile(r'(?<=\s)"[a-z][\w-]{0,60}+"|[%@!#]?[A-Za-z][\w.]*+')  # nsw, "target-cpu"
# @g, the symbol in `%hi(g)`, 0xff, 0f3F800000, the exponent of 1.0e+00
_SYMBOL = re.compile(r"@[\w.$]++|(?<=[(\[])[A-Za-z_][\w.$]*+(?=[)\]+])|\b0[xfd]\w++|e\+\d++")
_COMMENT = re.compile(r" (?:\{\{\.\*#\+\}\}|#{1,2} |// )")
# A constant expression of IR is an operand, and no flag: the `mul (…` of `ret i64 mul (i64 …)`
_EXPRESSION = re.compile(r"(?<=\d )(?:add|sub|mul|shl|xor|trunc|ptrtoint|bitcast) (?:n[us]w )*\(.*")
_REGISTER_CLASS = re.compile(r"\b[a-z]{1,3}_(?!\w)")  # s_, xmm_


def explanation(title: Finding, weight: float, *example: tuple[str, ...]) -> Explanation:
    return Explanation(title, weight, Edit(title, *example))


def explanations(removed: list[Line], added: list[Line], target: Target) -> list[Explanation]:
    """Pair lines by opcode, then by family; what is left over was replaced, lost or gained."""
    found: dict[Hashable, Explanation] = {}
    explained: dict[Hashable, int] = {}
    total = len(removed) + len(added)
    for kinship in (attrgetter("opcode"), attrgetter("family")):
        pairs, removed, added = _pair(removed, added, kinship)
        for old, new in pairs:
            for title, weight, key in differences(old, new, target):
                key = key or title
                explained[key] = explained.get(key, 0) + 2
                if key not in found:
                    found[key] = Explanation(key, weight, Edit(title, (old.text,), (new.text,)))
    for each, lines in _replacements(removed, added, target):
        found.setdefault(each.key, each)
        explained.setdefault(each.key, lines)
    # One respelt line in a function that is rewritten throughout is likely chance.
    return [
        each._replace(weight=each.weight * min(1, 0.4 + 2 * explained[key] / total))
        for key, each in found.items()
    ]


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


@lru_cache(maxsize=1 << 14)
def differences(old: Line, new: Line, target: Target) -> Sequence[Name]:
    """What sets two lines of one family apart."""
    family = old.family
    shown = f"{family}.*" if family.startswith("@") and family != old.opcode else family
    if old.cost != new.cost:
        return [Name(Finding(Title.COST, (shown,)), 1.0, (Title.COST, family))]
    if old.role is Role.LABEL:
        key = old.code.partition(" ")[0]
        if new.code.startswith(f"{key} "):  # `NumSgprs: 37` only looks like a label
            return [Name(Finding(Title.PRINTED, (key,)), 0.3)]
        return [Name(Finding(Title.BLOCKS), 0.2)]
    if not family or (not target.flow and not old.cost):
        return [Name(Finding(Title.PRINTED, (old.opcode,)), 0.3)]
    if old.opcode != new.opcode:
        return _respelling(old, new)
    was, now = _words(old.shape, target), _words(new.shape, target)
    lost, gained = _difference(was, now)
    if lost and gained:
        title = Finding(Title.WORDS, (shown, " ".join(lost), " ".join(gained)))
        return [Name(title, 1.0), *_in_any_family(lost, gained)]
    if lost or gained:
        sides = [("", w) if gained else (w, "") for w in (" ".join(lost + gained), *lost, *gained)]
        return [
            Name(Finding(Title.WORDS, (shown, *side)), 1.0, (family, side))
            for side in dict.fromkeys(sides)
        ]
    commas = [_EXPRESSION.sub("", line.shape).count(", ") for line in (old, new)]
    if (more := commas[1] - commas[0]) and old.shape[-1] != ">":
        kind = Title.MORE_OPERANDS if more > 0 else Title.FEWER_OPERANDS
        return [Name(Finding(kind, (shown,)), 1.0, (kind, family)), *_last_operand(old, new)]
    classes = zip(*(_REGISTER_CLASS.findall(line.shape) for line in (old, new)), strict=False)
    if other := next(((a[:-1], b[:-1]) for a, b in classes if a != b), None):
        weight = 0.3 if re.fullmatch(f"{target.routine}|{target.copies}", family) else 0.9
        return [Name(Finding(Title.REGISTER_CLASS, (shown, *other)), weight)]
    return [Name(Finding(Title.OTHER_OPERANDS, (shown,)), 0.2, (Title.OTHER_OPERANDS, family))]


def _respelling(old: Line, new: Line) -> Sequence[Name]:
    """Two opcodes of one family."""
    family = old.family
    if " " in old.opcode:  # br i1
        return [Name(Finding(Title.RESPELT, (old.opcode, new.opcode)), 1.0)]
    lost, gained = _difference(old.modifiers, new.modifiers)
    if not lost and not gained:
        title = Finding(Title.RETYPED, (family, old.opcode, new.opcode))
        return [Name(title, 0.9, (Title.RETYPED, family))]
    # The title drops the shared modifiers but the last, which often names the operation.
    shared = set(old.modifiers[:-1]) & set(new.modifiers[:-1])
    short = (".".join(w for w in (family, *x.modifiers) if w not in shared) for x in (old, new))
    title = Finding(Title.RESPELT, tuple(short))
    # Keyed by each modifier, so that `atom.sys.cas` and `atom.relaxed.sys.cas` meet.
    names = [Name(title, 1.0, (family, bool(gained), word)) for word in gained or lost]
    return names + _in_any_family(lost, gained)


def _in_any_family(lost: list[str], gained: list[str]) -> list[Name]:
    """A condition such as `lt` changes in a branch, a select and a negation alike."""
    title = Finding(Title.RESPELT, (" ".join(lost), " ".join(gained)))
    return [Name(title, 0.95)] if lost and gained else []


def _last_operand(old: Line, new: Line) -> list[Name]:
    """A mask such as `v0.t` comes or goes in many families at once."""
    short, long = sorted((old, new), key=lambda line: len(line.shape))
    if not re.fullmatch(r", _\.\w++", long.shape.removeprefix(short.shape)):
        return []
    operand = long.code.rpartition(", ")[2]
    return [
        Name(Finding(Title.WORDS, ("", operand, "") if long is old else ("", "", operand)), 0.95)
    ]


def _words(shape: str, target: Target) -> list[str]:
    """Flags, attributes and keywords: a line without its types, symbols and numbers."""
    code = substitute(_COMMENT.split(shape, maxsplit=1)[0], lambda _: "")
    bare = _SYMBOL.sub("", _REGISTER_CLASS.sub("", _EXPRESSION.sub("", code)))
    return [word for word in _WORD.findall(bare) if not re.fullmatch(target.types, word)]


def _difference(old: Sequence[str], new: Sequence[str]) -> tuple[list[str], list[str]]:
    return sorted(set(old) - set(new))[:3], sorted(set(new) - set(old))[:3]


def _replacements(
    removed: list[Line], added: list[Line], target: Target
) -> Iterator[tuple[Explanation, int]]:
    """Each with the number of lines that it explains."""
    lost, gained = _commonest(removed), _commonest(added)
    for was, old in lost.items():
        for now, new in gained.items():
            # Among several that come or go, nothing shows which replaces which.
            kind = Title.REPLACED if len(lost) == len(gained) == 1 else Title.TRADED
            edit = Edit(Finding(kind, (was, now)), _sample(old), _sample(new))
            copies = any(re.fullmatch(target.copies, name) for name in (was, now))
            yield Explanation((was, now), 0.6 if copies else 0.8, edit), len(old) + len(new)
    # Half of a replacement says little: unrelated changes all lose an `add`.
    weight = 0.35 if lost and gained else 0.7
    for kind, families in ((Title.FEWER, lost), (Title.MORE, gained)):
        for name, lines in families.items():
            # One change of scheduling adds copies to some functions, and takes them from others.
            is_copy = re.fullmatch(target.copies, name)
            title = Finding(Title.COPIES) if is_copy else Finding(kind, (name,))
            old, new = (lines, added) if kind is Title.FEWER else (removed, lines)
            yield explanation(title, weight, _sample(old), _sample(new)), len(lines)
    if not lost and not gained and (removed or added):
        kind, first = Title.MORE_LINES if added else Title.FEWER_LINES, (added or removed)[0]
        title = (
            Finding(Title.BLOCKS) if first.role is Role.LABEL else Finding(kind, (first.opcode,))
        )
        yield explanation(title, 0.3, _sample(removed), _sample(added)), len(removed + added)


def _sample(lines: list[Line]) -> tuple[str, ...]:
    return tuple(line.text for line in lines[:_EXAMPLE_LINES])


def _commonest(lines: list[Line]) -> dict[str, list[Line]]:
    families: dict[str, list[Line]] = {}
    for line in lines:
        if line.role is Role.INSTRUCTION:
            name = line.opcode if line.opcode.startswith("@") else line.family
            families.setdefault(name, []).append(line)
    return dict(sorted(families.items(), key=lambda item: -len(item[1]))[:_FAMILIES])
