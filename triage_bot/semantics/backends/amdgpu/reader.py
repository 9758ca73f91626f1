"""AMDGPU assembly, split into functions, blocks and statements."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from triage_bot.findings.gpu import GpuCode
from triage_bot.findings.machine import MachineCode
from triage_bot.semantics.unchecked import Unchecked

# These stand in the place of an opcode, for what the printer writes as comments.
INLINE_ASSEMBLY = ";;#ASMSTART"
EPILOG = "; return to shader part epilog"

_MAX_LINES = 20_000
_MAX_LINE = 2000
_MAX_STATEMENT = 300
_FUNCTION = re.compile(r'^\t\.type\t"?([^\n",]++)"?,@function$', re.MULTILINE)
_LABEL = re.compile(r'(?:; (%bb\.\d++)|("[^"]*+"|[\w.$]++)):')  # .LBB0_2:   ; %bb.1:
# v[0:1]   -|v2|   hwreg(HW_REG_MODE, 0, 4)   op_sel:[0,1]   and the comma after it
_WORD = re.compile(r"((?>(?:[^\s,(\[]|\[[^\]]*+\]|\([^)]*+\))+))(,?)")
_WITHOUT_CODE = (".cfi_", ".loc", ".file", ".p2align", ".type", ".size")
_SETTING = re.compile(r"\.amdhsa_(\w++) (\d{1,9})$", re.MULTILINE)  # .amdhsa_user_sgpr_count 6


class Statement(NamedTuple):
    """`v_add_f32 v0, v1, v2 mul:2 clamp` has the modifiers {"mul": "2", "clamp": ""}."""

    text: str
    opcode: str
    operands: tuple[str, ...]
    modifiers: Mapping[str, str]

    def unknown(self, part: str = "") -> Unchecked:
        return Unchecked(GpuCode.UNKNOWN_INSTRUCTION, part or self.opcode)

    def only(self, *modifiers: str) -> None:
        """A modifier that we do not know may change the result."""
        for name in self.modifiers:
            if name not in modifiers:
                raise self.unknown(name)


class Block(NamedTuple):
    name: str
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Listing:
    blocks: tuple[Block, ...]
    descriptor: Mapping[str, int]  # of an HSA kernel. Check lines leave it out.


def bodies(output: str) -> dict[str, str]:
    """The text of each function that the output defines, from after its label."""
    parts = _FUNCTION.split(output)
    found: dict[str, str] = {}
    for name, text in zip(parts[1::2], parts[2::2], strict=True):
        found[name] = text.lstrip("\n").partition("\n")[2]
    return found


def read_listing(text: str) -> Listing:
    code, _, rest = text.partition("\t.section")
    head, start, tail = code.partition(".amd_kernel_code_t")
    lines = (head + tail.partition(".end_amd_kernel_code_t")[2] if start else code).split("\n")
    if len(lines) > _MAX_LINES or max(map(len, lines)) > _MAX_LINE:
        raise Unchecked(MachineCode.TOO_LARGE)
    settings = _SETTING.findall(rest.partition(".end_amdhsa_kernel")[0])
    return Listing(_blocks(map(str.strip, lines)), {name: int(n) for name, n in settings})


def read_statement(line: str) -> Statement:
    if len(line) > _MAX_STATEMENT:
        raise Unchecked(MachineCode.TOO_LARGE)
    opcode, _, rest = line.partition(" ")
    operands: list[str] = []
    modifiers = {}
    follows_comma = True
    for word, comma in _WORD.findall(rest):
        if follows_comma:
            operands.append(word)
        else:
            name, _, value = word.partition(":")
            modifiers[name] = value
        follows_comma = bool(comma)
    return Statement(line, opcode, tuple(operands), modifiers)


def _blocks(lines: Iterable[str]) -> tuple[Block, ...]:
    blocks: list[tuple[str, list[str]]] = [("entry", [])]
    inline: list[str] | None = None
    for line in lines:
        code = blocks[-1][1]
        if line == ";;#ASMEND" and inline is not None:
            code.append(f"{INLINE_ASSEMBLY} {' '.join(inline)}".strip())
            inline = None
        elif inline is not None:
            inline += line.split()
        elif line == INLINE_ASSEMBLY:
            inline = []
        elif line.startswith(".Lfunc_end"):
            break
        elif label := _LABEL.match(line):
            if label[1] or label[2].lstrip(".L").startswith("BB"):
                blocks.append((label[1] or label[2], []))
        elif line == EPILOG:
            code.append(line)
        elif (words := line.partition(";")[0].split()) and not line.startswith(_WITHOUT_CODE):
            code.append(" ".join(words))
    return tuple(Block(name, tuple(code)) for name, code in blocks)
