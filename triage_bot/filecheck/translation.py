"""FileCheck's patterns as Python's regular expressions. The real FileCheck has the last word."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from triage_bot.filecheck.options import Options
from triage_bot.filecheck.patterns import Piece, Syntax

Variables = Mapping[str, str]

_SUM = regex.compile(r"(\$?\w++)\s*+(?:([+-])\s*+(\d{1,9}))?")  # N, N+1
_REPEAT = regex.compile(r"\{(\d++)")
# Where POSIX and Python differ: `\d`, `[^\]]`, and a `{` that starts no count.
_DIFFERENT = regex.compile(r"\\(.)|\[(\^?)(\]?(?:\[:\w++:\]|[^\]])*+)\]|\{(?!\d)")
_IN_BRACKETS = regex.compile(r"\[:\w++:\]|([\\\[\]&|~])")
_SPACES = regex.compile(r"[ \t]++")
_MAX_PATTERN = 4000
_MAX_REPEATS = 1000
_SECONDS = 0.5  # for one search: the pattern is the pull request's


class TooComplex(Exception):
    """A pattern that is not matched here, because it is huge, malformed or slow."""


class Found(NamedTuple):
    start: int
    end: int
    variables: Variables


def canonical(text: str, options: Options) -> str:
    """FileCheck takes any run of spaces and tabs for one space."""
    return text if options.strict_whitespace else _SPACES.sub(" ", text)


class Translation:
    """Builds one pattern's regular expression, piece by piece.

    A variable that is not defined matches `undefined`: by default, nothing.
    """

    def __init__(self, variables: Variables, options: Options, undefined: str = "(?!)") -> None:
        self._variables, self._options, self._undefined = variables, options, undefined
        self._groups: dict[str, str] = {}
        self._parts: list[str] = []

    def add_regex(self, text: str) -> None:
        self._parts.append(text)

    def add(self, piece: Piece) -> None:
        if piece.literal:
            expression = regex.escape(canonical(piece.text, self._options), literal_spaces=True)
        elif piece.syntax is Syntax.USE:
            expression = self._use(piece.name)
        elif piece.syntax is Syntax.NUMERIC:
            expression = self._number(piece)
        else:
            expression = _from_posix(canonical(piece.regex, self._options))
        if piece.name and piece.syntax is not Syntax.USE:
            self._groups[piece.name] = f"v{len(self._parts)}"
            expression = f"(?P<v{len(self._parts)}>{expression})"
        self._parts.append(expression)

    def _use(self, name: str) -> str:
        if name in self._groups:
            return f"(?P={self._groups[name]})"
        return regex.escape(self._variables[name]) if name in self._variables else self._undefined

    def _number(self, piece: Piece) -> str:
        """Only decimal sums are worked out; other expressions match any number."""
        total = _SUM.fullmatch(piece.expression)
        value = self._variables.get(total[1], "") if total else ""
        if total and value.isdecimal() and len(value) < 20 and "%" not in piece.text:
            return f"0*{int(value) + int((total[2] or '') + (total[3] or '0'))}"
        return piece.regex

    def search(self, text: str, start: int, end: int) -> regex.Match[str] | None:
        expression = "".join(self._parts)
        if self._options.match_full_lines:
            expression = f"^ *{expression} *$"
        try:
            compiled = _compiled(expression, self._options.ignore_case)
            return compiled.search(text, start, end, timeout=_SECONDS)
        except (regex.error, RecursionError, TimeoutError):
            raise TooComplex from None

    def found(self, match: regex.Match[str]) -> Found:
        defined = {name: match[group] or "" for name, group in self._groups.items()}
        return Found(*match.span(), {**self._variables, **defined} if defined else self._variables)


def find(
    pieces: Sequence[Piece],
    variables: Variables,
    options: Options,
    text: str,
    start: int = 0,
    end: int | None = None,
    undefined: str = "(?!)",
) -> Found | None:
    """The pattern's first match between these offsets of a canonical text."""
    end = len(text) if end is None else end
    literals = [canonical(piece.text, options) for piece in pieces if piece.literal]
    if not options.ignore_case:  # compiling is slow, and most searches need none
        at = text.find(max(literals, key=len, default=""), start, end)
        if at < 0:
            return None
        if len(pieces) == len(literals) == 1 and not options.match_full_lines:
            return Found(at, at + len(literals[0]), variables)
    translation = Translation(variables, options, undefined)
    for piece in pieces:
        translation.add(piece)
    match = translation.search(text, start, end)
    return translation.found(match) if match else None


@lru_cache(maxsize=1024)
def _from_posix(expression: str) -> str:
    # Repeats are unrolled when compiled, and `(?` would reach beyond POSIX.
    repeats = math.prod(max(int(count[:9]), 1) for count in _REPEAT.findall(expression))
    too_long = len(expression) > _MAX_PATTERN
    if too_long or repeats > _MAX_REPEATS or regex.search(r"(?<![\\[])\(\?", expression):
        raise TooComplex
    return f"(?:{_DIFFERENT.sub(_in_python, expression)})"


def _in_python(match: regex.Match[str]) -> str:
    if match[3] is None:
        return regex.escape(match[1] or match[0])
    members = _IN_BRACKETS.sub(lambda each: f"\\{each[1]}" if each[1] else each[0], match[3])
    return rf"[^\n{members}]" if match[2] else f"[{members}]"


@lru_cache(maxsize=1 << 13)
def _compiled(expression: str, ignore_case: bool) -> regex.Pattern[str]:
    if len(expression) > 4 * _MAX_PATTERN:
        raise TooComplex
    flags = regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0)
    return regex.compile(expression, flags, cache_pattern=False)
