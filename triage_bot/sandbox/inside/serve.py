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
        self.disks: list[str] = fields["disks"]  # those that only this worker writes to


def serve(handle: Callable[[dict[str, Any], Path], dict[str, Any]], setup: Setup) -> None:
    """`handle` gets each request with an empty folder. Returns when our input is closed."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if sys.platform == "linux":
        # Processes that a test leaves behind become our children, so that we notice them.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    folder = setup.scratch / "work"
    used = _bytes_used(setup.disks)
    for line in requests:
        request = json.loads(line)
        folder.mkdir()
        reply = handle(request, folder) if request["kind"] != "hello" else {}
        shutil.rmtree(folder, ignore_errors=True)
        littered = folder.exists() or _bytes_used(setup.disks) - used > _LITTER_BYTES
        if littered or _has_children():
            reply["dirty"] = True  # the next request gets a new sandbox
        replies.write(json.dumps({**reply, "id": request["id"]}).encode() + b"\n")
        replies.flush()


def _has_children() -> bool:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        return True
    return False


def _bytes_used(disks: list[str]) -> int:
    return sum(shutil.disk_usage(disk).used for disk in disks)
