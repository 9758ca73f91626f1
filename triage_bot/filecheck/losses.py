"""What one RUN line no longer checks in each function."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from triage_bot.filecheck import edits
from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.edits import Difference
from triage_bot.filecheck.emitted import Emitted, Unjudged
from triage_bot.filecheck.inputs import InputChange
from triage_bot.filecheck.patterns import definitions_as_uses, has_blocks
from triage_bot.filecheck.relaxed import keeps_only_its_opcode
from triage_bot.filecheck.shapes import missing, positives, shape
from triage_bot.filecheck.testfile import View
from triage_bot.findings.coverage import Lost
from triage_bot.findings.finding import Finding
from triage_bot.parsers.records import Kind

# What a script checks outside functions: `attributes #[[ATTR0]] =`, `[[META1]] =`, `@g =`
_GLOBAL = re.compile(r'(attributes #|@|!|(?=\[\[))(\[\[\w++\]\]|"[^"]*+"|[\w.$-]++) =')


class _Edited(NamedTuple):
    name: str  # in the new file
    old: list[Directive]
    new: list[Directive]
    difference: Difference | None  # None when no check is left


class Losses:
    """Compares two views once, for all the RUN lines that have them."""

    def __init__(
        self, change: InputChange, old: View, new: View, assembly: bool, strict: bool
    ) -> None:
        self._change, self._old, self._new, self._assembly = change, old, new, assembly
        self._strict = strict
        self._certain: list[Finding] = []
        self._edited: list[_Edited] = []
        renamed = change.renamed(old, new)
        for name, was in old.items():
            now = new.get(renamed.get(name, name), [])
            if len(was) == len(now) and all(
                a.pattern == b.pattern and a.suffix == b.suffix
                for a, b in zip(was, now, strict=True)
            ):
                continue
            if name and not now and change.is_deleted(name):
                self._certain.append(Finding(Lost.FUNCTION, numbers=(was[0].line,), function=name))
            else:
                self._compare(name, renamed.get(name, name), was, now)

    def findings(self, run_line: int, outputs: Iterable[Emitted]) -> list[Finding]:
        """`outputs` are the RUN line's, one for each FileCheck call that is on record."""
        emitted = list(outputs) if self._edited else []
        found = list(self._certain)
        for function in self._edited:
            try:
                judged = [f for each in emitted for f in self._by_output(function, each)]
                found += judged if emitted else self._by_checks(function)
            except Unjudged:
                found += self._by_checks(function)
        return [replace(finding, run_line=run_line) for finding in found]

    def _compare(
        self, old_name: str, name: str, was: list[Directive], now: list[Directive]
    ) -> None:
        after = self._change.after
        scripted = bool(after.scripts) and any(d.kind is Kind.LABEL for d in now)
        self._certain += self._lost_negatives(old_name, name, was, now)
        if name and self._has_lost_all(was, now):
            self._edited.append(_Edited(name, was, now, None))
            return
        if scripted and not self._change.before.scripts and edits.is_spelled_out(now):
            return
        if scripted and self._change.before.scripts:
            difference = edits.by_script(was, now, after.complete, self._assembly)
        elif after.scripts and not scripted:
            difference = self._outside_functions(was, now)
        else:
            difference = edits.by_hand(was, now)
            dropped = self._not_moved(difference.dropped) + self._lost_labels(was, now)
            if not self._strict:
                folded = edits.folded(was, difference)
                dropped = [directive for directive in dropped if directive not in folded]
            difference = difference._replace(dropped=dropped)
        dropped = [d for d in difference.dropped if not self._change.is_edited(old_name, d)]
        difference = difference._replace(dropped=dropped)
        if any(difference):
            self._edited.append(_Edited(name, was, now, difference))

    def _has_lost_all(self, was: list[Directive], now: list[Directive]) -> bool:
        if any(positives([directive]) for directive in now):
            return False
        had = positives(was) or ([] if now else [d for d in was if d.kind is Kind.LABEL])
        return bool(had if self._change.after.scripts else self._not_moved(had))

    def _lost_labels(self, was: list[Directive], now: list[Directive]) -> list[Directive]:
        old, new = ([d for d in side if d.kind is Kind.LABEL] for side in (was, now))
        return missing(old, new) if len(new) < len(old) and self._has_fewer_labels else []

    @cached_property
    def _has_fewer_labels(self) -> bool:
        """A label that is only spelt otherwise can seem to name another function."""
        deleted = set(filter(self._change.is_deleted, self._old))
        old, new = (
            sum(d.kind is Kind.LABEL for f, ds in view.items() if f not in deleted for d in ds)
            for view in (self._old, self._new)
        )
        return new < old

    def _not_moved(self, directives: list[Directive]) -> list[Directive]:
        """When labels come or go, a check can pass to another function and stay where it is."""
        return [directive for directive in directives if shape(directive.pattern) in self._gone]

    @cached_property
    def _gone(self) -> set[str]:
        """The patterns that the view has fewer of, the checks of new functions aside."""
        before, after = self._change.before.functions, self._change.after.functions
        old = [directive for directives in self._old.values() for directive in directives]
        new = [d for f, ds in self._new.items() if f in before or f not in after for d in ds]
        return {shape(directive.pattern) for directive in missing(old, new)}

    def _outside_functions(self, was: list[Directive], now: list[Directive]) -> Difference:
        """A script's checks of globals come and go with the code. The rest are by hand."""
        after = self._change.after
        if after.written_by("update_mc_test_checks.py"):
            return Difference([], [], [], [])  # judged by instruction
        old, new = ({d: checked_global(d.pattern) for d in side} for side in (was, now))
        hand = [[d for d, subject in side.items() if not subject] for side in (old, new)]
        if hand[1] and after.written_by("update_mca_test_checks.py"):  # it writes no labels
            return edits.by_script(hand[0], hand[1], complete=False)
        difference = edits.by_hand(hand[0], positives(hand[1]))
        subjects, sorts = set(new.values()), {subject[0] for subject in new.values() if subject}
        gone = {d: subject for d, subject in old.items() if subject and subject not in subjects}
        text = ""
        if gone:
            text = "\n".join(d.pattern for directives in self._new.values() for d in directives)
        for directive, (sort, subject) in gone.items():
            if subject.startswith("[["):  # a variable, which is there for as long as it is used
                lost = f"{subject[:-2]}:" in text
            else:
                lost = sort not in sorts or bool(re.search(rf"{re.escape(sort + subject)}\b", text))
            (difference.dropped if lost else difference.doubtful).append(directive)
        return difference

    def _lost_negatives(
        self, old_name: str, name: str, was: list[Directive], now: list[Directive]
    ) -> Iterator[Finding]:
        old, new = ([d for d in side if d.kind is Kind.NOT] for side in (was, now))
        before, after = self._change.before, self._change.after
        gone = missing(old, new)
        for directive in gone if before.scripts else self._not_moved(gone):
            # Full checks of a function that was checked by hand rule out all other lines.
            spelled_out = after.complete and not before.scripts and name and positives(now)
            if spelled_out and (
                has_blocks(directive.pattern)
                or all(directive.pattern not in d.pattern for d in now)
            ):
                continue
            if len(new) >= len(old) and self._change.is_edited(old_name, directive):
                continue
            yield self._finding(Lost.NEGATIVE, name, now, directive, directive.pattern)

    def _by_checks(self, function: _Edited) -> Iterator[Finding]:
        name, old, new, difference = function
        if not difference:
            yield self._finding(Lost.ALL_CHECKS, name, new, old[0])
            return
        for directive in difference.dropped:
            yield self._finding(Lost.CHECK, name, new, directive, str(directive))
        yield from (_relaxed(name, *pair) for pair in difference.relaxed)

    def _by_output(self, function: _Edited, emitted: Emitted) -> Iterator[Finding]:
        name, old, new, difference = function
        if not difference:
            if any(map(emitted.reads, old)) and emitted.has_function(name, old):
                yield from self._by_checks(function)
            return
        deleted = [*filter(emitted.reads, (*difference.dropped, *difference.doubtful))]
        # A -NEXT has no choice of line, but a plain check can be pointed at another.
        swapped = [d for d, _ in difference.replaced if d.kind is Kind.PLAIN and emitted.reads(d)]
        if deleted or swapped:
            for directive, line in emitted.unchecked(name, old, deleted, swapped):
                yield self._finding(Lost.EMITTED, name, new, directive, str(directive), line)
        for was, now in difference.relaxed:
            if not emitted.reads(now):
                continue
            # A check may lose the words that its line has lost.
            if not (was and _is_shortened(was, now)) or emitted.still_matches(name, was, now):
                yield _relaxed(name, was, now)

    def _finding(
        self, kind: Lost, name: str, new: Sequence[Directive], old: Directive, *texts: str
    ) -> Finding:
        defined = self._change.after.functions.get(name) if name else None
        line = new[0].line if new and name else defined[0].number if defined else None
        return Finding(kind, texts, (old.line,), function=name or None, line=line)


def _is_shortened(old: Directive, new: Directive) -> bool:
    shorter = old.suffix == new.suffix and new.pattern in old.pattern
    return shorter and not keeps_only_its_opcode(old.pattern, new.pattern)


def _relaxed(name: str, old: Directive | None, new: Directive) -> Finding:
    texts, numbers = (str(old or ""), str(new)), (old.line,) if old else ()
    return Finding(Lost.RELAXED, texts, numbers, function=name or None, line=new.line)


def checked_global(pattern: str) -> tuple[str, str] | None:
    """The sort of global that a pattern checks, and its name."""
    match = _GLOBAL.match(definitions_as_uses(pattern))
    return (match[1], match[2]) if match else None
