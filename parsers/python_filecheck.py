"""The errors of the Python package `filecheck`, which projects use in FileCheck's place."""

from collections.abc import Sequence

import regex

from .check_errors import FOUND, INTENDED, Category, FileCheckError, InputLine, split_label

# `sum.mlir:3: error: Couldn't match "add 5".`, which has no column, unlike FileCheck's
_ERROR = regex.compile(
    r"""(?<file>(?:[A-Za-z]:)?[^:]++):(?<line>\d{1,9}):\ error:\ (?:(?<label>[\w-]++):\ )?
    (?: (?<mismatch>Couldn't\ match)\ "(?<pattern>.*)"\.$
      | (?<mismatch>Can't\ find\ match|excluded\ string\ found\ in\ input)\ \('(?<pattern>.*)'\)$
      | (?<mismatch>Could\ not\ find\ label)\ '(?<pattern>.*)'\ in\ input$
      | (?<mismatch>Didn't\ match\ whole\ line|is\ not\ on\ the\ line\ after\ the\ previous\ match)
      | (?<mismatch>Couldn't\ match)\b
      | (?<invalid>Variable\ \S++\ referenced\ before.*|Malformed\ regex.*|Empty\ value.*))""",
    regex.VERBOSE,
)
# `sum.mlir:3:10 Invalid regex block, no }}`
_PARSE_ERROR = regex.compile(
    r"(?<file>(?:[A-Za-z]:)?[^:]++):(?<line>\d{1,9}):\d++ "
    r"(?<invalid>(?:found empty check|invalid count in|Invalid (?:substitution|regex) block).*)"
)
# `Matching at: <stdin>:4:2`. It prints some line numbers as `4.0`.
_PLACE = regex.compile(
    r"(?<note>Current position at |Matching at: )?\S++(?<=:(?<line>\d{1,9})(?:\.0)?:-?\d++)$"
)
_GUESS = "Possible intended match at:"
_CARET = regex.compile(r"\s*+\^++$")


def read_error(
    lines: Sequence[str], index: int, prefixes: Sequence[str]
) -> tuple[FileCheckError, int] | None:
    """The error that starts at this line, and the line after its notes."""
    text = lines[index].strip()
    if invalid := _PARSE_ERROR.match(text):
        file, line = invalid["file"], int(invalid["line"])
        return FileCheckError(Category.SYNTAX, invalid["invalid"], file, line), index + 1
    if not (match := _ERROR.match(text)):
        return None
    notes = {}
    index += 1
    while index < len(lines):
        guess = lines[index].strip() == _GUESS
        rest = [line.strip() for line in lines[index + guess : index + guess + 3]]
        if not rest or not (place := _PLACE.match(rest[0])):
            break
        echo = [line for line in rest[1:2] if not _CARET.match(line)]  # a blank line is dropped
        if guess or place["note"] == "Matching at: ":
            notes[INTENDED if guess else FOUND] = InputLine(int(place["line"]), "".join(echo))
        index += guess + len(echo) + 2
    prefix, kind = prefixes[0] if len(prefixes) == 1 else None, None
    if match["label"]:
        prefix, kind = split_label(match["label"], prefixes)
    error = FileCheckError(
        category=Category.MISMATCH if match["mismatch"] else Category.SYNTAX,
        message=match["mismatch"] or match["invalid"],
        file=match["file"],
        line=int(match["line"]),
        prefix=prefix,
        kind=kind,
        pattern=match["pattern"],
        notes=notes,
    )
    return error, index
