"""Takes one run through the pipeline and into history."""

import logging
from dataclasses import dataclass, replace

from triage_bot.forge.mirror import GitError, Mirror, Tested
from triage_bot.forge.results import RunFiles
from triage_bot.forge.runs import Pull, Run, commit_time
from triage_bot.history.blame import blame
from triage_bot.history.record import Collector, record_run
from triage_bot.json_report import from_json
from triage_bot.model import Blame, Compiler, FixState, Origin, Triage
from triage_bot.pipeline import diagnose, resolve
from triage_bot.repair.claims import ClaimRepairer, read_claims
from triage_bot.repair.outcome import Repairer
from triage_bot.service.operator import OperatorRepairer
from triage_bot.service.patch_limit import Capped
from triage_bot.storage import records
from triage_bot.storage.database import Engine
from triage_bot.storage.runs import load_run

_ADVISOR = Blame(Origin.PRE_EXISTING, "premerge passed the run: its advisor has seen this before")

log = logging.getLogger(__name__)


def public_id(repository: str, run: Run) -> str:
    """With the commit in it, only those who can see the repository can work it out."""
    return records.digest(repository, run.id, run.attempt, run.head_sha)


def stored_run(engine: Engine, run_id: str) -> tuple[records.Run, Triage] | None:
    stored = load_run(engine, run_id)
    return (stored[0], from_json(stored[1])) if stored else None


@dataclass(frozen=True)
class Found:
    whole: bool  # whether another try could find nothing more
    suggestable: tuple[str, ...] = ()  # fixed tests that are the same file in head and merge


class Analysis:
    def __init__(self, engine: Engine, files: RunFiles) -> None:
        self._engine = engine
        self._files = files
        self._forge, self._run = files.forge, files.run
        mirrors = self._forge.settings.data_dir / "mirrors"
        self._mirror = Mirror(mirrors / f"{self._forge.name}.git", self._forge.deadline)
        self._checkout = files.folder / "llvm-project"

    def of_branch(self) -> bool:
        """Records a run on a branch, and says whether it had results."""
        seen = Collector()
        results = self._files.results(None, seen)
        if not results.reports:
            return False
        record = replace(self._record(), base_time=commit_time(self._forge, self._run.head_sha))
        triage = results.qualify(resolve(diagnose(results.reports)))
        record_run(self._engine, record, triage, seen, results.reports)
        return True

    def of_pull(self, pull: Pull) -> Found:
        """Records a pull request's run. Fixes need the tested commit; a diagnosis does not."""
        seen = Collector()
        results = self._files.results(pull.number, seen)
        if not results.reports and not self._run.green:
            return Found(whole=False)
        record = replace(self._record(), pr=pull.number, branch=pull.base_branch)
        triage = diagnose(results.reports)
        tested = self._check_out(pull, triage) if triage.tests else None
        if tested:
            record = replace(record, base_commit=tested.base, base_time=tested.base_time)
            triage = diagnose(results.reports, self._checkout)
        touched = self._mirror.changed(tested.base, tested.commit) if tested else []
        merged = self._mirror.changed(self._run.head_sha, tested.commit) if tested else []
        triage = resolve(
            results.qualify(triage),
            repairer=self._repairer(tested) if tested else None,
            history=self._history(triage, record),
            touched=touched,
        )
        if all(test.fix.state in (FixState.NOT_TRIED, FixState.ERROR) for test in triage.tests):
            triage = replace(triage, compiler=Compiler.NONE)  # so none is said to have checked
        record_run(self._engine, record, triage, seen, results.reports)
        fixed = {test.path for test in triage.tests if test.path and test.fix.diff}
        return Found(
            whole=results.whole and bool(tested or not triage.tests),
            suggestable=tuple(sorted(fixed.intersection(touched).difference(merged))),
        )

    def _record(self) -> records.Run:
        return records.Run(
            id=public_id(self._forge.name, self._run),
            commit=self._run.head_sha,
            at=self._run.finished_at,
            repository=self._forge.name,
            branch=self._run.branch,
            url=self._run.url,
        )

    def _history(self, triage: Triage, record: records.Run) -> dict[str, Blame]:
        verdicts = blame(
            self._engine,
            triage.tests,
            repository=record.repository,
            commit=record.commit,
            pr=record.pr,
            branch=record.branch,
            base_commit=record.base_commit,
            base_time=record.base_time,
            at=record.at,
        )
        explained = {test.name: _ADVISOR for test in triage.tests} if self._run.green else {}
        return {**explained, **verdicts}

    def _check_out(self, pull: Pull, triage: Triage) -> Tested | None:
        """Only the failing tests' files: all of LLVM's 170,000 are needed only to build."""
        paths = {test.path for test in triage.tests}
        paths |= {check.file for test in triage.tests for check in test.checks}
        try:
            tested = self._mirror.tested_commit(
                self._forge.clone_url,
                self._forge.token,
                head=self._run.head_sha,
                branch=pull.base_branch,
                log=self._files.checkout_log(),
                at=self._run.created_at,
            )
            self._mirror.check_out(tested.commit, self._checkout, only=filter(None, paths))
        except GitError as error:
            log.warning("going on without the tested commit: %s", error)
            return None
        return tested

    def _repairer(self, tested: Tested) -> Repairer | None:
        if claims := read_claims(self._files.claims()):
            return Capped(ClaimRepairer(self._checkout, claims, self._forge.deadline))
        if self._forge.settings.build_command:
            build = self._files.folder / "build"
            settings = self._forge.settings
            return Capped(
                OperatorRepairer(settings, self._mirror, tested.commit, self._checkout, build)
            )
        return None
