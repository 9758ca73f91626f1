"""N threads, each with sandboxes of its own that take one request at a time.

Starting a sandbox and loading a suite cost more than most tests, so a sandbox is used again. One
that a request has stopped, broken or left something in is replaced, so a test costs only itself.
"""

import contextlib
import itertools
import json
import os
import shutil
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from triage_bot.records.execution import Cap
from triage_bot.sandbox.process import Process

T = TypeVar("T")
R = TypeVar("R")

_JOIN_SECONDS = 0.5


@dataclass(frozen=True)
class Worker:
    process: Process
    scratch: Path | None = None  # a folder of this machine, where there is no sandbox

    def close(self) -> None:
        self.process.close()
        if self.scratch:
            _remove(self.scratch)


def _remove(folder: Path) -> None:
    """Also where a test has taken away a folder's permissions. Links lead into the checkout."""
    with contextlib.suppress(OSError):
        folder.chmod(0o700)
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                _remove(Path(entry))
    shutil.rmtree(folder, ignore_errors=True)


@dataclass(frozen=True)
class Reply:
    fields: dict[str, Any] = field(default_factory=dict)  # empty when the worker gave none
    stopped: Cap | None = None
    stderr: str = ""


class Workers:
    def __init__(self, jobs: int) -> None:
        self._local = threading.local()
        self._jobs = jobs
        # bwrap dies with the thread that started it, so these threads live until `close`. They are
        # not a ThreadPoolExecutor's, for which Ctrl-C would wait to the end of a long hand edit.
        self._threads: list[threading.Thread] = []
        self._calls: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._lock = threading.Lock()
        self._all: set[Worker] = set()
        self._closed = False
        self._ids = itertools.count()

    def _work(self) -> None:
        self._local.workers = {}
        for future, call in iter(self._calls.get, None):
            try:
                if self._closed:
                    raise CancelledError
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)

    def _submit(self, call: Callable[[], R]) -> Future[R]:
        future: Future[R] = Future()
        with self._lock:
            if self._closed:
                raise CancelledError
            self._calls.put((future, call))
            if len(self._threads) < self._jobs:
                self._threads.append(threading.Thread(target=self._work, daemon=True))
                self._threads[-1].start()
        return future

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """At most N calls run at a time, whoever asks. Within such a call, in its own thread."""
        if hasattr(self._local, "workers"):
            return map(function, items)
        return map(Future.result, [self._submit(partial(function, item)) for item in items])

    def ask(
        self, key: Hashable, start: Callable[[], Worker], request: dict[str, Any], seconds: float
    ) -> Reply:
        """Of this thread's worker for `key`. Call it within `map`."""
        mine: dict[Hashable, Worker] = self._local.workers
        with self._lock:
            if self._closed:
                raise CancelledError
            if key not in mine:
                mine[key] = start()
                self._all.add(mine[key])
            number = next(self._ids)
        line = json.dumps({**request, "id": number}).encode() + b"\n"
        done = mine[key].process.exchange(line, seconds, one_line=True)
        fields: dict[str, Any] = {}
        # Tests share the sandbox with the worker, so its line is not trusted to be well formed.
        with contextlib.suppress(ValueError, TypeError, KeyError, RecursionError):
            parsed = json.loads(done.stdout)
            fields = parsed if parsed["id"] == number and not done.stopped else {}
        if not fields or fields.get("dirty"):
            mine[key].close()
            with self._lock:
                self._all.discard(mine.pop(key))
        if self._closed:
            raise CancelledError
        return Reply(fields, done.stopped, done.stderr[-4000:].decode(errors="replace"))

    def has(self, key: Hashable) -> bool:
        return key in self._local.workers

    def close(self) -> None:
        """Ends what is running at once."""
        try:
            self._close()
        except (KeyboardInterrupt, SystemExit):  # a signal came just as we were finishing
            self._close()
            raise

    def _close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._all:
                worker.process.kill()
        for _ in self._threads:
            self._calls.put(None)
        deadline = time.monotonic() + _JOIN_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        with self._lock:
            for worker in list(self._all):
                worker.close()
                self._all.remove(worker)
