"""What `pr` and `review` share when they are given a pull request."""

from pathlib import Path

import regex

from triage_bot.errors import TriageError
from triage_bot.forge.comments import Outcome
from triage_bot.forge.runs import Pull
from triage_bot.git.command import GitError, git
from triage_bot.settings import Settings

SAID = {
    Outcome.CREATED: "Posted the comment",
    Outcome.EDITED: "Edited the comment",
    Outcome.UNCHANGED: "The comment is up to date",
    Outcome.SILENT: "Not posted: nothing fails",
    Outcome.STALE: "Not posted: the pull request has moved on",
    Outcome.DRY_RUN: "Not posted: TRIAGE_DRY_RUN is set",
}

_DEFAULT_REPOSITORY = "llvm/llvm-project"
# 93575, #93575 or https://github.com/llvm/llvm-project/pull/93575/files
_PULL = regex.compile(r"(?:https?://[^/]++/([\w.-]++/[\w.-]++)/pull/|#)?([0-9]{1,10})(?:[/?#].*)?")


def parse_pull(text: str, settings: Settings) -> tuple[str, int]:
    """The repository and the number."""
    match = _PULL.fullmatch(text)
    if not match:
        raise TriageError(f"{text!r} is no pull request's number or URL")
    return match[1] or next(iter(settings.repositories), _DEFAULT_REPOSITORY), int(match[2])


def check_postable(pull: Pull, settings: Settings, built_from: Path | None) -> None:
    """`built_from` is the checkout, where a build of it has a part in the result."""
    if not pull.wants_comment(settings):
        why = f"has the label {settings.opt_out_label}" if pull.open else "is closed"
        raise TriageError(f"--post: pull request {pull.number} {why}")
    try:
        if built_from:  # what another tree's compiler does would be posted as this one's
            git("merge-base", "--is-ancestor", pull.head_sha, "HEAD", cwd=built_from)
    except GitError:
        head = pull.head_sha[:12]
        raise TriageError(f"--post: {built_from} does not hold the head, {head}") from None
