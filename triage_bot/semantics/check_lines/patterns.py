"""Turns a check's pattern into IR that it may have matched."""

from collections.abc import Callable

import regex

from triage_bot.filecheck.patterns import Piece, Syntax, pieces
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.check_lines.variable_names import VARIABLE
from triage_bot.semantics.unchecked import Unchecked

# Numbers in checks are the output's, so they must not find the source's nodes: !0 becomes !n.0
_NODE_NUMBER = regex.compile(r'"[^"]*+"(*SKIP)(*FAIL)|(?<=!)(?=\d)')
# An attribute group outside strings: #0, or #ATTR0 for a variable
GROUP = regex.compile(r'"[^"]*+"(*SKIP)(*FAIL)|(?<= )#\w++')


def partial_checks() -> Unchecked:
    return Unchecked(Semantic.PARTIAL_CHECKS)


class Variables:
    """Those of one function's checks. `names_type` tells the variables that stand for types."""

    def __init__(self, names_type: Callable[[str], bool]) -> None:
        self._names_type = names_type
        self._values: dict[str, str] = {}  # what each has matched

    def text(self, pattern: str) -> str:
        """Raises Unchecked if a regex leaves something open."""
        text = ""
        for piece in pieces(pattern):
            text += piece.text if piece.literal else self._match(piece, text[-1:])
        return _NODE_NUMBER.sub("n.", text)

    def _defined_elsewhere(self, name: str) -> str:
        if self._names_type(name):
            return f'%"{VARIABLE}{name}"'
        return "#" + name if name.startswith("ATTR") else f"!v.{name}"

    def _match(self, piece: Piece, before: str) -> str:
        name, defines = piece.name, piece.syntax is Syntax.DEFINITION
        if before == "#":
            return name or "unnamed"
        if piece.regex.startswith("#"):  # [[ATTR0:#.*]], as the script once wrote it
            return "#" + name
        if before == "@" or piece.syntax not in (Syntax.DEFINITION, Syntax.USE):
            raise partial_checks()
        if before == "!" or piece.regex.startswith("!"):
            return "!" * (before != "!") + f"v.{name}"
        value = f'"{VARIABLE}{name}"'
        if not defines:
            return self._values.get(name) or self._defined_elsewhere(name)
        # The script calls both %tmp1 and %1 TMP1, and mixes up their uses.
        twice = name in self._values and not self._names_type(name)
        if twice or not piece.regex.startswith(("%", ".*", ".+", "[0-9]+")):
            raise partial_checks()
        self._values[name] = "%" * piece.regex.startswith("%") + value
        return self._values[name] + ":" * piece.regex.endswith(":")
