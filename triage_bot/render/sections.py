"""The comment's section for each group of tests, at a chosen level of detail."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from triage_bot.model import Cause, FailingTest, Triage
from triage_bot.render import groups
from triage_bot.render.groups import Group, count
from triage_bot.render.markdown import code, details, fence, prose, table

_OPEN_ROWS = 12  # a longer section is folded, to keep the comment short
_WIDTH = 200


@dataclass(frozen=True)
class Detail:
    rows: int  # in a section
    names: int  # in a row
    checks: int  # of a test


@dataclass(frozen=True)
class Sections:
    triage: Triage
    detail: Detail

    @cached_property
    def _short(self) -> dict[str, str]:
        return groups.short_names(self.triage.tests)

    def render(self, group: Group, tests: list[FailingTest]) -> str:
        title = f"{group.happened} ({len(tests):,})"
        folded = group in (*groups.PATCHED, *groups.EXCUSED, Group.NOT_REPRODUCED)
        causes = groups.by_cause(self.triage, tests)
        rows = len(causes)
        if group is Group.CRASH:
            body = self._crashes(causes)
        elif group in (Group.CHANGED, Group.MECHANICAL, Group.UNTRIED):
            body = self._changes(causes, examples=group is Group.CHANGED)
        elif group in (Group.TOOL_ERROR, Group.BAD_CHECK, Group.UNKNOWN):
            body = self._errors(causes)
        else:
            body, rows = self._each(tests), len(tests)
        if folded or rows > _OPEN_ROWS:
            section = details(f"<b>{title}</b>", body)
        else:
            section = f"### {title}\n\n{body}"
        if group in (Group.UNTRIED, Group.UNREPAIRED) and any(test.checks for test in tests):
            section += f"\n\n{self._differences(tests)}"
        return section

    def _names(self, tests: Sequence[FailingTest], *, growth: bool = False) -> str:
        shown = []
        for test in tests[: self.detail.names]:
            counts = test.fix.instructions
            grew = growth and counts and counts.after > counts.before
            suffix = f" (**{counts.before:,} → {counts.after:,}**)" if counts and grew else ""
            shown.append(code(self._short[test.name], 120) + suffix)
        rest = len(tests) - len(shown)
        return ", ".join(shown) + (f" and {rest:,} more" if rest else "")

    def _rest(self, rows: Sequence[Sequence[FailingTest]]) -> str:
        """The tests of the rows that are left out."""
        tests = [test for row in rows[self.detail.rows :] for test in row]
        return f"\n\nAlso: {self._names(tests)}" if tests else ""

    def _title(self, cause: Cause) -> str:
        files = ", ".join(code(file) for file in cause.files[:2])
        title = cause.title.removeprefix("Tool error: ").removeprefix("Crash: ")  # as headed
        return prose(title, _WIDTH) + (f" (see {files})" if files else "")

    def _crashes(self, causes: list[tuple[Cause, list[FailingTest]]]) -> str:
        parts = []
        for cause, tests in causes[: self.detail.rows]:
            parts.append(f"{self._title(cause)} ({self._names(tests)})")
            if command := cause.command or tests[0].reproduce:
                parts.append(fence(command[:1000], "sh"))
        return "\n\n".join(parts) + self._rest([tests for _, tests in causes])

    def _errors(self, causes: list[tuple[Cause, list[FailingTest]]]) -> str:
        shown = causes[: self.detail.rows]
        rows = [[self._title(cause), self._names(tests)] for cause, tests in shown]
        text = table("| Error | Tests |\n|---|---|", rows) + self._rest([t for _, t in causes])
        commands = [(cause.command or tests[0].reproduce or "")[:1000] for cause, tests in shown]
        if any(commands):
            listing = fence("\n".join(filter(None, commands)), "sh")
            text += f"\n\n{details('Commands that reproduce these', listing)}"
        return text

    def _changes(self, causes: list[tuple[Cause, list[FailingTest]]], *, examples: bool) -> str:
        shown = causes[: self.detail.rows]
        rows = [
            [f"{len(tests):,}", self._title(cause), self._names(tests, growth=True)]
            for cause, tests in shown
        ]
        text = table("| Tests | Change | Files |\n|--:|---|---|", rows)
        text += self._rest([tests for _, tests in causes])
        if any("(**" in row[2] for row in rows):
            text += "\n\nBold: the changed functions get longer, in instructions."
        samples = [
            "\n".join(line[:_WIDTH] for line in [cause.title, *cause.example.split("\n")[:8]])
            for cause, _ in shown[:_OPEN_ROWS]
            if cause.example
        ]
        if examples and samples and self.detail.checks:
            text += "\n\nExamples:\n\n" + fence("\n\n".join(samples), "text")
        tests = [test for _, tests in causes for test in tests]
        if churned := [test for test in tests if test.fix.base_churn]:
            lines = count(sum(test.fix.base_churn for test in churned), "line")
            text += (
                f"\n\nNot from this change: with the base build the scripts also rewrite {lines}"
                f" in {self._names(churned)}."
            )
        return text + self._notes([test for test in tests if not test.fix.diff])

    def _notes(self, tests: list[FailingTest]) -> str:
        """For tests with no fix: why not, and what the log alone suggests."""
        notes: dict[str, list[FailingTest]] = {}
        for test in tests:
            for note in (*(f"More than renumbering: {h}" for h in test.hints), *test.fix.reasons):
                notes.setdefault(note, []).append(test)
        return "".join(
            f"\n\n{prose(note[0].upper() + note[1:])}: {self._names(noted)}"
            for note, noted in list(notes.items())[: self.detail.rows]
            if note
        )

    def _each(self, tests: list[FailingTest]) -> str:
        rows: dict[str, list[FailingTest]] = {}
        for test in tests:
            said = (test.origin_evidence,) if test.excused else test.fix.reasons or (test.message,)
            why = "; ".join(prose(text) for text in said[:3] if text)
            rows.setdefault(why or "hand-written checks", []).append(test)
        shown = [[self._names(same), why] for why, same in list(rows.items())[: self.detail.rows]]
        return table("| Test | Evidence |\n|---|---|", shown) + self._rest(list(rows.values()))

    def _differences(self, tests: list[FailingTest]) -> str:
        lines = []
        for test in tests[: self.detail.rows]:
            # Where a repair was tried, its reason already says where to look.
            checks = test.checks[: 1 if test.fix.reasons else self.detail.checks or 1]
            lines += ["", test.path or test.name]
            lines += [f"  {line}" for check in checks for line in groups.difference(check)]
            if rest := len(test.checks) - len(checks):
                lines.append(f"  and {count(rest, 'more error')}")
        return details(
            "First differing lines (not verified)",
            "FileCheck reports one error per block, so these are no complete fix.\n\n"
            + fence("\n".join(line[:_WIDTH] for line in lines[1:]), "text"),
        )
