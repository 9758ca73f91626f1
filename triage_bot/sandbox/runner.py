"""Runs commands, tests and update scripts with one build, and gives back records of them."""

import contextlib
import json
import math
import os
import tempfile
import time
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeVar

from triage_bot.filecheck.testfile import TestFile
from triage_bot.records.execution import (
    Cap,
    Command,
    Execution,
    LitRun,
    ScriptRun,
    SetupError,
)
from triage_bot.sandbox.bubblewrap import Sandbox
from triage_bot.sandbox.mounts import Mounts, mounts_for, python
from triage_bot.sandbox.parts import Part, joined, parts_of
from triage_bot.sandbox.process import Limits, Process
from triage_bot.sandbox.replies import MALFORMED, as_text, last_words, left_only, lit_run
from triage_bot.sandbox.workers import Reply, Worker, Workers

T = TypeVar("T")
R = TypeVar("R")

_INSIDE = Path(__file__).resolve().with_name("inside")
_START = (
    "import sys; sys.path.insert(0, sys.argv[1]); import inside.start; del sys.path[0];"
    " inside.start.main(*sys.argv[2:])"
)
_START_SECONDS = 120
_GRACE_SECONDS = 5  # a worker ends a command itself; this is for when it cannot
_LARGE_BYTES = 50_000  # of a test that could be the last to end, however early it starts
_MAX_READ_BYTES = 32 << 20


@dataclass(frozen=True)
class RunOptions:
    jobs: int = os.cpu_count() or 1
    sandboxed: bool = True
    test_seconds: float = 120
    budget_seconds: float | None = None
    limits: Limits = Limits()
    programs: tuple[Path, ...] = ()  # outside the build and /usr, such as alive-tv
    readable: tuple[Path, ...] = ()  # further folders that the build needs


@contextlib.contextmanager
def open_runner(
    checkout: Path, build: Path, options: RunOptions | None = None
) -> Iterator["Runner"]:
    """Leaving the block ends every process at once, and leaves no file."""
    options = options or RunOptions()
    budget = math.inf if options.budget_seconds is None else options.budget_seconds
    with contextlib.closing(Workers(options.jobs)) as workers:
        runner = Runner(checkout.resolve(), build, options, workers, time.monotonic() + budget)
        yield runner.with_build(build)


@dataclass(frozen=True)
class Runner:
    """An `Executor`. Any thread may call it."""

    checkout: Path
    build: Path
    options: RunOptions
    _workers: Workers
    deadline: float  # on time.monotonic()
    _mounts: Mounts = field(default_factory=Mounts)
    _troubles: list[str] = field(default_factory=list)

    def with_build(self, build: Path) -> "Runner":
        """Shares this one's jobs and time budget."""
        build = build.resolve()
        if not (build / "bin/llvm-lit").is_file():
            raise SetupError(f"{build} is no LLVM build tree: it has no bin/llvm-lit")
        if not self.options.sandboxed:
            return replace(self, build=build)
        Sandbox(limits=self.options.limits).check()
        given = (self.checkout, _INSIDE, *self.options.readable)
        return replace(self, build=build, _mounts=mounts_for(build, given, self.options.programs))

    def telling(self, troubles: list[str]) -> "Runner":
        """Adds the path of each test whose lit or script a limit stops, or that breaks off."""
        return replace(self, _troubles=troubles)

    def has_tool(self, name: str) -> bool:
        return (self.build / "bin" / name).is_file()

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Calls `function` on `jobs` items at a time. It may use this runner."""
        return self._workers.map(function, items)

    def later(self, function: Callable[[], R], rank: int) -> Callable[[], R]:
        """Leaves it to a job that has nothing else to do. What it gives waits for the result."""
        return self._workers.later(function, rank).result

    def prepare(self, tests: int) -> None:
        """Starts lit for this many tests without waiting. What goes wrong shows when they run."""
        self.map(partial(self._ask, "lit"), [{"kind": "hello"}] * min(tests, self.options.jobs))

    def run(self, commands: Sequence[Command]) -> list[Execution]:
        """One record for each command, in their order. Equal commands run once."""
        keys = [(c.argv, c.stdin, frozenset(c.files.items()), c.seconds) for c in commands]
        distinct = dict(zip(keys, commands, strict=True))
        done = dict(zip(distinct, self.map(self._execute, distinct.values()), strict=True))
        return [done[key] for key in keys]

    def lit(
        self,
        path: str,
        text: str | None = None,
        record: Literal["always", "on failure", "unchecked"] | None = None,
        others: Mapping[str, str] | None = None,
    ) -> LitRun:
        """Runs the test at this path, with this text in place of its own.

        With `record`, FileCheck's inputs are kept, and RUN lines run on after it has failed.
        With `unchecked`, FileCheck is not started at all, and each call counts as passed.
        `others` are the texts of further files, by path.
        RUN lines that share no file may run side by side, each in a sandbox of its own.
        """
        request = {"kind": "test", "path": path, "text": text, "record": record}
        whole, parts = {**request, "others": dict(others or {})}, self._parts(path, text)
        run = self._in_parts(whole, parts) if parts[1:] else None
        run = run or self._as_run(self._ask("lit", whole))
        if run.code in ("", "TIMEOUT"):
            self._troubles.append(path)
        return run

    def _parts(self, path: str, text: str | None) -> list[Part]:
        """Each costs a little, which is of no use while the other jobs have tests of their own."""
        file = self.checkout / path
        with contextlib.suppress(OSError, ValueError):
            size = file.stat().st_size if text is None else len(text)
            worth = self.options.jobs > 1 and (size > _LARGE_BYTES or not self._workers.busy)
            if worth and 0 < size < _MAX_READ_BYTES:
                return parts_of(TestFile(text) if text else TestFile.of(file.read_bytes()))
        return []

    def _in_parts(self, request: dict[str, Any], parts: Sequence[Part]) -> LitRun | None:
        """None unless the parts prove independent, and pass. They share the test's limits."""
        lines = sorted(line for part in parts for line in part.lines)
        limit, spent, unfit = self.options.test_seconds, list[float](), list[Part]()
        sizes: list[int] = []

        def run_part(part: Part) -> LitRun:
            if unfit or (left := limit - sum(spent)) <= 0:
                return LitRun()
            reply = self._ask("lit", {**request, "lines": part.lines}, left)
            spent.append(reply.seconds)
            sizes.append(reply.size)
            run, said = self._as_run(reply), reply.fields
            alone = said.get("lines") == lines and not said.get("dirty") and left_only(said, part)
            fits = run.code == "PASS" and alone and sum(sizes) <= self.options.limits.output
            if not fits and reply.stopped is not Cap.TIME:
                unfit.append(part)
            return run

        load = partial(self.list_tests, request["path"])
        runs = list(self._workers.map(run_part, parts, prepare=load))
        if unfit:
            return None
        if sum(spent) > limit or any(run.code != "PASS" for run in runs):
            return self._as_run(Reply(stopped=Cap.TIME))
        run = joined(runs)
        return replace(run, outputs=()) if request["record"] == "on failure" and run.passed else run

    def _as_run(self, reply: Reply) -> LitRun:
        with contextlib.suppress(*MALFORMED):
            return lit_run(reply.fields)
        if reply.stopped is Cap.TIME:  # in the words of lit's own --timeout
            said = f"Timeout: Reached timeout of {self.options.test_seconds:g} seconds"
            return LitRun("TIMEOUT", output=f"Exit Code: -9\n{said}\n")
        return LitRun(stopped=reply.stopped, output=reply.stderr)

    def update(self, script: str, path: str, text: str, outputs: Mapping[str, str]) -> ScriptRun:
        """Runs an update script on a copy. `outputs` are what its commands are known to print."""
        request = {"script": script, "path": path, "text": text, "outputs": dict(outputs)}
        reply = self._ask("lit", {"kind": "script", **request})
        if not isinstance(reply.fields.get("text"), str):
            self._troubles.append(path)
        with contextlib.suppress(*MALFORMED):
            new = reply.fields.get("text")
            log = as_text(reply.fields.get("log", ""))
            return ScriptRun(
                None if new is None else as_text(new), int(reply.fields["status"]), log
            )
        return ScriptRun(None, stopped=reply.stopped, log=reply.stderr)

    def list_tests(self, path: str) -> dict[str, str]:
        """The tests that lit finds at a path of the checkout: its name for each, by path."""
        reply = self._ask("lit", {"kind": "list", "path": path}, _START_SECONDS)
        with contextlib.suppress(*MALFORMED):
            return {as_text(path): as_text(name) for path, name in reply.fields["tests"].items()}
        if reply.stopped is Cap.BUDGET:
            return {}
        raise SetupError(f"lit cannot list the tests of {path}: {last_words(reply)}")

    def _execute(self, command: Command) -> Execution:
        seconds = command.seconds or self.options.test_seconds
        request = {
            "kind": "command",
            "argv": command.argv,
            "stdin": b64encode(command.stdin).decode(),
            "files": {name: b64encode(data).decode() for name, data in command.files.items()},
            "seconds": seconds,
        }
        reply = self._ask("commands", request, seconds + _GRACE_SECONDS)
        with contextlib.suppress(*MALFORMED):
            fields = reply.fields
            stopped = Cap(fields["stopped"]) if fields.get("stopped") else None
            streams = b64decode(fields["stdout"]), b64decode(fields["stderr"])
            return Execution(command, int(fields["status"]), *streams, stopped)
        return Execution(command, -9, stderr=reply.stderr.encode(), stopped=reply.stopped)

    def _ask(self, kind: str, request: dict[str, Any], seconds: float | None = None) -> Reply:
        seconds = seconds or self.options.test_seconds
        (reply,) = self.map(partial(self._ask_here, kind, seconds), [request])
        with contextlib.suppress(*MALFORMED):
            folder, said = map(as_text, reply.fields["unloadable"])
            if not said:
                raise SetupError(f"{self.build} was not configured to run the tests of {folder}")
            raise SetupError(f"lit cannot load {folder} with {self.build}: {said[:500]}")
        return reply

    def _ask_here(self, kind: str, seconds: float, request: dict[str, Any]) -> Reply:
        key = kind, self.build

        def ask(request: dict[str, Any], seconds: float) -> Reply:
            left = self.deadline - time.monotonic()
            if left <= 0:
                return Reply(stopped=Cap.BUDGET)
            reply = self._workers.ask(key, lambda: self._start(kind), request, min(seconds, left))
            late = reply.stopped and time.monotonic() >= self.deadline
            return Reply(stopped=Cap.BUDGET) if late else reply

        if not self._workers.has(key):
            hello = ask({"kind": "hello"}, _START_SECONDS)
            if not hello.fields and hello.stopped is not Cap.BUDGET:
                program = self.build / "bin/llvm-lit" if kind == "lit" else python()
                where = " in the sandbox" if self.options.sandboxed else ""
                raise SetupError(f"{program} does not start{where}: {last_words(hello)}")
        return ask(request, seconds)

    def _start(self, kind: str) -> Worker:
        def argv(scratch: Path, disks: Sequence[Path | str]) -> list[str]:
            setup = {"checkout": self.checkout, "build": self.build, "scratch": scratch}
            text = json.dumps({**setup, "disks": disks}, default=str)
            return [str(python()), "-IBS", "-Xutf8", "-c", _START, str(_INSIDE.parent), kind, text]

        limits = self.options.limits
        if not self.options.sandboxed:
            scratch = Path(tempfile.mkdtemp(prefix="triage-bot-")).resolve()
            return Worker(Process(argv(scratch, ()), os.environ, limits), scratch)
        mounts = self._mounts
        outputs = mounts.scratch if kind == "lit" else ()
        sandbox = Sandbox(mounts.readable, limits=limits, links=mounts.links, scratch=outputs)
        env = {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
        inside = argv(Path("/tmp/.scratch"), ("/tmp", "/dev/shm", *outputs))
        return Worker(sandbox.start(inside, env))
