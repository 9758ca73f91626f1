"""The functions that a line calls, and the other symbols that it names. No edit changes one."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.patterns import substitute
from triage_bot.filecheck.testfile import TestFile

_BLOCK = "\0"  # stands for a {{regex}} or [[variable]]
_SYMBOL = re.compile(
    r"""(?<![\w.$\0])[@&]("[^"]*+"|[\w.$\0]++)                  # @f, and MIR's &f
      | (?<![\w.$\0%])([A-Za-z_.][\w.$\0]*+)@[A-Za-z]           # f@PLT, f@rel32@lo
      | (?:%\w++\(|:\w++:)([A-Za-z_][\w.$\0]*+)                 # %call36(f), :lo12:f
      | (?<=\s)<([A-Za-z_][\w.$\0]*+)(?:\+0x\w++)?>:?\s*+$      # a disassembler's <f>
      | \b(?:R|IMAGE_REL|\w{1,9}_RELOC)_[A-Z\d_]++,?\s++([A-Za-z_][\w.$\0]*+)  # R_BPF_64_32 f
      | \bvalue:\ ([A-Za-z_][\w.$\0]*+)(?=\S*+\ kind:)          # a fixup's `value: f, kind:`
      | (?:<mcsymbol\ |call_opaque\ "|"\#)([\w.$\0]++)          # <mcsymbol f>, Arm64EC's "#f"
      | (?:\.functype|\bOpFunctionCall\ \S++)\ ++%?([A-Za-z_][\w.$\0]*+)  # .functype f
      | (?<![\w.$\0%])([A-Za-z_][\w.$\0]*+)\(%rip\)              # f(%rip)
      | ^\s*+([A-Za-z_$][\w.$\0]*+),\s*+$                        # PTX's `f,` on a line of its own
      | \ \0([A-Za-z_]\w*+)(?=\0\()                              # {{.*}}f{{.*}}(
      | (?<![\w.$\0%@])(_[\w.$\0]{2,}+)                         # __atomic_load_4, _Z1fv
    """,
    re.VERBOSE,
)
# Calls, and jumps, which can be tail calls. Group 1 is the operands.
_CALL = re.compile(
    r"(?<![\w.$%-])(?:c\.)?(?:(?:return_|[er]|long)?call(?:[lqwi]|\d++|\.\w++)?|tail|jump|brasl|brcl|bsr"
    r"|b(?:lx?|al|alc|c|a|ra|la|lid|rlid)?(?:\.\w{1,2}|eq|ne|[gl][te]|h[is]|l[os])?"
    r"|r?j(?:[a-z]{0,3}|mpq|alrc?))[ \t]++(?![=:-])([^;]*+)"
)
_INDIRECT = re.compile(r"j(?:alr|r|irl)")  # their operands are registers
# `f1` in `jal ra, f1`, and `ra` too; not `%rax`, `$ra` or `#4`
_OPERAND = re.compile(r"(?<![\w.$%\0#!^-])[\w.\0][\w.$\0]*+")
_SIGIL = re.compile(r"^#(?=[A-Za-z_])")  # MSP430's `call #f`
# `.LBB0_1`, `LBB0_1`, `.Ltmp3`, and the parameters of a PTX call
_LOCAL = re.compile(r"\.?L?(?:BB|tmp|func_|CPI|JTI|pcrel_hi)[\w\0]++|(?:param|retval)[\d\0]++")
# Calls that `_CALL` does not know: `invoke`, MIR's `BL` and `PseudoCALL`, `%call36(f)`, `f@PLT`,
# a relocation or fixup, and PTX's `f,`
_OTHER_CALL = re.compile(
    r"\b(?:invoke|BL|\w*+(?<=CALL)|OpFunctionCall|call_opaque)\b|%call|@(?:PLT|rel32)"
    r"|(?:\bR|_RELOC|\bfixup)_\w{0,20}?(?i:call|plt|branch)|^\s*+[\w.$]++,\s*+$"
)
_PROSE = re.compile(r"\b[A-Za-z]{3,}+ [A-Za-z]++ |\b[A-Z][a-z]++ | - ")  # `Enable jump tables`
_COMMENT = re.compile(r"\s(?:#|//|@)\s.*")
# `@f` in IR and MLIR; `.globl f` in assembly
_DECLARED = re.compile(
    r"(?:(?<![\w@])@|\.(?:globa?l|weak|extern|functype|type)[ \t]++)([A-Za-z_][\w.$]*+)"
)
_WORD = re.compile(r"(?<![\w.%])[A-Za-z_][\w.$]*+")
_OPCODE = re.compile(r"[A-Za-z][\w.]*+(?:[\s;]|$)")  # `add r1` and `ret;`, but not `f(`


def _call(text: str) -> re.Match[str] | None:
    call = _CALL.search(_COMMENT.sub("", text))
    return None if call and _PROSE.search(text, 0, call.start()) else call


def is_call(line: str) -> bool:
    """Whether the line calls a named function, or loads its address for a call."""
    return bool(_call(line[:4000]) or _OTHER_CALL.search(line)) and bool(callees(line))


def symbols_of(test: TestFile) -> set[str]:
    """The names that a hand-written test's input declares. They are symbols on every target."""
    lines = () if test.scripts else (line for lines in test.functions.values() for line in lines)
    return {name for line in lines for name in _DECLARED.findall(line.text)}


def lost_symbol(
    old: Sequence[Directive], new: Sequence[Directive], declared: Collection[str] = ()
) -> tuple[Directive, str] | None:
    """The first callee or other symbol that is no longer checked, with its old directive.

    Callees must also keep their order.
    """
    ahead = (name for directive in new for name in callees(directive.pattern))
    left = Counter(name for directive in new for name in _operands(directive, declared))
    for directive in old:
        for name in callees(directive.pattern):
            if name not in ahead:  # this consumes the names up to it
                return directive, name
        for name in _operands(directive, declared):
            left[name] -= 1
            if left[name] < 0:
                return directive, name
    return None


def _operands(directive: Directive, declared: Collection[str]) -> Iterator[str]:
    """The declared names in a pattern, but for its opcode: a function can be called `add`."""
    text = substitute(directive.pattern, lambda _: " %_ ") if declared else ""
    text = text.partition(" = ")[2] or text
    names = _WORD.findall(text)
    starts_with_opcode = bool(_OPCODE.match(text))
    return (name for name in names[starts_with_opcode:] if name in declared)


@lru_cache(maxsize=1 << 14)
def callees(text: str) -> tuple[str, ...]:
    """In a pattern or a line of output. In doubt a word counts: `f1` is also a register."""
    text = substitute(text[:4000], lambda _: _BLOCK)
    names = [match[match.lastindex or 0] for match in _SYMBOL.finditer(text)]
    call = _call(text)
    # IR's calls name their callee with `@`, or go through a `%pointer(`.
    if call and not _INDIRECT.match(call[0]) and not re.search(r"[@%\0][\w.$\0]*+\(", call[1]):
        operands = _OPERAND.findall(_SIGIL.sub("", call[1]))
        words = [word for word in operands if not word[0].isdigit()]
        names += words or (operands[:1] if "call" in call[0] else [])  # WebAssembly's `call 3`
    spelled = (name for name in names if name.strip(_BLOCK) and not _LOCAL.fullmatch(name))
    return tuple(dict.fromkeys(name.replace(_BLOCK, "") for name in spelled))
