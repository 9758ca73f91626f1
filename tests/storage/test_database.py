import importlib
import pkgutil
import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import make_url, text

from triage_bot import storage
from triage_bot.storage.database import StorageError, open_database
from triage_bot.storage.schema import metadata


def test_migrations_make_the_schema(engine):
    for module in pkgutil.iter_modules(storage.__path__, "triage_bot.storage."):
        importlib.import_module(module.name)  # each may add tables
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_processes_may_start_together(database_url):
    script = (
        "import sys; from triage_bot.storage.database import open_database;"
        "print(flush=True); sys.stdin.read(); open_database(sys.argv[1])"
    )
    argv = [sys.executable, "-c", script, database_url]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen(argv, **pipes) for _ in range(4)]
    for process in processes:
        process.stdout.readline()
        process.stdout.close()
    for process in processes:
        process.stdin.close()
    assert [process.wait() for process in processes] == [0] * 4


def test_a_newer_schema_is_refused(engine, database_url):
    with engine.begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StorageError, match="newer triage-bot"):
        open_database(database_url)


@pytest.mark.parametrize(
    "url",
    [
        "hunter2",
        "mysql://me:hunter2@db.invalid/x",
        "postgresql://me:hunter2@db.invalid:port/x",
        "postgresql://me:a@hunter2@db.invalid/x",
        "sqlite://",
    ],
)
def test_a_bad_url_is_not_repeated(url):
    with pytest.raises(StorageError, match="database URL must") as raised:
        open_database(url)
    assert "hunter2" not in str(raised.value)


def test_a_refused_login_hides_the_password(postgres_server):
    url = make_url(postgres_server).set(
        username="stranger", password="hunter2", query={"password": "hunter2"}
    )
    with pytest.raises(StorageError, match="stranger") as raised:
        open_database(url.render_as_string(hide_password=False))
    assert "hunter2" not in str(raised.value)


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("not a database\n" * 100)
    with pytest.raises(StorageError, match=r"notes\.txt: file is not a database"):
        open_database(f"sqlite:///{notes}")
    with pytest.raises(StorageError, match="cannot make the database folder"):
        open_database(f"sqlite:///{notes}/triage.sqlite")
    assert notes.read_text() == "not a database\n" * 100
