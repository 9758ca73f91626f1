"""The few facts that back a verdict of `changed`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import Enum

from triage_bot.findings.edits import Edit
from triage_bot.findings.finding import Finding
from triage_bot.findings.review import Evidence, Metric, Worse
from triage_bot.review.listings import Function
from triage_bot.review.metrics import Measured
from triage_bot.targets.lines import Line, Role

_SAID_BY: dict[Enum, Worse] = {
    Metric.OCCUPANCY: Worse.LOWER_OCCUPANCY,
    Metric.SPILLS: Worse.MORE_SPILLS,
}


def counts(functions: Sequence[Function]) -> list[Finding]:
    """The families whose numbers moved most."""
    net = _tally(line for function in functions for line in function.delta.added)
    net.subtract(_tally(line for function in functions for line in function.delta.removed))
    moved = sorted(filter(net.get, net), key=lambda name: -abs(net[name]))[:3]
    old = _tally(line for function in functions for line in function.old.code) if moved else net
    return [Finding(Evidence.COUNT, (name,), (old[name], old[name] + net[name])) for name in moved]


def worst_growth(functions: Sequence[Function]) -> list[Finding]:
    grown = [f for f in functions if f.name and 0 < f.delta.before < f.delta.after]
    worst = sorted(grown, key=lambda f: f.delta.before - f.delta.after)[:1]
    return [f.finding(Evidence.GROWS_MOST, (f.delta.before, f.delta.after)) for f in worst]


def metrics(functions: Sequence[Measured], worse: Sequence[Finding]) -> list[Finding]:
    """Those of the function that `worse` names first, or else of the one that rose most."""
    places = [(finding.function, finding.run_line) for finding in worse[:1]]

    def rank(function: Measured) -> tuple[bool, int, int]:
        first = function.changed[0]
        before, after = first.numbers
        return (
            (first.function, first.run_line) not in places,
            list(Metric).index(Metric(first.kind)),
            before - after,
        )

    if not functions:
        return []
    function = min(functions, key=rank)
    said = {finding.kind for finding in function.worse}
    if Worse.NO_LONGER_VECTORIZED in said:
        return []
    return [finding for finding in function.changed if _SAID_BY.get(finding.kind) not in said]


def costs(functions: Sequence[Function]) -> list[Finding]:
    """The commonest changes of cost."""
    moves = Counter(
        (new.opcode, old.cost, new.cost)
        for function in functions
        if len(function.old.code) == len(function.new.code)
        for old, new in zip(function.old.code, function.new.code, strict=True)
        if old.cost and new.cost and old.cost != new.cost
    )
    found = [Finding(Evidence.COST, move) for move, _ in moves.most_common(2)]
    if moves.total() > 2:
        found.append(Finding(Evidence.COSTS_IN_ALL, numbers=(moves.total(),)))
    return found


def quoted(edit: Edit) -> Finding:
    """An edit's own lines, for where counting instructions would mislead."""
    return Finding(Evidence.LINE, ("".join(edit.removed[:1]), "".join(edit.added[:1])))


def moved(function: Function) -> Finding | None:
    """Where the first lines that differ only changed places, an arrow would claim more."""
    old, new = ([line.code for line in side.code] for side in (function.old, function.new))
    at = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), None)
    if at is None or old[at] not in new[at:] or new[at] not in old[at:]:
        return None
    return Finding(Evidence.MOVED, (new[at], old[at]))


def _tally(lines: Iterable[Line]) -> Counter[str]:
    return Counter([line.family for line in lines if line.role is Role.INSTRUCTION])
