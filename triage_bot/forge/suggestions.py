"""One-click review suggestions, for the few fixes that lie inside the pull request's own diff."""

from collections.abc import Callable, Collection, Iterator

import regex
from github.PullRequest import ReviewComment
from unidiff.patch import PatchSet

from triage_bot.forge.client import Forge, unless_refused
from triage_bot.forge.runs import Pull
from triage_bot.records.triage import FailingTest
from triage_bot.render.comment import MAX_BYTES
from triage_bot.render.groups import PATCHED, group_of
from triage_bot.render.markdown import fence
from triage_bot.render.text import printable

# Past a handful, clicking is slower than applying the patch.
_MAX_SUGGESTIONS = 5
_MARKER = "<!-- triage-bot suggestions -->"
_BODY = f"{_MARKER}\nFixes from the triage comment. A test needs all of its suggestions to pass."
# `@@ -5,7 +6,8 @@`: the new side's first line, and its length
_HUNK = regex.compile(r"^@@ -[\d,]++ \+(\d++)(?:,(\d++))? @@", regex.MULTILINE)


def suggest(
    forge: Forge, pull: Pull, tests: Collection[FailingTest], current: Callable[[], bool]
) -> None:
    """One review per head. Give only tests that are the same file in the head and the merge."""
    diffs = offered(tests)
    if not diffs:
        return
    remote = forge.repository.get_pull(pull.number)
    comments: list[ReviewComment] = []
    for file in remote.get_files():
        if diff := diffs.get(file.filename):
            found = suggestions(file.filename, diff, file.patch or "")
            if len(comments) + len(found) <= _MAX_SUGGESTIONS:
                comments += found
    if not comments or any(
        review.user and review.user.login == forge.login and review.body.startswith(_MARKER)
        for review in remote.get_reviews()
        if review.commit_id == pull.head_sha
    ):
        return
    with unless_refused("the suggestions"):
        if current():
            commit = forge.repository.get_commit(pull.head_sha)
            remote.create_review(commit, _BODY, "COMMENT", comments)


def offered(tests: Collection[FailingTest]) -> dict[str, str]:
    """By path, the fixes that one click may take: those of the default patch.

    Not one that adds prefixes, since its RUN lines could be accepted without their checks. Two
    suites can run one file, and then both must agree.
    """
    held_back = {t.path for t in tests if group_of(t) not in PATCHED or t.fix.added_prefixes}
    held_back |= {t.path for t in tests if t.fix.file}  # the diff is for another file
    return {t.path: t.fix.diff for t in tests if t.path and t.fix.diff and t.path not in held_back}


def suggestions(path: str, fix: str, pull_patch: str) -> list[ReviewComment]:
    """All of a fix or none, since only the whole was verified. A range must lie in one hunk."""
    hunks = [
        range(int(start), int(start) + int(length or 1))
        for start, length in _HUNK.findall(pull_patch)
    ]
    # A suggestion can say neither CRLF nor "no newline at end of file".
    if printable(fix) != fix or "\n\\" in fix:
        return []
    comments = []
    for first, last, text in _replacements(fix):
        body = fence(text, "suggestion") if text else "```suggestion\n```"
        if len(body.encode()) > MAX_BYTES or not any(first in h and last in h for h in hunks):
            return []
        comment = ReviewComment(path=path, body=body, line=last, side="RIGHT")
        if first < last:
            comment.update({"start_line": first, "start_side": "RIGHT"})
        comments.append(comment)
    return comments


def _replacements(fix: str) -> Iterator[tuple[int, int, str]]:
    """For each hunk: the first and last line to replace, and their new text."""
    for hunk in PatchSet(fix)[0]:
        lines = list(hunk)
        changed = [index for index, line in enumerate(lines) if not line.is_context]
        start, end = changed[0], changed[-1] + 1
        if all(line.is_added for line in lines[start:end]):
            # An insertion replaces nothing, so take in a neighbour.
            start, end = (start - 1, end) if start else (start, end + 1)
        old = [line.source_line_no for line in lines[start:end] if line.source_line_no]
        yield old[0], old[-1], "".join(x.value for x in lines[start:end] if not x.is_removed)
