"""`show --function`: a test, with only what concerns one of its functions."""

from dataclasses import replace

from triage_bot.filecheck.testfile import TestFile
from triage_bot.records.triage import FailingTest
from triage_bot.render.excerpts import Hunk, read_hunks


def only_function(
    test: FailingTest, name: str, file: TestFile | None, *, applied: bool
) -> FailingTest | None:
    """None if the function neither changes nor fails. `file` is the work tree's."""
    fix = test.fix
    checks = tuple(check for check in test.checks if check.function == name)
    results = tuple(f for f in fix.semantics.functions if f.name == name) if fix.semantics else ()
    folded = [hunk for hunk in read_hunks(fix.hunks) if hunk.function == name]
    # git's headers do not name the function that a hunk is in.
    own = _lines_of(name, file) if file and name in file.text else set()
    whole = [h for h in read_hunks(fix.diff) if _changes(h, own, applied=applied)]
    crashes = test.crash and test.crash.function == name
    if not (checks or results or folded or whole or crashes):
        return None
    fix = replace(
        fix,
        diff="".join(hunk.text for hunk in whole) or fix.diff,
        hunks=None if fix.hunks is None else "".join(hunk.text for hunk in folded),
        semantics=fix.semantics and replace(fix.semantics, functions=results),
    )
    return replace(test, checks=checks, fix=fix)


def _lines_of(name: str, file: TestFile) -> set[int]:
    checks = (check for run in file.runs for check in file.view(run.prefixes).get(name, ()))
    return {check.line for check in checks} | {n for n, _ in file.functions.get(name, ())}


def _changes(hunk: Hunk, own: set[int], *, applied: bool) -> bool:
    """Whether it changes one of these lines of the work tree's file, or adds to them."""
    number, absent = (hunk.start, "-") if applied else (hunk.old_start, "+")
    for line in hunk.lines:
        if line[:1] in "-+" and number in own:
            return True
        number += not line.startswith(absent)
    return False
