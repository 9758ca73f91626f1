"""The few plain lines that back a verdict."""

from collections import Counter
from collections.abc import Iterable, Mapping

from triage_bot.review.delta import Delta
from triage_bot.review.edits import Edit
from triage_bot.review.lines import Dialect, Line, Role, cost_of
from triage_bot.review.listings import Function
from triage_bot.review.opcodes import family
from triage_bot.review.suspicion import Finding, growth
from triage_bot.review.wording import cut, narrowed

_QUOTE_WIDTH = 70


def summed_up(found: Iterable[Finding]) -> list[str]:
    """The gravest finding of each subject, and how many more there are."""
    subjects: dict[str, dict[str, str]] = {}
    for finding in sorted(found, key=lambda finding: (finding.rank, -finding.size)):
        subjects.setdefault(finding.subject, {}).setdefault(finding.about, finding.text)
    lines = []
    for subject, texts in subjects.items():
        first = list(texts.items())[:4]
        if subject == "vanished":
            lines.append(", ".join(f"{opcode} {text}" for opcode, text in first))
        else:
            more = len(texts) - 1
            others = f" (and {more} more function{'s' * (more > 1)})" if more else ""
            lines.append(": ".join(first[0]) + others)
    return lines


def worst_growth(deltas: Mapping[Function, Delta]) -> list[str]:
    grown = [(f.name, d) for f, d in deltas.items() if f.name and 0 < d.before < d.after]
    worst = sorted(grown, key=lambda item: item[1].before - item[1].after)[:1]
    return [f"{name}: {growth(delta)}" for name, delta in worst]


def changes(main: Edit, deltas: Mapping[Function, Delta]) -> list[str]:
    """The main edit, and the counts of the families that moved most."""
    net = _tally(line for delta in deltas.values() for line in delta.added)
    net.subtract(_tally(line for delta in deltas.values() for line in delta.removed))
    moved = sorted(filter(net.get, net), key=lambda name: -abs(net[name]))[:3]
    if not moved:
        return [main.title]
    before = _tally(line for function in deltas for line in function.old)
    counts = ", ".join(f"{name} {before[name]} → {before[name] + net[name]}" for name in moved)
    return [counts] if main.title.startswith(("More ", "Fewer ")) else [main.title, counts]


def costs(functions: Iterable[Function]) -> list[str]:
    """The commonest changes of cost."""
    moves: Counter[tuple[str, str | None, str | None]] = Counter()
    for function in functions:
        if function.dialect is Dialect.COST and len(function.old) == len(function.new):
            for old, new in zip(function.old, function.new, strict=True):
                if old is not new and cost_of(old) != cost_of(new):
                    moves[new.opcode, cost_of(old), cost_of(new)] += 1
    lines = [f"cost of {opcode}: {was} → {now}" for (opcode, was, now), _ in moves.most_common(2)]
    return [*lines, f"{moves.total()} costs change"] if moves.total() > 2 else lines


def quoted(edit: Edit) -> str:
    """An edit's own lines, for where counting instructions would mislead."""
    # A closing semicolon would be read as our punctuation.
    lines = [line.rstrip(";") for line in (*edit.removed[:1], *edit.added[:1])]
    if edit.removed and edit.added:
        old, new = narrowed(lines[0], lines[1], _QUOTE_WIDTH)
        return f"{cut(old, _QUOTE_WIDTH)} → {cut(new, _QUOTE_WIDTH)}"
    return ("adds " if edit.added else "drops ") + "".join(lines)


def moved(function: Function) -> str | None:
    """Where the first lines that differ only changed places, an arrow would claim more."""
    old, new = ([line.code.rstrip(";") for line in side] for side in (function.old, function.new))
    at = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), None)
    if at is None or old[at] not in new[at:] or new[at] not in old[at:]:
        return None
    return f"`{cut(new[at], _QUOTE_WIDTH)}` now comes before `{cut(old[at], _QUOTE_WIDTH)}`"


def _tally(lines: Iterable[Line]) -> Counter[str]:
    return Counter([family(line.opcode) for line in lines if line.role is Role.INSTRUCTION])
