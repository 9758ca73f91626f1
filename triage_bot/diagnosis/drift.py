"""What a FileCheck error shows of the change: the line found, how it differs, and where."""

import re
from collections.abc import Iterable, Mapping

from triage_bot.diagnosis.functions import failing_function
from triage_bot.diagnosis.guesses import SAME_INSTRUCTION
from triage_bot.filecheck.patterns import substitute
from triage_bot.filecheck.runlines import Prints
from triage_bot.findings.diagnosis import Shown
from triage_bot.findings.finding import Finding
from triage_bot.parsers.check_errors import (
    FOUND,
    INTENDED,
    MATCHED,
    NON_MATCHING,
    PREVIOUS,
    SCANNING,
    Category,
    FileCheckError,
)
from triage_bot.parsers.filecheck import WRONG_LINE
from triage_bot.parsers.records import Kind
from triage_bot.records.triage import Check, Drift

_NEAR = 4  # lines; a match further off is more likely a look-alike than the same instruction
# PTX's `.reg .b32 %r<5>;`
_DECLARATION = re.compile(r"\.reg\s++(\.\w++)\s++(%\w++)<(\d++)>")
# `Cost Model: Found an estimated cost of 2 for instruction: `
_COST = re.compile(r"Cost Model: .*? for(?: instruction)?: ")
# The `add` of `add r1, r2`, `%r = add i32 %x, 1` and `@%p1 add.s32 %r1, 4;`
_OPCODE = re.compile(
    r"(?:[^=;#]{1,200}+= )?(?>(?:@!?%\w++ |(?:tail|musttail|renamable|frame-setup|nsw|nuw) )*)"
    r"([A-Za-z][\w.:]*+)(?<!:)(?=[\s;]|$)"
)
# `%r1`, `$a0`, `.LBB0_2`, `x19`, `v[0:1]` or a pattern's wildcard; but no type, such as `i32`
_REGISTER = re.compile(
    r"[%$][\w.]++|\.?\$?L?_*+BB\d++_\d++|\b(?!i\d|[fbsu](?:16|32|64)\b)[a-z]{1,3}\d{1,3}\b"
    r"|\b[vs]\[\d++:\d++\]|\x00"
)


def describe(error: FileCheckError, input_lines: Mapping[int, str], prints: Prints | None) -> Check:
    actual, drift = None, Drift.UNKNOWN
    if error.category is Category.MISMATCH:
        actual, drift = _compare(error, input_lines)
    expected, actual = _squeeze(error.pattern), _squeeze(actual)
    if actual == expected and actual and FOUND not in error.notes:
        # The text is there, in the wrong place or unmatched for a reason that the log hides.
        actual, drift = None, drift if drift is Drift.INSERTED_LINE else Drift.UNKNOWN
    return Check(
        file=error.file,
        line=error.line,
        prefix=error.prefix,
        kind=error.kind,
        message=error.message,
        function=failing_function(error, input_lines, prints),
        expected=expected,
        actual=actual,
        drift=drift,
        guessed=actual is not None and _is_guess(actual, error, input_lines),
    )


def _is_guess(actual: str, error: FileCheckError, input_lines: Mapping[int, str]) -> bool:
    """Whether only FileCheck's "possible intended match" points at this line."""
    intended, scanning = error.notes.get(INTENDED), error.notes.get(SCANNING)
    step = {Kind.SAME: 0, Kind.NEXT: 1, Kind.EMPTY: 1}.get(error.kind or Kind.PLAIN)
    due = input_lines.get(scanning.number + step) if scanning and step is not None else None
    return bool(intended) and _squeeze(due) != actual


def hints(errors: Iterable[FileCheckError], input_lines: Mapping[int, str]) -> list[Finding]:
    """Signs that more changed than register numbers."""
    found = {}
    for error in errors:
        expected = _DECLARATION.match(error.pattern or "")
        start = error.notes.get(PREVIOUS) or error.notes.get(SCANNING)
        end = error.notes.get(MATCHED) or error.notes.get(INTENDED)
        if not (expected and start and end and error.kind is Kind.NEXT):
            continue
        if expected[2] not in end.text:
            continue
        for number in range(start.number + 1, min(end.number, start.number + _NEAR)):
            if new := _DECLARATION.match(input_lines.get(number, "")):
                kind = Shown.NEW_PREDICATE if new[1] == ".pred" else Shown.NEW_REGISTER_TYPE
                found[new[1]] = Finding(kind, (new[1],))
    return list(found.values())


def _squeeze(text: str | None) -> str | None:
    return None if text is None else " ".join(text.split())


def _compare(error: FileCheckError, input_lines: Mapping[int, str]) -> tuple[str | None, Drift]:
    expected, notes = error.pattern or "", error.notes
    if found := notes.get(FOUND):
        return found.text, Drift.UNKNOWN
    if (other := notes.get(NON_MATCHING)) and (match := notes.get(MATCHED)):
        drift = drift_between(expected, other.text)
        far = match.number - other.number >= _NEAR
        return other.text, drift if drift in SAME_INSTRUCTION and far else Drift.INSERTED_LINE
    if error.message == WRONG_LINE and error.kind is Kind.NEXT:
        # It matched further down. The log was cut before the line that stands in its place.
        previous = notes.get(PREVIOUS)
        return input_lines.get(previous.number + 1) if previous else None, Drift.INSERTED_LINE
    if match := notes.get(MATCHED):
        return match.text, Drift.UNKNOWN
    scanning, intended = notes.get(SCANNING), notes.get(INTENDED)
    actual = intended.text if intended else None
    if scanning and error.kind is Kind.SAME:
        actual = scanning.text
    elif scanning and error.kind in (Kind.NEXT, Kind.EMPTY):
        # FileCheck's guess is the most similar line anywhere below. The next line is a fact.
        near = intended and intended.number - scanning.number <= _NEAR
        following = input_lines.get(scanning.number + 1)
        if following is not None and (
            drift_between(expected, following) in SAME_INSTRUCTION
            or not (near and drift_between(expected, actual or "") in SAME_INSTRUCTION)
        ):
            actual = following
    if actual is None or error.kind is Kind.LABEL:
        return actual, Drift.UNKNOWN
    return actual, drift_between(expected, actual)


def drift_between(expected: str, actual: str) -> Drift:
    old, new = _DECLARATION.match(expected), _DECLARATION.match(actual)
    if old and new and old[2] == new[2]:
        return Drift.REG_COUNT if old[1] == new[1] else Drift.OPERAND
    if old:
        return Drift.UNKNOWN if new else Drift.REMOVED_LINE
    if new:
        return Drift.INSERTED_LINE
    old, new = _COST.match(expected), _COST.match(actual)
    if old and new:
        if old[0] != new[0]:
            return Drift.COST
        expected, actual = expected[old.end() :], actual[new.end() :]
    expected = substitute(" ".join(expected.split()), lambda piece: "\0").replace("%\0", "\0")
    actual = " ".join(actual.split())
    old, new = _OPCODE.match(expected), _OPCODE.match(actual)
    if not old or not new:
        return Drift.UNKNOWN
    if old[1] != new[1]:
        # Two bare words are no instructions.
        return Drift.UNKNOWN if (old[1], new[1]) == (expected, actual) else Drift.OPCODE
    old_shape, new_shape = (_REGISTER.sub("%", text) for text in (expected, actual))
    return Drift.REGISTER if new_shape.startswith(old_shape) else Drift.OPERAND
