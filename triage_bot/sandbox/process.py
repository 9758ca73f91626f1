"""Runs a command and ends it, with all its children, at the first cap that it passes."""

import contextlib
import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import psutil

from triage_bot.parsers.limits import MIB

_POLL_SECONDS = 0.25


@dataclass(frozen=True)
class Limits:
    seconds: float = 600
    memory: int = 4096 * MIB  # address space of each process, and twice this in all; 0 for none
    processes: int = 512
    disk: int = 2048 * MIB  # of /tmp, and of any one file
    output: int = 512 * MIB


@dataclass(frozen=True)
class Completed:
    returncode: int
    stdout: bytes
    stderr: bytes
    stopped: str | None = None  # the cap that ended it: time, memory, processes or output


Process = subprocess.Popen[bytes]
Watcher = Callable[[bytes], None]  # sees standard output as it comes


def supervise(
    argv: Sequence[str],
    stdin: bytes,
    env: Mapping[str, str],
    limits: Limits,
    watch: Watcher | None = None,
) -> Completed:
    pipe = subprocess.PIPE  # and never a file, which the command could reopen and write to
    with subprocess.Popen(
        argv, stdin=pipe, stdout=pipe, stderr=pipe, env=env, start_new_session=True
    ) as process:
        feeder = threading.Thread(target=_feed, args=(process, stdin))
        feeder.start()
        try:
            stdout, stderr, stopped = _collect(process, limits, watch)
        finally:
            _kill(process)
            feeder.join()
    return Completed(process.returncode, stdout, stderr, stopped)


def _feed(process: Process, data: bytes) -> None:
    assert process.stdin
    with contextlib.suppress(BrokenPipeError), process.stdin as stream:
        stream.write(data)


def _collect(
    process: Process, limits: Limits, watch: Watcher | None
) -> tuple[bytes, bytes, str | None]:
    assert process.stdout and process.stderr
    stdout, stderr = bytearray(), bytearray()
    started = polled = time.monotonic()
    stopped = None
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ, stdout)
        selector.register(process.stderr, selectors.EVENT_READ, stderr)
        while not stopped and (selector.get_map() or process.poll() is None):
            for key, _ in selector.select(_POLL_SECONDS if selector.get_map() else 0.002):
                if data := os.read(key.fd, MIB):
                    key.data.extend(data)
                    if watch and key.data is stdout:
                        watch(data)
                else:
                    selector.unregister(key.fileobj)
            now = time.monotonic()
            if len(stdout) + len(stderr) > limits.output:
                stopped = "output"
            elif now - started > limits.seconds:
                stopped = "time"
            elif now - polled > _POLL_SECONDS:
                polled, stopped = now, _passed_cap(process, limits)
    return bytes(stdout[: limits.output]), bytes(stderr[: limits.output]), stopped


def _children(process: Process) -> list[psutil.Process]:
    with contextlib.suppress(psutil.Error):
        if process.returncode is None:
            return psutil.Process(process.pid).children(recursive=True)
    return []


def _passed_cap(process: Process, limits: Limits) -> str | None:
    """Resource limits are per process, and the one on processes does not bind root."""
    children = _children(process)
    if len(children) > limits.processes:
        return "processes"
    resident = 0
    for child in children:
        with contextlib.suppress(psutil.Error):
            resident += child.memory_info().rss
    return "memory" if limits.memory and resident > 2 * limits.memory else None


def _kill(process: Process) -> None:
    if process.poll() is None:
        children = _children(process)
        os.killpg(process.pid, signal.SIGKILL)
        for child in children:
            with contextlib.suppress(psutil.Error):
                child.kill()
