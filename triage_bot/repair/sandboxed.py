"""Repair with a build: reproduce, regenerate or edit, then verify with the build's own lit."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from triage_bot.checkout import Checkout
from triage_bot.diagnosis import authoring
from triage_bot.diagnosis.authoring import Script
from triage_bot.errors import TriageError
from triage_bot.model import (
    HAND_EDIT,
    Authoring,
    Compiler,
    FailingTest,
    Failure,
    Fix,
    FixState,
    Origin,
)
from triage_bot.parsers.testfile import TestFile
from triage_bot.repair import reruns
from triage_bot.repair.diffs import changed_lines, make_diffs
from triage_bot.repair.guard import objections
from triage_bot.repair.handwritten.edit import repair_checks
from triage_bot.repair.handwritten.pattern import NoRepair
from triage_bot.repair.outcome import Repair
from triage_bot.repair.regenerate import obstacle, regenerate
from triage_bot.sandbox.mounts import source_tree
from triage_bot.sandbox.process import Limits
from triage_bot.sandbox.workbench import OUT_OF_TIME, Answer, FileCheckCall, Workbench

# Each batch is finished before the next begins, so a time budget keeps what is done.
_BATCH = 128


@dataclass(frozen=True)
class BuildRepairer:
    checkout: Path
    build: Path
    base_build: Path | None = None
    jobs: int = os.cpu_count() or 1
    budget_seconds: float | None = None
    compiler: Compiler = Compiler.LOCAL
    sandboxed: bool = True
    test_seconds: int = 120
    limits: Limits = Limits()
    touched: Sequence[str] = ()  # the pull request's own files
    on_progress: Callable[[float], None] = lambda fraction: None

    def __call__(self, tests: Sequence[FailingTest]) -> Iterator[Repair]:
        due = [test for test in tests if _worth_a_run(test)]
        progress = _Progress(len(due), 5 if self.base_build else 3, self.on_progress)
        budget = math.inf if self.budget_seconds is None else self.budget_seconds
        bench = Workbench(
            self.checkout.resolve(),
            self.build.resolve(),
            self.jobs,
            self.test_seconds,
            self.limits,
            self.sandboxed,
            time.monotonic() + budget,
            on_progress=progress.advance,
        )
        bench.check()
        base = None
        if self.base_build:
            source = source_tree(self.base_build)
            base = replace(
                bench, build=self.base_build.resolve(), also_readable=(source,) if source else ()
            )
            base.check()
        for start in range(0, len(due), _BATCH):
            batch = due[start : start + _BATCH]
            if time.monotonic() < bench.deadline:
                yield from _Batch(batch, bench, base, self.touched).run()
            else:
                yield from (_unfinished(test, Answer(OUT_OF_TIME)) for test in batch)
            progress.reach(start + len(batch))


def _worth_a_run(test: FailingTest) -> bool:
    """A report without output leaves the failure unknown, and a rerun tells."""
    unexplained = test.failure is Failure.UNKNOWN and not test.message
    editable = test.path and test.authoring is not Authoring.GENERATED
    return bool(editable) and (test.failure is Failure.MISMATCH or unexplained)


class _Progress:
    def __init__(self, tests: int, steps_each: int, tell: Callable[[float], None]) -> None:
        self._total, self._each, self._tell = max(tests * steps_each, 1), steps_each, tell
        self._done = 0

    def advance(self, steps: int) -> None:
        self._done += steps
        self._tell(min(self._done / self._total, 1))

    def reach(self, tests: int) -> None:
        self.advance(tests * self._each - self._done)


def _ended(test: FailingTest, state: FixState, *reasons: str) -> FailingTest:
    return replace(test, fix=replace(test.fix, state=state, reasons=reasons))


def _unfinished(test: FailingTest, answer: Answer) -> Repair:
    state = FixState.NOT_TRIED if answer.error == OUT_OF_TIME else FixState.ERROR
    return Repair(_ended(test, state, answer.error or ""))


@dataclass
class _Job:
    """One test file on its way through the steps."""

    test: FailingTest
    source: TestFile
    calls: tuple[FileCheckCall, ...] = ()
    scripts: Sequence[Script] = ()
    outputs: tuple[tuple[str, str], ...] = ()
    edited: TestFile | None = None


class _Batch:
    """Each step takes the open jobs, and closes those that can go no further."""

    def __init__(
        self,
        tests: Sequence[FailingTest],
        bench: Workbench,
        base: Workbench | None,
        touched: Sequence[str],
    ) -> None:
        self._tests, self._bench, self._base, self._touched = tests, bench, base, touched
        self._open: dict[str, _Job] = {}
        self._closed: dict[str, Repair] = {}

    def run(self) -> Iterator[Repair]:
        checkout = Checkout(self._bench.checkout)
        for test in reversed(self._tests):
            path = test.path or ""
            try:
                self._open[path] = _Job(test, checkout.read(path))
            except TriageError as error:
                self._closed[path] = _unfinished(test, Answer(str(error)))
        files = {path: _as_run(job.source) for path, job in self._open.items()}
        answers = self._reproduce(files)
        if self._base:
            self._blame(self._base, {path: files[path] for path in self._open}, answers)
        self._edit()
        self._verify()
        for test in self._tests:
            repair = self._closed[test.path or ""]
            # Two suites can run one file.
            yield replace(repair, test=replace(repair.test, name=test.name))

    def _close(self, path: str, state: FixState, *reasons: str) -> None:
        job = self._open.pop(path)
        compared = job.source if job.outputs else None  # its outputs can still tell its cause
        test = _ended(job.test, state, *reasons)
        self._closed[path] = Repair(test, compared, compared, job.outputs)

    def _usable(self, answers: dict[str, Answer]) -> Iterator[tuple[str, _Job, Answer]]:
        for path, answer in answers.items():
            if answer.error:
                self._closed[path] = _unfinished(self._open.pop(path).test, answer)
            else:
                yield path, self._open[path], answer

    def _note(self, job: _Job, **fields: object) -> None:
        job.test = replace(job.test, fix=replace(job.test.fix, **fields))  # type: ignore[arg-type]

    def _reproduce(self, files: dict[str, str]) -> dict[str, Answer]:
        answers = self._bench.lit(files)
        for path, job, answer in self._usable(answers):
            if reruns.passed(answer) or answer.code == "FLAKYPASS":
                self._note(job, not_run=reruns.not_run(job.source, answer), command=None)
                self._close(path, FixState.NOT_REPRODUCED, "it passes here unchanged")
                continue
            if not reruns.failed(answer):
                why = answer.output.partition("\n")[0] if answer.code == "UNSUPPORTED" else ""
                self._close(path, FixState.NOT_TRIED, f"lit says {answer.code} here. {why}".strip())
                continue
            here = reruns.rediagnose(job.test, answer)
            if job.test.failure is Failure.UNKNOWN:
                job.test = replace(here, fix=Fix(), authoring=job.test.authoring)
            job.calls = answer.calls
            if job.test.failure is not Failure.MISMATCH:
                self._close(path, FixState.NOT_TRIED)
            elif here.failure is not Failure.MISMATCH:
                # New checks cannot mend that, and a crash must not pass for drift.
                self._note(job, command=None)
                self._close(path, FixState.STILL_FAILS, f"here also {reruns.first_error(here)}")
        return answers

    def _blame(self, base: Workbench, files: dict[str, str], now: dict[str, Answer]) -> None:
        for path, answer in base.lit(files).items():
            job = self._open[path]
            if reruns.passed(answer):
                job.test = replace(job.test, origin=Origin.NEW, origin_evidence="passes at base")
                if not job.source.scripts and len(answer.calls) == len(job.calls):
                    pairs = zip(answer.calls, job.calls, strict=True)
                    job.outputs = tuple((old.input, new.input) for old, new in pairs)
            elif reruns.failed(answer):
                then = reruns.first_error(reruns.rediagnose(job.test, answer))
                # Checks that the author wrote for the new compiler fail with the old one anyway.
                if path not in self._touched or then == reruns.first_error(
                    reruns.rediagnose(job.test, now[path])
                ):
                    evidence = f"fails with the base build too: {then}"
                    job.test = replace(
                        job.test, origin=Origin.PRE_EXISTING, origin_evidence=evidence, fix=Fix()
                    )
                    self._close(path, FixState.NOT_TRIED)

    def _edit(self) -> None:
        for path, job in list(self._open.items()):
            if job.source.scripts:
                failing = {call.line for call in job.calls if not call.passed}
                job.scripts = authoring.needed_scripts(job.source, failing)
                if reason := obstacle(job.source, job.scripts, self._bench):
                    self._close(path, FixState.NOT_TRIED, reason)
                else:
                    command = authoring.update_command(job.scripts, path)
                    self._note(job, by=tuple(s.name for s in job.scripts), command=command)
        with ThreadPoolExecutor(1) as background:
            regenerated = background.submit(regenerate, self._scripted(), self._bench)
            for path, job in list(self._open.items()):
                if not job.scripts:
                    self._edit_by_hand(path, job)
        for _, job, answer in self._usable(regenerated.result()):
            job.edited = TestFile(answer.text)

    def _scripted(self) -> dict[str, tuple[TestFile, Sequence[Script]]]:
        return {path: (job.source, job.scripts) for path, job in self._open.items() if job.scripts}

    def _edit_by_hand(self, path: str, job: _Job) -> None:
        if time.monotonic() >= self._bench.deadline:
            self._close(path, FixState.NOT_TRIED, OUT_OF_TIME)
            return
        try:
            job.edited = repair_checks(job.source, path, job.calls, [old for old, _ in job.outputs])
            self._note(job, by=(HAND_EDIT,))
        except NoRepair as why:
            self._close(path, FixState.STILL_FAILS, str(why))

    def _verify(self) -> None:
        edits = {path: (job.source, job.edited) for path, job in self._open.items() if job.edited}
        with ThreadPoolExecutor(1) as background:
            answers = background.submit(
                self._bench.lit, {path: after.text for path, (_, after) in edits.items()}
            )
            doubts = {path: objections(*edit) for path, edit in edits.items()}
            diffs = make_diffs({path: (a.text, b.text) for path, (a, b) in edits.items()})
        for path, job, answer in self._usable(answers.result()):
            self._note(job, not_run=reruns.not_run(job.source, answer))
            if path not in diffs and reruns.passed(answer):
                self._close(path, FixState.NOT_REPRODUCED, "it failed, then passed unchanged")
            elif not reruns.passed(answer):
                why = f"lit says {answer.code}"
                if reruns.failed(answer):
                    why = reruns.first_error(reruns.rediagnose(job.test, answer))
                what = "after the edit" if path in diffs else "the script changes nothing"
                self._close(path, FixState.STILL_FAILS, f"{what}; {why}")
            elif doubts[path]:
                self._note(job, command=None)
                self._close(path, FixState.WITHHELD, *doubts[path])
        at_base = self._regenerate_at_base()
        for path, job in self._open.items():
            before, churn = at_base.get(path, (job.source, 0))
            self._note(job, state=FixState.VERIFIED, diff=diffs[path], base_churn=churn)
            self._closed[path] = Repair(job.test, before, job.edited, job.outputs)

    def _regenerate_at_base(self) -> dict[str, tuple[TestFile, int]]:
        """What the scripts change with the old compiler is not the pull request's doing."""
        if not self._base:
            return {}
        jobs = {
            path: job
            for path, job in self._scripted().items()
            if self._open[path].test.origin is Origin.NEW and not obstacle(*job, self._base)
        }
        texts = {p: a.text for p, a in regenerate(jobs, self._base).items() if not a.error}
        churn = make_diffs({path: (jobs[path][0].text, text) for path, text in texts.items()})
        return {p: (TestFile(texts[p]), sum(changed_lines(diff))) for p, diff in churn.items()}


def _as_run(source: TestFile) -> str:
    """FileCheck's inputs are needed to edit by hand, and to tell which scripts a test needs."""
    named = authoring.named_scripts(source)
    every = {run.line for run in source.runs}
    simple = source.scripts and authoring.needed_scripts(source, every) == named
    return source.text if simple else reruns.capturing(source)
