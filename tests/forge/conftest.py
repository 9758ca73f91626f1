from tests.fake_github.fixtures import (  # noqa: F401
    as_app,
    forge,
    github,
    no_outside_settings,
    pull,
    settings,
)
