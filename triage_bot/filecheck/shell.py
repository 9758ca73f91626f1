"""The commands in a RUN line, as lit's shell splits them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<condition>%if\s[^%]*+%\{|%\}(?:\s*+%else\s*+%\{)?)  # %if ptxas %{ ... %}
      | (?P<redirection>\d?(?:>>|>&|>|<)|&>)                    # < %s, 2>&1
      | (?P<operator>\|\||&&|\|&|[|;&])
      | (?>(?:"(?>(?:[^"\\]|\\.)*)"?|'[^']*+'?|\\.?|(?!%\})[^\s|;&<>"'\\])+)
    """,
    re.VERBOSE,
)
_QUOTED = re.compile(r""""((?>(?:[^"\\]|\\.)*))"?|'([^']*+)'?|\\(.)""")
_ASSIGNMENT = re.compile(r"\w++=")  # ASAN_OPTIONS=...
_WRAPPERS = ("not", "!", "env", "--crash")
_CLANG = re.compile(r"clang(?:_\w++|xx|\+\+|-cl|-\d++)?")  # %clang_cc1, %clangxx


class Word(NamedTuple):
    text: str  # without its quotes
    start: int  # in the command line
    end: int


@dataclass(frozen=True)
class Invocation:
    """One program of a command line. lit's substitutions, such as %s, stand as they are."""

    words: tuple[Word, ...]  # from the program on, without redirections
    redirections: tuple[tuple[str, str], ...] = ()  # ("<", "%s"), ("2>&", "1")
    negated: bool = False  # run through `not`
    piped: bool = False  # it reads what the program before it prints

    @cached_property
    def argv(self) -> tuple[str, ...]:
        return tuple(word.text for word in self.words)

    @property
    def tool(self) -> str:
        """`llc` for `build/bin/llc.exe` or `%{llc}`; `clang` for `%clang_cc1`."""
        name = self.words[0].text.replace("\\", "/").rpartition("/")[2]
        name = name.strip("%{}()").removesuffix(".exe")
        return "clang" if _CLANG.fullmatch(name) else name

    def has(self, *names: str) -> bool:
        """Whether one of these options is given, with one dash or two, with a value or none."""
        return any(_option(argument) in names for argument in self.argv[1:])

    def values(self, *names: str) -> list[str]:
        """Of each `-name=value` and `--name value`, in their order."""
        argv = (*self.argv, "")
        return [
            argument.partition("=")[2] if "=" in argument else argv[index + 1]
            for index, argument in enumerate(argv)
            if _option(argument) in names
        ]


def invocations(command: str) -> tuple[Invocation, ...]:
    """Both branches of an `%if` are read as if they ran."""
    return tuple(_invocations(command))


def _invocations(command: str) -> Iterator[Invocation]:
    words: list[Word] = []
    redirections: list[tuple[str, str]] = []
    redirection = ""
    negated = piped = whole = False
    for token in _TOKEN.finditer(f"{command} ;"):
        kind, text = token.lastgroup, token[0]
        if kind == "condition":
            # An `%if` holds whole commands, or only some arguments of one.
            whole = whole or (text.startswith("%if") and not words)
            if not (whole and "%else" in text):
                continue
        if kind in ("operator", "condition"):
            if words:
                yield Invocation(tuple(words), tuple(redirections), negated, piped)
            words, redirections, redirection = [], [], ""
            negated, piped = False, text in ("|", "|&")
        elif kind == "redirection":
            redirection = text
        elif redirection:
            redirections.append((redirection, _unquoted(text)))
            redirection = ""
        elif words or not (text in _WRAPPERS or _ASSIGNMENT.match(text)):
            words.append(Word(_unquoted(text), *token.span()))
        else:
            negated = negated or text in ("not", "!")
    if words:  # an unclosed quote took the rest
        yield Invocation(tuple(words), tuple(redirections), negated, piped)


def _unquoted(word: str) -> str:
    if "\\" in word and ":\\" in word[:4]:  # C:\build\bin\llc.exe
        return word.strip("\"'")
    return _QUOTED.sub(lambda part: part[part.lastindex or 0], word)


def _option(argument: str) -> str | None:
    return argument.lstrip("-").partition("=")[0] if argument.startswith("-") else None
