"""Checks one test: its functions and RUN lines in tasks that can run side by side.

How the work is divided depends on the test alone, so the number of jobs changes no result.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, TypeVar

from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.semantics import Semantic
from triage_bot.records.execution import Executor
from triage_bot.semantics.backends.table import Backend, backend_of
from triage_bot.semantics.candidate import Resources
from triage_bot.semantics.identity import identities, input_of
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.job import Job
from triage_bot.semantics.pipeline import given_to_compiler, pipeline_of, tool_of
from triage_bot.semantics.result import Result, Results, gave_up, unchecked
from triage_bot.store import Store

T = TypeVar("T")


@dataclass(frozen=True)
class Task:
    """Some functions under some RUN lines of one test, for one back end."""

    backend: Backend
    jobs: Sequence[Job]
    deadline: float  # on time.time()
    effort: int

    def do(self, executor: Executor | None) -> list[Results]:
        if self.backend.sandboxed:
            resources = Resources(executor, self.deadline)
        else:
            resources = Resources(None, self.deadline, self.effort)
        try:
            return self.backend.check(self.jobs, resources)
        except Exception as error:
            return self.failed(error)

    def failed(self, error: Exception) -> list[Results]:
        return [dict.fromkeys(job.functions, gave_up(error)) for job in self.jobs]

    def to_send(self) -> "Task":
        """Without what the test files have cached, which is slower to send than to work out."""
        before, after = TestFile(self.jobs[0].before.text), TestFile(self.jobs[0].after.text)
        return replace(self, jobs=[replace(job, before=before, after=after) for job in self.jobs])

    def do_as_sent(self, executor: Executor | None) -> list[Results]:
        before, after = _read(self.jobs[0].before.text), _read(self.jobs[0].after.text)
        jobs = [
            replace(job, before=before, after=after, run=after.run_at(job.run.line) or job.run)
            for job in self.jobs
        ]
        return replace(self, jobs=jobs).do(executor)


_read = lru_cache(maxsize=2)(TestFile)  # the next task is often of the same test


class _Line(NamedTuple):
    job: Job  # with the functions that its back end can be asked about
    backend: Backend
    results: Results


class Plan:
    """What is to be done for the jobs of one test, and what has come of it."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self.results: dict[int, Results] = {}  # by RUN line
        self._lines: list[_Line] = []
        for job in jobs:
            job, refused = _prepared(job)
            self.results[job.run.line] = refused
            if names := tuple(name for name in job.functions if name not in refused):
                own = replace(job, functions=names)
                self._lines.append(_Line(own, backend_of(job.run), refused))

    @property
    def done(self) -> list[tuple[Job, Results]]:
        return [(line.job, line.results) for line in self._lines]

    def count(self, *, sandboxed: bool) -> int:
        return sum(len(job.functions) for job, by, _ in self._lines if by.sandboxed == sandboxed)

    def run(
        self,
        do_all: Callable[[list[Task]], Iterator[list[Results]]],
        deadline: float,
        effort: int,
        store: Store | None,
    ) -> None:
        """Equal functions are checked once. The store has only what our own interpreters found."""
        keys = self._keys(effort) if (store or self._lines[1:]) and time.time() < deadline else {}
        interpreted = {line.job.run.line for line in self._lines if not line.backend.sandboxed}
        storable = {key for (number, _), key in keys.items() if number in interpreted}
        found = store.find_all(Result, storable) if store and storable else {}
        seen, groups = set(found), dict[tuple[Backend, str], list[Job]]()
        for job, backend, _ in self._lines:
            own = {name: keys.get((job.run.line, name)) for name in job.functions}
            names = tuple(name for name, key in own.items() if key not in seen)
            seen.update(filter(None, own.values()))
            groups.setdefault((backend, job.run.triple), []).append(replace(job, functions=names))
        tasks = [
            Task(backend, own_jobs, deadline, effort)
            for (backend, _), jobs in groups.items()
            for own_jobs in _divided(jobs, backend)
        ]
        new: dict[str, Result] = {}
        for task, answers in zip(tasks, do_all(tasks), strict=True):
            for job, results in zip(task.jobs, answers, strict=True):
                self.results[job.run.line] |= results
                new |= {
                    k: r for name, r in results.items() if (k := keys.get((job.run.line, name)))
                }
        for (number, name), key in keys.items():
            self.results[number][name] = found.get(key) or new[key]
        if store and time.time() < deadline:  # or the old code may not have been asked
            store.keep({key: each for key, each in new.items() if key in storable and each.lasts})

    def _keys(self, effort: int) -> dict[tuple[int, str], str]:
        """By RUN line and function."""
        test_input = f"{input_of(self._lines[0].job)} {effort}" if self._lines else ""
        return {
            (job.run.line, name): key
            for job, backend, _ in self._lines
            if backend.split
            for name, key in identities(job, backend.split, test_input).items()
        }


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


def _divided(jobs: Sequence[Job], backend: Backend) -> Iterator[list[Job]]:
    for together in _in_slices([job for job in jobs if job.functions], backend.run_lines):
        names = list(dict.fromkeys(name for job in together for name in job.functions))
        for some in map(set, _in_slices(names, backend.functions)):
            own = ((job, tuple(filter(some.__contains__, job.functions))) for job in together)
            yield [replace(job, functions=functions) for job, functions in own if functions]


def _in_slices(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
