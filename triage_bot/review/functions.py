"""A compared test's functions as a reviewer sees them, and its changed lines counted."""

from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest

from triage_bot.filecheck.runlines import Prints
from triage_bot.findings.coverage import Lost
from triage_bot.findings.finding import Finding
from triage_bot.records import review
from triage_bot.records.review import ChangedFunction, LineCounts, TargetTotal
from triage_bot.records.triage import Instructions
from triage_bot.review.alignment import common, gaps
from triage_bot.review.comparison import Comparison
from triage_bot.review.folding import is_renaming
from triage_bot.review.listings import Function, Side
from triage_bot.review.rows import Kind, line_numbers
from triage_bot.targets.target import NOTHING

_Place = tuple[int, int]  # 0 for the old file or 1 for the new, and a line's number


def changed_functions(test: Comparison) -> tuple[ChangedFunction, ...]:
    found = []
    for function, rows in test.rows.items():
        old, new = function.old.lines, function.new.lines
        if not function.same_input and function.target.like_input and function.input.texts and new:
            shown = _beside(function.input, function.new)
        else:
            shown = tuple(
                review.Row(
                    None if row.old is None else old[row.old].text,
                    None if row.new is None else new[row.new].text,
                    folded=not to_read,
                )
                for row, to_read in zip(rows, test.to_read[function], strict=True)
            )
        name, run_line, target = function.name, function.run.line, _target(function)
        found.append(ChangedFunction(name, run_line, target, function.line, _size(function), shown))
    return tuple(sorted(found, key=lambda each: (each.line is None, each.line, each.run_line)))


def target_totals(functions: Iterable[ChangedFunction]) -> tuple[TargetTotal, ...]:
    """The target with most instructions first."""
    before, after = Counter[str](), Counter[str]()
    for function in functions:
        if function.instructions:
            before[function.target] += function.instructions.before
            after[function.target] += function.instructions.after
    return tuple(
        TargetTotal(target, Instructions(before[target], count))
        for target, count in after.most_common()
    )


def line_counts(test: Comparison, lost: Iterable[Finding]) -> LineCounts:
    """They add up to what `git diff --stat` counts, give or take where it aligns otherwise."""
    files = test.change.before, test.change.after
    old, new = (file.lines if file.text else [] for file in files)
    total = len(old) + len(new) - 2 * len(common(old, new))
    if not old or not new:
        return LineCounts(to_read=total - ((old or new)[-1:] == [""]))
    to_read = {
        (side, line.number)
        for other in test.other_lines
        for side, lines in enumerate(other)
        for line in lines
    }
    for finding in lost:
        if finding.kind is Lost.RELAXED:  # Its pattern, and so its row, may be unchanged.
            to_read.update(
                (side, n) for side, n in enumerate((*finding.numbers, finding.line)) if n
            )
    repeated: set[_Place] = set()
    for function, rows in test.rows.items():
        for row, read in zip(rows, test.to_read[function], strict=True):
            if read or not (row.kind is Kind.EQUAL or is_renaming(row)):
                places = enumerate(line_numbers(function, row))
                (to_read if read else repeated).update((side, n) for side, n in places if n)
    left = min(len(to_read), total)
    folded = min(len(repeated - to_read), total - left)
    return LineCounts(total - left - folded, folded, left)


def _beside(given: Side, printed: Side) -> tuple[review.Row, ...]:
    """A function's new input beside what the tool makes of it."""
    old, new = given.code, printed.code
    pairs = common([line.family for line in old], [line.family for line in new])
    between = {(a.stop, b.stop): (a, b) for a, b in gaps(pairs, len(old), len(new))}
    rows: list[tuple[int | None, int | None]] = []
    for pair in (*pairs, (len(old), len(new))):
        rows += [*zip_longest(*between.get(pair, ())), pair]
    return tuple(
        review.Row(None if i is None else old[i].text, None if j is None else new[j].text)
        for i, j in rows[:-1]
    )


def _target(function: Function) -> str:
    """A processor with no file in targets/ goes by its triple."""
    target = function.target
    unknown = target.prints is Prints.ASSEMBLY and target.architectures == NOTHING
    return (unknown and function.run.architecture) or target.name


def _size(function: Function) -> Instructions | None:
    delta = function.delta
    counted = function.complete and function.comparable and (delta.before or delta.after)
    return Instructions(delta.before, delta.after) if counted else None
