"""Judge a verified fix by comparing the old code with the new."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from triage_bot.filecheck.testfile import TestFile
from triage_bot.model import Instructions, Verdict
from triage_bot.review import evidence
from triage_bot.review.delta import Delta, delta
from triage_bot.review.edits import Edit, find_edits
from triage_bot.review.equivalence import Prover
from triage_bot.review.lines import cost_of
from triage_bot.review.listings import Function, Listing, from_checks, from_outputs
from triage_bot.review.suspicion import Finding, findings
from triage_bot.review.wording import cut

_Outcome = tuple[Verdict, list[str], tuple[Edit, ...]]

_EVIDENCE_LINES = 4
_EVIDENCE_WIDTH = 160
_EDITS_KEPT = 12
_FUNCTIONS_NAMED = 60  # Edits are named from a sample; verdicts always read every function.
_MECHANICAL = "Only names, declarations or the order of independent instructions change"
_UNPROVEN = "Same instructions, with other operands or in another order"
_BRITTLE = "Hand-written checks depend on the old order or names"
_SCRIPT_FURNITURE = re.compile(r"(?:;|//|#)*+\.?$|\W{1,3} NOTE: (?:Assertions|These prefixes) ")


@dataclass(frozen=True)
class Review:
    verdict: Verdict
    evidence: tuple[str, ...] = ()  # plain text, most important first
    instructions: Instructions | None = None
    edits: tuple[Edit, ...] = ()  # best first, each weighted by how much of the fix it explains


def judge(before: TestFile, after: TestFile, outputs: Sequence[tuple[str, str]] = ()) -> Review:
    """Compare each RUN line's checks, or its real (base, new) `outputs` where these are given."""
    real = from_outputs(before, outputs)
    listings = real or from_checks(before, after)
    functions = dict.fromkeys(function for listing in listings for function in listing.changed)
    deltas = {function: delta(function.old, function.new) for function in functions}
    differing = {f: d for f, d in deltas.items() if d.removed or d.added}
    instructions = _instructions(listings, deltas)
    if differing:
        verdict, lines, edits = _weigh(listings, differing, instructions is not None)
    elif before is after and not listings:
        verdict, lines, edits = Verdict.CHANGED, [], ()
    else:
        verdict, lines, edits = _prove(before, after, listings)
    if real and verdict is Verdict.MECHANICAL and not _only_renames(before, after):
        # The output is the same code, but what gets applied is an edit that a person should see.
        verdict, edits = Verdict.CHANGED, (edits[0]._replace(key=_BRITTLE, title=_BRITTLE),)
        lines = [f"the output is equivalent: {lines[0]}"]
    shown = tuple(cut(line, _EVIDENCE_WIDTH) for line in lines[:_EVIDENCE_LINES])
    return Review(verdict, shown, instructions, edits)


def _weigh(listings: list[Listing], deltas: dict[Function, Delta], counted: bool) -> _Outcome:
    """Some line is new or gone: is that a cause for concern?"""
    found = [finding for listing in listings for finding in findings(listing, deltas)]
    edits = _edits(deltas)
    if found:
        lines = evidence.summed_up(found)
    elif counted:
        lines = evidence.changes(edits[0], deltas)
    elif costs := evidence.costs(deltas):
        lines = costs
    elif all(cost_of(line) for d in deltas.values() for line in (*d.removed, *d.added)):
        lines = [f"{edits[0].title}; no cost is seen to change"]
    else:
        lines = list(dict.fromkeys(map(evidence.quoted, edits[:2])))
    if counted and not any(finding.subject == "grows" for finding in found):
        lines += evidence.worst_growth(deltas)
    return Verdict.SUSPICIOUS if found else Verdict.CHANGED, lines, (*_loss(found), *edits)


def _loss(found: list[Finding]) -> list[Edit]:
    """A vanished family explains a test better than the assorted code that replaces it.

    Its weight leaves the test free to join only a cause that explains nearly all of it.
    """
    lost = sorted((f for f in found if f.subject == "vanished"), key=lambda f: -f.size)[:1]
    titles = {f"{finding.about} is no longer emitted": finding.example for finding in lost}
    return [Edit(title, title, 1.8, example, ()) for title, example in titles.items()]


def _only_renames(before: TestFile, after: TestFile) -> bool:
    return before is not after and all(
        [line.shape for line in function.old] == [line.shape for line in function.new]
        for listing in from_checks(before, after)
        for function in listing.changed
    )


def _prove(before: TestFile, after: TestFile, listings: list[Listing]) -> _Outcome:
    """Only names and order differ. That is mechanical if the data flow is provably the same."""
    prover = Prover(before.text)
    functions = [function for listing in listings for function in listing.changed]
    for listing in listings:
        for function in listing.changed:
            if not prover.proves(listing, function):
                edit = _example(_UNPROVEN if listing.complete else _BRITTLE, function)
                shown = evidence.moved(function) or evidence.quoted(edit)
                lines = [f"{edit.title}; not shown to be equivalent", shown]
                return Verdict.CHANGED, lines, (edit,)
    if _other_lines(before) != _other_lines(after):
        return Verdict.CHANGED, ["lines change that no RUN line is seen to check"], ()

    renamed = [f for f in functions if [x.code for x in f.old] != [x.code for x in f.new]]
    if any([x.shape for x in f.old] != [x.shape for x in f.new] for f in renamed):
        note = "reordered, with every dependency kept"
    elif renamed:
        note = "registers, values or labels renamed consistently"
    else:
        note = "only declarations, comments or the layout of the checks change"
    edits = [_example(_MECHANICAL, function) for function in (renamed or functions)[:1]]
    return Verdict.MECHANICAL, [note], (*edits,) or (Edit(_MECHANICAL, _MECHANICAL, 1.0, (), ()),)


def _other_lines(test: TestFile) -> list[str]:
    """All but the directives, such as checks under a prefix that a lit substitution hides."""
    columns = {directive.line: directive.column for directive in test.directives}
    texts = (line[: columns.get(n)].strip() for n, line in enumerate(test.lines, 1))
    return [text for text in texts if text not in ("", ";") and not _SCRIPT_FURNITURE.match(text)]


def _example(title: str, function: Function) -> Edit:
    """The first lines that differ: code if any does, else declarations and comments."""
    lines = zip(function.old, function.new, strict=True)
    if pairs := [(old.code, new.code) for old, new in lines if old.code != new.code][:2]:
        return Edit(title, title, 1.0, *zip(*pairs, strict=True))
    old, new = set(function.old_texts), set(function.new_texts)
    removed, added = (tuple(sorted(a - b)[:2]) for a, b in ((old, new), (new, old)))
    return Edit(title, title, 1.0, removed, added)


def _instructions(listings: list[Listing], deltas: dict[Function, Delta]) -> Instructions | None:
    """Totals over the functions that changed, where the checks show all of their code."""
    whole = {function for listing in listings if listing.complete for function in listing.changed}
    counted = [deltas[function] for function in whole if function.old and function.new]
    before, after = sum(d.before for d in counted), sum(d.after for d in counted)
    return Instructions(before, after) if before or after else None


def _edits(deltas: dict[Function, Delta]) -> tuple[Edit, ...]:
    # A function that only one side checks says nothing of what the compiler changed.
    sample = [(f, d) for f, d in deltas.items() if f.old and f.new] or list(deltas.items())
    sample = sample[:: -(-len(sample) // _FUNCTIONS_NAMED)]
    weights: dict[str, float] = {}
    examples: dict[str, Edit] = {}
    # Smallest first, since those make the clearest examples.
    for function, change in sorted(sample, key=lambda x: len(x[1].removed) + len(x[1].added)):
        for key, edit in find_edits(change.removed, change.added, function.dialect).items():
            examples.setdefault(key, edit)
            weights[key] = weights.get(key, 0) + edit.weight / len(sample)
    best = sorted(weights, key=lambda key: -weights[key])[:_EDITS_KEPT]
    return tuple(examples[key]._replace(weight=weights[key]) for key in best)
