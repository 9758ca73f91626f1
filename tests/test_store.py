import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from triage_bot import store as module
from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.store import FILE, Store

RECORD = Finding(Semantic.TOO_LARGE, ("\udcff",), (1,))


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "cache", max_bytes=200_000)
    store.keep({"key": RECORD})
    assert store.find(Finding, "key") == RECORD
    return store


def test_the_oldest_make_room(store):
    random = Random(0)
    for number in range(100):
        store.keep({str(number): Finding(RECORD.kind, (random.randbytes(number * 100).hex(),))})
        assert (store.folder / FILE).stat().st_size <= store.max_bytes
    assert [bool(store.find(Finding, key)) for key in ("key", "98", "99")] == [False, True, True]


@pytest.mark.parametrize("damage", ["folder", "start", "end"])
def test_it_starts_anew_when_deleted_or_damaged(store, damage):
    file = store.folder / FILE
    if damage == "folder":
        shutil.rmtree(store.folder)
    else:
        file.write_bytes(file.read_bytes()[: 4096 * (damage == "end")].ljust(12288, b"x"))
    assert store.find(Finding, "key") is None
    store.keep({"key": RECORD})
    assert store.find(Finding, "key") == RECORD


def test_a_folder_that_cannot_be_made_is_no_error():
    store = Store(Path(os.devnull, "cache"))
    store.keep({"key": RECORD})
    assert store.find(Finding, "key") is None


def test_a_kill_in_the_middle_of_a_write_loses_nothing(store):
    writer = f"""import os, sqlite3
database = sqlite3.connect({str(store.folder / FILE)!r})
database.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = 1")
database.execute("UPDATE results SET value = zeroblob(100000)")
os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", writer]).returncode == -signal.SIGKILL
    assert (store.folder / FILE).stat().st_size > 50_000
    assert store.find(Finding, "key") == RECORD


def test_any_edit_of_our_code_ends_reuse(store, tmp_path, monkeypatch):
    (file := tmp_path / "package/deep/any.py").parent.mkdir(parents=True)
    monkeypatch.setattr(module, "__file__", str(tmp_path / "package/store.py"))
    for text in ("A = 1", "A = 2"):
        file.write_text(text)
        monkeypatch.setattr(module, "_OUR_CODE", module._our_code())
        assert store.find(Finding, "key") is None
        store.keep({"key": RECORD})
