"""One line of a tool's output, or the check pattern that stands for it."""

from enum import Enum, auto
from typing import NamedTuple

# Finds `error: x`, `a.s:3:1: warning: x` and `LLVM ERROR: x`, but not the label of `error: ; preds`
DIAGNOSTIC = r"(?:^|: |\}\} ?)(error|warning|note|LLVM ERROR): (?![;#@!]|//)"


class Role(Enum):
    INSTRUCTION = auto()
    LABEL = auto()
    OTHER = auto()  # directives, signatures, attributes, comments that say something
    NOISE = auto()  # blank lines, register declarations, the printer's own remarks


class Line(NamedTuple):
    text: str  # with single spaces, and each `[[NAME:regex]]` as `[[NAME]]`
    role: Role
    code: str = ""  # the text without the printer's remarks, and with one spelling of each literal
    shape: str = ""  # the code with `_` for the names of registers, values and labels
    opcode: str = ""  # for a direct call, `@callee`; for a directive or label, its first word
    family: str = ""  # the opcode at any width or type: `atom` for `atom.sys.cas.b32`
    modifiers: tuple[str, ...] = ()  # the rest of the opcode but its types: sys, cas
    cost: str | None = None  # from the cost model: "2", "Invalid" or "RThru:1 CodeSize:2 …"

    @property
    def untyped(self) -> str:
        return ".".join((self.family, *self.modifiers))
