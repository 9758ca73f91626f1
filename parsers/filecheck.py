"""FileCheck's errors, with the notes and the input dump that explain them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from . import python_filecheck
from .check_errors import FOUND, NOTES, Category, FileCheckError, InputLine, split_label

# `sum.ll:7:15: error: CHECK: expected string not found in input`
DIAGNOSTIC = re.compile(
    r"\s*+(?P<file>(?:[A-Za-z]:)?[^:]++):(?P<line>\d{1,9}):(?P<column>\d{1,9}): "
    r"(?P<severity>error|note|remark|warning): (?P<message>.*)"
)
NOT_FOUND = "expected string not found in input"
WRONG_LINE = "is not on the line after the previous match"
_MISMATCHES = (
    NOT_FOUND,
    WRONG_LINE,
    "excluded string found in input",
    "is on the same line as previous match",
    "is not on the same line as the previous match",
)
# `CHECK-COUNT: expected string not found in input (2 out of 3)`
_MISMATCH = re.compile(
    rf"(?:([\w-]++)(?:\{{LITERAL\}})?: )?((?:{'|'.join(_MISMATCHES)})(?: \(\d++ out of \d++\))?)"
)
# `CHECK-NEXT: expected str`, `CHECK-NEXT: is not on [...]` or `CHECK-NE`: a log ends anywhere
_CUT = re.compile(
    r"(?:(?P<label>[A-Z\d][\w-]*+)(?:\{LITERAL\})?(?:(?P<colon>:) ?|$))?(?P<words>[a-z ]*+)"
    r"(?:\[?(?:\.\.\.|…).*)?"
)
_VARIABLE = ("undefined variable: ", "unable to substitute variable")
_USAGE = re.compile(
    r"""(?:(?:filecheck\ )?error:\ )?([Nn]o\ check\ strings\ found\ with\ prefix
                     (?:\ '?([\w-]++):|es\ ).*
                     |supplied\ (?:check|comment)\ prefix\ .*)
      | (Could\ not\ open\ (?:check|input)\ file\ .* | <check-file>\ not\ specified
        |Missing\ [a-z\ ]{1,20}\ in\ command-line\ definition\ .*)""",
    re.VERBOSE,
)
_EMPTY_INPUT = re.compile(r"(?:FileCheck|filecheck) error: ('.*' is empty\.)")
# `CHECK-NEXT:`, and `; CHECK-NEXT:` at the start of a line
_DIRECTIVE = re.compile(r"(?<![\w-])([\w-]++)(?:\{LITERAL\})?:")
_COMMENTED_DIRECTIVE = re.compile(r"\s*+[;/#!@*]++\s*+[A-Z][A-Z\d_-]++(?:\{LITERAL\})?:")
_CARET = re.compile(r"\s*+~*+\^[~\s]*+$")
_BOILERPLATE = ("Input file: ", "Check file: ", "-dump-input=help", "Input was:")


@dataclass(frozen=True)
class Diagnostics:
    errors: tuple[FileCheckError, ...] = ()
    input_lines: Mapping[int, str] = field(default_factory=dict)  # from the dump and the notes
    other: tuple[str, ...] = ()  # lines that are not FileCheck's
    cut: bool = False  # an error breaks off in the middle of its message


def parse_diagnostics(lines: Sequence[str], prefixes: Sequence[str]) -> Diagnostics:
    """`prefixes` are the command line's, which alone tell ISEL-DAG from ISEL with -DAG."""
    errors: list[FileCheckError] = []
    input_lines: dict[int, str] = {}
    other = []
    notes: dict[str, InputLine] = {}
    in_dump = cut = False
    index = 0
    while index < len(lines):
        line = lines[index]
        index += 1
        text = line.strip()
        number, colon, dumped = text.partition(":") if in_dump else ("", "", "")
        if colon and number.isdecimal() and len(number) < 10:
            input_lines[int(number)] = dumped.strip()
            continue
        if text in ("<<<<<<", ">>>>>>"):
            in_dump = text[0] == "<"
        elif in_dump and not _restarts(line):
            continue
        elif found := _diagnostic(lines, index - 1):
            in_dump = False
            diagnostic, index = found
            echo, index = _echo(lines, index)
            message = diagnostic["message"].strip()
            if diagnostic["severity"] == "error":
                notes = {}
                if error := _error(diagnostic, echo, prefixes):
                    errors.append(replace(error, notes=notes))
                elif error := _cut_error(diagnostic, echo, prefixes):
                    errors.append(replace(error, notes=notes))
                    cut = True
                elif message.endswith("string occurred!"):
                    notes[FOUND] = InputLine(int(diagnostic["line"]), echo.strip())
                else:
                    other += [text, echo]
            elif message.endswith("pattern specified here"):
                # Old FileCheck puts a -NOT error in the input, and the directive in a note.
                errors.append(replace(_located(diagnostic, echo, prefixes, None), notes=notes))
            elif message in NOTES and line != _at(lines, index):  # log viewers repeat lines
                notes.setdefault(message, InputLine(int(diagnostic["line"]), echo.strip()))
        elif ":" in text and (read := python_filecheck.read_error(lines, index - 1, prefixes)):
            errors.append(read[0])
            index = read[1]
        elif error := _unlocated(text):
            errors.append(error)
        elif not text.startswith(_BOILERPLATE):
            other.append(text)
    for error in errors:
        for note in error.notes.values():
            input_lines.setdefault(note.number, note.text)
    return Diagnostics(_without_repeats(errors), input_lines, tuple(other), cut)


def _restarts(line: str) -> bool:
    """Whether a dump that was pasted without its end gives way to another error."""
    return " error: " in line and bool(DIAGNOSTIC.match(line))


def _diagnostic(lines: Sequence[str], index: int) -> tuple[re.Match[str], int] | None:
    """The diagnostic that starts here, and the line after it. Joins hard-wrapped lines."""
    if ":" not in lines[index]:
        return None
    whole = DIAGNOSTIC.match(lines[index])
    if whole and (_is_known(whole["message"]) or _CARET.match(_at(lines, index + 2))):
        return whole, index + 1
    first, second, third = (_at(lines, index + step).strip() for step in range(3))
    if not DIAGNOSTIC.match(second):
        for gap in (" ", ""):
            for count, text in ((2, first + gap + second), (3, gap.join((first, second, third)))):
                if (joined := DIAGNOSTIC.match(text)) and _is_known(joined["message"]):
                    return joined, index + count
    return (whole, index + 1) if whole else None


def _at(lines: Sequence[str], index: int) -> str:
    return lines[index] if index < len(lines) else ""


def is_mismatch(message: str) -> bool:
    return bool(_MISMATCH.match(message))


def _is_known(message: str) -> bool:
    return message in NOTES or bool(_MISMATCH.fullmatch(message))


def _echo(lines: Sequence[str], index: int) -> tuple[str, int]:
    """The source line under a diagnostic. It may itself look like one."""
    line = _at(lines, index)
    if _CARET.match(_at(lines, index + 1)):
        return line, index + 2
    if _CARET.match(line):
        return "", index + 1
    if DIAGNOSTIC.match(line) or line.startswith(_BOILERPLATE):
        return "", index
    return line, index + 1


def _error(diagnostic: re.Match[str], echo: str, prefixes: Sequence[str]) -> FileCheckError | None:
    """None for another tool's error: they all print `file:line:column: error:`."""
    message = diagnostic["message"].strip()
    if mismatch := _MISMATCH.match(message.replace("\ufffd", "")):
        return replace(_located(diagnostic, echo, prefixes, mismatch[1]), message=mismatch[2])
    error = replace(_located(diagnostic, echo, prefixes, None), message=message)
    if message.startswith(_VARIABLE):
        return replace(error, category=Category.VARIABLE)
    if diagnostic["file"] in ("Global defines", "command line"):
        return FileCheckError(Category.USAGE, message, error.file, error.line)
    # Only FileCheck complains about a place inside a directive.
    ours = error.prefix in prefixes if prefixes else _COMMENTED_DIRECTIVE.match(echo)
    if error.prefix and ours and int(diagnostic["column"]) > echo.lstrip().find(error.prefix):
        return replace(error, category=Category.SYNTAX)
    return None


def _cut_error(
    diagnostic: re.Match[str], echo: str, prefixes: Sequence[str]
) -> FileCheckError | None:
    """A mismatch whose message stops short."""
    if not (cut := _CUT.fullmatch(diagnostic["message"].strip())):
        return None
    label, words = cut["label"], cut["words"].strip()
    meant = [message for message in _MISMATCHES if message.startswith(words)]
    if label and not (cut["colon"] and words):
        known = prefixes or ("CHECK",)
        ours = any(label.startswith(prefix) or prefix.startswith(label) for prefix in known)
    else:
        ours = bool(label) or words.count(" ") >= 2  # `expected string` is also the IR parser's
    if not (ours and meant):
        return None
    error = _located(diagnostic, echo, prefixes, label if cut["colon"] else None)
    return replace(error, message=meant[0] if len(meant) == 1 else words)


def _located(
    diagnostic: re.Match[str], echo: str, prefixes: Sequence[str], label: str | None
) -> FileCheckError:
    """A mismatch at this place. Its directive is the message's label, or else the echo's."""
    wanted = (label,) if label else tuple(prefixes) or ("",)
    directive = next((m for m in _DIRECTIVE.finditer(echo) if m[1].startswith(wanted)), None)
    pattern = echo[directive.end() :].strip() if directive else None
    if diagnostic["file"] == "command line":
        pattern = echo.strip().partition("=")[2][1:-1]
    label = label or (directive[1] if directive else None)
    prefix, kind = split_label(label, prefixes) if label else (None, None)
    file, line = diagnostic["file"], int(diagnostic["line"])
    return FileCheckError(Category.MISMATCH, _MISMATCHES[2], file, line, prefix, kind, pattern)


def _unlocated(text: str) -> FileCheckError | None:
    if empty := _EMPTY_INPUT.match(text):
        return FileCheckError(Category.EMPTY_INPUT, empty[1])
    if usage := _USAGE.match(text):
        return FileCheckError(Category.USAGE, usage[1] or usage[3], prefix=usage[2])
    return None


def _without_repeats(errors: list[FileCheckError]) -> tuple[FileCheckError, ...]:
    """FileCheck can print an undefined variable twice, and people paste an error twice."""
    return tuple({(e.file, e.line, e.message, e.notes.get(FOUND)): e for e in errors}.values())
