"""Whether a build is older than the compiler's sources, so that it tests yesterday's change."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from triage_bot.records.triage import FailingTest

_SOURCE_FOLDERS = ("lib", "include", "tools", "ELF", "COFF", "MachO", "wasm", "Common")
_SOURCE_SUFFIXES = (".cpp", ".h", ".td", ".def", ".inc", ".c")
# `build/bin/llc`, but none of the tools that only help a RUN line
_TOOL = re.compile(r"build/bin/(?!(?:FileCheck|not|count|split-file|llvm-lit)\b)([\w.+-]++)")


def newer_source(
    checkout: Path, build: Path, paths: Iterable[str], tests: Iterable[FailingTest]
) -> str | None:
    """The newest source of LLVM or of these paths' projects, if the tests' tools are older."""
    used = {build / "bin" / name for t in tests for name in _TOOL.findall(t.reproduce or "")}
    tools = used or {tool for tool in build.glob("bin/*") if tool.name != "llvm-lit"}
    libraries = (*build.glob("lib/*.so*"), *build.glob("lib/*.dylib"))
    built = max(map(_written, (*tools, *libraries)), default=0)
    projects = {"llvm", *(path.partition("/")[0] for path in paths)}
    sources = (file for project in projects for file in _sources(checkout / project))
    when, newest = max(((_written(file), file) for file in sources), default=(0, ""))
    return os.path.relpath(newest, checkout) if when > built > 0 else None


def _sources(project: Path) -> Iterator[str]:
    for top in _SOURCE_FOLDERS:
        for folder, folders, files in os.walk(project / top):
            folders[:] = [name for name in folders if name not in ("test", "unittests")]
            named = (name for name in files if name.endswith(_SOURCE_SUFFIXES) and name[0] != ".")
            yield from (f"{folder}/{name}" for name in named)


def _written(file: Path | str) -> int:
    with contextlib.suppress(OSError):
        return os.stat(file).st_mtime_ns  # noqa: PTH116  a Path for each of 10,000 files is slow
    return 0
