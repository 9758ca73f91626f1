"""Stage: takes the committed text back, when the code that it was written for is back."""

from dataclasses import replace

from triage_bot.diagnosis.authoring import named_scripts
from triage_bot.filecheck.guard import objections
from triage_bot.filecheck.prefix_lists import without_prefixes
from triage_bot.filecheck.testfile import UNUSED_NOTE, TestFile
from triage_bot.records.triage import HAND_EDIT
from triage_bot.repair.case import Case, Context


def restore(case: Case, context: Context) -> Case:
    """Leaves the case as it is where that would undo the author's own work."""
    committed, now = case.committed, case.before
    if not committed or case.wants_checks:
        return case
    if now.scripts:  # the work tree may check functions that the committed test does not
        safe = same_but_for_checks(committed, now) and not objections(
            now, committed, case.run.outputs
        )
    else:
        safe = context.options.was_applied(case.path, committed, now)
    if not safe or not context.build.lit(case.path, committed.text).passed:
        return case
    by = tuple(script.name for script in named_scripts(now)) or (HAND_EDIT,)
    # A script would keep the earlier attempt's names and prefixes, so there is no command.
    return replace(case, after=committed, accepted=committed).with_fix(by=by, command=None)


def same_but_for_checks(one: TestFile, other: TestFile) -> bool:
    return _by_the_author(one) == _by_the_author(other)


def _by_the_author(test: TestFile) -> list[str]:
    """The lines that neither a script nor new prefixes change."""
    checks = {directive.line for directive in test.directives}
    lines = (line for number, line in enumerate(test.lines, 1) if number not in checks)
    return [without_prefixes(s) for s in lines if s.strip(";#/ \t\r") and UNUSED_NOTE not in s]
