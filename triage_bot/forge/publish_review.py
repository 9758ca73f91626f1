"""Puts a review of a pull request's tests in the comment."""

from dataclasses import dataclass, replace

from triage_bot.forge.client import Forge
from triage_bot.forge.comment_parts import REVIEW_BYTES, Parts
from triage_bot.forge.comments import Outcome, Rewrite, StickyComment
from triage_bot.forge.runs import Pull, get_pull
from triage_bot.records.review import DiffReview
from triage_bot.render.comment import MARKER
from triage_bot.render.review_comment import render_review_comment
from triage_bot.render.review_summary import Concern, concerns, headline, worth_a_comment


def source_url(forge: Forge, pull: Pull) -> str:
    """Where GitHub shows the head's files. It shows a fork's commits there too."""
    return f"{forge.repository.html_url}/blob/{pull.head_sha}"


def review_text(forge: Forge, pull: Pull, review: DiffReview, page: str | None = None) -> str:
    return render_review_comment(
        review,
        commit=pull.head_sha,
        source_url=source_url(forge, pull),
        page_url=page,
        max_bytes=REVIEW_BYTES,
    )


@dataclass(frozen=True)
class ReviewPart:
    """What a review puts in the comment."""

    text: str
    commit: str
    news: bool  # worth a new comment; other text only replaces an older commit's review
    first: bool = False  # it stands above the triage
    renewed: bool = False  # it also replaces a review of the same commit

    @classmethod
    def of(cls, review: DiffReview, text: str, commit: str, *, asked: bool) -> "ReviewPart":
        """Unasked and with nothing found, it is one line."""
        if asked or worth_a_comment(review):
            return cls(text, commit, news=True, first=Concern.WRONG in concerns(review))
        return cls(f"Review at `{commit[:12]}`. {headline(review)}.", commit, news=False)

    def rewrite(self, body: str | None) -> str | None:
        parts = Parts.of(body)
        if self.news or (parts.reviewed and (self.renewed or parts.reviewed != self.commit)):
            return parts.with_review(self.text, self.commit, first=self.first).body
        return None


def publish_review(
    forge: Forge,
    pull: Pull,
    review: DiffReview,
    *,
    asked: bool,
    page: str | None = None,
    renewed: bool = False,
) -> Outcome:
    """`page` is where the service shows the whole review."""
    text = review_text(forge, pull, review, page)
    part = ReviewPart.of(review, text, pull.head_sha, asked=asked)
    return _write(forge, pull, replace(part, renewed=renewed).rewrite)


def publish_no_review(forge: Forge, pull: Pull, why: str, *, asked: bool) -> Outcome:
    text = f"No review for `{pull.head_sha[:12]}`: {why}."
    return _write(forge, pull, ReviewPart(text, pull.head_sha, news=asked).rewrite)


def shows_older_review(forge: Forge, pull: Pull) -> bool:
    found = StickyComment(forge, pull.number, MARKER).find()
    return bool(found) and Parts.of(found[-1].body).reviewed not in (None, pull.head_sha)


def _write(forge: Forge, pull: Pull, rewrite: Rewrite) -> Outcome:
    def current() -> bool:
        now = get_pull(forge, pull.number)
        return now.head_sha == pull.head_sha and now.wants_comment(forge.settings)

    return StickyComment(forge, pull.number, MARKER).write(rewrite, current=current)
