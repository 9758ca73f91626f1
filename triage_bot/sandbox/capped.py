"""Caps on our own work on a pull request's text, whose cost its author chooses.

`within` interrupts the work on one test, so that the others go on. It cannot stop a call into C,
such as a regex, and an interrupt at the wrong moment can leave a lock held. So it is for use under
`run_capped`, which kills the process that does the whole job.
"""

import ctypes
import math
import multiprocessing
import os
import pickle
import signal
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar, cast

import psutil

from triage_bot.errors import TriageError
from triage_bot.parsers.limits import MIB
from triage_bot.records.execution import Cap
from triage_bot.records.triage import Gap

MEMORY = 4096 * MIB  # of a job's process

_SAMPLE_SECONDS = 0.1
_STOP_SECONDS = 2  # between SIGTERM and SIGKILL
_R = TypeVar("_R")

_to_parent: Connection | None = None  # set in a process of `run_capped`


class _Sent(Enum):
    SO_FAR = auto()
    RESULT = auto()
    ERROR = auto()


class PastCap(TriageError):
    def __init__(self, cap: Cap) -> None:
        super().__init__(cap)
        self.cap = cap
        self.so_far: Any = None  # what the work last gave to `keep_so_far`

    def __str__(self) -> str:
        return f"the work on it passed the cap on {self.cap}"

    @property
    def gap(self) -> Gap:
        return Gap.TIME if self.cap is Cap.TIME else Gap.LIMIT


class _Interrupt(BaseException):
    """No `except Exception` in the work may swallow it."""


def with_grace(budget: float) -> float:
    """The cap for work that stops by itself at this budget, and then reports what is done."""
    return budget * 1.1 + 10


def within(work: Callable[[], _R], seconds: float, memory: float = math.inf) -> _R:
    """In this thread. Raises PastCap after `seconds`, or once the process has grown by `memory`."""
    if math.isinf(seconds):
        return work()
    worker, done, passed = ctypes.c_ulong(threading.get_ident()), threading.Event(), []
    process = psutil.Process()
    deadline, most = time.monotonic() + seconds, process.memory_info().rss + memory

    def watch() -> None:
        while not done.wait(_SAMPLE_SECONDS):
            if cap := _cap_passed(process, deadline, most):
                passed.append(cap)
                # Unlike a signal, this reaches any thread.
                ctypes.pythonapi.PyThreadState_SetAsyncExc(worker, ctypes.py_object(_Interrupt))
                return

    watcher = threading.Thread(target=watch, daemon=True)
    try:
        try:
            watcher.start()
            return work()
        finally:
            done.set()
            watcher.join()
    except _Interrupt:
        raise PastCap(passed[0]) from None


def run_capped(
    work: Callable[[], _R], seconds: float, memory: float = MEMORY, *, start: str = "forkserver"
) -> _R:
    """In a new process. Raises what `work` raises, or PastCap.

    `start` is multiprocessing's start method. Only a caller with no threads may ask for `fork`,
    and for any other, `work` must pickle.
    """
    context: Any = multiprocessing.get_context(start)
    receiving, sending = context.Pipe(duplex=False)
    child = context.Process(target=_child, args=(work, seconds, sending))
    with receiving:
        with sending:
            child.start()
        try:
            sent, value = _receive(child, receiving, time.monotonic() + seconds, memory)
            child.join(_STOP_SECONDS)
        except EOFError:
            child.join(_STOP_SECONDS)
            raise ChildProcessError(f"a process ended with exit code {child.exitcode}") from None
        finally:
            _stop(child)
    if sent is _Sent.ERROR:
        raise value
    return cast(_R, value)


def keep_so_far(result: Callable[[], object]) -> None:
    """Under `run_capped`, leaves the caller a result in case this process is killed."""
    if _to_parent:
        _to_parent.send((_Sent.SO_FAR, result()))


def _cap_passed(process: psutil.Process, deadline: float, memory: float) -> Cap | None:
    # Sampled, since a resource limit would also bind git and the compiler.
    if process.memory_info().rss > memory:
        return Cap.MEMORY
    return Cap.TIME if time.monotonic() > deadline else None


def _receive(
    child: BaseProcess, receiving: Connection, deadline: float, memory: float
) -> tuple[_Sent, Any]:
    """The child's last message."""
    sent, value = _Sent.SO_FAR, None
    try:
        while sent is _Sent.SO_FAR:
            _wait(child, receiving, deadline, memory)
            sent, value = receiving.recv()
    except PastCap as past:
        past.so_far = value
        raise
    return sent, value


def _wait(child: BaseProcess, receiving: Connection, deadline: float, memory: float) -> None:
    while not wait([receiving, child.sentinel], _SAMPLE_SECONDS):
        with suppress(psutil.NoSuchProcess):  # it has ended just now
            if cap := _cap_passed(psutil.Process(child.pid), deadline, memory):
                raise PastCap(cap)
    if not receiving.poll():
        raise EOFError


def _stop(child: BaseProcess) -> None:
    """With all that it started. SIGTERM comes first, so that a command can remove its files."""
    if child.is_alive():
        descendants = _descendants(child.pid)
        child.terminate()
        child.join(_STOP_SECONDS)
        child.kill()
        _kill(descendants)
    child.join()


def _descendants(pid: int | None) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).children(recursive=True)
    return []


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _child(work: Callable[[], object], seconds: float, sending: Connection) -> None:
    global _to_parent
    _to_parent = sending

    def follow_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        _kill(_descendants(os.getpid()))
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    # A call into C can keep that thread from running. The alarm kills us even then.
    signal.alarm(int(min(seconds + 60, 2**30)))
    try:
        sending.send((_Sent.RESULT, work()))
    except Exception as error:
        sending.send((_Sent.ERROR, _portable(error)))
    except KeyboardInterrupt:  # the parent has had it too
        pass


def _portable(error: Exception) -> Exception:
    """Pickling drops the traceback, and fails on many exceptions with arguments of their own."""
    trace = "".join(traceback.format_exception(error))
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    error.add_note(trace)
    return error
