"""Streams artifacts and job logs to disk under size caps. PyGithub would buffer them whole."""

import hashlib
import time
import zipfile
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path, PureWindowsPath

import requests
import urllib3
from github import GithubException
from github.Artifact import Artifact
from github.WorkflowJob import WorkflowJob

from triage_bot.errors import TriageError
from triage_bot.forge import limits
from triage_bot.forge.client import Forge, Unavailable, is_rate_limit
from triage_bot.parsers.limits import MAX_MEMBERS, MAX_UNPACKED_BYTES

_CHUNK_BYTES = 1 << 20
_DIRECTORY_ENTRY = b"PK\x01\x02"


class Unusable(TriageError):
    """A file that is gone for good, past a limit, or not what its name says."""


class DownloadFailed(Unavailable):
    """One file did not arrive. It may the next time, and another source may serve meanwhile."""


def download_artifact(forge: Forge, artifact: Artifact, target: Path) -> Path:
    """Saves the zip. Nobody extracts it: its members are read in place."""
    if artifact.expired:
        raise Unusable("it has expired")
    _check_size(artifact.size_in_bytes)
    _save(_stream(forge, artifact.archive_download_url), target)
    with target.open("rb") as saved:
        digest = f"sha256:{hashlib.file_digest(saved, 'sha256').hexdigest()}"
    if artifact.digest and artifact.digest != digest:
        raise DownloadFailed("it does not match its digest")
    _check_archive(target)
    return target


def download_log(forge: Forge, job: WorkflowJob, target: Path) -> Path:
    _save(_stream(forge, f"{job.url}/logs"), target)
    return target


def log_opening(forge: Forge, job: WorkflowJob) -> bytes:
    """A log's first megabyte, which holds the checkout step."""
    opening = b""
    for chunk in _stream(forge, f"{job.url}/logs"):
        opening += chunk
        if len(opening) >= _CHUNK_BYTES:
            break
    return opening


def _stream(forge: Forge, url: str) -> Iterator[bytes]:
    try:
        headers, _ = forge.github.requester.requestJsonAndCheck("GET", url)
    except GithubException as error:
        if is_rate_limit(error):
            raise
        kind = Unusable if error.status == HTTPStatus.GONE else DownloadFailed
        raise kind(f"GitHub answered {error.status}") from None
    # The link is signed, and its host refuses a request that carries our token.
    try:
        with requests.get(headers["location"], stream=True, timeout=limits.STALL_SECONDS) as answer:
            if not answer.ok:
                raise DownloadFailed(f"GitHub's storage answered {answer.status_code}")
            if answer.headers.get("Content-Type", "").startswith("text/html"):
                raise DownloadFailed("GitHub's storage answered with a web page")
            # read1 gives what has arrived. iter_content would wait until it had a whole chunk.
            chunks = iter(lambda: answer.raw.read1(_CHUNK_BYTES, decode_content=True), b"")
            yield from _timed(chunks, forge.deadline)
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        # Not the error's own text, which can hold the signed link.
        raise DownloadFailed(f"it broke off ({type(error).__name__})") from None


def _timed(chunks: Iterator[bytes], deadline: float) -> Iterator[bytes]:
    since, received = time.monotonic(), 0
    # Half of the time that is left, so that the next source has some too.
    deadline = (since + deadline) / 2
    for chunk in chunks:
        now = time.monotonic()
        if now > deadline:
            raise DownloadFailed("it ran past its share of the job's time budget")
        received += len(chunk)
        if now - since > limits.STALL_SECONDS:
            if received < (now - since) * limits.MIN_BYTES_PER_SECOND:
                raise DownloadFailed(f"it slowed to {received / (now - since):,.0f} bytes a second")
            since, received = now, 0
        yield chunk


def _save(chunks: Iterator[bytes], target: Path) -> None:
    with target.open("wb") as file:
        for chunk in chunks:
            _check_size(file.tell() + len(chunk))
            file.write(chunk)


def _check_size(size: int) -> None:
    if size > limits.MAX_DOWNLOAD_BYTES:
        raise Unusable(f"it is larger than {limits.MAX_DOWNLOAD_BYTES:,} bytes")


def _check_archive(path: Path) -> None:
    # zipfile builds an object for every member on opening, so count them first.
    with path.open("rb") as file:
        chunks = iter(lambda: file.read(_CHUNK_BYTES), b"")
        if sum(chunk.count(_DIRECTORY_ENTRY) for chunk in chunks) > MAX_MEMBERS:
            raise Unusable(f"it holds more than {MAX_MEMBERS:,} files")
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise Unusable("it is not a whole zip file") from None
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise Unusable(f"it unpacks to more than {MAX_UNPACKED_BYTES:,} bytes")
    for member in members:
        name = PureWindowsPath(member.filename)  # knows both separators, and drives
        if name.anchor or ".." in name.parts:
            raise Unusable("a file in it escapes its folder")
