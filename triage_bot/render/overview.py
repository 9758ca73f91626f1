"""What the comment, the page and the terminal all say of a whole run.

Sentences are plain text, with quoted code in backticks.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath

from triage_bot.records.triage import Compiler, FixState, Gap, RepeatedEdit, Triage
from triage_bot.render import behaviour
from triage_bot.render.groups import EXCUSED, PATCHED, Group, count, grouped, short_names, tests_in
from triage_bot.render.sentences.handwritten import accept_command
from triage_bot.render.text import listed, quoted

_COMPILERS = {
    Compiler.NONE: "No compiler was at hand, so no fix was tried.",
    Compiler.LOCAL: "Checked with the given build.",
    Compiler.CI: "Checked in the pull request's CI job.",
    Compiler.OPERATOR: "Checked with the bot's own build of this pull request.",
}
_GAPS = {
    Gap.ERROR: "the bot failed on a part",
    Gap.TIME: "the time ran out",
    Gap.LIMIT: "a test is past a limit",
    Gap.UNREAD: "a test could not be read or run",
}


def incomplete(gaps: Iterable[Gap]) -> str:
    """incomplete, as the time ran out"""
    return f"incomplete, as {' and '.join(_GAPS[gap] for gap in gaps)}"


def headline(triage: Triage, *, may_fail_on_base: bool = False) -> str:
    """With `may_fail_on_base`, it lays nothing to the author."""
    title = _outcome(triage, may_fail_on_base)
    if may_fail_on_base:
        title += "; whether this change is the cause is not known"
    if triage.gaps:
        return f"{title} ({incomplete(triage.gaps)})"
    cut_short = triage.truncated and triage.failed
    return f"{title} (incomplete, as the report is cut short)" if cut_short else title


def _outcome(triage: Triage, may_fail_on_base: bool) -> str:
    if passing := [test for test in triage.tests if test.passes]:
        failing = tuple(test for test in triage.tests if not test.passes)
        new = sum(bool(test.fix.diff) for test in passing)
        said = [f"new checks for {count(new, 'passing test')}"] * bool(new)
        if rest := len(passing) - new:
            said.append(f"{count(rest, 'passing test')} could not be regenerated")
        return "; ".join([_outcome(replace(triage, tests=failing), may_fail_on_base), *said])
    failed = max(len(triage.tests), triage.totals.failed or 0)
    if not failed and triage.build_errors:
        return "The build failed"
    if not failed and triage.truncated and triage.gaps:
        return "Stopped before a failing test was found"
    if not failed and triage.truncated:
        return "The report is cut short, and no test fails in it"
    if not failed:
        return "No test fails"
    groups = grouped(triage)
    wrong, patched, excused = (
        len(tests_in(groups, *kind)) for kind in ([Group.WRONG], PATCHED, EXCUSED)
    )
    rest = failed - wrong - patched - excused
    parts = []
    if wrong:
        parts.append(f"the new code is wrong in {wrong:,}")
    if patched:
        parts.append(f"{patched:,} {'passes' if patched == 1 else 'pass'} lit with the patch")
    if rest and rest != failed and not may_fail_on_base:
        parts.append(f"{rest:,}{' more' if wrong else ''} {'needs' if rest == 1 else 'need'} you")
    if excused:
        parts.append(f"{excused:,} {'is' if excused == 1 else 'are'} not from this change")
    title = f"{count(failed, 'test')} {'fails' if failed == 1 else 'fail'}"
    return f"{title}: {('; ' if wrong else ', ').join(parts)}" if parts else title


def caveats(triage: Triage) -> list[str]:
    """What a reader must know before trusting the rest."""
    notes = []
    if (triage.totals.failed or 0) > len(triage.tests):
        notes.append(
            f"The report was cut short: it names {len(triage.tests):,} of "
            f"{triage.totals.failed:,} failing tests. The job's log or artifacts have them all."
        )
    elif triage.truncated:
        notes.append("The report was cut short, so more tests may fail.")
    if cut := sum(test.truncated for test in triage.tests):
        notes.append(f"The output of {count(cut, 'test')} was cut short.")
    if fixes := [test.fix for test in triage.tests if test.fix.state is FixState.VERIFIED]:
        notes.append(
            behaviour.tally(fix.semantics for fix in fixes)
            or "Passing lit does not show that the new code is right."
        )
        if triage.compiler is Compiler.CI:
            notes.append("The pull request's own CI job ran lit; the bot checked only the patch.")
    if prefixed := [test for test in triage.tests if test.fix.added_prefixes and test.fix.diff]:
        short = short_names(triage.tests)
        notes.append(
            "RUN lines that no longer agree get new check prefixes in "
            f"{listed([short[test.name] for test in prefixed], 4)}."
        )
    notes += _proposals(triage)
    if skipped := [test.fix for test in triage.tests if test.fix.not_run]:
        unmet = Counter(condition for fix in skipped for condition in fix.unmet_conditions)
        lead = "they" if len(unmet) == 1 else "such as those that"
        needs = f" ({lead} need {quoted(unmet.most_common(1)[0][0])})" if unmet else ""
        notes.append(f"In {count(len(skipped), 'test')}, some RUN lines did not run{needs}.")
    return notes


def _proposals(triage: Triage) -> list[str]:
    """Each rewrite that would mend several tests, once."""
    mended: dict[tuple[str, ...], list[str]] = {}
    short = short_names(triage.tests) if any(test.fix.accept for test in triage.tests) else {}
    for test in (test for test in triage.tests if test.fix.accept):
        mended.setdefault(test.fix.accept, []).append(short[test.name])
    return [
        f"If it is intended, {quoted(f'triage-bot {command}', len(command) + 11)} edits "
        f"{count(len(names), 'test')}: {listed(names, 4)}."
        for rewrites, names in sorted(mended.items(), key=lambda each: -len(each[1]))[:3]
        if len(names) > 1 and (command := accept_command(rewrites))
    ]


def edit_extent(edit: RepeatedEdit) -> str:
    return f"{count(edit.lines, 'line')} in {count(len(edit.tests), 'test')}"


def footnote(triage: Triage, commit: str | None = None) -> list[str]:
    """Where the tests are, how many passed, and what ran them."""
    platforms = sorted({platform for test in triage.tests for platform in test.platforms})
    where = [
        f" in {listed(folders, 3)}" if (folders := _folders(triage)) else "",
        f" on {listed(platforms, 4)}" if platforms else "",
        f" at {quoted(commit[:12])}" if commit else "",
    ]
    notes = [f"Tests{''.join(where)}."] if any(where) else []
    if triage.totals.passed:
        skipped = f", {triage.totals.skipped:,} skipped" if triage.totals.skipped else ""
        notes.append(f"{triage.totals.passed:,} passed{skipped}.")
    kinds = [f"{group.count:,} {directive(group.kind)}" for group in triage.by_kind if group.kind]
    if kinds:
        notes.append(f"FileCheck errors: {', '.join(kinds)}.")
    return [*notes, _COMPILERS[triage.compiler]] if triage.tests else notes


def directive(kind: str) -> str:
    return "CHECK" if kind == "PLAIN" else f"CHECK-{kind}"


def _folders(triage: Triage) -> list[str]:
    """Where the tests are, commonest first, without the folders inside those."""
    counts = Counter(PurePosixPath(test.path).parent for test in triage.tests if test.path)
    tops = (f for f, _ in counts.most_common() if not any(p in counts for p in f.parents))
    return [str(folder) for folder in tops if folder.name]
