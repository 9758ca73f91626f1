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
from triage_bot.records.triage import Behaviour, Method
from triage_bot.semantics.backends.alive2 import consult
from triage_bot.semantics.backends.machine.check import check_assembly
from triage_bot.semantics.backends.ptx.check import check_ptx
from triage_bot.semantics.changed import jobs_of
from triage_bot.semantics.job import Job
from triage_bot.semantics.opt import OptCheck
from triage_bot.semantics.passes import compilers_of
from triage_bot.semantics.processes import mapped
from triage_bot.semantics.result import Checked, Result, gave_up, unchecked
from triage_bot.semantics.unchecked import Unchecked

log = logging.getLogger(__name__)

_FUNCTIONS_PER_PROCESS = 40  # starting one takes about as long as checking this many
# Most changes touch a few functions, which can then have more inputs each.
_FEW_FUNCTIONS = 64
_MAX_EFFORT = 8
_ALIVE2_SECONDS = 120  # for all functions

Results = dict[str, Result]  # by function


@dataclass(frozen=True)
class Options:
    jobs: int = 1
    alive_tv: Path | None = None
    seconds: float | None = None  # for the interpreters; what is left then is unchecked
    committed: bool = False  # the new checks are in the tree, so a reader needs no build


def check_behaviour(
    changes: Iterable[Change],
    executor: Executor | None,
    options: Options | None = None,
    renamed: Mapping[str, Collection[tuple[int, str]]] | None = None,
) -> dict[str, tuple[Checked, ...]]:
    """By path. Without an executor nothing runs but our own interpreters.

    `renamed` has, by path, the RUN lines and functions whose new code is known to be the old code.
    """
    changes = list(changes)
    found = check_jobs([job for change in changes for job in jobs_of(change)], executor, options)
    return {
        path: tuple(
            _or_renamed(each, (renamed or {}).get(path, ())) for each in found.get(path, ())
        )
        for path in (change.path for change in changes)
    }


def _or_renamed(checked: Checked, renamed: Collection[tuple[int, str]]) -> Checked:
    """What cannot be run is at least known to do what it did before."""
    if checked.result.status is Behaviour.UNCHECKED and (checked.run_line, checked.name) in renamed:
        result = Result(Behaviour.PROVED, Method.RENAMING, target=checked.result.target)
        return replace(checked, result=result)
    return checked


def check_jobs(
    jobs: Sequence[Job], executor: Executor | None, options: Options | None = None
) -> dict[str, tuple[Checked, ...]]:
    options = options or Options()
    results: dict[tuple[str, int], dict[str, Result]] = {}
    assembly, interpreted = list[Job](), dict[str, list[Job]]()
    for job in jobs:
        refused = results[job.path, job.run.line] = _refused(job)
        if names := tuple(name for name in job.functions if name not in refused):
            runs = job.run.tool == "llc" and not job.run.architecture.startswith("nvptx")
            (assembly if runs else interpreted.setdefault(job.path, [])).append(
                replace(job, functions=names)
            )
    tests = sorted(interpreted.values(), key=_size, reverse=True)
    count = sum(map(_size, tests))
    processes = min(options.jobs, count // _FUNCTIONS_PER_PROCESS)
    deadline = math.inf if options.seconds is None else time.time() + options.seconds
    work = partial(_interpret, deadline, max(1, min(_MAX_EFFORT, _FEW_FUNCTIONS // (count or 1))))
    done = list(zip(assembly, check_assembly(assembly, executor, deadline), strict=True))
    with mapped(work, [_light(t) for t in tests] if processes > 1 else tests, processes) as answers:
        try:
            for test, answer in zip(tests, answers, strict=True):
                done += zip(test, answer, strict=True)
        except BrokenProcessPool:
            log.exception("a process of the behaviour check died")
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


def _size(jobs: Sequence[Job]) -> int:
    return sum(len(job.functions) for job in jobs)


def _light(jobs: Sequence[Job]) -> list[Job]:
    """Without what the test files have cached, which is slower to send than to work out again."""
    before, after = TestFile(jobs[0].before.text), TestFile(jobs[0].after.text)
    return [replace(job, before=before, after=after) for job in jobs]


def _refused(job: Job) -> dict[str, Result]:
    try:
        compilers_of(job.after, job.run)
    except Unchecked as error:
        return dict.fromkeys(job.functions, gave_up(error))
    missing = (name for name in job.functions if name not in job.after.functions)
    return dict.fromkeys(missing, unchecked(Semantic.NO_FUNCTION))


def _interpret(deadline: float, effort: int, jobs: Sequence[Job]) -> list[Results]:
    """The IR and PTX of one test."""
    late = unchecked(Semantic.OUT_OF_TIME)
    answers: list[Results] = []
    known: dict[object, Result] = {}  # RUN lines often agree
    for job in jobs:
        job = replace(job, run=job.after.run_at(job.run.line) or job.run)
        if job.run.tool == "llc":
            answers.append(check_ptx(job, deadline))
            continue
        check = OptCheck(job, known, effort)
        answers.append(
            {n: check.result(n) if time.time() < deadline else late for n in job.functions}
        )
    return answers


def _checked(job: Job, results: Results, options: Options) -> Iterable[Checked]:
    view = job.after.view(job.run.prefixes)
    for name in job.functions:
        result = results.get(name) or unchecked(Semantic.INTERNAL_ERROR)
        example = result.counterexample
        if example and not example.command:
            build = () if options.committed and job.output is None else ("--build", "build/")
            command = join(("triage-bot", "check", job.path, f"--function={name}", *build))
            result = replace(result, counterexample=replace(example, command=command))
        yield Checked(name, job.run.line, view[name][0].line if name in view else None, result)
