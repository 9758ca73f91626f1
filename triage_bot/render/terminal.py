"""A triage for a terminal. It ends with what needs the reader, and the next command."""

import shlex
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property

from triage_bot.records.triage import Compiler, FailingTest, Triage
from triage_bot.render import evidence, overview
from triage_bot.render.commands import update_commands, with_build
from triage_bot.render.groups import (
    EXCUSED,
    PATCHED,
    TO_DECIDE,
    TOOL_FAILURES,
    CauseTests,
    Group,
    Groups,
    by_cause,
    count,
    in_reading_order,
    short_names,
    tests_in,
)
from triage_bot.render.terminal_lines import (
    command,
    diff_lines,
    heading,
    line,
    paragraphs,
    where_to_run,
    wrapped,
)
from triage_bot.render.text import pasteable, printable, some_of

_CHECKS_SHOWN = 3
_EDITS_SHOWN = 5
_NAMED_AT_THE_END = 3


@dataclass(frozen=True)
class LastTriage:
    """What `show` and `apply` will find. It may hold more tests than have run just now."""

    triage: Triage
    applied: frozenset[str] = frozenset()  # the paths of the tests whose fix is in the work tree
    can_undo: bool = False  # `apply --undo` would take back those fixes, and no earlier ones


def render_terminal(
    triage: Triage,
    *,
    build: str = "build",
    ran_with: str | None = None,
    saved: LastTriage | None = None,
    root: str | None = None,
) -> str:
    """`build` is the one for commands to use, and `ran_with` the one that ran the tests.

    `root` is the checkout, for a reader who is in another folder.
    """
    report = _Report(
        triage, in_reading_order(triage), build, saved.applied if saved else frozenset()
    )
    blocks = [report.head(ran_with), *report.sections(), report.edits(), report.regenerate()]
    if not report.groups.keys().isdisjoint((Group.WRONG, Group.WRONG_BEFORE, *TOOL_FAILURES)):
        blocks.append(where_to_run(root))
    blocks += [report.caveats(), report.what_to_do()]
    if saved:
        blocks.append(_next_commands(saved, len(saved.triage.tests) - len(triage.tests)))
    return paragraphs(blocks)


def colour_of(group: Group) -> str | None:
    return "green" if group in PATCHED else None if group in EXCUSED else "red"


def title_line(part: CauseTests) -> str:
    """The number is the one that `show` and `apply --only` take."""
    number = f"[{part.number}] " if part.number else ""
    return f"{number}{evidence.title(part)} ({count(len(part.tests), 'test')})"


@dataclass(frozen=True)
class _Report:
    triage: Triage
    groups: Groups
    build: str
    applied: frozenset[str]

    @cached_property
    def _short(self) -> dict[str, str]:
        return short_names(self.triage.tests)

    def head(self, ran_with: str | None) -> Iterator[str]:
        yield heading(overview.headline(self.triage))
        yield from wrapped(" ".join(overview.footnote(self.triage)))
        if ran_with:
            yield line(f"Build: {ran_with}", whole=True)
        for error in self.triage.build_errors:
            yield from ["", line(f"Build error: {error.target}", colour="red")]
            yield from (line(text, 2) for text in error.message.split("\n"))

    def sections(self) -> Iterator[list[str]]:
        for group, tests in self.groups.items():
            lines = [heading(f"{group.happened} ({len(tests):,})", colour_of(group))]
            said = evidence.shared_reasons(tests)
            lines += [line(text, 2, "yellow", whole=True) for text in said.values()]
            for part in by_cause(self.triage, tests):
                lines += self._cause(part, group, said)
            yield lines

    def _cause(self, part: CauseTests, group: Group, said: Container[str]) -> Iterator[str]:
        title = line(title_line(part), 2, "cyan")
        if group in PATCHED:
            short = [self._short[test.name] for test in part.tests]
            if len(short) <= 2:
                yield f"{title}: {line(', '.join(short))}"
            else:
                yield from [title, *wrapped(", ".join(short), 6)]
            return
        yield title
        for test in part.tests:
            yield from self._test(test, group, said)
        if part.cause.command and group in TOOL_FAILURES:
            yield command(part.cause.command, self.build, 4)
        if part.cause.reduced and group is Group.CRASH:
            length = count(part.cause.reduced.text.strip("\n").count("\n") + 1, "line")
            yield line(f"Reduced to {length}: triage-bot show {part.number}", 4)

    def _test(self, test: FailingTest, group: Group, said: Container[str]) -> Iterator[str]:
        platforms = f" [{', '.join(test.platforms)}]" if test.platforms else ""
        yield line(test.name + platforms, 4)
        wrong = group in (Group.WRONG, Group.WRONG_BEFORE)
        reasons = [reason for reason in evidence.reasons(test) if reason not in said]
        yield from (line(reason, 6, "yellow", whole=True) for reason in reasons)
        if group in EXCUSED:
            return
        if wrong and (again := evidence.see_again(test)):
            yield command(again, self.build, 6)
        if not wrong:
            yield from (line(note, 6) for note in evidence.notes(test))
        if group in (Group.UNTRIED, Group.UNREPAIRED, Group.ERROR, Group.BAD_CHECK):
            # Where a repair was tried, its reason already says where to look.
            checks = test.checks[: 1 if test.fix.reasons else _CHECKS_SHOWN]
            for check in checks:
                yield from diff_lines("\n".join(evidence.difference(check)), 6)
            if rest := len(test.checks) - len(checks):
                yield line(f"and {count(rest, 'more error')}", 6)

    def edits(self) -> Iterator[str]:
        if edits := self.triage.edits:
            yield heading(f"Repeated edits ({len(edits):,})")
            yield from (
                line(f"{e.title}: {overview.edit_extent(e)}", 2) for e in edits[:_EDITS_SHOWN]
            )

    def regenerate(self) -> Iterator[str]:
        if commands := update_commands(self.groups.get(Group.UNTRIED, ())):
            yield heading("To regenerate, from the repository's root:")
        for start, paths in commands:
            yield printable(" \\\n    ".join([f"  {with_build(start, self.build)}", *paths]))

    def caveats(self) -> Iterator[str]:
        yield from (line(note, whole=True) for note in overview.caveats(self.triage))
        if Group.UNTRIED in self.groups and self.triage.compiler is Compiler.NONE:
            yield "FileCheck reports one error per block, so the lines above are no complete fix."
            yield "Pass --build DIR for a patch that lit has passed."

    def what_to_do(self) -> Iterator[str]:
        if self.groups:
            yield heading(overview.headline(self.triage))
        for group, tests in self.groups.items():
            action = group.action[0].lower() + group.action[1:]
            colour = colour_of(group) if group.needs_author else None
            if done := sum(test.path in self.applied for test in tests):
                action = "applied" if done == len(tests) else f"{action} ({done:,} applied)"
            yield line(f"{len(tests):>5,}  {group.happened}: {action}", colour=colour)
            if group.needs_author:
                yield line(some_of([self._short[t.name] for t in tests], _NAMED_AT_THE_END), 9)


def _next_commands(saved: LastTriage, others: int) -> Iterator[str]:
    """`others` counts the tests that an earlier run left in the triage."""
    due = {
        group: left
        for group, tests in in_reading_order(saved.triage).items()
        if (left := [test for test in tests if test.path not in saved.applied])
    }
    steps = {}
    if others:
        steps["show"] = f"the whole triage, with {count(others, 'test')} from earlier runs"
    if urgent := next((group for group in due if group.needs_author), None):
        steps[f"show {urgent.word}"] = "evidence and diffs; also by test or [cause]"
    for group in (*TO_DECIDE, Group.UNCHECKED, Group.HAND_EDITED):
        if group in due:
            steps.setdefault(f"show {group.word}", "diffs to read")
    if undecided := tests_in(due, *TO_DECIDE):
        short = short_names(saved.triage.tests)[undecided[0].name]
        test = pasteable(shlex.quote(short)) or "TEST"
        steps[f"apply --only {test}"] = "take one, if it is intended"
    if patched := tests_in(due, *PATCHED):
        steps["apply"] = f"apply the patch to {count(len(patched), 'test')}"
    if saved.can_undo:
        steps["apply --undo"] = "take the last apply back"
    if steps:
        yield heading("Next")
    width = min(24, max(map(len, steps), default=0))
    for step, effect in steps.items():
        yield line(f"triage-bot {step:{width}}  # {effect}", 2, whole=True)
