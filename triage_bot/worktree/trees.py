"""Finds the checkout and its build tree, from each other or from the current folder."""

import re
from collections.abc import Iterator
from pathlib import Path

from triage_bot.errors import TriageError
from triage_bot.worktree.saved import Saved

# CMAKE_HOME_DIRECTORY:INTERNAL=/src/llvm-project/llvm
_SOURCE = re.compile(r"^CMAKE_HOME_DIRECTORY:INTERNAL=(.+)/llvm$", re.MULTILINE)
# `; RUN: llc` with only comments above it, which no report has.
_RUN_LINE = re.compile(rb"\A(?:[ \t]*+(?:[;#!]|//).*+\n|\r?\n)*?[ \t;#!/]++RUN: (?!at line)")


def find_checkout(given: Path | None, build: Path | None = None) -> Path | None:
    """The llvm-project that we are in, else the one that the build was made from."""
    if given:
        return given
    repository = next((folder for folder in _here() if (folder / ".git").exists()), None)
    if repository and (repository / "llvm").is_dir():
        return repository
    build = build or _build_here()
    return (build and _source_of(build)) or repository


def find_builds(checkout: Path) -> list[Path]:
    """The build that we are in, else the last one used, else those in or beside the checkout."""
    known = _build_here() or Saved(checkout).build()
    if known and known.is_dir():
        return [known]
    caches = (
        cache
        for folder in (checkout, checkout / "llvm", checkout / "build", checkout.parent)
        for cache in folder.glob("*/CMakeCache.txt")
    )
    builds = {cache.parent.resolve() for cache in caches}
    return sorted(b for b in builds if _is_build(b) and _source_of(b) == checkout)


def require_build(checkout: Path | None, needed_by: str) -> Path:
    builds = find_builds(checkout) if checkout else []
    if len(builds) != 1:
        choice = f": choose one of {', '.join(map(str, builds))}" if builds else ""
        raise TriageError(f"{needed_by} needs --build DIR{choice}")
    return builds[0]


def is_in_suite(path: Path) -> bool:
    """Whether this is a folder of a lit suite, or a test in one. A log may be saved there too."""
    folders = (path.resolve(), *path.resolve().parents)
    if not any((folder / "lit.cfg.py").is_file() for folder in folders):
        return False
    if not path.is_file():
        return path.is_dir()
    with path.open("rb") as file:
        return bool(_RUN_LINE.search(file.read(4096)))


def _here() -> Iterator[Path]:
    yield Path.cwd()
    yield from Path.cwd().parents


def _build_here() -> Path | None:
    return next(filter(_is_build, _here()), None)


def _is_build(folder: Path) -> bool:
    return (folder / "CMakeCache.txt").is_file() and (folder / "bin").is_dir()


def _source_of(build: Path) -> Path | None:
    cache = build / "CMakeCache.txt"
    source = _SOURCE.search(cache.read_text(errors="replace")) if cache.is_file() else None
    return Path(source[1]).resolve() if source and Path(source[1], "llvm").is_dir() else None
