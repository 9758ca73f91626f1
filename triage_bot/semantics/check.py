"""The behaviour check: does each changed function still compute what the test's IR says?"""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from shlex import join
from typing import TYPE_CHECKING, TypeVar

from triage_bot.records.change import Change
from triage_bot.records.execution import Command, Execution, Executor
from triage_bot.sandbox.libraries import libraries
from triage_bot.sandbox.workers import Workers
from triage_bot.semantics.backends.machine import tools
from triage_bot.semantics.changed import jobs_of
from triage_bot.semantics.job import Job
from triage_bot.semantics.processes import Processes
from triage_bot.semantics.result import Checked, Results, gave_up
from triage_bot.store import Store, digest

if TYPE_CHECKING:  # the back ends are slow to import, and results from the store need none
    from triage_bot.semantics.tasks import Plan, Task

T = TypeVar("T")
R = TypeVar("R")

log = logging.getLogger(__name__)

_WORTH_A_PROCESS = 80  # functions. Starting one takes about as long as checking half as many.
# Most changes touch a few functions, which can then have more inputs each.
_FEW_FUNCTIONS = 64
_MAX_EFFORT = 8
_ALIVE2_SECONDS = 120  # of each job, for all functions
_KILLED = -9


@dataclass(frozen=True)
class Options:
    jobs: int = 1
    alive_tv: Path | None = None
    seconds: float | None = None  # what is left then is unchecked
    committed: bool = False  # the new checks are in the tree, so a reader needs no build
    store: Store | None = None


@dataclass(frozen=True)
class _Tested:
    """One test's results, and what they rest on besides the test and its outputs."""

    functions: tuple[Checked, ...]
    interpreted: int = 0  # how many functions were, which sets the effort
    effort: int = 1
    tools: str | None = None  # None where no program was needed
    whole: bool = False  # no limit has left anything out


def check_behaviour(
    changes: Iterable[Change], executor: Executor | None, options: Options | None = None
) -> dict[str, tuple[Checked, ...]]:
    """By path. Without an executor nothing runs but our own interpreters."""
    by_path = {change.path: change for change in changes}
    with closing(Checker(executor, options or Options(), len(by_path))) as checker:
        return checker.check_all(checker.check, by_path, lambda change: len(change.after.text))


def check_jobs(
    jobs: Sequence[Job], executor: Executor | None, options: Options | None = None
) -> dict[str, tuple[Checked, ...]]:
    by_path: dict[str, list[Job]] = {}
    for job in jobs:
        by_path.setdefault(job.path, []).append(job)
    with closing(Checker(executor, options or Options(), len(by_path))) as checker:
        return checker.check_all(checker.check_jobs, by_path, lambda own: len(own[0].after.text))


class Checker:
    """Checks the tests of one run as they come, from any of the executor's threads."""

    def __init__(self, executor: Executor | None, options: Options, tests: int) -> None:
        self._executor, self._options, self._tests = executor, options, tests
        self._deadline = math.inf if options.seconds is None else time.time() + options.seconds
        self._threads = Workers(options.jobs)  # for when there is no executor
        self._processes = Processes()
        self._here = threading.Lock()  # held by the thread that computes in this process
        self._waiting: list[None] = []  # one for each test; a list needs no lock
        self._alive2_seconds: list[float] = []

    def close(self) -> None:
        self._processes.close()
        self._threads.close()

    def expect(self, size: int) -> int:
        """One more test waits for its share of the time. Gives its rank: the least goes first.

        Against the clock, small tests go first and leave their spare time to the large ones.
        """
        self._waiting.append(None)
        return -size if math.isinf(self._deadline) else size

    def check_all(
        self, check: Callable[[T], R], tests: dict[str, T], size: Callable[[T], int]
    ) -> dict[str, R]:
        paths = sorted(tests, key=lambda path: self.expect(size(tests[path])))
        found = dict(zip(paths, self._map(check, [tests[path] for path in paths]), strict=True))
        return {path: found[path] for path in tests}

    def check(self, change: Change) -> tuple[Checked, ...]:
        deadline, options, store = self._own_deadline(), self._options, self._options.store
        key = store.key("behaviour", change, options.committed, options.alive_tv) if store else ""
        if store and (old := store.find(_Tested, key)) and self._still_holds(old):
            return old.functions
        try:
            tested = self._test(list(jobs_of(change)), deadline)
        except Exception as error:  # one odd test must not leave the others unchecked
            return (_logged(change.path, Checked("", 0, None, gave_up(error))),)
        if store and tested.whole and (store.private or not tested.tools):
            store.keep({key: tested})
        return tested.functions

    def check_jobs(self, jobs: Sequence[Job]) -> tuple[Checked, ...]:
        return self._test(jobs, self._own_deadline()).functions

    def _own_deadline(self) -> float:
        now, share = time.time(), min(1, self._options.jobs / len(self._waiting))
        self._waiting.pop()
        return now + (self._deadline - now) * share

    def _still_holds(self, old: _Tested) -> bool:
        return old.effort == self._effort(old.interpreted) and old.tools in (None, self._tools)

    def _effort(self, interpreted: int) -> int:
        """As if the run's other tests, which are not all known yet, were like this one."""
        expected = interpreted * self._tests
        return max(1, min(_MAX_EFFORT, _FEW_FUNCTIONS // expected)) if expected else 1

    @cached_property
    def _tools(self) -> str:
        """Changes with any program that the check runs. llc is too large to be read for that."""
        if not self._executor:
            return "none"
        build = self._executor.build
        programs = [build / "bin/llc", tools.linker(build), *tools.programs()]
        files = [file.resolve() for file in (*programs, self._options.alive_tv) if file]
        states = [(f, f.stat()) for f in (*files, *sorted(libraries(files))) if f.is_file()]
        return digest([(f, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for f, s in states])

    def _test(self, jobs: Sequence[Job], deadline: float) -> _Tested:
        from triage_bot.semantics.tasks import Plan

        options, plan = self._options, Plan(jobs)
        interpreted, sandboxed = (plan.count(sandboxed=each) for each in (False, True))
        stamp = self._tools if options.store and (sandboxed or options.alive_tv) else None
        executor = _Watched(self._executor) if self._executor else None
        spread = options.jobs > 1 and (interpreted + sandboxed) * self._tests >= _WORTH_A_PROCESS
        do, effort = partial(self._do, executor, spread), self._effort(interpreted)
        plan.run(partial(self._map, do), deadline, effort, options.store)
        whole = self._consult(plan, executor, deadline) and not (executor and executor.stopped)
        found = tuple(c for job in jobs for c in _checked(job, plan.results[job.run.line], options))
        whole = whole and all(each.result.lasts for each in found)
        return _Tested(found, interpreted, effort, stamp, whole)

    def _map(self, function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        if self._executor:
            return self._executor.map(function, items)
        return (self._threads.map if self._options.jobs > 1 else map)(function, items)

    def _do(self, executor: Executor | None, spread: bool, task: "Task") -> list[Results]:
        if not spread or time.time() > task.deadline:
            return task.do(executor)
        if self._here.acquire(blocking=False):
            try:
                return task.do(executor)
            finally:
                self._here.release()
        try:
            return self._processes.call(task.to_send().do_as_sent, executor)
        except ChildProcessError as error:
            return task.failed(error)

    def _consult(self, plan: "Plan", executor: Executor | None, deadline: float) -> bool:
        """Asks Alive2, where there is one. False if the time has run out."""
        from triage_bot.semantics.backends.alive2 import consult

        if self._options.alive_tv and executor:
            started, spent = time.time(), sum(self._alive2_seconds) / self._options.jobs
            deadline = min(deadline, started + _ALIVE2_SECONDS - spent)
            consult(self._options.alive_tv, executor, plan.done, deadline)
            self._alive2_seconds.append(time.time() - started)
        return time.time() < deadline


@dataclass(frozen=True)
class _Watched:
    """An executor that notes the commands that were cut short."""

    _executor: Executor
    stopped: list[Execution] = field(default_factory=list)

    @property
    def checkout(self) -> Path:
        return self._executor.checkout

    @property
    def build(self) -> Path:
        return self._executor.build

    def run(self, commands: Sequence[Command]) -> list[Execution]:
        done = self._executor.run(commands)
        self.stopped.extend(each for each in done if each.stopped or each.status == _KILLED)
        return done

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        return self._executor.map(function, items)


def _checked(job: Job, results: Results, options: Options) -> Iterable[Checked]:
    view = job.after.view(job.run.prefixes)
    for name in job.functions:
        result = results[name]
        example = result.counterexample
        if example and not example.command:
            build = () if options.committed and job.output is None else ("--build", "build/")
            command = join(("triage-bot", "check", job.path, f"--function={name}", *build))
            result = replace(result, counterexample=replace(example, command=command))
        line = view[name][0].line if name in view else None
        yield _logged(job.path, Checked(name, job.run.line, line, result))


def _logged(path: str, checked: Checked) -> Checked:
    if trace := checked.result.traceback:
        log.debug("%r, %r: %s", path, checked.name, trace, extra={"our_error": True})
    return checked
