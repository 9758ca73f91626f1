"""The shared libraries that a program loads, read from its ELF headers: `ldd` would run it."""

import os
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import regex

_MAGIC = b"\x7fELF\x02\x01"  # 64 bits, little endian
_PT_LOAD, _PT_DYNAMIC, _PT_INTERP = 1, 2, 3
_DT_NEEDED, _DT_STRTAB, _DT_RPATH, _DT_RUNPATH = 1, 5, 15, 29
_MAX_STRING = 4096
# The folder of `/opt/z3/lib/libz3.so.4` in the loader's cache; the system's are mounted anyway.
_CACHED_FOLDER = regex.compile(rb"\0(/(?!usr/|lib)[^\0]{1,500})/[^/\0]++(?=\0)")


def libraries(programs: Iterable[Path]) -> set[Path]:
    """Those that the loader finds through an RPATH, LD_LIBRARY_PATH or its cache."""
    everywhere = [*filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")), *_cached()]
    found: set[Path] = set()
    seen: set[Path] = set()
    waiting = [(program, everywhere) for program in programs]
    while waiting:
        file, inherited = waiting.pop()
        if (file := Path(os.path.realpath(file))) in seen:
            continue
        seen.add(file)
        names, folders = _dynamic_section(file)
        origin = str(file.parent)
        folders = [regex.sub(r"\$\{?ORIGIN\}?", lambda _: origin, each) for each in folders]  # noqa: B023
        folders += inherited
        for name in names:
            for library in (Path(folder, name) for folder in folders or ["/"]):
                if library not in found and library.is_absolute() and _is_elf(library):
                    found.add(library)
                    waiting.append((library, folders))
    return found


def _cached() -> set[str]:
    cache = Path("/etc/ld.so.cache")
    folders = _CACHED_FOLDER.findall(cache.read_bytes()) if cache.is_file() else ()
    return {os.fsdecode(folder) for folder in folders}


def _is_elf(file: Path) -> bool:
    """The build can be a pull request's, so it must not open just any file by naming it."""
    try:
        if not file.is_file():
            return False
        with file.open("rb") as stream:
            return stream.read(len(_MAGIC)) == _MAGIC
    except (OSError, ValueError):
        return False


def _dynamic_section(file: Path) -> tuple[list[str], list[str]]:
    """The names that it needs, and the folders that it says to search."""
    if not _is_elf(file):
        return [], []
    try:
        with file.open("rb") as stream:
            strings = list(_strings(stream))
    except (OSError, struct.error, KeyError, StopIteration, RuntimeError, ValueError):
        return [], []
    paths = (text for tag, text in strings if tag != _DT_NEEDED)
    return (
        [text for tag, text in strings if tag == _DT_NEEDED],
        [folder for path in paths for folder in path.split(":")],
    )


def _strings(stream: BinaryIO) -> Iterator[tuple[int, str]]:
    def read(offset: int, size: int) -> bytes:
        stream.seek(offset)
        return stream.read(min(size, 1 << 16))

    def string(offset: int) -> str:
        return os.fsdecode(read(offset, _MAX_STRING).partition(b"\0")[0])

    table, count = struct.unpack("<32xQ16xH", read(0, 58))
    # Each segment's kind, offset in the file, address, and size in the file.
    segments = list(struct.iter_unpack("<I4xQQ8xQ16x", read(table, count * 56)))
    for kind, offset, _, size in segments:
        if kind == _PT_INTERP:
            yield _DT_NEEDED, string(offset)
        elif kind == _PT_DYNAMIC:
            entries = list(struct.iter_unpack("<qQ", read(offset, size)))
            address = dict(entries)[_DT_STRTAB]
            start = next(
                at + address - base
                for kind, at, base, length in segments
                if kind == _PT_LOAD and base <= address < base + length
            )
            for tag, value in entries:
                if tag in (_DT_NEEDED, _DT_RPATH, _DT_RUNPATH):
                    yield tag, string(start + value)
