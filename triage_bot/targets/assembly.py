"""Assembly in general: what the processors' files build on, and the target of those with none."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from triage_bot.filecheck.runlines import Prints
from triage_bot.findings.review import Worse
from triage_bot.targets.lines import Line, Role
from triage_bot.targets.steps import Flow, Step, ordered
from triage_bot.targets.target import NOTHING, Safeguard, Target

# .LBB0_1, $L__BB0_1, $BB0_1, LBB0_1, Ltmp0
LOCAL_LABEL = r"(?<![\w.$])(?:\.L|\$L__|\$(?=BB|tmp)|L?(?=BB\d)|L(?=tmp|loh))[\w$]++"
# Those, and FileCheck's variables
LABEL_OR_VARIABLE = rf"{LOCAL_LABEL}|\[\[\w++\]\]"
# Roughly any processor's registers: %r1, $4, r12, lr
_NAMES = rf"{LABEL_OR_VARIABLE}|[%$]\w++(?!\()|(?<=[ ,(\[{{|-])(?:[a-z]{{1,3}}\d{{1,3}}|lr|ip)\b"
_COMMENT = re.compile(r"(?:^| )(?:#{1,2}|//|[@;!])(?: |$)")
# The printer's remarks: `%bb.0:`, `=>This Inner Loop Header`, `kill: def`, `8-byte Folded Spill`
_REMARK = (
    r"%bb\.\d++:|%[\w.$-]*+(?: |$)|@[\w.$]++$|$|=>| ?in Loop:|(?:Parent|Child) Loop|kill: "
    r"|implicit-def: |(?:\d++-byte|Unknown-size|vscale x \d++-byte) (?:Folded )?(?:Spill|Reload)$"
    r"|EH_LABEL$|callseq |\d++: (?:up|down) to label|label\d++:$|-- (?:Begin|End) function"
)
_LABEL = re.compile(r'[\w.$"]++:(?: |$)')
# `callq foo@PLT`, `bl foo`. A shorter name may be a register's.
_DIRECT_CALL = re.compile(
    r"(?:call[lq]?|bl|jal|tail) (?:\$\w++=, )?([A-Za-z_][\w.]{2,}+)(?:$|[@,])"
)
# The type or width in an opcode: b32, f16x2, 4s, w, vv
_TYPE = r"[bsufi]?\d++(?:x\d++|[bhsd])?|bf16(?:x2)?|v\d++|pred|[bhwdqsl]u?|n|v[vxif]?m?"

CALLS = r"call|bl|jalr?|[ri]call"
ROUTINE = (
    r"\w{0,7}?mov[a-z]{0,4}|f?mv|li|ldi|nop|[sz]ext|push|pop|ret"
    r"|[fv]?(?:ld|st)u?[rp]?[bh]?|f?[ls][bhwd][uz]?"
    r"|v?(?:add|sub|and|x?orr?|eor|sh[lr]|[la]s[lr]|d?s[lr][la])(?:i?[uw]?|is)"
)
_FUSED = r"fma|v?fn?m(?:add|sub)\w*+"


def split_at_dots(opcode: str, namespaces: str = NOTHING) -> list[str]:
    """The family, then the modifiers: `atom.sys.cas.b32` gives atom, sys, cas."""
    first, *rest = opcode.split(".")
    while rest and re.fullmatch(namespaces, first):
        first = f"{first}.{rest.pop(0)}"
    return [first, *(word for word in rest if not re.fullmatch(_TYPE, word))]


def first_word(code: str) -> str | None:
    """The mnemonic, after the brace that opens a bundle."""
    match = re.match(r"(?:\{ )?([A-Za-z][\w.:]*+)", code)
    return match[1] if match else None


@dataclass(frozen=True)
class Syntax:
    """How one processor's assembly reads."""

    names: str = _NAMES
    declaration: str = NOTHING  # matches a line that only declares registers
    mnemonic: Callable[[str], str | None] = first_word  # None for a line that is no instruction
    split: Callable[[str], list[str]] = split_at_dots

    def parse(self, text: str) -> Line:
        code = text
        comment = _COMMENT.search(text)
        if comment and re.match(_REMARK, text[comment.end() :]):
            code = text[: comment.start()]
        if not code or re.match(self.declaration, code):
            return Line(text, Role.NOISE)
        shape = re.sub(self.names, "_", code)
        if _LABEL.match(code):
            return Line(text, Role.LABEL, code, shape, "label", "label")
        if not (opcode := self.mnemonic(code)):
            word = code.partition(" ")[0]
            return Line(text, Role.OTHER, code, shape, word, word)
        if callee := _DIRECT_CALL.match(code):
            return Line(text, Role.INSTRUCTION, code, shape, f"@{callee[1]}", f"@{callee[1]}")
        return Line(text, Role.INSTRUCTION, code, shape, opcode, *_family(self.split, opcode))


@lru_cache(maxsize=1 << 12)
def _family(split: Callable[[str], list[str]], opcode: str) -> tuple[str, tuple[str, ...]]:
    family, *modifiers = split(opcode)
    return family, tuple(modifiers)


def labels_only(line: Line, names: str = LOCAL_LABEL) -> Step:
    """For code whose registers are not followed: labels may be renamed, and nothing may move."""
    found = re.findall(names, line.code)
    template = re.sub(names, "\0", line.code)
    defined = int(line.role is Role.LABEL and template.startswith("\0:"))
    step = ordered(template, found[defined:], found[:defined])
    return step._replace(label=line.role is Role.LABEL)


def assembly(
    name: str,
    architectures: str,
    syntax: Syntax = Syntax(),
    *,
    calls: str = CALLS,  # matches a mnemonic
    callee: str = NOTHING,  # for a call that is not written `MNEMONIC name`
    branches: str = NOTHING,  # for a branch that names no block's label
    stack_frame: str = NOTHING,  # matches a line that makes room on the stack
    saves: str = NOTHING,  # matches a line that saves a register there
    safeguards: tuple[Safeguard, ...] = (),
    ordering: str = r"fence|membar|sync",  # matches a word
    features: str = NOTHING,
    routine: str = NOTHING,
    copies: str = "mov",
) -> Target:
    """A processor's target: these patterns, and those that hold for all assembly."""
    return Target(
        name,
        Prints.ASSEMBLY,
        syntax.parse,
        architectures,
        names=syntax.names,
        labels=LOCAL_LABEL,
        declaration=syntax.declaration,
        types=r"[a-z]|sp|fp|ra|lr|zero|[wx]zr|%[er]?(?:[sb]p|ip)",
        callee=rf"^(?:{calls}|b|j|jmp) ([A-Za-z_][\w.$]*+)|{callee}",
        flow=lambda _: Flow(labels_only),
        data=r"CPI|JTI",  # a constant pool, or a jump table
        costs={
            Worse.FIRST_CALL: rf"(?:{calls})(?![\w.])",
            # Any line that names a block, but for its label and comments
            Worse.FIRST_BRANCH: rf"(?![.$]|L?BB\d|[#/@;!] ).*?BB\d++_\d|{branches}",
            Worse.FIRST_SPILL: r".*?(?:byte|size) (?:Folded )?Spill",
            Worse.FIRST_STACK_FRAME: stack_frame,
        },
        safeguards=(
            *safeguards,
            # .LJTI0_0
            Safeguard(Worse.JUMP_TABLE_LOST, r".*?[.$ (]L?JTI(?:\d|\{\{)", name=r"JTI\d++_\d++"),
            Safeguard(
                Worse.STACK_PROTECTOR_LOST,
                r".*?__(?:stack_chk_fail|security_check_cookie)",
                needed_by=stack_frame,
            ),
            Safeguard(
                Worse.CFI_LOST,
                r"\.cfi_(?!(?:start|end)proc)",
                needed_by=rf"{stack_frame}|{saves}|.*?Folded Spill",
            ),
        ),
        ordering=rf"\b(?:{ordering})(?![\w(])",
        features=rf"{_FUSED}|{features}",
        routine=rf"{ROUTINE}|{routine}",
        copies=copies,
    )


TARGETS = (assembly("assembly", NOTHING, stack_frame=r"push |sub sp, "),)
