"""Which of GitHub's webhooks we act on, and the little that we keep of each."""

from dataclasses import dataclass
from enum import StrEnum

from pydantic import BaseModel, Field, TypeAdapter

from triage_bot.forge.client import ACTIONS_BOT
from triage_bot.forge.comments import PREMERGE_MARKER
from triage_bot.forge.runs import is_conclusive
from triage_bot.settings import Settings

_COMMAND = "/triage"
_COLLABORATORS = frozenset({"OWNER", "MEMBER", "COLLABORATOR"})


class Trigger(StrEnum):
    RUN = "run"
    PREMERGE_COMMENT = "premerge-comment"
    COMMAND = "command"


@dataclass(frozen=True)
class Event:
    """Only where to look: deliveries are late and out of order, so jobs ask GitHub for the rest."""

    key: str  # the same however often, and by whichever way, the event arrives
    trigger: Trigger
    repository: str
    number: int  # the run's id, or the pull request's number
    attempt: int = 1


EVENT_JSON = TypeAdapter(Event)


def run_event(repository: str, run_id: int, attempt: int) -> Event:
    key = f"{repository}/runs/{run_id}/{attempt}"
    return Event(key, Trigger.RUN, repository, run_id, attempt)


class _Repository(BaseModel):
    full_name: str


class _User(BaseModel):
    login: str


class _Run(BaseModel):
    id: int
    run_attempt: int = 1
    path: str
    event: str
    conclusion: str | None


class _RunPayload(BaseModel):
    action: str
    repository: _Repository
    workflow_run: _Run


class _Issue(BaseModel):
    number: int
    user: _User | None
    pull_request: object = None


class _Comment(BaseModel):
    id: int
    body: str
    user: _User | None
    author_association: str = "NONE"
    updated_at: str = Field(default="", max_length=40)


class _CommentPayload(BaseModel):
    action: str
    repository: _Repository
    issue: _Issue
    comment: _Comment


def read_event(name: str, payload: bytes, settings: Settings) -> Event | None:
    """None for what we ignore. Raises ValueError for a payload that is not of its kind."""
    if name == "workflow_run":
        return _from_run(_RunPayload.model_validate_json(payload), settings)
    if name == "issue_comment":
        return _from_comment(_CommentPayload.model_validate_json(payload), settings)
    return None


def _from_run(payload: _RunPayload, settings: Settings) -> Event | None:
    run = payload.workflow_run
    repository = settings.watched(payload.repository.full_name)
    ours = run.path.partition("@")[0] == settings.workflow
    completed = payload.action == "completed" and is_conclusive(run.event, run.conclusion)
    if repository and ours and completed:
        return run_event(repository, run.id, run.run_attempt)
    return None


def _from_comment(payload: _CommentPayload, settings: Settings) -> Event | None:
    repository = settings.watched(payload.repository.full_name)
    trigger = _comment_trigger(payload)
    if not repository or not trigger or payload.issue.pull_request is None:
        return None
    key = f"{repository}/comments/{payload.comment.id}/{payload.comment.updated_at}"
    return Event(key, trigger, repository, payload.issue.number)


def _comment_trigger(payload: _CommentPayload) -> Trigger | None:
    comment = payload.comment
    if not comment.user:
        return None
    if comment.user.login == ACTIONS_BOT:
        written = payload.action in ("created", "edited")
        premerge = written and comment.body.startswith(PREMERGE_MARKER)
        return Trigger.PREMERGE_COMMENT if premerge else None
    allowed = comment.user == payload.issue.user or comment.author_association in _COLLABORATORS
    asked = payload.action == "created" and comment.body.split(maxsplit=1)[:1] == [_COMMAND]
    return Trigger.COMMAND if allowed and asked else None
