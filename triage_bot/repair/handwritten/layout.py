"""Writes edited directives into the test, each like the line that it replaces or stands by."""

from collections.abc import Mapping, Sequence

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.testfile import MARKERS, TestFile
from triage_bot.findings.handwritten import NotEdited
from triage_bot.repair.handwritten.arrangement import Check
from triage_bot.repair.handwritten.report import unmoved
from triage_bot.repair.handwritten.search import NoRepair

# By line of the file, the directives that take its place.
Revision = Mapping[int, Sequence[Directive]]


def revision_of(old: Sequence[Directive], checks: Sequence[Check]) -> Revision:
    """An added or moved check goes before the next one that stays in place."""
    revision: dict[int, list[Directive]] = {directive.line: [] for directive in old}
    in_place = set(unmoved(checks))
    line, waiting = old[0].line, []
    for check in checks:
        waiting.append(check.new)
        if check.old and check in in_place:
            line = check.old.line
            revision[line], waiting = waiting, []
    revision[line] += waiting
    return revision


def revised(test: TestFile, revision: Revision) -> TestFile:
    directives = {directive.line: directive for directive in test.directives}
    lines: list[str] = []
    for number, line in enumerate(test.lines, 1):
        if number not in revision:
            # A paragraph of checks that is deleted takes one of its blank lines along.
            doubled = number - 1 in revision and lines and not (line + lines[-1]).strip()
            lines += [] if doubled else [line]
            continue
        old = directives[number]
        if len(revision[number]) != 1 and line[: old.column].strip(MARKERS):
            raise NoRepair(NotEdited.BESIDE_CODE, old)
        beside = (directives.get(number + step) for step in (-1, 1))
        aligned = any(
            other and other.suffix != old.suffix and _column(test, other) == _column(test, old)
            for other in beside
        )
        lines += [_like(line, old, new, aligned) for new in revision[number]]
    return TestFile("\n".join(lines))


def _column(test: TestFile, directive: Directive) -> int:
    return len(test.lines[directive.line - 1].rstrip()) - len(directive.pattern)


def _like(line: str, old: Directive, new: Directive, aligned: bool) -> str:
    lead = line[: old.column]
    label, new_label = f"{old.prefix}{old.suffix}:", f"{new.prefix}{new.suffix}:"
    rest = line[old.column + len(label) :]
    padding = rest[: len(rest) - len(rest.lstrip(" \t"))] if old.pattern else " "
    same = label == new_label and old.pattern
    tail = rest[len(rest.rstrip()) :] if same else "\r" * rest.endswith("\r")
    # Authors line up the patterns, by padding either before the prefix or after the colon.
    shorter = len(label) - len(new_label)
    if lead.strip() and lead.endswith("  "):
        lead = lead.rstrip(" ") + " " * max(len(lead) - len(lead.rstrip(" ")) + shorter, 1)
    elif aligned or "  " in padding:
        padding = " " * max(len(padding) + shorter, 1) if shorter else padding
    return lead + new_label + (padding + new.pattern if new.pattern else "") + tail
