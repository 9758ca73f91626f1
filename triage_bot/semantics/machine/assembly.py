"""The assembly that llc printed, made ready to link. No instruction of a kept function changes."""

import re
from collections.abc import Collection, Mapping
from functools import cached_property

_TYPE = re.compile(r"\s++\.type\s++([^\s,]++),\s*+[@%]function")  # .type f,@function
_END = re.compile(r"\s++\.size\s")
_INSTRUCTION = re.compile(r"\s++[a-z{]")  # neither a label, a directive nor a comment
_COMMENT = re.compile(r"(?:\s|^)(?:#\s|//)[^\n]*+")  # AArch64's immediates have no space: #1
# Without the $ of an x86 immediate, and without a private name's prefix: $.L.str
_SYMBOL = re.compile(r"(?<![\w.])(?:\.L)?([A-Za-z_.][\w.$]{0,500}+)")
# The ways to define a variable:   g:   .Lg$local:   .comm g,4,4   .local g
_DEFINITION = re.compile(
    r"^(?:([\w.$]++):|\s++\.(?:l?comm|local|size|weak|hidden|protected)\s++([\w.$]++))"
)
_PRIVATE = re.compile(r"\.L([\w.]++)(?:\$local)?")


class Assembly:
    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self.spans: dict[str, range] = {}  # each function's lines, by its symbol
        symbol, start = "", 0
        for index, line in enumerate(self.lines):
            if "function" in line and (match := _TYPE.match(line)):
                symbol, start = match[1], index
            elif symbol and _END.match(line):
                self.spans[symbol] = range(start, index)
                symbol = ""
        self._code: dict[str, str] = {}

    @cached_property
    def head(self) -> str:
        """What stands before the first function."""
        return "\n".join(self.lines[: min((s.start for s in self.spans.values()), default=0)])

    def symbol_of(self, name: str) -> str | None:
        return next((each for each in (name, f".L{name}", f'"{name}"') if each in self.spans), None)

    def code(self, symbol: str) -> str:
        """A function's lines, without comments."""
        if symbol not in self._code:
            span = self.spans[symbol]
            self._code[symbol] = _COMMENT.sub("", "\n".join(self.lines[span.start : span.stop]))
        return self._code[symbol]

    def needs(self, symbol: str) -> tuple[set[str], set[str]]:
        """The functions that this one may reach, itself too, and every other word in them."""
        functions, words, waiting = {symbol}, set[str](), [symbol]
        while waiting:
            for word in set(_SYMBOL.findall(self.code(waiting.pop()))) - words:
                words.add(word)
                callee = self.symbol_of(word.removesuffix("$local"))
                if callee and callee not in functions:
                    functions.add(callee)
                    waiting.append(callee)
        return functions, {word.removesuffix("$local") for word in words} - functions

    def function_at(self, line: int) -> str | None:
        return next((symbol for symbol, span in self.spans.items() if line - 1 in span), None)

    def text(self, kept: Collection[str], moved: Mapping[str, int]) -> str:
        """With only the `kept` functions' instructions, and no definition of a `moved` variable.

        The linker then puts those variables where the interpreter has them. Lines keep their
        numbers, so that the assembler's errors can be traced to a function.
        """
        lines = list(self.lines)
        for symbol, span in self.spans.items():
            if symbol not in kept:
                for index in span:
                    if _INSTRUCTION.match(lines[index]):
                        lines[index] = ""
        if not moved:
            return "\n".join(lines)
        for index, line in enumerate(lines):
            if ".L" in line:
                line = lines[index] = _PRIVATE.sub(lambda m: m[1] if m[1] in moved else m[0], line)
            if (match := _DEFINITION.match(line)) and (match[1] or match[2]) in moved:
                lines[index] = ""
        return "\n".join(lines)
