"""Judge a verified fix by comparing the old code with the new."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from triage_bot.model import Instructions, Verdict
from triage_bot.parsers.testfile import TestFile
from triage_bot.review.delta import Delta, delta
from triage_bot.review.edits import Edit, find_edits
from triage_bot.review.equivalence import Prover
from triage_bot.review.lines import Dialect, Line, Role, cost_of
from triage_bot.review.listings import Function, Listing, from_checks, from_outputs
from triage_bot.review.opcodes import family
from triage_bot.review.suspicion import Finding, findings, growth

_EVIDENCE_LINES = 4
_EVIDENCE_WIDTH = 160
_EDITS_KEPT = 12


@dataclass(frozen=True)
class Review:
    verdict: Verdict
    evidence: tuple[str, ...] = ()  # plain text, most important first
    instructions: Instructions | None = None
    edits: tuple[Edit, ...] = ()  # best first, each weighted by how much of the fix it explains


def judge(before: TestFile, after: TestFile, outputs: Sequence[tuple[str, str]] = ()) -> Review:
    """Compare each RUN line's checks, or its real (base, new) `outputs` where these are given."""
    listings = from_outputs(before, outputs) or from_checks(before, after)
    deltas: dict[Function, Delta] = {}
    for function in dict.fromkeys(f for listing in listings for f in listing.changed):
        deltas[function] = delta(function.old, function.new)
    instructions = _instructions(listings, deltas)

    differing = {f: d for f, d in deltas.items() if d.removed or d.added}
    if not differing:
        return _same_instructions(before, listings, instructions)
    edits = _edits(differing)
    found = [finding for listing in listings for finding in findings(listing, deltas)]
    evidence = _summed_up(found) or _costs(differing) or _changes(edits, differing)
    if instructions and not any(finding.subject == "grows" for finding in found):
        function, worst = max(differing.items(), key=lambda x: _growth(*x))
        if _growth(function, worst) > 0:
            evidence.append(growth(function, worst))
    return Review(
        Verdict.SUSPICIOUS if found else Verdict.CHANGED,
        tuple(line[:_EVIDENCE_WIDTH] for line in evidence[:_EVIDENCE_LINES]),
        instructions,
        edits,
    )


def _growth(function: Function, change: Delta) -> int:
    return change.after - change.before if function.name and function.old else 0


def _same_instructions(
    before: TestFile, listings: list[Listing], instructions: Instructions | None
) -> Review:
    """Only names and order differ. That is mechanical if the data flow is provably the same."""
    prover = Prover(before.text)
    functions = [(listing, function) for listing in listings for function in listing.changed]
    for listing, function in functions:
        if not prover.proves(listing, function):
            title = "Same instructions with other operands or in another order"
            old, new = _first_difference(function)
            evidence = (
                f"{title.lower()}, not shown to be equivalent",
                f"{function.name or 'first'}: {old[0]} → {new[0]}"[:_EVIDENCE_WIDTH],
            )
            edit = Edit(title, title, 1.0, old, new)
            return Review(Verdict.CHANGED, evidence, instructions, (edit,))

    moved = any([x.shape for x in f.old] != [x.shape for x in f.new] for _, f in functions)
    renamed = [f for _, f in functions if [x.code for x in f.old] != [x.code for x in f.new]]
    if moved:
        note = "reordered, with every dependency kept"
    elif renamed:
        note = "registers, values or labels renamed consistently"
    else:
        note = "only declarations, comments or the layout of the checks changed"
    title = "Only names, declarations or the order of independent instructions change"
    example = _first_difference(renamed[0]) if renamed else _declarations(functions)
    return Review(Verdict.MECHANICAL, (note,), instructions, (Edit(title, title, 1.0, *example),))


def _first_difference(function: Function) -> tuple[tuple[str, ...], tuple[str, ...]]:
    lines = zip(function.old, function.new, strict=True)
    pairs = [(old.code, new.code) for old, new in lines if old.code != new.code][:2]
    return tuple(old for old, _ in pairs), tuple(new for _, new in pairs)


def _declarations(
    functions: list[tuple[Listing, Function]],
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    old, new = (functions[0][1].old_texts, functions[0][1].new_texts) if functions else ((), ())
    return tuple(sorted(set(old) - set(new))[:2]), tuple(sorted(set(new) - set(old))[:2])


def _instructions(listings: list[Listing], deltas: dict[Function, Delta]) -> Instructions | None:
    """Totals over the functions that changed, where the checks show all of their code."""
    counted = [
        deltas[function]
        for function in dict.fromkeys(
            f for listing in listings if listing.complete for f in listing.changed
        )
        if function.old and function.new
    ]
    before, after = sum(d.before for d in counted), sum(d.after for d in counted)
    return Instructions(before, after) if before or after else None


def _edits(differing: dict[Function, Delta]) -> tuple[Edit, ...]:
    weights: dict[str, float] = {}
    examples: dict[str, Edit] = {}
    # Smallest first, since those make the clearest examples.
    for function, change in sorted(differing.items(), key=lambda x: len(x[1].removed + x[1].added)):
        for key, edit in find_edits(change.removed, change.added, function.dialect).items():
            examples.setdefault(key, edit)
            weights[key] = weights.get(key, 0) + edit.weight / len(differing)
    best = sorted(weights, key=lambda key: -weights[key])[:_EDITS_KEPT]
    return tuple(examples[key]._replace(weight=weights[key]) for key in best)


def _summed_up(found: list[Finding]) -> list[str]:
    """The gravest finding of each subject, and how many more there are."""
    subjects: dict[str, dict[str, None]] = {}
    for finding in sorted(found, key=lambda finding: (finding.rank, -finding.size)):
        subjects.setdefault(finding.subject, {})[finding.text] = None
    lines = []
    for subject, texts in subjects.items():
        if subject == "vanished":
            opcodes = {text.partition(" ")[0]: text for text in reversed(texts)}
            lines.append(", ".join([text for text in texts if text in opcodes.values()][:4]))
        else:
            more = len({text.partition(": ")[0] for text in texts}) - 1
            plural = "s" * (more > 1)
            lines.append(next(iter(texts)) + f" (and {more} more function{plural})" * (more > 0))
    return lines


def _changes(edits: tuple[Edit, ...], differing: dict[Function, Delta]) -> list[str]:
    """The main edit, and the counts of the families that moved most."""
    net: Counter[str] = Counter()
    for change in differing.values():
        net.update(_tally(change.added))
        net.subtract(_tally(change.removed))
    moved = sorted((name for name in net if net[name]), key=lambda name: -abs(net[name]))[:3]
    before = _tally(line for function in differing for line in function.old) if moved else net
    counts = ", ".join(f"{name} {before[name]} → {before[name] + net[name]}" for name in moved)
    main = [
        edit.title
        for edit in edits[:1]
        if not (counts and edit.title.startswith(("More ", "Fewer ")))
    ]
    return main + [counts] * bool(counts)


def _tally(lines: Iterable[Line]) -> Counter[str]:
    return Counter([family(line.opcode) for line in lines if line.role is Role.INSTRUCTION])


def _costs(differing: dict[Function, Delta]) -> list[str]:
    """The commonest changes of cost."""
    moves: Counter[tuple[str, str | None, str | None]] = Counter()
    for function in differing:
        if function.dialect is Dialect.COST and len(function.old) == len(function.new):
            for old, new in zip(function.old, function.new, strict=True):
                if old is not new and cost_of(old) != cost_of(new):
                    moves[new.opcode, cost_of(old), cost_of(new)] += 1
    lines = [f"cost of {opcode}: {was} → {now}" for (opcode, was, now), _ in moves.most_common(2)]
    return lines + [f"{moves.total()} costs change"] * (moves.total() > 2)
