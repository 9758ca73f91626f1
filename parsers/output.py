"""One test's output under either of lit's shells: what the failing RUN line did."""

import codecs
import warnings
from dataclasses import dataclass
from typing import NamedTuple

import regex

from .filecheck import Diagnostics, parse_diagnostics
from .limits import MAX_ECHO_CHARS
from .prefixes import check_prefixes
from .unwrap import strip_colour

_EXIT_CODE = regex.compile(r"Exit Code: (-?\d{1,12}|0x[\dA-Fa-f]{1,8})$")
_RUN_MARKER = regex.compile(
    r"""\#\ RUN:\ at\ line\ (?<line>\d{1,9})$                       # internal shell
      | RUN:\ at\ line\ (?<line>\d{1,9}):\ (?<command>.*)           # external shell, lit 17 to 20
      | (?:\+\ :\ '|\$\ ":"\ ")RUN:\ at\ line\ (?<line>\d{1,9})     # before that
      | (?!\#\ \|)(?<command>.*)\ \#\ RUN:\ at\ line\ (?<line>\d{1,9})$   # external shell
    """,
    regex.VERBOSE,
)
_FAILED = regex.compile(r"(?:# )?error: command failed with exit status: (-?\d{1,12}|0x\w{1,8})$")
_EXECUTED = ("# executed command: ", '$ "')
_FRAMES = ("# .---", "# `---", "# note: ", "# command ", "Command Output (")
_TEST_PATH = regex.compile(r"""(?<![^\s"'<=])[^\s"'<>|=]++""")


class Command(NamedTuple):
    text: str
    status: int


@dataclass(frozen=True)
class TestOutput:
    exit_code: int | None
    run_line: int | None
    command: str  # the failing RUN line after substitution; empty if not shown
    failed: tuple[Command, ...]  # only the internal shell tells which commands failed
    diagnostics: Diagnostics
    head: tuple[str, ...]  # what lit says before the first RUN line
    truncated: bool

    @property
    def test_file(self) -> str | None:
        """The test's file, going by this output alone."""
        for error in self.diagnostics.errors:
            if error.file and error.file not in ("command line", "Global defines"):
                return error.file
        paths = (word.replace("\\", "/") for word in _TEST_PATH.findall(self.command))
        return next(
            (p for p in paths if "/test/" in p and "/Output/" not in p and "/Inputs/" not in p),
            None,
        )


def parse_output(output: str) -> TestOutput:
    lines = _lines(output)
    markers = [
        (index, marker)
        for index, line in enumerate(lines)
        if "RUN: at line" in line and (marker := _RUN_MARKER.match(line.lstrip()))
    ]
    # lit stops at the first RUN line that fails. Errors of earlier ones were expected.
    start, marker = markers[-1] if markers else (-1, None)
    section = lines[start + 1 :]
    command = (marker["command"] or "") if marker else ""
    if marker and marker[0].startswith("# RUN") and section:
        command, *section = section
    else:
        section = _mend_torn_lines(section, command)
    streams, traced, failed = _split_commands(section)
    command = command.strip() or " | ".join(traced)
    exit_code = next((m for line in lines[:200] if (m := _EXIT_CODE.match(line.lstrip()))), None)
    return TestOutput(
        exit_code=_number(exit_code[1]) if exit_code else None,
        run_line=int(marker["line"]) if marker else None,
        command=command,
        failed=tuple(failed),
        diagnostics=parse_diagnostics(streams, check_prefixes(command)),
        head=tuple(lines[: markers[0][0] if markers else None][:50]),
        truncated=any(line.startswith("# `---data was truncated") for line in section),
    )


def _number(text: str) -> int | None:
    try:
        return int(text, 16 if text.startswith("0x") else 10)
    except ValueError:
        return None


def _lines(output: str) -> list[str]:
    lines = []
    for line in strip_colour(output).replace("\r", "\n").split("\n"):
        if line.startswith(("b'", 'b"')) and "\\n" in line:
            # lit 21 prints a stream that is not UTF-8 as a Python literal.
            with warnings.catch_warnings(action="ignore"):
                data = codecs.decode(line[2:].removesuffix(line[1]), "unicode_escape", "replace")
            text = data.encode("latin-1", "replace").decode(errors="replace")
            lines += strip_colour(text).split("\n")
        else:
            lines.append(line)
    # A paste may be indented as a whole.
    indent = len(lines[0]) - len(lines[0].lstrip(" "))
    if indent and all(not line[:indent].strip() for line in lines):
        lines = [line[indent:] for line in lines]
    return [text for line in lines if (text := line[:MAX_ECHO_CHARS].rstrip())]


def _mend_torn_lines(section: list[str], command: str) -> list[str]:
    """bash traces a pipeline's commands while they run, so a trace can land inside a line."""
    programs = [words[0].strip("\"'") for part in command.split("|") if (words := part.split())]
    traces = [f"+ {program}" for program in programs[:20]]
    mended: list[str] = []
    pending = ""
    for line in section[:100]:
        trace = next((trace for trace in traces if trace in line), None)
        if trace:
            traces.remove(trace)
            before, _, rest = line.partition(trace)
            mended.append(trace + rest)
            pending += before
        else:
            mended.append(pending + line)
            pending = ""
    return mended + section[100:]


def _split_commands(section: list[str]) -> tuple[list[str], list[str], list[Command]]:
    """What the commands printed, the commands, and those that failed."""
    printed: list[str] = []
    traced: list[str] = []
    failed: list[Command] = []
    of_failed: list[str] = []
    start = 0
    for line in section:
        if line.startswith("# |"):
            if line[4:]:
                printed.append(line[4:])
        elif line.startswith(_EXECUTED):
            traced.append(line.removeprefix(_EXECUTED[0]).removeprefix("$ "))
            start = len(printed)
        elif line.startswith("+ "):
            traced.append(line[2:])
        elif status := _FAILED.match(line):
            failed.append(Command(traced[-1] if traced else "", _number(status[1]) or 1))
            of_failed += printed[start:]
            start = len(printed)
        elif line != "--" and not line.startswith(_FRAMES):
            printed.append(line)
    # What a command that succeeded printed explains nothing, however much it looks like an error.
    return (of_failed + printed[start:] if failed else printed), traced, failed
