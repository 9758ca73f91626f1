from tests.databases import database_url, engine, postgres_server  # noqa: F401
