"""The shell commands that a reader is given."""

import shlex
from collections.abc import Iterable

import regex

from triage_bot.records.triage import FailingTest, Reduced
from triage_bot.render.evidence import regenerate

# In a subfolder, a plain `git apply` skips the files outside it and still exits with 0.
APPLY = 'git -C "$(git rev-parse --show-toplevel)" apply'
# The start of `build/bin/llc` or of `-Ibuild/include`, but not of `llvm/test/build/a.ll`.
_BUILD = regex.compile(r"(?<=(?:^|[\s=(|;&<>'\"])(?:-[IL])?)build(?=/)")


def with_build(command: str, build: str) -> str:
    """The model's commands take the build to be in `build`."""
    return _BUILD.sub(lambda _: shlex.quote(build), command)


def update_commands(tests: Iterable[FailingTest]) -> list[tuple[str, list[str]]]:
    """The commands that regenerate the tests, each with the paths that it can take all at once."""
    merged: dict[str, list[str]] = {}
    for test in tests:
        if command := regenerate(test):
            path = shlex.quote(test.path or "")
            if " && " not in command and command.endswith(f" {path}"):
                merged.setdefault(command.removesuffix(f" {path}"), []).append(path)
            else:
                merged[command] = []
    return list(merged.items())


def reproducer(reduced: Reduced) -> str:
    """A crash's reduced input and its command, as one piece to paste into a shell or a report."""
    lines, end = reduced.text.removesuffix("\n").split("\n"), "EOF"
    while end in lines:
        end += "_"
    return "\n".join([f"cat <<'{end}' | {reduced.command}", *lines, end])
