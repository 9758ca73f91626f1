"""Turns the wildcards that an edit wrote into captures, so that another register fails the test."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from triage_bot.filecheck.callees import is_call
from triage_bot.filecheck.matching import Match, run_block
from triage_bot.filecheck.patterns import Syntax
from triage_bot.filecheck.translation import Variables
from triage_bot.parsers.records import Kind
from triage_bot.repair.handwritten.arrangement import Check, of_kind
from triage_bot.repair.handwritten.atoms import Atom, atoms, with_atom
from triage_bot.repair.handwritten.search import FailingBlock
from triage_bot.repair.handwritten.style import (
    Style,
    as_definition,
    as_use,
    defined_value,
    is_portable,
)

_NAME = re.compile(r"%[\w.$-]++")
_MAX_VALUES = 40  # in one block; each costs a run of its checks
# The results in `mov.b64 %rd2, f;` or `mov.b32 {%rs1, %rs2}, %r1;`. Other targets have physical
# registers, where one name stands for many values.
_PTX_RESULTS = re.compile(r" ?(?!call|brx|bar)[a-z][\w.:]*+ (%[a-z]++\d++|\{[^}]*+\}),.*;")


class _Value(NamedTuple):
    name: str
    line: int | None  # of the output, where it is defined


class _Wildcard(NamedTuple):
    check: int  # an index into the block's checks
    position: int  # an index into that check's atoms
    atom: Atom
    value: _Value


def with_captures(problem: FailingBlock, checks: Sequence[Check], names: set[str]) -> list[Check]:
    """`checks` pass, and so does the result. `names`, the test's variables, gains the new ones.

    A wildcard of the author's changes only where it matches the same value as a new one.
    """
    checks, tried = list(checks), set[_Value]()
    while len(tried) < _MAX_VALUES and any(map(_gained_wildcards, checks)):
        matches = _matches(problem, checks)
        wildcards = list(_wildcards(problem, checks, matches))
        new = (w for w in wildcards if w.atom.text in _gained_wildcards(checks[w.check]))
        wildcard = next((w for w in new if w.value not in tried), None)
        if not wildcard:
            break
        tried.add(wildcard.value)
        same = [
            w for w in wildcards if (w.value, w.atom.text) == (wildcard.value, wildcard.atom.text)
        ]
        tied = _tied(problem, checks, matches, same, names)
        if {m.first for m in _matches(problem, tied)} >= {m.first for m in matches}:
            checks = tied
    return checks


def _gained_wildcards(check: Check) -> Counter[str]:
    if check.old and check.old.pattern == check.new.pattern:
        return Counter()
    was, now = (
        Counter(atom.text for atom in atoms(side.pieces if side else ()) if _is_wildcard(atom))
        for side in (check.old, check.new)
    )
    return now - was


def _is_wildcard(atom: Atom) -> bool:
    """`%r{{[0-9]+}}` or `{{%.*}}`"""
    return [p.syntax for p in atom.pieces if not p.literal] == [Syntax.REGEX] and atom.is_name


def _tied(
    problem: FailingBlock,
    checks: list[Check],
    matches: list[Match],
    same: list[_Wildcard],
    names: set[str],
) -> list[Check]:
    """The checks with one variable for these wildcards, which all match one value."""
    first = same[0]
    value, line = first.value

    def variables_before(index: int) -> Variables:
        return matches[index - 1].variables if index else problem.block.variables

    style = Style([check.new for check in checks], names)
    if use := style.use_of(value, variables_before(first.check)):
        return _replaced_all(checks, same, use)
    if line is None:
        # An argument keeps the name that the author gave it. `%0` and `%arg0` are the compiler's.
        header = problem.given.lines[problem.given.line_at(problem.block.start)]
        named = not value[-1].isdigit() and value in _NAME.findall(header)
        return _replaced_all(checks, same, value) if named else checks
    definition = as_definition(first.atom, style.fresh_name(problem.given.lines[line]))
    tied = _replaced_all(checks, same, as_use(definition).text)
    if line == matches[first.check].first:
        if len(same) == 1:  # no check reads it
            return checks
        tied = _replaced_all(tied, [first], definition.text)
    else:
        at, kind = _place_for(line, checks, matches), Kind.PLAIN
        if at is None and checks[first.check].new.kind is Kind.DAG:
            at, kind = first.check, Kind.DAG
        if at is None or problem.forbids(line, variables_before(at)):
            return checks
        text = problem.given.lines[line]
        pattern = style.new_pattern(text, variables_before(at), {value: definition.text})
        if is_call(text) or not is_portable(pattern):
            return checks
        tied.insert(at, Check(of_kind(checks[at].new, kind)._replace(pattern=pattern), None))
    names.update(piece.name for piece in definition.pieces)
    return tied


def _place_for(line: int, checks: list[Check], matches: list[Match]) -> int | None:
    """Where a plain check of this line can go without changing what the others demand."""
    at = next((index for index, match in enumerate(matches) if match.last >= line), None)
    if at is None or any(match.first <= line for match in matches[at:]):
        return None
    kinds = checks[at - 1].new.kind if at else Kind.PLAIN, checks[at].new.kind
    fits = kinds[1] in (Kind.PLAIN, Kind.DAG) and kinds[0] is not Kind.NOT
    return at if fits and kinds != (Kind.DAG, Kind.DAG) else None


def _matches(problem: FailingBlock, checks: Sequence[Check]) -> list[Match]:
    """One for each check, or none if they fail. A -NOT has that of the check before it."""
    block = problem.block
    directives = [check.new._replace(line=index) for index, check in enumerate(checks)]
    outcome = run_block(block._replace(directives=directives), problem.given)
    found = {match.directive.line: match for match in outcome.matches}
    start = problem.given.line_at(block.start)
    matches = [Match(directives[0], start, start, block.variables)]
    for index in range(0 if outcome.failed else len(checks)):
        matches.append(found.get(index, matches[-1]))
    return matches[1:]


def _wildcards(
    problem: FailingBlock, checks: list[Check], matches: list[Match]
) -> Iterator[_Wildcard]:
    given, first_line = problem.given, problem.given.line_at(problem.block.start)
    for index, match in enumerate(matches):
        directive = checks[index].new
        if directive.kind in (Kind.NOT, Kind.COUNT, Kind.LABEL):
            continue
        for position, atom in enumerate(atoms(directive.pieces)):
            if not _is_wildcard(atom):
                continue
            # Written as a definition, the wildcard tells what it matches.
            probe = as_definition(atom, "_PROBE")
            probing = with_atom(directive, position, probe.text)
            if found := given.find_on(match.first, probing, match.variables):
                name = "".join(
                    p.text if p.literal else found.variables[p.name] for p in probe.pieces
                )
                above = range(match.first, first_line - 1, -1)
                line = next((n for n in above if name in _results(given.lines[n])), None)
                if _NAME.fullmatch(name):
                    yield _Wildcard(index, position, atom, _Value(name, line))


def _results(line: str) -> list[str]:
    ptx = _PTX_RESULTS.match(line)
    return _NAME.findall(ptx[1] if ptx else defined_value(line) or "")


def _replaced_all(checks: list[Check], wildcards: list[_Wildcard], text: str) -> list[Check]:
    edited = list(checks)
    for index, position, _, _ in wildcards:
        edited[index] = edited[index]._replace(new=with_atom(edited[index].new, position, text))
    return edited
