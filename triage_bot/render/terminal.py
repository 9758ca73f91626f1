"""The report for a terminal. click drops the colours where there is none."""

from collections.abc import Iterator

from click import style

from triage_bot.model import Compiler, FailingTest, Triage
from triage_bot.render import groups
from triage_bot.render.groups import Group, count
from triage_bot.render.markdown import clipped, printable

_CHECKS_SHOWN = 3
_WIDTH = 160
_COLOURS = {"-": "red", "+": "green"}


def render_terminal(triage: Triage) -> str:
    grouped = groups.grouped(triage)
    lines = [style(groups.headline(triage, grouped), bold=True)]
    if triage.totals.passed is not None:
        lines.append(f"{triage.totals.passed:,} passed, {triage.totals.skipped or 0:,} skipped")
    if kinds := groups.kinds_line(triage):
        lines.append(f"FileCheck errors: {kinds}")
    for error in triage.build_errors:
        lines += ["", _line(f"Build error: {error.target}", colour="red")]
        lines += [_line(text, 2) for text in error.message.split("\n")]
    for group, tests in grouped.items():
        colour = "green" if group in groups.PATCHED else None if group in groups.EXCUSED else "red"
        lines += ["", style(f"{group.happened} ({len(tests):,})", fg=colour, bold=True)]
        for cause, members in groups.by_cause(triage, tests):
            lines.append(_line(f"{cause.title} ({count(len(members), 'test')})", 2, "cyan"))
            if cause.command:
                lines.append(printable(f"    $ {cause.command}"))
            elif cause.example and group is Group.CHANGED:
                lines += [_difference(text, 6) for text in cause.example.split("\n")]
            for test in members:
                lines += _test(test, group)
    if commands := groups.update_commands(grouped.get(Group.UNTRIED, ())):
        lines += ["", style("To regenerate, from the repository's root:", bold=True)]
        lines += [printable(" \\\n    ".join([f"  {start}", *paths])) for start, paths in commands]
    if grouped:
        lines += ["", style("What to do", bold=True)]
        lines += [f"{len(t):>6,}  {g.happened}: {g.action.lower()}" for g, t in grouped.items()]
    notes = groups.caveats(triage)
    if Group.UNTRIED in grouped and triage.compiler is Compiler.NONE:
        notes.append(
            "Not verified: FileCheck reports one error per block, so the lines above are no "
            "complete fix.\nPass --build DIR for a verified patch."
        )
    return "\n".join([*lines, *(["", *map(printable, notes)] if notes else [])]) + "\n"


def _line(text: str, indent: int = 0, colour: str | None = None) -> str:
    """Control characters in a log could rewrite the screen."""
    text = clipped(printable(text).replace("\n", " "), _WIDTH)
    return " " * indent + (style(text, fg=colour) if colour else text)


def _difference(text: str, indent: int) -> str:
    return _line(text, indent, _COLOURS.get(text[:1]))


def _test(test: FailingTest, group: Group) -> Iterator[str]:
    counts = test.fix.instructions
    suffix = f" [{', '.join(test.platforms)}]" if test.platforms else ""
    if counts and counts.before != counts.after:
        suffix += f" ({counts.before:,} → {counts.after:,} instructions)"
    if test.fix.base_churn:
        suffix += f" ({count(test.fix.base_churn, 'line')} also change at base)"
    yield _line(test.name + suffix, 4)
    if test.excused:
        yield _line(test.origin_evidence or "", 6)
        return
    if group not in (Group.MECHANICAL, Group.CHANGED):
        yield from (_line(reason, 6, "yellow") for reason in test.fix.reasons)
    if group in (Group.UNTRIED, Group.UNREPAIRED, Group.BAD_CHECK, Group.WITHHELD):
        yield from (_line(f"More than renumbering: {hint}", 6, "yellow") for hint in test.hints)
        for check in test.checks[:_CHECKS_SHOWN]:
            yield from (_difference(text, 6) for text in groups.difference(check))
        if len(test.checks) > _CHECKS_SHOWN:
            yield _line(f"and {count(len(test.checks) - _CHECKS_SHOWN, 'more error')}", 6)
