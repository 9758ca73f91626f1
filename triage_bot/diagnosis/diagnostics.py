"""What clang's `-verify` and MLIR's `-verify-diagnostics` report, and what became of what."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from triage_bot.records.triage import Diagnostic, DiagnosticChange

MAX_MISMATCHES = 1000  # of one RUN line; pairing them is quadratic
_MAX_TEXT = 2000
_MOVES = 20  # lines by which a diagnostic may have moved
_SIMILAR = 0.5  # the share of its words that a reworded diagnostic keeps

# `error: 'expected-warning' diagnostics seen but not expected:`, or
# `error: diagnostics with 'error' severity expected but not seen:`
_HEADING = re.compile(
    r"error: (?:diagnostics with )?'(?:[\w-]{0,100}-)?(error|warning|note|remark)' "
    r"(?:diagnostics|severity) (?:(seen) but not expected|expected but not seen)"
)
# `File a.c Line 8 (directive at a.c:9) 'c-error': text`, `Line 8: text` or `(frontend): text`
_ENTRY = re.compile(
    r"(?:\(frontend\)|(?:File (.{1,500}?) )?Line (\d{1,9}|\*))"
    r"(?: \(directive at .{1,500}?:(\d{1,9})\))?(?: '[\w-]++')?: ?(.*)"
)
# `a.mlir:3:8: error: …`, or `within split at a.mlir:26 offset :12:3: error: …`
_MLIR = re.compile(
    r"(?:within split at (?P<whole>.{1,500}?):(?P<split>\d{1,9}) offset )?"
    r"(?P<file>.{0,500}?):(?P<line>\d{1,9})(?::\d++)?: error: "
    r"(?:unexpected (?P<seen>error|warning|note|remark): (?P<new>.*)"
    r'|expected (?P<missing>error|warning|note|remark) "(?P<old>.*)" was not produced'
    r"|'(?P<instead>error|warning|note|remark)' diagnostic emitted when expecting)"
)
_WORD = re.compile(r"\w++")


class Mismatch(NamedTuple):
    """A diagnostic that is seen but not expected, or expected but not seen."""

    seen: bool
    severity: str
    text: str
    file: str | None = None  # None in a macro's expansion, which is in the test
    line: int | None = None  # for MLIR's unseen ones, that of the comment
    comment: int | None = None  # the line of an unseen one's comment


class Pair(NamedTuple):
    change: DiagnosticChange
    old: Mismatch | None
    new: Mismatch | None


def read_mismatches(lines: Iterable[str]) -> list[Mismatch]:
    found: list[Mismatch] = []
    instead: dict[int, str] = {}  # MLIR's severities, by the line of the comment that has another
    heading = None
    for line in (line.removeprefix("# |").strip()[:_MAX_TEXT] for line in lines):
        if len(found) >= MAX_MISMATCHES:
            break
        if heading and (entry := _ENTRY.match(line)):
            at = int(entry[2]) if entry[2] not in (None, "*") else None
            comment = None if heading[2] else int(entry[3]) if entry[3] else at
            found.append(Mismatch(bool(heading[2]), heading[1], entry[4], entry[1], at, comment))
        elif "error: " not in line:
            continue
        elif not (heading := _HEADING.search(line)) and (said := _MLIR.match(line)):
            file, at = (
                said["whole"] or said["file"],
                int(said["line"]) + int(said["split"] or 1) - 1,
            )
            if said["instead"]:
                instead[at] = said["instead"]
            elif said["missing"]:
                found.append(Mismatch(False, said["missing"], said["old"], file, at, at))
                if at in instead:
                    found.append(Mismatch(True, instead[at], said["old"], file, at, at))
            elif (new := Mismatch(True, said["seen"], said["new"], file, at or None)) not in found:
                found.append(new)  # one comment of MLIR's stands for any number of them
    return found


def paired(mismatches: Sequence[Mismatch], reach: int = 0) -> list[Pair]:
    """Those that have gone come first. `reach` is how far a line may be off, as MLIR's are."""
    old = [each for each in mismatches if not each.seen]
    new = [each for each in mismatches if each.seen]
    pairs: list[Pair] = []

    def take(
        change: DiagnosticChange, most: int, fits: Callable[[Mismatch, Mismatch], float]
    ) -> None:
        for was in list(old):
            near = [(n, d) for n in new if (d := _distance(was, n)) <= most]
            scored = [(fit, -d, -n) for n, (now, d) in enumerate(near) if (fit := fits(was, now))]
            if scored:
                now = near[-max(scored)[2]][0]
                pairs.append(Pair(change, was, now))
                old.remove(was)
                new.remove(now)

    def reworded(was: Mismatch, now: Mismatch) -> float:
        is_note = {was.severity == "note", now.severity == "note"}
        share = 1 if was.text in now.text else _share(was.text, now.text)
        same = was.severity == now.severity and was.text in now.text and _distance(was, now)
        return share if share >= _SIMILAR and len(is_note) == 1 and not same else 0

    take(DiagnosticChange.REWORDED, reach, reworded)
    take(DiagnosticChange.MOVED, _MOVES, lambda a, b: a.severity == b.severity and a.text in b.text)
    gone = [Pair(DiagnosticChange.GONE, was, None) for was in old]
    return [*gone, *pairs, *(Pair(DiagnosticChange.NEW, None, now) for now in new)]


def diagnostics(pairs: Iterable[Pair], local: Callable[[str], str]) -> Iterator[Diagnostic]:
    """`local` takes the build machine's folders out of a text."""
    for change, old, new in pairs:
        [first, *_] = filter(None, (new, old))
        texts = (each and local(f"{each.severity}: {each.text}") for each in (old, new))
        yield Diagnostic(change, first.file and local(first.file), first.line, *texts)


def _distance(old: Mismatch, new: Mismatch) -> float:
    if old.file and new.file and old.file != new.file:
        return float("inf")
    return abs(old.line - new.line) if old.line and new.line else 0 if new.line else float("inf")


def _share(old: str, new: str) -> float:
    """Without MLIR's `'arith.addi' op`, which all the errors of an operation have."""
    words, there = (_WORD.findall(re.sub(r"^(?:'[\w.]++' )?op ", "", text)) for text in (old, new))
    return sum(word in there for word in words) / (len(words) or 1)
