"""Processes that do Python's work for our threads, which could only take turns at it.

None outlives its caller. Commands go back to the calling thread, and run in its sandbox.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, TypeVar

from triage_bot.records.execution import Command, Execution, Executor

T = TypeVar("T")
R = TypeVar("R")

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_RUN, _RETURNED, _RAISED = range(3)


class Processes:
    """One for each call at a time, started when it is first needed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._all: list[subprocess.Popen[bytes]] = []
        self._idle: list[subprocess.Popen[bytes]] = []
        self._closed = False

    def call(self, work: Callable[[Executor | None], R], executor: Executor | None) -> R:
        """Raises what `work` raises, or ChildProcessError if its process dies."""
        process = self._take()
        assert process.stdin and process.stdout
        message: object = work, executor and (executor.checkout, executor.build)
        while True:
            try:
                _send(process.stdin, message)
                kind, value = pickle.load(process.stdout)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError):
                if self._closed:
                    raise CancelledError from None
                raise ChildProcessError("a process of the behaviour check has died") from None
            if kind != _RUN:
                break
            assert executor
            message = executor.run(value)
        self._idle.append(process)
        if kind == _RAISED:
            raise value
        result: R = value
        return result

    def _take(self) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self._closed:
                raise CancelledError
            if self._idle:
                return self._idle.pop()
            # Without -P it would import from the current folder, which may be a pull request's.
            argv, pipe = [sys.executable, "-P", "-c", _START, *sys.path], subprocess.PIPE
            process = subprocess.Popen(argv, stdin=pipe, stdout=pipe, start_new_session=True)
            self._all.append(process)
            return process

    def close(self) -> None:
        """Ends the work at once."""
        with self._lock:
            self._closed = True
        for process in self._all:
            process.kill()
        for process in self._all:
            with suppress(OSError), process:  # closes its pipes, and waits
                pass


def _send(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


@dataclass(frozen=True)
class _Caller:
    """The caller's executor, as its process sees it."""

    checkout: Path
    build: Path
    _replies: IO[bytes]
    _messages: "SimpleQueue[Any]"

    def run(self, commands: Sequence[Command]) -> list[Execution]:
        _send(self._replies, (_RUN, list(commands)))
        return list(self._messages.get())

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        return map(function, items)


def serve() -> None:
    """The main function of each process."""
    messages: SimpleQueue[Any] = SimpleQueue()

    def read() -> None:
        try:
            while True:
                messages.put(pickle.load(sys.stdin.buffer))
        finally:  # the caller has closed the pipe, or died
            os._exit(1)

    threading.Thread(target=read, daemon=True).start()
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    gc.set_threshold(50_000)
    while True:
        work, trees = messages.get()
        try:
            reply = _RETURNED, work(trees and _Caller(trees[0], trees[1], replies, messages))
        except Exception as error:
            reply = _RAISED, error
        with suppress(BrokenPipeError):
            _send(replies, reply)
