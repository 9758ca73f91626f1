"""Where one test's output ends in a log. Tests print text that looks like lit's own."""

from functools import cache
from typing import NamedTuple

import regex

from . import summary
from .filecheck import DIAGNOSTIC, is_mismatch
from .limits import MAX_ECHO_CHARS, Output
from .records import FAILING_CODES, OUTCOMES
from .unwrap import Lines

# `**** TEST 'LLVM :: a.ll' FAILED ****`. Markdown eats the stars, and people leave them out.
# Forums curl the quotes.
BANNER = regex.compile(
    r"(?:\*{4,80}+ |[*\\#` ]*+(?=TEST .[^':]++:: ))TEST ['\u2018](.+)['\u2019] FAILED[ *\\`]*+$"
)
# `---- [codegen] tests/codegen/sum.rs stdout ----`
COMPILETEST = regex.compile(r"---- (\[[\w-]++\] .+) stdout ----$")
TERMINATOR = "*" * 20
_CODES = "|".join(OUTCOMES)
_COUNTER = r" \((\d{1,9}) of (\d{1,9})(?:, \d++ of \d++ attempts)?\)"
# `FAIL: LLVM :: a.ll (3 of 40)`, perhaps after the progress that `lit -s` prints
_RESULT = regex.compile(rf"(?:Testing:[ \d.]*+)?({_CODES}): (.+){_COUNTER}$")
# The same after any text, in Markdown's markup, or without its counter: `### FAIL: LLVM :: a.ll`
_FAILING_CODE = regex.compile(rf"(?<![A-Z])({'|'.join(FAILING_CODES)}):[*` ]++")
# The name ends at the counter, or else with its file's extension.
_QUOTED_NAME = regex.compile(
    rf"""([^:]{{1,100}}\ ::\ .+?) [*`]*+ {_COUNTER.replace(" ", "[ ]")}
       | ([^:]{{1,100}}\ ::\ [^\s*`<\]]*[./]\w++) [_.:,]*+ (?=[\s*`<\]"')]|$)""",
    regex.VERBOSE,
)
# What a test printed, runs or checks for: `# | FAIL: `, `12: FAIL: `, `echo 'FAIL: `,
# `; CHECK-NEXT: FAIL: `
_ECHOED = regex.compile(
    r"# \||\d++:\s|.*\b(?:echo|printf|grep)\b|.*\b[A-Z][A-Z\d_-]++: ++(?:[A-Z]++: |\*++ )$"
)
_INTERNAL_SHELL = (
    "# RUN: at line", "# shell parser error", "# executed command", "$ ",
    "# COMPILED WITH", "# EXECUTED AS", "# preamble command",
)  # fmt: skip

_AFTER_EXCERPT = (
    "```", "~~~~ ", "<details>", "FAILED: ", "---- [", "****", "-- Testing: ", "Testing Time: ",
)  # fmt: skip


class ResultLine(NamedTuple):
    """`FAIL: LLVM :: a.ll (3 of 40)`"""

    code: str
    name: str
    position: int  # 0, as the total is, where the line has lost its counter
    total: int


class Block(NamedTuple):
    text: str
    truncated: bool


def result_line(line: str) -> ResultLine | None:
    match = _RESULT.match(line) if line.endswith(")") and len(line) < MAX_ECHO_CHARS else None
    return ResultLine(match[1], match[2], int(match[3]), int(match[4])) if match else None


def quoted_result_line(line: str) -> ResultLine | None:
    """A failing test's line as people quote it. Inside a test's output, this proves nothing."""
    code = _FAILING_CODE.search(line, 0, 999) if " :: " in line else None
    if not code or _ECHOED.match(line[: code.end()]):
        return None
    if not (name := _QUOTED_NAME.match(line[code.end() :][:999])):
        return None
    return ResultLine(code[1], name[1] or name[4], int(name[2] or 0), int(name[3] or 0))


def banner(line: str) -> str | None:
    """The name in a test's banner."""
    match = BANNER.match(line) if " FAILED" in line and len(line) < MAX_ECHO_CHARS else None
    return match[1] if match else None


def quoted_banner(line: str) -> str | None:
    """The same after other text. Inside a test's output, this proves nothing."""
    before, stars, rest = line.partition("**** TEST ")
    return banner(stars + rest) if stars and not _ECHOED.match(f"{before[:999]}**** ") else None


def read_lit_block(lines: Lines, opener: ResultLine | None) -> Block:
    """From after a banner to its row of stars, or to the next test where the log was cut."""
    output = Output()
    section = previous = ""
    # With the external shell, stdout is printed bare and stderr always follows it.
    in_bare_stdout = False
    in_printed_block = False  # the test printed a lit log, and this is a failure in that one
    will_close = cache(lambda: lines.holds(TERMINATOR))
    for line in lines:
        text = line.lstrip()
        if in_bare_stdout and (banner(text) or (in_printed_block and text == TERMINATOR)):
            in_printed_block = text != TERMINATOR
        elif text.startswith("Command Output (std") and not in_printed_block:
            section, in_bare_stdout = text, False
        elif text == "--" and previous == "Command Output (stdout):" and not in_printed_block:
            in_bare_stdout = not lines.peek().startswith(_INTERNAL_SHELL)
        elif text == TERMINATOR and not in_bare_stdout:
            if not section or previous == "--" or _ends_run(lines.peek(), opener):
                return _block(output, closed=True)
        elif _starts_test(text, lines, opener, in_bare_stdout) or (
            not in_bare_stdout and _ends_paste(text, opener) and not will_close()
        ):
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
        return _follows(result, opener) or (not in_bare_stdout and bool(banner(lines.peek())))
    if in_bare_stdout:
        return False
    if quoted := quoted_result_line(text):
        return quoted.name == banner(lines.peek())
    return not opener and bool(banner(text))


def _ends_paste(text: str, opener: ResultLine | None) -> bool:
    """A test may print these too, so they count only where no row of stars follows."""
    return summary.starts_list(text) or (not opener and text.startswith("```"))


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
    seen_exit = False
    for line in lines:
        text = line.lstrip()
        other = file is not None and "RUN: at line" in text
        if text.startswith("Exit Code:"):  # old lit prints the script above it
            other = seen_exit or not (output.parts and "Script" in output.parts[0])
            seen_exit = True
        if " error: " in text and (error := DIAGNOSTIC.match(without_gutter(text))):
            echoed = bool(output.parts) and " note: " in output.parts[-1]
            if (
                not echoed
                and is_mismatch(error["message"])
                and error["file"] not in ("<stdin>", "command line")
            ):
                other = file not in (None, error["file"])
                file = error["file"]
        if output.parts and (other or _ends_excerpt(text)):
            lines.put_back(line)
            break
        output.add(line)
    return _block(output, closed=True)


def _ends_excerpt(text: str) -> bool:
    if text.startswith(_AFTER_EXCERPT) or summary.starts_list(text):
        return True
    return bool(result_line(text) or quoted_result_line(text) or banner(text))


def without_gutter(line: str) -> str:
    """A line of a command's stream, without the `# | ` of lit's internal shell."""
    return line[4:] if line.startswith("# |") else line


def _block(output: Output, *, closed: bool) -> Block:
    return Block("\n".join(output.parts), not closed or output.overflowed)
