"""The steps of a repair, each taken for many tests at once: one lit for all is far faster."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace

from triage_bot.checkout import Checkout
from triage_bot.diagnosis import authoring
from triage_bot.diagnosis.authoring import Script
from triage_bot.errors import TriageError
from triage_bot.filecheck.testfile import TestFile
from triage_bot.model import (
    HAND_EDIT,
    FailingTest,
    Failure,
    Fix,
    FixState,
    Origin,
)
from triage_bot.repair import reruns
from triage_bot.repair.diffs import changed_lines, make_diffs
from triage_bot.repair.guard import objections
from triage_bot.repair.handwritten.edit import repair_checks
from triage_bot.repair.handwritten.pattern import NoRepair
from triage_bot.repair.outcome import Repair, ended
from triage_bot.repair.regenerate import obstacle, regenerate
from triage_bot.repair.staleness import must_have_failed
from triage_bot.sandbox.workbench import OUT_OF_TIME, Answer, FileCheckCall, Workbench


def unfinished(test: FailingTest, answer: Answer) -> Repair:
    state = FixState.NOT_TRIED if answer.error == OUT_OF_TIME else FixState.ERROR
    return Repair(ended(test, state, answer.error or ""))


@dataclass
class _Job:
    """One test file on its way through the steps."""

    test: FailingTest
    source: TestFile
    calls: tuple[FileCheckCall, ...] = ()
    scripts: Sequence[Script] = ()
    outputs: tuple[tuple[str, str], ...] = ()
    edited: TestFile | None = None


def repair_batch(
    tests: Sequence[FailingTest], bench: Workbench, base: Workbench | None, touched: Sequence[str]
) -> Iterator[Repair]:
    """Two lanes run side by side, so that one test with many RUN lines leaves no core idle."""
    checkout = Checkout(bench.checkout)
    by_path: dict[str, list[FailingTest]] = {}  # two suites can run one file
    for test in tests:
        by_path.setdefault(test.path or "", []).append(test)
    direct, rerun = _Lane(bench, base, touched), _Lane(bench, base, touched)
    for path, same in by_path.items():
        try:
            source = checkout.read(path)
        except TriageError as error:
            yield from (unfinished(test, Answer(str(error))) for test in same)
            continue
        # What the report already explains needs no rerun before its script.
        explained = same[0].failure is Failure.MISMATCH and _has_its_scripts(source) and not base
        (direct if explained else rerun).add(path, _Job(same[0], source))
    with ThreadPoolExecutor(2) as pool:
        lanes = [pool.submit(direct.regenerate_first), pool.submit(rerun.rerun_first)]
        for lane in as_completed(lanes):
            for path, repair in lane.result().items():
                for test in by_path[path]:
                    yield replace(repair, test=replace(repair.test, name=test.name))


class _Lane:
    """Each step takes the open jobs, and closes those that can go no further."""

    def __init__(self, bench: Workbench, base: Workbench | None, touched: Sequence[str]) -> None:
        self._bench, self._base, self._touched = bench, base, touched
        self._open: dict[str, _Job] = {}
        self._closed: dict[str, Repair] = {}

    def add(self, path: str, job: _Job) -> None:
        self._open[path] = job

    def regenerate_first(self) -> dict[str, Repair]:
        self._choose_scripts(list(self._open))
        self._verify(regenerate(self._scripted(), self._bench))
        return self._closed

    def rerun_first(self) -> dict[str, Repair]:
        files = {path: _as_run(job.source) for path, job in self._open.items()}
        answers = self._bench.lit(files)
        self._reproduce(answers)
        if self._base:
            self._blame(self._base, {path: files[path] for path in self._open}, answers)
        self._edit()
        self._verify({})
        return self._closed

    def _close(self, path: str, state: FixState, *reasons: str) -> None:
        job = self._open.pop(path)
        compared = job.source if job.outputs else None  # its outputs can still tell its cause
        test = ended(job.test, state, *reasons)
        self._closed[path] = Repair(test, compared, compared, job.outputs)

    def _usable(self, answers: dict[str, Answer]) -> Iterator[tuple[str, _Job, Answer]]:
        for path, answer in answers.items():
            if answer.error:
                self._closed[path] = unfinished(self._open.pop(path).test, answer)
            else:
                yield path, self._open[path], answer

    def _note(self, job: _Job, **fields: object) -> None:
        job.test = replace(job.test, fix=replace(job.test.fix, **fields))  # type: ignore[arg-type]

    def _reproduce(self, answers: dict[str, Answer]) -> None:
        """Closes the tests that do not fail here as a mismatch."""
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

    def _choose_scripts(self, paths: list[str]) -> None:
        for path in paths:
            job = self._open[path]
            failing = {call.line for call in job.calls if not call.passed}
            job.scripts = authoring.needed_scripts(job.source, failing)
            if reason := obstacle(job.source, job.scripts, self._bench):
                self._close(path, FixState.NOT_TRIED, reason)
            else:
                command = authoring.update_command(job.scripts, path)
                self._note(job, by=tuple(s.name for s in job.scripts), command=command)

    def _scripted(self) -> dict[str, tuple[TestFile, Sequence[Script]]]:
        return {path: (job.source, job.scripts) for path, job in self._open.items() if job.scripts}

    def _edit(self) -> None:
        by_hand = [path for path, job in self._open.items() if not job.source.scripts]
        self._choose_scripts([path for path in self._open if path not in by_hand])
        for _, job, answer in self._usable(regenerate(self._scripted(), self._bench)):
            job.edited = TestFile(answer.text)
        for path in by_hand:
            self._edit_by_hand(path, self._open[path])

    def _edit_by_hand(self, path: str, job: _Job) -> None:
        if time.monotonic() >= self._bench.deadline:
            self._close(path, FixState.NOT_TRIED, OUT_OF_TIME)
            return
        try:
            job.edited = repair_checks(job.source, path, job.calls, [old for old, _ in job.outputs])
            self._note(job, by=(HAND_EDIT,))
        except NoRepair as why:
            self._close(path, FixState.STILL_FAILS, str(why))
        except Exception as error:  # one odd test must not sink the rest
            self._close(path, FixState.ERROR, f"editing its checks failed: {error!r}"[:200])

    def _verify(self, direct: dict[str, Answer]) -> None:
        """`direct` are the scripts' results for the tests that were not rerun first."""
        for path, answer in direct.items():
            self._open[path].edited = None if answer.error else TestFile(answer.text)
        edits = {path: (job.source, job.edited) for path, job in self._open.items() if job.edited}
        texts = {path: after.text for path, (_, after) in edits.items()}
        with ThreadPoolExecutor(2) as background:
            verifying = background.submit(self._bench.lit, texts)
            unsure = [p for p in direct if p not in edits or not must_have_failed(*edits[p])]
            unchanged = background.submit(
                self._bench.lit, {p: self._open[p].source.text for p in unsure}
            )
            doubts = {path: objections(*edit) for path, edit in edits.items()}
            diffs = make_diffs({path: (a.text, b.text) for path, (a, b) in edits.items()})
        self._reproduce(unchanged.result())
        answers = direct | verifying.result()
        for path, job, answer in self._usable({path: answers[path] for path in self._open}):
            self._note(job, not_run=reruns.not_run(job.source, answer))
            if path not in diffs and reruns.passed(answer):
                self._close(path, FixState.NOT_REPRODUCED, "it failed, then passed unchanged")
            elif answer.code == "UNSUPPORTED":
                self._reproduce({path: answer})
            elif not reruns.passed(answer):
                why = f"lit says {answer.code}"
                if reruns.failed(answer):
                    why = reruns.first_error(reruns.rediagnose(job.test, answer))
                what = "leaves it failing" if path in diffs else "changes nothing"
                self._close(path, FixState.STILL_FAILS, f"{job.test.fix.by[-1]} {what}: {why}")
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
        return {p: (TestFile(texts[p]), changed_lines(diff)) for p, diff in churn.items()}


def _has_its_scripts(source: TestFile) -> bool:
    """Whether its headers name a script for every RUN line."""
    every = {run.line for run in source.runs}
    named = authoring.named_scripts(source)
    return bool(source.scripts) and authoring.needed_scripts(source, every) == named


def _as_run(source: TestFile) -> str:
    """FileCheck's inputs are needed to edit by hand, and to tell which scripts a test needs."""
    return source.text if _has_its_scripts(source) else reruns.capturing(source)
