"""Files, folders, archives and standard input, each recognised by its content."""

import io
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING

import regex

from . import containers, limits
from .colour import strip_colour
from .limits import over_limit
from .platforms import platform_named
from .records import NoResults, Observer, Report, ReportError, Unreadable
from .xunit import read_xunit

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_CHUNK = 1 << 18
_MAX_WARNINGS = 10  # for one folder or archive
# Where XML or JSON starts, perhaps after the opening of a Markdown fence.
_XML = regex.compile(r"\s*+(?:```\w*+\s*+)?\K<(?:\?xml|testsuite|!DOCTYPE test)")
_JSON = regex.compile(r'\s*+(?:```\w*+\s*+)?\K\{\s*+"')


def read_reports(sources: Sequence[str | Path], observer: Observer | None = None) -> list[Report]:
    """Reads paths, or standard input for `-`. Each must hold test results."""
    reports = []
    for source in sources:
        path = Path(source)
        if source == "-":
            reports += read_stream(sys.stdin.buffer, "standard input", observer)
        elif path.is_dir():
            files = sorted(file for file in path.rglob("*") if file.is_file())
            with _naming(str(path)):
                limits.check_members(len(files))
                found = _read_members(partial(_read_file, file, observer) for file in files)
            reports += _with_platform(found, path.resolve().name)
        else:
            reports += _read_file(path, observer)
    return reports


def read_stream(stream: IO[bytes], name: str, observer: Observer | None = None) -> list[Report]:
    """Reads one report or archive. `name` opens each error, and may name the platform."""
    return _Input(observer).read(stream, name)


def _read_file(path: Path, observer: Observer | None) -> list[Report]:
    with _naming(str(path)):
        if path.stat().st_size > limits.MAX_FILE_BYTES:
            raise over_limit("its size", limits.MAX_FILE_BYTES)
        with path.open("rb") as stream:
            return read_stream(stream, str(path), observer)


def _read_members(readers: Iterable[Callable[[], list[Report]]]) -> list[Report]:
    """The reports of a folder or an archive. Files without results are passed over.

    So is a file that may hold results and cannot be read, but with a warning.
    """
    reports = []
    passed_over = []
    for read in readers:
        try:
            reports += read()
        except NoResults as error:
            passed_over.append(error)
    unreadable = [error for error in passed_over if isinstance(error, Unreadable)]
    if not reports:
        nothing = NoResults(f"none of its {len(passed_over)} files holds test results")
        raise unreadable[0] if unreadable else nothing
    for each in unreadable[:_MAX_WARNINGS]:
        import logging

        logging.getLogger(__name__).warning("Passed over %r: %s", each.file, each.args[0])
    return reports


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Gives any error in reading the name of the innermost file."""
    try:
        yield
    except ReportError as error:
        error.file = error.file or name
        raise
    except Exception as error:
        if containers.is_damage(error):
            raise containers.damaged(error, name) from None
        if isinstance(error, OSError):
            raise ReportError(str(error.strerror), name) from None
        raise


class _Metered(io.RawIOBase):
    """Tells how many bytes pass through."""

    def __init__(self, stream: IO[bytes], tell: Callable[[int], None]) -> None:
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
        self._packed = self._unpacked = self._members = 0

    def read(self, stream: IO[bytes], name: str) -> list[Report]:
        return self._read(_Metered(stream, self._count_packed), name, depth=0)

    def _read(self, raw: _Metered, name: str, depth: int) -> list[Report]:
        with _naming(name):
            source = io.BufferedReader(raw, _CHUNK)
            head = source.peek(1)[: containers.HEAD_BYTES]
            if depth > limits.MAX_ARCHIVE_DEPTH:
                raise over_limit("the nesting of archives", limits.MAX_ARCHIVE_DEPTH)
            if content := containers.decompressed(head, source):
                reports = self._read(_Metered(content, self._count_unpacked), name, depth + 1)
            elif members := containers.members(head, source):
                reports = _read_members(
                    partial(self._read_member, member, name, depth + 1) for member in members
                )
            elif head.startswith((b"\xff\xfe", b"\xfe\xff")):
                raise Unreadable("it is UTF-16; save it as UTF-8")
            else:
                reports = self._read_text(source)
        return _with_platform(reports, "/".join(Path(name).parts[-2:]))

    def _read_member(self, member: containers.Member, archive: str, depth: int) -> list[Report]:
        self._members += 1
        limits.check_members(self._members)
        meter = self._count_unpacked if member.unpacked else lambda size: None
        return self._read(_Metered(member.stream, meter), f"{archive}/{member.name}", depth)

    def _count_packed(self, size: int) -> None:
        self._packed += size
        if self._packed > limits.MAX_FILE_BYTES:
            raise over_limit("its size", limits.MAX_FILE_BYTES)

    def _count_unpacked(self, size: int) -> None:
        self._unpacked += size
        if self._unpacked > limits.MAX_UNPACKED_BYTES:
            raise over_limit("its unpacked size", limits.MAX_UNPACKED_BYTES)
        if self._unpacked > max(limits.RATIO_FLOOR, self._packed * limits.MAX_RATIO):
            raise over_limit("its unpacked size", limits.MAX_RATIO, " times its packed size")

    def _read_text(self, source: IO[bytes]) -> list[Report]:
        text = io.TextIOWrapper(source, encoding="utf-8-sig", errors="replace")
        head, chunks = _peek(iter(partial(text.read, _CHUNK), ""))
        if len(head) < _CHUNK and not head.strip():
            raise NoResults("it is empty")
        # Unwrapping costs more than parsing, so XML and JSON that start clean skip it.
        # Each reader is imported only when it is needed: that is a tenth of a replay's time.
        if (_XML.match(head) or _JSON.match(head)) and "^M" not in head[:60]:
            chunks = (strip_colour(chunk) if "\x1b" in chunk else chunk for chunk in chunks)
        else:
            from .unwrap import unwrap

            chunks = unwrap(chunks)
        head, chunks = _peek(chunks)
        if start := _XML.match(head):
            next(chunks)
            return [read_xunit(chain([head[start.start() :]], chunks), self._observer)]
        if start := _JSON.match(head):
            from .lit_json import read_lit_json

            next(chunks)
            return [read_lit_json(chain([head[start.start() :]], chunks), self._observer)]
        from .console import read_console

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
