"""Where a FileCheck call finds its checks: in the test, in a part of it, or in another file."""

import posixpath
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from triage_bot.filecheck.options import read_options
from triage_bot.filecheck.testfile import TestFile
from triage_bot.records.execution import Output

_PART = re.compile(r"(?:.|//)--- (.++)")  # split-file's `//--- a.cpp`
_BESIDE = re.compile(r"%/?[Sp]/(.++)")  # `%S/Inputs/a.txt`
_WHOLE = range(1, sys.maxsize)


class CheckFile(NamedTuple):
    path: str  # from the repository root
    lines: range = _WHOLE


def check_file(test: TestFile, path: str, name: str) -> CheckFile | None:
    """`name` is FileCheck's argument as the RUN line has it. None if a program writes that file."""
    copies = {
        command.argv[-1]: command.argv[-2]
        for run in test.runs
        for command in run.commands
        if command.tool == "cp" and len(command.argv) > 2
    }
    name = copies.get(name, name)
    if name in ("%s", "%/s"):
        return CheckFile(path)
    if beside := _BESIDE.fullmatch(name):
        return CheckFile(posixpath.normpath(posixpath.join(posixpath.dirname(path), beside[1])))
    named = [(part, lines) for part, lines in parts(test) if f"/{name}".endswith(f"/{part}")]
    return CheckFile(path, max(named, key=lambda each: len(each[0]))[1]) if named else None


def checks_read(test: TestFile, path: str, output: Output) -> CheckFile | None:
    """The same for a call that is on record."""
    given = read_options(output.arguments)
    if f"/{given.check_file}".endswith(f"/{path}"):
        return CheckFile(path)
    run = test.run_at(output.run_line)
    names = [call.options.check_file for call in run.calls] if run else []
    # What follows the last substitution, such as `%t`, is the same before and after lit.
    same = [n for n in names if given.check_file.endswith(re.split(r"%/?\w", n)[-1])]
    return check_file(test, path, max(same, key=len)) if same else None


def other_check_files(test: TestFile, path: str) -> set[str]:
    """The files of the test's own suite, other than the test, that its FileCheck calls read."""
    suite = "".join(path.partition("/test/")[:2])
    names = {call.options.check_file for run in test.runs for call in run.calls}
    files = filter(None, (check_file(test, path, name) for name in names))
    return {file.path for file in files if file.path != path and file.path.startswith(suite)}


def parts(test: TestFile) -> Iterator[tuple[str, range]]:
    """The files that split-file makes of the test, each with its lines."""
    if not any(command.tool == "split-file" for run in test.runs for command in run.commands):
        return
    marks = [(n, m[1].strip()) for n, line in enumerate(test.lines, 1) if (m := _PART.match(line))]
    ends = [*(number for number, _ in marks[1:]), len(test.lines) + 1]
    for (number, name), end in zip(marks, ends, strict=False):
        yield name, range(number + 1, end)
