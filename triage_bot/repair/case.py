"""One failing test on its way through the stages, and what the stages work with."""

import logging
import math
import threading
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from triage_bot.diagnosis.authoring import Script, has_no_checks
from triage_bot.diagnosis.diagnose import Diagnosis
from triage_bot.diagnosis.failure import lacks_checks
from triage_bot.errors import TriageError
from triage_bot.filecheck.accepting import Rewrite
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.finding import Finding
from triage_bot.git.checkout import Checkout
from triage_bot.records.change import Change
from triage_bot.records.execution import LitRun
from triage_bot.records.triage import (
    Behaviour,
    Compiler,
    FailingTest,
    FixState,
    FunctionBehaviour,
)
from triage_bot.repair.shared_checks import SharedChecks

if TYPE_CHECKING:  # slow to import, and a replay with no build needs none of them
    from triage_bot.review.comparison import Comparison
    from triage_bot.sandbox.runner import Runner
    from triage_bot.semantics.result import Checked
    from triage_bot.store import Store

R = TypeVar("R")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Case:
    test: FailingTest  # its `fix` fills up on the way, but for the sentences
    path: str
    before: TestFile = TestFile("")  # as the work tree has it
    after: TestFile | None = None  # with the edit
    committed: TestFile | None = None  # where the work tree has other checks for the same input
    at_base: TestFile | None = None  # what the scripts write with the base build, where it differs
    run: LitRun = LitRun()  # of `before`, with what each RUN line gave to FileCheck
    base_run: LitRun = LitRun()
    diagnosis: Diagnosis | None = None  # of `run`, when the report had none
    scripts: tuple[Script, ...] = ()  # those that ran
    by_hand: bool = False  # `after` may have other hand-written checks
    rewrites: tuple[Rewrite, ...] = ()  # those of --accept, where a hand edit had them at hand
    accepted: TestFile | None = None  # needs no guard: just those rewrites, or the committed text
    shared: SharedChecks | None = None  # where `before` and `after` are a file of checks
    findings: tuple[Finding, ...] = ()  # become the fix's reasons
    warnings: tuple[Finding, ...] = ()  # the scripts'; they join the findings if there is no fix
    blame: tuple[Finding, ...] = ()  # become the origin's evidence
    comparison: "Comparison | None" = None
    behaviour: "tuple[Checked, ...] | None" = None  # None where it was not checked
    ci_wrong: tuple[FunctionBehaviour, ...] = ()  # counterexamples that a CI job reports
    reused: bool = False  # the edit and its proof are from an earlier run
    ended: bool = False  # there will be no fix, and later stages pass it by

    @property
    def verified(self) -> bool:
        return self.test.fix.state is FixState.VERIFIED

    @property
    def wants_checks(self) -> bool:
        """Whether a script is to add checks, though no check fails."""
        if not lacks_checks(self.test.message):
            return self.test.passes
        return bool(self.before.scripts) or has_no_checks(self.before)

    @property
    def wrong_functions(self) -> list[str]:
        ours = [each for each in self.behaviour or () if each.result.status is Behaviour.WRONG]
        return [each.name for each in ours] + [each.name for each in self.ci_wrong]

    @property
    def change(self) -> Change:
        before = self.at_base or self.committed or self.before
        after = self.after or self.before
        by_hand = self.by_hand and after != before
        # A file of checks is not the input that the outputs came from.
        outputs = () if self.shared else self.run.outputs
        base_outputs = self.base_run.outputs
        return Change(self.path, before, after, outputs, base_outputs, by_hand, self.rewrites)

    def with_fix(self, **fields: Any) -> "Case":
        return replace(self, test=replace(self.test, fix=replace(self.test.fix, **fields)))

    def noting(self, *findings: Finding) -> "Case":
        return replace(self, findings=(*self.findings, *findings))

    def end(self, state: FixState, *why: Finding) -> "Case":
        """With no fix. What was noted of an edit no longer matters."""
        return replace(self.with_fix(state=state, diff=None), findings=why, ended=True)


# Told what is being done, and how many of how many tests are through it.
Progress = Callable[[str, int, int | None], None]


@dataclass(frozen=True)
class Options:
    semantics: bool = True
    alive_tv: Path | None = None
    reduce: bool = True
    regenerate: bool = False  # tests that pass too
    # Whether `apply` alone has made the second text of the first, in the test at this path.
    was_applied: Callable[[str, TestFile, TestFile], bool] = lambda path, old, new: False
    accepted: tuple[Rewrite, ...] = ()
    store: "Store | None" = None
    on_progress: Progress = lambda what, done, total: None
    # Told each SetupError once, and whether they kept every test from running.
    on_setup_error: Callable[[str, bool], None] = lambda error, _: log.warning("%s", error)


@dataclass(frozen=True)
class Context:
    """Either a build to run tests with, or the fixes that a CI job reports."""

    checkout: Checkout
    options: Options = Options()
    runner: "Runner | None" = None
    build_error: str = ""  # why there is no runner
    base: "Runner | None" = None
    take_fix: "Stage | None" = None  # stands for the stages that need a build
    runs: Mapping[str, LitRun] = field(default_factory=dict)  # already made, by path
    touched: Sequence[str] = ()  # the change's own files
    deadline: float = math.inf  # on time.monotonic()
    setup_errors: dict[str, None] = field(default_factory=dict)  # each is told once
    _once: dict[Hashable, tuple[threading.Lock, list[Any]]] = field(default_factory=dict)

    def once(self, key: Hashable, run: Callable[..., R], *arguments: object) -> R:
        """What several cases need."""
        lock, done = self._once.setdefault(key, (threading.Lock(), []))
        with lock:
            if not done:
                found = run(*arguments)
                if not self.seconds_left:  # perhaps cut short, and the next case has its own time
                    return found
                done.append(found)
        result: R = done[0]
        return result

    @property
    def build(self) -> "Runner":
        """For the stages that run only where there is one."""
        if not self.runner:
            raise TriageError(self.build_error)
        return self.runner

    @property
    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0)


Stage = Callable[[Case, Context], Case]


class Repairer(Protocol):
    """Where fixes come from."""

    @property
    def compiler(self) -> Compiler: ...

    def open(self, tests: Sequence[FailingTest]) -> AbstractContextManager[Context]:
        """Leaving the block ends all that was started."""
