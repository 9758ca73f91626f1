"""The shell commands that a reader is given."""

import re
import shlex
from collections.abc import Iterable

from triage_bot.records.triage import FailingTest, Reduced
from triage_bot.render.evidence import regenerate
from triage_bot.render.text import pasteable, printable

# In a subfolder, a plain `git apply` skips the files outside it and still exits with 0.
APPLY = 'git -C "$(git rev-parse --show-toplevel)" apply'
# The `build` of `build/bin/llc`, `-Ibuild/include` and `$top/build/a`; not of `test/build/a.ll`
_BUILD = r"(?<![^\s=(|;&<>])(?<!--function=)(?P<flag>(?:-[IL])?)(?P<top>\$top/)?"
_BUILD += r"""(?P<quote>['"]?)build(?=/)"""
# What follows an opening quote, up to and with the closing one
_SINGLE, _DOUBLE = r"[^']*+'", r'(?>(?:[^"\\]|\\.)*)"'
# A quoted word is taken whole, so that nothing in it passes for the build.
_BUILD_OR_QUOTED = re.compile(
    rf"""{_BUILD}(?P<rest>(?<='build){_SINGLE}|(?<="build){_DOUBLE}|)"""
    rf"""|'{_SINGLE}|"{_DOUBLE}|\\."""
)


def with_build(command: str, build: str) -> str:
    """The model's commands take the build to be in `build`."""
    folder = shlex.quote(build)

    def respelled(found: re.Match[str]) -> str:
        is_script = command.endswith("sh -c ", 0, found.start()) and found[0][0] in "'\""
        if is_script and folder == build:
            return found[0][0] + with_build(found[0][1:-1], build) + found[0][-1]
        if found["rest"] is None:
            return found[0]
        top = found["top"] if found["top"] and not build.startswith("/") else ""
        return found["flag"] + top + folder + found["quote"] + found["rest"]

    return command if build == "build" else _BUILD_OR_QUOTED.sub(respelled, command)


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


def reproducer(reduced: Reduced) -> str | None:
    """A crash's reduced input and its command, as one piece to paste into a shell or a report."""
    if not pasteable(reduced.command) or printable(reduced.text) != reduced.text:
        return None
    lines, end = reduced.text.removesuffix("\n").split("\n"), "EOF"
    while end in lines:
        end += "_"
    return "\n".join([f"cat <<'{end}' | {reduced.command}", *lines, end])
