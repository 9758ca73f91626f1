"""Joins the edits that several FileCheck calls need of the lines that they share."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.finding import Finding
from triage_bot.findings.handwritten import Edited, NotEdited
from triage_bot.repair.handwritten.layout import Revision
from triage_bot.repair.handwritten.search import NoRepair


class Wish(NamedTuple):
    """What one call needs. It is empty for a call that passes."""

    run_line: int
    prefixes: tuple[str, ...]
    revision: Revision


def merged(test: TestFile, wishes: Sequence[Wish]) -> tuple[Revision, list[Finding]]:
    """Where calls disagree on a line, each gets its own, under a prefix that it already has."""
    revision: dict[int, Sequence[Directive]] = {}
    splits = []
    wanted = {line for wish in wishes for line in wish.revision}
    for old in (directive for directive in test.directives if directive.line in wanted):
        camps: dict[tuple[Directive, ...], list[Wish]] = {}
        for wish in (wish for wish in wishes if old.prefix in wish.prefixes):
            new = wish.revision.get(old.line, [old])
            camps.setdefault(tuple(_in_place_of(old, d, old.prefix) for d in new), []).append(wish)
        if len(camps) == 1:
            [revision[old.line]] = camps
            continue
        revision[old.line] = [
            _in_place_of(old, directive, prefix)
            for new, camp in camps.items()
            for prefix in (_own_prefixes(old, camp, wishes, test) if new else ())
            for directive in new
        ]
        prefixes = dict.fromkeys(directive.prefix for directive in revision[old.line])
        splits.append(Finding(Edited.SPLIT, (old.prefix, *prefixes), line=old.line))
    return revision, splits


def _in_place_of(old: Directive, new: Directive, prefix: str) -> Directive:
    return new._replace(line=old.line, column=old.column, prefix=prefix)


def _own_prefixes(
    old: Directive, camp: Sequence[Wish], everyone: Sequence[Wish], test: TestFile
) -> Iterator[str]:
    """Prefixes that each of these calls reads exactly one of, and that no other call reads."""
    ran = {wish.run_line for wish in everyone}
    foreign = {p for wish in everyone if wish not in camp for p in wish.prefixes}
    foreign.update(p for run in test.runs if run.line not in ran for p in run.prefixes)
    waiting = list(camp)
    while waiting:
        free = [prefix for prefix in waiting[0].prefixes if prefix not in foreign]
        if not free:
            raise NoRepair(NotEdited.CONFLICT, old, run_line=waiting[0].run_line)
        prefix = max(free, key=lambda each: sum(each in wish.prefixes for wish in waiting))
        foreign.update(p for wish in waiting if prefix in wish.prefixes for p in wish.prefixes)
        waiting = [wish for wish in waiting if prefix not in wish.prefixes]
        yield prefix
