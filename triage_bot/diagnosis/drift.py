"""What a FileCheck error shows of the change: the line found, how it differs, and where."""

from collections.abc import Iterable, Mapping

import regex

from triage_bot.filecheck.testfile import labelled_function
from triage_bot.model import Check, Drift
from triage_bot.parsers import filecheck
from triage_bot.parsers.filecheck import Category, FileCheckError
from triage_bot.parsers.records import Kind

_NEAR = 4  # lines; a match further off is more likely a look-alike than the same instruction
_ALIKE = (Drift.REG_COUNT, Drift.REGISTER, Drift.OPERAND, Drift.COST)  # the same instruction
_DECLARATION = regex.compile(r"\.reg\s++(\.\w++)\s++(%\w++)<(\d++)>")
_COST = regex.compile(r"Cost Model: .*? for(?: instruction)?: ")
_WILDCARD = regex.compile(r"%?\[\[[^\]]{0,100}+(?:\][^\]]{1,20}+){0,4}\]\]|\{\{.{0,100}?\}\}")
_OPCODE = regex.compile(
    r"(?:[^=;#]{1,200}+= )?(?:@!?%\w++ |(?:tail|musttail|renamable|frame-setup|nsw|nuw) )*+"
    r"([A-Za-z][\w.:]*+)(?<!:)(?=[\s;]|$)"
)
_REGISTER = regex.compile(
    r"[%$][\w.]++|\.?\$?L?_*+BB\d++_\d++|\b(?!i\d|[fbsu](?:16|32|64)\b)[a-z]{1,3}\d{1,3}\b"
    r"|\b[vs]\[\d++:\d++\]|\x00"
)
_FUNCTION = regex.compile(
    r"""^(?:define\b[^@]*+|(?:\w++\.)?func(?:\ private)?\ )@"?([\w.$-]++)
      | (?://|\#|;|@)\ (?:@|--\ Begin\ function\ )([\w.$]++)$
      | ^name:\s++([\w.$-]++)
      | \ function:?\ '([^']++)'
      | \.(?:func|entry)\ (?:\([^)]*+\)\ )?([\w$]++)
      | \[([\w$]+?)_param_\d
      | ^(?!LBB|BB|entry:|body:|liveins:)([A-Za-z_][\w$]*+):$
    """,
    regex.VERBOSE,
)


def describe(error: FileCheckError, input_lines: Mapping[int, str]) -> Check:
    actual, drift = None, Drift.UNKNOWN
    if error.category is Category.MISMATCH:
        actual, drift = _compare(error, input_lines)
    return Check(
        file=error.file,
        line=error.line,
        prefix=error.prefix,
        kind=error.kind,
        message=error.message,
        function=_function(error, input_lines),
        expected=_squeeze(error.pattern),
        actual=_squeeze(actual),
        drift=drift,
    )


def hints(errors: Iterable[FileCheckError], input_lines: Mapping[int, str]) -> tuple[str, ...]:
    """Signs that more changed than register numbers."""
    found = {}
    for error in errors:
        expected = _DECLARATION.match(error.pattern or "")
        start = error.notes.get(filecheck.PREVIOUS) or error.notes.get(filecheck.SCANNING)
        end = error.notes.get(filecheck.MATCHED) or error.notes.get(filecheck.INTENDED)
        if not (expected and start and end and error.kind is Kind.NEXT):
            continue
        if expected[2] not in end.text:
            continue
        for number in range(start.number + 1, min(end.number, start.number + _NEAR)):
            if new := _DECLARATION.match(input_lines.get(number, "")):
                found[new[1]] = (
                    "a predicate register (.reg .pred) is new, so the code gained a compare, "
                    "select or branch"
                    if new[1] == ".pred"
                    else f"registers of a new type (.reg {new[1]}) are in use"
                )
    return tuple(found.values())


def _squeeze(text: str | None) -> str | None:
    return None if text is None else " ".join(text.split())


def _compare(error: FileCheckError, input_lines: Mapping[int, str]) -> tuple[str | None, Drift]:
    expected, notes = error.pattern or "", error.notes
    if found := notes.get(filecheck.FOUND):
        return found.text, Drift.UNKNOWN
    if (other := notes.get(filecheck.NON_MATCHING)) and (match := notes.get(filecheck.MATCHED)):
        drift = drift_between(expected, other.text)
        far = match.number - other.number >= _NEAR
        return other.text, drift if drift in _ALIKE and far else Drift.INSERTED_LINE
    if match := notes.get(filecheck.MATCHED):
        return match.text, Drift.UNKNOWN
    scanning, intended = notes.get(filecheck.SCANNING), notes.get(filecheck.INTENDED)
    actual = intended.text if intended else None
    if scanning and error.kind is Kind.SAME:
        actual = scanning.text
    elif scanning and error.kind in (Kind.NEXT, Kind.EMPTY):
        # FileCheck's guess is the most similar line anywhere below. The next line is a fact.
        near = intended and intended.number - scanning.number <= _NEAR
        following = input_lines.get(scanning.number + 1)
        if following is not None and (
            drift_between(expected, following) in _ALIKE
            or not (near and drift_between(expected, actual or "") in _ALIKE)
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
    expected = _WILDCARD.sub("\0", " ".join(expected.split()))
    actual = " ".join(actual.split())
    old, new = _OPCODE.match(expected), _OPCODE.match(actual)
    if not old or not new:
        return Drift.UNKNOWN
    if old[1] != new[1]:
        # Two bare words are no instructions.
        return Drift.UNKNOWN if (old[1], new[1]) == (expected, actual) else Drift.OPCODE
    old_shape, new_shape = (_REGISTER.sub("%", text) for text in (expected, actual))
    return Drift.REGISTER if new_shape.startswith(old_shape) else Drift.OPERAND


def _function(error: FileCheckError, input_lines: Mapping[int, str]) -> str | None:
    if error.kind is Kind.LABEL and error.pattern:
        return labelled_function(error.pattern)
    if not error.notes:
        return None
    number = min(note.number for note in error.notes.values())
    # The dump leaves lines out, and beyond a gap another function may have begun.
    for above in range(number, max(number - 200, 0), -1):
        if above not in input_lines:
            break
        if match := _FUNCTION.search(input_lines[above][:500]):
            return next(filter(None, match.groups()))
    return None
