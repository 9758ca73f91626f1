import pytest

from tests.databases import database_url, engine, postgres_server  # noqa: F401
from tests.fake_github.fixtures import github, no_outside_settings  # noqa: F401
from tests.history.script import History, lit_log, succinct_log, xunit
from triage_bot.storage.database import open_database


@pytest.fixture
def history(tmp_path):
    """On SQLite alone: verdicts are reached outside the database."""
    opened = open_database(f"sqlite:///{tmp_path}/history.sqlite")
    yield History(opened)
    opened.dispose()


@pytest.fixture(params=[xunit, lit_log, succinct_log], ids=lambda write: write.__name__)
def any_format(request, history):
    return History(history.engine, request.param)
