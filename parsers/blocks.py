"""Where one test's output ends in a log. Tests print text that looks like lit's own."""

from typing import NamedTuple

import regex

from .filecheck import DIAGNOSTIC
from .limits import MAX_ECHO_CHARS, Output
from .records import OUTCOMES
from .unwrap import Lines

BANNER = regex.compile(r"\*{4,40}+ TEST '(.+)' FAILED(?: \*++)?$")
COMPILETEST = regex.compile(r"---- (\[[\w-]++\] .+) stdout ----$")
TERMINATOR = "*" * 20
_RESULT = regex.compile(
    rf"(?:Testing:[ \d.]*+)?({'|'.join(OUTCOMES)}): (.+) "
    r"\((\d{1,9}) of (\d{1,9})(?:, \d++ of \d++ attempts)?\)$"
)
_INTERNAL_SHELL = ("# RUN: at line", "# shell parser error", "# executed command", "$ ")


class ResultLine(NamedTuple):
    """`FAIL: LLVM :: a.ll (3 of 40)`"""

    code: str
    name: str
    position: int
    total: int


class Block(NamedTuple):
    text: str
    truncated: bool


def result_line(line: str) -> ResultLine | None:
    match = _RESULT.match(line) if line.endswith(")") and len(line) < MAX_ECHO_CHARS else None
    return ResultLine(match[1], match[2], int(match[3]), int(match[4])) if match else None


def read_lit_block(lines: Lines, opener: ResultLine | None) -> Block:
    """From after a banner to its row of stars, or to the next test where the log was cut."""
    output = Output()
    section = previous = ""
    # With the external shell, stdout is printed bare and stderr always follows it.
    in_bare_stdout = False
    in_printed_block = False  # the test printed a lit log, and this is a failure in that one
    for line in lines:
        text = line.lstrip()
        if in_bare_stdout and (BANNER.match(text) or (in_printed_block and text == TERMINATOR)):
            in_printed_block = text != TERMINATOR
        elif text.startswith("Command Output (std") and not in_printed_block:
            section, in_bare_stdout = text, False
        elif text == "--" and previous == "Command Output (stdout):" and not in_printed_block:
            in_bare_stdout = not lines.peek().startswith(_INTERNAL_SHELL)
        elif text == TERMINATOR and not in_bare_stdout:
            if not section or previous == "--" or _ends_run(lines.peek(), opener):
                return _block(output, closed=True)
        elif _starts_test(text, lines, opener, in_bare_stdout):
            lines.put_back(line)
            return _block(output, closed=previous == TERMINATOR)
        output.add(line)
        previous = text
    return _block(output, closed=TERMINATOR in output.parts)


def _ends_run(following: str, opener: ResultLine | None) -> bool:
    return not following or _follows(result_line(following), opener)


def _follows(result: ResultLine | None, opener: ResultLine | None) -> bool:
    """Whether this continues the run's own count, which a log printed by a test does not."""
    if not result or not opener:
        return False
    return result.total == opener.total and result.position > opener.position


def _starts_test(text: str, lines: Lines, opener: ResultLine | None, in_bare_stdout: bool) -> bool:
    if result := result_line(text):
        banner = not in_bare_stdout and BANNER.match(lines.peek())
        return bool(banner) or _follows(result, opener)
    return not opener and not in_bare_stdout and text[0] == "*" and bool(BANNER.match(text))


def read_compiletest_block(lines: Lines) -> Block:
    """One failure of Rust's compiletest, which runs FileCheck without lit."""
    output = Output()
    for line in lines:
        text = line.lstrip()
        if text.startswith(("---- [", "test result: ")) or text == "failures:":
            lines.put_back(line)
            return _block(output, closed=True)
        output.add(line)
    return _block(output, closed=any(">>>>>>" in line for line in output.parts))


def read_excerpt(lines: Lines) -> Block:
    """Output pasted with no banner: up to whatever belongs to another test."""
    output = Output()
    file = None
    for line in lines:
        text = line.lstrip()
        other = "Exit Code:" in text or (file is not None and "RUN: at line" in text)
        if " error: " in text and (error := DIAGNOSTIC.match(without_gutter(text))):
            echoed = bool(output.parts) and " note: " in output.parts[-1]
            if not echoed and error["file"] not in ("<stdin>", "command line"):
                other = file not in (None, error["file"])
                file = error["file"]
        if output.parts and (other or _ends_excerpt(text)):
            lines.put_back(line)
            break
        output.add(line)
    return _block(output, closed=True)


def _ends_excerpt(text: str) -> bool:
    starts = ("```", "~~~~ ", "FAILED: ", "-- Testing: ", "---- [", "<details>", "****")
    return text.startswith(starts) or bool(result_line(text))


def without_gutter(line: str) -> str:
    """A line of a command's stream, without the `# | ` of lit's internal shell."""
    return line[4:] if line.startswith("# |") else line


def _block(output: Output, *, closed: bool) -> Block:
    return Block("\n".join(output.parts), not closed or output.overflowed)
