"""What each changed function uses, before and after, by the metrics that its target states."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from triage_bot.filecheck.functions import function_started_by
from triage_bot.filecheck.runlines import RunLine
from triage_bot.findings.finding import Finding
from triage_bot.findings.review import Metric
from triage_bot.parsers.records import Kind
from triage_bot.records.change import Change
from triage_bot.records.execution import Output
from triage_bot.review.listings import Function, Listing

_Values = Mapping[Metric, int]


class Measured(NamedTuple):
    """One function under one RUN line. Both sides have the same metrics."""

    function: Function
    run_line: int
    before: _Values
    after: _Values

    @property
    def changed(self) -> list[Finding]:
        pairs = ((m, (self.before[m], self.after[m])) for m in Metric if m in self.before)
        return [self._placed(Finding(m, numbers=(a, b))) for m, (a, b) in pairs if a != b]

    @property
    def worse(self) -> list[Finding]:
        assert self.function.target.metrics
        return list(map(self._placed, self.function.target.metrics.worse(self.before, self.after)))

    def _placed(self, finding: Finding) -> Finding:
        function = self.function
        return replace(finding, run_line=self.run_line, function=function.name, line=function.line)


def measured(change: Change, listings: Sequence[Listing]) -> list[Measured]:
    """The functions whose metrics change."""
    return [each for own in listings for each in _of_listing(change, own) if each.changed]


def _of_listing(change: Change, listing: Listing) -> Iterator[Measured]:
    functions = [f for f in listing.changed if f.name and f.comparable]
    if not functions or not (metrics := functions[0].target.metrics):
        return
    for run in listing.runs:
        printed = [_printed(own, run.line) for own in (change.base_outputs, change.outputs)]
        for function in functions:
            subjects = function.subject(function.old, run), function.subject(function.new, run)
            before, after = map(metrics.counted, subjects)
            was, now = map(metrics.stated, _comments(function, run, printed))
            # A number from the code is compared only with another from the code.
            both = (before.keys() & after.keys()) - _overruled(after, now) | was.keys() & now.keys()
            yield Measured(
                function,
                run.line,
                {m: was[m] if m in was and m in now else before[m] for m in both},
                {m: now[m] if m in was and m in now else after[m] for m in both},
            )


def _comments(
    function: Function, run: RunLine, printed: Sequence[Mapping[str, list[str]]]
) -> tuple[Sequence[str], Sequence[str]]:
    """Before and after: the compiler's comments on the function, or the checks of them."""
    was, now = (output.get(function.name, ()) for output in printed)
    if function.complete or (was and now):
        return was or function.old.texts, now or function.new.texts
    # A hand-written check without a label may match the comments of any function.
    checks = function.test.view(run.prefixes).get(function.name, ())
    labelled = any(check.kind is Kind.LABEL for check in checks)
    return (function.old.texts, function.new.texts) if labelled else ((), ())


def _overruled(counted: _Values, stated: _Values) -> set[Metric]:
    """The code gives only a bound on these, and the compiler says that it is not reached."""
    bounds = Metric.OCCUPANCY, Metric.SCRATCH
    return {m for m in bounds if m in stated and stated[m] != counted.get(m)}


def _printed(outputs: Sequence[Output], run_line: int) -> dict[str, list[str]]:
    """The comments of a RUN line's output. Those after a function's end are still about it."""
    text = next((output.text for output in outputs if output.run_line == run_line), "")
    found: dict[str, list[str]] = {}
    current: list[str] = []
    for line in text.split("\n"):
        if line.startswith("; "):
            current.append(line)
        elif "; @" in line and (name := function_started_by(line)):
            current = found.setdefault(name, [])
    return found
