"""Splits a pattern, or a line of output, into words and marks of punctuation."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from triage_bot.filecheck.patterns import Piece, Syntax

# `-8`, `%c-1_i32`, `atom.cas.b32`, `no-trapping-math`, or any other one character
_TOKEN = re.compile(
    r"(?<![\w)\]])#?-\d[\w.]*+|[%^][\w.$-]++|[@#!&]?[\w.$]++(?>(?:-[A-Za-z][\w.$]*+)*)|\S"
)
_PART = re.compile(r"[^\w.]{0,2}\.?\w++|.")  # `atom`, `.cas`, `-math`


class Token(NamedTuple):
    text: str
    start: int
    end: int


def tokens(line: str) -> list[Token]:
    return [Token(match[0], *match.span()) for match in _TOKEN.finditer(line)]


def word_parts(line: str) -> list[Token]:
    """The tokens, cut before each dot and dash: `atom.cas` gives `atom` and `.cas`."""
    return [
        Token(part[0], *part.span())
        for token in _TOKEN.finditer(line)
        for part in _PART.finditer(line, *token.span())
    ]


def split_pattern(pieces: Iterable[Piece]) -> Iterator[tuple[str, Piece]]:
    """Each token and each `{{ }}` or `[[ ]]` block, with the white space before it."""
    space = ""
    for piece in pieces:
        if piece.text.startswith("{{{%"):  # PTX's `{{{%r[0-9]+}}, ...}` is a brace and a wildcard
            yield space, Piece(Syntax.TEXT, "{")
            space, piece = "", piece._replace(text=piece.text[1:], regex=piece.regex[1:])
        if not piece.literal:
            yield space, piece
            space = ""
            continue
        end = 0
        for token in tokens(piece.text):
            yield piece.text[end : token.start], Piece(Syntax.TEXT, token.text)
            end = token.end
        space = piece.text[end:]
