"""One comment per marker on an issue or pull request, edited in place."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from github.GithubObject import NotSet
from github.IssueComment import IssueComment

from triage_bot.forge.client import Forge

PREMERGE_MARKER = "<!--PREMERGE ADVISOR COMMENT: "


class Outcome(StrEnum):
    CREATED = "created"
    EDITED = "edited"
    UNCHANGED = "unchanged"
    SILENT = "silent"  # nothing failed, and there is no comment to bring up to date
    STALE = "stale"  # the pull request has moved on
    DRY_RUN = "dry-run"


@dataclass(frozen=True)
class StickyComment:
    forge: Forge
    issue: int
    marker: str
    since: datetime | None = None  # it is known to be no older

    def write(
        self, body: str, *, create: bool = True, current: Callable[[], bool] = lambda: True
    ) -> Outcome:
        """Safe to repeat after any failure. `current` is asked just before writing."""
        found = self.find(self.forge.login)
        if not found and not create:
            return Outcome.SILENT
        if len(found) == 1 and found[0].body.strip() == body.strip():
            return Outcome.UNCHANGED
        if not current():
            return Outcome.STALE
        if self.forge.settings.dry_run:
            return Outcome.DRY_RUN
        if found:
            found[-1].edit(body)
            _delete(found[:-1])
            return Outcome.EDITED
        self.forge.repository.get_issue(self.issue).create_comment(body)
        # An earlier attempt that timed out may have landed in the meantime.
        _delete(self.find(self.forge.login)[:-1])
        return Outcome.CREATED

    def find(self, author: str) -> list[IssueComment]:
        """Oldest first. Anyone can write a marker, so the author must match too."""
        issue = self.forge.repository.get_issue(self.issue)
        return [
            comment
            for comment in issue.get_comments(since=self.since or NotSet)
            if comment.user and comment.user.login == author
            if comment.body.startswith(self.marker)
        ]


def _delete(comments: list[IssueComment]) -> None:
    for comment in comments:
        comment.delete()
