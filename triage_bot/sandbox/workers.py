"""N threads, each with sandboxes of its own that take one request at a time.

Starting a sandbox and loading a suite cost more than most tests, so a sandbox is used again. One
that a request has stopped, broken or left something in is replaced, so a test costs only itself.
"""

import contextlib
import itertools
import json
import shutil
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from triage_bot.execution import Cap
from triage_bot.sandbox.process import Process

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Worker:
    process: Process
    scratch: Path | None = None  # a folder of this machine, where there is no sandbox

    def close(self) -> None:
        self.process.close()
        if self.scratch:
            shutil.rmtree(self.scratch, ignore_errors=True)


@dataclass(frozen=True)
class Reply:
    fields: dict[str, Any] = field(default_factory=dict)  # empty when the worker gave none
    stopped: Cap | None = None
    stderr: str = ""


class Workers:
    def __init__(self, jobs: int) -> None:
        self._local = threading.local()
        # bwrap dies with the thread that started it, so these threads live until `close`.
        self._threads = ThreadPoolExecutor(jobs, initializer=self._enter_thread)
        self._lock = threading.Lock()
        self._all: set[Worker] = set()
        self._closed = False
        self._ids = itertools.count()

    def _enter_thread(self) -> None:
        self._local.workers = {}

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """At most N calls run at a time, whoever asks. Within such a call, in its own thread."""
        if hasattr(self._local, "workers"):
            return map(function, items)
        return self._threads.map(function, items)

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
            with self._lock:
                self._all.discard(mine[key])
            mine.pop(key).close()
        if self._closed:
            raise CancelledError
        return Reply(fields, done.stopped, done.stderr[-4000:].decode(errors="replace"))

    def has(self, key: Hashable) -> bool:
        return key in self._local.workers

    def close(self) -> None:
        """Ends what is running at once."""
        with self._lock:
            self._closed = True
            for worker in self._all:
                worker.process.kill()
        self._threads.shutdown(cancel_futures=True)
        while self._all:
            self._all.pop().close()
