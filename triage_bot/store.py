"""Results of earlier runs, each under a digest of all that it came from.

It is one SQLite file of compressed JSON. Whatever goes wrong with it is only a result not found.
"""

import hashlib
import json
import logging
import os
import platform
import sqlite3
import sys
import threading
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, fields
from enum import Enum
from pathlib import Path
from typing import Any, TypeVar

import regex

from triage_bot import parsers
from triage_bot.parsers.limits import MIB
from triage_bot.records.json_report import read_document, write_record

R = TypeVar("R")

FILE = "results.sqlite"
_ROW_BYTES = 200  # for a key, its index and SQLite's own
_BUSY_SECONDS = 5
_SCRATCH = regex.compile(rb"/triage-bot-\w{8}/")  # /tmp/triage-bot-k3j9x0qa/, with --no-sandbox
_LOCK = threading.Lock()  # SQLite would have threads sleep and try again

log = logging.getLogger(__name__)


def digest(*values: object) -> str:
    """Of JSON's types, enums, paths and dataclasses."""
    return hashlib.sha256(_encoded(values)).hexdigest()


def _encoded(values: object) -> bytes:
    return json.dumps(values, default=_plain).encode()


def _plain(value: Any) -> object:
    if isinstance(value, Enum | Path):
        return str(value)
    return [getattr(value, field.name) for field in fields(value)]


def digest_of_files(files: Iterable[Path]) -> str:
    """Of their contents. One that is missing, or no regular file, counts as that."""

    def of(file: Path) -> str | None:
        if not os.access(file, os.R_OK) or not file.is_file():
            return None
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    return digest([(file.name, of(file)) for file in files])


def _our_code() -> str:
    roots = Path(__file__).parent, Path(parsers.__file__).parent
    files = (
        Path(folder, name)
        for root in roots
        for folder, _, names in sorted(os.walk(root))
        for name in sorted(names)
        if "__pycache__" not in folder
    )
    return digest(digest_of_files(files), sys.version, regex.__version__, platform.machine())


# Taken on import, since an upgrade can replace the files under a service that runs.
_OUR_CODE = _our_code()


@dataclass(frozen=True)
class Store:
    folder: Path
    # It holds one user's results. Only then does it take any that a build's own code had a hand in.
    private: bool = False
    fresh: bool = False  # nothing is found, and new results replace the old
    max_bytes: int = 256 * MIB

    def key(self, *values: object) -> str:
        """For values that may hold a run's output, and so the name of its scratch folder."""
        text = _SCRATCH.sub(b"/", _encoded(values)) if self.private else _encoded(values)
        return hashlib.sha256(text).hexdigest()

    def find(self, kind: type[R], key: str) -> R | None:
        return self.find_all(kind, [key]).get(key)

    def find_all(self, kind: type[R], keys: Iterable[str]) -> dict[str, R]:
        if self.fresh:
            return {}
        rows = {}
        with self._survived(), self._connected() as database:
            query = "SELECT value FROM results WHERE key = ?"
            rows = {key: database.execute(query, [_row_key(key)]).fetchone() for key in keys}
        found = {}
        for key, row in rows.items():
            with suppress(zlib.error, ValueError, TypeError):  # zlib has a checksum
                found[key] = read_document(kind, zlib.decompress(row[0]))
        return found

    def keep(self, records: Mapping[str, object]) -> None:
        """By key. The oldest make room."""
        rows = [
            (_row_key(key), zlib.compress(write_record(record).encode(), 1))
            for key, record in records.items()
        ]
        room = 2 * sum(len(value) + _ROW_BYTES for _, value in rows)  # pages are not filled
        if not rows or room > self.max_bytes / 2:
            return
        with self._survived(), self._connected() as database, database:
            database.execute("BEGIN IMMEDIATE")
            while _used_bytes(database) + room > self.max_bytes and _drop_oldest(database):
                pass
            database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", rows)

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        """Anew each time, and with no write-ahead log, so the file may be deleted at any moment."""
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        with _LOCK, closing(sqlite3.connect(self.folder / FILE, _BUSY_SECONDS)) as database:
            # The journal still undoes a write that a kill cuts short.
            database.execute("PRAGMA synchronous = OFF")
            database.execute("CREATE TABLE IF NOT EXISTS results (key BLOB UNIQUE, value BLOB)")
            yield database

    @contextmanager
    def _survived(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            log.debug("%s is not used: %s", self.folder / FILE, error)
            if type(error) is sqlite3.DatabaseError:  # damaged; not busy, full or read-only
                with suppress(OSError):
                    (self.folder / FILE).unlink()


def _row_key(key: str) -> bytes:
    return hashlib.sha256(f"{_OUR_CODE}{key}".encode()).digest()


def _used_bytes(database: sqlite3.Connection) -> int:
    names = "page_count", "freelist_count", "page_size"
    pages, free, size = (int(database.execute(f"PRAGMA {name}").fetchone()[0]) for name in names)
    return (pages - free) * size


def _drop_oldest(database: sqlite3.Connection) -> bool:
    oldest = "SELECT rowid FROM results ORDER BY rowid LIMIT (SELECT count(*) / 8 + 1 FROM results)"
    return database.execute(f"DELETE FROM results WHERE rowid IN ({oldest})").rowcount > 0
