"""`doctor --github`: which of the service's assumptions about GitHub hold. It only reads there."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from github import GithubException

from triage_bot.errors import TriageError
from triage_bot.forge.client import Forge, connect, is_refusal, require_credentials
from triage_bot.forge.clone import Logged
from triage_bot.forge.git_version import git_problem
from triage_bot.forge.remote import BareRepository
from triage_bot.forge.results import (
    ADVISOR_ARTIFACT,
    RESULTS_ARTIFACT,
    read_advice,
    read_uploaded,
    show_failure,
)
from triage_bot.forge.run_files import RunFiles
from triage_bot.forge.runs import find_pull, is_collaborator, latest_failed_run, workflow
from triage_bot.parsers.platforms import platform_of
from triage_bot.settings import Settings

Line = tuple[str, str]  # "ok", "note" or "missing", and what it is about

_GIT_SECONDS = 120
_LEVELS = ("none", "read", "write", "admin")


def check_github(settings: Settings) -> Iterator[Line]:
    if problem := git_problem():
        yield "missing", problem
    if not settings.webhook_secret:
        yield "note", "TRIAGE_WEBHOOK_SECRET is not set; `serve` needs it"
    if not settings.repositories:
        yield "missing", "set TRIAGE_REPOSITORIES to the repositories to watch, as owner/name"
    try:
        require_credentials(settings)
    except TriageError as error:
        yield "missing", str(error)
        return
    for name in settings.repositories:
        signed_in = list(_check(settings, name, "signing in", _sign_in))
        yield from signed_in
        if signed_in[-1][0] == "ok":
            for subject, check in _CHECKS.items():
                yield from _check(settings, name, subject, check)


def _check(
    settings: Settings, name: str, subject: str, check: Callable[[Forge], Iterator[Line]]
) -> Iterator[Line]:
    """An error ends only its own check."""
    try:
        with connect(settings, name) as forge:
            yield from check(forge)
    except TriageError as error:
        yield "missing", f"{subject}: {error}"


def _verdict(holds: object, yes: str, no: str, otherwise: str = "missing") -> Line:
    return ("ok", yes) if holds else (otherwise, no)


def _sign_in(forge: Forge) -> Iterator[Line]:
    yield "ok", f"{forge.repository.clone_url} answers, and we are {forge.login}"


def _permissions(forge: Forge) -> Iterator[Line]:
    settings = forge.settings
    if not forge.installation:
        yield "note", "GitHub does not show a token's permissions, so writing is unchecked"
        return
    posts_summary = (settings.nightly_issue or "").lower().startswith(f"{forge.name.lower()}#")
    needed = {"actions": "read", "contents": "read", "pull_requests": "write"}
    needed |= {"issues": "write" if posts_summary else "read", "checks": "write"}
    granted = forge.installation.permissions
    for name, level in needed.items():
        holds = _LEVELS.index(granted.get(name, "none")) >= _LEVELS.index(level)
        optional = "note" if name == "checks" else "missing"
        yield _verdict(holds, f"{name}: {level}", f"give the App {name}: {level}", optional)
    pushes = ["pull_request"] if settings.review_pushes else []
    for event in ("workflow_run", "issue_comment", *pushes):
        subscribed = event in forge.installation.events
        yield _verdict(subscribed, f"the App receives {event}", f"subscribe the App to {event}")


def _collaborators(forge: Forge) -> Iterator[Line]:
    authors = (pull.user for pull in forge.repository.get_pulls())
    if person := next((user for user in authors if user and not user.login.endswith("]")), None):
        is_collaborator(forge, person.login)
        yield "ok", "we may ask who is a collaborator, for /triage"


def _git(forge: Forge) -> Iterator[Line]:
    with TemporaryDirectory() as folder:
        repository = BareRepository(Path(folder), forge.remote, time.monotonic() + _GIT_SECONDS)
        repository.create()
        repository.git("ls-remote", "origin", "HEAD")
    yield "ok", "git can read the repository"


def _workflow(forge: Forge) -> Iterator[Line]:
    found, path = workflow(forge), forge.settings.workflow
    yield _verdict(
        found.state == "active" and found.path == path,
        f"{path} is active",
        f"TRIAGE_WORKFLOW is {path}, and GitHub has {found.path}, which is {found.state}",
    )


def _latest_failure(forge: Forge) -> Iterator[Line]:
    run = latest_failed_run(forge)
    if not run:
        yield "note", "no pull request's run has failed, so jobs, artifacts and logs are unchecked"
        return
    yield "ok", f"the latest failed run is {run.url}"
    pull = find_pull(forge, run)
    yield _verdict(
        pull,
        f"its branch leads to pull request {pull and pull.number}",
        "no pull request has its commit for a head; there may have been a push since",
        "note",
    )
    with TemporaryDirectory() as folder:
        files = RunFiles(forge, run, Path(folder))
        yield from _results(files)
        yield from _commit(files)
    yield from (("note", f"not using {why}") for why in files.skipped)


def _results(files: RunFiles) -> Iterator[Line]:
    uploaded, advice = read_uploaded(files), read_advice(files)
    if not files.jobs:
        yield "missing", "it has no test job"
    for job in files.jobs:
        platform = platform_of(job.name)
        name = f"the job {job.name!r} ({platform or 'its name gives no platform'})"
        if job.conclusion == "success":
            yield "ok", f"{name} passed"
            continue
        yield _verdict(
            show_failure(uploaded[platform]),
            f"{name} failed, and its artifact says what did",
            f"{name} failed, and no artifact {RESULTS_ARTIFACT!r} says what did; its log must",
            "note" if uploaded[platform] else "missing",
        )
    yield _verdict(
        advised := sorted(str(platform) for platform, reports in advice.items() if reports),
        f"the advisor's verdicts are there for {', '.join(advised)}",
        f"no artifact {ADVISOR_ARTIFACT!r} holds the advisor's verdicts on what main breaks",
        "note",
    )
    yield _verdict(
        any(files.ci_triages()) or files.forge.settings.build_command,
        "there is a compiler for fixes",
        "no fixes from the Action, and no TRIAGE_BUILD_COMMAND: comments will hold no patch",
        "note",
    )


def _commit(files: RunFiles) -> Iterator[Line]:
    logged = Logged.read(files.checkout_log())
    if not logged.merge or not logged.base:
        yield "missing", "no log names the tested merge and its base, so the base will be a guess"
        return
    yield "ok", f"a log names the tested merge, {logged.merge[:12]}"
    try:
        parents = [p.sha for p in files.forge.repository.get_git_commit(logged.merge).parents]
    except GithubException as error:
        if not is_refusal(error):
            raise
        yield "note", "GitHub no longer has that merge, so the service would make it again"
        return
    yield _verdict(
        parents == [logged.base, files.run.head_sha],
        "it merges the run's head into the logged base",
        "it is no merge of the run's head into the logged base",
    )


_CHECKS = {
    "the permissions": _permissions,
    "asking who is a collaborator": _collaborators,
    "git": _git,
    "the workflow (TRIAGE_WORKFLOW)": _workflow,
    "the latest failed run": _latest_failure,
}
