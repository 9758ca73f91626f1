"""Functions that a pull request moves from one test to another have lost no coverage."""

from collections.abc import Iterable, Sequence

from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.coverage import Lost
from triage_bot.findings.finding import Finding
from triage_bot.records.change import Change

# A function's name and input, and the tool and architecture of a RUN line that checks it
_Checked = tuple[str, str, str, str]


def without_moves(
    lost: dict[str, list[Finding]], changes: Sequence[Change]
) -> dict[str, list[Finding]]:
    """`lost` is by path."""
    gone = (Lost.FUNCTION, Lost.TEST)
    losers = [c for c in changes if any(f.kind in gone for f in lost.get(c.path, ()))]
    if not losers:
        return lost
    arrived = set[_Checked]().union(*(_checked(c.after) - _checked(c.before) for c in changes))
    kept = dict(lost)
    for change in losers:
        had = _checked(change.before)
        missing = _names(had - arrived)
        # A test may check more than its functions, or have none that are known.
        whole = had and not missing and _only_functions(change.before)
        moved = _names(had) - missing
        kept[change.path] = [
            finding
            for finding in lost[change.path]
            if not (finding.kind is Lost.TEST and whole)
            if not (finding.kind is Lost.FUNCTION and finding.function in moved)
        ]
    return kept


def _checked(test: TestFile) -> set[_Checked]:
    inputs = {
        name: "".join(word for _, text in lines for word in text.split())
        for name, lines in test.functions.items()
    }
    return {
        (name, inputs[name], run.tool, run.architecture)
        for run in test.runs
        for name in test.view(run.prefixes)
        if name and name in inputs
    }


def _only_functions(test: TestFile) -> bool:
    return all(name and name in test.functions for r in test.runs for name in test.view(r.prefixes))


def _names(checked: Iterable[_Checked]) -> set[str]:
    return {name for name, *_ in checked}
