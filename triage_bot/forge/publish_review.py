"""Puts a review of a pull request's tests in the comment."""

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


def put_review(review: DiffReview, text: str, commit: str, *, asked: bool) -> Rewrite:
    """Unasked and with nothing found, one line takes the place of an older commit's review."""
    if asked or worth_a_comment(review):
        return _put(text, commit, news=True, first=Concern.WRONG in concerns(review))
    return _put(f"Review at `{commit[:12]}`. {headline(review)}.", commit, news=False)


def publish_review(
    forge: Forge, pull: Pull, review: DiffReview, *, asked: bool, page: str | None = None
) -> Outcome:
    """`page` is where the service shows the whole review."""
    text = review_text(forge, pull, review, page)
    return _write(forge, pull, put_review(review, text, pull.head_sha, asked=asked))


def publish_no_review(forge: Forge, pull: Pull, why: str, *, asked: bool) -> Outcome:
    text = f"No review for `{pull.head_sha[:12]}`: {why}."
    return _write(forge, pull, _put(text, pull.head_sha, news=asked))


def shows_older_review(forge: Forge, pull: Pull) -> bool:
    found = StickyComment(forge, pull.number, MARKER).find()
    return bool(found) and Parts.of(found[-1].body).reviewed not in (None, pull.head_sha)


def _put(text: str, commit: str, *, news: bool, first: bool = False) -> Rewrite:
    def rewrite(body: str | None) -> str | None:
        parts = Parts.of(body)
        if news or parts.reviewed not in (None, commit):
            return parts.with_review(text, commit, first=first).body
        return None

    return rewrite


def _write(forge: Forge, pull: Pull, rewrite: Rewrite) -> Outcome:
    def current() -> bool:
        now = get_pull(forge, pull.number)
        return now.head_sha == pull.head_sha and now.wants_comment(forge.settings)

    return StickyComment(forge, pull.number, MARKER).write(rewrite, current=current)
