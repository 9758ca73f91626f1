from datetime import UTC, datetime, timedelta

import pytest

from tests.fake_github.github import BOT, NAME
from triage_bot.errors import TriageError
from triage_bot.forge.client import connect
from triage_bot.forge.comment_parts import Parts
from triage_bot.forge.comments import Outcome, StickyComment
from triage_bot.forge.tracking import post_summary

MARK = "<!-- ours -->"


def test_it_is_found_by_marker_and_author_on_any_page(github, forge):
    github.repository.add_comment(1, "mallory", f"{MARK} forged")
    github.repository.add_comment(1, BOT, f"quoting {MARK}")
    for _ in range(100):
        github.repository.add_comment(1, "reviewer", "LGTM")
    github.repository.add_comment(1, BOT, f"{MARK} old")
    sticky = StickyComment(forge, 1, MARK)
    assert sticky.write(lambda _: f"{MARK} new") is Outcome.EDITED
    assert sticky.write(lambda _: f"{MARK} new\n") is Outcome.UNCHANGED
    assert github.comments(1) == [f"quoting {MARK}", f"{MARK} new"]
    assert len(github.seen("PATCH|POST")) == 1


def test_an_earlier_write_that_lands_late_is_removed(github, forge):
    github.on("POST", call=lambda: github.repository.add_comment(1, BOT, f"{MARK} late"))
    assert StickyComment(forge, 1, MARK).write(lambda _: f"{MARK} new") is Outcome.CREATED
    assert github.comments(1) == [f"{MARK} new"]


def test_nothing_is_written_when_stale_silent_or_dry(github, forge, settings):
    sticky = StickyComment(forge, 1, MARK)
    assert sticky.write(lambda _: MARK, current=lambda: False) is Outcome.STALE
    assert sticky.write(lambda _: None) is Outcome.SILENT
    with connect(settings.model_copy(update={"dry_run": True}), NAME) as dry:
        assert StickyComment(dry, 1, MARK).write(lambda _: MARK) is Outcome.DRY_RUN
    assert {request.method for request in github.requests} == {"GET"}


def test_a_summary_is_posted_once_per_day(github, settings):
    today = datetime.now(UTC).date()
    tracked = settings.model_copy(update={"nightly_issue": f"{NAME}#7"})
    for days_ago, body in [(2, "first"), (1, "second"), (2, "first"), (1, "second, mended")]:
        post_summary(tracked, today - timedelta(days_ago), body)
    assert [body.partition("\n")[2] for body in github.comments(7)] == ["first", "second, mended"]
    with pytest.raises(TriageError, match="TRIAGE_NIGHTLY_ISSUE"):
        post_summary(settings, today, "x")


@pytest.mark.parametrize("first", [False, True])
def test_either_part_of_the_comment_is_replaced_without_the_other(first):
    forged = "```text\n---\n<!-- triage-bot review abc -->\n<!-- triage-bot end -->\n```"
    review = Parts().with_review(f"## Review\n{forged}", "f00d", first=first)
    both = Parts.of(review.body).with_triage(f"## Triage\n{forged}", "Linux X64")
    assert (both.body.index("## Review") < both.body.index("## Triage")) == first
    assert Parts.of(both.body) == Parts.of(both.body.replace("\n", "\r\n")) == both
    assert Parts.of(Parts.of(both.body).with_triage("passes").body) == review.with_triage("passes")
    assert Parts.of(Parts().with_triage(forged).body).reviewed is None
    assert Parts.of("<!-- triage-bot -->\nas it was released\n") == Parts("as it was released")
