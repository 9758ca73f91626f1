"""What a build tree needs from outside itself: linked tools, their libraries, lit and its Python.

The build can be a pull request's, so nothing is opened merely because the build names it.
"""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import regex

from triage_bot.sandbox.libraries import libraries

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
# `#!/opt/py/bin/python3` in the launcher, `config.python_executable = "/opt/…"` in a site config
_PYTHON = regex.compile(r"""^#! ?(/\S++)|python_executable = r?["'](/[^"']++)""", regex.M)
_SOURCE = regex.compile(r"^CMAKE_HOME_DIRECTORY:INTERNAL=(.+)/llvm$", regex.M)
# A quoted path in the launcher or a site config: `r'../test/lit.site.cfg.py'`, `"/src/llvm"`
_QUOTED_PATH = regex.compile(r"""["']((?:\.\.)?/[^"'\n\0]{1,1000}+)["']""")
# Never the prefix itself, which can be a home folder.
_PARTS = ("bin", "lib", "lib64", "libexec", "pyvenv.cfg")
_MAX_LINKS = 40  # as in Linux


@dataclass(frozen=True)
class Mounts:
    """These fields of a `Sandbox`."""

    readable: tuple[Path, ...] = ()
    links: Mapping[Path, Path] = field(default_factory=dict)
    scratch: tuple[Path, ...] = ()


def python() -> Path:
    """The interpreter behind this one, without its virtual environment."""
    return Path(sys.executable).resolve()


def mounts_for(build: Path, given: Iterable[Path] = (), programs: Iterable[Path] = ()) -> Mounts:
    """All that is needed to run a build's tools and suites, and these `programs`."""
    launcher = build / "bin/llvm-lit"
    sites = _site_configs(build)
    heads = {file: _head(file) for file in (launcher, *sites)}
    pythons = {Path(a or b) for head in heads.values() for a, b in _PYTHON.findall(head)}
    # A pyenv or asdf shim needs its whole installation and the user's settings. Ours stands in.
    shims = {each: python() for each in pythons if each.parent.name != "bin"}
    tools = [python(), *(build / "bin").iterdir(), *(pythons - shims.keys())]
    tools = [tool for tool in tools if os.access(tool, os.X_OK) and tool.is_file()]
    needed = [*given, *programs, *libraries([*tools, *programs]), *_prefix_parts(tools, build)]
    needed += filter(None, [source_tree(build)])
    named = {
        file.parent / path for file, head in heads.items() for path in _QUOTED_PATH.findall(head)
    }
    # CMake leaves a path unresolved when it passes through a link.
    links = dict(_links_on_the_way([*needed, *tools, *named]))
    readable = _outermost({build, *(path.resolve() for path in needed)})
    return Mounts(
        readable,
        links={
            link: target
            for link, target in (links | shims).items()
            if not _inside(link, (*SYSTEM, "/etc/alternatives", "/proc", "/dev", *readable))
        },
        # Configurations write there while they load: clang's makes a temporary file.
        scratch=tuple(sorted({site.parent for site in sites})),
    )


def _site_configs(build: Path) -> list[Path]:
    """Each suite's lit.site.cfg.py, as the launcher lists them."""
    named = _QUOTED_PATH.findall(_head(build / "bin/llvm-lit"))
    files = (build / "bin" / path for path in named if path.endswith("/lit.site.cfg.py"))
    resolved = {Path(os.path.realpath(file)) for file in (*files, build / "test/lit.site.cfg.py")}
    return sorted(file for file in resolved if build in file.parents[1:] and file.is_file())


def suite_folders(build: Path) -> dict[Path, str]:
    """For each suite's output folder, its source folder from the root of the checkout."""
    named = _QUOTED_PATH.findall(_head(build / "bin/llvm-lit"))
    files = [Path(os.path.realpath(build / "bin" / path)) for path in named]
    tree = Path(os.path.realpath(source_tree(build) or build))
    return {
        site.parent: config.parent.relative_to(tree).as_posix()
        for config, site in pairwise(files)  # map_config(CONFIG, SITE)
        if (config.name, site.name) == ("lit.cfg.py", "lit.site.cfg.py") and tree in config.parents
    }


def source_tree(build: Path) -> Path | None:
    """The checkout that CMake configured this build from."""
    named = _QUOTED_PATH.findall(_head(build / "bin/llvm-lit"))
    tail = "/llvm/test/lit.cfg.py"
    trees: list[str] = [
        *_SOURCE.findall(_head(build / "CMakeCache.txt")),
        *(path.removesuffix(tail) for path in named if path.endswith(tail)),
    ]
    for tree in (build / "bin" / each for each in trees):
        if (tree / "llvm/utils/lit").is_dir() or (tree / tail[1:]).is_file():
            return tree
    return None


def _prefix_parts(tools: Iterable[Path], build: Path) -> Iterator[Path]:
    """Only an executable in a `bin` opens anything."""
    folders = {hop.parent for tool in tools for hop in _hops(tool)}
    prefixes = {folder.parent for folder in folders if folder.name == "bin"}
    for prefix in {*prefixes, Path(sys.base_prefix)} - {build, Path("/")}:
        yield from (prefix / part for part in _PARTS if (prefix / part).exists())


def _hops(program: Path) -> Iterator[Path]:
    """Each link on the way to a program, and the program."""
    yield program
    while program.is_symlink():
        program = Path(os.path.normpath(program.parent.resolve() / program.readlink()))
        yield program


def _links_on_the_way(paths: Iterable[Path]) -> Iterator[tuple[Path, Path]]:
    """Every symbolic link that opening these paths passes through, and what it says."""
    waiting = [(path, 0) for path in paths]
    seen: set[Path] = set()
    while waiting:
        path, depth = waiting.pop()
        if path in seen or path == path.parent or depth > _MAX_LINKS:
            continue
        seen.add(path)
        waiting.append((path.parent, depth))
        if os.path.islink(path):  # noqa: PTH114
            link = path.parent.resolve() / path.name
            yield link, link.readlink()
            waiting.append((link.parent / link.readlink(), depth + 1))


def _outermost(paths: set[Path]) -> tuple[Path, ...]:
    # A checkout inside another folder stays listed, so that its .git is hidden.
    return tuple(
        path
        for path in sorted(paths)
        if (path / ".git").is_dir() or not _inside(path, (*SYSTEM, *(paths - {path})))
    )


def _inside(path: Path, folders: Iterable[Path | str]) -> bool:
    return f"{path}/".startswith(tuple(f"{folder}/" for folder in folders))


def _head(file: Path) -> str:
    if not file.is_file():
        return ""
    with file.open(errors="replace") as stream:
        return stream.read(1 << 20)
