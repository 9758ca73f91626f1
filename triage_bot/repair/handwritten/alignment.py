"""Lines a pattern up with one line of output, word by word."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from triage_bot.filecheck.tokens import Token
from triage_bot.filecheck.translation import Variables
from triage_bot.repair.handwritten.atoms import (
    SIGILS,
    Atom,
    is_respelt,
    is_word,
    opcode_of,
    recaptured,
)

_MAX_SPAN = 12  # tokens that one block can stand for
_MAX_CELLS = 40_000
_GAP, _DROP = 0.08, 0.7  # the costs of a new token, and of a word that nothing replaces


class Step(NamedTuple):
    """An atom with the tokens that it stands for. With no atom, they are new."""

    atom: Atom | None
    tokens: tuple[Token, ...]
    kept: bool


class Alignment(NamedTuple):
    steps: tuple[Step, ...]
    similarity: float  # from 0 to 1
    keeps_opcode: bool  # as it was, or respelt; also when there is none
    defined: Variables

    @property
    def new_tokens(self) -> list[Token]:
        return [token for step in self.steps if not step.kept for token in step.tokens]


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
        dropped = _DROP if atom.weight >= 1 else 0
        row = [(cell[0] - dropped, i - 1, j, atom.free) for j, cell in enumerate(above)]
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
    steps.reverse()
    keeps = _keeps_opcode(steps, opcode)
    steps = _without_lost_phrases(_with_ends(steps, line[:j], line[end:], whole=not keeps))
    score += _DROP * sum(bool(s.atom and s.atom.weight >= 1 and not s.tokens) for s in steps)
    defined: dict[str, str] = {}
    for each, span, kept in steps:
        if each and kept and span and not each.literal and not each.free:
            defined.update(each.match(text[span[0].start : span[-1].end], variables) or {})
        elif each and span and (name := recaptured(each, span[0])):
            defined[name] = span[0].text
    return Alignment(tuple(steps), max(score / (sum(weights) or 1), 0), keeps, defined)


def _keeps_opcode(steps: list[Step], opcode: Atom | None) -> bool:
    at = next((index for index, step in enumerate(steps) if opcode and step.atom is opcode), None)
    if not opcode or at is None:
        return True
    if any(step.atom and not step.kept and not is_word(step.atom.text) for step in steps[:at]):
        return False  # the `ptr` of `(ptr %a)` is not that of `store ptr %a`
    return steps[at].kept or any(is_respelt(opcode.text, token.text) for token in steps[at].tokens)


def _without_lost_phrases(steps: list[Step]) -> list[Step]:
    """Between two wildcards, any other word could stand in for one that has gone."""
    wildcards = [index for index, step in enumerate(steps) if step.atom and step.atom.free]
    lost: set[int] = set()
    for start, end in pairwise(wildcards):
        spelled = (s for s in steps[start:end] if s.atom and s.atom.text[0].isalpha())
        first = next(spelled, None)
        if first and first.atom and not _keeps_opcode([first], first.atom):
            lost.update(range(start + 1, end + 1))
    return [step for index, step in enumerate(steps) if index not in lost]


def _with_ends(
    steps: list[Step], before: list[Token], after: list[Token], whole: bool
) -> list[Step]:
    """A pattern that loses an end takes in the rest of the line, or it would only say less.

    So does one with a new opcode, whose operands are others.
    """
    if not steps[0].kept and not steps[0].tokens:
        steps.insert(0, Step(None, tuple(before), False))
    if (whole and after) or (not steps[-1].kept and not steps[-1].tokens):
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
        # The `call` of a pattern is not the end of `%call =`.
        is_result = not start and token.text[0] == "%" and all(a.text != "=" for a in pattern)
        if atom.literal:
            same = token.text == atom.text or (
                len(atom.text) > 3
                and not atom.text[-1].isdigit()
                and (
                    (open_left and not is_result and token.text.endswith(atom.text))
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
        return 0.3 if token[0] in SIGILS else 0.05
    if is_respelt(atom.text, token):
        return 0.8
    if atom.text[0].isdigit() == token[0].isdigit() and (
        token[0].isdigit() or atom.text[0] == token[0]
    ):
        return 0.3
    return 0.1
