"""Splits a test's RUN lines into parts that share no file, and joins lit's runs of the parts.

The text only proposes the parts. Their runs count if each passed and left no file but the
temporary ones that it names. Then no part could have seen whether another had run.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from triage_bot.filecheck.runlines import RunLine
from triage_bot.filecheck.testfile import TestFile
from triage_bot.records.execution import LitRun

_MAX_LINES = 200
# None of these changes the shell's state, lists a folder or removes a file.
_PROGRAM = re.compile(
    r"FileCheck|llc|opt|clang|llvm-[\w-]+|[\w-]+-(?:opt|translate)|(?:ld\.)?lld|wasm-ld"
    r"|yaml2obj|obj2yaml|ptxas-verify|spirv-val|cat|count|diff|echo|grep|sed"
)
# More than a pipeline (`;`, `&&`, `||`, `$X`, `*`), or another name for the folder of `%t`
_OPAQUE = re.compile(r"[;$`*?\[~]|\|\||(?<![>|])&|Output")
# Without a sandbox, nothing would show a write to these: `-o /tmp/a`, `> %S/Inputs/a`
_OUTSIDE = re.compile(r"""[\s<>=]/(?!dev/null\b)|(?:>|\s-o)[\s="']*+(?:%[sSp]|/(?!dev/null\b))""")
# Any other substitution, such as `%T` or `%{shared}`, could stand for a file.
_UNKNOWN_SUBSTITUTION = re.compile(
    r"%(?![sSp]\b|t|if\s|else\s|\{\s|\}|clang|ptxas-verify|(?:itanium|ms)_abi_triple)"
)
_TEMPORARY = re.compile(r"%t[\w.-]*+")  # %t, %t1, %t.o
_PASSED = "Exit Code: 0\n\n"
_STREAM = "Command Output ({}):\n--\n"
_END = "\n--\n"


class Part(NamedTuple):
    lines: tuple[int, ...]  # RUN lines, which keep their order
    files: frozenset[str]  # the temporary ones that they name


def parts_of(test: TestFile) -> list[Part]:
    """Empty where a RUN line might bear on another in a way that its text does not show."""
    lines = test.text.count("RUN:") + test.text.count("DEFINE:")
    if lines > _MAX_LINES or not all(map(_is_plain, test.runs)):
        return []
    parts: list[Part] = []
    for run in test.runs:
        own = Part((run.line,), frozenset(_TEMPORARY.findall(run.text)))
        for other in [part for part in parts if _share_a_file(part, own)]:
            parts.remove(other)
            own = Part(tuple(sorted((*other.lines, *own.lines))), other.files | own.files)
        parts.append(own)
    return sorted(parts)


def _is_plain(run: RunLine) -> bool:
    if any(each.search(run.text) for each in (_OPAQUE, _OUTSIDE, _UNKNOWN_SUBSTITUTION)):
        return False
    return bool(run.commands) and all(_PROGRAM.fullmatch(each.tool) for each in run.commands)


def _share_a_file(one: Part, other: Part) -> bool:
    """A tool that is given `%t.h` may look for `%t.h.pch`."""
    return any(a.startswith(b) or b.startswith(a) for a in one.files for b in other.files)


def joined(runs: Sequence[LitRun]) -> LitRun:
    """Runs that passed, as one. Its log has one part after the other."""
    streams = {"stdout": "", "stderr": ""}
    for run in runs:
        out, _, errors = run.output.removeprefix(_PASSED).partition(_STREAM.format("stderr"))
        streams["stdout"] += out.removeprefix(_STREAM.format("stdout")).removesuffix(_END)
        streams["stderr"] += errors.removesuffix(_END)
    log = "".join(_STREAM.format(name) + text + _END for name, text in streams.items() if text)
    outputs = (output for run in runs for output in run.outputs)
    return LitRun(
        "PASS",
        _PASSED + log,
        dict(sorted(command for run in runs for command in run.commands.items())),
        tuple(sorted(outputs, key=lambda output: output.run_line)),
    )
