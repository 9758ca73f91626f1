"""Fits one pattern to one input line by changing names and numbers, never the instruction."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import regex

from triage_bot.filecheck.callees import callees
from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.matching import Input
from triage_bot.filecheck.patterns import Piece, Syntax, escaped
from triage_bot.filecheck.tokens import split_pattern
from triage_bot.filecheck.tokens import tokens as tokens_of
from triage_bot.filecheck.translation import Translation, Variables
from triage_bot.parsers.records import Kind
from triage_bot.repair.handwritten.atoms import BEFORE_OPCODE
from triage_bot.repair.handwritten.search import Fit, Renames
from triage_bot.repair.handwritten.style import is_portable

# What each change costs. A name that was already changed this way is nearly free.
_KNOWN_RENAME, _NAME, _NUMBER, _INSERTION = 0.25, 1.0, 2.0, 3.0
_MAX_COST = 8.0

_NUMBER_TOKEN = r"-?\d[\w.]*+"
_SHORT_REGISTER = regex.compile(r"[a-z]{1,2}\d{1,3}")  # x8, rd12
# `i8`, `f32`, `v4i32`, `nxv2f64`, `4x8xbf16`, `ui8`, `.b32`, `I32`. `f1` and `s8` are registers.
_TYPE = regex.compile(
    r"(?i)(?:(?:nx)?v\d++|x?(?:[1-9]\d*+x)++|x)?(?:[su]?i\d++|b?f(?:16|32|64|80|128))|\.[bfsu]\d++"
)
_BLOCK_LABEL = regex.compile(r"([\w.$^-]++):")
_DIAGNOSTIC = regex.compile(r"\b(?:error|warning|remark|note):")


class _Token(NamedTuple):
    piece: Piece
    loose: str | None = None  # what else may stand here
    cost: float = 0


@lru_cache(maxsize=4096)
def _tokens(parts: tuple[Piece, ...]) -> tuple[str | None, tuple[_Token, ...]]:
    """The opcode, and the pattern's tokens with the freedom that each has."""
    split = [
        part
        for space, piece in split_pattern(parts)
        for part in (Piece(Syntax.TEXT, space), piece)
        if part.text
    ]
    texts = [piece.text for piece in split]
    assigned = next(
        (i for i in range(1, len(texts)) if texts[i] == "=" and texts[i - 1].isspace()), 0
    )
    words = (
        index
        for index in range(assigned, len(split))
        if split[index].literal
        and regex.match(r"\.?[A-Za-z]", texts[index])
        and texts[index] not in BEFORE_OPCODE
    )
    at = next(words, None)
    tokens = []
    for index, piece in enumerate(split):
        # `%rd[[N]]` is one name, and its literal half is not ours to change.
        joined = any(not other.literal for other in split[max(index - 1, 0) : index + 2])
        if piece.text.isspace() and at is not None and index > at:
            tokens.append(_Token(piece, r"(?: [^ \n]++){0,3}?", _INSERTION))
        elif index == at or (joined and not _stands_apart(split, index)):
            tokens.append(_Token(piece))
        else:
            tokens.append(_Token(piece, *_freedom(piece.text)))
    return (None if at is None else texts[at]), tuple(tokens)


def _stands_apart(split: list[Piece], index: int) -> bool:
    """Whether the blocks beside this token only match white space or punctuation."""
    beside = split[max(index - 1, 0) : index + 2]
    return split[index].literal and all(p.literal or p.text == "{{$}}" for p in beside)


def _freedom(text: str) -> tuple[str | None, float]:
    if _TYPE.fullmatch(text):
        return None, 0
    if regex.fullmatch(f"#?{_NUMBER_TOKEN}", text):
        return "#" * text.startswith("#") + _NUMBER_TOKEN, _NUMBER
    if len(text) > 1 and text[0] in "%$^":
        return regex.escape(text[0]) + r"[\w.$-]++", _NAME
    if _SHORT_REGISTER.fullmatch(text):
        return r"[a-z]{1,2}\d{1,3}\b", _NAME
    if text[0] != "@" and regex.search(r"\d", text):
        return r"\d++".join(map(regex.escape, regex.split(r"\d++", text))), _NUMBER
    return None, 0  # a word can turn the meaning round: `ult`, `acquire`, `true`


def fits(
    directive: Directive, given: Input, lines: range, variables: Variables, renames: Renames
) -> Iterator[Fit]:
    """The ways to make the directive match one of these lines, which it does not yet."""
    if label := _BLOCK_LABEL.fullmatch(directive.pattern):
        # Any label looks like any other, so only a branch to it tells its new name.
        if name := renames.get(label[1]):
            renamed = directive._replace(pattern=f"{name}:")
            found = given.find(
                renamed, variables, given.starts[lines.start], given.starts[lines.stop]
            )
            yield from [Fit(renamed.pattern, _KNOWN_RENAME, found, renames)] if found else []
        return
    opcode, tokens = _tokens(directive.pieces)
    # Without an opcode only the place says which line is meant.
    in_place = directive.kind in (Kind.NEXT, Kind.SAME)
    if directive.kind is Kind.LABEL or not (opcode or in_place) or given.options.strict_whitespace:
        return
    candidates = [
        number
        for number in lines
        if (opcode or "") in given.lines[number] and not _DIAGNOSTIC.search(given.lines[number])
    ]
    for insert in (False, True):
        translation = _loosened(tokens, opcode, variables, given, insert=insert)
        for number in list(candidates):
            # Words are inserted into instructions only: in prose, one could be "not".
            if insert and not regex.search(r"[%$]\w", given.lines[number]):
                continue
            end = given.starts[number + 1] - 1
            if match := translation.search(given.text, given.starts[number], end):
                candidates.remove(number)
                pattern, cost, learned = _edit(tokens, match, renames)
                if 0 < cost <= _MAX_COST and _is_safe(directive, pattern, given.lines[number]):
                    yield Fit(pattern, cost, translation.found(match), learned)


def _is_safe(old: Directive, pattern: str, line: str) -> bool:
    """A pattern can be a bare `f1`, and only its line shows that this is a callee."""
    was, now = ({token.text for token in tokens_of(text)} for text in (old.pattern, pattern))
    touched = any(name in token for name in callees(line) for token in now - was)
    portable = is_portable(pattern) or not is_portable(old.pattern)
    return portable and not touched and callees(old.pattern) == callees(pattern)


def _loosened(
    tokens: tuple[_Token, ...],
    opcode: str | None,
    variables: Variables,
    given: Input,
    *,
    insert: bool,
) -> Translation:
    translation = Translation(variables, given.options)
    for index, token in enumerate(tokens):
        space = token.piece.text.isspace()
        if token.loose and (insert or not space):
            boundary = "" if space else r"(?<![\w])"
            translation.add_regex(f"{boundary}(?P<t{index}>{token.loose}){' ' if space else ''}")
        elif (
            token.piece.text == opcode
            and index + 1 < len(tokens)
            and tokens[index + 1].piece.literal
            and (not index or tokens[index - 1].piece.literal)  # not `[[PTR]].const`
        ):
            translation.add_regex(rf"(?<![\w.]){regex.escape(opcode)}")
        else:
            translation.add(token.piece)
    return translation


def _edit(
    tokens: tuple[_Token, ...], match: regex.Match[str], renames: Renames
) -> tuple[str, float, Renames]:
    texts = []
    cost = 0.0
    groups = match.groupdict()
    for index, token in enumerate(tokens):
        old, new = token.piece.text, groups.get(f"t{index}")
        if not new or new == old:
            texts.append(old)
        elif old.isspace():
            texts.append(escaped(new) + old)
            cost += token.cost + new.count(" ") - 1
        else:
            texts.append(new)
            old, new = old.lstrip("%"), new.lstrip("%")
            cost += _KNOWN_RENAME if renames.get(old) == new else token.cost
            renames = {**renames, old: new}
    return "".join(texts), cost, renames
