"""Captures the attribute groups, metadata and MLIR aliases that an edit has spelt out.

The printer numbers `#1`, `!12` and `#map2`, so any other change of the output renumbers them.
"""

import re
from collections.abc import Iterator, Sequence

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.matching import Input, Match, run_blocks
from triage_bot.filecheck.patterns import escaped
from triage_bot.filecheck.testfile import TestFile
from triage_bot.parsers.records import Kind
from triage_bot.repair.handwritten.arrangement import of_kind
from triage_bot.repair.handwritten.atoms import atoms, with_atom
from triage_bot.repair.handwritten.style import Style

_IN_IR = re.compile(r"([#!])()\d++")
_IN_MLIR = re.compile(r"(#)(map|set|loc)\d*+")


def captured(
    before: TestFile, calls: Sequence[tuple[Sequence[Directive], Input]], capturing: bool
) -> dict[Directive, list[Directive]]:
    """What takes each directive's place. `calls` have the edited checks, which pass.

    Unless `capturing`, wildcards are written.
    """
    names = {p.name for checks, _ in calls for d in (*before.directives, *checks) for p in d.pieces}
    editor = _Editor(before, names, capturing)
    for directives, given in calls:
        editor.edit(directives, given)
    changed = (*editor.edited, *editor.added)
    return {d: [*editor.added.get(d, ()), editor.edited.get(d, d)] for d in changed}


class _Editor:
    def __init__(self, before: TestFile, names: set[str], capturing: bool) -> None:
        self._names, self._capturing = names, capturing
        self._old = {directive.pattern for directive in before.directives}
        self._literals = {atom.text for d in before.directives for atom in atoms(d.pieces)}
        self.edited: dict[Directive, Directive] = {}
        self.added: dict[Directive, list[Directive]] = {}  # by the directive that they go before

    def edit(self, directives: Sequence[Directive], given: Input) -> None:
        numbered = _IN_IR if "; ModuleID" in given.text else _IN_MLIR
        new = " ".join(d.pattern for d in directives if d.pattern not in self._old)
        if not numbered.search(new) or any(map(numbered.fullmatch, self._literals)):
            return  # there are none, or the author spells them out too
        matches = list(_with_labels(directives, given))
        uses: dict[tuple[str, int], str] = {}  # by name, and the line that defines it
        for index, match in enumerate(matches):
            directive = match.directive
            if directive.pattern in self._old or directive in self.edited:
                continue
            for position, atom in enumerate(atoms(directive.pieces)):
                if name := numbered.fullmatch(atom.text):
                    spelled = self._spelled(name, matches[: index + 1], given, uses)
                    now = self.edited.get(directive, directive)
                    self.edited[directive] = with_atom(now, position, spelled)

    def _spelled(
        self,
        name: re.Match[str],
        matches: Sequence[Match],
        given: Input,
        uses: dict[tuple[str, int], str],
    ) -> str:
        """`matches` end with the one that has this name."""
        text, sigil, alias = name[0], name[1], name[2]
        regex, user = f"{alias}[0-9]*" if alias else "[0-9]+", matches[-1]
        above = range(user.first - 1, -1, -1) if alias else ()
        line = next((n for n in above if given.lines[n].startswith(f"{text} = ")), -1)
        if not self._capturing or user.directive.kind is Kind.LABEL or (alias and line < 0):
            return f"{sigil}{{{{{regex}}}}}"
        since = [match for match in matches if match.first >= line]
        style = Style([match.directive for match in since[:-1]], ())
        if use := style.use_of(text, user.variables) or uses.get((text, line)):
            return use
        variable = base = f"${alias.upper()}" if alias else "ATTR" if sigil == "#" else "META"
        taken = (f"{base}{n}" for n in range(1, len(self._names) + 2))
        variable = next(each for each in (base, *taken) if each not in self._names)
        self._names.add(variable)
        uses[text, line], definition = f"{sigil}[[{variable}]]", f"{sigil}[[{variable}:{regex}]]"
        if not alias:
            return definition
        pattern = definition + escaped(given.lines[line].removeprefix(text))
        check = of_kind(user.directive, Kind.DAG)._replace(pattern=pattern)
        self.added.setdefault(since[0].directive, []).append(check)
        return uses[text, line]


def _with_labels(directives: Sequence[Directive], given: Input) -> Iterator[Match]:
    for block, outcome in run_blocks(directives, given):
        if block.label:
            line = given.line_at(block.start)
            yield Match(block.label, line, line, block.variables)
        yield from outcome.matches
