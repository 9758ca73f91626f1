"""A reviewed diff as a pull request comment: the concerns, ranked, and then the size of it."""

from dataclasses import dataclass
from functools import cached_property

from triage_bot.records.review import DiffReview, ReviewedTest
from triage_bot.render import instructions, overview
from triage_bot.render import review_summary as summary
from triage_bot.render.addresses import address_of_test
from triage_bot.render.comment import MARKER, MAX_BYTES
from triage_bot.render.comment_examples import folded_source, labelled
from triage_bot.render.groups import count, short_paths
from triage_bot.render.markdown import and_more, code, details, link, prose, size, table
from triage_bot.render.review_summary import Concern, Concerned
from triage_bot.render.text import clipped

# Tests listed under each concern. Tried in turn, until the comment fits.
_MOST_TESTS = (60, 20, 5, 1)
_OPEN_ITEMS = 6  # under one concern; with fewer tests, each gets several
_EXTREMES = 3
_REMARK_WIDTH = 1000
_SEE_AGAIN = "To see it again, with this pull request checked out"


def render_review_comment(
    review: DiffReview,
    *,
    commit: str | None = None,
    source_url: str | None = None,
    page_url: str | None = None,
    max_bytes: int = MAX_BYTES,
) -> str:
    """`source_url` is GitHub's `blob/COMMIT`, and `page_url` the service's page of the review."""
    head = f"{MARKER}\n## {summary.headline(review)}"
    if instruction := instructions.for_review(review):
        head += f"\n\n**{instruction}**"
    foot = [
        f"Review of the check lines{f' at {code(commit[:12])}' if commit else ''}.",
        prose(summary.against(review)),
        link("Old and new code side by side", page_url) if page_url else "",
    ]
    for most in _MOST_TESTS:
        comment = _Comment(review, source_url, page_url, most)
        parts = [head, *comment.concerns(), *comment.extent(), comment.unread()]
        parts.append(f"<sub>{' '.join(filter(None, foot))}</sub>")
        if size(*parts) <= max_bytes:
            break
    return "\n\n".join(filter(None, parts)) + "\n"


@dataclass(frozen=True)
class _Comment:
    review: DiffReview
    source_url: str | None
    page_url: str | None
    most: int

    @cached_property
    def _short(self) -> dict[str, str]:
        return short_paths(test.path for test in self.review.tests)

    def concerns(self) -> list[str]:
        parts = []
        for concern, found in summary.concerns(self.review).items():
            title = f"{concern.heading} ({len(found):,})"
            remarks = min(max(_OPEN_ITEMS // len(found), 1), self.most, 3)
            items = [self._item(each, remarks) for each in found[: self.most]]
            if left_out := found[self.most :]:
                items.append(f"- and {count(len(left_out), 'more test')}")
            if concern is Concern.WRONG_BEFORE:
                parts.append(details(f"<b>{title}</b>", "\n".join(items)))
                continue
            parts += [f"### {title}", "\n".join(items[:_OPEN_ITEMS])]
            if rest := items[_OPEN_ITEMS:]:
                parts.append(details(count(len(found) - _OPEN_ITEMS, "more test"), "\n".join(rest)))
        return parts

    def _item(self, found: Concerned, most: int) -> str:
        first, *others = found.remarks[:most]
        lines = [f"- {self._place(found.test, first.line)}: {prose(first.text, _REMARK_WIDTH)}"]
        for remark in others:
            url = summary.line_url(self.source_url, found.test, remark.line)
            place = f"{link(f'line {remark.line}', url)}: " if remark.line else ""
            lines.append(f"  - {place}{prose(remark.text, _REMARK_WIDTH)}")
        if rest := found.remarks[most:]:
            more = link(f"{len(rest):,} more in this test", self._on_page(found.test))
            lines[-1] += f" ({more})"
        if found.functions:
            beside = (folded_source(found.functions[0]), labelled(_SEE_AGAIN, [found.command]))
            # Indented, they stay in the item.
            lines += [f"  {s}" for part in beside if part for s in f"\n{part}\n".split("\n")]
        return "\n".join(lines)

    def extent(self) -> list[str]:
        review = self.review
        if not review.tests:
            return []
        facts = [
            f"Instructions in the changed {prose(total.target, 40)} functions: "
            + summary.before_and_after(total.instructions)
            for total in review.targets[: max(self.most, 8)]
        ]
        if rest := review.targets[len(facts) :]:
            facts.append(f"And {count(len(rest), 'more target')}")
        for title, functions in summary.resized(review, min(_EXTREMES, self.most)).items():
            named = [
                f"{code(each.function.name, 80)} in {self._place(each.test, each.function.line)}, "
                + summary.before_and_after(each.instructions)
                for each in functions
            ]
            facts.append(f"{title}: {'; '.join(named)}")
        edits = review.edits
        facts += [
            f"Repeated, {overview.edit_extent(edit)}: {prose(edit.title, 200)}"
            for edit in edits[: min(_EXTREMES, self.most)]
        ]
        if others := edits[min(_EXTREMES, self.most) :]:
            facts.append(f"And {count(len(others), 'more repeated edit')}")
        notes = filter(None, (summary.what_to_read(review), summary.what_was_checked(review)))
        return [
            "### What changed",
            "\n".join(f"- {fact}" for fact in facts),
            " ".join(map(prose, notes)),
            self._to_read(),
        ]

    def _to_read(self) -> str:
        tests = summary.most_to_read(self.review)
        shown = tests[: min(self.most, 10 if self.page_url else 30)]
        rows = [
            [
                f"{test.lines.to_read:,}",
                link(code(self._short[test.path], 120), self._on_page(test)),
                prose(next(iter(test.reasons), ""), 160),
            ]
            for test in shown
        ]
        text = table("| Lines | Test | Change |\n|--:|---|---|", rows)
        text += and_more(len(tests), len(shown), "test")
        return details(f"Left to read: {count(len(tests), 'test')}", text) if tests else ""

    def unread(self) -> str:
        unread = self.review.unread
        items = [f"- {code(path, 120)}: {prose(why)}" for path, why in unread[: min(self.most, 10)]]
        text = "\n".join(items) + and_more(len(unread), len(items), "test")
        return details(f"<b>Not reviewed ({len(unread):,})</b>", text) if unread else ""

    def _place(self, test: ReviewedTest, line: int | None) -> str:
        name = clipped(self._short[test.path], 120) + (f":{line}" if line else "")
        return link(code(name), summary.line_url(self.source_url, test, line))

    def _on_page(self, test: ReviewedTest) -> str | None:
        return self.page_url and self.page_url + address_of_test(test.path)
