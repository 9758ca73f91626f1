"""What a build tree needs from outside itself: linked tools, and the Python that runs lit."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import regex

_PYTHON = regex.compile(r"""^#! ?(/\S++)|python_executable = r?["'](/[^"']++)""", regex.M)
_SOURCE = regex.compile(r"^CMAKE_HOME_DIRECTORY:INTERNAL=(.+)/llvm$", regex.M)
# Never the prefix itself, which can be a home folder.
_PARTS = ("bin", "lib", "lib64", "libexec", "pyvenv.cfg")


def python() -> Path:
    """The interpreter behind this one, without its virtual environment."""
    return Path(sys.executable).resolve()


def outside_parts(build: Path) -> list[Path]:
    programs = [python(), *(build / "bin").iterdir()]
    for file in (build / "bin/llvm-lit", build / "test/lit.site.cfg.py"):
        programs += [Path(a or b) for a, b in _PYTHON.findall(_head(file))]
    # The build can be a pull request's, so only an executable in a `bin` opens anything.
    prefixes = {
        hop.parent.parent
        for program in programs
        if program.is_file() and os.access(program, os.X_OK)
        for hop in _hops(program)
        if hop.parent.name == "bin"
    }
    prefixes.add(Path(sys.base_prefix))
    return sorted(
        prefix / part
        for prefix in prefixes
        if prefix not in (build, Path("/")) and not prefix.is_relative_to("/usr")
        for part in _PARTS
        if (prefix / part).exists()
    )


def source_tree(build: Path) -> Path | None:
    """The checkout that CMake configured this build from."""
    source = _SOURCE.search(_head(build / "CMakeCache.txt"))
    return Path(source[1]) if source and Path(source[1]).is_dir() else None


def _hops(program: Path) -> Iterator[Path]:
    """Each link on the way to a program, and the program."""
    yield program
    while program.is_symlink():
        program = Path(os.path.normpath(program.parent.resolve() / program.readlink()))
        yield program


def _head(file: Path) -> str:
    if not file.is_file():
        return ""
    with file.open(errors="replace") as stream:
        return stream.read(1 << 20)
