"""A connection to one repository on GitHub, and what its errors mean."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager
from functools import cached_property
from http import HTTPStatus
from threading import Thread
from typing import Any, TypeVar

import requests
from github import Auth, Github, GithubException, GithubIntegration, RateLimitExceededException
from github.Requester import Requester
from jwt import InvalidKeyError
from urllib3 import Retry

from triage_bot.errors import TriageError
from triage_bot.forge import limits
from triage_bot.forge.remote import Remote
from triage_bot.settings import Settings

ACTIONS_BOT = "github-actions[bot]"

_CLIENT_OPTIONS: dict[str, Any] = {
    "api_version": "2022-11-28",
    "per_page": 100,
    "user_agent": "triage-bot",
    "lazy": True,
    "seconds_between_requests": None,
    # PyGithub's own policy repeats POSTs, and sleeps through rate limits for as long as told.
    # Repeat only reads here; a job that starts over looks at what its last write left.
    "retry": Retry(
        total=2,
        allowed_methods={"GET"},
        status_forcelist=(500, 502, 503, 504),
        backoff_factor=0.25,
        respect_retry_after_header=False,
        raise_on_status=False,
    ),
}
_T = TypeVar("_T")

log = logging.getLogger(__name__)


class Unavailable(TriageError):
    """GitHub cannot answer now. Trying again after `wait` seconds may work."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class Forge:
    """PyGithub's clients are not thread-safe, so each job makes its own with `connect`."""

    def __init__(self, settings: Settings, name: str, deadline: float) -> None:
        self.settings = settings
        self.name = name
        self.deadline = deadline  # for downloads, on the monotonic clock
        self._app = _app(settings)
        self.installation = self._app.get_repo_installation(*name.split("/")) if self._app else None
        self._auth = self._authenticate()
        self.github = Github(auth=self._auth, base_url=settings.github_api_url, **_CLIENT_OPTIONS)
        _check_answers(self.github.requester, settings)
        self.repository = self.github.get_repo(name)

    def _authenticate(self) -> Auth.Auth | None:
        if self._app and self._app.auth and self.installation:
            return self._app.auth.get_installation_auth(self.installation.id)
        if self.settings.github_token:
            return Auth.Token(self.settings.github_token.get_secret_value())
        return None

    @property
    def token(self) -> str | None:
        return self._auth.token if self._auth else None

    @property
    def remote(self) -> Remote:
        return Remote(self.repository.clone_url, self.token)

    @cached_property
    def login(self) -> str:
        """Who our comments are by."""
        if self._app:
            return f"{self._app.get_app().slug}[bot]"
        try:
            return self.github.get_user().login
        except GithubException as error:
            # A workflow's GITHUB_TOKEN may not ask who it is.
            if "GITHUB_ACTIONS" in os.environ and is_refusal(error):
                return ACTIONS_BOT
            raise

    def close(self) -> None:
        self.github.close()
        if self._app:
            self._app.close()


@contextmanager
def connect(settings: Settings, repository: str, deadline: float = math.inf) -> Iterator[Forge]:
    """Errors from GitHub leave the block as Unavailable, or for a refusal as TriageError."""
    try:
        forge = Forge(settings, repository, deadline)
        try:
            yield forge
        finally:
            forge.close()
    except GithubException as error:
        said = error.data.get("message") if isinstance(error.data, dict) else None
        message = f"{repository}: GitHub answered {error.status} {said or ''}".strip()
        if is_refusal(error):
            raise TriageError(message) from None
        raise Unavailable(message, _rate_limit_wait(error) or 0) from None
    except requests.RequestException as error:
        # Not the error's own text, which can hold a signed link.
        raise Unavailable(f"{repository}: cannot reach GitHub ({type(error).__name__})") from None


@contextmanager
def unless_refused(what: str) -> Iterator[None]:
    """For a write that we can do without, where we lack the permission or GitHub objects to it.

    Any other error, such as a 404 for a commit that is there, may pass, and so fails this try.
    """
    try:
        yield
    except GithubException as error:
        lasting = error.status in (HTTPStatus.FORBIDDEN, HTTPStatus.UNPROCESSABLE_ENTITY)
        if not lasting or is_rate_limit(error):
            raise
        log.warning("GitHub refused %s with %s", what, error.status)


def is_refusal(error: GithubException) -> bool:
    """Whether GitHub said no, as opposed to failing or asking us to slow down."""
    return error.status < HTTPStatus.INTERNAL_SERVER_ERROR and not is_rate_limit(error)


def is_rate_limit(error: GithubException) -> bool:
    return _rate_limit_wait(error) is not None


def require_credentials(settings: Settings) -> None:
    if not _app(settings) and not settings.github_token:
        raise TriageError(
            "set TRIAGE_GITHUB_TOKEN, or TRIAGE_GITHUB_APP_ID and TRIAGE_GITHUB_PRIVATE_KEY_FILE"
        )


def _app(settings: Settings) -> GithubIntegration | None:
    app_id, key_file = settings.github_app_id, settings.github_private_key_file
    if not app_id and not key_file:
        return None
    if not app_id or not key_file:
        raise TriageError("set both TRIAGE_GITHUB_APP_ID and TRIAGE_GITHUB_PRIVATE_KEY_FILE")
    try:
        auth = Auth.AppAuth(app_id, key_file.read_text())
        auth.create_jwt()
    except (InvalidKeyError, ValueError):
        raise TriageError(f"{key_file}: not a private key in PEM format") from None
    app = GithubIntegration(auth=auth, base_url=settings.github_api_url, **_CLIENT_OPTIONS)
    _check_answers(app.requester, settings)
    return app


def _check_answers(requester: Requester, settings: Settings) -> None:
    """Refuses an answer that drips in, and one that is not JSON.

    PyGithub's timeout starts again with each byte, and it takes a proxy's HTML page with status 200
    for a record whose fields are all None.
    """
    request = requester.requestJsonAndCheck
    seconds = min(limits.ANSWER_SECONDS, settings.job_seconds)

    def checked(*args: Any, **options: Any) -> tuple[dict[str, Any], Any]:
        headers, data = _within(seconds, lambda: request(*args, **options))
        if data and "json" not in headers.get("content-type", "") and "location" not in headers:
            raise Unavailable("GitHub's API answered with something other than JSON")
        return headers, data

    requester.requestJsonAndCheck = checked  # type: ignore[method-assign]


def _within(seconds: float, request: Callable[[], _T]) -> _T:
    """A late request is left to end by itself, in a thread that does not delay our exit."""
    answer: futures.Future[_T] = futures.Future()

    def ask() -> None:
        try:
            answer.set_result(request())
        except Exception as error:
            answer.set_exception(error)

    Thread(target=ask, daemon=True).start()
    if not futures.wait([answer], seconds).done:
        raise Unavailable(f"GitHub's API took more than {seconds:g} s to answer")
    return answer.result()


def _rate_limit_wait(error: GithubException) -> float | None:
    """How long GitHub's docs say to wait, or None if this is no rate limit."""
    if error.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
        return None
    headers = error.headers or {}
    if (seconds := headers.get("retry-after", "")).isdigit():
        return int(seconds)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
        return max(int(reset) - time.time(), 0) + 1
    limited = isinstance(error, RateLimitExceededException)
    return 60 if limited or error.status == HTTPStatus.TOO_MANY_REQUESTS else None
