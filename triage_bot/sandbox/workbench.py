"""lit and the update scripts, run on private copies of tests with one build."""

import contextlib
import json
import math
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import psutil

from triage_bot.errors import TriageError
from triage_bot.sandbox import mounts
from triage_bot.sandbox.bubblewrap import NoSandbox, Sandbox
from triage_bot.sandbox.process import Completed, Limits

# In a RUN line, `{CAPTURE}.LINE FileCheck` records that call instead of failing at it.
CAPTURE = "%{triage-bot-capture}"
OUT_OF_TIME = "the time budget ran out"

_DRIVER = Path(__file__).with_name("driver.py").resolve()
_PSUTIL = Path(psutil.__file__).resolve().parent
_START_SECONDS = 30


@dataclass(frozen=True)
class FileCheckCall:
    line: int  # of the RUN line
    arguments: tuple[str, ...]
    input: str
    errors: str
    passed: bool


@dataclass(frozen=True)
class Answer:
    """What came of one test in the sandbox."""

    error: str | None = None  # why there is no result
    code: str = ""  # lit's
    output: str = ""
    calls: tuple[FileCheckCall, ...] = ()
    text: str = ""  # the test as a script left it


@dataclass(frozen=True)
class Workbench:
    checkout: Path
    build: Path
    jobs: int
    test_seconds: int
    limits: Limits
    sandboxed: bool = True
    deadline: float = math.inf  # on time.monotonic()
    also_readable: tuple[Path, ...] = ()
    on_progress: Callable[[int], None] = lambda steps: None

    def check(self) -> None:
        if not (self.build / "bin/llvm-lit").is_file():
            raise TriageError(f"{self.build} is no LLVM build tree: it has no bin/llvm-lit")
        if self.sandboxed:
            Sandbox(self._readable, limits=self.limits).check()

    def has_tool(self, name: str) -> bool:
        return (self.build / "bin" / name).is_file()

    def lit(self, files: Mapping[str, str]) -> dict[str, Answer]:
        """Runs the tests at these paths, with these contents."""
        return self._ask(files, {"token": CAPTURE})

    def update(self, files: Mapping[str, str], scripts: Mapping[str, str]) -> dict[str, Answer]:
        """Runs on each test the script that `scripts` gives for its path."""
        return self._ask(files, {"scripts": scripts})

    def _ask(self, files: Mapping[str, str], request: Mapping[str, object]) -> dict[str, Answer]:
        if not files:
            return {}
        left = self.deadline - time.monotonic()
        if left <= 0:
            return dict.fromkeys(files, Answer(OUT_OF_TIME))
        seconds = min(left, self.test_seconds * math.ceil(len(files) / self.jobs) + _START_SECONDS)
        done = self._run({**request, "files": files}, replace(self.limits, seconds=seconds))
        answers = {path: answer for path, answer in _answers(done.stdout) if path in files}
        missing = [path for path in files if path not in answers]
        if len(files) == 1 and missing:
            cause = f"the sandbox stopped it at the cap on {done.stopped}"
            if time.monotonic() >= self.deadline:
                cause = OUT_OF_TIME
            elif not done.stopped:
                said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
                cause = f"its run broke off: {said[:300] or f'status {done.returncode}'}"
            return {missing[0]: Answer(cause)}
        # One test took the whole run down. Halve the rest until it stands alone.
        for half in (missing[::2], missing[1::2]):
            answers |= self._ask({path: files[path] for path in half}, request)
        return answers

    def _run(self, request: Mapping[str, object], limits: Limits) -> Completed:
        def payload(scratch: str) -> bytes:
            paths = {"checkout": self.checkout, "build": self.build, "psutil": _PSUTIL}
            settings = {"jobs": self.jobs, "seconds": self.test_seconds, "scratch": scratch}
            return json.dumps({**request, **paths, **settings}, default=str).encode()

        def watch(data: bytes) -> None:
            self.on_progress(data.count(b'{"path": ""}' if "token" in request else b"\n"))

        argv = [str(mounts.python()), "-IB", "-Xutf8", str(_DRIVER)]
        if self.sandboxed:
            sandbox = Sandbox(self._readable, limits=limits)
            return sandbox.run(argv, payload("/tmp/.scratch"), watch=watch)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            return NoSandbox(limits).run(argv, payload(str(Path(scratch).resolve())), watch)

    @cached_property
    def _readable(self) -> tuple[Path, ...]:
        needed = (self.checkout, self.build, *self.also_readable, _DRIVER, _PSUTIL)
        return (*needed, *mounts.outside_parts(self.build))


def _answers(stdout: bytes) -> Iterator[tuple[str, Answer]]:
    """Tests share the sandbox with the driver, so no line is trusted to be well formed."""
    for line in stdout.splitlines():
        with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
            fields = json.loads(line)
            calls = (
                FileCheckCall(
                    int(call["line"]),
                    tuple(map(_text, call["arguments"])),
                    _text(call["input"]),
                    _text(call["errors"]),
                    call["passed"] is True,
                )
                for call in fields.get("calls", ())
            )
            yield (
                _text(fields["path"]),
                Answer(
                    _text(fields["error"]) if "error" in fields else None,
                    _text(fields.get("code", "")),
                    _text(fields.get("output", "")),
                    tuple(sorted(calls, key=lambda call: call.line)),
                    _text(fields.get("text", "")),
                ),
            )


def _text(value: str) -> str:
    return value.encode(errors="replace").decode()
