"""A reviewed diff for a terminal. Places are `path:line`, which editors open."""

from collections.abc import Iterator

from triage_bot.records.review import DiffReview
from triage_bot.render import overview
from triage_bot.render import review_summary as summary
from triage_bot.render.groups import count, short_paths
from triage_bot.render.review_summary import Concern, Concerned
from triage_bot.render.terminal_lines import command, heading, line
from triage_bot.render.text import some_of

_REMARKS = 5  # of one test
_TOP = 5


def render_review_terminal(review: DiffReview, *, build: str = "build") -> str:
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
    if review.tests:
        notes = filter(None, (summary.what_to_read(review), summary.what_was_checked(review)))
        blocks.append([line(note, whole=True) for note in notes])
        blocks.append([heading(summary.headline(review)), *_recap(review)])
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _recap(review: DiffReview) -> Iterator[str]:
    """The findings may have scrolled away by now."""
    short = short_paths(test.path for test in review.tests)
    for concern, found in summary.concerns(review).items():
        names = some_of([short[each.test.path] for each in found], _TOP)
        yield line(f"{concern.heading}: {names}", 2)


def _place(path: str, number: int | None) -> str:
    return f"{path}:{number}" if number else path


def _remarks(found: Concerned, build: str) -> Iterator[str]:
    for remark in found.remarks[:_REMARKS]:
        yield line(f"{_place(found.test.path, remark.line)}: {remark.text}", 2, whole=True)
    if rest := found.remarks[_REMARKS:]:
        yield line(f"and {len(rest):,} more in this test", 4)
    if found.command:
        yield command(found.command, build, 4)
