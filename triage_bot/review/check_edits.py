"""What an edit did to hand-written checks, from the two files alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.guard import hand_written_checks
from triage_bot.filecheck.patterns import Piece, Syntax, substitute
from triage_bot.filecheck.runlines import Prints, RunLine
from triage_bot.filecheck.testfile import TestFile
from triage_bot.parsers.records import Kind
from triage_bot.review.alignment import common, gaps
from triage_bot.targets import parse_line, target_of
from triage_bot.targets.lines import Role
from triage_bot.targets.target import Target

_STRING = r'(?<!%)"[^"]*+"?'  # but IR's `%"a b"` is a name
_OTHER_NAMES = r"%bb\.\d++|\^\w++"  # a block in llc's comments, and in MLIR
_NUMBERED_REGISTER = r"(?<=[ ,(\[])[%$]?[a-z]{1,2}\d{1,3}\b"
_TYPE_NAME = re.compile(r'%"?(?:struct|class|union)\.|(?:[iu](?:1|8)|[iuf](?:16|32|64|128))$')
_REGISTER_COUNT = re.compile(r"<\d++>")  # .reg .b32 %r<5>;
_TUPLE = re.compile(r"(\d{1,9}):(\d{1,9})")  # AMDGPU's s[4:7]
_MLIR_NUMBER = re.compile(r"(?:(?<=%)|(?<=%arg)|(?<=\^bb)|_)\d++$")  # %3, %arg1, %cst_0
_VALUE = re.compile(r"%[\w.$-]++")


class CheckEdit(NamedTuple):
    """Checks that took the place of others. Either side may be empty."""

    old: Sequence[Directive]
    new: Sequence[Directive]
    run: RunLine  # one that reads them
    target: Target


def check_edits(before: TestFile, after: TestFile) -> list[CheckEdit]:
    """All but those that change only the names of registers and labels, or a `.reg` count."""
    edits: dict[tuple[int, ...], CheckEdit] = {}
    for run, old, new in hand_written_checks(before, after):
        for edit in _edits(before, run, old, _without_new_captures(old, new)):
            edits.setdefault((*(d.line for d in edit.old), 0, *(d.line for d in edit.new)), edit)
    return list(edits.values())


def _edits(
    test: TestFile, run: RunLine, old: list[Directive], new: list[Directive]
) -> Iterator[CheckEdit]:
    target = target_of(run)
    # An assembler's test is about the very registers that its input names.
    keep_names = run.tool.startswith(("llvm-mc", "llvm-objdump"))
    # Of what an unknown tool prints, only a word such as `r12` is taken for a name.
    naming = target if run.compiler else replace(target, names=_NUMBERED_REGISTER)
    was, now = (
        [(d.suffix, d.pattern if keep_names else _unnamed(d, naming)) for d in side]
        for side in (old, new)
    )
    pairs = common(was, now)
    if target.prints in (Prints.IR, Prints.MLIR):
        for a, b in _other_values(test, [(old[i], new[j]) for i, j in pairs]):
            yield CheckEdit([a], [b], run, target)
    for removed, added in gaps(pairs, len(old), len(new)):
        left = [old[i] for i in removed]
        right = [new[j] for j in added if not _declares(new[j], target) or left]
        families = ([parse_line(d.pattern, target).family for d in side] for side in (left, right))
        kin = common(*families)
        yield from (CheckEdit([left[i]], [right[j]], run, target) for i, j in kin)
        for lost, gained in gaps(kin, len(left), len(right)):
            others = [right[j] for j in gained if not _declares(right[j], target)]
            if lost or others:
                yield CheckEdit([left[i] for i in lost], others, run, target)


def _declares(directive: Directive, target: Target) -> bool:
    return bool(re.match(target.declaration, " ".join(directive.pattern.split())))


def _unnamed(directive: Directive, target: Target) -> str:
    """The pattern with each name reduced to its class: `add %r, %r` for `add %r1, %r2`."""
    text = " ".join(directive.pattern.split())
    if directive.kind in (Kind.NOT, Kind.LABEL):
        return text
    if _declares(directive, target):
        return _REGISTER_COUNT.sub("<>", text)
    values = target.prints in (Prints.IR, Prints.MLIR)
    role = parse_line(text, target).role
    if values and role is Role.LABEL and re.fullmatch(r"[\w.$^-]++:", text):
        return ":"
    if role is Role.OTHER and target.prints is Prints.ASSEMBLY:
        names = target.labels  # a directive such as `.set` or `.byte` names no register
    else:
        names = f"{_OTHER_NAMES}|{target.names}"

    def unnamed(match: re.Match[str]) -> str:
        name = match["name"]
        if not name or "[[" in name or "{{" in name or _TYPE_NAME.match(name):
            return match[0]
        if target.prints is Prints.MLIR:  # an operation chooses a name such as `%c0` for its value
            return _MLIR_NUMBER.sub("", name)
        return name[0] if values else _register_class(name)

    blocks = r"\{\{.*?(?:\}\}|$)|\[\[[^\]]*+\]?"
    return re.sub(f"{blocks}|{_STRING}|(?P<name>{names})", unnamed, text)


def _register_class(name: str) -> str:
    """`v` for `v12`, `s[3]` for `s[4:7]`, and `%e` for `%eax`."""
    if span := _TUPLE.search(name):
        return name.replace(span[0], str(int(span[2]) - int(span[1])))
    if re.fullmatch(r"[%$][er](?:[abcd]x|[sd]i)", name):
        return name[:2]
    return re.sub(r"\d++", "\0", name)


def _other_values(
    test: TestFile, pairs: list[tuple[Directive, Directive]]
) -> Iterator[tuple[Directive, Directive]]:
    """A value has one name, so `ret i8 %a` → `ret i8 %b` renames nothing while `%a` lives on."""
    if all(old.pattern == new.pattern for old, new in pairs):
        return
    written = {word for line in test.rest for word in _VALUE.findall(line.text)}
    renamed: dict[str, str] = {}
    origins: dict[str, str] = {}
    for old, new in pairs:
        if old.kind is Kind.LABEL or "define" in old.pattern:
            renamed, origins = {}, {}
        names = zip(_VALUE.findall(old.pattern), _VALUE.findall(new.pattern), strict=False)
        for a, b in names:
            inputs = a != b and {a, b} <= written and not a[1:].isdigit()
            if inputs or renamed.setdefault(a, b) != b or origins.setdefault(b, a) != a:
                yield old, new
                break


def _without_new_captures(old: Sequence[Directive], new: Sequence[Directive]) -> list[Directive]:
    """With a wildcard for each new variable, which only makes the author's wildcard stricter."""
    known = {piece.name for directive in old for piece in directive.pieces}
    regexes = {
        piece.name: piece.regex
        for directive in new
        for piece in directive.pieces
        if piece.syntax is Syntax.DEFINITION and piece.name not in known
    }

    def as_wildcard(piece: Piece) -> str:
        return "{{" + regexes[piece.name] + "}}" if piece.name in regexes else piece.text

    return [d._replace(pattern=substitute(d.pattern, as_wildcard)) for d in new]
