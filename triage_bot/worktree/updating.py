"""The last triage, after some of its tests have run again."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from triage_bot.parsers.records import Totals
from triage_bot.records.triage import Cause, RepeatedEdit, Triage
from triage_bot.worktree.blobs import is_outdated

_Titled = TypeVar("_Titled", Cause, RepeatedEdit)


def updated(last: Triage, new: Triage, paths: Sequence[str], checkout: Path) -> Triage:
    """`new` is of the tests and folders at `paths`.

    A folder that holds no test of the last triage is other work, and starts a new one.
    """
    folders = tuple(f"{path}/".removeprefix("./") for path in paths)
    rerun = {test.name for test in last.tests if f"{test.path}/".startswith(folders)}
    if not rerun and not all((checkout / path).is_file() for path in paths):
        return new
    again = {test.name for test in new.tests}
    # Where time ran out, a test that is not listed may not have run.
    kept = [t for t in last.tests if t.name not in (again if new.truncated else rerun | again)]
    kept = [test for test in kept if not is_outdated(checkout, test)]  # `apply` would refuse all
    if not kept:
        return new
    tests = tuple(sorted((*kept, *new.tests), key=lambda test: test.name))
    return replace(
        new.with_gaps(*last.gaps),
        totals=_totals(
            last,
            tests_failing=sum(not t.passes for t in tests),
            same=again <= rerun and len(kept) + len(rerun) == len(last.tests),
        ),
        tests=tests,
        causes=_joined(last.causes, {test.name for test in kept}, new.causes),
        edits=_joined(last.edits, {test.path or "" for test in kept}, new.edits),
        truncated=last.truncated or new.truncated,
    )


def _totals(last: Triage, *, tests_failing: int, same: bool) -> Totals:
    """A test that is new to the triage may or may not be among those that it counts as passed."""
    was = last.totals
    mended = sum(not test.passes for test in last.tests) - tests_failing
    passed = was.passed + mended if same and was.passed is not None else None
    failed = tests_failing if was.failed is None else was.failed - mended
    return Totals(passed, was.skipped, failed)


def _joined(old: Sequence[_Titled], kept: set[str], new: Sequence[_Titled]) -> tuple[_Titled, ...]:
    """The old ones keep their order, since causes are chosen by number."""
    joined = [replace(each, tests=tuple(t for t in each.tests if t in kept)) for each in old]
    places = {each.title: place for place, each in enumerate(joined)}
    for each in new:
        if (place := places.get(each.title)) is None:
            joined.append(each)
        elif joined[place].tests:
            tests = sorted(joined[place].tests + each.tests)
            joined[place] = replace(joined[place], tests=tuple(tests))
        else:
            joined[place] = each
    return tuple(each for each in joined if each.tests)
