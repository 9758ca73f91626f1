"""Build errors in ninja's output, and lit's own when it cannot start."""

from itertools import islice

import regex

from .limits import MAX_ECHO_CHARS
from .records import BuildError
from .unwrap import Lines

# `FAILED: lib/IR/Sum.cpp.o`, up to the next step: `[3/90] Linking ...`
# Ninja lists files there. Others write words: `FAILED: Build did NOT complete successfully`.
_FAILED = regex.compile(r"FAILED: (?:\[code=-?\d++\] )?+(?![A-Za-z]++ [A-Za-z]++(?: |$))(\S++)")
_NEXT_STEP = regex.compile(r"(?:\d++\.\d++ )?\[\d++/\d++[\]/]|ninja: |FAILED: |```|-- Testing: ")
_ERROR = regex.compile(r"\berror(?: [A-Z]++\d++)?:|undefined reference|^Killed|Assertion ")
_TEST_TARGET = regex.compile(r"(?:^|[/\\])check(?:-[\w-]++)?(?:\.util)?$")
# `llvm-lit: TestingConfig.py:152: fatal: unable to parse config file 'lit.cfg.py', traceback: `
_LIT_FATAL = regex.compile(r"\S*lit(?:\.py)?: \S++(?<=:) fatal: (.+?)(, traceback: .*)?$")
_EXCEPTION = regex.compile(r"[\w.]++(?<=Error|Exception)(?::|$)")
_MAX_TRACEBACK_LINES = 40
_MAX_STEP_LINES = 500


def read_failed_step(line: str, lines: Lines) -> BuildError | None:
    """Reads the step that this `FAILED:` line opens."""
    failed = _FAILED.match(line)
    # A check target only repeats that tests failed, and lit's output may follow it.
    if not failed or _TEST_TARGET.search(failed[1]):
        return None
    step: list[str] = []
    while len(step) < _MAX_STEP_LINES and lines.peek() and not _NEXT_STEP.match(lines.peek()):
        step.append(next(lines).strip()[:MAX_ECHO_CHARS])
    if lines.peek().startswith("-- Testing: "):
        return None  # a check target under another name
    # The first line is the command, whose flags can hold "error" too.
    errors = [text for text in step if _ERROR.search(text) and " -o " not in text]
    return BuildError(failed[1], "\n".join(errors[:3] or step[1:][-3:]))


def read_lit_error(line: str, lines: Lines) -> BuildError | None:
    """Reads the error, with its traceback, that stopped lit before it ran a test."""
    if not (fatal := _LIT_FATAL.match(line)):
        return None
    traceback = islice(lines, _MAX_TRACEBACK_LINES if fatal[2] else 0)
    raised = next((text for text in map(str.strip, traceback) if _EXCEPTION.match(text)), "")
    return BuildError("lit", f"{fatal[1]}\n{raised[:MAX_ECHO_CHARS]}".strip())
