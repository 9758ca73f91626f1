"""The `database_url` fixture: an empty database, once on SQLite and once on a real PostgreSQL.

A conftest takes it with `from tests.databases import database_url, engine, postgres_server`.
"""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import make_url

from triage_bot.storage.database import open_database


def postgres_bin():
    """The folder with initdb, which Debian keeps off PATH; None without PostgreSQL."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


@contextmanager
def running_postgres():
    """The URL of TRIAGE_TEST_POSTGRES_URL's server, or of one started here on loopback."""
    if url := os.environ.get("TRIAGE_TEST_POSTGRES_URL"):
        yield url
        return
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    password = secrets.token_hex(8)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="triage-postgres-") as folder:

        def run(program, *args):
            argv = [postgres_bin() / program, "-D", "data", *args]
            subprocess.run(argv, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        run("initdb", "-Utriage", "-Ascram-sha-256", "--pwfile=password", "-EUTF8", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k '' -F"
        run("pg_ctl", "start", "--wait", "--log=log", "-o", options)
        try:
            yield f"postgresql://triage:{password}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@contextmanager
def empty_database(server_url):
    name = f"triage_test_{secrets.token_hex(6)}"
    url = make_url(server_url).set(drivername="postgresql")
    with psycopg.connect(url.render_as_string(hide_password=False), autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield url.set(database=name).render_as_string(hide_password=False)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def postgres_server():
    if not (os.environ.get("TRIAGE_TEST_POSTGRES_URL") or postgres_bin()):
        pytest.skip("needs PostgreSQL installed, or TRIAGE_TEST_POSTGRES_URL")
    with running_postgres() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path}/data/triage.sqlite"
    else:
        with empty_database(request.getfixturevalue("postgres_server")) as url:
            yield url


@pytest.fixture
def engine(database_url):
    opened = open_database(database_url)
    yield opened
    opened.dispose()
