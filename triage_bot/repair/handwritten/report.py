"""What the second tier changed, and whether that leaves the test without its subject."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.shapes import stem
from triage_bot.findings.finding import Finding
from triage_bot.findings.handwritten import Edited, NotEdited
from triage_bot.parsers.records import Kind
from triage_bot.repair.handwritten.arrangement import Check
from triage_bot.repair.handwritten.atoms import atoms, is_respelt, opcode_of
from triage_bot.repair.handwritten.search import NoRepair, longest_rising

# Nearly every function has these, so no test is about them.
_ROUTINE = re.compile(r"(?:\w++\.)?(?:ret[lq]?|return|func|define|end_function|functype)")


def unmoved(checks: Sequence[Check]) -> list[Check]:
    """The most checks that can keep their lines of the file."""
    old = [check for check in checks if check.old]
    kept = longest_rising([check.old.line for check in old if check.old])
    return [check for index, check in enumerate(old) if index in kept]


def edits(
    old: Sequence[Directive], checks: Sequence[Check], functions: Mapping[int, str]
) -> Iterator[Finding]:
    def finding(kind: Edited, at: Directive, *texts: str) -> Finding:
        return Finding(kind, texts, function=functions.get(at.line) or None, line=at.line)

    staying = {check.old for check in checks}
    yield from (finding(Edited.DELETED, d, d.pattern) for d in old if d not in staying)
    in_place = set(unmoved(checks))
    for check in checks:
        if not check.old:
            yield finding(Edited.ADDED, check.new, check.new.pattern)
        elif check.old.pattern != check.new.pattern:
            yield finding(Edited.REWRITTEN, check.old, check.old.pattern, check.new.pattern)
        elif check not in in_place:
            yield finding(Edited.MOVED, check.old, check.old.pattern)


def stale_negatives(
    directives: Sequence[Directive], checks: Sequence[Check], accepted: bool = False
) -> Iterator[Finding]:
    """A -NOT for an opcode that is now spelt otherwise can no longer fail."""
    opcodes = {(_opcode(c.old), _opcode(c.new)) for c in checks if c.old and c.keeps_opcode}
    respelt = [(old, new) for old, new in opcodes if accepted or is_respelt(old, new)]
    for negative in (d for d in directives if d.kind is Kind.NOT and respelt):
        word = _opcode(negative)
        for old, new in sorted(respelt):
            if word and word in old and word not in new:
                yield Finding(Edited.STALE_NOT, (negative.pattern, new), line=negative.line)
                break


def require_subject(
    old: Sequence[Directive], checks: Sequence[Check], functions: Mapping[int, str], path: str
) -> None:
    """Raises NoRepair if what a function's checks are about has gone from the output.

    That is half of them or more, or an opcode that the function or the file is named for.
    """
    staying = {check.old for check in checks if check.keeps_opcode}
    for function, group in groupby(old, lambda directive: functions.get(directive.line, "")):
        specific = [
            d
            for d in group
            if d.kind not in (Kind.NOT, Kind.EMPTY, Kind.LABEL)
            and not _ROUTINE.fullmatch(_opcode(d))
            and (d.kind is not Kind.SAME or d not in staying)
            and re.search(r"\w", d.pattern)
        ]
        left = {_stem(directive) for directive in specific if directive in staying} - {""}
        gone = [d for d in specific if d not in staying and _stem(d) not in left]
        title = set(_parts(f"{function} {path.rpartition('/')[2].rpartition('.')[0]}"))
        title -= {part for each in left for part in each.split(".")}  # such as a dialect
        named = [d for d in gone if title.intersection(_stem(d).split("."))]
        if named or (gone and 2 * len(gone) >= len(specific)):
            first, *others = named or gone
            patterns = (directive.pattern for directive in others)
            raise NoRepair(NotEdited.GONE, first, *patterns, function=function or None)


def _opcode(directive: Directive) -> str:
    opcode = opcode_of(atoms(directive.pieces))
    return opcode.text if opcode else ""


def _parts(name: str) -> list[str]:
    return re.findall(r"[a-z]{3,}+", name.lower())


def _stem(directive: Directive) -> str:
    return stem(_opcode(directive))
