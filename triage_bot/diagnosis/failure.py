"""Why a test failed. FileCheck has the last word in most outputs, and is often not the cause."""

from collections.abc import Iterable

import regex

from triage_bot.model import Failure
from triage_bot.parsers.filecheck import Category
from triage_bot.parsers.output import TestOutput
from triage_bot.parsers.records import Status

_UNRESOLVED = (
    "Test has no ", "Test has unterminated ", "Test has more than one ",
    "# shell parser error", "Exception during script execution",
)  # fmt: skip
_BAD_EXPRESSION = regex.compile(r"in \w++: directive on test line")
_UNIT = regex.compile(r"--gtest_filter=|^Script\(shard\):|^\[  FAILED  \]")
_UNIT_CAUSE = regex.compile(r":\d++: Failure|\(\d++\): error:|^Expected|^Value of:")
_CRASH_CAUSE = regex.compile(
    r"Assertion [`'].* failed|Assertion failed|UNREACHABLE executed|(?:ERROR|WARNING): \w+Sanitizer"
    r"|: runtime error: |terminate called"
)
_FATAL = regex.compile(r"LLVM ERROR: |fatal error: error in backend|\*\*\* Bad machine code")
_CRASH_SIGN = regex.compile(
    r"^Stack dump|^PLEASE submit a bug report|^Exception Code: 0x|\(core dumped\)"
    r"|: line \d++: ++\d++ (?:Segmentation fault|Aborted|Illegal instruction|Bus error|Killed)"
)
_FRAME = regex.compile(
    r"#?\d++ ++(?:\S++ ++)?0x[\da-fA-F]++ (?:in )?((?:\(anonymous namespace\)::)?[\w:~]++)"
)
_HANDLER_FRAME = regex.compile(
    r"llvm::sys::|SignalHandler|CrashRecovery|report_fatal|llvm_unreachable|^_"
    r"|^(?:raise|abort|gsignal|pthread_kill)$"
)
_VERIFY = regex.compile(
    r"diagnostics (?:seen but not expected|expected but not seen)|no expected directives found"
    r"|error: unexpected (?:error|warning|remark|note): |error: expected \w++ .* was not produced"
)
_TOOL_ERROR = regex.compile(
    r"(?:^|: )(?:fatal )?error: |^LLVM ERROR: |Unknown command line argument|: command not found"
    r"|: No such file or directory|Too many positional arguments|: for the -\S++ option: "
    r"|syntax error near|^Traceback \(most recent|^\S++: unknown pass name"
)
# In FileCheck's input only a tool that gives up counts: tests check diagnostics all the time.
_TOOL_GAVE_UP = regex.compile(
    r"^(?:\S*[/\\])?(?:opt|llc|lli|clang|[\w-]+-opt|llvm-[\w-]++)(?:\.exe)?: "
    r"(?:.*\berror: |Unknown command line argument|unknown pass name|for the -\S++ option)"
    r"|^LLVM ERROR: "
)
_NEGATED = regex.compile(r"""(?:^|[\s/\\"'])not(?:\.exe)?["']?\s""")
_SIGPIPE = (-13, 141)  # only says that FileCheck left first


def status_of(output: TestOutput) -> Status:
    """For xunit and Markdown, which call everything a failure."""
    if any(line.startswith("Timeout: Reached") for line in output.head):
        return Status.TIMEOUT
    if any(line.startswith(_UNRESOLVED) or _BAD_EXPRESSION.match(line) for line in output.head):
        return Status.UNRESOLVED
    return Status.XPASS if output.exit_code == 0 else Status.FAIL


def classify(name: str, status: Status, output: TestOutput) -> tuple[Failure, str | None]:
    """The kind of failure, and the line that says most about it."""
    said = output.diagnostics.other
    if status is Status.TIMEOUT:
        return Failure.TIMEOUT, next((t for t in output.head if t.startswith("Timeout")), None)
    if status is Status.XPASS:
        return Failure.XPASS, "passes, but is marked XFAIL"
    if "-Unit :: " in name or (output.run_line is None and _first(_UNIT, said)):
        return Failure.UNIT, _first(_CRASH_CAUSE, said) or _first(_UNIT_CAUSE, said)
    if status is Status.UNRESOLVED:
        return Failure.UNKNOWN, next((t for t in said if not t.startswith("Exit Code")), None)
    if crash := _crash(output):
        return Failure.CRASH, crash
    if verify := _first(_VERIFY, said):
        detail = said[said.index(verify) + 1 :][:1] if verify.endswith(":") else ()
        return Failure.VERIFY, " ".join([verify, *detail])
    errors = {error.category: error for error in reversed(output.diagnostics.errors)}
    if error := errors.get(Category.SYNTAX) or errors.get(Category.USAGE):
        return Failure.BAD_CHECK, error.message
    if message := _tool_error(output):
        return Failure.TOOL_ERROR, message
    if Category.MISMATCH in errors:
        return Failure.MISMATCH, None
    if error := errors.get(Category.VARIABLE):
        return Failure.BAD_CHECK, error.message
    if Category.EMPTY_INPUT in errors:
        return Failure.TOOL_ERROR, "the command before FileCheck printed nothing"
    # Exit 1 may be FileCheck's, in output that was cut or that we cannot read.
    maybe_filecheck = output.exit_code == 1 and "filecheck" in output.command.lower()
    if output.command and output.exit_code and not maybe_filecheck:
        return Failure.TOOL_ERROR, f"exit status {output.exit_code}"
    return Failure.UNKNOWN, None


def _first(pattern: regex.Pattern[str], lines: Iterable[str]) -> str | None:
    return next((line for line in lines if pattern.search(line[:1000])), None)


def _stderr_in_input(output: TestOutput) -> list[str]:
    """With `2>&1` a tool's last words are FileCheck's input, and look like a mismatch."""
    if output.command and "2>&1" not in output.command and "|&" not in output.command:
        return []
    if not output.command and any(
        _TOOL_ERROR.search(error.pattern or "") for error in output.diagnostics.errors
    ):
        return []  # the test looks for an error
    return [text for _, text in sorted(output.diagnostics.input_lines.items())]


def _crash(output: TestOutput) -> str | None:
    lines = [*output.diagnostics.other, *_stderr_in_input(output)]
    if "--crash" in output.command:
        lines = []
    statuses = [command.status for command in output.failed] + [output.exit_code or 0]
    signal = next((status for status in statuses if _is_signal(status)), None)
    cause = _first(_CRASH_CAUSE, lines)
    # A sanitizer's report can be what the test is about.
    if cause and _NEGATED.search(output.command) and "Sanitizer" in cause:
        cause = None
    if not (cause or signal or _first(_CRASH_SIGN, lines)):
        return None
    cause = cause or _first(_FATAL, lines)
    frames = [m[1] for line in lines if (m := _FRAME.match(line))]
    top = [frame for frame in frames if not _HANDLER_FRAME.search(frame)][:2]
    if cause or top:
        return cause or "in " + " < ".join(top)
    return _first(regex.compile("Running pass"), lines) or f"crashed (exit status {signal or '?'})"


def _is_signal(status: int) -> bool:
    windows_exception = status >= 0x80000000
    return status not in _SIGPIPE and (status < 0 or 132 <= status <= 139 or windows_exception)


def _tool_error(output: TestOutput) -> str | None:
    failed = [
        command
        for command in output.failed
        if "filecheck" not in command.text.split(" ", 1)[0].lower()
        and command.text
        and command.status not in _SIGPIPE
    ]
    mismatched = any(error.category is Category.MISMATCH for error in output.diagnostics.errors)
    # Errors do not make a tool error where they are expected, or the tool is known to have passed.
    if mismatched and not failed and (output.failed or _NEGATED.search(output.command)):
        return None
    said = output.diagnostics.other
    if mismatched and not output.command:
        said = ()  # around a bare excerpt stands prose, or compiletest's own `error:`
    message = _first(_TOOL_ERROR, (line for line in said if "'FileCheck' failed" not in line))
    if message and message.startswith("Traceback"):
        message = _first(regex.compile(r"^[\w.]+Error\b"), said) or message
    message = message or _first(_TOOL_GAVE_UP, _stderr_in_input(output))
    if message or not failed:
        return message
    program = regex.split(r"[/\\]", failed[0].text.split(" ", 1)[0])[-1].strip("\"'")
    if program.startswith("not"):
        return "a command under `not` succeeded"
    return f"{program} exited with status {failed[0].status}"
