"""Darwin's assembly, with its symbols and directives as an ELF assembler wants them."""

import re

_SYSTEM = re.compile(r"darwin|macos|ios|tvos|watchos|xros")
_COMMENT = re.compile(r"(?:^|\s)(?:##|;) .*+")
_BLOCK = re.compile(r"\s*+(?:##|;) (%bb\.\d++:)")  # ## %bb.1:
# i386 reaches an external variable through a pointer that the loader fills in.
_INDIRECT = re.compile(r"\.indirect_symbol\s++(\S++)\n\s++\.long\s++0")
_LABEL = re.compile(r"(_[\w.$]++|[lL]_[\w.$]++):")  # of a function, once its alignment has passed
# _f, and the private l_.str, LBB0_1 and lCPI0_0
_SYMBOL = re.compile(r"(?<![\w.@%])(?:_(?=[\w.])|([lL]_|L(?=[a-zA-Z])|l(?=CPI|JTI)))")
_PAGE = re.compile(r"(?<![\w.$])([\w.$]++)@(GOT)?PAGE(OFF)?([+-]\d++)?")  # _g@PAGEOFF+8
_RELOCATIONS = {
    (None, None): "",
    (None, "OFF"): ":lo12:",
    ("GOT", None): ":got:",
    ("GOT", "OFF"): ":got_lo12:",
}
_DATA = re.compile(r"\s++\.(?:p2align|byte|short|long|quad|space|zero|fill|set)\s|\s*+[^.\s]")


def is_darwin(triple: str) -> bool:
    return bool(_SYSTEM.search(triple))


def as_elf(text: str) -> str:
    """Keeps code, constant pools and jump tables. The linker supplies the variables."""
    lines, function, in_code = [], "", False
    for written in _INDIRECT.sub(r".long \1", text).split("\n"):
        line = _COMMENT.sub("", written)
        if block := _BLOCK.match(written):
            lines.append(f"# {block[1]}")
        elif line.lstrip().startswith(".section"):
            in_code = "pure_instructions" in line
            lines.append("\t.text" if in_code else "\t.data")
        elif written.endswith("-- End function"):
            lines.append(f"\t.size {function}, .-{function}" if function else "")
            function = ""
        elif _DATA.match(line):
            renamed = _SYMBOL.sub(lambda prefix: ".L" if prefix[1] else "", line)
            if in_code and not function and _LABEL.match(line):
                function = renamed.partition(":")[0]
                lines.append(f"\t.type {function},@function")
            lines.append(_PAGE.sub(_relocation, renamed))
    return "\n".join(lines)


def _relocation(match: re.Match[str]) -> str:
    return _RELOCATIONS[match[2], match[3]] + match[1] + (match[4] or "")
