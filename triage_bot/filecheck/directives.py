"""The check lines of a test file."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from triage_bot.filecheck.functions import Line
from triage_bot.filecheck.patterns import Piece, pieces
from triage_bot.parsers.records import Kind

_COMMENT_PREFIXES = ("COM", "RUN")  # FileCheck skips the rest of the line after these
_KINDS = dict(Kind.__members__)


class Directive(NamedTuple):
    """One check line. A tuple, since large tests hold 100,000 of them."""

    line: int
    prefix: str
    kind: Kind
    pattern: str
    suffix: str  # as written between prefix and colon: "-NEXT", "-COUNT-3", "{LITERAL}" or ""
    column: int  # where the prefix starts; before it stands the comment marker, or code

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return pieces(self.pattern, self.suffix.endswith("{LITERAL}"))

    @property
    def repeats(self) -> int:
        """The 3 of -COUNT-3; 1 for every other kind."""
        if self.kind is not Kind.COUNT:
            return 1
        return max(int(self.suffix.removesuffix("{LITERAL}").rpartition("-")[2][:6]), 1)

    def __str__(self) -> str:
        return f"{self.prefix}{self.suffix}: {' '.join(self.pattern.split())}".rstrip()


def read_directives(lines: Sequence[str], prefixes: Collection[str]) -> tuple[Directive, ...]:
    if not prefixes:
        return ()
    names = "|".join(map(re.escape, sorted({*prefixes, *_COMMENT_PREFIXES}, key=len)[::-1]))
    # `CHECK:`, `CHECK-NEXT:`, `CHECK-COUNT-3{LITERAL}:`, but not `MY-CHECK:`
    search = re.compile(
        rf"(?<![\w-])({names})((?:-(NEXT|SAME|NOT|DAG|LABEL|EMPTY)|-(COUNT)-\d++)?"
        r"(?:\{LITERAL\})?):"
    ).search
    found = []
    # Nearly all check lines start in one of a few ways, such as `; CHECK-NEXT`.
    starts: dict[str, tuple[str, Kind, str, int]] = {}
    for number, line in enumerate(lines, 1):
        start, colon, pattern = line.partition(":")
        if not colon:
            continue
        if known := starts.get(start):
            prefix, kind, suffix, column = known
        elif (match := search(line)) and match[1] in prefixes:
            prefix, suffix, column = match[1], match[2], match.start()
            kind, pattern = _KINDS[match[3] or match[4] or "PLAIN"], line[match.end() :]
            if match.end() == len(start) + 1:
                starts[start] = prefix, kind, suffix, column
        else:
            continue
        found.append(Directive(number, prefix, kind, pattern.strip(), suffix, column))
    return tuple(found)


def checked_lines(directives: Iterable[Directive]) -> list[Line]:
    """The lines of output that these directives spell out: a -SAME joins the line before it.

    A -NOT, -DAG or -COUNT stands for no one line, and is marked: `(NOT) call`.
    """
    lines: list[Line] = []
    plain, following, label, empty = Kind.PLAIN, Kind.NEXT, Kind.LABEL, Kind.EMPTY
    for number, _, kind, pattern, suffix, _ in directives:
        if kind is following or kind is plain or kind is label or kind is empty:
            lines.append(Line(number, pattern))
        elif kind is Kind.SAME and lines:
            lines[-1] = Line(lines[-1].number, f"{lines[-1].text} {pattern}")
        else:
            lines.append(Line(number, f"({suffix[1:]}) {pattern}"))
    return lines
