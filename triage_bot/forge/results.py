"""A run's test results, platform by platform, and which failures premerge itself excuses."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from github.WorkflowJob import WorkflowJob

from triage_bot.forge import advisor, limits
from triage_bot.forge.client import ACTIONS_BOT
from triage_bot.forge.comments import find_comments
from triage_bot.forge.downloads import download_log
from triage_bot.forge.run_files import RunFiles
from triage_bot.parsers.inputs import read_reports
from triage_bot.parsers.platforms import platform_of
from triage_bot.parsers.records import Observer, Report, name_key
from triage_bot.records.triage import Triage

RESULTS_ARTIFACT = "Premerge Artifacts"
ADVISOR_ARTIFACT = "workflow-args"

_ByPlatform = defaultdict[str | None, list[Report]]


@dataclass(frozen=True)
class Results:
    reports: tuple[Report, ...]
    whole: bool  # whether they say, for each failed job, what failed in it

    def qualify(self, triage: Triage) -> Triage:
        """Says that more may have failed, if it may."""
        return triage if self.whole else replace(triage, truncated=True)


def read_results(files: RunFiles, pull: int | None, observer: Observer | None = None) -> Results:
    """For each job: from its artifact, else its log, else the comment that premerge makes of it."""
    uploaded = read_uploaded(files, observer)
    advice = read_advice(files) if not files.run.green else _ByPlatform(list)
    others: _ByPlatform = defaultdict(list)
    whole = True
    for job in files.jobs[: limits.MAX_DOWNLOADS]:
        platform, failed = platform_of(job.name), job.conclusion != "success"
        reports = uploaded[platform]
        if show_failure(reports) or (reports and not failed):
            continue
        found = _read_log(files, job, observer)
        if failed and not show_failure(found):
            found = advice[platform] or _read_comment(files, job, pull) or found
            whole &= show_failure(found)
        if show_failure(found) or not reports:
            del uploaded[platform]  # or its passes would count twice
            others[platform] += found
    for platform, reports in others.items():
        uploaded[platform] += reports
    return Results(_excused(uploaded, advice, files), whole)


def read_uploaded(files: RunFiles, observer: Observer | None = None) -> _ByPlatform:
    uploaded: _ByPlatform = defaultdict(list)
    for artifact in files.artifacts(RESULTS_ARTIFACT):
        with files.skipping(artifact.name):
            reports = read_reports([files.download(artifact)], observer)
            uploaded[platform_of(artifact.name)] += _with_platform(artifact.name, reports)
    return uploaded


def read_advice(files: RunFiles) -> _ByPlatform:
    """The advisor's comments, which are not on the pull request until some time after the run."""
    advice: _ByPlatform = defaultdict(list)
    for artifact in files.artifacts(ADVISOR_ARTIFACT):
        for text in files.members(artifact, "comments"):
            with files.skipping(artifact.name):
                for report in advisor.read_comments_file(text):
                    advice[report.platform].append(report)
    return advice


def show_failure(reports: Iterable[Report]) -> bool:
    return any(report.results or report.build_errors or report.totals.failed for report in reports)


def _excused(found: _ByPlatform, advice: _ByPlatform, files: RunFiles) -> tuple[Report, ...]:
    """A job passes in spite of failures only if the advisor has explained every one."""
    passed = {platform for platform in found if _passed(files, platform)}
    # Our records cannot excuse a build error, so one that is main's is left out.
    broken = {error.target for each in passed for r in found[each] for error in r.build_errors}
    excused = []
    for platform, reports in found.items():
        marked = advisor.already_failing(advice[platform])
        for report in reports:
            results = tuple(
                replace(result, already_failing=True)
                if platform in passed or name_key(result.name) in marked
                else result
                for result in report.results
            )
            errors = tuple(error for error in report.build_errors if error.target not in broken)
            excused.append(replace(report, results=results, build_errors=errors))
    return tuple(excused)


def _passed(files: RunFiles, platform: str | None) -> bool:
    if files.run.green:
        return True
    # A job whose name gives no platform could be the one that ran these tests.
    jobs = [job for job in files.jobs if platform_of(job.name) in (platform, None)]
    named = platform and any(platform_of(job.name) for job in jobs)
    return bool(named) and all(job.conclusion == "success" for job in jobs)


def _read_log(files: RunFiles, job: WorkflowJob, observer: Observer | None) -> list[Report]:
    with files.skipping(f"the log of {job.name}"):
        path = download_log(files.forge, job, files.folder / "job.log")
        return _with_platform(job.name, read_reports([path], observer))
    return []


def _read_comment(files: RunFiles, job: WorkflowJob, pull: int | None) -> list[Report]:
    if pull is None:
        return []
    # It names no commit and is posted after the run ends, so an older one is another run's.
    marker = advisor.PREMERGE_MARKER
    for comment in find_comments(files.forge, pull, ACTIONS_BOT, marker, since=job.completed_at):
        if advisor.platform_of_comment(comment.body) == platform_of(job.name):
            with files.skipping("premerge's comment"):
                return advisor.read_comment(comment.body)
    return []


def _with_platform(name: str, reports: Sequence[Report]) -> list[Report]:
    return [replace(report, platform=platform_of(name) or report.platform) for report in reports]
