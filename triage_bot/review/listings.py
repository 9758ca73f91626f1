"""The old and the new code of each function, as each RUN line sees it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from triage_bot.filecheck.testfile import Directive, TestFile
from triage_bot.parsers.records import Kind
from triage_bot.review.lines import TOOL, Dialect, Line, Role, dialect_of, parse_line

Texts = tuple[str, ...]
_Functions = dict[tuple[str, Dialect, Texts, Texts], "Function"]

_TRIPLE = re.compile(r"""-(?:mtriple|triple|target|march)[= ]["']?(\w++)""")
_MODULE_TRIPLE = re.compile(r'target triple = "(\w++)')
_OUTPUT_FUNCTION = re.compile(
    r"""define\b[^@]*+@"?([\w.$-]++)
      | name:\s++(\S++)
      | \s*+(?:\w++\.)?func\ (?:private\ )?@([\w.$-]++)
      | (?:\.\w++\ ++)?\.(?:func|entry)\ ++(?:\([^)]*+\)\ *+)?([\w$]++)
      | Printing\ analysis\ .{0,100}?for\ function\ '([^']++)'
      | (?![.$]|L?BB\d|L[a-zA-Z_]*+\d)([\w.$]++):\s++(?:\S{1,2}\ @|$)
    """,
    re.VERBOSE,
)
_IN_SEQUENCE = (Kind.PLAIN, Kind.NEXT, Kind.LABEL, Kind.EMPTY)


@dataclass(frozen=True, eq=False)
class Function:
    """A function whose text differs. One side is empty when only the other checks it."""

    name: str
    dialect: Dialect
    old_texts: Texts
    new_texts: Texts

    @cached_property
    def old(self) -> list[Line]:
        return parse_lines(self.old_texts, self.dialect)

    @cached_property
    def new(self) -> list[Line]:
        return parse_lines(self.new_texts, self.dialect)


@dataclass(frozen=True)
class Listing:
    """One RUN line's output, by function."""

    dialect: Dialect
    command: str
    architecture: str  # the triple's first part, or ""
    complete: bool  # whether these are all of each function's lines, and not a selection
    changed: tuple[Function, ...]
    unchanged: tuple[Texts, ...]


def parse_lines(texts: Texts, dialect: Dialect) -> list[Line]:
    lines = [parse_line(text, dialect) for text in texts]
    return [line for line in lines if line.role is not Role.NOISE]


def from_checks(before: TestFile, after: TestFile) -> list[Listing]:
    """The old checks are the old code. RUN lines that read the same checks count once."""
    complete = bool(before.scripts) and not any("--filter" in x for x in before.lines[:10])
    views: dict[tuple[str, ...], tuple[dict[str, Texts], dict[str, Texts]]] = {}
    functions: _Functions = {}
    listings = {}
    for command, prefixes in _checked_commands(before):
        if prefixes not in views:
            views[prefixes] = _view(before, prefixes), _view(after, prefixes)
        listing = _listing(before, command, *views[prefixes], complete, functions)
        listings[prefixes, listing.architecture] = listing
    return [listing for listing in listings.values() if listing.changed]


def from_outputs(test: TestFile, outputs: Sequence[tuple[str, str]]) -> list[Listing]:
    """The base compiler's output is the old code."""
    commands = [command for command, _ in _checked_commands(test)] or [""]
    if len(commands) != len(outputs):  # Some did not run, so any of them may be behind an output.
        commands = [" ".join(commands)] * len(outputs)
    functions: _Functions = {}
    listings = [
        _listing(test, command, _split(old), _split(new), True, functions, _sniff(new))
        for command, (old, new) in zip(commands, outputs, strict=True)
        if old != new
    ]
    return [listing for listing in listings if listing.changed]


def _sniff(output: str) -> Dialect | None:
    """Real output says what it is, even where it holds IR that llc stopped at."""
    if "Cost Model: " in output:
        return Dialect.COST
    if "\nbody: " in output:
        return Dialect.MIR
    return Dialect.IR if output.startswith(("; ModuleID", "module ")) else None


def _checked_commands(test: TestFile) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each RUN line that runs FileCheck, with the command whose output it reads."""
    command = ""
    for run in test.runs:
        if TOOL.search(run.text):
            command = run.text
        if run.prefixes:
            yield command, run.prefixes


def _listing(
    test: TestFile,
    command: str,
    old: dict[str, Texts],
    new: dict[str, Texts],
    complete: bool,
    functions: _Functions,
    dialect: Dialect | None = None,
) -> Listing:
    dialect = dialect or dialect_of(command)
    triples = set(_TRIPLE.findall(command)) or set(_MODULE_TRIPLE.findall(test.text))
    if not complete and old.keys() != new.keys():  # A LABEL was edited, and may be a block's.
        old, new = ({"": tuple(chain(*side.values()))} for side in (old, new))
    changed, unchanged = [], []
    for name in old | new:
        if old.get(name) == new.get(name):
            unchanged.append(old[name])
        else:
            key = name, dialect, old.get(name, ()), new.get(name, ())
            changed.append(functions.setdefault(key, Function(*key)))  # Parsed once, if shared.
    architecture = triples.pop() if len(triples) == 1 else ""
    return Listing(dialect, command, architecture, complete, tuple(changed), tuple(unchanged))


def _view(test: TestFile, prefixes: tuple[str, ...]) -> dict[str, Texts]:
    return {name: _texts(checks) for name, checks in test.view(prefixes).items()}


def _texts(checks: list[Directive]) -> Texts:
    lines: list[list[str]] = []
    for check in checks:
        if check.kind in _IN_SEQUENCE:
            lines.append([check.pattern])
        elif check.kind is Kind.SAME and lines:
            lines[-1].append(check.pattern)
        else:  # A NOT, DAG or COUNT is no line of output, but a change to it must show.
            lines.append([f"({check.suffix[1:]})", check.pattern])
    return tuple(map(" ".join, lines))


def _split(output: str) -> dict[str, Texts]:
    functions: dict[str, list[str]] = {"": []}
    name = ""
    for line in output.split("\n"):
        if match := _OUTPUT_FUNCTION.match(line):
            name = next(filter(None, match.groups()))
        if not line.startswith("; ModuleID"):
            functions.setdefault(name, []).append(line)
        if line == "}" or line.endswith("-- End function"):
            name = ""
    return {name: tuple(lines) for name, lines in functions.items()}
