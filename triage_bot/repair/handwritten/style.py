"""Writes new text as the test's author would: with their captures, wildcards and spacing."""

import re
from collections.abc import Iterable, Mapping, Sequence
from string import digits

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.patterns import Piece, Syntax, escaped, pieces
from triage_bot.filecheck.shapes import stem
from triage_bot.filecheck.tokens import Token, tokens
from triage_bot.filecheck.translation import Variables
from triage_bot.repair.handwritten.alignment import Step
from triage_bot.repair.handwritten.atoms import (
    Atom,
    atoms,
    opcode_of,
    recaptured,
)

# A name that the compiler chose: `%3`, `%x.addr`, `%rd12`, `$push0`, `!12`, `^bb1`
_CHOSEN_NAME = re.compile(r"[%^].++|[$!][a-z]*+\d++")
_NUMBERED = re.compile(r"(%[a-z]++)\d++")
_REGISTER = re.compile(r"(?![if]\d\d$|i[18]$)[a-z]{1,2}\d{1,3}")  # x8, but not i32
_ABSOLUTE_PATH = re.compile(r"(?<![\w.}])/[\w.-]++/")


def is_portable(text: str) -> bool:
    """A check that held a path of the sandbox would pass nowhere else."""
    return not _ABSOLUTE_PATH.search(text)


def defined_value(line: str) -> str | None:
    """`%3` for `%3 = add ...`, and for MLIR's `%3:2 = ...`."""
    match = re.match(r" ?(%[\w.$-]++)(?::\d++)? = ", line)
    return match[1] if match else None


class Style:
    """Learnt from one block's directives."""

    def __init__(self, directives: Sequence[Directive], names_in_use: Iterable[str]) -> None:
        written = list({a.text: a for d in directives for a in atoms(d.pieces)}.values())
        self._literals = {atom.text for atom in written if atom.literal}
        self._blocks = [atom for atom in written if not atom.literal and not atom.free]
        self._names = set(names_in_use)
        # Whether a variable was replaced, though it still holds a value of the same class.
        self.has_lost_a_use = False
        self.wanted: dict[str, str] = {}  # by value, a variable whose definition was deleted

    def captures(self, value: str) -> bool:
        """Whether the author would capture such a value."""
        return self._model(value, Syntax.DEFINITION) is not None

    def use_of(self, value: str, variables: Variables) -> str | None:
        """`%[[X]]`, if the block has captured this value as X."""
        uses = (as_use(atom) for atom in reversed(self._blocks))
        return next(
            (u.text for u in uses if u.uses and u.match(value, variables) is not None), None
        )

    def rewritten(self, steps: Sequence[Step], text: str, variables: Variables) -> str:
        """The pattern that an alignment leads to."""
        parts: list[str] = []
        end = next((step.tokens[0].start for step in steps if step.tokens), 0)
        after_wildcard = False
        for atom, span, kept in steps:
            if atom and atom.free:
                parts += [atom.space, atom.text]
                end, after_wildcard = span[-1].end if span else end, True
                continue
            for token in span[:1] if kept else span:
                gap = text[end : token.start]
                if atom and (after_wildcard or bool(atom.space) == bool(gap)):
                    gap = atom.space
                parts += [
                    gap,
                    atom.text if atom and kept else self._instead(atom, token, variables),
                ]
                end, after_wildcard = (span[-1] if kept else token).end, False
        return _joined(parts)

    def new_pattern(
        self, text: str, variables: Variables, spellings: Mapping[str, str] | None = None
    ) -> str:
        """For a line that no check had. `spellings` are those of values that the caller chose."""
        parts: list[str] = []
        end, result = 0, defined_value(text)
        for token in tokens(text):
            if spellings and token.text in spellings:
                spelled = spellings[token.text]
            elif not end and result and (model := self._model(result, Syntax.DEFINITION)):
                spelled = self._definition(
                    model, self.wanted.pop(result, "") or self.fresh_name(text)
                )
            else:
                spelled = self._spelled(token, variables)
            parts += [text[end : token.start], spelled]
            end = token.end
        return _joined(parts)

    def _instead(self, old: Atom | None, token: Token, variables: Variables) -> str:
        """A value that takes a captured one's place is captured under its name."""
        if old and self.wanted.get(token.text) in old.uses:
            del self.wanted[token.text]  # no earlier check could define it
        elif (
            old
            and (name := recaptured(old, token))
            and (model := self._model(token.text, Syntax.DEFINITION))
        ):
            return self._definition(model, name)
        spelled = self._spelled(token, variables)
        if old and old.uses and "[[" not in spelled:
            was = "".join(p.text if p.literal else variables.get(p.name, "") for p in old.pieces)
            self.has_lost_a_use |= was.rstrip(digits) == token.text.rstrip(digits) != was
        return spelled

    def _spelled(self, token: Token, variables: Variables) -> str:
        text = token.text
        if text in self._literals or not (
            _CHOSEN_NAME.fullmatch(text) or _REGISTER.fullmatch(text)
        ):
            return text
        if use := self.use_of(text, variables):
            return use
        if text in self.wanted and (model := self._model(text, Syntax.DEFINITION)):
            return self._definition(model, self.wanted.pop(text))
        model = self._model(text, Syntax.REGEX) or self._model(text, Syntax.DEFINITION)
        return "".join(map(_as_wildcard, model.pieces)) if model else text

    def _model(self, value: str, syntax: Syntax) -> Atom | None:
        """An atom of the author's with one such block, which matches this value."""
        models = [
            atom
            for atom in self._blocks
            if (atom.is_name or (not _CHOSEN_NAME.fullmatch(value) and "." not in atom.text))
            and [p.syntax for p in atom.pieces if not p.literal] == [syntax]
        ]
        if numbered := _NUMBERED.fullmatch(value):  # `%rs[0-9]+` is a model for `%rd3` too
            models += [_of_class(atom, numbered[1]) for atom in models]
        return next((atom for atom in models if atom.match(value, {}) is not None), None)

    def _definition(self, model: Atom, name: str) -> str:
        self._blocks.append(as_definition(model, name))
        return self._blocks[-1].text

    def fresh_name(self, line: str) -> str:
        """`SELECT` for `arith.select` and `MOV` for `mov.b64`; then `SELECT_1`."""
        opcode = opcode_of(atoms((Piece(Syntax.TEXT, line),)))
        word = stem(opcode.text).rpartition(".")[2] if opcode else "val"
        name = base = re.sub(r"\W|^\d", "_", word.upper())
        number = 0
        while not name or name in self._names:
            number += 1
            name = f"{base}_{number}"
        self._names.add(name)
        return name


def as_definition(model: Atom, name: str) -> Atom:
    """`%r{{[0-9]+}}` or `%r[[X:[0-9]+]]` as `%r[[NAME:[0-9]+]]`."""
    named = (
        p if p.literal else Piece(Syntax.DEFINITION, f"[[{name}:{p.regex}]]", name, p.regex)
        for p in model.pieces
    )
    return Atom(tuple(named), "")


def as_use(atom: Atom) -> Atom:
    """`%r[[X:[0-9]+]]` as `%r[[X]]`."""
    used = (Piece(Syntax.USE, f"[[{p.name}]]", p.name) if _defines(p) else p for p in atom.pieces)
    return Atom(tuple(used), "")


def _of_class(atom: Atom, start: str) -> Atom:
    text = re.sub(r"%[a-z]++(?=\[|\{\{)", start, atom.text, count=1)
    return Atom(pieces(text), "")


def _joined(parts: list[str]) -> str:
    """New brackets must not become a block of FileCheck's."""
    text = ""
    for part in parts:
        clash = part in ("[", "{") and text.endswith(part)
        text = text[:-1] + escaped(part * 2) if clash else text + part
    return text.strip()


def _defines(piece: Piece) -> bool:
    return piece.syntax is Syntax.DEFINITION


def _as_wildcard(piece: Piece) -> str:
    return f"{{{{{piece.regex}}}}}" if _defines(piece) else piece.text
