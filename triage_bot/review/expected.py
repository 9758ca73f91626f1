"""Edits of `expected-*` comments: they are the author's to decide, and equal ones are one cause."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import TYPE_CHECKING

from triage_bot.diagnosis.diagnostics import MAX_MISMATCHES, Mismatch, paired
from triage_bot.filecheck.accepting import rewritten
from triage_bot.filecheck.expected import NO_DIAGNOSTICS, Expected
from triage_bot.findings.edits import Title
from triage_bot.findings.expected import Expects
from triage_bot.findings.finding import Finding
from triage_bot.findings.handwritten import Decided
from triage_bot.records.triage import Diagnostic, DiagnosticChange, Verdict
from triage_bot.review.alignment import common, gaps
from triage_bot.review.explanations import Explanation, explanation

if TYPE_CHECKING:
    from triage_bot.review.comparison import Comparison

_PARTICULAR = re.compile(r"(?<!\w)'[^']*+'|\d[\d']*+")  # a name, a type or a number in a message
_WORDS_IN_TITLE = 6


def judge_expectations(comparison: "Comparison") -> "Comparison":
    """From the two files alone, so that it holds for a CI job's patch too."""
    change = comparison.change
    before, after = Expected(change.before), Expected(change.after)
    if not before.prefixes:
        return comparison
    (was, lines), (now, _) = _expected(before), _expected(after)
    if was == now:
        return comparison
    accepted = Counter(
        (prefix, each._replace(text=rewritten(each.text, change.accepted)))
        for prefix, each in (was - now).elements()
    )
    kept = [f for f in comparison.findings if f.kind is not Title.OTHER_LINES]
    if change.accepted and accepted == now - was:
        texts = " ".join(each.text for _, each in was - now)
        used = [Finding(Decided.ACCEPTED, each) for each in change.accepted if each.old in texts]
        return replace(comparison, findings=(*used, *kept))
    old, new = (Counter(each for _, each in side) for side in (was - now, now - was))
    mismatches = [*(old - new), *(each._replace(seen=True) for each in new - old)]
    named = [each for each in mismatches if each.severity != NO_DIAGNOSTICS]
    found = []
    for kind, *sides in paired(named[:MAX_MISMATCHES]):
        own = [side for side in sides if side]
        said = dict.fromkeys(f"{side.severity}: {side.text}" for side in own)
        found.append(Finding(Expects[kind.name], (*said,), line=lines.get(own[0].line or 0)))
    findings = (*(found or [Finding(Expects.OTHERWISE)]), *kept)
    return replace(comparison, verdict=Verdict.SUSPICIOUS, findings=findings)


def _expected(file: Expected) -> tuple[Counter[tuple[str, Mismatch]], dict[int, int]]:
    """Lines are counted without those that hold only expectations, so both files agree on them.

    Also gives the file's own number for each such line.
    """
    has_code = (bool(line.strip()) for line in file.bare.lines)
    places = dict(enumerate(accumulate(has_code), 1))
    found = Counter(
        (
            f"{each.prefix} {each.is_regex} {each.times} {'' if each.target else each.at}",
            Mismatch(False, each.severity, each.text, line=places.get(each.target or each.line)),
        )
        for each in file.expectations
    )
    return found, {place: number for number, place in reversed(places.items())}


def explained(diagnostics: Sequence[Diagnostic]) -> list[Explanation]:
    """Equal for mismatches that differ only in names, types and numbers."""
    found = list(_explanations(diagnostics))
    counts, examples = Counter(e.key for e in found), {e.key: e for e in reversed(found)}
    # However few they are, those that have gone are the test's cause.
    gone = {each.key for each in found if not each.edit.added}
    return [
        examples[key]._replace(weight=n) for key, n in counts.items() if key in (gone or counts)
    ]


def _explanations(diagnostics: Sequence[Diagnostic]) -> Iterator[Explanation]:
    for each in diagnostics:
        old, new = (
            _PARTICULAR.sub("…", text or "").split() for text in (each.expected, each.actual)
        )
        if each.change is DiagnosticChange.MOVED:
            title = Finding(Title.DIAGNOSTIC_MOVED, (_start(new),))
        elif not old or not new:
            kind = Title.DIAGNOSTIC_GONE if old else Title.DIAGNOSTIC_NEW
            title = Finding(kind, (_start(old or new),))
        elif old[0] != new[0]:
            title = Finding(Title.SEVERITY, (_start(new[1:], 3), old[0][:-1], new[0][:-1]))
        else:
            whole = (each.expected or "").split(), (each.actual or "").split()
            title = Finding(
                Title.REWORDED,
                _difference(old, new) or _difference(*whole) or (_start(old), _start(new)),
            )
        yield explanation(
            title, 1, *((text,) if text else () for text in (each.expected, each.actual))
        )


def _start(words: list[str], most: int = _WORDS_IN_TITLE) -> str:
    return " ".join(words[:most]) + " …" * (len(words) > most and words[most - 1] != "…")


def _difference(old: list[str], new: list[str]) -> tuple[str, str] | None:
    """The first words that differ, with one before and one after. `old` may be a part of `new`."""
    for lost, gained in gaps(common(old, new), len(old), len(new)):
        if lost or 1 < lost.start < len(old):
            was, now = old[lost.start - 1 : lost.stop + 1], new[gained.start - 1 : gained.stop + 1]
            return _start(was), _start(now)
    return None
