"""The globals that clang's checks name by a pattern, as its output names them."""

from collections.abc import Sequence
from functools import cache

import regex

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.testfile import TestFile
from triage_bot.semantics.ir.module import Module

# @{{__omp_offloading_[0-9a-z]+_[0-9a-z]+}}_main_l91
_BY_REGEX = regex.compile(r"@\{\{([-\w\[\]+*.]{1,80})\}\}([\w.$]++)")
_BY_VARIABLE = regex.compile(r"@\[\[(\w++)(?::\[0-9\]\+)?\]\]")  # @[[GLOB1:[0-9]+]]
_NUMBERED = regex.compile(r"@(\d++)")


class GlobalNames:
    def __init__(self, output: Module, test: TestFile, prefixes: tuple[str, ...]) -> None:
        """The test's checks are those that the output passes."""
        self._output = output
        self._view = test.view(prefixes)
        self._names = output.names("@")
        self._matching = cache(self._match)

    def function(self, label: str) -> str:
        """The function that the checks of this label are about."""
        patterns = (check.pattern for check in self._view.get(label, ())[:2])
        found = next(filter(None, map(_BY_REGEX.search, patterns)), None)
        return self._matching(*found.groups()) or label if found and found[2] == label else label

    def written_out(self, test: TestFile) -> TestFile:
        """With a global's name for each pattern that can stand for only one."""
        if "@{{" not in test.text and "@[[" not in test.text:
            return test
        numbers: dict[str, set[str]] = {}
        for label, checks in self._view.items():
            for variable, number in self._pairs(label, checks):
                numbers.setdefault(variable, set()).add(number)

        def by_variable(match: regex.Match[str]) -> str:
            found = numbers.get(match[1], ())
            return "@" + min(found) if len(found) == 1 else match[0]

        def by_regex(match: regex.Match[str]) -> str:
            return "@" + name if (name := self._matching(*match.groups())) else match[0]

        return TestFile(_BY_REGEX.sub(by_regex, _BY_VARIABLE.sub(by_variable, test.text)))

    def _pairs(self, label: str, checks: Sequence[Directive]) -> list[tuple[str, str]]:
        variables = [name for check in checks for name in _BY_VARIABLE.findall(check.pattern)]
        numbers = _NUMBERED.findall(self._output.source_of("@" + self.function(label)) or "")
        return list(zip(variables, numbers, strict=True)) if len(variables) == len(numbers) else []

    def _match(self, start: str, end: str) -> str | None:
        starts = (name.removesuffix(end) for name in self._names if name.endswith(end))
        try:
            found = [each for each in starts if regex.fullmatch(start, each, timeout=0.1)]
        except (regex.error, TimeoutError):
            return None
        return found[0] + end if len(found) == 1 else None
