"""Which of GitHub's webhooks we act on, and the little that we keep of each."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter

from triage_bot.forge.advisor import PREMERGE_MARKER
from triage_bot.forge.client import ACTIONS_BOT
from triage_bot.forge.runs import is_conclusive
from triage_bot.settings import Settings

_COLLABORATORS = frozenset({"OWNER", "MEMBER", "COLLABORATOR"})
_PUSHES = frozenset({"opened", "reopened", "synchronize"})


class Trigger(StrEnum):
    RUN = "run"
    PREMERGE_COMMENT = "premerge-comment"
    COMMAND = "command"  # `/triage`
    EXCUSED = "excused"  # history has learnt that a failure is not this pull request's
    REVIEW_COMMAND = "review-command"  # `/triage review`
    PUSH = "push"  # a new head to review

    @property
    def reviews(self) -> bool:
        return self in (Trigger.REVIEW_COMMAND, Trigger.PUSH)

    @property
    def asked(self) -> bool:
        """Whether a person waits for an answer."""
        return self in (Trigger.COMMAND, Trigger.REVIEW_COMMAND)


@dataclass(frozen=True)
class Shown:
    """A pull request as a webhook showed it. The API may not show that yet."""

    head: str
    at: datetime | None  # when it was last updated
    welcomed: bool  # it was reopened, or lost the opt-out label


@dataclass(frozen=True)
class Event:
    """Only where to look: deliveries are late and out of order, so jobs ask GitHub for the rest."""

    key: str  # the same however often, and by whichever way, the event arrives
    trigger: Trigger
    repository: str
    number: int  # the run's id, or the pull request's number
    attempt: int = 1
    unverified: str | None = None  # who gave the command, unless the webhook shows their right to
    shown: Shown | None = None


EVENT_JSON = TypeAdapter(Event)


def run_event(repository: str, run_id: int, attempt: int) -> Event:
    key = f"{repository}/runs/{run_id}/{attempt}"
    return Event(key, Trigger.RUN, repository, run_id, attempt)


def push_event(repository: str, pull: int, cause: str, shown: Shown | None = None) -> Event:
    """`cause` is a delivery's id or another event's key. The head is no key: it can come back."""
    key = f"{repository}/pulls/{pull}/{hashlib.sha256(ascii(cause).encode()).hexdigest()[:20]}"
    return Event(key, Trigger.PUSH, repository, pull, shown=shown)


def excused_event(repository: str, pull: int, run_id: str, evidence: str) -> Event:
    """`run_id` is the stored run that is excused, and `evidence` the one that showed it."""
    key = f"{repository}/excused/{run_id}/{evidence}"
    return Event(key, Trigger.EXCUSED, repository, pull)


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


class _Head(BaseModel):
    sha: str = Field(pattern=r"^[0-9a-f]{40,64}$")


class _Pull(BaseModel):
    number: int
    head: _Head
    updated_at: AwareDatetime | None = None


class _Label(BaseModel):
    name: str


class _PullPayload(BaseModel):
    action: str
    repository: _Repository
    pull_request: _Pull
    label: _Label | None = None


def read_event(name: str, payload: bytes, settings: Settings, delivery: str) -> Event | None:
    """None for what we ignore. Raises ValueError for a payload that is not of its kind."""
    if name == "workflow_run":
        return _from_run(_RunPayload.model_validate_json(payload), settings)
    if name == "issue_comment":
        return _from_comment(_CommentPayload.model_validate_json(payload), settings)
    if name == "pull_request" and settings.review_pushes:
        return _from_pull(_PullPayload.model_validate_json(payload), settings, delivery)
    return None


def _from_run(payload: _RunPayload, settings: Settings) -> Event | None:
    run = payload.workflow_run
    repository = settings.watched(payload.repository.full_name)
    ours = run.path.partition("@")[0] == settings.workflow
    completed = payload.action == "completed" and is_conclusive(run.event, run.conclusion)
    if repository and ours and completed:
        return run_event(repository, run.id, run.run_attempt)
    return None


def _from_pull(payload: _PullPayload, settings: Settings, delivery: str) -> Event | None:
    repository = settings.watched(payload.repository.full_name)
    pull, label = payload.pull_request, payload.label and payload.label.name
    opted_in = (payload.action, label) == ("unlabeled", settings.opt_out_label)
    if repository and (payload.action in _PUSHES or opted_in):
        shown = Shown(pull.head.sha, pull.updated_at, opted_in or payload.action == "reopened")
        return push_event(repository, pull.number, delivery, shown)
    return None


def _from_comment(payload: _CommentPayload, settings: Settings) -> Event | None:
    comment, issue = payload.comment, payload.issue
    repository = settings.watched(payload.repository.full_name)
    if not repository or not comment.user or issue.pull_request is None:
        return None
    key = f"{repository}/comments/{comment.id}/{comment.updated_at}"
    if comment.user.login == ACTIONS_BOT:
        if payload.action in ("created", "edited") and comment.body.startswith(PREMERGE_MARKER):
            return Event(key, Trigger.PREMERGE_COMMENT, repository, issue.number)
        return None
    trigger = _command(comment.body)
    if not trigger or payload.action != "created":
        return None
    # A webhook calls a private member of the organisation a CONTRIBUTOR, so the job must ask.
    known = comment.user == issue.user or comment.author_association in _COLLABORATORS
    unverified = None if known else comment.user.login
    return Event(key, trigger, repository, issue.number, unverified=unverified)


def _command(body: str) -> Trigger | None:
    match body.lstrip().partition("\n")[0].split(maxsplit=2):
        case ["/triage", "review", *_]:
            return Trigger.REVIEW_COMMAND
        case ["/triage", *_]:
            return Trigger.COMMAND
    return None
