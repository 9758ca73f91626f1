"""`triage-bot show WHAT`: chosen tests, with all their evidence and their diffs."""

from collections.abc import Iterator, Sequence, Set

from triage_bot.records.triage import FailingTest, Triage
from triage_bot.render import evidence
from triage_bot.render.commands import reproducer, with_build
from triage_bot.render.excerpts import ranked_hunks
from triage_bot.render.groups import CauseTests, by_cause, group_of, short_names
from triage_bot.render.terminal import colour_of, title_line
from triage_bot.render.terminal_diffs import Reading, folded_edits, hunk_lines, show_command
from triage_bot.render.terminal_lines import (
    command,
    diff_lines,
    heading,
    line,
    paragraphs,
    where_to_run,
)
from triage_bot.render.text import listed, printable


def render_tests(
    triage: Triage,
    tests: Sequence[FailingTest],
    reading: Reading = Reading(),
    *,
    build: str = "build",
    root: str | None = None,
    applied: Set[str] = frozenset(),
) -> str:
    """`applied` are the paths of the tests whose fix is in the work tree."""
    short, room = short_names(triage.tests), reading.room(sum(bool(t.fix.diff) for t in tests))
    blocks = [where_to_run(root)] if root and any(map(evidence.commands, tests)) else []
    for part in by_cause(triage, tests):
        blocks.append(_cause(part, build))
        for test in part.tests:
            blocks.append(_test(test, build, is_applied=test.path in applied))
            blocks.append(_diff(test, reading, room, short[test.name]))
    if not (reading.full or reading.function):
        blocks.append(folded_edits(triage.edits, {test.path for test in tests}))
    return paragraphs(blocks)


def _cause(part: CauseTests, build: str) -> Iterator[str]:
    yield line(title_line(part), colour="cyan", whole=True)
    if part.cause.files:
        yield line(f"may come from {listed(part.cause.files, 10)}", 2, whole=True)
    if reduced := part.cause.reduced and reproducer(part.cause.reduced):
        yield line("Reduced, for a bug report:", 2)
        # Not indented: the shell ends the input only at an `EOF` that starts its line.
        first, newline, rest = reduced.partition("\n")
        yield printable(with_build(first, build) + newline + rest)


def _test(test: FailingTest, build: str, *, is_applied: bool) -> Iterator[str]:
    group, fix = group_of(test), test.fix
    platforms = f" [{', '.join(test.platforms)}]" if test.platforms else ""
    yield heading(test.name + platforms)
    yield line(
        f"{group.happened}. {'Applied' if is_applied else group.action}.", 2, colour_of(group)
    )
    yield from (line(text, 2, whole=True) for text in evidence.in_full(test))
    yield from (line(text, 4, whole=True) for text in (test.message or "").splitlines())
    if not fix.diff:
        for check in test.checks:
            yield from diff_lines("\n".join(evidence.difference(check)), 4, whole=True)
    yield from (line(f"did not run: {run}", 2) for run in fix.not_run)
    for label, text in evidence.commands(test).items():
        yield from [line(f"{label}:", 2), command(text, build, 4)]


def _diff(test: FailingTest, reading: Reading, room: int | None, short: str) -> Iterator[str]:
    if not test.fix.diff:
        return
    if reading.full:
        yield from diff_lines(test.fix.diff, whole=True)
    elif hunks := ranked_hunks(test.fix):
        yield from hunk_lines(test.fixed_path or "", hunks, room, short)
    else:
        yield line("Nothing is left to read but names, order and repeated edits. For those:", 2)
        yield show_command(short, "--full")
