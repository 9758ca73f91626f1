"""Puts a triage on its pull request: the comment, and with it suggestions and a check run."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from triage_bot.forge.client import Forge, unless_refused
from triage_bot.forge.comment_parts import TRIAGE_BYTES, Parts
from triage_bot.forge.comments import Outcome, Rewrite, StickyComment
from triage_bot.forge.runs import Pull, Run, get_pull, latest_run
from triage_bot.forge.suggestions import suggest
from triage_bot.records.triage import Triage
from triage_bot.render.comment import MARKER, render_comment
from triage_bot.render.overview import headline

UNREADABLE = "its test results could not be read"
NO_FAILING_TEST = "premerge failed, but no failing test was found in its results"
_CHECK_NAME = "triage-bot"


def blames_author(triage: Triage) -> bool:
    """Whether something failed that may be the pull request's doing. Only that is news."""
    unlisted = (triage.totals.failed or 0) > len(triage.tests)
    return unlisted or bool(triage.build_errors) or any(not test.excused for test in triage.tests)


def no_triage(commit: str, why: str) -> str:
    """One line in place of a triage, so that an older commit's does not stand."""
    return f"No triage for `{commit[:12]}`: {why}."


def put_triage(text: str, *, news: bool, leg: str | None = None) -> Rewrite:
    """`news` is worth a new comment. Other text only replaces the triage that is there.

    A leg of a matrix does not replace another's that way, since the other may still fail.
    """

    def rewrite(body: str | None) -> str | None:
        parts = Parts.of(body)
        if news or (parts.triage and parts.leg in (None, leg)):
            return parts.with_triage(text, leg).body
        return None

    return rewrite


@dataclass(frozen=True)
class Publisher:
    forge: Forge
    pull: Pull
    run: Run
    asked: bool = False  # a person asked, so answer even where we would keep quiet

    def current(self) -> bool:
        """Whether the run still has the last word on the pull request, asked afresh."""
        latest = latest_run(self.forge, self.pull)
        another = latest and (latest.id, latest.attempt) != (self.run.id, self.run.attempt)
        if latest and another and latest.finished_at > self.run.finished_at:
            return False
        pull = get_pull(self.forge, self.pull.number)
        return pull.tested_by(self.run) and pull.wants_comment(self.forge.settings)

    def triage(
        self, triage: Triage, *, page: str | None = None, suggestable: Collection[str] = ()
    ) -> Outcome:
        """`page` is where the service shows the whole report."""
        if not (triage.failed or triage.gaps or self.run.green):
            return self.note(NO_FAILING_TEST)
        commit = self.run.head_sha
        body = render_comment(triage, commit=commit, page_url=page, max_bytes=TRIAGE_BYTES)
        news = triage.failed if self.asked else blames_author(triage) and not self.run.green
        outcome = self._write(body, news=news)
        said = outcome in (Outcome.CREATED, Outcome.EDITED, Outcome.UNCHANGED)
        if said and not self.forge.settings.dry_run:
            tests = [test for test in triage.tests if test.path in suggestable]
            suggest(self.forge, self.pull, tests, self.current)
            if self.forge.settings.github_app_id:
                self._check_run(triage, page)
        return outcome

    def note(self, text: str) -> Outcome:
        return self._write(no_triage(self.run.head_sha, text), news=self.asked)

    def _write(self, text: str, *, news: bool) -> Outcome:
        comment = StickyComment(self.forge, self.pull.number, MARKER)
        return comment.write(put_triage(text, news=news), current=self.current)

    def _check_run(self, triage: Triage, page: str | None) -> None:
        """Neutral, so it never blocks a merge. No annotations: a repeated update doubles them."""
        title = headline(triage)
        where = f"the [whole report]({page})" if page else "the comment on the pull request"
        output: dict[str, Any] = {"title": title, "summary": f"See {where}."}
        repository = self.forge.repository
        with unless_refused("the check run"):
            listed = repository.get_commit(self.run.head_sha).get_check_runs(_CHECK_NAME)
            ours = [check for check in listed if check.app.id == self.forge.settings.github_app_id]
            if not ours:
                repository.create_check_run(
                    _CHECK_NAME, self.run.head_sha, conclusion="neutral", output=output
                )
            elif (ours[0].output.title, ours[0].output.summary) != (title, output["summary"]):
                ours[0].edit(output=output)
