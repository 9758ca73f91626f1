"""The tests that lit no longer runs after a change, though their files are still there."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from triage_bot.filecheck.discovery import (
    Config,
    configs_above,
    in_a_suite,
    new_condition,
    why_not_run,
)
from triage_bot.findings.coverage import Lost
from triage_bot.findings.finding import Finding
from triage_bot.parsers.limits import MIB

_MAX_CONFIG_BYTES = MIB
_PATHS_PER_CALL = 1000


@dataclass(frozen=True)
class Tree:
    """The files of a commit, or of a work tree."""

    git: Callable[..., bytes]
    root: Path
    commit: str | None

    def configs(self, paths: Collection[str]) -> dict[str, str]:
        """The text of each file that configures lit for one of these paths."""
        wanted = sorted({config for path in paths for config in configs_above(path)})
        return {path: content.decode(errors="replace") for path, content in self._read(wanted)}

    def files_in(self, folder: str) -> list[str]:
        listed = self._list("-r", "--name-only", paths=[folder])
        return [path for path in listed if PurePosixPath(path).is_relative_to(folder)]

    def _read(self, paths: list[str]) -> Iterator[tuple[str, bytes]]:
        if not self.commit:
            for path in paths:
                file = self.root / path
                if file.is_file() and file.stat().st_size <= _MAX_CONFIG_BYTES:
                    yield path, file.read_bytes()
            return
        for start in range(0, len(paths), _PATHS_PER_CALL):
            for entry in self._list("--long", paths=paths[start : start + _PATHS_PER_CALL]):
                header, _, path = entry.partition("\t")  # `100644 blob ID SIZE`, a tab, the path
                _, kind, blob, size = header.split()
                if kind == "blob" and size.isdigit() and int(size) <= _MAX_CONFIG_BYTES:
                    yield path, self.git("cat-file", "blob", blob)

    def _list(self, *options: str, paths: list[str]) -> list[str]:
        # After `./`, git takes no colon for the start of a pathspec's options.
        listed = self.git("ls-tree", "-z", *options, self.commit, *(f"./{path}" for path in paths))
        return os.fsdecode(listed).split("\0")[:-1]


def placed_out_of_reach(old: Tree, new: Tree, came: Mapping[str, str | None]) -> dict[str, Finding]:
    """Why lit does not run a file that is new, or that it ran under another path.

    `came` has that path, or None, by the new path.
    """
    before, after = old.configs([path for path in came.values() if path]), new.configs(came)
    found = {}
    for path, source in came.items():
        if source and why_not_run(source, before):
            continue
        if why := why_not_run(path, after):
            found[path] = why
        elif source and in_a_suite(source, before) and not in_a_suite(path, after):
            found[path] = Finding(Lost.OUTSIDE_SUITE, ("",))
    return found


def switched_off(old: Tree, new: Tree, config: str, gone: Collection[str]) -> Finding | None:
    """What the change of a configuration file does to the tests that stay in its folder."""
    before, after = old.configs([config]), new.configs([config])
    if Config().after(before.get(config, "")) == Config().after(after.get(config, "")):
        return None
    # So that a change of the configuration above is not said again here.
    after = before | {config: after.get(config, "")}
    found = [
        replace(why, texts=(*why.texts, path))
        for path in old.files_in(str(PurePosixPath(config).parent))
        if path not in gone and path != config and not why_not_run(path, before)
        if (why := why_not_run(path, after) or new_condition(path, before, after))
    ]
    return replace(found[0], numbers=(len(found),)) if found else None
