"""The functions that a line calls, and the other symbols that it names. No edit changes one."""

import re
from functools import lru_cache

from triage_bot.filecheck.patterns import substitute

_BLOCK = "\0"  # stands for a {{regex}} or [[variable]]
_SYMBOL = re.compile(
    r"""(?<![\w.$\0])[@&]("[^"]*+"|[\w.$\0]++)                  # @f, and MIR's &f
      | (?<![\w.$\0%])([A-Za-z_.][\w.$\0]*+)@[A-Za-z]           # f@PLT, f@rel32@lo
      | (?:%\w++\(|:\w++:)([A-Za-z_][\w.$\0]*+)                 # %call36(f), :lo12:f
      | (?<=\s)<([A-Za-z_][\w.$\0]*+)(?:\+0x\w++)?>:?\s*+$      # a disassembler's <f>
      | (?<![\w.$\0%@])(_[\w.$\0]{2,}+)                         # __atomic_load_4, _Z1fv
    """,
    re.VERBOSE,
)
# Calls, and jumps, which can be tail calls. Group 1 is the operands.
_CALL = re.compile(
    r"(?<![\w.$%-])(?:(?:return_|[er]|long)?call(?:[lqwi]|\d++|\.\w++)?|tail|jump|brasl|brcl|bsr"
    r"|b(?:lx?|al|alc|c|a|ra|la|lid|rlid)?(?:\.\w{1,2}|eq|ne|[gl][te]|h[is]|l[os])?"
    r"|r?j(?:[a-z]{0,3}|mpq|alrc?))[ \t]++(?![=:-])([^;]*+)"
)
_INDIRECT = re.compile(r"j(?:alr|r|irl)")  # their operands are registers
_OPERAND = re.compile(r"(?<![\w.$%\0#!^-])[\w.\0][\w.$\0]*+")
# `.LBB0_1`, `LBB0_1`, `.Ltmp3`, and the parameters of a PTX call
_LOCAL = re.compile(r"\.?L?(?:BB|tmp|func_|CPI|JTI|pcrel_hi)[\w\0]++|(?:param|retval)[\d\0]++")
_MENTION = re.compile(r"\b(?:invoke|BL|\w*+(?<=CALL))\b|%call|@(?:PLT|rel32)")
_PROSE = re.compile(r"\b[A-Za-z]{3,}+ [A-Za-z]++ |\b[A-Z][a-z]++ | - ")  # `Enable jump tables`
_COMMENT = re.compile(r"\s(?:#|//|@)\s.*")


def _call(text: str) -> re.Match[str] | None:
    call = _CALL.search(_COMMENT.sub("", text))
    return None if call and _PROSE.search(text, 0, call.start()) else call


def is_call(line: str) -> bool:
    """Or the making of a callee's address, which some targets do on a line of its own."""
    return bool(_call(line[:4000]) or _MENTION.search(line)) and bool(callees(line))


@lru_cache(maxsize=1 << 14)
def callees(text: str) -> tuple[str, ...]:
    """In a pattern or a line of output. In doubt a word counts: `f1` is also a register."""
    text = substitute(text[:4000], lambda _: _BLOCK)
    names = [match[match.lastindex or 0] for match in _SYMBOL.finditer(text)]
    call = _call(text)
    # IR's calls name their callee with `@`, or go through a `%pointer(`.
    if call and not _INDIRECT.match(call[0]) and not re.search(r"[@%\0][\w.$\0]*+\(", call[1]):
        operands = _OPERAND.findall(call[1])
        words = [word for word in operands if not word[0].isdigit()]
        names += words or (operands[:1] if "call" in call[0] else [])  # WebAssembly's `call 3`
    spelled = (name for name in names if name.strip(_BLOCK) and not _LOCAL.fullmatch(name))
    return tuple(dict.fromkeys(name.replace(_BLOCK, "") for name in spelled))
