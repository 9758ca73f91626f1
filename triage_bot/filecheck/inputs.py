"""What an edit did to a test's input. Checks that go with their input are no surprise."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.patterns import matches_anything
from triage_bot.filecheck.runlines import RunLine
from triage_bot.filecheck.shapes import opcode
from triage_bot.filecheck.testfile import TestFile, View

_MANGLED = re.compile(r"(\d{1,3})(?=[A-Za-z_])")  # the 3 of `_Z3fooi`


@dataclass(frozen=True)
class InputChange:
    before: TestFile
    after: TestFile

    def is_deleted(self, function: str) -> bool:
        if function in self.before.functions:
            return function not in self.after.functions
        # C's functions are not known, but their names are words of the input.
        names = {function, function.lstrip("_")}
        names.update(function[m.end() : m.end() + int(m[1])] for m in _MANGLED.finditer(function))
        return not names.isdisjoint(self._deleted_words)

    def is_edited(self, function: str, directive: Directive | None = None) -> bool:
        """Whether the function changed; where functions are not known, the code by this check."""
        if function and function in self.before.functions:
            return function in self._edited_functions
        if not directive or not self._removed_lines:
            return False
        # From the checks before the code above, to the checks after the code below.
        code, checks = self._code_lines, self._check_lines
        at = bisect_left(code, directive.line)
        above = bisect_left(checks, code[at - 1]) if at else 0
        below = bisect_left(checks, code[at] + 1) if at < len(code) else len(checks)
        first = checks[above - 1] if above else 0
        last = checks[below] if below < len(checks) else len(self.before.lines)
        removed = self._removed_lines
        return bisect_left(removed, first) < bisect_left(removed, last + 1)

    def renamed(self, old: View, new: View) -> dict[str, str]:
        """New names by old. Hand-written checks label basic blocks too."""
        gone = [name for name in old if name not in new and name not in self.after.functions]
        fresh = [name for name in new if name not in old and name not in self.before.functions]
        if not gone or not fresh:
            return {}
        waiting: dict[tuple[str, ...], list[str]] = {}
        for name in reversed(fresh):
            waiting.setdefault(_outline(self.after, name, new), []).append(name)
        names = {}
        for name in gone:
            if alike := waiting.get(_outline(self.before, name, old)):
                names[name] = alike.pop()
        # A function that takes another's place in the file stands for it.
        free, unpaired = {*fresh} - {*names.values()}, {*gone} - names.keys()
        places = {index: name for index, name in enumerate(new) if name in free}
        for index, name in enumerate(old):
            if name in unpaired and index in places:
                names[name] = places[index]
        return names

    @cached_property
    def _edited_functions(self) -> set[str]:
        return {f for f in self.before.functions if _body(self.before, f) != _body(self.after, f)}

    @cached_property
    def _removed_lines(self) -> list[int]:
        old, new = (
            [(number, text.strip()) for lines in test.functions.values() for number, text in lines]
            for test in (self.before, self.after)
        )
        gone = Counter(text for _, text in old) - Counter(text for _, text in new)
        return sorted(number for number, text in old if text in gone and len(text) > 2)

    @cached_property
    def _deleted_words(self) -> set[str]:
        if not self._removed_lines:
            return set()
        old, new = (
            set(re.findall(r"[\w.$]++", "\n".join(line.text for line in test.functions[""])))
            for test in (self.before, self.after)
        )
        return old - new

    @cached_property
    def _code_lines(self) -> list[int]:
        return sorted(line.number for lines in self.before.functions.values() for line in lines)

    @cached_property
    def _check_lines(self) -> list[int]:
        return [directive.line for directive in self.before.directives]


def checked_instructions(test: TestFile, run: RunLine) -> Iterator[tuple[int, str, bool]]:
    """An assembler test has no functions: each instruction has its checks below it."""
    code = test.functions[""]
    checks = [
        d.line
        for d in test.directives
        if d.prefix in run.prefixes and not matches_anything(d.pattern)
    ]
    ends = [*(line.number for line in code[1:]), len(test.lines) + 1]
    for (number, text), end in zip(code, ends, strict=False):
        yield number, " ".join(text.split()), bisect_left(checks, number) < bisect_left(checks, end)


def _body(test: TestFile, function: str) -> list[list[str]]:
    return [line.text.split() for line in test.functions.get(function, ())]


def _outline(test: TestFile, function: str, view: View) -> tuple[str, ...]:
    """What stays the same when a function is renamed."""
    if function in test.functions:
        return tuple(opcode(line.text) for line in test.functions[function][1:])
    return tuple(opcode(directive.pattern) for directive in view[function][1:])
