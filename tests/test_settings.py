import pytest

from tests.fake_github.fixtures import no_outside_settings  # noqa: F401
from triage_bot.errors import TriageError
from triage_bot.settings import load_settings


def test_nothing_is_required_and_the_database_is_in_the_data_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("TRIAGE_WEBHOOK_SECRET", "")
    settings = load_settings()
    assert settings.database_url == f"sqlite:///{tmp_path}/triage-bot/triage.sqlite"
    assert settings.webhook_secret is None


def test_lists_and_urls_are_read_as_people_write_them(monkeypatch):
    monkeypatch.setenv("TRIAGE_REPOSITORIES", "llvm/llvm-project, a/b.c,")
    monkeypatch.setenv("TRIAGE_PUBLIC_URL", "https://triage.example/bot/")
    settings = load_settings()
    assert settings.repositories == ("llvm/llvm-project", "a/b.c")
    assert settings.public_url == "https://triage.example/bot"


@pytest.mark.parametrize(
    "name", ["REPOSITORIES", "NIGHTLY_ISSUE", "RETENTION_DAYS", "PUBLIC_URL", "GITHUB_APP_ID"]
)
def test_a_wrong_value_is_named_and_not_repeated(monkeypatch, name):
    monkeypatch.setenv(f"TRIAGE_{name}", "hunter2")
    with pytest.raises(TriageError, match=f"^TRIAGE_{name}: ") as raised:
        load_settings()
    assert "hunter2" not in str(raised.value)
