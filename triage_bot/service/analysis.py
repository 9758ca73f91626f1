"""Takes one run through the pipeline and into history."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace

from triage_bot.forge.client import Unavailable
from triage_bot.forge.clone import Clone, Conflict, Logged, Tested, target_of
from triage_bot.forge.downloads import DownloadFailed
from triage_bot.forge.mirror import Mirror
from triage_bot.forge.results import Results, read_results
from triage_bot.forge.run_files import RunFiles
from triage_bot.forge.runs import Pull, commit_time
from triage_bot.git.command import GitError
from triage_bot.history.blame import blame_run
from triage_bot.history.record import Collector, record_run
from triage_bot.pipeline import diagnose, resolve
from triage_bot.records.triage import Compiler, FixState, Gap, Triage
from triage_bot.repair.case import Options, Repairer
from triage_bot.repair.ci_fixes import CiRepairer, read_ci_fixes
from triage_bot.service.job import Analysed, Lack
from triage_bot.service.operator import OperatorRepairer
from triage_bot.service.patch_limit import capped
from triage_bot.service.stored import run_id_of
from triage_bot.storage import records
from triage_bot.storage.database import Engine
from triage_bot.store import Store

log = logging.getLogger(__name__)


class Analysis:
    def __init__(self, engine: Engine, files: RunFiles, *, retry: bool) -> None:
        self._engine = engine
        self._files = files
        self._retry = retry
        self._forge, self._run = forge, run = files.forge, files.run
        self._record = records.Run(
            id=run_id_of(forge.name, run),
            commit=run.head_sha,
            at=run.finished_at,
            repository=forge.name,
            branch=run.branch,
            url=run.url,
        )
        mirror = forge.settings.data_dir / "mirrors" / f"{forge.name}.git"
        self._mirror = Mirror(mirror, forge.remote, forge.deadline)
        self._clone = Clone(files.folder / "clone.git", forge.remote, forge.deadline)
        self._checkout = files.folder / "llvm-project"
        self._git_error: GitError | Conflict | None = None

    def of_branch(self) -> Analysed:
        seen = Collector()
        results = read_results(self._files, None, seen)
        if results.reports:
            record = replace(self._record, base_time=commit_time(self._forge, self._run.head_sha))
            triage = results.qualify(resolve(diagnose(results.reports)))
            record_run(self._engine, record, triage, seen, results.reports)
        return self._analysed(results)

    def of_pull(self, pull: Pull) -> Analysed:
        """Fixes need the tested commit; a diagnosis does not."""
        seen = Collector()
        results = read_results(self._files, pull.number, seen)
        if not results.reports and not self._run.green:
            return self._analysed(replace(results, whole=False))
        record = replace(self._record, pr=pull.number, branch=pull.base_branch, author=pull.author)
        triage = diagnose(results.reports)
        # History needs the base of a run that passed too, to tell when a break began.
        tested = self._check_out(pull, triage) if results.reports else None
        merged = []
        if tested:
            touched = tuple(self._clone.changed(tested.base, tested.commit))
            merged = self._clone.changed(self._run.head_sha, tested.commit)
            record = replace(
                record, base_commit=tested.base, base_time=tested.base_time, touched=touched
            )
            triage = diagnose(results.reports, self._checkout)
        triage = resolve(
            results.qualify(triage),
            repairer=self._repairer(tested) if tested and triage.tests else None,
            history=blame_run(self._engine, record, triage.tests),
            touched=record.touched,
        )
        triage = capped(triage)
        if all(test.fix.state in (FixState.NOT_TRIED, FixState.ERROR) for test in triage.tests):
            triage = replace(triage, compiler=Compiler.NONE)  # so none is said to have checked
        record_run(self._engine, record, triage, seen, results.reports)
        fixed = {test.path for test in triage.tests if test.path and test.fix.diff}
        suggestable = sorted(fixed.intersection(record.touched).difference(merged))
        return replace(self._analysed(results, triage.gaps), suggestable=tuple(suggestable))

    def _analysed(self, results: Results, gaps: Sequence[Gap] = ()) -> Analysed:
        failed = [why for why in self._files.skipped if isinstance(why, DownloadFailed)]
        lacks = {
            Lack.COMMIT: self._git_error is not None,
            Lack.RESULTS: not results.whole,
            Lack.DOWNLOAD: bool(failed),
            Lack.ERROR: Gap.ERROR in gaps,
            Lack.TIME: time.monotonic() > self._forge.deadline,
        }
        troubles = [*failed, self._git_error] if isinstance(self._git_error, GitError) else failed
        return Analysed(
            self._record.id,
            lacks=next((lack for lack, holds in lacks.items() if holds), Lack.of(gaps)),
            trouble=str(troubles[0]) if troubles else None,
        )

    def _check_out(self, pull: Pull, triage: Triage) -> Tested | None:
        """Only the failing tests' files: all of LLVM's 170,000 are needed only to build."""
        paths = {test.path for test in triage.tests}
        paths |= {check.file for test in triage.tests for check in test.checks}
        logged = Logged.read(self._files.checkout_log())
        target = target_of(self._forge, pull)
        try:
            self._mirror.update(self._forge.repository.default_branch or target.trunk)
            self._clone.borrow(self._mirror.path)
            tested = self._clone.tested_commit(
                self._run.head_sha, target, logged, self._run.created_at
            )
            if triage.tests:
                self._clone.check_out(tested.commit, self._checkout, only=filter(None, paths))
            return tested
        except Conflict as error:
            self._git_error = error
        except GitError as error:
            if self._retry and self._clone.reaches_remote():
                self._mirror.empty_if_damaged()
            if self._files.insist:
                raise Unavailable(str(error)) from None
            self._git_error = error
        log.warning("going on without the tested commit: %s", self._git_error)
        return None

    def _repairer(self, tested: Tested) -> Repairer | None:
        options = Options(store=Store(self._forge.settings.cache_dir))
        if fixes := read_ci_fixes(self._files.ci_triages()):
            return CiRepairer(self._checkout, fixes, self._forge.deadline, options)
        if self._forge.settings.build_command:
            build = self._files.folder / "build"
            settings = self._forge.settings
            return OperatorRepairer(
                settings, self._clone, tested.commit, self._checkout, build, options
            )
        return None
