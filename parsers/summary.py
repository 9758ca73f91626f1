"""The summary that closes a lit run: lists of tests by status, then counts."""

import regex

from .records import Status, Totals
from .unwrap import Lines

_LISTS = {
    "Failed": Status.FAIL,
    "Failing": Status.FAIL,
    "Unresolved": Status.UNRESOLVED,
    "Timed Out": Status.TIMEOUT,
    "Unexpectedly Passed": Status.XPASS,
    "Unexpected Passing": Status.XPASS,
}
_COUNTS = {
    **dict.fromkeys(("Passed", "Passed With Retry", "Expectedly Failed"), "passed"),
    **dict.fromkeys(("Expected Passes", "Expected Failures"), "passed"),
    **dict.fromkeys(("Unsupported", "Unsupported Tests", "Skipped", "Excluded"), "skipped"),
    **dict.fromkeys(("Unexpected Failures", "Unexpected Passes", "Unresolved Tests"), "failed"),
    **dict.fromkeys(_LISTS, "failed"),
}
# `Failed Tests (2):`, `  Passed: 7 (70.00%)`, and `--time-tests`' `1.50s: LLVM :: a.ll`
# A paste may have Markdown's or HTML's markup around each.
_MARKUP = r"(?:[-*#` ]|</?\w{1,9}>)*+"
_LIST = regex.compile(rf"{_MARKUP}({'|'.join(_LISTS)}) Tests \((\d{{1,9}})\){_MARKUP}:?{_MARKUP}$")
_COUNT = regex.compile(rf"({'|'.join(_COUNTS)}) *+: *+(\d{{1,9}})(?: \([\d.]++%\))?`*+$")
# `Clang Tools :: a/b.cpp`, alone on its line
_NAME = regex.compile(rf"{_MARKUP}([A-Za-z][^\s:]*+(?: [^\s:]++){{0,2}} :: [^\s*`<]++){_MARKUP}$")
_DISCOVERED = regex.compile(r"Total Discovered Tests: (\d{1,9})$")
_COMPILETEST = regex.compile(r"test result: \w++\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ")
TIME = regex.compile(r"(\d{1,9}\.\d\d)s: (.+ :: .+)$")


def starts_list(line: str) -> bool:
    return " Tests (" in line and bool(_LIST.match(line))


def lone_name(line: str) -> str | None:
    """The test whose name is all of this line: a title, or a list that has lost its heading."""
    match = _NAME.match(line) if " :: " in line else None
    return match[1] if match else None


def read_list(line: str, lines: Lines) -> dict[str, Status]:
    """The tests under a heading such as `Failed Tests (2):`."""
    listed: dict[str, Status] = {}
    if " Tests (" in line and (heading := _LIST.match(line)):
        if lines.peek().startswith("```") and " :: " not in lines.peek():
            next(lines)
        for _ in range(int(heading[2])):
            if " :: " not in lines.peek():
                break
            entry = next(lines).strip()
            listed[lone_name(entry) or entry] = _LISTS[heading[1]]
    return listed


def read_counts(line: str, lines: Lines, *, after_list: bool) -> Totals | None:
    """The counts that start at this line. Old lit may print them right after a list of tests."""
    if rust := _COMPILETEST.match(line):
        return Totals(passed=int(rust[1]), failed=int(rust[2]), skipped=int(rust[3]))
    discovered = _DISCOVERED.match(line)
    if after_list and (first := _COUNT.match(line)) and int(first[2]):
        lines.put_back(line)
    elif not discovered and not line.startswith("Testing Time: "):
        return None
    counts = dict.fromkeys(("passed", "skipped", "failed"), 0)
    while count := _COUNT.match(lines.peek()):
        counts[_COUNTS[count[1]]] += int(count[2])
        next(lines)
    if discovered and sum(counts.values()) < int(discovered[1]):
        # `lit -q` counts only failures, and a log can end among these lines.
        return Totals(**{field: count or None for field, count in counts.items()})
    return Totals(**counts) if any(counts.values()) else None
