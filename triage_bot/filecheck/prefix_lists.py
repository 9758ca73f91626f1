"""The list of prefixes that a RUN line gives to FileCheck: the one part of it that may change."""

import re
from collections.abc import Sequence
from itertools import pairwise

from triage_bot.filecheck.options import PREFIX_OPTIONS, read_options
from triage_bot.filecheck.runlines import LitLine, lit_lines
from triage_bot.filecheck.shell import Invocation, invocations
from triage_bot.filecheck.testfile import TestFile

# `--check-prefixes=A,B` or `-check-prefix "A"`; never one with a substitution or shell syntax
_OPTION = re.compile(r"""(--?)check-prefix(es)?([= ]\s*+)(["']?)[A-Za-z0-9][\w,-]*+\4""", re.ASCII)


def with_prefixes(
    test: TestFile, run_line: int, prefixes: Sequence[str], call: int = 0
) -> TestFile | None:
    """The test with this list for one FileCheck call, in the style of the file's other lists.

    No line number changes. None if the call or its list comes from a substitution.
    """
    written = next((each for each in lit_lines(test.lines) if each.parts[0][0] == run_line), None)
    calls = _filechecks(written.text) if written and written.keyword == "RUN" else []
    if not written or call >= len(calls):
        return None
    text, options = written.text, _options(written.text, calls[call])
    run = next(run for run in test.runs if run.line == run_line)
    old = read_options(calls[call].argv[1:]).prefixes
    if len(run.calls) != len(calls) or run.calls[call].options.prefixes != old:
        return None
    model = options[0] if options else next(filter(None, map(_OPTION.search, _texts(test))), None)
    dashes, equals = (model[1], model[3]) if model else ("--", "=")
    added = list(prefixes[len(old) :])
    if len(options) > 1 and tuple(prefixes[: len(old)]) == old:  # one option for each prefix
        more = "".join(f" {dashes}check-prefix{equals}{prefix}" for prefix in added)
        edits = [(options[-1].end(), options[-1].end(), more)]
    else:
        plural = "es" if len(prefixes) > 1 or (model and model[2]) else ""
        option = f"{dashes}check-prefix{plural}{equals}{','.join(prefixes)}"
        end = calls[call].words[-1].end
        edits = [(*options[0].span(), option) if options else (end, end, f" {option}")]
        edits += [(o.start() - (text[o.start() - 1] == " "), o.end(), "") for o in options[1:]]
    edited = _edited(test, written, edits)
    now = next(run for run in edited.runs if run.line == run_line)
    return edited if now.calls[call].options.prefixes == tuple(prefixes) else None


def without_prefixes(command: str) -> str:
    """Equal for two commands that differ only in FileCheck's prefixes and in spacing."""
    for call in reversed(_filechecks(command)):
        for option in reversed(_options(command, call)):
            command = f"{command[: option.start()].rstrip()}{command[option.end() :]}"
    return " ".join(command.split())


def _texts(test: TestFile) -> list[str]:
    return [run.text for run in test.runs]


def _filechecks(command: str) -> list[Invocation]:
    return [each for each in invocations(command) if each.tool.lower() == "filecheck"]


def _options(command: str, call: Invocation) -> list[re.Match[str]]:
    """Where the call names its prefixes."""
    found = []
    ends = {word.end for word in call.words}
    for before, word in pairwise(call.words):
        # After `--implicit-check-not`, such a word would be that option's value.
        is_value = read_options([before.text, "x"]).check_file == ""
        if word.text.lstrip("-").partition("=")[0] in PREFIX_OPTIONS and not is_value:
            option = _OPTION.match(command, word.start)
            if option and option.end() in ends:
                found.append(option)
    return found


def _edited(test: TestFile, written: LitLine, edits: list[tuple[int, int, str]]) -> TestFile:
    """Each edit replaces a span of the joined text, and lands on the lines that hold the span."""
    lines = list(test.lines)
    offset = 0
    for number, column, part in written.parts:
        text = part
        for start, end, new in sorted(edits, reverse=True):
            if start <= offset + len(part) and end >= offset:
                here = new if start >= offset else ""
                text = text[: max(start - offset, 0)] + here + text[end - offset :]
        line = lines[number - 1]
        lines[number - 1] = line[:column] + text + line[column + len(part) :]
        offset += len(part) + 1
    return TestFile("\n".join(lines))
