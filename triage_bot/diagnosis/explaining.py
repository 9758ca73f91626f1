"""The line of standard error that explains a failure, where the tool's error does not."""

import re
from collections.abc import Iterable, Sequence

UNRECOGNIZED = "' is not a recognized "
# `'+zvq' is not a recognized feature for this target (ignoring feature)`, and so for a processor.
_UNRECOGNIZED = re.compile(
    r"'(?P<name>[^']++)' is not a recognized (?:feature|processor) for this target"
)
# What llc, opt and llvm-as say after the verifier's complaints
_AFTER_THE_VERIFIER = re.compile(
    r"input module (?:cannot be verified|is broken)|Broken (?:module|function) found"
)
_NO_COMPLAINT = re.compile(r"\b(?:warning|note|remark): |WARNING: |is not a recognized |^\W")
# The place or the program before `error: `, without the dots of `loading.../src/a.mlir:1:2: `
_ERROR_ONWARD = re.compile(r"(?:(?<= )(?!\S*\.{3})|(?<=\.{3})(?!\.))\S++ (?:fatal )?error: .*")
# Rust: `thread 'main' panicked at src/a.rs:12:5:`, with the message below
_PANIC = re.compile(r"thread '.*' (?:\(\d++\) )?panicked at ")


def unrecognized(command: str, stderr: Iterable[str]) -> str | None:
    """llc's warning that it ignores a feature or processor that the test asks for.

    It goes on without, so that the test no longer tests what it is about.
    """
    if "2>&1" in command:
        return None  # the warning may be what the test is about
    for line in stderr:
        found = _UNRECOGNIZED.match(line) if UNRECOGNIZED in line else None
        # Old attributes name many features that are long gone, nearly all to turn them off.
        if found and (found["name"].startswith("+") or found["name"] in command):
            return line
    return None


def with_complaint(message: str, stderr: Sequence[str]) -> str:
    """`input module is broken` says only that the verifier has complained, further up."""
    if not (verdict := _AFTER_THE_VERIFIER.search(message)) or message not in stderr:
        return message
    above = (line for line in stderr[: stderr.index(message)] if not _NO_COMPLAINT.search(line))
    return f"{complaint} ({verdict[0]})" if (complaint := next(above, None)) else message


def from_its_start(message: str) -> str:
    """An error that was printed behind a line without a newline."""
    before, found, _ = message.partition("error: ")
    onward = _ERROR_ONWARD.search(message) if found and before.count(" ") > 3 else None
    return onward[0] if onward and before.endswith((": ", ": fatal ")) else message


def panic(lines: Sequence[str]) -> str | None:
    for index, line in enumerate(lines):
        if _PANIC.match(line):
            return next(iter(lines[index + 1 :]), line) if line.endswith(":") else line
    return None
