"""Files, folders, archives and standard input, each recognised by its content."""

import gzip
import io
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING

import regex

from . import limits
from .console import read_console
from .limits import over_limit
from .platforms import platform_named
from .records import NoResults, Observer, Report, ReportError
from .unwrap import strip_colour, unwrap
from .xunit import read_xunit

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_CHUNK = 1 << 18
_XML = regex.compile(r"\s*+(?:```\w*+\s*+)?\K<(?:\?xml|testsuite|!DOCTYPE test)")
_JSON = regex.compile(r'\s*+(?:```\w*+\s*+)?\K\{\s*+"')
_ARCHIVE_ERRORS = (
    EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, NotImplementedError,
    UnicodeDecodeError,  # of a member's name
)  # fmt: skip


def read_reports(sources: Sequence[str | Path], observer: Observer | None = None) -> list[Report]:
    """Reads paths, or standard input for `-`. Each must hold test results."""
    reports = []
    for source in sources:
        path = Path(source)
        if source == "-":
            reports += read_stream(sys.stdin.buffer, "standard input", observer)
        elif path.is_dir():
            files = sorted(file for file in path.rglob("*") if file.is_file())
            readers = [partial(_read_file, file, observer) for file in files]
            reports += _with_platform(_read_members(str(path), readers), path.resolve().name)
        else:
            reports += _read_file(path, observer)
    return reports


def read_stream(stream: IO[bytes], name: str, observer: Observer | None = None) -> list[Report]:
    """Reads one report or archive. `name` opens each error, and may name the platform."""
    return _Input(observer).read(stream, name, depth=0)


def _read_file(path: Path, observer: Observer | None) -> list[Report]:
    try:
        if path.stat().st_size > limits.MAX_FILE_BYTES:
            raise _Named(f"{path}: {over_limit('its size', limits.MAX_FILE_BYTES)}")
        with path.open("rb") as stream:
            return read_stream(stream, str(path), observer)
    except OSError as error:
        raise _Named(f"{path}: {error.strerror or error}") from None


def _read_members(name: str, readers: Sequence[Callable[[], list[Report]]]) -> list[Report]:
    if len(readers) > limits.MAX_MEMBERS:
        raise _Named(f"{name}: {over_limit('the number of files', limits.MAX_MEMBERS)}")
    reports = []
    for read in readers:
        try:
            reports += read()
        except NoResults:
            continue
    if not reports:
        raise _NamedNoResults(f"{name}: none of its {len(readers)} files holds test results")
    return reports


class _Named(ReportError):
    """Its message already names the file."""


class _NamedNoResults(_Named, NoResults):
    pass


class _Metered(io.RawIOBase):
    """Tells how many bytes pass through."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile, tell: Callable[[int], None]) -> None:
        self._stream = stream
        self._tell = tell

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        data = self._stream.read(len(view))
        self._tell(len(data))
        view[: len(data)] = data
        return len(data)


class _Input:
    """One input and the archives inside it, under one set of limits."""

    def __init__(self, observer: Observer | None) -> None:
        self._observer = observer
        self._packed = self._unpacked = 0

    def read(self, stream: IO[bytes] | gzip.GzipFile, name: str, depth: int) -> list[Report]:
        try:
            if depth > limits.MAX_ARCHIVE_DEPTH:
                raise over_limit("the nesting of archives", limits.MAX_ARCHIVE_DEPTH)
            meter = self._count_unpacked if depth else self._count_packed
            source = io.BufferedReader(_Metered(stream, meter), _CHUNK)
            magic = source.peek(4)[:4]
            if magic.startswith(b"\x1f\x8b"):
                reports = self.read(gzip.GzipFile(fileobj=source), name, depth + 1)
            elif magic in (b"PK\x03\x04", b"PK\x05\x06"):
                reports = self._read_zip(source, name, depth + 1)
            elif magic.startswith((b"\xff\xfe", b"\xfe\xff")):
                raise NoResults("it is UTF-16; save it as UTF-8")
            else:
                reports = self._read_text(source)
        except _Named:
            raise
        except NoResults as error:
            raise _NamedNoResults(f"{name}: {error}") from None
        except ReportError as error:
            raise _Named(f"{name}: {error}") from None
        except _ARCHIVE_ERRORS as error:
            raise _Named(f"{name}: the archive is cut off or damaged ({error})") from None
        return _with_platform(reports, "/".join(Path(name).parts[-2:]))

    def _count_packed(self, size: int) -> None:
        self._packed += size
        if self._packed > limits.MAX_FILE_BYTES:
            raise over_limit("its size", limits.MAX_FILE_BYTES)

    def _count_unpacked(self, size: int) -> None:
        self._unpacked += size
        self._check_unpacked(self._unpacked)

    def _check_unpacked(self, size: int) -> None:
        if size > limits.MAX_UNPACKED_BYTES:
            raise over_limit("its unpacked size", limits.MAX_UNPACKED_BYTES)
        if size > max(limits.RATIO_FLOOR, self._packed * limits.MAX_RATIO):
            raise over_limit("its unpacked size", limits.MAX_RATIO, " times its packed size")

    def _read_zip(self, source: IO[bytes], name: str, depth: int) -> list[Report]:
        import shutil
        import tempfile

        def read_member(member: zipfile.ZipInfo) -> list[Report]:
            if member.flag_bits & 1:
                raise ReportError("the archive is encrypted")
            if member.filename.startswith("/") or ".." in regex.split(r"[/\\]", member.filename):
                raise ReportError(f"the member {member.filename!r} escapes the archive's folder")
            with archive.open(member) as stream:
                return self.read(stream, f"{name}/{member.filename}", depth)

        # A zip's index is at its end, and a pipe cannot seek.
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(source, copy)
            with zipfile.ZipFile(copy) as archive:
                members = [member for member in archive.infolist() if not member.is_dir()]
                self._check_unpacked(self._unpacked + sum(m.file_size for m in members))
                return _read_members(name, [partial(read_member, member) for member in members])

    def _read_text(self, source: IO[bytes]) -> list[Report]:
        text = io.TextIOWrapper(source, encoding="utf-8-sig", errors="replace")
        head, chunks = _peek(iter(partial(text.read, _CHUNK), ""))
        if len(head) < _CHUNK and not head.strip():
            raise NoResults("it is empty")
        # Unwrapping costs more than parsing, so XML and JSON that start clean skip it.
        if (_XML.match(head) or _JSON.match(head)) and "^M" not in head[:60]:
            chunks = (strip_colour(chunk) if "\x1b" in chunk else chunk for chunk in chunks)
        else:
            chunks = unwrap(chunks)
        head, chunks = _peek(chunks)
        if start := _XML.match(head):
            next(chunks)
            return [read_xunit(chain([head[start.start() :]], chunks), self._observer)]
        if start := _JSON.match(head):
            from .lit_json import read_lit_json

            next(chunks)
            return [read_lit_json(chain([head[start.start() :]], chunks), self._observer)]
        reports = list(read_console(chunks, self._observer))
        if not reports:
            raise NoResults("it holds no lit, xunit, premerge, ninja or FileCheck results")
        return reports


def _peek(chunks: Iterable[str]) -> tuple[str, Iterator[str]]:
    rest = iter(chunks)
    head = next(rest, "")
    return head, chain([head], rest)


def _with_platform(reports: list[Report], name: str) -> list[Report]:
    """Premerge's artifacts name the platform, and the files in them do not."""
    platform = platform_named(name)
    return [replace(report, platform=report.platform or platform) for report in reports]
