"""Python's tracebacks: of a test, of a tool, or of lit itself."""

import re
from collections.abc import Sequence

# `File "/src/lit/worker.py", line 1, in run`
_FRAME = re.compile(r'File ".+", line \d++')
# `AssertionError: 4 != 3`, `subprocess.TimeoutExpired: ...`, `KeyboardInterrupt`
_EXCEPTION = re.compile(r"(?>(?:\w++\.)*)[A-Z]++[a-z]\w*+(?:: |:$|$)")
_CHAINED = ("During handling of the above", "The above exception was")
# unittest's last line, `FAILED (failures=1)`, or pytest's `E   assert 4 == 3`
_TEST_RUNNER = re.compile(r"FAILED \((?:failures|errors|unexpected successes)=|E {3,}+assert ")


def exception(lines: Sequence[str]) -> str | None:
    """What ended the first traceback, or the last one that was raised in handling it."""
    found = None
    in_traceback = False
    for index, line in enumerate(lines):
        if _FRAME.match(line) or line.startswith("Traceback (most recent"):
            in_traceback = True
        elif line.startswith("AssertionError") or (in_traceback and _EXCEPTION.match(line)):
            following = lines[index + 1 : index + 2]
            found = " ".join([line, *following]) if line.endswith(":") else line
            if line == "AssertionError":  # of a plain `assert`, which the traceback shows
                above = (text for text in lines[:index][-2:] if text.startswith("assert "))
                found = ": ".join([line, *above])
            if not any(text.startswith(_CHAINED) for text in following):
                break
            in_traceback = False
    return found


def failed_test(lines: Sequence[str]) -> str | None:
    """Why a test that is written in Python failed; None if it is no such test."""
    raised = exception(lines)
    verdict = next((line for line in lines if _TEST_RUNNER.match(line)), None)
    return raised or verdict if verdict or (raised or "").startswith("AssertionError") else None
