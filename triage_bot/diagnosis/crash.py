"""Whether a tool died, what its last words were, and in which pass and function."""

import re
from collections.abc import Iterable, Sequence

from triage_bot.findings.diagnosis import Shown
from triage_bot.findings.finding import Finding
from triage_bot.parsers.output import TestOutput
from triage_bot.records.triage import Crash

SIGPIPE = (-13, 141)  # only says that FileCheck left first
# SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGBUS on macOS, SIGSEGV
_SIGNALS = range(4, 12)
# SIGABRT as lit, a shell and a wrapper report it; then Windows' fail-fast, both ways, and its trap
_ABORTS = (-6, 134, 250, 0xC0000409, 0xC0000409 - (1 << 32), 0x80000003)

# `not llc ...`, or `"C:\b\not.exe" llc ...`
NEGATED = re.compile(r"""(?:^|[\s/\\"'])not(?:\.exe)?["']?\s""")
# ``Sum.cpp:9: void add(): Assertion `n > 0' failed.``, `==7==ERROR: AddressSanitizer: ...`
CAUSE = re.compile(
    r"Assertion [`'].* failed|Assertion failed|UNREACHABLE executed|(?:ERROR|WARNING): \w+Sanitizer"
    r"|: runtime error: |terminate called|terminating (?:due to|with) uncaught"
    r"|:\d++: (?:libc\+\+ Hardening )?assertion .* failed: "
)
# Without a crash after them, these are a tool's errors.
_FATAL = re.compile(r"LLVM ERROR: |fatal error: error in backend|\*\*\* Bad machine code")
# What other runtimes say before they trap, or print a stack of their own: Abseil, Swift, Flang
_LAST_ERROR = re.compile(r"Check failed: |\b[Ff]atal (?:\w++ ){0,2}error\b")
_WINDOWS_ABORT = r"^This application has requested the Runtime to terminate"
# LLVM's crash handler, or bash: `a.script: line 2:  17 Segmentation fault  llc`
_SIGN = re.compile(
    r"^Stack dump|^PLEASE submit a bug report|^Exception Code: 0x|\(core dumped\)"
    r"|: line \d++: ++\d++ (?:Segmentation fault|Abort|Illegal instruction|Bus error|Killed"
    rf"|Trace/|Floating point exception)|{_WINDOWS_ABORT}"
)
_SIGNAL_NAMES = (
    r"(?:Segmentation fault|Illegal instruction|Bus error|Aborted|Abort trap|Trace/\w++ trap"
    r"|Floating point exception|SIG(?:SEGV|ILL|BUS|ABRT|FPE|TRAP))"
)
_SIGNAL_NUMBERS = r"(?:[4-8]|1[01])\b"
# A wrapper, an emulator or a driver that passes a signal on: `uncaught target signal 11`,
# `died with <Signals.SIGSEGV: 11>`, `unable to execute command: Segmentation fault`
_PASSED_ON = re.compile(
    rf"(?:^|: |<Signals\.|\b(?:by|with|signal) |\d,? \(?){_SIGNAL_NAMES}(?:$|[:)>.,]| \()"
    r"|(?:\b(?:by|with|on|to|target|fatal|[Cc]aught|[Rr]eceived|status:) |\()signal:? "
    rf"{_SIGNAL_NUMBERS}|non-zero exit status -{_SIGNAL_NUMBERS}|failed due to signal"
)
_PYTHON = re.compile(r"python|\.py\b")
# `#4 0x00007f03 llvm::Sum::add(int) Sum.cpp:0:0`, or `4  opt  0x08580e43 llvm::Sum::add(int)`
_FRAME = re.compile(
    r"#?\d++ ++(?:\S++ ++)?0x[\da-fA-F]++ (?:in )?((?:\(anonymous namespace\)::)?[\w:~]++)"
)
# A frame of `abort`, or what Windows' C library says in it
_ABORT_SIGN = re.compile(rf"^#?\d++ .*\b(?:__GI_)?abort\b|{_WINDOWS_ABORT}")
_HANDLER_FRAME = re.compile(
    r"llvm::sys::|SignalHandler|CrashRecovery|report_fatal|llvm_unreachable|^_"
    r"|^(?:raise|abort|gsignal|pthread_kill)$"
)
# Has words, and is neither `note: run with RUST_BACKTRACE=1` nor a frame: `@ 0x55d0 main`
STATEMENT = re.compile(r"^(?!note: |@ ++0x).*?[A-Za-z]{2}")

# Where a tool was, from the most exact account to the least. In each, the last line counts.
_SITES = (
    # The IR verifier, under -verify-each. Its own pass is the one that the stack dump names.
    r'found after pass "(?P<pass>[^"]++)"',
    # The machine verifier: `# After Greedy Register Allocator`, `- function:    f`
    r"^# After (?P<pass>.++)",
    r"^- function: ++(?P<function>\S++)",
    # `2. Running pass 'X86 DAG->DAG Instruction Selection' on function '@f'`; the new pass
    # manager has double quotes, and says `on loop ... in function` too
    r"""(?:Running|Releasing) pass ['"](?P<pass>.+?)['"](?: on |$)""",
    r"""['"] (?:on|in) (?:machine )?function ['"]@?"?(?P<function>[^'"]++)"?['"]$""",
    # MLIR: Pipeline failed while executing `CSE` on 'func.func' operation: @f
    r"while executing \[?`(?P<pass>[^`]++)` on '[^']++' operation(?:: @(?P<function>[\w.$-]++))?",
    # The IR verifier, and instruction selection's `Cannot select`
    r"^[Ii]n function:? (?P<function>\S++)$",
    # clang's front end
    r"(?:Generating code for declaration|parsing function body) '(?P<function>.+)'",
)


def crash_site(lines: Sequence[str]) -> Crash | None:
    """The pass and the function that a stack dump or a verifier names in these lines."""
    lines = [line.strip()[:2000] for line in lines if _may_name_site(line)]
    if not any(line.startswith("- function:") for line in lines):
        lines = [line for line in lines if not line.startswith("# After ")]
    found: dict[str, str] = {}
    for site in _SITES:
        if match := next(filter(None, map(re.compile(site).search, reversed(lines))), None):
            found = {name: text for name, text in match.groupdict().items() if text} | found
    # The new pass manager prints a pass with its options: `instcombine<max-iterations=1>`.
    name = found.get("pass", "")
    name = name.partition("<")[0] if name.endswith(">") and " " not in name else name
    return Crash(name[:200] or None, found.get("function", "")[:400] or None) if found else None


def _may_name_site(line: str) -> bool:
    return any(word in line for word in ("pass", "function", "After ", "executing", "declaration"))


def crash_message(output: TestOutput, in_input: Sequence[str]) -> str | Finding | None:
    """What says most about a crash; None without one. `in_input` is stderr that FileCheck read."""
    expected = "--crash" in output.command
    lines = [] if expected else [*output.diagnostics.other, *in_input]
    status = _signal_status(output)
    cause = first(CAUSE, lines)
    # A sanitizer's report can be what the test is about.
    if cause and NEGATED.search(output.command) and "Sanitizer" in cause:
        cause = None
    passed_on = None if expected or _only_filecheck_failed(output) else _passed_on(output)
    if not (cause or status or passed_on or first(_SIGN, lines)):
        return None
    if cause:
        what = lines[lines.index(cause) + 1 :][:1]  # libstdc++ gives the exception's text below
        return " ".join([cause, *(line for line in what if line.startswith("what():"))])
    words = None if expected else _last_words(output.stderr)
    aborted = status in _ABORTS or first(_ABORT_SIGN, lines) or "Abort" in (passed_on or "")
    frames = [match[1] for line in lines if (match := _FRAME.match(line))]
    top = [frame for frame in frames if not _HANDLER_FRAME.search(frame)][:2]
    return (
        first(_FATAL, lines)
        or (first(_LAST_ERROR, output.stderr) if words and (aborted or not top) else None)
        or (words if aborted else None)
        or (f"in {' < '.join(top)}" if top else None)
        or next((line for line in reversed(lines) if "Running pass" in line), None)
        or (passed_on if passed_on and ": line " not in passed_on else None)
        or words
        or Finding(Shown.KILLED, numbers=(status,) if status else ())
    )


def first(pattern: re.Pattern[str], lines: Iterable[str]) -> str | None:
    return next((line for line in lines if pattern.search(line[:1000])), None)


def _signal_status(output: TestOutput) -> int | None:
    """The exit status that stands for a signal or a Windows exception, if one does."""
    for command, status in (*output.failed, (output.command, output.exit_code or 0)):
        # A shell adds 128 to a signal's number. Python negates it, and `exit` keeps the low byte.
        passed_on = status - 128 in _SIGNALS or (
            256 - status in _SIGNALS and _PYTHON.search(command)
        )
        if passed_on or (status < 0 and status not in SIGPIPE) or status >= 0x80000000:
            return status
    return None


def _only_filecheck_failed(output: TestOutput) -> bool:
    """Then a signal in the output is one that the test brings about, as a debugger's tests do."""
    if output.failed:
        return all("filecheck" in command.text.lower() for command in output.failed)
    return any(error.notes for error in output.diagnostics.errors)


def _passed_on(output: TestOutput) -> str | None:
    if any(line.startswith("AssertionError") for line in output.stderr):
        return None  # a debugger's test quotes what it expected
    return first(_PASSED_ON, output.stderr)


def _last_words(stderr: Sequence[str]) -> str | None:
    """The last line before the crash handler or the shell takes over, less notes and frames."""
    ends = (_SIGN, _PASSED_ON, _FRAME)
    end = next(
        (n for n, line in enumerate(stderr) if any(e.search(line[:999]) for e in ends)), None
    )
    return first(STATEMENT, reversed(stderr[:end]))
