"""FileCheck's patterns, well enough to propose an edit. The real FileCheck then judges it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import regex

Variables = Mapping[str, str]

_BLOCK = regex.compile(
    r"\{\{.+?\}\}(?!\})|\[\[(?!\[)(?:[^\[\]\\]|\\.|\[\^?\]?(?:\[:\w++:\]|[^\]])*+\])*+\]\]"
)
_NUMERIC = regex.compile(
    r"#?\s*+(?:%[#.\d]*+(?<format>[udxX])\s*+,)?\s*+(?:(?<defined>\$?\w++)\s*+:)?\s*+(?<value>.*)"
)
_SUM = regex.compile(r"(\$?\w++)\s*+(?:([+-])\s*+(\d{1,9}))?\s*+")
_REPEAT = regex.compile(r"\{(\d++)")
_SPACES = regex.compile(r"[ \t]++")
_MAX_PATTERN = 2000
_MAX_REPEATS = 1000
MATCH_SECONDS = 0.5  # the pattern is the pull request's


class NoRepair(Exception):
    """Says why the checks are left to their author."""


class Piece(NamedTuple):
    text: str
    literal: bool  # or a {{regex}} or [[variable]] block


class Found(NamedTuple):
    start: int
    end: int
    variables: Variables


@dataclass(frozen=True)
class Options:
    """FileCheck's, where they bear on matching."""

    strict_whitespace: bool = False
    full_lines: bool = False

    def canonical(self, text: str) -> str:
        return text if self.strict_whitespace else _SPACES.sub(" ", text)


@lru_cache(maxsize=4096)
def pieces(pattern: str, literal: bool = False) -> tuple[Piece, ...]:
    if len(pattern) > _MAX_PATTERN:
        raise NoRepair("a pattern is too long to edit")
    found = []
    position = 0
    for block in () if literal else _BLOCK.finditer(pattern, timeout=MATCH_SECONDS):
        found += [Piece(pattern[position : block.start()], True), Piece(block[0], False)]
        position = block.end()
    return tuple(piece for piece in (*found, Piece(pattern[position:], True)) if piece.text)


class Translation:
    """Builds one pattern's regular expression, piece by piece."""

    def __init__(self, variables: Variables, options: Options) -> None:
        self._variables, self._options = variables, options
        self._groups: dict[str, str] = {}
        self._parts: list[str] = []

    def add_regex(self, text: str) -> None:
        self._parts.append(text)

    def add(self, piece: Piece) -> None:
        text = self._options.canonical(piece.text)
        if piece.literal:
            self._parts.append(regex.escape(text))
        elif text.startswith("{{"):
            self._parts.append(_posix(text[2:-2]))
        elif text.startswith(("[[#", "[[@")):
            self._parts.append(self._numeric(text[2:-2]))
        else:
            name, defines, expression = text[2:-2].partition(":")
            self._parts.append(
                self._define(name, _posix(expression)) if defines else self._use(name)
            )

    def _define(self, name: str, expression: str) -> str:
        self._groups[name] = f"v{len(self._parts)}"
        return f"(?P<{self._groups[name]}>{expression})"

    def _use(self, name: str) -> str:
        if name in self._groups:
            return f"(?P={self._groups[name]})"
        return regex.escape(self._variables[name]) if name in self._variables else "(?!)"

    def _numeric(self, block: str) -> str:
        match = _NUMERIC.match(block)
        assert match  # every part is optional
        expression = "[0-9a-fA-F]+" if match["format"] in ("x", "X") else "-?[0-9]+"
        total = _SUM.fullmatch(match["value"])
        value = self._variables.get(total[1], "") if total else ""
        if total and value.isdecimal() and len(value) < 20 and not match["format"]:
            expression = str(int(value) + int(f"{total[2] or ''}{total[3] or 0}"))
        return self._define(match["defined"], expression) if match["defined"] else expression

    def search(self, text: str, start: int, end: int) -> regex.Match[str] | None:
        expression = "".join(self._parts)
        if self._options.full_lines:
            expression = f"^ *{expression} *$"
        return _compiled(expression).search(text, start, end, timeout=MATCH_SECONDS)

    def variables_after(self, match: regex.Match[str]) -> Variables:
        defined = {name: match[group] or "" for name, group in self._groups.items()}
        return {**self._variables, **defined} if defined else self._variables


def find(
    parts: tuple[Piece, ...],
    variables: Variables,
    options: Options,
    text: str,
    start: int,
    end: int,
) -> Found | None:
    """The pattern's first match between these offsets."""
    if len(parts) == 1 and parts[0].literal and not options.full_lines:
        wanted = options.canonical(parts[0].text)
        at = text.find(wanted, start, end)
        return Found(at, at + len(wanted), variables) if at >= 0 else None
    translation = Translation(variables, options)
    for piece in parts:
        translation.add(piece)
    match = translation.search(text, start, end)
    return Found(*match.span(), translation.variables_after(match)) if match else None


def _posix(expression: str) -> str:
    # Repeats are unrolled when compiled, and `(?` would reach beyond POSIX.
    repeats = math.prod(max(int(count[:9]), 1) for count in _REPEAT.findall(expression))
    if repeats > _MAX_REPEATS or regex.search(r"(?<!\\)\(\?", expression):
        raise NoRepair("a regular expression is beyond what is edited here")
    return f"(?:{expression})"


@lru_cache(maxsize=4096)
def _compiled(expression: str) -> regex.Pattern[str]:
    try:
        return regex.compile(expression, regex.MULTILINE, cache_pattern=False)
    except (regex.error, RecursionError):
        raise NoRepair("a regular expression is beyond what is edited here") from None


def escaped(text: str) -> str:
    """A pattern that matches just this text."""
    return text.replace("{{", "{{[{][{]}}").replace("[[", r"{{\[\[}}")
