"""The comment's section for each group of tests, at a chosen level of detail."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from triage_bot.records.triage import FailingTest, Triage
from triage_bot.render import behaviour, evidence, overview
from triage_bot.render.addresses import address_of_cause, address_of_test
from triage_bot.render.commands import reproducer
from triage_bot.render.comment_examples import SEE_AGAIN, folded_source, labelled
from triage_bot.render.excerpts import excerpt
from triage_bot.render.groups import (
    PATCHED,
    TO_DECIDE,
    TOOL_FAILURES,
    CauseTests,
    Group,
    by_cause,
    count,
    differs,
    short_names,
)
from triage_bot.render.markdown import (
    and_more,
    code,
    details,
    excerpt_fence,
    fence,
    link,
    prose,
    shell_block,
    table,
    visible_words,
)
from triage_bot.render.text import clipped, listed, some_of

_BY_TEST = "| Test | Evidence |\n|---|---|"
_OPEN_ROWS = 5  # most of a longer table is folded
_ROWS_ABOVE_A_FOLD = 3
_OPEN_NAMES = 6
_EXCERPT_LINES = 6
_FOLDED_EXCERPTS = 10
_WIDTH = 200
_EVIDENCE_WIDTH = 420  # for all of a test's reasons together
_COUNTEREXAMPLE_WIDTH = 1200
_REPRODUCER_WIDTH = 4000


@dataclass(frozen=True)
class Detail:
    featured: int  # tests or causes that get a paragraph and a code block of their own
    rows: int  # in a table
    names: int  # in a row


@dataclass(frozen=True)
class Section:
    title: str
    may_open: bool = True
    shown: list[str] = field(default_factory=list)  # paragraphs
    more: list[tuple[str, str]] = field(default_factory=list)  # each folded under its summary

    @property
    def words(self) -> int:
        return visible_words(*self.shown, *(summary for summary, _ in self.more))

    def opened(self) -> str:
        folded = [details(summary, text) for summary, text in self.more if text]
        return "\n\n".join(filter(None, [f"### {self.title}", *self.shown, *folded]))

    def folded(self) -> str:
        parts = [*self.shown, *(text for _, text in self.more)]
        return details(f"<b>{self.title}</b>", "\n\n".join(filter(None, parts)))


@dataclass(frozen=True)
class Sections:
    triage: Triage
    detail: Detail
    page_url: str | None

    @cached_property
    def _short(self) -> dict[str, str]:
        return short_names(self.triage.tests)

    def of(self, group: Group, tests: list[FailingTest]) -> Section:
        section = Section(
            f"{group.happened} ({len(tests):,})", group.needs_author or group is Group.UNCHECKED
        )
        parts = by_cause(self.triage, tests)
        if group is Group.WRONG:
            self._wrong(section, tests)
        elif group is Group.CRASH:
            self._crashes(section, parts)
        elif group in TO_DECIDE:
            self._to_decide(section, tests)
        elif group is Group.UNCHECKED:
            self._unchecked(section, tests)
        elif group in (*TOOL_FAILURES, Group.UNTRIED, Group.CHECKED, Group.MECHANICAL):
            self._causes(section, parts)
        else:
            self._add_table(section, _BY_TEST, *self._evidence_rows(tests))
        if group in TOOL_FAILURES and group is not Group.CRASH:
            self._commands(section, [p.cause.command or p.tests[0].reproduce for p in parts])
        if group in (Group.UNTRIED, Group.UNREPAIRED, Group.ERROR):
            self._differences(section, tests)
        section.shown.extend(self._notes(group, tests))
        return section

    def repeated_edits(self) -> Section | None:
        edits = self.triage.edits
        if not edits or not self.detail.rows:
            return None
        section = Section(f"Repeated edits, left out of the excerpts ({len(edits):,})")
        top = edits[: self.detail.featured or 1]
        section.shown.append(
            "\n".join(f"- {overview.edit_extent(e)}: {prose(e.title, _WIDTH)}" for e in top)
            + and_more(len(edits), len(top), "edit")
        )
        examples = [
            _clipped_lines(
                f"@@ {edit.title}: {overview.edit_extent(edit)} @@\n{edit.example or ''}"
            )
            for edit in edits[: min(self.detail.rows, 8)]
        ]
        more = and_more(len(edits), len(examples), "edit")
        section.more.append(("Examples", excerpt_fence("\n".join(examples)) + more))
        return section

    def _wrong(self, section: Section, tests: list[FailingTest]) -> None:
        featured = self.detail.featured or 1
        for test in tests[:featured]:
            section.shown.append(f"{self._names([test])}, {self._evidence(test)}")
            if lines := excerpt(test.fix, _EXCERPT_LINES):
                section.shown.append(excerpt_fence(lines))
            section.shown.extend(_source_and_command(test))
        if rest := tests[featured:]:
            section.shown.append(f"Wrong code also in {self._names(rest, 2 * _OPEN_NAMES)}")
            section.more.append(("Their counterexamples", self._evidence_table(rest)))
            self._commands(section, [evidence.see_again(test) for test in rest])

    def _crashes(self, section: Section, parts: list[CauseTests]) -> None:
        for part in parts[: self.detail.featured]:
            names = self._names(part.tests, _OPEN_NAMES)
            section.shown.append(f"Cause {self._number(part)}: {self._title(part)}. In {names}.")
            command = part.cause.command or part.tests[0].reproduce
            section.shown.append(labelled(SEE_AGAIN, [command]))
        if rest := parts[self.detail.featured :]:
            self._causes(section, rest)
            self._commands(section, [p.cause.command or p.tests[0].reproduce for p in rest])
        for part in parts[: self.detail.rows]:
            reduced = part.cause.reduced and reproducer(part.cause.reduced)
            if reduced and len(reduced) <= _REPRODUCER_WIDTH:
                summary = f"Cause {part.number} reduced, for a bug report"
                section.shown.append(details(summary, fence(reduced, "sh")))

    def _to_decide(self, section: Section, tests: list[FailingTest]) -> None:
        for test in tests[: self.detail.featured]:
            section.shown.append(f"{self._names([test])}: {self._evidence(test)}")
            if lines := excerpt(test.fix, _EXCERPT_LINES):
                section.shown.append(excerpt_fence(lines))
            if behaviour.wrong_before(test.fix.semantics):
                section.shown.extend(_source_and_command(test))
        if rest := tests[self.detail.featured :]:
            section.shown.append(f"Also: {self._names(rest, _OPEN_NAMES)}")
            if evidence_table := self._evidence_table(rest):
                excerpts = [
                    f"{self._names([test])}\n\n{excerpt_fence(lines)}"
                    for test in rest[: min(self.detail.rows, _FOLDED_EXCERPTS)]
                    if (lines := excerpt(test.fix, _EXCERPT_LINES))
                ]
                text = "\n\n".join([evidence_table, *excerpts])
                if excerpts and len(excerpts) < len(rest):
                    text += f"\n\nThose are excerpts of {len(excerpts):,} of the {len(rest):,}."
                section.shown.append(details("Their evidence", text))

    def _unchecked(self, section: Section, tests: list[FailingTest]) -> None:
        """What differs from the old code, the tests that grew most, and then all by cause."""
        differing = list(filter(differs, tests))
        featured = self.detail.featured or 1
        for test in differing[:featured]:
            function = behaviour.differing(test.fix.semantics)[0]
            said = prose(behaviour.counterexample(function), _COUNTEREXAMPLE_WIDTH)
            section.shown.extend([f"{self._names([test])}, {said}", *_source_and_command(test)])
        if rest := differing[featured:]:
            names = self._names(rest, _OPEN_NAMES)
            section.shown.append(f"Results differ from the old code's also in {names}")
        excerpts = (
            (test, lines)
            for test in sorted(tests, key=_growth, reverse=True)
            if not differs(test) and (lines := excerpt(test.fix, _EXCERPT_LINES - 2))
        )
        most = 1 if self.triage.edits else 2  # repeated edits are listed too, and say more
        for test, lines in islice(excerpts, min(self.detail.featured, most)):
            said = behaviour.why_unchecked(test.fix.semantics) or "".join(test.fix.reasons[:1])
            why = prose(said, _WIDTH) or "unchecked"
            section.shown.extend([f"{self._names([test])}: {why}", excerpt_fence(lines)])
        self._causes(section, by_cause(self.triage, tests), fold=bool(section.shown))

    def _causes(self, section: Section, parts: list[CauseTests], *, fold: bool = False) -> None:
        rows = [
            [self._number(part), self._title(part), self._names(part.tests)]
            for part in parts[: self.detail.rows]
        ]
        left = [test for part in parts[self.detail.rows :] for test in part.tests]
        header = "| Cause | What | Tests |\n|--:|---|---|"
        if fold:
            section.more.append((f"By cause ({len(parts):,})", self._table(header, rows, left)))
        else:
            self._add_table(section, header, rows, left)

    def _add_table(
        self, section: Section, header: str, rows: list[list[str]], left_out: list[FailingTest]
    ) -> None:
        if section.may_open and len(rows) > _OPEN_ROWS:
            section.shown.append(table(header, rows[:_ROWS_ABOVE_A_FOLD]))
            rest = self._table(header, rows[_ROWS_ABOVE_A_FOLD:], left_out)
            section.more.append(("The others", rest))
        else:
            section.shown.append(self._table(header, rows, left_out))

    def _evidence_table(self, tests: list[FailingTest]) -> str:
        return self._table(_BY_TEST, *self._evidence_rows(tests))

    def _evidence_rows(self, tests: list[FailingTest]) -> tuple[list[list[str]], list[FailingTest]]:
        """The rows, and the tests that get none. Tests with the same evidence share a row."""
        same: dict[str, list[FailingTest]] = {}
        for test in tests:
            same.setdefault(self._evidence(test), []).append(test)
        ordered = list(same.items())
        rows = [[self._names(alike), why] for why, alike in ordered[: self.detail.rows]]
        left = [test for _, alike in ordered[self.detail.rows :] for test in alike]
        return rows, left

    def _table(self, header: str, rows: list[list[str]], left_out: list[FailingTest]) -> str:
        if not rows:
            return ""
        return table(header, rows) + (f"\n\nAlso: {self._names(left_out)}" if left_out else "")

    def _commands(self, section: Section, commands: list[str | None]) -> None:
        if not self.page_url and (block := shell_block(commands[: self.detail.rows])):
            more = and_more(len(commands), self.detail.rows, "command")
            section.more.append(("Commands that show these again", block + more))

    def _differences(self, section: Section, tests: list[FailingTest]) -> None:
        blocks = []
        tests = [test for test in tests if test.checks]
        for test in tests[: self.detail.rows]:
            # Where a repair was tried, its reason already says where to look.
            checks = test.checks[: 1 if test.fix.reasons else self.detail.featured or 1]
            lines = [line for check in checks for line in evidence.difference(check)]
            if rest := len(test.checks) - len(checks):
                lines.append(f"and {count(rest, 'more error')}")
            blocks.append("\n  ".join([test.path or test.name, *(s[:_WIDTH] for s in lines)]))
        if blocks:
            warning = "FileCheck reports one error per block, so these are no complete fix."
            text = fence("\n\n".join(blocks), "text") + and_more(len(tests), len(blocks), "test")
            section.more.append(("First differing lines", f"{warning}\n\n{text}"))

    def _notes(self, group: Group, tests: list[FailingTest]) -> list[str]:
        """What a table by cause has no cell for. Tests with the same note share it."""
        noted: dict[str, list[FailingTest]] = {}
        for test in tests:
            said = evidence.elsewhere(test)
            if group is Group.UNTRIED:
                said += evidence.reasons(test)
            if group in PATCHED and (old := behaviour.wrong_before(test.fix.semantics)):
                said.append(behaviour.first_counterexample(old))
            if test.fix.base_churn:
                said.append("part of the diff is not from this change: the base build gives it too")
            for note in said:
                noted.setdefault(note, []).append(test)
        notes = [
            f"{self._names(alike, _OPEN_NAMES)}: {prose(note)}"
            for note, alike in list(noted.items())[: min(self.detail.rows, _OPEN_ROWS)]
        ]
        return [*notes, and_more(len(noted), len(notes), "note").strip()] if notes else []

    def _evidence(self, test: FailingTest) -> str:
        wrong = test.fix.miscompiled or behaviour.wrong_before(test.fix.semantics)
        reasons = evidence.reasons(test)
        said = reasons[:3] or [test.message or ""]
        more = f"; and {len(reasons) - 3:,} more" if reasons[3:] else ""
        width = _COUNTEREXAMPLE_WIDTH if wrong else _EVIDENCE_WIDTH // len(said)
        return "; ".join(prose(text, width) for text in said if text) + more or "–"

    def _title(self, part: CauseTests) -> str:
        text = prose(evidence.title(part), _WIDTH)
        reproduced_first = sorted(part.tests, key=lambda t: t.reproduce != part.cause.command)
        if site := next(filter(None, map(evidence.crash_site, reproduced_first)), None):
            text += f", {prose(site)}"
        return text + (f" (see {prose(listed(part.cause.files, 2))})" if part.cause.files else "")

    def _number(self, part: CauseTests) -> str:
        if part.number is None:
            return "–"
        return link(str(part.number), self._url(address_of_cause(part.number)))

    def _names(self, tests: Sequence[FailingTest], most: int | None = None) -> str:
        most = min(most or self.detail.names, self.detail.names) or 1
        return some_of([test.name for test in tests], most, self._name)

    def _name(self, name: str) -> str:
        return link(code(self._short[name], 120), self._url(address_of_test(name)))

    def _url(self, address: str) -> str | None:
        return self.page_url and self.page_url + address


def _source_and_command(test: FailingTest) -> list[str]:
    function = behaviour.with_counterexamples(test.fix.semantics)[0]
    return [folded_source(function), labelled(SEE_AGAIN, [evidence.see_again(test)])]


def _growth(test: FailingTest) -> int:
    counts = test.fix.instructions
    return counts.after - counts.before if counts else 0


def _clipped_lines(text: str) -> str:
    return "\n".join(clipped(line, _WIDTH) for line in text.rstrip("\n").split("\n")[:5])
