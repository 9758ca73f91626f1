"""A reviewed diff for a terminal. Places are `path:line`, which editors open."""

from collections.abc import Iterator, Sequence

from triage_bot.records.review import ChangedFunction, DiffReview, FileStatus, ReviewedTest
from triage_bot.render import behaviour, overview
from triage_bot.render import review_summary as summary
from triage_bot.render.excerpts import Hunk, read_hunks
from triage_bot.render.groups import count, short_paths
from triage_bot.render.review_summary import Concern, Concerned
from triage_bot.render.terminal_diffs import Reading, folded_edits, hunk_lines, show_command
from triage_bot.render.terminal_lines import command, heading, line, paragraphs
from triage_bot.render.text import some_of

_REMARKS = 5  # of one test
_TOP = 5
_DIFFS = 25  # tests; the others are for `show`


def render_review_terminal(
    review: DiffReview, reading: Reading = Reading(), *, build: str = "build"
) -> str:
    blocks = [[heading(summary.headline(review))]]
    blocks[0] += [line(summary.against(review))] if review.base else []
    for concern, found in summary.concerns(review).items():
        colour = "red" if concern is Concern.WRONG else "yellow"
        remarks = (text for each in found for text in _remarks(each, build))
        blocks.append([heading(f"{concern.heading} ({len(found):,})", colour), *remarks])
    lists = {
        "Instructions in the changed functions": [
            f"{total.target}: {summary.before_and_after(total.instructions)}"
            for total in review.targets
        ],
        **{
            title: [
                f"{_place(each.test.path, each.function.line)}: {each.function.name}, "
                + summary.before_and_after(each.instructions)
                for each in functions
            ]
            for title, functions in summary.resized(review, _TOP).items()
        },
        "Repeated edits": [
            f"{overview.edit_extent(edit)}: {edit.title}" for edit in review.edits[:_TOP]
        ],
        "Most left to read": [
            f"{test.path}: {count(test.lines.to_read, 'line')}"
            for test in summary.most_to_read(review)[:_TOP]
        ],
        "Not reviewed": [f"{path}: {why}" for path, why in review.unread],
    }
    blocks += [
        [heading(title), *(line(item, 2, whole=True) for item in items)]
        for title, items in lists.items()
        if items
    ]
    blocks += _diffs(review, reading)
    if review.tests:
        notes = filter(None, (summary.what_to_read(review), summary.what_was_checked(review)))
        blocks.append([line(note, whole=True) for note in notes])
        blocks.append([heading(summary.headline(review)), *_recap(review)])
    return paragraphs(blocks)


def render_reviewed_tests(
    review: DiffReview, tests: Sequence[ReviewedTest], reading: Reading, *, build: str = "build"
) -> str:
    """`show WHAT`: these tests, with all that was found in them."""
    short, room = short_paths(test.path for test in review.tests), reading.room(len(tests))
    blocks: list[list[str]] = []
    for test in tests:
        said = [*test.reasons, *behaviour.results(test.semantics)]
        lines = [heading(f"{test.path}: {test.review}"), *(line(s, 2, whole=True) for s in said)]
        for found in summary.concerns_of(test).values():
            lines += _remarks(found, build, most=len(found.remarks))
        diff = list(hunk_lines(test.path, _hunks(test, reading), room, short[test.path]))
        if not diff and not reading.full and test.functions:
            diff.append(line("Nothing is left to read but names, order and repeated edits:", 2))
            diff.append(show_command(short[test.path], "--full"))
        blocks += [lines, diff]
    if not (reading.full or reading.function):
        blocks.append(list(folded_edits(review.edits, {test.path for test in tests})))
    return paragraphs(blocks)


def _diffs(review: DiffReview, reading: Reading) -> Iterator[list[str]]:
    short = short_paths(test.path for test in review.tests)
    changed = [(test, hunks) for test in review.tests if (hunks := _hunks(test, reading))]
    shown = changed if reading.full else changed[:_DIFFS]
    for test, hunks in shown:
        lines = hunk_lines(test.path, hunks, reading.room(len(shown)), short[test.path])
        yield [heading(f"{test.path}: {test.review}"), *lines]
    if rest := [short[test.path] for test, _ in changed[len(shown) :]]:
        yield [line(f"`triage-bot show TEST` has the diffs of {some_of(rest, _TOP)}", whole=True)]


def _hunks(test: ReviewedTest, reading: Reading) -> list[Hunk]:
    """Of wrong functions, every changed line: a miscompile can look like a repeated edit."""
    if test.status is FileStatus.DELETED and not reading.full:
        return []
    hunks = read_hunks(test.hunks)
    wrong = {each.name for each in behaviour.newly_wrong(test.semantics)}
    # A review that an earlier release wrote has no hunks.
    unfolded = [
        function
        for function in test.functions
        if reading.full
        or (test.hunks is None and not all(row.folded for row in function.rows))
        or (function.name in wrong and all(hunk.function != function.name for hunk in hunks))
    ]
    names = {function.name for function in unfolded}
    hunks = [
        *map(_whole, unfolded),
        *(h for h in hunks if not h.function or h.function not in names),
    ]
    hunks.sort(key=lambda hunk: hunk.function not in wrong)
    return [hunk for hunk in hunks if reading.function in (None, hunk.function)]


def _whole(function: ChangedFunction) -> Hunk:
    lines: list[str] = []
    added: list[str] = []
    for row in function.rows:
        if row.old == row.new:
            lines += [*added, f" {row.new}"]
            added = []
        else:
            lines += [] if row.old is None else [f"-{row.old}"]
            added += [] if row.new is None else [f"+{row.new}"]
    return Hunk(function.name, function.line or 0, [*lines, *added])


def _recap(review: DiffReview) -> Iterator[str]:
    """The findings may have scrolled away by now."""
    short = short_paths(test.path for test in review.tests)
    for concern, found in summary.concerns(review).items():
        names = some_of([short[each.test.path] for each in found], _TOP)
        yield line(f"{concern.heading}: {names}", 2)


def _place(path: str, number: int | None) -> str:
    return f"{path}:{number}" if number else path


def _remarks(found: Concerned, build: str, most: int = _REMARKS) -> Iterator[str]:
    for remark in found.remarks[:most]:
        yield line(f"{_place(found.test.path, remark.line)}: {remark.text}", 2, whole=True)
    if rest := found.remarks[most:]:
        yield line(f"and {len(rest):,} more in this test", 4)
    if found.command:
        yield command(found.command, build, 4)
