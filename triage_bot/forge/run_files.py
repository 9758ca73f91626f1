"""What a run left on GitHub: its jobs, artifacts and logs. Its author controls all of it."""

import logging
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import islice
from pathlib import Path

from github.Artifact import Artifact
from github.WorkflowJob import WorkflowJob
from github.WorkflowRun import WorkflowRun

from triage_bot.errors import TriageError
from triage_bot.forge import limits
from triage_bot.forge.client import Forge
from triage_bot.forge.downloads import DownloadFailed, Unusable, download_artifact, log_opening
from triage_bot.forge.runs import Run
from triage_bot.parsers.platforms import is_test_job, platform_of
from triage_bot.parsers.records import ReportError

_ACTION_ARTIFACT = "triage-bot"  # as action.yml names it
_MAX_LISTED = 300

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunFiles:
    forge: Forge
    run: Run
    folder: Path  # for downloads
    insist: bool = False  # raise DownloadFailed, rather than go on without the file
    skipped: list[TriageError] = field(default_factory=list)  # each names its source

    @cached_property
    def jobs(self) -> list[WorkflowJob]:
        """The latest attempt's test jobs, failed ones first."""
        listed = islice(self._remote.jobs(), _MAX_LISTED)
        jobs = [job for job in listed if job.conclusion != "skipped" and is_test_job(job.name)]
        return sorted(jobs, key=lambda job: job.conclusion == "success")

    def artifacts(self, prefix: str) -> list[Artifact]:
        return [a for a in self._uploads if a.name.startswith(prefix)][: limits.MAX_DOWNLOADS]

    def download(self, artifact: Artifact) -> Path:
        """It stays until the next download."""
        return download_artifact(self.forge, artifact, self.folder / "artifact.zip")

    def members(self, artifact: Artifact, prefix: str) -> list[bytes]:
        """The artifact's files whose names start so."""
        with self.skipping(artifact.name):
            return _read_members(self.download(artifact), prefix)
        return []

    def ci_triages(self) -> Iterator[bytes]:
        """The triage.json of each CI step that ran triage-bot."""
        for artifact in self.artifacts(_ACTION_ARTIFACT):
            yield from self.members(artifact, "triage.json")

    def checkout_log(self) -> bytes:
        """The opening of a job's log, which names the commit that was checked out."""
        for job in self.jobs[: limits.MAX_DOWNLOADS]:
            with self.skipping(f"the log of {job.name}"):
                return log_opening(self.forge, job)
        return b""

    @contextmanager
    def skipping(self, source: str) -> Iterator[None]:
        """Leaves the block if the source cannot be used."""
        try:
            yield
        except (DownloadFailed, Unusable, ReportError) as error:
            kind = DownloadFailed if isinstance(error, DownloadFailed) else Unusable
            named = kind(f"{source}: {error}")
            if self.insist and kind is DownloadFailed:
                raise named from None
            self.skipped.append(named)
            log.warning("not using %s", named)

    @cached_property
    def _remote(self) -> WorkflowRun:
        return self.forge.repository.get_workflow_run(self.run.id)

    @cached_property
    def _uploads(self) -> list[Artifact]:
        listed = sorted(islice(self._remote.get_artifacts(), _MAX_LISTED), key=lambda a: a.id)
        newest = {artifact.name: artifact for artifact in listed}
        # Artifacts do not say which attempt made them, so drop those older than their job.
        return [a for a in newest.values() if a.created_at >= self._started(platform_of(a.name))]

    def _started(self, platform: str | None) -> datetime:
        starts = (job.started_at for job in self.jobs if platform_of(job.name) == platform)
        return min(starts, default=self.run.created_at)


def _read_members(path: Path, prefix: str) -> list[bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [each for each in archive.infolist() if each.filename.startswith(prefix)]
            if sum(member.file_size for member in members) > limits.MAX_JSON_BYTES:
                raise Unusable(f"its {prefix} is larger than {limits.MAX_JSON_BYTES:,} bytes")
            return [_read_member(archive, member) for member in members]
    except (EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
        raise Unusable(f"its {prefix} cannot be read") from None


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # Only deflate is inflated a piece at a time, whatever size the member claims.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unusable("a file in it is not deflated")
    with archive.open(member) as file:
        return file.read(member.file_size)
