"""A reviewed diff as one page, with each function's old and new code side by side."""

from dataclasses import replace
from functools import partial

from triage_bot.records.review import ChangedFunction, DiffReview, ReviewedTest
from triage_bot.records.triage import FunctionBehaviour
from triage_bot.render import (
    addresses,
    behaviour,
    instructions,
    overview,
    review_summary,
    side_by_side,
)
from triage_bot.render.groups import short_paths
from triage_bot.render.pages import environment
from triage_bot.render.review_summary import Concern, Concerned, concerns, concerns_of

# Rows of all functions together. A browser stalls on much more.
_ROWS = 150_000
# The page's sections after the concerns: the word for the filter, and the heading.
_TO_READ = ("changed", "Other changes to read")
_NOISE = ("folded", "Only renamings, order and repeated edits")


def render_review_html(
    review: DiffReview, *, subject: str | None = None, source_url: str | None = None
) -> str:
    """`source_url` is GitHub's `blob/COMMIT`."""
    sections = _sections(review)
    return environment.get_template("review.html").render(
        review=review,
        subject=subject,
        concerning=len(sections.keys() - {_TO_READ, _NOISE}),
        sections=sections,
        instruction=instructions.for_review(review),
        above=_listed_above(review, sections),
        searchable=_searchable,
        short=short_paths(test.path for test in review.tests),
        cause_of={path: n for n, cause in enumerate(review.causes, 1) for path in cause.tests},
        causes=[(n, f"{n}: {cause.title}") for n, cause in enumerate(review.causes, 1)],
        groups=[(c.word, c.heading) for c in concerns(review)]
        + [key for key in (_TO_READ, _NOISE) if key in sections],
        too_large=_past_the_room(sections),
        functions_of=_functions_of,
        line_url=partial(review_summary.line_url, source_url),
        addresses=addresses,
        behaviour=behaviour,
        overview=overview,
        side_by_side=side_by_side,
        summary=review_summary,
    )


def _sections(review: DiffReview) -> dict[tuple[str, str], list[ReviewedTest]]:
    """Each test once, under its weightiest concern."""
    sections: dict[tuple[str, str], list[ReviewedTest]] = {
        key: [] for key in (*((c.word, c.heading) for c in Concern), _TO_READ, _NOISE)
    }
    for test in review.tests:
        if concern := next(iter(concerns_of(test)), None):
            sections[concern.word, concern.heading].append(test)
        else:
            explained = not test.lines.to_read and (test.lines.renamed or test.lines.repeated)
            sections[_NOISE if explained else _TO_READ].append(test)
    sections[_TO_READ].sort(key=lambda test: -test.lines.to_read)
    found = {(concern.word, concern.heading) for concern in concerns(review)}
    return {key: tests for key, tests in sections.items() if tests or key in found}


def _listed_above(
    review: DiffReview, sections: dict[tuple[str, str], list[ReviewedTest]]
) -> dict[str, list[Concerned]]:
    """By a concern's word, the tests that have it and stand under a weightier one."""
    above = {}
    for concern, found in concerns(review).items():
        own = {test.path for test in sections[concern.word, concern.heading]}
        above[concern.word] = [each for each in found if each.test.path not in own]
    return above


def _searchable(test: ReviewedTest) -> str:
    remarks = (remark for found in concerns_of(test).values() for remark in found.remarks)
    names = [*(function.name for function in test.functions), *(r.function for r in remarks)]
    return " ".join(dict.fromkeys(f"@{name}" for name in names if name))


def _functions_of(
    test: ReviewedTest,
) -> tuple[list[tuple[ChangedFunction, FunctionBehaviour | None]], ...]:
    """Those to read, with the ones that a remark names first; and those that are all folded."""
    named = {r.function for found in concerns_of(test).values() for r in found.remarks}
    wrong = {function.name for function in behaviour.newly_wrong(test.semantics)}
    results = {(f.name, f.run_line): f for f in test.semantics.functions} if test.semantics else {}
    to_read: list[tuple[ChangedFunction, FunctionBehaviour | None]] = []
    folded = to_read.copy()
    for function in sorted(
        test.functions, key=lambda f: (f.name not in wrong, f.name not in named)
    ):
        # A miscompile or a regression may itself be a repeated edit.
        if function.name in wrong or (function.name in named and _all_folded(function)):
            function = _unfolded(function)
        read = function.name in named or not _all_folded(function)
        (to_read if read else folded).append(
            (function, results.get((function.name, function.run_line)))
        )
    return to_read, folded


def _all_folded(function: ChangedFunction) -> bool:
    return all(row.folded for row in function.rows)


def _unfolded(function: ChangedFunction) -> ChangedFunction:
    rows = (replace(row, folded=row.old == row.new) for row in function.rows)
    return replace(function, rows=tuple(rows))


def _past_the_room(sections: dict[tuple[str, str], list[ReviewedTest]]) -> set[str]:
    room, left_out = _ROWS, set()
    for tests in sections.values():
        for test in tests:
            needed = sum(len(function.rows) for function in test.functions)
            if needed > room:
                left_out.add(test.path)
            else:
                room -= needed
    return left_out
