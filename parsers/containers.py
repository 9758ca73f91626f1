"""Compressed files, archives and mail: each is recognised by its first bytes, and holds files."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, TYPE_CHECKING, NamedTuple, cast

from . import limits
from .limits import over_limit
from .records import ReportError, Unreadable

if TYPE_CHECKING:
    from email.message import Message
    from zipfile import ZipFile, ZipInfo

    from _typeshed import WriteableBuffer

HEAD_BYTES = 1 << 16  # a mail's headers can be this long

_NOT_READ = {
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    b"7z\xbc\xaf\x27\x1c": "7-Zip",
    b"Rar!\x1a\x07": "RAR",
    b"LZIP\x01": "lzip",
    b"\x89LZO": "lzop",
    b"\x1f\x9d": "compress (.Z)",
}
_BZIP2 = re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)")
# `From dev@example.org Sat Jan  3 01:05:34 2026`, and then a header
_MBOX = re.compile(rb"From [^\n]{1,200} \d{4}\r?\n[\w-]{1,99}:")
# `Subject: results`, with its continuation lines
_HEADERS = re.compile(rb"(?:\xef\xbb\xbf)?((?>(?:[\w-]{1,99}+:.*+\n(?>(?:[ \t].*+\n)*))+))")
_PADDING = re.compile(rb"(=|^Content-Transfer-Encoding: *+[\w-]++)[ \t]++(?=\r?$)", re.I | re.M)
_MIME = re.compile(rb"^(?:MIME-Version|Content-Type|Content-Transfer-Encoding):", re.I | re.M)


class Member(NamedTuple):
    """Read its stream before asking for the next member."""

    name: str
    stream: IO[bytes]
    unpacked: bool = True  # False where it takes as much room in the container


def decompressed(head: bytes, source: IO[bytes]) -> IO[bytes] | None:
    """The content of a compressed file that starts with these bytes; None for anything else."""
    for magic, name in _NOT_READ.items():
        if head.startswith(magic):
            raise Unreadable(f"it is packed with {name}, which is not read; unpack it first")
    if head.startswith(b"\x1f\x8b"):
        import gzip

        return cast(IO[bytes], gzip.GzipFile(fileobj=source))
    if _BZIP2.match(head):
        import bz2

        return bz2.BZ2File(source)
    if head.startswith((b"\xfd7zXZ\0", b"\x5d\0\0")):  # xz, and lzma before it
        return io.BufferedReader(_Xz(source))
    return None


def members(head: bytes, source: IO[bytes]) -> Iterator[Member] | None:
    """The files of an archive or a mail that starts with these bytes; None for anything else."""
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _checked(_zip(source))
    if head[257:263] in (b"ustar\0", b"ustar "):
        return _checked(_tar(source))
    if _MBOX.match(head):
        return _checked(_mbox(source))
    # A mail with no MIME header is plain text, and is read as that.
    headers = _HEADERS.match(head.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
    return _checked(_mail(source)) if headers and _MIME.search(headers[1]) else None


def _checked(files: Iterator[Member]) -> Iterator[Member]:
    """A bad name or header, an unknown zip method, and headers or parts nested without end."""
    try:
        yield from files
    except (ValueError, NotImplementedError, RecursionError) as error:
        raise damaged(error) from None


def damaged(error: Exception, file: str | None = None) -> ReportError:
    return ReportError(f"the archive is cut off or damaged ({error})", file)


def is_damage(error: Exception) -> bool:
    """Whether the standard library says with this error that a container is cut or damaged."""
    import lzma
    import tarfile
    import zipfile
    import zlib

    if isinstance(error, OSError):
        return error.errno is None  # gzip's and bz2's, not the disk's
    damage = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
    return isinstance(error, damage)


class _Xz(io.RawIOBase):
    """lzma.LZMAFile has no limit on memory, and a file of a few bytes can ask for gigabytes."""

    def __init__(self, source: IO[bytes], header: bytes = b"") -> None:
        import lzma

        self._source = source
        self._start = partial(lzma.LZMADecompressor, memlimit=limits.MAX_XZ_MEMORY)
        self._stream = self._start()
        self._stream.decompress(header)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view, data = memoryview(buffer), b""
        while not data:
            packed = b""
            if self._stream.eof:  # another stream may follow, as after `cat a.xz b.xz`
                packed = (self._stream.unused_data + self._source.read(HEAD_BYTES)).lstrip(b"\0")
                if not packed:
                    return 0
                self._stream = self._start()
            elif self._stream.needs_input and not (packed := self._source.read(HEAD_BYTES)):
                raise EOFError("it ends before its end marker")
            data = self._stream.decompress(packed, len(view))
        view[: len(data)] = data
        return len(data)


def _zip(source: IO[bytes]) -> Iterator[Member]:
    import zipfile

    with _on_disk(source) as path, zipfile.ZipFile(path) as archive:
        files = [member for member in archive.infolist() if not member.is_dir()]
        limits.check_members(len(files))
        if sum(member.file_size for member in files) > limits.MAX_UNPACKED_BYTES:
            raise over_limit("its unpacked size", limits.MAX_UNPACKED_BYTES)
        for member in files:
            if member.flag_bits & 1:
                raise ReportError("the archive is encrypted")
            if member.filename.startswith("/") or ".." in re.split(r"[/\\]", member.filename):
                raise ReportError(f"the member {member.filename!r} escapes the archive's folder")
            with _open_in_zip(archive, member) as stream:
                yield Member(member.filename, stream)


def _open_in_zip(archive: "ZipFile", member: "ZipInfo") -> IO[bytes]:
    """zipfile unpacks bz2 and lzma with no limit on a step's size: a kilobyte can make gigabytes.

    So such a member is taken out as it is stored, and unpacked like a file of its own.
    """
    import bz2
    import copy
    import zipfile

    if member.compress_type not in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
        return archive.open(member)
    stored = copy.copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC  # it is that of the unpacked bytes
    packed = archive.open(stored)
    if member.compress_type == zipfile.ZIP_BZIP2:
        return bz2.BZ2File(packed)
    # A zip has 4 bytes before lzma's 5 of settings. An .lzma file has the size after them.
    has_end_marker = member.flag_bits & 2
    size = b"\xff" * 8 if has_end_marker else member.file_size.to_bytes(8, "little")
    return io.BufferedReader(_Xz(packed, header=packed.read(9)[4:] + size))


def _tar(source: IO[bytes]) -> Iterator[Member]:
    import tarfile

    with tarfile.open(fileobj=source, mode="r|") as archive:
        for count, member in enumerate(archive, 1):
            limits.check_members(count)
            if member.isfile() and (stream := archive.extractfile(member)):
                yield Member(member.name, stream, unpacked=member.issparse())
    # A compressed file's checksum is at its end, after the tar's.
    while source.read(HEAD_BYTES):
        pass


def _mbox(source: IO[bytes]) -> Iterator[Member]:
    import mailbox
    from contextlib import closing

    with (
        _on_disk(io.BytesIO(_whole_mail(source))) as path,
        closing(mailbox.mbox(path, create=False)) as box,
    ):
        limits.check_members(len(box))
        for number, message in enumerate(box, 1):
            yield from _parts(message, f"message {number}")


def _mail(source: IO[bytes]) -> Iterator[Member]:
    import email

    yield from _parts(email.message_from_bytes(_whole_mail(source)), "message")


def _whole_mail(source: IO[bytes]) -> bytes:
    """The `email` package does not stream."""
    data = source.read(limits.MAX_MAIL_BYTES + 1)
    if len(data) > limits.MAX_MAIL_BYTES:
        raise over_limit("the size of the mail", limits.MAX_MAIL_BYTES)
    data = data if b"\n" in data else data.replace(b"\r", b"\n")
    limits.check_members(data.count(b"\nContent-Type:"))
    # A mail server may pad lines with blanks, which would hide an encoding and its soft breaks.
    return _PADDING.sub(rb"\1", data.removeprefix(b"\xef\xbb\xbf"))


def _parts(message: "Message", name: str) -> Iterator[Member]:
    """The body and the attachments, decoded."""
    if message.is_multipart():
        parts = cast("list[Message]", message.get_payload())
        # Alternatives say the same, and the plainest comes first.
        for part in parts[: 1 if message.get_content_subtype() == "alternative" else None]:
            yield from _parts(part, name)
        return
    data = cast(bytes, message.get_payload(decode=True))
    if charset := message.get_content_charset():
        try:
            if codecs.lookup(charset).name in ("punycode", "idna"):  # they take quadratic time
                raise LookupError
            data = data.decode(charset, "replace").encode(errors="replace")
        except LookupError:
            raise ReportError(f"the mail has the unknown charset {charset!r}") from None
    if message.get_content_type() == "text/html":
        data = b"<html>" + data
    if message.get_param("format") == "flowed":  # a line that ends in a blank goes on (RFC 3676)
        gap = b"" if message.get_param("delsp") == "yes" else b" "
        data = re.sub(rb"(?<=\S) \r?\n", gap, re.sub(rb"(?m)^ ", b"", data))
    yield Member(message.get_filename() or name, io.BytesIO(data), unpacked=False)


@contextmanager
def _on_disk(source: IO[bytes]) -> Iterator[str]:
    """A copy that can seek, as a pipe cannot. A zip's index is at its end."""
    import shutil
    import tempfile
    from pathlib import Path

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "copy")
        with path.open("wb") as copy:
            shutil.copyfileobj(source, copy)
        yield str(path)
