"""A pattern as atoms: its words and marks of punctuation, each with the blocks that touch it."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.options import Options
from triage_bot.filecheck.patterns import Piece, Syntax
from triage_bot.filecheck.tokens import Token, split_pattern
from triage_bot.filecheck.translation import Translation, Variables

_WORD_END, _WORD_START = re.compile(r"[\w.$%^@#!]$"), re.compile(r"[\w.$]")
SIGILS = "%^@#!$"
BEFORE_OPCODE = ("tail", "musttail", "notail", "renamable", "frame-setup", "lock", "rep")
_WHOLE = Options(match_full_lines=True)


@dataclass(frozen=True)
class Atom:
    """A word or a mark of punctuation. Blocks join the word that they touch: `%r[[N:[0-9]+]]`."""

    pieces: tuple[Piece, ...]
    space: str  # before it, as the author wrote it

    @cached_property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    @cached_property
    def literal(self) -> bool:
        return all(piece.literal for piece in self.pieces)

    @cached_property
    def free(self) -> bool:
        """`{{.*}}` or `{{$}}` standing alone: it stays, whatever the line holds."""
        return len(self.pieces) == 1 and _is_free(self.pieces[0])

    @cached_property
    def uses(self) -> tuple[str, ...]:
        return tuple(piece.name for piece in self.pieces if piece.syntax is Syntax.USE)

    @cached_property
    def is_name(self) -> bool:
        """`%[[X:.*]]` or `[[X:%.*]]`, which mean one token though they could match more."""
        first = self.pieces[0]
        return (first.text if first.literal else first.regex.lstrip("\\") or " ")[0] in SIGILS

    @cached_property
    def weight(self) -> float:
        if self.free:
            return 0
        if self.literal:
            return 2 if is_word(self.text) else 0.25
        return 2 if self.uses else 1

    def match(self, text: str, variables: Variables) -> Variables | None:
        """The variables that it defines, if it matches all of this text."""
        values = tuple((name, variables[name].strip()) for name in self.uses if name in variables)
        return _match(self.pieces, text, values)


def is_word(text: str) -> bool:
    return text[-1].isalnum() or len(text) > 1


@lru_cache(maxsize=4096)
def atoms(pieces: tuple[Piece, ...]) -> tuple[Atom, ...]:
    found: list[Atom] = []
    for space, piece in split_pattern(pieces):
        last = found[-1].pieces[-1] if found and not space else None
        if last and _joins(last, piece, found[-1].free):
            found[-1] = Atom((*found[-1].pieces, piece), found[-1].space)
        else:
            found.append(Atom((piece,), space))
    return tuple(found)


def with_atom(directive: Directive, position: int, text: str) -> Directive:
    parts = enumerate(atoms(directive.pieces))
    pattern = "".join(atom.space + (text if n == position else atom.text) for n, atom in parts)
    return directive._replace(pattern=pattern)


def opcode_of(pattern: tuple[Atom, ...]) -> Atom | None:
    """The first word, after any `%result =`."""
    texts = [atom.text for atom in pattern]
    assigns = "=" in texts and (pattern[0].is_name or not pattern[0].literal or texts[0] == "=")
    rest = pattern[texts.index("=") :] if assigns else pattern
    words = (a for a in rest if a.literal and re.match(r"[.#!]?[A-Za-z]", a.text))
    return next((atom for atom in words if atom.text not in BEFORE_OPCODE), None)


def recaptured(atom: Atom, token: Token) -> str | None:
    """The variable of `[[R:%rs[0-9]+]]`, when a value of another class such as `%r1` is there."""
    first = atom.pieces[0]
    whole = len(atom.pieces) == 1 and first.syntax is Syntax.DEFINITION
    return first.name if whole and atom.is_name and token.text[0] == first.regex[0] else None


def is_respelt(old: str, new: str) -> bool:
    """`atom.cas.b32` and `atom.sys.cas.b64`: types aside, one has all the parts of the other."""
    was, now = ([p for p in re.split(r"[._]", text) if p.isalpha()] for text in (old, new))
    shorter, longer = sorted((was, now), key=len)
    # AMDGPU's `v` is not what is left of `v_add_f32`.
    return (
        old != new
        and len("".join(shorter)) > 1
        and was[0] == now[0]
        and set(shorter) <= set(longer)
    )


@lru_cache(maxsize=1 << 16)
def _match(
    pieces: tuple[Piece, ...], text: str, values: tuple[tuple[str, str], ...]
) -> Variables | None:
    known = dict(values)
    if all(piece.literal or piece.syntax is Syntax.USE for piece in pieces):
        spelled = "".join(p.text if p.literal else known.get(p.name, "\n") for p in pieces)
        return {} if spelled == text else None
    translation = Translation(known, _WHOLE)
    for piece in pieces:
        translation.add(piece)
    match = translation.search(text, 0, len(text))
    if not match:
        return None
    return {k: v for k, v in translation.found(match).variables.items() if k not in known}


def _is_free(piece: Piece) -> bool:
    """`{{.*}}`, `{{.+}}`, `{{^}}`, `{{$}}`, `{{ *}}`, `{{( dso_local)?}}`"""
    return piece.syntax is Syntax.REGEX and bool(
        re.fullmatch(r"\^?(?:\.[*+]#?\+?| [*+]?|\[\[:space:\]\][*+]|\(.*\)\?)?\$?", piece.regex)
    )


def _joins(left: Piece, right: Piece, left_is_free: bool) -> bool:
    if left_is_free or (left.literal and right.literal):
        return False
    if _is_free(right):
        return left.literal and left.text in SIGILS
    return bool(
        (not left.literal or _WORD_END.search(left.text))
        and (not right.literal or _WORD_START.match(right.text))
    )
