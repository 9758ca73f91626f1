"""The nightly summary on its tracking issue."""

from datetime import UTC, date, datetime, time

from triage_bot.errors import TriageError
from triage_bot.forge.client import connect, require_credentials
from triage_bot.forge.comments import StickyComment
from triage_bot.settings import Settings


def post_summary(settings: Settings, day: date, body: str, *, only_edit: bool = False) -> None:
    """One comment per day: posting a day again edits its comment."""
    if not settings.nightly_issue:
        raise TriageError("set TRIAGE_NIGHTLY_ISSUE to the tracking issue, as owner/name#NUMBER")
    require_credentials(settings)
    repository, _, number = settings.nightly_issue.partition("#")
    marker = f"<!-- triage-bot nightly {day} -->"
    # The issue gains a comment a day for ever, so do not page through them all.
    since = datetime.combine(day, time(), UTC) if day <= datetime.now(UTC).date() else None
    with connect(settings, repository) as forge:
        comment = StickyComment(forge, int(number), marker, since)
        comment.write(lambda old: None if only_edit and old is None else f"{marker}\n{body}")
