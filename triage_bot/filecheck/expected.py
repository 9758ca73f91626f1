"""The `expected-*` comments of clang's `-verify` and of MLIR's `-verify-diagnostics`."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from triage_bot.filecheck.check_files import parts
from triage_bot.filecheck.runlines import RunLine
from triage_bot.filecheck.testfile import TestFile

NO_DIAGNOSTICS = "no-diagnostics"

_SPLICE = r"\\[ \t]*+\r?\n"  # a backslash that joins two lines of C
# Comments, and the literals in which `//` starts none. Numbers are read for the `'` of `1'000`.
_C = re.compile(
    rf"(?P<comment>//(?>(?:[^\\\n]++|{_SPLICE}|\\)*)|/\*.*?(?:\*(?:{_SPLICE}){{0,9}}/|\Z))"
    r'|(?<!\w)(?:u8|[uUL])?R"(?P<tag>[^\s()\\]{0,16}+)\(.*?(?:\)(?P=tag)"|\Z)'
    r"""|"(?>(?:[^"\\\n]++|\\\r?.)*)"?|'(?>(?:[^'\\\n]++|\\\r?.)*)'?|(?<!\w)\d[\w.']*+""",
    re.DOTALL,
)
_MLIR = re.compile(r'(?P<comment>//[^\n]*+)|"(?>(?:[^"\\\n]++|\\.)*)"?')
# What follows the prefix in `expected-error-re@+1 2 {{text}}`, up to the text
_HEAD = (
    r"-(?:(?P<none>no-diagnostics)(?![\w-])|(?P<severity>error|warning|note|remark)(?P<re>-re)?"
    r"(?:[ \t]*+@(?P<at>[+-]?\d{1,9}(?![\w.])|#[\w-]++|above|below|[^\s{]++))?"
    r"[ \t]*+(?P<count>\d{1,9}(?:\+|-\d{1,9})?|\+)?[ \t]*+\{\{)"
)
_MARKER = re.compile(r"(?<![^\s/*])#[\w-]++")  # the `#a` that `expected-note@#a` names
_BRACES = re.compile(r"\{\{|\}\}|\n")
_JOINS = ("\\", "??/")  # a backslash, and its trigraph
_BLANK = " \t\r\n/*\\"  # all that a comment has when it says nothing


class Comment(NamedTuple):
    start: int  # offsets into the file
    end: int


class Expectation(NamedTuple):
    prefix: str  # `expected`, unless -verify names others
    severity: str  # or NO_DIAGNOSTICS
    text: str
    is_regex: bool
    at: str  # as written after `@`
    times: str  # `2`, `1+` or `0-1`
    line: int  # where its comment starts, which is where clang counts from
    target: int | None  # the line that it is for; None for another file, or any line
    comment: Comment
    head: re.Match[str]  # from the prefix to the `{{`
    end: int


def verify_prefixes(run: RunLine) -> tuple[str, ...]:
    """Empty if the RUN line verifies no diagnostics."""
    prefixes = []
    for command in run.commands:
        for name, _, value in (argument.partition("=") for argument in command.argv[1:]):
            if name.lstrip("-") == "verify-diagnostics":
                prefixes.append("expected")
            elif name == "-verify" and "clang" in command.tool:
                prefixes += filter(None, (value or "expected").split(","))
    return tuple(dict.fromkeys(prefixes))


@dataclass(frozen=True)
class Expected:
    """A test, read as its verifier reads it."""

    test: TestFile

    @cached_property
    def prefixes(self) -> set[str]:
        runs = (run for run in self.test.runs if "-verify" in run.text)
        return {prefix for run in runs for prefix in verify_prefixes(run)}

    @cached_property
    def is_mlir(self) -> bool:
        return any("-verify-diagnostics" in run.text for run in self.test.runs)

    @cached_property
    def starts(self) -> list[int]:
        """Line n starts at `starts[n - 1]`."""
        return [0, *accumulate(len(line) + 1 for line in self.test.lines)]

    def line_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset)

    @cached_property
    def lexemes(self) -> list[re.Match[str]]:
        """Comments and literals."""
        return list((_MLIR if self.is_mlir else _C).finditer(self.test.text))

    @cached_property
    def comments(self) -> list[Comment]:
        return [
            Comment(each.start(), each.start() + len(each[0].removesuffix("\r")))
            for each in (self.lexemes if self.prefixes else ())
            if each["comment"]
        ]

    @cached_property
    def expectations(self) -> list[Expectation]:
        """Only those that stand on one line. Any other counts as the test's input."""
        found = [each for comment in self.comments for each in self._read(comment)]
        markers = {
            marker[0]: self.line_at(comment.start)
            for comment in self.comments
            for marker in _MARKER.finditer(self.test.text, *comment)
        }
        own_lines = {each.line for each in found}
        firsts = [0, *(lines.start - 1 for _, lines in parts(self.test))]

        def target(each: Expectation) -> int | None:
            if each.at in ("above", "below"):
                line, step = each.line, 1 if each.at == "below" else -1
                while line in own_lines:
                    line += step
                return line
            if re.fullmatch(r"[+-]\d{1,9}|", each.at):
                return each.line + int(each.at or 0)
            if re.fullmatch(r"\d{1,9}", each.at):
                return firsts[bisect_right(firsts, each.line - 1) - 1] + int(each.at)
            return markers.get(each.at)

        return [each._replace(target=target(each)) for each in found]

    def says_more(self, comment: Comment, own: list[Expectation]) -> str:
        """The comment's text beside these expectations. Empty if there is none."""
        edges = [comment.start, *(n for e in own for n in (e.head.start(), e.end)), comment.end]
        rest = (self.test.text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        return " ".join(filter(None, (part.strip(_BLANK) for part in rest)))

    @cached_property
    def by_comment(self) -> dict[Comment, list[Expectation]]:
        grouped: dict[Comment, list[Expectation]] = {}
        for each in self.expectations:
            grouped.setdefault(each.comment, []).append(each)
        return grouped

    @cached_property
    def bare(self) -> TestFile:
        """The test without its expectations. Every line keeps its number."""
        text, kept, end = self.test.text, [], 0
        for comment, own in self.by_comment.items():
            rest, block = self.says_more(comment, own), text.startswith("/*", comment.start)
            whole = text[comment.start : comment.end]
            if block and (len(whole) < 4 or not whole.endswith("*/")):
                continue  # it swallows the rest of the file
            if rest:
                rest = f"/* {rest} */" if block else f"// {rest}"
            elif self._joins_lines(comment):
                rest = "/**/"
            newlines = "\n" * (whole.count("\n") - rest.count("\n"))
            kept += [text[end : comment.start], f" {rest}{newlines} "]
            end = comment.end
        return TestFile("".join(kept) + text[end:]) if kept else self.test

    def _joins_lines(self, comment: Comment) -> bool:
        """Whether the comment changes where a line ends, and with it perhaps a macro."""
        first, last = self.line_at(comment.start), self.line_at(comment.end)
        text, lines = self.test.text, self.test.lines
        before = text[self.starts[first - 1] : comment.start].strip()
        after = text[comment.end : self.starts[last]].strip()
        continued = (before or (lines[first - 2].rstrip() if first > 1 else "")).endswith(_JOINS)
        return continued or bool(first < last and after)

    @cached_property
    def _head(self) -> re.Pattern[str]:
        names = "|".join(map(re.escape, sorted(self.prefixes)))
        return re.compile(rf"(?<![^\s/*])(?P<prefix>{names}){_HEAD}")

    def _read(self, comment: Comment) -> Iterator[Expectation]:
        text, position, line = self.test.text, comment.start, self.line_at(comment.start)
        while head := self._head.search(text, position, comment.end):
            end = head.end() if head["none"] else self._end(head.end(), comment)
            if not end:
                return
            yield Expectation(
                prefix=head["prefix"],
                severity=head["none"] or head["severity"],
                text=text[head.end() : end - 2],
                is_regex=bool(head["re"]),
                at=head["at"] or "",
                times=head["count"] or "",
                line=line,
                target=None,
                comment=comment,
                head=head,
                end=end,
            )
            position = end

    def _end(self, start: int, comment: Comment) -> int | None:
        """Past the closing braces. MLIR takes the last on the line, and clang counts them."""
        if self.is_mlir:
            rest = self.test.text[start : comment.end].rstrip()
            return start + len(rest) if rest.endswith("}}") else None
        depth = 1
        for braces in _BRACES.finditer(self.test.text, start, comment.end):
            depth += 1 if braces[0] == "{{" else -1
            if braces[0] == "\n" or not depth:
                return None if braces[0] == "\n" else braces.end()
        return None
