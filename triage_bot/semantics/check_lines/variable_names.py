"""Which argument or block a FileCheck variable stands for, when only its name can tell.

update_test_checks.py names a variable after its value. But on a line that looks like an old one it
keeps the old names, and it adds a number to a name that is then taken.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import regex

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.patterns import substitute
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.unchecked import Unchecked

VARIABLE = "="  # starts the name of a value that a variable stands for
_MAX_NAMES = 300
_MAX_STEPS = 2000  # of the search for assignments
_MAX_ORDERS = 120
_NAMELESS = regex.compile(r"(?:TMP|BB)(?=\d+$)")  # TMP3 stands for %3

Names = Mapping[str, object]  # each with its type
Assignment = dict[str, str]  # for a defined name, the used name that stands for it


def variable_for(name: str) -> str:
    """As update_test_checks.py makes it, but for the TMP before a number."""
    name = "DOT" + name[1:] if name.startswith(".") else name
    return name.replace(".", "_").replace("-", "_").upper()


def kept_names(new: Sequence[Directive], old: Sequence[Directive]) -> set[str]:
    """Those that stand in the same place of a line that looks the same."""
    return {VARIABLE + name for _, _, name in _places(new) & _places(old)}


def _places(checks: Sequence[Directive]) -> set[tuple[str, int, str]]:
    """Each variable, with its place in its line and the line without its variables."""
    lines = ((substitute(check.pattern, lambda piece: ""), check.pieces) for check in checks)
    return {
        (line, place, piece.name)
        for line, parts in lines
        for place, piece in enumerate(parts)
        if piece.name
    }


def candidates(used: Names, defined: Names) -> list[Assignment]:
    """Those that keep every name that fits, the likeliest first."""
    found = _completions(_by_name(used, defined), used, defined)
    if not found:
        raise Unchecked(Semantic.PARTIAL_CHECKS)
    return sorted(found, key=lambda each: -sum(variable_for(d) in name for d, name in each.items()))


def alternatives(used: Names, defined: Names, stale: set[str] | None) -> list[Assignment]:
    """The others that `stale` names allow. With None, any name may be."""
    first, by_name = candidates(used, defined)[0], _by_name(used, defined)
    # One name that fits nothing shows that the script has been renaming.
    renamed = len(by_name) < len(used)
    fixed = {} if renamed or stale is None else {d: n for d, n in first.items() if n not in stale}
    found = _completions(fixed, used, defined)
    if renamed and not found:
        raise Unchecked(Semantic.UNNAMED_ARGUMENTS)
    return [each for each in found or _swaps(first, fixed, defined) if each != first]


def _by_name(used: Names, defined: Names) -> Assignment:
    if len(used) * len(defined) > _MAX_NAMES**2:
        raise Unchecked(Semantic.TOO_LARGE)
    found: Assignment = {}
    for name in used:
        bare = name.removeprefix(VARIABLE)
        spellings = {bare, _NAMELESS.sub("", bare)}
        same = [d for d in defined if defined[d] == used[name] and spellings & {d, variable_for(d)}]
        if len(same) == 1 and same[0] not in found:
            found[same[0]] = name
    return found


def _completions(given: Assignment, used: Names, defined: Names) -> list[Assignment]:
    """Every way to place the other names by their types; none if there are too many."""
    found, steps = [given], 0
    for name in (name for name in used if name not in given.values()):
        places = [d for d in defined if defined[d] == used[name]]
        steps += len(found) * len(places)
        if steps > _MAX_STEPS:
            return []
        found = [{**each, d: name} for each in found for d in places if d not in each]
    return found if len(found) <= _MAX_ORDERS else []


def _swaps(first: Assignment, fixed: Assignment, defined: Names) -> Iterator[Assignment]:
    movable = [d for d in defined if d not in fixed][:16]
    for a, b in combinations(movable, 2):
        if defined[a] == defined[b] and (a in first or b in first):
            yield {b if d == a else a if d == b else d: name for d, name in first.items()}
