"""lit and the update scripts, run on private copies of tests with one build."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import astuple, dataclass
from pathlib import Path

import regex

from triage_bot.execution import Cap
from triage_bot.sandbox.process import Limits
from triage_bot.sandbox.runner import Runner, RunOptions, open_runner

# In a RUN line, `{CAPTURE}.LINE FileCheck` records that call instead of failing at it.
CAPTURE = "%{triage-bot-capture}"
OUT_OF_TIME = "the time budget ran out"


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
        with self._open():
            pass

    def has_tool(self, name: str) -> bool:
        return (self.build / "bin" / name).is_file()

    def _open(self) -> AbstractContextManager[Runner]:
        left = self.deadline - time.monotonic()
        options = RunOptions(self.jobs, self.sandboxed, self.test_seconds, left, self.limits)
        return open_runner(self.checkout, self.build, options)

    def lit(self, files: Mapping[str, str]) -> dict[str, Answer]:
        def one(path: str) -> Answer:
            text = regex.sub(regex.escape(CAPTURE) + r"\.\d+ ", "", files[path])
            run = runner.lit(path, text, "always" if text != files[path] else None)
            if run.stopped is Cap.TIME:
                return Answer(None, "TIMEOUT", "Exit Code: -9\nTimeout: Reached timeout\n")
            calls = (FileCheckCall(*astuple(output)) for output in run.outputs)
            return Answer(None if run.code else _why(run.stopped), run.code, run.output, (*calls,))

        with self._open() as runner:
            return dict(zip(files, runner.map(one, files), strict=True))

    def update(self, files: Mapping[str, str], scripts: Mapping[str, str]) -> dict[str, Answer]:
        def one(path: str) -> Answer:
            run = runner.update(scripts[path], path, files[path], {})
            error = _why(run.stopped) if run.text is None else None
            return Answer(error, output=run.log, text=run.text or "")

        with self._open() as runner:
            return dict(zip(files, runner.map(one, files), strict=True))


def _why(cap: Cap | None) -> str:
    return OUT_OF_TIME if cap is Cap.BUDGET else f"the sandbox stopped it at the cap on {cap}"
