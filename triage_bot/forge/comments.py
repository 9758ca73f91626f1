"""One comment per marker on an issue or pull request, edited in place."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from github.GithubObject import NotSet
from github.IssueComment import IssueComment

from triage_bot.forge.client import Forge

# From the comment's present text, if there is one, to its new text. None leaves things as they are.
Rewrite = Callable[[str | None], str | None]


class Outcome(StrEnum):
    CREATED = "created"
    EDITED = "edited"
    UNCHANGED = "unchanged"
    SILENT = "silent"  # there is nothing to tell the author, and nothing to take back
    STALE = "stale"  # the pull request has moved on
    DRY_RUN = "dry-run"


@dataclass(frozen=True)
class StickyComment:
    forge: Forge
    issue: int
    marker: str
    since: datetime | None = None  # it is known to be no older

    def write(self, rewrite: Rewrite, *, current: Callable[[], bool] = lambda: True) -> Outcome:
        """Safe to repeat after any failure. `current` is asked just before writing."""
        found = self.find()
        body = rewrite(found[-1].body if found else None)
        if body is None:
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
        _delete(self.find()[:-1])
        return Outcome.CREATED

    def find(self) -> list[IssueComment]:
        return find_comments(self.forge, self.issue, self.forge.login, self.marker, self.since)


def find_comments(
    forge: Forge, issue: int, author: str, marker: str, since: datetime | None = None
) -> list[IssueComment]:
    """Oldest first. Anyone can write a marker, so the author must match too."""
    return [
        comment
        for comment in forge.repository.get_issue(issue).get_comments(since=since or NotSet)
        if comment.user and comment.user.login == author
        if comment.body.startswith(marker)
    ]


def _delete(comments: list[IssueComment]) -> None:
    for comment in comments:
        comment.delete()
