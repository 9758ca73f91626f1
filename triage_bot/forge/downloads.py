"""Streams artifacts and job logs to disk under size caps. PyGithub would buffer them whole."""

import hashlib
import time
import zipfile
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path, PureWindowsPath

import requests
from github import GithubException
from github.Artifact import Artifact
from github.WorkflowJob import WorkflowJob

from triage_bot.errors import TriageError
from triage_bot.forge import limits
from triage_bot.forge.client import Forge, Unavailable, is_refusal
from triage_bot.parsers.limits import MAX_MEMBERS, MAX_UNPACKED_BYTES

_CHUNK_BYTES = 1 << 20
_STALL_SECONDS = 30
_DIRECTORY_ENTRY = b"PK\x01\x02"


class Unusable(TriageError):
    """A download that is gone, damaged or refused. Another source may still serve."""


def download_artifact(forge: Forge, artifact: Artifact, target: Path) -> Path:
    """Saves the zip. Nobody extracts it: its members are read in place."""
    if artifact.expired:
        raise Unusable("it has expired")
    _check_size(artifact.size_in_bytes)
    _save(_stream(forge, artifact.archive_download_url), target)
    with target.open("rb") as saved:
        digest = f"sha256:{hashlib.file_digest(saved, 'sha256').hexdigest()}"
    if artifact.digest and artifact.digest != digest:
        raise Unusable("it does not match its digest")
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
        if is_refusal(error):
            raise Unusable(f"GitHub answered {error.status}") from None
        raise
    # The link is signed, and its host refuses a request that carries our token.
    with requests.get(headers["location"], stream=True, timeout=_STALL_SECONDS) as response:
        answer = f"GitHub's storage answered {response.status_code}"
        if response.status_code >= HTTPStatus.TOO_MANY_REQUESTS:
            raise Unavailable(answer)
        if not response.ok:
            raise Unusable(answer)
        for chunk in response.iter_content(_CHUNK_BYTES):
            if time.monotonic() > forge.deadline:
                raise Unusable("the job's time budget ran out")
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
