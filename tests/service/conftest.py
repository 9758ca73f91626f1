from tests.databases import database_url, engine, postgres_server  # noqa: F401
from tests.fake_github.fixtures import (  # noqa: F401
    as_app,
    github,
    no_outside_settings,
    pull,
    settings,
)
