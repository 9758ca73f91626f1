"""Comments for LLVM's issue-write workflow to post, from a job whose own token cannot write."""

from collections.abc import Iterable

from triage_bot.forge.client import ACTIONS_BOT, Forge
from triage_bot.forge.comments import Rewrite, find_comments
from triage_bot.forge.runs import get_pull
from triage_bot.render.comment import MARKER


def issue_write_comments(
    forge: Forge, number: int, commit: str, rewrites: Iterable[Rewrite]
) -> list[dict[str, object]]:
    """With an `id` it edits that comment, and without one it creates."""
    pull = get_pull(forge, number)
    if pull.head_sha != commit or not pull.wants_comment(forge.settings):
        return []
    found = find_comments(forge, number, ACTIONS_BOT, MARKER)
    body = found[-1].body if found else None
    for rewrite in rewrites:
        body = rewrite(body) or body
    if body is None or (found and found[-1].body.strip() == body.strip()):
        return []
    return [{"id": found[-1].id, "body": body} if found else {"body": body}]
