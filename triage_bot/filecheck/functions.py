"""Functions: their names, and their lines in a test's input or a compiler's output."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from triage_bot.filecheck.patterns import substitute

_NAME = r'"[^"]*+"|[\w.$-]++'
_DEFINITION = rf"""
    \s*+define\b[^@]*+@({_NAME})                                # define i32 @f(
  | \s*+(?:\w++\.)?func(?:\ [a-z_]++){{0,3}}\ @({_NAME})        # func.func private @f(
  | name:\s++('[^']*+'|{_NAME})                                 # MIR
"""
_IN_INPUT = re.compile(_DEFINITION, re.VERBOSE)
_IN_OUTPUT = re.compile(
    rf"""{_DEFINITION}
  | (?:\.\w++\ ++)?\.(?:func|entry)\ ++(?:\([^)]*+\)\ *+)?([\w$]++)\(  # .visible .func f(
  | (?:Printing\ analysis|[A-Z])[^:]{{0,100}}?\ function:?\ '([^']++)'  # ... for function 'f':
  | (?:"[^"]*+"|[^\s:]++):\s++(?:\#\#?|//|[;@!])\ @({_NAME})            # _f:   ## @f
  | (?![.$]|L?BB\d|L[a-zA-Z_]*+\d|(?:entry|body|liveins):)([A-Za-z_][\w.$]*+):\s*+$  # f:
    """,
    re.VERBOSE,
)
# A label is often only a part of its line.
_IN_LABEL = re.compile(
    rf"""@({_NAME})                     # @f(
      | \bname:\s++['"]?([\w.$-]++)     # name: f
      | '([^']++)'                      # 'f'
      | ^([\w.$"-]++)(?:[:(]|$)         # f:
      | (?<![\w.$])([\w.$]++)[(:]       # .visible .func f(
    """,
    re.VERBOSE,
)
_BEGIN, _END = "-- Begin function", "-- End function"  # comments of the assembly printer
_LONGEST_HEAD = 10_000


class Line(NamedTuple):
    number: int  # from 1
    text: str


# Each function's lines, in order. "" holds those outside any function.
Functions = dict[str, list[Line]]


def function_started_by(line: str) -> str | None:
    """The function whose first line this is, in IR, MLIR, MIR, assembly or an analysis."""
    return _name(_IN_OUTPUT.match(line, 0, _LONGEST_HEAD))


def labelled_function(label: str) -> str:
    """The function that a LABEL pattern names, however a script's version spells it."""
    bare = substitute(label, lambda piece: piece.text if piece.name else "").strip()
    # An `@name` anywhere beats an earlier word: `define range(i32 0, 2) i32 @f(`.
    match = _IN_LABEL.search(bare, max(bare.find("@"), 0)) or _IN_LABEL.search(bare)
    return _name(match) or label


def split_input(lines: Iterable[Line]) -> Functions:
    """The functions of IR, MLIR or MIR. C and assembly have none that are known here."""
    functions: Functions = {"": []}
    for name, own in definitions(lines):
        functions.setdefault(name, []).extend(own)
    return functions


def definitions(lines: Iterable[Line]) -> Iterator[tuple[str, list[Line]]]:
    """In order: each function with its lines, and each other line alone, under ""."""
    name, ends, current = "", "", list[Line]()
    for line in lines:
        text = line.text
        could_start = "@" in text or text.startswith("name:")
        if could_start and (started := _name(_IN_INPUT.match(text, 0, _LONGEST_HEAD))):
            if current:
                yield name, current
            name, ends, current = started, _last_line(text), []
            if text.rstrip().endswith("}"):  # all on one line
                ends = text
        current.append(line)
        if not ends or text.startswith((ends, "// -----")):
            yield name, current
            name, ends, current = "", "", []
    if current:
        yield name, current


def split_output(output: str) -> Functions:
    """A function that is printed twice has the lines of both."""
    functions: Functions = {"": []}
    outside = current = functions[""]
    ends: str | None = None  # how its last line starts, where the first one says
    between_markers = False
    for number, text in enumerate(output.split("\n"), 1):
        if between_markers:
            if current is outside and (name := function_started_by(text)):
                current = functions.setdefault(name, [])
        elif _BEGIN in text:
            # With no linkage to print, PTX has this comment after the function's parameters.
            if name := function_started_by(text):
                current = functions.setdefault(name, [])
            elif not text.startswith(")"):
                current = outside
            ends, between_markers = None, True
        elif (
            (not ends or "@" in text or text.startswith("."))  # in IR or PTX, `loop:` is a block
            and not text.startswith("  define")  # the IR that MIR carries along
            and (name := function_started_by(text))
        ):
            current = functions.setdefault(name, [])
            ends = _last_line(text) if _IN_INPUT.match(text) else None
            if text.startswith("."):
                ends = "}"
            elif ends and "func" in text and not text.rstrip().endswith("{"):  # a declaration
                ends = text
        if not text.startswith("; ModuleID"):  # it holds the path of the test
            current.append(Line(number, text))
        if between_markers:
            if text.endswith(_END):
                current, between_markers = outside, False
        elif text == "}" or (ends and text.startswith(ends)):
            current, ends = outside, None
    return functions


def _last_line(first: str) -> str:
    """How the last line of a function starts: MIR's document ends, or the brace closes."""
    return "..." if first.startswith("name:") else first[: -len(first.lstrip())] + "}"


def _name(match: re.Match[str] | None) -> str | None:
    return match[match.lastindex].strip("\"'") if match and match.lastindex else None
