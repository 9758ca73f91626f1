"""A worker's main loop: one request at a time, each a line of JSON, and a line in reply."""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

_PR_SET_CHILD_SUBREAPER = 36
_LITTER_BYTES = 16 << 20


class Setup:
    """What a worker is told when it starts."""

    def __init__(self, text: str) -> None:
        self.text = text
        fields = json.loads(text)
        self.checkout, self.build = Path(fields["checkout"]), Path(fields["build"])
        self.scratch = Path(fields["scratch"])
        self.disks: list[str] = fields["disks"]  # the sandbox's writable ones


class Litter:
    """Notices what a request leaves outside its own folder, where the next one would find it."""

    def __init__(self, setup: Setup) -> None:
        self._disks = setup.disks
        self._folders = [str(setup.scratch), str(setup.scratch / "bin"), *setup.disks]
        self._bytes_at_start = self._bytes_used()
        self.accept()

    def accept(self) -> None:
        """What is there now is no litter."""
        self._accepted = self._listings()

    def found(self) -> bool:
        with contextlib.suppress(OSError):
            grown = self._bytes_used() - self._bytes_at_start
            return self._listings() != self._accepted or grown > _LITTER_BYTES
        return True

    def _listings(self) -> list[tuple[int, set[str]]]:
        return [(os.stat(each).st_mode, set(os.listdir(each))) for each in self._folders]  # noqa: PTH116, PTH208

    def _bytes_used(self) -> int:
        return sum(shutil.disk_usage(disk).used for disk in self._disks)


def serve(
    handle: Callable[[dict[str, Any], Path], dict[str, Any]], setup: Setup, litter: Litter
) -> None:
    """`handle` gets each request with an empty folder. Returns when our input is closed."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if sys.platform == "linux":
        # Processes that a test leaves behind become our children, so that we notice them.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    folder = setup.scratch / "work"
    for line in requests:
        request = json.loads(line)
        folder.mkdir()
        litter.accept()
        reply = handle(request, folder) if request["kind"] != "hello" else {}
        littered = litter.found()
        shutil.rmtree(folder, ignore_errors=True)
        if littered or os.path.lexists(folder) or _has_children():
            reply["dirty"] = True  # the next request gets a new sandbox
        replies.write(json.dumps({**reply, "id": request["id"]}).encode() + b"\n")
        replies.flush()


def _has_children() -> bool:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        return True
    return False
