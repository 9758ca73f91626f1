"""X86, in AT&T syntax."""

import re
from dataclasses import replace

from triage_bot.findings.review import Worse
from triage_bot.targets.assembly import LABEL_OR_VARIABLE, Syntax, assembly, split_at_dots
from triage_bot.targets.registers import InstructionSet, Register, numbered
from triage_bot.targets.target import Safeguard

# Mnemonics that end in their operands' size: addl, movq
_SIZED = (
    r"(add|sub|and|x?or|not|neg|cmp|test|mov|lea|sh[lr]d?|sar|ro[lr]|i?mul|i?div|inc|dec|adc|sbb"
    r"|push|pop|call|ret|bswap|popcnt|[lt]zcnt|bs[fr]|bt|andn|xadd|xchg|cmpxchg|sh[lr]x|sarx)[bwlq]"
)


def _mnemonic(code: str) -> str | None:
    match = re.match(r"(?:(?:lock|rep|repne);? )?([A-Za-z][\w.:]*+)", code)
    return match[1] if match else None


def _split(opcode: str) -> list[str]:
    sized = re.fullmatch(_SIZED, opcode)
    return [sized[1]] if sized else split_at_dots(opcode)


def _registers() -> dict[str, Register]:
    aliases = [(f"r{x}x", f"e{x}x", f"{x}x", f"{x}l") for x in "abcd"]
    aliases += [(f"r{x}", f"e{x}", x, f"{x}l") for x in ("si", "di", "bp", "sp")]
    aliases += [(f"r{n}", f"r{n}d", f"r{n}w", f"r{n}b") for n in range(8, 32)]
    registers = {
        f"%{name}": Register(width, names[0])
        for names in aliases
        for width, name in zip("qlwb", names, strict=True)
    }
    registers |= {f"%{x}h": Register("h", f"r{x}x") for x in "abcd"}
    # The update script leaves only the comment of a shuffle, whose registers have no `%`.
    return registers | {
        f"{sigil}{width}mm{n}": Register(sigil + width, f"xmm{n}")
        for sigil in ("%", "")
        for width in "xyz"
        for n in range(32)
    }


_ARGUMENTS = frozenset({"rax", "rdi", "rsi", "rdx", "rcx", "r8", "r9", *numbered("xmm", range(8))})
# A result of 32 bits or more. Writing 8 or 16 bits keeps the rest of the register.
_WHOLE = r"%(?:[er][a-z]{2}|r\d\d?d?|[xyz]mm\d++)$"
_MOVE = r"(?:mov(?:abs|[sz][bwl])?[lq]|v?mov(?:[au]p[sd]|dq[au])) "
_ARITHMETIC = r"add|sub|and|or|xor|imul|shl|shr|sar|neg|not|inc|dec"

_64_BITS = InstructionSet(
    _registers(),
    scratch=_ARGUMENTS | {"r10", "r11", *numbered("xmm", range(32))},
    arguments=_ARGUMENTS,
    results=frozenset({"rax", "xmm0"}),
    computes=rf"{_MOVE}(?!%(?:mm|[cd]r|.s,))[$%][\w-]++, {_WHOLE}|lea[lq] \S++ {_WHOLE}",
    loads=rf"{_MOVE}\S++ {_WHOLE}"
    r"|v(?:p(?:add|sub|min|max|avg|mul|cmp(?:eq|gt)|s[lr][la]|unpck|ack|and|x?or|mov[sz]x)"
    r"[a-z]{0,5}|(?:add|sub|mul|div|min|max|andn?|x?or|unpck[lh])[ps][sd]"
    rf"|(?:extract|insert)[if]\w++|p?broadcast\w++) (?:[^ {{]++ ){{1,3}}{_WHOLE}",
    updates=rf"(?:add|sub|and|or|xor|imul)[lq] [$%][\w-]++, {_WHOLE}",
    zeroes="xor",
    sets=r"v?(?:mov[dq]|pextr[bwdq]|pshuf(?:d|[lh]w)|pmov(?:[sz]x\w\w|mskb)|cvtt?s[sd]2si) "
    rf"(?:[^ {{]++ ){{1,2}}{_WHOLE}",
    only_reads=r"(?:cmp|test)[bwlq] |v?u?comis[sd] |v?mov\w++ [$%][\w-]++, [^%]",
    calls=r"call[lq]? ",
    returns=r"ret(?:[lq]|\{\{\[l\|q\]\}\})?$",
    # So many instructions have fixed registers that the others are listed instead.
    unnamed_operands=(
        rf"(?!(?:{_ARITHMETIC}|cmp|test|lea|ro[lr]|adc|sbb|bt|bswap|popcnt|[lt]zcnt|andn)"
        r"[bwlq] |set\w++ |cmov|v?mov(?!s[bwlq](?: \(|$)|dir)|v?cvt|v?u?comis|push[lq] "
        r"|pop[lq] |j(?![er]?cxz)\w++ \.L|vzeroupper"
        r"|(?!\w*?(?:blendv|cmp[ei]str|maskmov|4fma|p4dp|2intersect))"
        r"(?:v\w++|p\w++|\w{2,12}?[ps][sd]) .{0,200}?mm\d)"
        r"|imul[bwlq] [^ ]++$"
    ),
    result_last=True,
    not_with="intel",
)
# Most arguments are on the stack, but a module may ask for registers.
_SCRATCH_32 = frozenset({"rax", "rcx", "rdx", *numbered("xmm", range(8))})
_32_BITS = replace(_64_BITS, scratch=_SCRATCH_32, arguments=_SCRATCH_32)

_X86 = assembly(
    "x86",
    r"i[3-6]86|x86",
    # A vector register keeps its width: `%ymm_`.
    Syntax(
        names=rf"{LABEL_OR_VARIABLE}|(?<=[xyz]mm)\d++|%(?![xyz]mm|[er](?:ip|sp))\w++",
        mnemonic=_mnemonic,
        split=_split,
    ),
    calls=r"call[lq]?",
    stack_frame=r"sub[lq] \$\d++, %[er]sp|push[lq]? ",
    safeguards=(
        Safeguard(Worse.VZEROUPPER_LOST, "vzeroupper", needed_by=r".*?[yz]mm\d"),
        Safeguard(Worse.LANDING_PAD_LOST, "endbr"),
    ),
    ordering=r"[msl]fence|lock",
    features=r"cmpxchg\w*+|xadd",
    routine="lea|test|cmp|not",
    copies=r"mov|v?mov(?:[au]p[sd]|dq[au](?:32|64)?)",
)

TARGETS = (
    replace(_X86, name="x86-64", architectures=r"x86[_-]64h?|amd64", flow=_64_BITS.flow),
    replace(_X86, flow=_32_BITS.flow),
)
