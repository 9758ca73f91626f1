"""A pattern as words and punctuation, and how those line up with a line of output."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from triage_bot.filecheck.options import Options
from triage_bot.filecheck.patterns import Piece, Syntax
from triage_bot.filecheck.translation import Translation, Variables

# `%c-1_i32`, `atom.cas.b32`, `no-trapping-math`, or any other one character
_TOKEN = re.compile(r"[%^][\w.$-]++|[@#!&]?[\w.$]++(?:-[A-Za-z][\w.$]*+)*+|\S")
_WORD_END, _WORD_START = re.compile(r"[\w.$%^@#!]$"), re.compile(r"[\w.$]")
_SIGILS = "%^@#!$"
BEFORE_OPCODE = ("tail", "musttail", "notail", "renamable", "frame-setup", "lock", "rep")
_MAX_SPAN = 12  # tokens that one block can stand for
_MAX_CELLS = 40_000
_GAP = 0.08  # the cost of one new token
_WHOLE = Options(match_full_lines=True)


class Token(NamedTuple):
    text: str
    start: int
    end: int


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
        return (first.text if first.literal else first.regex.lstrip("\\") or " ")[0] in _SIGILS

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


class Step(NamedTuple):
    """An atom with the tokens that it stands for. With no atom, they are new."""

    atom: Atom | None
    tokens: tuple[Token, ...]
    kept: bool


class Alignment(NamedTuple):
    steps: tuple[Step, ...]
    likeness: float  # from 0 to 1
    keeps_opcode: bool  # as it was, or respelt; also when there is none
    defined: Variables

    @property
    def new_tokens(self) -> list[Token]:
        return [token for step in self.steps if not step.kept for token in step.tokens]


def is_word(text: str) -> bool:
    return text[-1].isalnum() or len(text) > 1


def tokens(line: str) -> list[Token]:
    return [Token(match[0], *match.span()) for match in _TOKEN.finditer(line)]


@lru_cache(maxsize=4096)
def atoms(pieces: tuple[Piece, ...]) -> tuple[Atom, ...]:
    found: list[Atom] = []
    for space, piece in _split(pieces):
        last = found[-1].pieces[-1] if found and not space else None
        if last and _joins(last, piece, found[-1].free):
            found[-1] = Atom((*found[-1].pieces, piece), found[-1].space)
        else:
            found.append(Atom((piece,), space))
    return tuple(found)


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
    return old != new and bool(shorter) and was[0] == now[0] and set(shorter) <= set(longer)


def align(
    pattern: tuple[Atom, ...], line: list[Token], text: str, variables: Variables, whole: bool
) -> Alignment | None:
    """The way to keep most of the pattern. Unless `whole`, it may cover part of the line."""
    if not pattern or not line or len(pattern) * len(line) > _MAX_CELLS:
        return None
    opcode = opcode_of(pattern)
    weights = [atom.weight * (2.5 if atom is opcode else 1) for atom in pattern]
    if pattern[-1].text in ")]}>":  # worth reaching past a list that has grown
        weights[-1] = 2
    # best[i][j]: the score for i atoms and j tokens, where it came from, and if the atom is kept
    best = [[(-_GAP * j * whole, 0, max(j - 1, 0), False) for j in range(len(line) + 1)]]
    for i, atom in enumerate(pattern, 1):
        above = best[-1]
        row = [(cell[0], i - 1, j, atom.free) for j, cell in enumerate(above)]
        weight = weights[i - 1]
        for start, end, share in _spans(pattern, i - 1, line, text, variables):
            score = above[start][0] + weight * share - 0.01 * (end - start > 1) * (end - start)
            if score > row[end][0] or (atom.free and end > start and score > row[end][0] - 0.02):
                row[end] = score, i - 1, start, share == 1
        for j in range(1, len(row)):
            if row[j - 1][0] - _GAP > row[j][0] - 1e-9:  # in a tie, new tokens come last
                row[j] = row[j - 1][0] - _GAP, i, j - 1, False
        best.append(row)
    to_end = whole or pattern[-1].text == "{{$}}"
    j = len(line) if to_end else max(range(len(line) + 1), key=lambda n: best[-1][n][0])
    steps: list[Step] = []
    i, score, end = len(pattern), best[-1][j][0], j
    while i or (j and whole):
        _, from_i, from_j, kept = best[i][j]
        steps.append(Step(pattern[from_i] if from_i < i else None, tuple(line[from_j:j]), kept))
        i, j = from_i, from_j
    steps = _with_ends(steps[::-1], line[:j], line[end:])
    at = next((step for step in steps if step.atom is opcode), None) if opcode else None
    keeps = not at or at.kept or any(is_respelt(opcode.text, t.text) for t in at.tokens if opcode)
    defined: dict[str, str] = {}
    for each, span, kept in steps:
        if each and kept and span and not each.literal and not each.free:
            defined.update(each.match(text[span[0].start : span[-1].end], variables) or {})
        elif each and span and (name := recaptured(each, span[0])):
            defined[name] = span[0].text
    return Alignment(tuple(steps), max(score / (sum(weights) or 1), 0), keeps, defined)


def _with_ends(steps: list[Step], before: list[Token], after: list[Token]) -> list[Step]:
    """A pattern that loses an end takes in the rest of the line, or it would only say less."""
    if not steps[0].kept and not steps[0].tokens:
        steps.insert(0, Step(None, tuple(before), False))
    if not steps[-1].kept and not steps[-1].tokens:
        steps.append(Step(None, tuple(after), False))
    if steps[-1].atom is None and (anchor := next((s for s in steps if _is_anchor(s)), None)):
        steps.remove(anchor)
        steps.append(anchor)
    return steps


def _is_anchor(step: Step) -> bool:
    return bool(step.atom and step.atom.text == "{{$}}")


def _spans(
    pattern: tuple[Atom, ...], index: int, line: list[Token], text: str, variables: Variables
) -> Iterator[tuple[int, int, float]]:
    """Tokens that the atom can stand for, and the share of it that they keep."""
    atom = pattern[index]
    if atom.free:
        ends = range(len(line) + 1) if "." in atom.text else ()
        yield from ((start, end, 1) for end in ends for start in range(end))
        return
    # At an end of the pattern, or against a wildcard, a word can be part of a longer one.
    open_left = not index or (pattern[index - 1].free and not atom.space)
    open_right = index + 1 == len(pattern) or (
        pattern[index + 1].free
        and not pattern[index + 1].space
        and "$" not in pattern[index + 1].text
    )
    word = is_word(atom.text)
    for start, token in enumerate(line):
        if atom.literal:
            same = token.text == atom.text or (
                len(atom.text) > 3
                and not atom.text[-1].isdigit()
                and (
                    (open_left and token.text.endswith(atom.text))
                    or (open_right and token.text.startswith(atom.text))
                )
            )
        else:
            same = atom.match(token.text, variables) is not None
            for end in range(
                start + 2, 0 if atom.is_name else min(start + _MAX_SPAN, len(line)) + 1
            ):
                if atom.match(text[token.start : line[end - 1].end], variables) is not None:
                    yield start, end, 1
        if same:
            yield start, start + 1, 1
        elif word and is_word(token.text):
            yield start, start + 1, _share(atom, token.text)


def _share(atom: Atom, token: str) -> float:
    """How much of an atom lives on in another word."""
    if not atom.literal:
        return 0.3 if token[0] in _SIGILS else 0.05
    if is_respelt(atom.text, token):
        return 0.8
    if atom.text[0].isdigit() == token[0].isdigit() and (
        token[0].isdigit() or atom.text[0] == token[0]
    ):
        return 0.3
    return 0.1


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


def _split(pieces: tuple[Piece, ...]) -> Iterator[tuple[str, Piece]]:
    space = ""
    for piece in pieces:
        if not piece.literal:
            yield space, piece
            space = ""
            continue
        end = 0
        for token in tokens(piece.text):
            yield piece.text[end : token.start], Piece(Syntax.TEXT, token.text)
            end = token.end
        space = piece.text[end:]


def _is_free(piece: Piece) -> bool:
    """`{{.*}}`, `{{.+}}`, `{{^}}`, `{{$}}`, `{{ *}}`, `{{( dso_local)?}}`"""
    return piece.syntax is Syntax.REGEX and bool(
        re.fullmatch(r"\^?(?:\.[*+]#?\+?| [*+]?|\[\[:space:\]\][*+]|\(.*\)\?)?\$?", piece.regex)
    )


def _joins(left: Piece, right: Piece, left_is_free: bool) -> bool:
    if left_is_free or (left.literal and right.literal):
        return False
    if _is_free(right):
        return left.literal and left.text in _SIGILS
    return bool(
        (not left.literal or _WORD_END.search(left.text))
        and (not right.literal or _WORD_START.match(right.text))
    )
