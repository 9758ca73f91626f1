"""Premerge's runs, and the pull requests that they belong to."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from urllib.parse import quote

from github.PullRequest import PullRequest
from github.Workflow import Workflow
from github.WorkflowRun import WorkflowRun

from triage_bot.forge.client import Forge, Unavailable
from triage_bot.settings import Settings

# A cancelled or skipped run says nothing about the tests, least of all that they pass.
_CONCLUSIONS = frozenset({"success", "failure", "timed_out"})
# GitHub lists at most 1,000 runs per query.
_POLL_WINDOW = timedelta(hours=2)


@dataclass(frozen=True)
class Run:
    id: int
    attempt: int
    pushed: bool  # it tested a branch, not a pull request
    green: bool  # which it can be with failed tests, if LLVM's advisor explains them
    head_sha: str
    branch: str
    head_owner: str | None  # None once the fork is deleted
    head_repository_id: int | None
    created_at: datetime
    finished_at: datetime
    url: str


@dataclass(frozen=True)
class Pull:
    number: int
    open: bool
    head_sha: str
    branch: str
    head_repository_id: int | None
    base_branch: str
    base_sha: str  # a commit of that branch, not always its latest
    stack_branch: str | None  # in one of GitHub's stacks, the branch under the lowest layer
    author: str | None  # None once the account is deleted
    labels: frozenset[str]
    updated_at: datetime | None

    def wants_comment(self, settings: Settings) -> bool:
        return self.open and settings.opt_out_label not in self.labels

    def tested_by(self, run: Run) -> bool:
        """Whether the run tested the present head. Another fork can hold the same commit."""
        same_branch = (self.head_repository_id, self.branch) == (run.head_repository_id, run.branch)
        return same_branch and self.head_sha == run.head_sha


def is_conclusive(event: str, conclusion: str | None) -> bool:
    return event in ("pull_request", "push") and conclusion in _CONCLUSIONS


def get_pull(forge: Forge, number: int) -> Pull:
    return _pull(forge.repository.get_pull(number))


def touched_files(forge: Forge, number: int) -> list[str]:
    return [file.filename for file in forge.repository.get_pull(number).get_files()]


def get_run(forge: Forge, run_id: int, attempt: int) -> Run | None:
    """An attempt that is known to have ended. None if it has no results, or was run again."""
    run = forge.repository.get_workflow_run(run_id)
    if run.run_attempt > attempt:
        return None
    if run.run_attempt < attempt or run.status != "completed":
        raise Unavailable(f"GitHub's API does not yet show run {run_id} as completed")
    return _run(run)


def find_pull(forge: Forge, run: Run) -> Pull | None:
    """The pull request whose head the run tested. A run's own list of them is empty for forks."""
    if not run.head_owner:
        return None
    listed = forge.repository.get_pulls(state="all", head=f"{run.head_owner}:{run.branch}")
    pulls = [pull for pull in map(_pull, listed) if pull.tested_by(run)]
    return max(pulls, key=lambda pull: (pull.open, pull.number), default=None)


def latest_run(forge: Forge, pull: Pull) -> Run | None:
    """The newest run with results for the pull request's present head."""
    listed = workflow(forge).get_runs(event="pull_request", head_sha=pull.head_sha)
    runs = [run for run in map(_run, listed) if run and pull.tested_by(run)]
    return max(runs, key=lambda run: run.finished_at, default=None)


def runs_created(forge: Forge, start: datetime, end: datetime) -> Iterator[Run]:
    while start < end:
        stop = min(start + _POLL_WINDOW, end)
        window = f"{start:%Y-%m-%dT%H:%M:%SZ}..{stop:%Y-%m-%dT%H:%M:%SZ}"
        listed = workflow(forge).get_runs(status="completed", created=window)
        yield from filter(None, map(_run, listed))
        start = stop


def latest_failed_run(forge: Forge) -> Run | None:
    """Of any pull request."""
    listed = workflow(forge).get_runs(event="pull_request", status="failure")
    return next(filter(None, map(_run, listed)), None)


def is_collaborator(forge: Forge, login: str) -> bool:
    """Anyone may read a public repository, so it takes the triage role or a higher one."""
    if login.endswith("[bot]"):  # GitHub would answer 404
        return False
    url = f"{forge.repository.url}/collaborators/{quote(login, safe='')}/permission"
    _, answer = forge.github.requester.requestJsonAndCheck("GET", url)
    return bool(answer["permission"] in ("admin", "write") or answer["role_name"] == "triage")


def commit_time(forge: Forge, sha: str) -> datetime:
    return forge.repository.get_git_commit(sha).committer.date


def workflow(forge: Forge) -> Workflow:
    return forge.repository.get_workflow(PurePosixPath(forge.settings.workflow).name)


def _run(run: WorkflowRun) -> Run | None:
    if run.status != "completed" or not is_conclusive(run.event, run.conclusion):
        return None
    head = run.head_repository
    return Run(
        id=run.id,
        attempt=run.run_attempt,
        pushed=run.event == "push",
        green=run.conclusion == "success",
        head_sha=run.head_sha,
        branch=run.head_branch,
        head_owner=head.owner.login if head else None,
        head_repository_id=head.id if head else None,
        created_at=run.created_at,
        finished_at=run.updated_at,
        url=run.html_url,
    )


def _pull(pull: PullRequest) -> Pull:
    # PyGithub has no attribute for the stack, and `raw_data` would ask GitHub again.
    return Pull(
        open=pull.state == "open",
        number=pull.number,
        head_sha=pull.head.sha,
        branch=pull.head.ref,
        head_repository_id=pull.head.repo.id if pull.head.repo else None,
        base_branch=pull.base.ref,
        base_sha=pull.base.sha,
        stack_branch=stack["base"]["ref"] if (stack := pull._rawData.get("stack")) else None,
        author=pull.user.login if pull.user else None,
        labels=frozenset(label.name for label in pull.labels),
        updated_at=pull.updated_at,
    )
