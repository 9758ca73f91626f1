import pytest

from tests.databases import database_url, engine, postgres_server  # noqa: F401
from tests.fake_github.fixtures import (  # noqa: F401
    as_app,
    github,
    no_outside_settings,
    pull,
    settings,
)
from triage_bot.storage.deliveries import open_inbox


@pytest.fixture
def inbox(engine):  # noqa: F811
    opened = open_inbox(engine)
    yield opened
    opened.dispose()
