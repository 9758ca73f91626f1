"""One test's output under either of lit's shells: what the failing RUN line did."""

import codecs
import warnings
from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import regex

from .colour import strip_colour
from .filecheck import Diagnostics, parse_diagnostics
from .limits import MAX_ECHO_CHARS
from .prefixes import check_prefixes

_EXIT_CODE = regex.compile(r"Exit Code: (-?\d{1,12}|0x[\dA-Fa-f]{1,8})$")
_RUN_MARKER = regex.compile(
    r"""\#\ RUN:\ at\ line\ (?<line>\d{1,9})$                       # internal shell
      | \#\ (?:COMPILED\ WITH|EXECUTED\ AS|preamble\ command\ line)$   # a test format's own
      | RUN:\ at\ line\ (?<line>\d{1,9}):\ (?<command>.*)           # external shell, lit 17 to 20
      | (?:\+\ :\ '|\$\ ":"\ ")RUN:\ at\ line\ (?<line>\d{1,9})     # before that
      | (?!\#\ \|)(?<command>.*)\ \#\ RUN:\ at\ line\ (?<line>\d{1,9})$   # external shell
    """,
    regex.VERBOSE,
)
# `# error: command failed with exit status: 1`
_FAILED = regex.compile(r"(?:# )?error: command failed with exit status: (-?\d{1,12}|0x\w{1,8})$")
_FORMAT_MARKERS = ("# COMPILED WITH", "# EXECUTED AS", "# preamble command line")
_EXECUTED = ("# executed command: ", '$ "')
_FRAMES = (
    "# .---",
    "# `---",
    "# note: ",
    "note: command had no ",
    "# command ",
    "Command Output (",
)
# How the lines start that lit and the shell print.
_OF_LIT = (
    "# |", "# RUN: ", "# error: ", "error: command failed", "+ ", "--", "Script:", "Exit Code: ",
    *_FORMAT_MARKERS, *_EXECUTED, *_FRAMES,
)  # fmt: skip
# Old lit lists the RUN lines first: `: 'RUN: at line 2';   llc < a.ll`
_SCRIPT_LINE = regex.compile(r"""\s*+: ['"]RUN: at line (\d{1,9})['"];\s*+(.*)""")
# Each word of a command, without quotes, a redirection or an option's name
_WORD = regex.compile(r"""(?<![^\s"'<=])[^\s"'<>|=]++""")
_IN_TEST_FOLDER = regex.compile(r"/tests?/(?!.*\b(?:Output|Inputs)/).*\.\w++$")
_FILECHECK_COMMAND = "FileCheck command line: "  # printed when its input is empty
# A place in a test: `a.mlir:7:4: error: `, clang's `File a.c Line 3: `, Python's `File "a.py", `
_PLACE = regex.compile(r"""^(\S+?):\d++:\d++: error: |^File "?(\S+?)(?:", line| Line) \d""")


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
    not_stderr: Set[str]  # the lines that are known to be standard output or FileCheck's, stripped
    head: tuple[str, ...]  # what lit says before the first RUN line
    truncated: bool
    earlier: tuple[str, ...] = ()  # the RUN lines before the failing one
    printed: tuple[str, ...] = ()  # by the failing one, also by its commands that succeeded
    command_is_cut: bool = False

    @cached_property
    def stderr(self) -> list[str]:
        """What the tools printed, less FileCheck and what is known to be standard output."""
        return [
            line
            for line in self.diagnostics.other
            if line and line not in self.not_stderr and not line.startswith(_FILECHECK_COMMAND)
        ]

    @property
    def files(self) -> list[str]:
        """The files that may be the test's, going by this output alone; the likeliest first."""
        checked = [error.file for error in self.diagnostics.errors if error.file]
        said = self.diagnostics.other[:200]
        shown = (
            line for line in said if "Program arguments: " in line or _FILECHECK_COMMAND in line
        )
        commands = [self.command, *shown]
        words = [word for command in commands for word in _WORD.findall(command)]
        words += [match[1] or match[2] for line in said if (match := _PLACE.match(line))]
        paths = [word.replace("\\", "/") for word in words if len(word) < 1000]
        return [
            *(file for file in checked if file not in ("command line", "Global defines")),
            *(path for path in paths if _IN_TEST_FOLDER.search(f"/{path}")),
        ]


class Step(NamedTuple):
    """One RUN line in a test's output."""

    run_line: int | None
    command: str
    printed: list[str]


def steps_of(output: str) -> list[Step]:
    lines = _lines(output)
    return _steps(lines, _markers(lines))


def _markers(lines: list[str]) -> list[tuple[int, regex.Match[str]]]:
    return [
        (index, marker)
        for index, line in enumerate(lines)
        if "RUN: at line" in line or line.startswith(_FORMAT_MARKERS)
        if (marker := _RUN_MARKER.match(line.lstrip()))
    ]


def _steps(lines: list[str], markers: list[tuple[int, regex.Match[str]]]) -> list[Step]:
    steps = []
    script, _ = _script(lines)
    ends = [*(index for index, _ in markers[1:]), len(lines)]
    for (start, marker), end in zip(markers, ends, strict=False):
        run_line = int(marker["line"]) if marker["line"] else None
        section = lines[start + 1 : end]
        if marker[0].startswith("# ") and section:
            command, *section = section
        else:
            command = marker["command"] or _scripted(script, run_line)
        steps.append(Step(run_line, command.strip(), [s.removeprefix("# | ") for s in section]))
    return steps


def parse_output(output: str) -> TestOutput:
    lines = _lines(output)
    markers = _markers(lines)
    steps = _steps(lines, markers)
    # lit stops at the first RUN line that fails. Errors of earlier ones were expected.
    start, marker = markers[-1] if markers else (-1, None)
    run_line = int(marker["line"]) if marker and marker["line"] else None
    script, after_script = _script(lines)
    section = lines[max(start + 1, after_script) :]
    command = steps[-1].command if steps else _scripted(script, None)
    if marker and marker[0].startswith("# "):
        section = section[1:]
    else:
        section = _mend_torn_lines(section, command)
    printed = _split_commands(section)
    command = command.strip() or " | ".join(printed.traced)
    exit_code = next((m for line in lines[:999] if (m := _EXIT_CODE.match(line.lstrip()))), None)
    diagnostics = parse_diagnostics(printed.lines, check_prefixes(command))
    head = lines[: markers[0][0] if markers else None]
    return TestOutput(
        exit_code=_number(exit_code[1]) if exit_code else None,
        run_line=run_line,
        command=command,
        failed=tuple(printed.failed),
        diagnostics=diagnostics,
        not_stderr=printed.not_stderr,
        head=tuple(line.lstrip() for line in head[after_script:][:50]),
        truncated=diagnostics.cut
        or any(line.startswith("# `---data was truncated") for line in section),
        earlier=tuple(step.command for step in steps[:-1]),
        printed=tuple(line.removeprefix("# | ") for line in section),
        # `RUN: at line 1: ` may have stood before it in a line that was cut.
        command_is_cut=any(len(step.command) > MAX_ECHO_CHARS - 30 for step in steps),
    )


def _script(lines: list[str]) -> tuple[list[str], int]:
    """The commands under `Script:`, and the line after them. A gtest's names the test."""
    if lines[:2] != ["Script:", "--"] or "--" not in lines[2:] or "--gtest_filter" in lines[2]:
        return [], 0
    end = lines.index("--", 2)
    return lines[2:end], end + 1


def _scripted(script: list[str], run_line: int | None) -> str:
    """The failing command. The shell's trace of it lacks the redirections."""
    for line in script:
        match = _SCRIPT_LINE.match(line)
        if len(script) == 1 or (match and int(match[1]) == run_line):
            return match[2] if match else line
    return ""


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
    # A paste may be indented, as a whole or from its second line on.
    return [
        bare if (bare := text.lstrip()).startswith(_OF_LIT) else text
        for line in lines
        if (text := line[:MAX_ECHO_CHARS].rstrip())
    ]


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


class _Printed(NamedTuple):
    lines: list[str]
    not_stderr: set[str]
    traced: list[str]  # the commands
    failed: list[Command]


def _split_commands(section: list[str]) -> _Printed:
    """Parts what the commands printed from what lit and the shell say about them."""
    printed: list[str] = []
    not_stderr: set[str] = set()
    traced: list[str] = []
    failed: list[Command] = []
    of_failed: list[str] = []
    start = 0
    in_stdout = of_filecheck = False
    for line in section:
        if line.startswith("# |") or not line.startswith(_OF_LIT):  # as nearly every line is
            text = line[4:] if line.startswith("# |") else line
            if text:
                printed.append(text)
                if in_stdout or of_filecheck:
                    not_stderr.add(text.strip())
        elif line.startswith(_EXECUTED):
            traced.append(line.removeprefix(_EXECUTED[0]).removeprefix("$ "))
            of_filecheck = "filecheck" in traced[-1].partition(" ")[0].lower()
            start = len(printed)
        elif line.startswith("+ "):
            traced.append(line[2:])
        elif status := _FAILED.match(line):
            failed.append(Command(traced[-1] if traced else "", _number(status[1]) or 1))
            of_failed += printed[start:]
            start = len(printed)
        elif line.startswith(_FRAMES):
            in_stdout = "stdout" in line or "command output" in line
        elif line != "--" and not _EXIT_CODE.match(line):
            printed.append(line)
    # What a command that succeeded printed explains nothing, however much it looks like an error.
    return _Printed(of_failed + printed[start:] if failed else printed, not_stderr, traced, failed)
