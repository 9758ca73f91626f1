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
from queue import PriorityQueue
from typing import Any, Generic, TypeVar

from triage_bot.records.execution import Cap
from triage_bot.sandbox.process import Process

T = TypeVar("T")
R = TypeVar("R")

_JOIN_SECONDS = 0.5
# What a free thread takes first. A call's own items come right after the calls of its level.
_FIRST, _LATER, _END = 0, 10, 20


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
    seconds: float = 0
    size: int = 0  # in bytes


class _Call(Generic[R]):
    """Made by the first thread that comes for it."""

    def __init__(self, function: Callable[[], R], prepare: Callable[[], object] | None = None):
        self.future: Future[R] = Future()
        self.function = function
        self.prepare = prepare
        self.taken = threading.Lock()

    def take(self) -> bool:
        return self.taken.acquire(blocking=False)


class Workers:
    def __init__(self, jobs: int) -> None:
        self._local = threading.local()
        self._jobs = jobs
        # bwrap dies with the thread that started it, so these threads live until `close`. They are
        # not a ThreadPoolExecutor's, for which Ctrl-C would wait to the end of a long hand edit.
        self._threads: list[threading.Thread] = []
        self._calls: PriorityQueue[tuple[int, int, int, _Call[Any] | None]] = PriorityQueue()
        self._backlog = 0  # calls of the first level that no thread has taken
        self._lock = threading.Lock()
        self._all: set[Worker] = set()
        self._closed = False
        self._ids = itertools.count()

    def _work(self) -> None:
        self._local.workers = {}
        while True:
            self._local.level, _, _, call = self._calls.get()
            if not call:
                return
            with self._lock:
                self._backlog -= self._local.level == _FIRST
            self._make(call)

    def _make(self, call: _Call[Any]) -> None:
        if call.prepare and not call.taken.locked():
            with contextlib.suppress(Exception):  # the call itself will meet it
                call.prepare()
        if call.take():
            try:
                if self._closed:
                    raise CancelledError
                call.future.set_result(call.function())
            except BaseException as error:
                call.future.set_exception(error)

    def _submit(self, call: _Call[R], level: int, rank: int = 0) -> Future[R]:
        with self._lock:
            if self._closed:
                raise CancelledError
            self._calls.put((level, rank, next(self._ids), call))
            self._backlog += level == _FIRST
            if len(self._threads) < self._jobs:
                self._threads.append(threading.Thread(target=self._work, daemon=True))
                self._threads[-1].start()
        return call.future

    @property
    def busy(self) -> bool:
        """Whether every thread has its next call waiting."""
        return self._backlog >= self._jobs

    def map(
        self,
        function: Callable[[T], R],
        items: Iterable[T],
        prepare: Callable[[], object] | None = None,
    ) -> Iterator[R]:
        """At most N calls run at a time, whoever asks.

        Within such a call, its own thread works through the items, and free threads help. Each of
        those calls `prepare` before it takes an item, so that nobody waits for that.
        """
        if not hasattr(self._local, "workers"):
            futures = [self._submit(_Call(partial(function, item)), _FIRST) for item in items]
            return map(Future.result, futures)
        calls = [_Call(partial(function, item), prepare) for item in items]
        try:
            for call in calls[1:] if self._jobs > 1 else ():
                self._submit(call, self._local.level + 1)
            for call in calls:
                if call.take():
                    call.future.set_result(call.function())
        finally:
            for call in calls:  # after an exception, nobody is to start the rest
                call.take()
        return iter([call.future.result() for call in calls])

    def later(self, function: Callable[[], R], rank: int) -> Future[R]:
        """Calls it when `map` has no work for a thread. The least rank goes first."""
        return self._submit(_Call(function), _LATER, rank)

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
        started = time.monotonic()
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
        said = done.stderr[-4000:].decode(errors="replace")
        return Reply(fields, done.stopped, said, time.monotonic() - started, len(done.stdout))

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
            self._calls.put((_END, 0, next(self._ids), None))
        deadline = time.monotonic() + _JOIN_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        with self._lock:
            for worker in list(self._all):
                worker.close()
                self._all.remove(worker)
