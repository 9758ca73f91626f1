"""Stage: gives prefixes of their own to RUN lines that share one and now disagree.

A script writes a function's checks under a prefix only if every RUN line with that prefix prints
the same. Where no prefix is left, it deletes the checks, often without a word.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from triage_bot.filecheck.patterns import matches_anything
from triage_bot.filecheck.prefix_lists import with_prefixes
from triage_bot.filecheck.testfile import UNUSED_NOTE, TestFile
from triage_bot.repair.case import Case, Context
from triage_bot.repair.prefix_names import name_prefixes
from triage_bot.repair.regenerate import regenerated

Group = Sequence[int]  # RUN lines that get one prefix, as indices into `TestFile.runs`


def add_prefixes(case: Case, context: Context) -> Case:
    """Leaves the case as it is, unless new prefixes bring every function's checks back."""
    if not case.scripts or not case.after:
        return case
    if not (alone := _left_out(case, case.after)):
        return case
    # The script knows best which outputs are equal, since it scrubs them first. So each of these
    # RUN lines gets a prefix, and those that end up with the same checks then share one.
    groups: list[Group] = [[index] for index in alone]
    tried = _regenerated_with(groups, case, context)
    if tried and tried.after and (fewer := _with_equal_checks(tried.after, alone)) != groups:
        tried = _regenerated_with(fewer, case, context) if fewer else None
    if not tried or not tried.after or (_left_out(case, tried.after) and not case.wants_checks):
        return case
    after = _without_unused_prefixes(tried.after, case.before)
    # The script alone would delete the checks, so there is no command to offer.
    return replace(tried, after=after).with_fix(command=None)


def _left_out(case: Case, after: TestFile) -> list[int]:
    """The RUN lines that have only shared prefixes, and do not check some function that is due."""
    before = case.before
    due = set(after.functions if case.wants_checks else ())
    users = Counter(prefix for run in after.runs for prefix in run.prefixes)
    return [
        index
        for index, (old, new) in enumerate(zip(before.runs, after.runs, strict=False))
        if len(new.calls) == 1
        and all(users[prefix] > 1 for prefix in new.prefixes)
        and (due | before.view(old.prefixes).keys()) - after.view(new.prefixes).keys() - {""}
    ]


def _regenerated_with(groups: Sequence[Group], case: Case, context: Context) -> Case | None:
    test: TestFile | None = case.before
    for group, name in zip(groups, name_prefixes(case.before, groups), strict=True):
        for run in (case.before.runs[index] for index in group):
            # Last in the list, since a script takes the first prefix that it can use.
            test = test and with_prefixes(test, run.line, (*run.prefixes, name))
    tried = test and regenerated(case, test, context)
    return tried if tried and not tried.ended else None


def _with_equal_checks(test: TestFile, indices: Sequence[int]) -> list[Group]:
    """By what stands under each one's last prefix. One that has nothing there is left out."""
    groups: dict[tuple[tuple[str, str], ...], list[int]] = {}
    for index in indices:
        prefix = test.runs[index].prefixes[-1]
        checks = (d for d in test.directives if d.prefix == prefix)
        key = tuple((d.suffix, d.pattern) for d in checks if not matches_anything(d.pattern))
        groups.setdefault(key, []).append(index)
    return [group for key, group in groups.items() if key]


def _without_unused_prefixes(test: TestFile, before: TestFile) -> TestFile:
    """Takes out the prefixes that no function uses any more, and the `{{.*}}` that each got."""
    new = {prefix for run in before.runs for prefix in run.prefixes if not before.directives}
    unused = (_used(before) | new) - _used(test)
    trimmed: TestFile | None = test
    for run in test.runs:
        if not unused.isdisjoint(run.prefixes):
            kept = [prefix for prefix in run.prefixes if prefix not in unused]
            trimmed = with_prefixes(trimmed, run.line, kept) if trimmed and kept else None
    if not trimmed or not unused:
        return test
    gone = {d.line for d in test.directives if d.prefix in unused}
    note = next((n for n, line in enumerate(test.lines, 1) if UNUSED_NOTE in line), None)
    if note and all(d.line in gone for d in test.directives if d.line > note):
        gone.add(note)
    return TestFile("\n".join(line for n, line in enumerate(trimmed.lines, 1) if n not in gone))


def _used(test: TestFile) -> set[str]:
    return {d.prefix for d in test.directives if not matches_anything(d.pattern)}
