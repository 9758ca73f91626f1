"""The assembly that llc printed, made ready to link. A kept function keeps its instructions."""

import re
from collections.abc import Collection, Mapping
from functools import cached_property

# What `2>&1` mixes in. GlobalISel's warning can land in the middle of a line.
_DIAGNOSTIC = re.compile(
    r"(?:^(?:(?:warning|remark): [^\s#/]|'[^\n']*+' is not a recognized )"
    r"|warning: Instruction selection used fallback )[^\n]*+\n",
    re.MULTILINE,
)
_TYPE = re.compile(r"\s++\.type\s++([^\s,]++),\s*+[@%]function")  # .type f,@function
_FOR_THE_FILE = re.compile(r"\s++\.(?:attribute|option|arch|cpu|abi|intel_syntax|syntax|nan)")
_END = re.compile(r"\s++\.size\s")
_INSTRUCTION = re.compile(r"\s++[a-z{]")  # neither a label, a directive nor a comment
_COMMENT = re.compile(r"(?:\s|^)(?:[#@]\s|//)[^\n]*+")  # AArch64's immediates have no space: #1
# Without the $ of an x86 immediate, and without a private name's prefix: $.L.str
_SYMBOL = re.compile(r"(?<![\w.])(?:\.L)?([A-Za-z_.][\w.$]{0,500}+)")
# The ways to define a variable:   g:   .Lg$local:   .comm g,4,4
_DEFINITION = re.compile(r"\s*+(?:([\w.$]++):|\.l?comm\s++([\w.$]++))")
_SIZE = re.compile(r"\s++\.size\s++([\w.$]++)")
# The interpreter has no room for such a variable, and a program with it would not load.
_HUGE = re.compile(r"\s++\.(?:(?:zero|space)\s++|l?comm\s[^,]++,)\d{8}")  # .zero 4294967296
_PRIVATE = re.compile(r"^(?:\.L|\$)|\$local$")  # what .Lg$local, or Mips's $g, adds to a name
_BLOCK = re.compile(r"\s*+(?:(?:#|//|@) (%bb\.\d++)|((?:\.L|\$)BB\d++_\d++)):")  # # %bb.1:
# The last two are LoongArch's and SystemZ's.
_TRAP = re.compile(
    r"\s++(?:(?:ud[12f]?l?|brk|bkpt|unimp|trap|e?break)\b|amswap\.w\s++\$zero, \$ra|j\s++\S+\+2$)"
)
# .LCPI8_0: and then .word callee
_ADDRESS = re.compile(r"^\.L(CPI\w++):\s++\.(?:word|quad)\s++([A-Za-z_][\w.$]*+)$", re.MULTILINE)


class Assembly:
    def __init__(self, text: str) -> None:
        self.lines = _DIAGNOSTIC.sub("", text).split("\n")
        self.spans: dict[str, range] = {}  # each function's lines, by its symbol
        symbol, start = "", 0
        for index, line in enumerate(self.lines):
            # With -relocation-model=pic, the `.type` of .Lf$local follows that of f.
            if not symbol and "function" in line and (match := _TYPE.match(line)):
                symbol, start = match[1], index
            elif symbol and _END.match(line):
                self.spans[symbol] = range(start, index)
                symbol = ""
        self._code: dict[str, str] = {}

    @cached_property
    def head(self) -> str:
        """The directives for the whole file, which stand before the first function's own."""
        lines = self.lines[: min((span.start for span in self.spans.values()), default=0)]
        return "\n".join(filter(_FOR_THE_FILE.match, lines))

    def symbol_of(self, name: str) -> str | None:
        return next(
            (each for each in (name, f".L{name}", f"${name}", f'"{name}"') if each in self.spans),
            None,
        )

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
            used = set(_SYMBOL.findall(self.code(waiting.pop())))
            used.update([self._addresses[word] for word in used if word in self._addresses])
            for word in used - words:
                words.add(word)
                callee = self.symbol_of(word.removesuffix("$local"))
                if callee and callee not in functions:
                    functions.add(callee)
                    waiting.append(callee)
        return functions, {word.removesuffix("$local") for word in words} - functions

    @cached_property
    def _addresses(self) -> dict[str, str]:
        """By its label, the symbol that a constant holds. A large code model calls through one."""
        return dict(_ADDRESS.findall("\n".join(self.lines)))

    def function_at(self, line: int) -> str | None:
        return next((symbol for symbol, span in self.spans.items() if line - 1 in span), None)

    def blocks(self, symbol: str) -> dict[int, str] | None:
        """The name of each block, by the index of its first line. None if llc did not name them.

        One that only traps, or reports a smashed stack, is left out: the IR is undefined there.
        """
        found, start, is_first = {}, (0, ""), False
        for index in self.spans[symbol]:
            line = self.lines[index]
            if match := _BLOCK.match(line):
                start, is_first = (index, match[1] or match[2]), True
            elif _INSTRUCTION.match(line):
                if is_first and not _TRAP.match(line):
                    found[start[0]] = start[1]
                if "__stack_chk_fail" in line:
                    found.pop(start[0], None)
                is_first = False
        # Without these comments, a block that is only fallen into has no line of its own.
        return found if any("%bb." in self.lines[i] for i in self.spans[symbol]) else None

    def text(
        self, kept: Collection[str], moved: Collection[str], added: Mapping[int, str]
    ) -> tuple[str, dict[str, str]]:
        """With only the `kept` functions' instructions, and no definition of a `moved` variable.

        Also gives the labels that were taken out, each with its variable. `added` has statements
        for the first lines of blocks. Lines keep their numbers, so that the assembler's errors
        can be traced to a function.
        """
        lines, labels = list(self.lines), {}
        for symbol, span in self.spans.items():
            if symbol not in kept:
                for index in span:
                    if _INSTRUCTION.match(lines[index]):
                        lines[index] = ""
        for index, line in enumerate(lines):
            if (defines := _DEFINITION.match(line)) and (label := defines[1] or defines[2]):
                name = label if label in moved else _PRIVATE.sub("", label)
                if name in moved:
                    # Mips reaches a global symbol in another way than a local one.
                    is_global = ".comm" in line and ".local" not in lines[index - 1]
                    labels[label], lines[index] = name, f"\t.globl {label}" * is_global
            if _HUGE.match(line) or ((size := _SIZE.match(line)) and size[1] in labels):
                lines[index] = ""
        for index, statement in added.items():
            label = lines[index].partition(":")[0]
            lines[index] = statement if "%bb." in label else f"{label}: {statement}"
        return "\n".join(lines), labels
