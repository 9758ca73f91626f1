"""The behaviour check: does each changed function still compute what the test's IR says?"""

import logging
import math
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from shlex import join

from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.semantics import Semantic
from triage_bot.records.change import Change
from triage_bot.records.execution import Executor
from triage_bot.records.triage import Behaviour, HeldTo, Method
from triage_bot.semantics.backends.alive2 import consult
from triage_bot.semantics.backends.table import Backend, backend_of
from triage_bot.semantics.candidate import Resources
from triage_bot.semantics.changed import jobs_of
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.job import Job
from triage_bot.semantics.pipeline import given_to_compiler, pipeline_of, tool_of
from triage_bot.semantics.processes import mapped
from triage_bot.semantics.result import Checked, Result, Results, gave_up, unchecked

log = logging.getLogger(__name__)

_FUNCTIONS_PER_PROCESS = 40  # starting one takes about as long as checking this many
# Most changes touch a few functions, which can then have more inputs each.
_FEW_FUNCTIONS = 64
_MAX_EFFORT = 8
_ALIVE2_SECONDS = 120  # for all functions


@dataclass(frozen=True)
class Options:
    jobs: int = 1
    alive_tv: Path | None = None
    seconds: float | None = None  # what is left then is unchecked
    committed: bool = False  # the new checks are in the tree, so a reader needs no build


@dataclass(frozen=True)
class _Task:
    """The RUN lines of one test that one back end runs."""

    backend: Backend
    jobs: Sequence[Job]
    share: float = 1  # of the time that is left when it starts

    @property
    def size(self) -> int:
        return sum(len(job.functions) for job in self.jobs)


def check_behaviour(
    changes: Iterable[Change],
    executor: Executor | None,
    options: Options | None = None,
    renamed: Mapping[str, Collection[tuple[int, str]]] | None = None,
) -> dict[str, tuple[Checked, ...]]:
    """By path. Without an executor nothing runs but our own interpreters.

    `renamed` has, by path, the RUN lines and functions whose new code is known to be the old code.
    """
    jobs: list[Job] = []
    found: dict[str, tuple[Checked, ...]] = {}
    for change in changes:
        try:
            jobs += list(jobs_of(change))
            found[change.path] = ()
        except Exception as error:  # one odd test must not leave the others unchecked
            found[change.path] = (_logged(change.path, Checked("", 0, None, gave_up(error))),)
    found |= check_jobs(jobs, executor, options)
    return {
        path: tuple(_or_renamed(each, (renamed or {}).get(path, ())) for each in functions)
        for path, functions in found.items()
    }


def _or_renamed(checked: Checked, renamed: Collection[tuple[int, str]]) -> Checked:
    """What cannot be run is at least known to do what it did before."""
    result = checked.result
    if result.status is not Behaviour.UNCHECKED or result.traceback:
        return checked
    proved = Result(
        Behaviour.PROVED, Method.RENAMING, target=result.target, reference=HeldTo.OLD_CODE
    )
    return (
        replace(checked, result=proved) if (checked.run_line, checked.name) in renamed else checked
    )


def check_jobs(
    jobs: Sequence[Job], executor: Executor | None, options: Options | None = None
) -> dict[str, tuple[Checked, ...]]:
    options = options or Options()
    results: dict[tuple[str, int], Results] = {}
    tests: dict[tuple[str, Backend], list[Job]] = {}
    for job in jobs:
        job, refused = _prepared(job)
        results[job.path, job.run.line] = refused
        if names := tuple(name for name in job.functions if name not in refused):
            own = tests.setdefault((job.path, backend_of(job.run)), [])
            own.append(replace(job, functions=names))
    deadline = math.inf if options.seconds is None else time.time() + options.seconds
    tasks = [_Task(backend, own) for (_, backend), own in tests.items()]
    done = _run(tasks, Resources(executor, deadline), options.jobs)
    if options.alive_tv and executor:
        consult(options.alive_tv, executor, done, min(deadline, time.time() + _ALIVE2_SECONDS))
    for job, found in done:
        results[job.path, job.run.line].update(found)
    checked: dict[str, list[Checked]] = {}
    for job in jobs:
        checked.setdefault(job.path, []).extend(
            _checked(job, results[job.path, job.run.line], options)
        )
    return {path: tuple(functions) for path, functions in checked.items()}


def _prepared(job: Job) -> tuple[Job, Results]:
    """With what the compiler was given, and the functions that no back end can check."""
    try:
        pipeline_of(job.after, job.run)
        job = replace(job, given=given_to_compiler(job))
    except Exception as error:
        return job, dict.fromkeys(job.functions, gave_up(error))
    known = job.after.functions if job.given is None else Module(job.given).defined
    missing = (name for name in job.functions if name not in known and tool_of(job.run) != "clang")
    return job, dict.fromkeys(missing, unchecked(Semantic.NO_FUNCTION))


def _run(tasks: Sequence[_Task], resources: Resources, jobs: int) -> list[tuple[Job, Results]]:
    # Against the clock, small tests go first and leave their spare time to the large ones.
    tasks = sorted(tasks, key=lambda task: task.size, reverse=math.isinf(resources.deadline))
    tasks.sort(key=lambda task: not task.backend.sandboxed)
    tasks = [replace(task, share=min(1, jobs / (len(tasks) - n))) for n, task in enumerate(tasks)]
    sandboxed = [task for task in tasks if task.backend.sandboxed]
    interpreted = tasks[len(sandboxed) :]
    each = resources.executor.map if resources.executor else map
    answers = list(each(partial(_do, resources), sandboxed))
    count = sum(task.size for task in interpreted)
    processes = min(jobs, count // _FUNCTIONS_PER_PROCESS)
    effort = max(1, min(_MAX_EFFORT, _FEW_FUNCTIONS // (count or 1)))
    work = partial(_do, replace(resources, executor=None, effort=effort))
    with mapped(
        work, list(map(_light, interpreted)) if processes > 1 else interpreted, processes
    ) as more:
        try:
            answers.extend(more)
        except BrokenProcessPool as error:
            left = tasks[len(answers) :]
            answers += [[dict.fromkeys(j.functions, gave_up(error)) for j in t.jobs] for t in left]
    pairs = zip(tasks, answers, strict=True)
    return [pair for task, answer in pairs for pair in zip(task.jobs, answer, strict=True)]


def _light(task: _Task) -> _Task:
    """Without what the test files have cached, which is slower to send than to work out again."""
    before, after = TestFile(task.jobs[0].before.text), TestFile(task.jobs[0].after.text)
    return replace(task, jobs=[replace(job, before=before, after=after) for job in task.jobs])


def _do(resources: Resources, task: _Task) -> list[Results]:
    now = time.time()
    resources = replace(resources, deadline=now + (resources.deadline - now) * task.share)
    jobs = [replace(job, run=job.after.run_at(job.run.line) or job.run) for job in task.jobs]
    try:
        return task.backend.check(jobs, resources)
    except Exception as error:
        return [dict.fromkeys(job.functions, gave_up(error)) for job in jobs]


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
