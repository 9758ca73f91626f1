import pytest

from tests.databases import database_url, engine, postgres_server  # noqa: F401
from tests.fake_github.fixtures import (  # noqa: F401
    as_app,
    github,
    no_outside_settings,
    pull,
    settings,
)
from tests.fake_github.jobs import Handler
from triage_bot.service.stored import stored_run
from triage_bot.storage.database import open_database
from triage_bot.storage.deliveries import open_inbox


@pytest.fixture
def inbox(engine):  # noqa: F811
    opened = open_inbox(engine)
    yield opened
    opened.dispose()


@pytest.fixture
def handle(github, settings, tmp_path):  # noqa: F811
    """On SQLite, for what does not turn on the database."""
    database = open_database(settings.database_url)
    yield Handler(github, settings, database, database, tmp_path)
    database.dispose()


@pytest.fixture
def handle_on_each(github, settings, engine, tmp_path):  # noqa: F811
    return Handler(github, settings, engine, engine, tmp_path)


@pytest.fixture
def stored(handle, settings):  # noqa: F811
    """Whether each test of a run's stored triage is excused. By default, of the latest job's run."""
    database = open_database(settings.database_url)

    def excused(job=None):
        _, triage = stored_run(database, (job or handle.job).analysed.run_id)
        return {test.name.rpartition("/")[2]: test.excused for test in triage.tests}

    yield excused
    database.dispose()
