import socket
import time

import pytest

from tests.fake_github.github import ACTIONS_TOKEN, APP_BOT, BOT, NAME
from tests.fake_github.server import Reply, error
from triage_bot.errors import TriageError
from triage_bot.forge.client import Unavailable, connect, require_credentials
from triage_bot.forge.runs import get_pull
from triage_bot.settings import Settings


def test_a_token_and_an_app_know_who_they_are(settings, as_app):
    with connect(settings, NAME) as forge:
        assert forge.login == BOT
    with connect(settings.model_copy(update=as_app), NAME) as forge:
        assert forge.login == APP_BOT
        assert forge.token.startswith("ghs_")


def test_a_workflows_token_is_the_actions_bot_only_inside_a_workflow(github, monkeypatch):
    settings = Settings(github_api_url=github.url, github_token=ACTIONS_TOKEN)
    with pytest.raises(TriageError, match="403"), connect(settings, NAME) as forge:
        _ = forge.login
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    with connect(settings, NAME) as forge:
        assert forge.login == "github-actions[bot]"


def test_a_read_is_repeated_but_a_write_is_not(github, settings, pull):
    github.on("GET .*/pulls", error(502, "Bad Gateway"))
    github.on("POST", Reply(502, b"<html>Bad Gateway</html>"), times=20)
    with pytest.raises(Unavailable, match="502"), connect(settings, NAME) as forge:
        assert get_pull(forge, pull.number).head_sha == pull.head
        forge.repository.get_issue(pull.number).create_comment("x")
    assert len(github.seen("POST")) == 1


@pytest.mark.parametrize(
    ("reply", "wait"),
    [
        (error(429, "slow down", Retry_After=7), 7),
        (error(403, "You have exceeded a secondary rate limit", Retry_After=9), 9),
        (error(403, "You have exceeded a secondary rate limit"), 60),
        (error(429, "slow down"), 60),
    ],
)
def test_a_rate_limit_says_how_long_to_wait(github, settings, pull, reply, wait):
    github.on("GET", reply)
    with pytest.raises(Unavailable) as raised, connect(settings, NAME) as forge:
        get_pull(forge, pull.number)
    assert raised.value.wait == wait
    assert len(github.requests) == 1


def test_the_hourly_limit_is_waited_out(github, settings, pull):
    reset = int(time.time()) + 900
    spent = {"X_RateLimit_Remaining": 0, "X_RateLimit_Limit": 5000, "X_RateLimit_Reset": reset}
    github.on("GET", error(403, "API rate limit exceeded for user", **spent))
    with pytest.raises(Unavailable) as raised, connect(settings, NAME) as forge:
        get_pull(forge, pull.number)
    assert reset <= time.time() + raised.value.wait < reset + 60


@pytest.mark.parametrize("where", ["/installation", "/access_tokens", "/pulls/"])
def test_an_answer_that_drips_in_is_given_up(github, settings, as_app, pull, where):
    github.on(where, bytes_per_second=10)
    hurried = settings.model_copy(update=as_app | {"job_seconds": 1})
    with pytest.raises(Unavailable, match="more than 1 s"), connect(hurried, NAME) as forge:
        get_pull(forge, pull.number)


def test_a_refusal_is_told_from_an_outage(settings):
    with pytest.raises(TriageError, match="404 Not Found") as raised, connect(settings, NAME) as f:
        get_pull(f, 1)
    assert not isinstance(raised.value, Unavailable)


def test_no_connection_is_an_outage():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings = Settings(github_api_url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(Unavailable, match="cannot reach"), connect(settings, NAME) as forge:
            get_pull(forge, 1)


def test_credentials_are_checked_without_asking_github(github, tmp_path):
    (key := tmp_path / "key.pem").write_text("no key")
    cases = {
        "set TRIAGE_GITHUB_TOKEN": {},
        "set both": {"github_app_id": 1},
        "not a private key": {"github_app_id": 1, "github_private_key_file": key},
    }
    for message, values in cases.items():
        with pytest.raises(TriageError, match=message):
            require_credentials(Settings(github_api_url=github.url, **values))
    assert not github.requests
