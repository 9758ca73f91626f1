"""Runs one command in a folder of its own."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
from base64 import b64decode, b64encode
from pathlib import Path
from typing import Any

_MAX_STREAM = 64 << 20
_TICK_SECONDS = 0.05


def run_command(request: dict[str, Any], folder: Path) -> dict[str, Any]:
    cwd = folder / "cwd"
    cwd.mkdir()
    for name, content in request["files"].items():
        (cwd / name).parent.mkdir(parents=True, exist_ok=True)
        (cwd / name).write_bytes(b64decode(content))
        (cwd / name).chmod(0o755)
    (folder / "stdin").write_bytes(b64decode(request["stdin"]))
    # Files, since a child left in the background would hold a pipe open.
    with contextlib.ExitStack() as stack:
        stdin = stack.enter_context((folder / "stdin").open("rb"))
        stdout = stack.enter_context((folder / "stdout").open("w+b"))
        stderr = stack.enter_context((folder / "stderr").open("w+b"))
        try:
            process = subprocess.Popen(
                request["argv"],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=cwd,
                start_new_session=True,
            )
        except OSError as error:
            stderr.write(f"{request['argv'][0]}: {error.strerror}\n".encode())
            reply: dict[str, Any] = {"status": 127}  # as from a shell
        else:
            stopped = _wait(process, request["seconds"], [stdout.fileno(), stderr.fileno()])
            reply = {"status": process.returncode, "stopped": stopped}
        for name, stream in (("stdout", stdout), ("stderr", stderr)):
            stream.seek(0)
            reply[name] = b64encode(stream.read(_MAX_STREAM)).decode()
    return reply


def _wait(process: subprocess.Popen[bytes], seconds: float, streams: list[int]) -> str | None:
    """The cap that ended it. A timer watches, since `wait(timeout)` wakes up to 50 ms late."""
    deadline = time.monotonic() + seconds
    caps = []

    def check_caps(*_: object) -> None:
        if any(os.fstat(stream).st_size > _MAX_STREAM for stream in streams):
            caps.append("output")
        elif process.returncode is None and time.monotonic() > deadline:
            caps.append("time")
        if caps:
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)

    signal.signal(signal.SIGALRM, check_caps)
    signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS, _TICK_SECONDS)
    process.wait()
    signal.setitimer(signal.ITIMER_REAL, 0)
    check_caps()
    return caps[0] if caps else None
