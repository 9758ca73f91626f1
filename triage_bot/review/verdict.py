"""Judge one test's change by comparing its old code with its new code."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from triage_bot.filecheck.coverage import lost_coverage
from triage_bot.filecheck.functions import Line
from triage_bot.filecheck.patterns import has_blocks, pieces
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.edits import Edit, Title
from triage_bot.findings.finding import Finding
from triage_bot.findings.review import Evidence, Worse
from triage_bot.records.change import Change
from triage_bot.records.triage import Instructions, Verdict
from triage_bot.review import evidence
from triage_bot.review.alignment import common, gaps
from triage_bot.review.comparison import Comparison, OtherLines
from triage_bot.review.equivalence import is_equivalent
from triage_bot.review.explanations import Explanation, explanation, explanations
from triage_bot.review.listings import (
    Function,
    Listing,
    Side,
    from_checks,
    from_outputs,
    functions_of,
)
from triage_bot.review.metrics import Measured, measured
from triage_bot.review.promises import added_promises
from triage_bot.review.rows import Row, rows_of
from triage_bot.review.worse import worse_code

_EXPLANATIONS_KEPT = 12
_FUNCTIONS_SAMPLED = 60  # for explanations; a verdict reads every function
# What the scripts write besides checks: `;`, `;.` and their notes
_BY_A_SCRIPT = re.compile(r"(?>(?:;|//|#)*)\.?$|\W{1,3} NOTE: (?:Assertions|These prefixes) ")
_COUNTED = (Title.TRADED, Title.MORE, Title.FEWER, Title.COPIES)


class _Outcome(NamedTuple):
    verdict: Verdict
    findings: Sequence[Finding]
    explanations: Sequence[Explanation] = ()


def judge(change: Change) -> Comparison:
    """Compares the checks; for hand-written ones, both compilers' outputs if there are any."""
    checked = from_checks(change)
    real = [] if change.before.complete else from_outputs(change)
    listings = real or checked
    functions = functions_of(listings)
    equivalent = {f for f in functions_of(checked + real) if is_equivalent(f)}
    instructions = _instructions(functions)
    other_lines = _other_lines(change)
    numbers = measured(change, listings)
    rows = {f: rows_of(f, f in equivalent and f.same_input) for f in functions_of(checked)}

    if differing := [f for f in functions if f.delta and f.same_input]:
        outcome = _weigh(listings, differing, numbers, instructions is not None)
    elif unproved := [f for f in functions if f not in equivalent and f.same_input]:
        outcome = _unproved(unproved[0])
    elif change.before.text == change.after.text and not listings:
        outcome = _Outcome(Verdict.MECHANICAL, ())
    elif other_lines or not all(f.same_input for f in functions):
        outcome = _new_input(change, functions)
    else:
        outcome = _equivalent(change, functions, rows.values())
    if not differing:
        outcome = _with_metrics(outcome, numbers)
    if real and outcome.verdict is Verdict.MECHANICAL and not _only_renames(change, checked):
        # The output is the same code, but what gets applied is an edit that a person should see.
        edit = outcome.explanations[0].edit
        brittle = explanation(Finding(Title.BRITTLE), 1.0, edit.removed, edit.added)
        found = [Finding(Evidence.SAME_OUTPUT), *outcome.findings]
        outcome = _Outcome(Verdict.CHANGED, found, [brittle])

    lead = sum(isinstance(finding.kind, Worse) for finding in outcome.findings)
    return Comparison(
        change,
        outcome.verdict,
        (*outcome.findings[:lead], *added_promises(rows), *outcome.findings[lead:]),
        instructions,
        tuple(outcome.explanations),
        _renamed(listings, equivalent),
        rows,
        other_lines,
        tuple(finding for each in numbers for finding in each.changed),
    )


def _with_metrics(outcome: _Outcome, numbers: list[Measured]) -> _Outcome:
    """The same instructions may need more registers."""
    worse = [finding for each in numbers for finding in each.worse]
    found = [*worse, *outcome.findings, *evidence.metrics(numbers, worse)]
    return outcome._replace(
        verdict=Verdict.SUSPICIOUS if worse else outcome.verdict, findings=found
    )


def with_wrong(comparison: Comparison, names: Iterable[str]) -> Comparison:
    """What was done to the wrong functions is the test's cause, however little of it they are."""
    comparison = replace(comparison, wrong=tuple(names))
    wrong = [f for f in comparison.rows if {f.name, f.name.removeprefix("_")} & {*comparison.wrong}]
    if differing := [f for f in wrong if f.delta and f.comparable]:
        return replace(comparison, explanations=tuple(_explanations(differing)))
    if alike := [f for f in wrong if f.comparable]:
        return replace(comparison, explanations=tuple(_unproved(alike[0]).explanations))
    return comparison


def _renamed(listings: list[Listing], equivalent: set[Function]) -> frozenset[tuple[int, str]]:
    """Equal instructions prove nothing if the globals or the constants behind them may differ."""
    return frozenset(
        (run.line, f.name)
        for listing in listings
        if all(f.name or f in equivalent for f in listing.changed)
        for f in listing.changed
        if f in equivalent and f.name and f.complete and f.same_input
        if not re.search(f.target.data, " ".join(f.new.texts))
        for run in listing.runs
    )


def _weigh(
    listings: list[Listing], functions: list[Function], numbers: list[Measured], counted: bool
) -> _Outcome:
    """Some line is new or gone: is that a cause for concern?"""
    worse = worse_code(listings, numbers)
    explained = _explanations(functions)
    main = explained[0].edit.title
    if worse:
        found = list(worse)
    elif counted:
        counts = evidence.counts(functions)
        found = counts if counts and main.kind in _COUNTED else [main, *counts]
    elif costs := evidence.costs(functions):
        found = costs
    elif all(line.cost for f in functions for line in (*f.delta.removed, *f.delta.added)):
        found = [main, Finding(Evidence.SAME_COSTS)]
    else:
        found = list(dict.fromkeys(evidence.quoted(each.edit) for each in explained[:2]))
    said = (Worse.GROWS, Worse.LEFT_AS_INPUT, Worse.FOLD_LOST)
    if counted and not any(finding.kind in said for finding in worse):
        found += evidence.worst_growth(functions)
    found[len(worse) : len(worse)] = evidence.metrics(numbers, worse)
    verdict = Verdict.SUSPICIOUS if worse else Verdict.CHANGED
    return _Outcome(verdict, found, [*_loss(worse), *explained])


def _loss(worse: list[Finding]) -> list[Explanation]:
    """A lost jump table or family explains a test better than the code that replaces it.

    Its weight leaves the test free to join only a cause that explains nearly all of it.
    """
    for finding in worse:
        if finding.kind is Worse.JUMP_TABLE_LOST:
            return [explanation(Finding(Title.JUMP_TABLE_LOST), 1.8, finding.texts)]
    gone = [finding.texts for finding in worse if finding.kind is Worse.FAMILY_GONE]
    return [
        explanation(Finding(Title.NO_LONGER_EMITTED, (family,)), 1.8, (line,))
        for family, line in gone[:1]
    ]


def _unproved(function: Function) -> _Outcome:
    title = Finding(Title.SAME_INSTRUCTIONS if function.complete else Title.BRITTLE)
    edit = _example(title, function)
    shown = evidence.moved(function) or evidence.quoted(edit)
    found = [title, Finding(Evidence.NOT_PROVED), shown]
    return _Outcome(Verdict.CHANGED, found, [Explanation(title, 1.0, edit)])


def _new_input(change: Change, functions: list[Function]) -> _Outcome:
    names = {function.name for function in functions if function.name and not function.same_input}
    if not change.before.text or not change.after.text:
        title = Title.ADDED_TEST if change.after.text else Title.DELETED_TEST
        found = Finding(title)
    elif names:
        title, found = Title.NEW_INPUT, Finding(Evidence.NEW_INPUT, numbers=(len(names),))
    else:
        title, found = Title.OTHER_LINES, Finding(Title.OTHER_LINES)
    return _Outcome(Verdict.CHANGED, [found], [explanation(Finding(title), 1.0)])


def _equivalent(change: Change, functions: list[Function], rows: Iterable[list[Row]]) -> _Outcome:
    looser = any(_open(f.new) > _open(f.old) for f in functions)
    if looser or lost_coverage(change.before, change.after):
        relaxed = Finding(Title.RELAXED)
        return _Outcome(Verdict.CHANGED, [relaxed], [explanation(relaxed, 1.0)])
    renamed = [f for f in functions if _codes(f.old) != _codes(f.new)]
    if any(_shapes(f.old) != _shapes(f.new) for f in renamed):
        kind = Evidence.REORDERED
    else:
        kind = Evidence.RENAMED if renamed else Evidence.LAYOUT
    title = Finding(Title.MECHANICAL)
    edit = _example(title, (renamed or functions)[0]) if functions else Edit(title)
    spellings = _spelling_edits(rows)
    if kind is Evidence.LAYOUT and any(e.edit.title.kind is Title.LITERALS for e in spellings):
        kind = Evidence.LITERALS
    explained = spellings or [Explanation(title, 1.0, edit)]
    return _Outcome(Verdict.MECHANICAL, [Finding(kind)], explained)


def _spelling_edits(rows: Iterable[list[Row]]) -> list[Explanation]:
    """Edits of the printer's comments and literals, if they are most of what changes."""
    edits = [row.rewrite.edit for own in rows for row in own if row.rewrite]
    comments = [edit for edit in edits if edit.title.kind in (Title.COMMENT, Title.LITERALS)]
    if len(comments) * 2 <= len(edits):
        return []
    examples = {edit.title: edit for edit in comments}
    counts = Counter(edit.title for edit in comments).most_common(_EXPLANATIONS_KEPT)
    return [Explanation(title, n / len(comments), examples[title]) for title, n in counts]


def _only_renames(change: Change, checked: list[Listing]) -> bool:
    return change.before.text != change.after.text and all(
        _shapes(function.old) == _shapes(function.new) for function in functions_of(checked)
    )


def _open(side: Side) -> int:
    """How many parts of the patterns match any text of some form."""
    return sum(
        bool(piece.regex) for text in side.texts if has_blocks(text) for piece in pieces(text)
    )


def _codes(side: Side) -> list[str]:
    return [line.code for line in side.code]


def _shapes(side: Side) -> list[str]:
    return [line.shape for line in side.code]


def _example(title: Finding, function: Function) -> Edit:
    """The first lines that differ: code if any does, else declarations and comments."""
    lines = zip(function.old.code, function.new.code, strict=True)
    if pairs := [(old.code, new.code) for old, new in lines if old.code != new.code][:2]:
        return Edit(title, *zip(*pairs, strict=True))
    old, new = set(function.old.texts), set(function.new.texts)
    removed, added = (tuple(sorted(a - b)[:2]) for a, b in ((old, new), (new, old)))
    return Edit(title, removed, added)


def _other_lines(change: Change) -> tuple[OtherLines, ...]:
    """With these go checks under a prefix that one of lit's substitutions hides."""
    sides = _without_checks(change.before), _without_checks(change.after)
    was, now = ([line for line in side if line.strip("; ")] for side in sides)
    if was == now:
        return ()
    old, new = (
        [
            Line(number, " ".join(line.split()))
            for number, line in enumerate(side, 1)
            if not _BY_A_SCRIPT.match(line.strip())
        ]
        for side in sides
    )
    pairs = common([line.text for line in old], [line.text for line in new])
    return tuple(
        OtherLines([old[i] for i in removed], [new[j] for j in added])
        for removed, added in gaps(pairs, len(old), len(new))
    )


def _without_checks(test: TestFile) -> list[str]:
    lines = list(test.lines)
    for number, _, _, _, _, column in test.directives:
        lines[number - 1] = lines[number - 1][:column]
    return lines


def _instructions(functions: list[Function]) -> Instructions | None:
    """Totals over the functions that changed, where all of their code is known."""
    whole = (f for f in functions if f.complete and f.comparable)
    deltas = {(f.name, f.old.texts, f.new.texts): f.delta for f in whole}.values()
    before, after = sum(d.before for d in deltas), sum(d.after for d in deltas)
    return Instructions(before, after) if before or after else None


def _explanations(functions: list[Function]) -> list[Explanation]:
    # A function that only one side checks says nothing of what the compiler changed.
    sample = [function for function in functions if function.comparable] or functions
    sample = sample[:: -(-len(sample) // _FUNCTIONS_SAMPLED)]
    weights: dict[Hashable, float] = {}
    examples: dict[Hashable, Explanation] = {}
    # The smallest first, since those make the clearest examples.
    for function in sorted(sample, key=lambda f: len(f.delta.removed) + len(f.delta.added)):
        for each in explanations(function.delta.removed, function.delta.added, function.target):
            examples.setdefault(each.key, each)
            weights[each.key] = weights.get(each.key, 0) + each.weight / len(sample)
    best = sorted(weights, key=lambda key: -weights[key])[:_EXPLANATIONS_KEPT]
    return [examples[key]._replace(weight=weights[key]) for key in best]
