"""Hand-written checks state an intent. May our edit of them go into the default patch?

Only if it changes names, if the user accepted it, or if a regenerated test shows it too.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, groupby, product
from typing import NamedTuple

from triage_bot.filecheck.accepting import Rewrite, rewritten
from triage_bot.filecheck.callees import callees
from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.patterns import Syntax, substitute
from triage_bot.filecheck.testfile import TestFile
from triage_bot.filecheck.tokens import word_parts
from triage_bot.findings.finding import Finding
from triage_bot.findings.handwritten import Decided, Edited
from triage_bot.findings.review import Evidence, Worse
from triage_bot.records.triage import Verdict
from triage_bot.review.alignment import common, gaps
from triage_bot.review.check_edits import CheckEdit, check_edits
from triage_bot.review.comparison import Comparison
from triage_bot.review.listings import Function
from triage_bot.review.rewrites import MOST_LINES
from triage_bot.review.rows import Kind, Row
from triage_bot.targets import parse_line
from triage_bot.targets.lines import DIAGNOSTIC, Line

_NUMBER = re.compile(r"[#$]?-?\d\w*+")
_QUOTED = r"(?<!\w)['\"`][^'\"`]*+"  # the `'neon` of `requires 'neon'`
_FACT = r"(?i)\d|^(?:no|not|cannot|never|t)$|^(?:un|non|invalid|illegal)"  # `t` is that of `can't`
_ANY = "_"  # a name, or one of FileCheck's blocks, as in `Line.shape`


class Witness(NamedTuple):
    """An edit of a regenerated test."""

    old: tuple[Line, ...]
    new: tuple[Line, ...]
    path: str
    line: int  # in the new file; in the old one for lines that only go


# By target and the families of the old and new lines; then one for each spelling.
Shown = Mapping[Hashable, Mapping[Hashable, Witness]]


def edits_shown(comparisons: Iterable[Comparison]) -> Shown:
    """Wrong or worse code vouches for nothing."""
    shown: dict[Hashable, dict[Hashable, Witness]] = {}
    for comparison in (each for each in comparisons if each.change.before.scripts):
        for function, rows in comparison.rows.items():
            by_hand = comparison.change.by_hand and not function.name
            if by_hand or not function.comparable or function.name in comparison.suspects:
                continue
            for witness in _witnesses(comparison.change.path, function, rows):
                spelling = tuple(line.shape for line in (*witness.old, *witness.new))
                key = _key(function.target.name, witness.old, witness.new)
                shown.setdefault(key, {}).setdefault(spelling, witness)
    return shown


def judge_hand_edit(comparison: Comparison, shown: Shown) -> Comparison:
    """`suspicious` for any edit that is the author's to decide."""
    change = comparison.change
    undecided: list[Finding] = []
    evidence: list[Finding] = []
    edits = check_edits(change.before, change.after)
    moved = {d.pattern for e in edits for d in e.old} & {d.pattern for e in edits for d in e.new}
    for found in edits:
        edit, used = _without_accepted(found, change.accepted)
        evidence += [Finding(Decided.ACCEPTED, rewrite) for rewrite in used]
        if not edit.old and not edit.new:
            continue
        first = (*edit.old, *edit.new)[0]
        test = change.before if edit.old else change.after
        where = edit.run.line, test.function_at(first.line, first.prefix), first.line
        if _is_reworded(edit, change.before):
            undecided.append(Finding(Evidence.REWORDED))
        elif other := _other_callee(edit):
            undecided.insert(0, Finding(Worse.CALLEE_REWRITTEN, other, (), *where))
        elif witness := _witness(edit, shown):
            evidence.append(Finding(Decided.SEEN_ELSEWHERE, (witness.path,), (witness.line,)))
        elif not (edit.old and edit.new) and first.pattern in moved:
            undecided.append(Finding(Edited.UNSEEN_MOVE, (first.pattern,), (), *where))
        else:
            texts = tuple("".join(map(_shown, side[:1])) for side in (edit.old, edit.new))
            undecided.append(Finding(Worse.CHECK_REWRITTEN, texts, (), *where))
    if undecided:
        kept = [f for f in comparison.findings if f.kind is not Evidence.LINE]
        return replace(comparison, verdict=Verdict.SUSPICIOUS, findings=(*undecided, *kept))
    if not evidence:
        return comparison
    # That an accepted opcode is no longer emitted is what the user said.
    meant = " ".join(" ".join(f.texts) for f in evidence if f.kind is Decided.ACCEPTED)
    kept = [
        f
        for f in comparison.findings
        if f.kind is not Worse.FAMILY_GONE or f.texts[0].lstrip("@") not in meant
    ]
    worse = any(isinstance(finding.kind, Worse) for finding in kept)
    verdict = Verdict.SUSPICIOUS if worse else Verdict.CHANGED
    return replace(comparison, verdict=verdict, findings=(*kept, *dict.fromkeys(evidence)))


def _shown(directive: Directive) -> str:
    return directive.pattern or f"{directive.prefix}{directive.suffix}:"


def _without_accepted(
    edit: CheckEdit, accepted: Sequence[Rewrite]
) -> tuple[CheckEdit, list[Rewrite]]:
    """A check with an accepted rewrite may gain words too, as a new operation gains a type."""
    old, new, used = [], list(edit.new), []
    for directive in edit.old:
        own = [
            each for each in accepted if rewritten(directive.pattern, [each]) != directive.pattern
        ]
        wanted = [part.text for part in word_parts(rewritten(directive.pattern, own))]
        partners = (d for d in new if _is_within(wanted, [p.text for p in word_parts(d.pattern)]))
        if own and (partner := next(partners, None)):
            new.remove(partner)
            used += own
        else:
            old.append(directive)
    return edit._replace(old=old, new=new), used


def _is_reworded(edit: CheckEdit, test: TestFile) -> bool:
    """Each line is a diagnostic that keeps its place, severity, facts and most of its words."""
    if len(edit.old) != len(edit.new):
        return False
    for old, new in zip(edit.old, edit.new, strict=True):
        head = re.search(DIAGNOSTIC, old.pattern)
        if not head or not new.pattern.startswith(old.pattern[: head.end()]):
            return False
        was, now = (each.pattern[head.end() :].split() for each in (old, new))
        if old.suffix != new.suffix or not _same_facts(old.pattern, new.pattern, test):
            return False
        if 2 * len(common(was, now)) < len(was):
            return False
    return True


def _same_facts(old: str, new: str, test: TestFile) -> bool:
    """The same numbers, negations, quoted names and words of the test's input."""
    named = [*re.findall(_QUOTED, f"{old} {new}"), *(line.text for line in test.rest)]
    names = set(re.findall(r"\w++", " ".join(named)))
    was, now = (
        [word for word in re.findall(r"\w++", text) if word in names or re.search(_FACT, word)]
        for text in (old, new)
    )
    return was == now


def _other_callee(edit: CheckEdit) -> tuple[str, str] | None:
    was, now = (Counter(n for d in side for n in callees(d.pattern)) for side in edit[:2])
    return next(zip(was - now, now - was, strict=False), None)


def _witness(edit: CheckEdit, shown: Shown) -> Witness | None:
    was, now = (
        [piece.name for d in side for piece in d.pieces if piece.syntax is Syntax.USE]
        for side in edit[:2]
    )
    paired = len(edit.old) == len(edit.new) == 1
    if paired and (edit.old[0].suffix != edit.new[0].suffix or not _is_within(now, was)):
        return None  # no regenerated test can show that a check is relaxed, or reads another value
    old, new = ([parse_line(d.pattern, edit.target) for d in side] for side in edit[:2])
    candidates = shown.get(_key(edit.target.name, old, new), {}).values()
    return next((each for each in candidates if _shows(each, old, new)), None)


def _shows(witness: Witness, old: Sequence[Line], new: Sequence[Line]) -> bool:
    """Whether the words that these lines lose and gain are lost and gained there too."""
    was, now, lost, gained = map(_words, (old, new, witness.old, witness.new))
    if len(old) != 1 or len(new) != 1 or old[0].family != new[0].family:
        kept = {*was} & {*now} | {_ANY}
        spelled = ([word for word in side if word not in kept] for side in (was, now))
        return all(map(_is_within, spelled, (lost, gained))) and bool({*was, *now} - kept)
    changes = _changes(was, now)
    if any(_NUMBER.fullmatch(word) for _, added in changes for word in added):
        return (was, now) == (lost, gained)  # a number means something only in its own place
    return bool(changes) and set(changes) <= set(_changes(lost, gained))


def _changes(old: list[str], new: list[str]) -> list[tuple[tuple[str, ...], tuple[str, ...]]]:
    """The words of each stretch that differs. An operand that only goes may have had any value."""
    return [
        (
            tuple(_ANY if not added and _NUMBER.fullmatch(old[i]) else old[i] for i in removed),
            tuple(new[j] for j in added),
        )
        for removed, added in gaps(common(old, new), len(old), len(new))
    ]


def _words(lines: Iterable[Line]) -> list[str]:
    texts = (substitute(line.shape or line.text, lambda _: _ANY) for line in lines)
    parts = (part.text for text in texts for part in word_parts(text))
    return [_ANY if part.endswith(_ANY) else part for part in parts]


def _is_within(part: Iterable[str], whole: Iterable[str]) -> bool:
    """Whether all of `part` stands in `whole`, in that order."""
    rest = iter(whole)
    return all(word in rest for word in part)


def _key(target: str, old: Sequence[Line], new: Sequence[Line]) -> Hashable:
    return target, tuple(line.family for line in old), tuple(line.family for line in new)


def _witnesses(path: str, function: Function, rows: list[Row]) -> Iterator[Witness]:
    """Each line that became another of its family, and each stretch of other changed lines."""
    old, new = function.old, function.new

    def place(numbered: tuple[int, Row]) -> int | None:
        n, (i, j, kind, _) = numbered
        if kind is not Kind.CHANGED:
            return None
        kin = i is not None and j is not None and old.lines[i].family == new.lines[j].family
        return n if kin else -1

    for key, group in groupby(enumerate(rows), place):
        own = [row for _, row in group]
        removed = [row.old for row in own if row.old is not None]
        added = [row.new for row in own if row.new is not None]
        if key is None or max(len(removed), len(added)) > MOST_LINES:
            continue
        # Hand-written checks leave lines out, so they show a part of an edit.
        for was, now in product(_parts(removed), _parts(added)):
            line = new.numbers[now[0]] if now else old.numbers[was[0]]
            lines = tuple(old.lines[i] for i in was), tuple(new.lines[j] for j in now)
            yield Witness(*lines, path, line)


def _parts(lines: list[int]) -> list[tuple[int, ...]]:
    sizes = range(1, len(lines) + 1)
    return [part for size in sizes for part in combinations(lines, size)] or [()]
