"""`triage-bot show WHAT`: chosen tests, with all their evidence and their whole diffs."""

from collections.abc import Iterator, Sequence

from triage_bot.records.triage import FailingTest, Triage
from triage_bot.render import evidence
from triage_bot.render.commands import reproducer, with_build
from triage_bot.render.groups import CauseTests, by_cause, group_of
from triage_bot.render.terminal import colour_of, title_line
from triage_bot.render.terminal_lines import command, diff_lines, heading, line, where_to_run
from triage_bot.render.text import listed, printable


def render_tests(
    triage: Triage, tests: Sequence[FailingTest], *, build: str = "build", root: str | None = None
) -> str:
    blocks = [where_to_run(root)] if root and any(map(evidence.commands, tests)) else []
    for part in by_cause(triage, tests):
        blocks += [_cause(part, build), *(_test(test, build) for test in part.tests)]
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _cause(part: CauseTests, build: str) -> Iterator[str]:
    yield line(title_line(part), colour="cyan", whole=True)
    if part.cause.files:
        yield line(f"may come from {listed(part.cause.files, 10)}", 2, whole=True)
    if reduced := part.cause.reduced and reproducer(part.cause.reduced):
        yield line("Reduced, for a bug report:", 2)
        # Not indented: the shell ends the input only at an `EOF` that starts its line.
        first, newline, rest = reduced.partition("\n")
        yield printable(with_build(first, build) + newline + rest)


def _test(test: FailingTest, build: str) -> Iterator[str]:
    group, fix = group_of(test), test.fix
    platforms = f" [{', '.join(test.platforms)}]" if test.platforms else ""
    yield heading(test.name + platforms)
    yield line(f"{group.happened}. {group.action}.", 2, colour_of(group))
    yield from (line(text, 2, whole=True) for text in evidence.in_full(test))
    yield from (line(text, 4, whole=True) for text in (test.message or "").splitlines())
    if not fix.diff:
        for check in test.checks:
            yield from diff_lines("\n".join(evidence.difference(check)), 4, whole=True)
    yield from (line(f"did not run: {run}", 2) for run in fix.not_run)
    for label, text in evidence.commands(test).items():
        yield from [line(f"{label}:", 2), command(text, build, 4)]
    if fix.diff:
        yield from ["", *diff_lines(fix.diff, whole=True)]
