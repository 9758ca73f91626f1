"""Why a test failed. FileCheck has the last word in most outputs, and is often not the cause."""

import re
from typing import NamedTuple

from triage_bot.diagnosis import explaining, python_errors
from triage_bot.diagnosis.crash import (
    CAUSE,
    NEGATED,
    SIGPIPE,
    STATEMENT,
    crash_message,
    crash_site,
    first,
)
from triage_bot.findings.diagnosis import Shown
from triage_bot.findings.finding import Finding
from triage_bot.parsers.check_errors import Category
from triage_bot.parsers.output import TestOutput
from triage_bot.parsers.records import Status
from triage_bot.records.triage import Crash, Failure

_UNRESOLVED = (
    "Test has no ", "Test has unterminated ", "Test has more than one ",
    "# shell parser error", "Exception during script execution",
)  # fmt: skip
_GIVES_UP = ("LLVM ERROR: ", "fatal error: error in backend")
_TRACEBACK = "Traceback (most recent call last):"
# `in REQUIRES: directive on test line 2`
_BAD_EXPRESSION = re.compile(r"in \w++: directive on test line")
# gtest's output, and in it `Sum.cpp:9: Failure` or MSVC's `Sum.cpp(9): error:`
_UNIT = re.compile(r"--gtest_filter=|^Script\(shard\):|^\[  FAILED  \]")
_UNIT_CAUSE = re.compile(r":\d++: Failure|\(\d++\): error:|^Expected|^Value of:")
# -verify in clang, Swift and MLIR: `error: expected error "x" was not produced`
_VERIFY = re.compile(
    r"diagnostics (?:with '\w++' severity )?(?:seen but not expected|expected but not seen)"
    r"|no expected directives found|error: unexpected (?:error|warning|remark|note)(?: produced)?: "
    r"|error: expected \w++ (?:.* was )?not produced|' diagnostic emitted when expecting "
)
# `llc: error: no such target`, `bash: opt: command not found`
_TOOL_ERROR = re.compile(
    r"(?:^|: )(?:fatal )?error: |^LLVM ERROR: |Unknown command line argument|: command not found"
    r"|: No such file or directory|Too many positional arguments|: for the -\S++ option: "
    r"|syntax error near|^Traceback \(most recent|^\S++: unknown pass name"
)
# In FileCheck's input only a tool that gives up counts: tests check diagnostics all the time.
_TOOL_GAVE_UP = re.compile(
    r"^(?:\S*[/\\])?(?:opt|llc|lli|clang|[\w-]+-opt|llvm-[\w-]++)(?:\.exe)?: "
    r"(?:.*\berror: |Unknown command line argument|unknown pass name|for the -\S++ option)"
    r"|^LLVM ERROR: "
)


class Reason(NamedTuple):
    failure: Failure
    said: str | Finding | None = None  # the log's line that says most, or else what we see in it
    crash: Crash | None = None


def status_of(output: TestOutput) -> Status:
    """For xunit and Markdown, which call everything a failure."""
    if any(line.startswith("Timeout: Reached") for line in output.head):
        return Status.TIMEOUT
    if any(line.startswith(_UNRESOLVED) or _BAD_EXPRESSION.match(line) for line in output.head):
        return Status.UNRESOLVED
    return Status.XPASS if output.exit_code == 0 else Status.FAIL


def classify(name: str, status: Status, output: TestOutput) -> Reason:
    said, in_input = output.diagnostics.other, _stderr_in_input(output)
    if status is Status.TIMEOUT:
        timeout = next((line for line in output.head if line.startswith("Timeout")), None)
        return Reason(Failure.TIMEOUT, timeout)
    if status is Status.XPASS:
        return Reason(Failure.XPASS, Finding(Shown.PASSES_WITH_XFAIL))
    if "-Unit :: " in name or (output.run_line is None and first(_UNIT, said)):
        return Reason(Failure.UNIT, first(CAUSE, said) or first(_UNIT_CAUSE, said))
    if any(line.startswith(_UNRESOLVED) for line in output.head):
        return _unresolved(output)
    ignored = explaining.unrecognized(output.command, output.printed)
    if crash := crash_message(output, in_input):
        if isinstance(crash, str):
            # Without its feature, a back end cannot select the test's code. A signal is a bug.
            if ignored and crash.startswith(_GIVES_UP):
                return Reason(Failure.TOOL_ERROR, f"{ignored}. Then {crash}")
            crash = explaining.with_complaint(crash, output.stderr)
        return Reason(Failure.CRASH, crash, crash_site([*said, *in_input]))
    python = [] if _errors_are_expected(output) else [*said, *_traceback_in_input(output, in_input)]
    if message := python_errors.failed_test(python):
        return Reason(Failure.UNIT, message)
    if not _mismatched(output) and first(_UNIT, said) and (cause := first(_UNIT_CAUSE, said)):
        return Reason(Failure.UNIT, cause)  # a RUN line ran a gtest program
    if status is Status.UNRESOLVED:
        return _unresolved(output)
    if verify := first(_VERIFY, said):
        detail = said[said.index(verify) + 1 :][:1] if verify.endswith(":") else ()
        return Reason(Failure.VERIFY, " ".join([verify, *detail]))
    errors = {error.category: error for error in reversed(output.diagnostics.errors)}
    error = errors.get(Category.SYNTAX) or errors.get(Category.USAGE)
    tool_error = _tool_error(output, in_input)
    # A new test has no checks yet, and none can be written while its tool fails.
    negated = NEGATED.search(output.command)
    if error and not (lacks_checks(error.message) and tool_error and not negated):
        return Reason(Failure.BAD_CHECK, error.message)
    if tool_error:
        # A verifier may end its tool with an error in place of a stack dump.
        return Reason(Failure.TOOL_ERROR, tool_error, crash_site([*said, *in_input]))
    if Category.MISMATCH in errors:
        return Reason(Failure.TOOL_ERROR, ignored) if ignored else Reason(Failure.MISMATCH)
    if error := errors.get(Category.VARIABLE):
        return Reason(Failure.BAD_CHECK, error.message)
    if Category.EMPTY_INPUT in errors:
        return Reason(Failure.TOOL_ERROR, Finding(Shown.PRINTED_NOTHING))
    if panic := explaining.panic(said):
        return Reason(Failure.TOOL_ERROR, panic)
    # Exit 1 may be FileCheck's, in output that was cut or that we cannot read.
    maybe_filecheck = output.exit_code == 1 and "filecheck" in output.command.lower()
    if output.command and output.exit_code and not maybe_filecheck:
        exited = Finding(Shown.EXITED, numbers=(output.exit_code,))
        return Reason(Failure.TOOL_ERROR, _last_line(output) or exited)
    return Reason(Failure.UNKNOWN)


def lacks_checks(message: str | None) -> bool:
    """Whether this is FileCheck's error for a prefix that the test never uses."""
    return (message or "").lower().startswith("no check strings found")


def _unresolved(output: TestOutput) -> Reason:
    """lit could not run the test, or could not tell how it went."""
    said = output.diagnostics.other
    return Reason(Failure.UNKNOWN, python_errors.exception(said) or next(iter(said), None))


def _stderr_in_input(output: TestOutput) -> list[str]:
    """With `2>&1` a tool's last words are FileCheck's input, and look like a mismatch."""
    if output.command and "2>&1" not in output.command and "|&" not in output.command:
        return []
    if not output.command and any(
        _TOOL_ERROR.search(error.pattern or "") for error in output.diagnostics.errors
    ):
        return []  # the test looks for an error
    return [text for _, text in sorted(output.diagnostics.input_lines.items())]


def _traceback_in_input(output: TestOutput, in_input: list[str]) -> list[str]:
    """FileCheck's input from a Python traceback on, unless a failing check looks for one."""
    patterns = [error.pattern or "" for error in output.diagnostics.errors]
    if _TRACEBACK not in in_input or any("Error" in p or "Traceback" in p for p in patterns):
        return []
    return in_input[in_input.index(_TRACEBACK) :]


def _failed_tools(output: TestOutput) -> list[tuple[str, int]]:
    """The programs that lit's internal shell says failed, less FileCheck, with their statuses."""
    return [
        (re.split(r"[/\\]", command.text.split(" ", 1)[0])[-1].strip("\"'"), command.status)
        for command in output.failed
        if command.text and command.status not in SIGPIPE
        if not _is_filecheck(command.text)
    ]


def _is_filecheck(command: str) -> bool:
    """Also a script that wraps it, as in `python3 utils/PathSanitizingFileCheck`."""
    program, *arguments = command.lower().split(" ", 2)
    return "filecheck" in program or ("python" in program and "filecheck" in "".join(arguments[:1]))


def _mismatched(output: TestOutput) -> bool:
    return any(error.category is Category.MISMATCH for error in output.diagnostics.errors)


def _errors_are_expected(output: TestOutput) -> bool:
    """Whether FileCheck failed, and the tool is meant to fail or is known to have passed."""
    excused = bool(output.failed or NEGATED.search(output.command))
    return _mismatched(output) and not _failed_tools(output) and excused


def _tool_error(output: TestOutput, in_input: list[str]) -> str | Finding | None:
    if _errors_are_expected(output):
        return None
    said = output.diagnostics.other
    if _mismatched(output) and not output.command:
        said = ()  # around a bare excerpt stands prose, or compiletest's own `error:`
    message = first(_TOOL_ERROR, (line for line in said if "'FileCheck' failed" not in line))
    if message and "may not occur within a group" in message:  # it took `-prefer-x` for `-p -r ...`
        message = next((line for line in said if "Unknown command line" in line), message)
    if message:
        message = explaining.from_its_start(explaining.with_complaint(message, output.stderr))
    if not message or message.startswith("Traceback"):
        message = python_errors.exception(said) or message
    message = message or first(_TOOL_GAVE_UP, in_input)
    if traceback := _traceback_in_input(output, in_input):
        message = message or python_errors.exception(traceback) or traceback[0]
    if message or not (failed := _failed_tools(output)):
        return message
    program, status = failed[0]
    if program.removesuffix(".exe") == "not":
        return Finding(Shown.NEGATED_SUCCEEDED)
    return _last_line(output) or Finding(Shown.EXITED, (program,), (status,))


def _last_line(output: TestOutput) -> str | None:
    return first(STATEMENT, reversed(output.stderr))
