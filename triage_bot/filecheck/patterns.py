"""FileCheck's patterns, split as `Pattern::parsePattern` splits them."""

import re
from collections.abc import Callable
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

# `{{.*}}` ends at the first `}}`, and `[[N:[0-9]+]]` at the first `]]` outside brackets.
# An unclosed `{{` takes the rest of the line, so that no search starts over.
_BLOCK = re.compile(
    r"(\{\{.*?(?:\}\}|$)"
    r"|\[\[(?!\[)(?>(?:[^\[\]\\]++|\\.|\[(?>(?:[^\[\]\\]++|\\.|\[[^\[\]]*+\])*)\])*)\]\])"
)
# `#%.8X, ADDR: BASE + 4`, of which every part but the `#` is optional
_NUMERIC = re.compile(r"#\s*+(?:%[#.\d]*+([udxX])\s*+,)?\s*+(?:(\$?\w++)\s*+:)?\s*+(.*)")
# `{{.*}}`, `{{^.+$}}`, or several of them
_ANYTHING = re.compile(r"(?>(?:\{\{\^?\.[*+]\$?\}\}|\s)+)")


class Syntax(Enum):
    TEXT = auto()
    REGEX = auto()  # {{[0-9]+}}
    DEFINITION = auto()  # [[NAME:%.*]]
    USE = auto()  # [[NAME]]
    NUMERIC = auto()  # [[#NAME:]], [[#NAME+1]], [[@LINE-1]]


class Piece(NamedTuple):
    syntax: Syntax
    text: str  # as written, with its brackets
    name: str = ""  # the variable that it defines; for a USE, the one that it uses
    regex: str = ""  # what it matches; empty for TEXT and for a USE
    expression: str = ""  # of a NUMERIC piece: `NAME+1`

    @property
    def literal(self) -> bool:
        return self.syntax is Syntax.TEXT


@lru_cache(maxsize=1 << 14)
def pieces(pattern: str, literal: bool = False) -> tuple[Piece, ...]:
    """Their texts add up to the pattern. `literal` is the {LITERAL} modifier."""
    parts = [pattern] if literal else _BLOCK.split(pattern)
    return tuple(
        _block(text) if index % 2 else Piece(Syntax.TEXT, text)
        for index, text in enumerate(parts)
        if text
    )


def has_blocks(pattern: str) -> bool:
    return "[[" in pattern or "{{" in pattern


def substitute(pattern: str, replacement: Callable[[Piece], str]) -> str:
    """The pattern with each `{{ }}` and `[[ ]]` block replaced."""
    if not has_blocks(pattern):
        return pattern
    return _BLOCK.sub(lambda block: replacement(_block(block[0])), pattern)


def definitions_as_uses(pattern: str) -> str:
    """`[[A:%.*]] = add [[B]]` gives `[[A]] = add [[B]]`, and `[[BB:.*:]]` gives `[[BB]]:`."""
    return substitute(pattern, _as_use) if "[[" in pattern else pattern


def matches_anything(pattern: str) -> bool:
    return pattern.startswith("{{") and bool(_ANYTHING.fullmatch(pattern))


def escaped(text: str) -> str:
    """A pattern that matches just this text."""
    return text.replace("{{", "{{[{][{]}}").replace("[[", r"{{\[\[}}")


def _as_use(piece: Piece) -> str:
    if piece.syntax is not Syntax.DEFINITION:
        return piece.text
    return f"[[{piece.name}]]:" if piece.regex.endswith(":") else f"[[{piece.name}]]"


@lru_cache(maxsize=1 << 14)
def _block(text: str) -> Piece:
    inside = text[2:-2]
    if text.startswith("{{"):
        closed = text.endswith("}}")
        return Piece(Syntax.REGEX, text, regex=inside) if closed else Piece(Syntax.TEXT, text)
    if numeric := _NUMERIC.match(f"#{inside}" if inside.startswith("@") else inside):
        digits = "[0-9a-fA-F]+" if numeric[1] in ("x", "X") else "-?[0-9]+"
        return Piece(Syntax.NUMERIC, text, numeric[2] or "", digits, numeric[3].strip())
    name, defines, regex = inside.partition(":")
    return Piece(Syntax.DEFINITION if defines else Syntax.USE, text, name, regex)
