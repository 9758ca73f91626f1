"""A process that we talk to, and end with all its children at the first cap that it passes."""

import contextlib
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import psutil

from triage_bot.parsers.limits import MIB
from triage_bot.records.execution import Cap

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
    returncode: int | None  # None while it still runs
    stdout: bytes
    stderr: bytes
    stopped: Cap | None = None


class Process:
    def __init__(self, argv: Sequence[str], env: Mapping[str, str], limits: Limits) -> None:
        pipe = subprocess.PIPE  # and never a file, which the command could reopen and write to
        self._popen = subprocess.Popen(
            argv, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, env=env, start_new_session=True
        )
        self._limits = limits

    def exchange(self, data: bytes, seconds: float, *, one_line: bool) -> Completed:
        """Sends `data`. Reads one line in reply, or closes its input and waits for its end."""
        popen = self._popen
        assert popen.stdin and popen.stdout and popen.stderr
        stdout, stderr, unsent = bytearray(), bytearray(), memoryview(data)
        os.set_blocking(popen.stdin.fileno(), False)
        started = polled = time.monotonic()
        stopped = None
        with selectors.DefaultSelector() as selector:
            selector.register(popen.stdin, selectors.EVENT_WRITE)
            selector.register(popen.stdout, selectors.EVENT_READ, stdout)
            selector.register(popen.stderr, selectors.EVENT_READ, stderr)
            while not stopped and (selector.get_map() or popen.poll() is None):
                for key, _ in selector.select(_POLL_SECONDS if selector.get_map() else 0.002):
                    if key.fileobj is popen.stdin:
                        unsent = unsent[_write(key.fd, unsent) :]
                        if not unsent:
                            selector.unregister(popen.stdin)
                            if not one_line:
                                popen.stdin.close()
                    elif chunk := os.read(key.fd, MIB):
                        key.data.extend(chunk)
                    else:
                        selector.unregister(key.fileobj)
                now = time.monotonic()
                if len(stdout) + len(stderr) > self._limits.output:
                    stopped = Cap.OUTPUT
                elif one_line and stdout.endswith(b"\n"):
                    break
                elif now - started > seconds:
                    stopped = Cap.TIME
                elif now - polled > _POLL_SECONDS:
                    polled, stopped = now, self._passed_cap()
                    if one_line and popen.poll() is not None:
                        break  # what it left running may hold the pipes open
        cap = self._limits.output
        return Completed(popen.poll(), bytes(stdout[:cap]), bytes(stderr[:cap]), stopped)

    def _children(self) -> list[psutil.Process]:
        with contextlib.suppress(psutil.Error):
            if self._popen.returncode is None:
                return psutil.Process(self._popen.pid).children(recursive=True)
        return []

    def _passed_cap(self) -> Cap | None:
        """Resource limits are per process, and the one on processes does not bind root."""
        children = self._children()
        if len(children) > self._limits.processes:
            return Cap.PROCESSES
        resident = 0
        for child in children:
            with contextlib.suppress(psutil.Error):
                resident += child.memory_info().rss
        return Cap.MEMORY if 0 < 2 * self._limits.memory < resident else None

    def kill(self) -> None:
        """Any thread may call this, and the one in `exchange` then returns."""
        self._signal_group(signal.SIGSTOP)  # or it could start a child after we have listed them
        children = self._children()
        self._signal_group(signal.SIGKILL)
        for child in children:
            with contextlib.suppress(psutil.Error):
                child.kill()

    def _signal_group(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._popen.pid, number)

    def close(self) -> None:
        with self._popen:
            self.kill()


def _write(descriptor: int, data: memoryview) -> int:
    try:
        return os.write(descriptor, data)
    except BlockingIOError:
        return 0
    except BrokenPipeError:
        return len(data)


def supervise(
    argv: Sequence[str], stdin: bytes, env: Mapping[str, str], limits: Limits
) -> Completed:
    """Runs a command to its end."""
    with contextlib.closing(Process(argv, env, limits)) as process:
        return process.exchange(stdin, limits.seconds, one_line=False)
