"""A run's test results: from its artifacts, else its job logs, else premerge's comment."""

import io
import logging
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from github.Artifact import Artifact
from github.WorkflowJob import WorkflowJob
from github.WorkflowRun import WorkflowRun

from triage_bot.forge import limits
from triage_bot.forge.client import ACTIONS_BOT, Forge
from triage_bot.forge.comments import PREMERGE_MARKER, StickyComment
from triage_bot.forge.downloads import Unusable, download_artifact, download_log, log_opening
from triage_bot.forge.runs import Run
from triage_bot.model import Triage
from triage_bot.parsers.inputs import read_reports, read_stream
from triage_bot.parsers.records import Observer, Report, ReportError

_RESULTS_ARTIFACT = "Premerge Artifacts"
_CLAIMS_ARTIFACT = "triage-bot"  # as action.yml names it
_MAX_LISTED = 300
_PLATFORMS = {
    "windows": "Windows",
    "macos": "macOS",
    "aarch64": "Linux AArch64",
    "arm64": "Linux AArch64",
    "linux": "Linux x64",
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Results:
    reports: tuple[Report, ...]
    whole: bool  # whether they say, for each failed job, what failed in it

    def qualify(self, triage: Triage) -> Triage:
        """Says that more may have failed, if it may."""
        return triage if self.whole else replace(triage, truncated=True)


@dataclass(frozen=True)
class RunFiles:
    """What a run left on GitHub. The pull request's author controls all of it."""

    forge: Forge
    run: Run
    folder: Path  # for downloads

    def results(self, pull: int | None, observer: Observer | None = None) -> Results:
        uploaded: dict[str | None, list[Report]] = {}
        for artifact in self._artifacts(_RESULTS_ARTIFACT):
            reports = self._read_artifact(artifact, observer)
            uploaded.setdefault(_platform(artifact.name), []).extend(reports)
        others: list[Report] = []
        whole = True
        for job in self._jobs[: limits.MAX_DOWNLOADS]:
            platform, failed = _platform(job.name), job.conclusion != "success"
            reports = uploaded.get(platform, [])
            if _show_failure(reports) or (reports and not failed):
                continue
            found = self._read_log(job, observer)
            if failed and not _show_failure(found):
                found = self._read_comment(job, pull) or found
                whole &= _show_failure(found)
            if _show_failure(found) or not reports:
                uploaded.pop(platform, None)  # or its passes would count twice
                others += found
        return Results((*(r for reports in uploaded.values() for r in reports), *others), whole)

    def claims(self) -> Iterator[bytes]:
        """The triage.json of each CI step that ran triage-bot."""
        for artifact in self._artifacts(_CLAIMS_ARTIFACT):
            with _skipping(artifact.name):
                yield _read_claims(self._download(artifact))

    def checkout_log(self) -> bytes:
        """The opening of a job's log, which names the commit that was checked out."""
        for job in self._jobs[: limits.MAX_DOWNLOADS]:
            with _skipping(f"the log of {job.name}"):
                return log_opening(self.forge, job)
        return b""

    @cached_property
    def _remote(self) -> WorkflowRun:
        return self.forge.repository.get_workflow_run(self.run.id)

    @cached_property
    def _jobs(self) -> list[WorkflowJob]:
        """The latest attempt's, failed ones first."""
        jobs = [j for j in islice(self._remote.jobs(), _MAX_LISTED) if j.conclusion != "skipped"]
        return sorted(jobs, key=lambda job: job.conclusion == "success")

    @cached_property
    def _uploads(self) -> list[Artifact]:
        """Artifacts do not say which attempt made them, so drop those older than their job."""
        started = {_platform(job.name): job.started_at for job in self._jobs}
        listed = sorted(islice(self._remote.get_artifacts(), _MAX_LISTED), key=lambda a: a.id)
        newest = {artifact.name: artifact for artifact in listed}
        return [
            artifact
            for artifact in newest.values()
            if artifact.created_at >= started.get(_platform(artifact.name), self.run.created_at)
        ]

    def _artifacts(self, prefix: str) -> list[Artifact]:
        return [a for a in self._uploads if a.name.startswith(prefix)][: limits.MAX_DOWNLOADS]

    def _download(self, artifact: Artifact) -> Path:
        return download_artifact(self.forge, artifact, self.folder / "artifact.zip")

    def _read_artifact(self, artifact: Artifact, observer: Observer | None) -> list[Report]:
        with _skipping(artifact.name):
            return _on(artifact.name, read_reports([self._download(artifact)], observer))
        return []

    def _read_log(self, job: WorkflowJob, observer: Observer | None) -> list[Report]:
        with _skipping(f"the log of {job.name}"):
            path = download_log(self.forge, job, self.folder / "job.log")
            return _on(job.name, read_reports([path], observer))
        return []

    def _read_comment(self, job: WorkflowJob, pull: int | None) -> list[Report]:
        if pull is None:
            return []
        # It names no commit and is posted after the run ends, so an older one is another run's.
        sticky = StickyComment(self.forge, pull, PREMERGE_MARKER, since=job.completed_at)
        for comment in sticky.find(ACTIONS_BOT):
            if _platform(comment.body.partition("-->")[0]) == _platform(job.name):
                with _skipping("premerge's comment"):
                    return _on(job.name, read_stream(io.BytesIO(comment.body.encode()), "comment"))
        return []


@contextmanager
def _skipping(source: str) -> Iterator[None]:
    try:
        yield
    except (Unusable, ReportError) as error:
        log.warning("not using %s: %s", source, error)


def _platform(name: str) -> str | None:
    """One spelling for a job, its artifacts and its comment. Premerge's plain `Linux` is x64."""
    name = name.lower()
    return next((platform for word, platform in _PLATFORMS.items() if word in name), None)


def _on(name: str, reports: Iterable[Report]) -> list[Report]:
    return [replace(report, platform=_platform(name) or report.platform) for report in reports]


def _show_failure(reports: Iterable[Report]) -> bool:
    return any(report.results or report.build_errors or report.totals.failed for report in reports)


def _read_claims(path: Path) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            member = archive.getinfo("triage.json")
            if member.file_size > limits.MAX_CLAIMS_BYTES:
                raise Unusable(f"its triage.json is larger than {limits.MAX_CLAIMS_BYTES:,} bytes")
            # Only deflate is inflated a piece at a time, whatever size the member claims.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise Unusable("its triage.json is not deflated")
            with archive.open(member) as file:
                return file.read(member.file_size)
    except (KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
        raise Unusable("it holds no readable triage.json") from None
