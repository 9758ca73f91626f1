"""Joins the edits that several FileCheck calls need of the lines that they share."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.finding import Finding
from triage_bot.findings.handwritten import Edited, NotEdited
from triage_bot.repair.handwritten.layout import Revision
from triage_bot.repair.handwritten.search import NoRepair


class CallEdit(NamedTuple):
    """The edit that one FileCheck call needs. It is empty for a call that passes."""

    run_line: int
    prefixes: tuple[str, ...]
    lines: range  # of the test that it reads: all, or one part for split-file
    revision: Revision


def merged(test: TestFile, calls: Sequence[CallEdit]) -> tuple[Revision, list[Finding]]:
    """Where calls disagree on a line, each gets its own, under a prefix that it already has."""
    revision: dict[int, Sequence[Directive]] = {}
    splits = []
    wanted = {line for call in calls for line in call.revision}
    for old in (directive for directive in test.directives if directive.line in wanted):
        groups: dict[tuple[Directive, ...], list[CallEdit]] = {}
        for call in (
            call for call in calls if old.prefix in call.prefixes and old.line in call.lines
        ):
            new = call.revision.get(old.line, [old])
            groups.setdefault(tuple(_in_place_of(old, d, old.prefix) for d in new), []).append(call)
        if len(groups) == 1:
            [revision[old.line]] = groups
            continue
        revision[old.line] = [
            _in_place_of(old, directive, prefix)
            for new, group in groups.items()
            for prefix in (_own_prefixes(old, group, calls, test) if new else ())
            for directive in new
        ]
        prefixes = dict.fromkeys(directive.prefix for directive in revision[old.line])
        splits.append(Finding(Edited.SPLIT, (old.prefix, *prefixes), line=old.line))
    return revision, splits


def _in_place_of(old: Directive, new: Directive, prefix: str) -> Directive:
    return new._replace(line=old.line, column=old.column, prefix=prefix)


def _own_prefixes(
    old: Directive, group: Sequence[CallEdit], all_calls: Sequence[CallEdit], test: TestFile
) -> Iterator[str]:
    """Prefixes that each of these calls reads exactly one of, and that no other call reads."""
    ran = {call.run_line for call in all_calls}
    foreign = {p for call in all_calls if call not in group for p in call.prefixes}
    foreign.update(p for run in test.runs if run.line not in ran for p in run.prefixes)
    waiting = list(group)
    while waiting:
        free = [prefix for prefix in waiting[0].prefixes if prefix not in foreign]
        if not free:
            raise NoRepair(NotEdited.CONFLICT, old, run_line=waiting[0].run_line)
        prefix = max(free, key=lambda each: sum(each in call.prefixes for call in waiting))
        foreign.update(p for call in waiting if prefix in call.prefixes for p in call.prefixes)
        waiting = [call for call in waiting if prefix not in call.prefixes]
        yield prefix
