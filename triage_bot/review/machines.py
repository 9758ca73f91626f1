"""What is known of the targets whose physical registers we follow.

The instruction lists are allow-lists. Whatever they leave out is taken to read and write each
register that it names and to keep its place, so a gap costs a `mechanical` and never gives one.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True)
class Machine:
    registers: dict[str, tuple[str, str]]  # name: its width, and the unit that its aliases share
    scratch: frozenset[str]  # units that a function need not preserve; no other may be renamed
    arguments: frozenset[str]  # these also return whatever is larger than a scalar
    results: frozenset[str]  # these return a scalar
    # Each pattern matches from the start of a line.
    computes: re.Pattern[str]  # sets its result from its other operands, and does nothing else
    loads: re.Pattern[str]  # the same, but depends on memory or the rounding mode
    reads: re.Pattern[str]  # writes no register that it names
    calls: re.Pattern[str]
    returns: re.Pattern[str]
    hides: re.Pattern[str]  # may use registers that it does not name
    updates: re.Pattern[str] | None = None  # computes, but also reads its result, and sets flags
    result_last: bool = False


def machine_for(architecture: str, command: str) -> Machine | None:
    # With these extensions or this syntax, the tables below are wrong.
    if re.search(r"z[dh]inx|zilsd|zclsd|zacas|intel|arm64ec|xthead|xcv|xqci|xmips", command):
        return None
    for pattern, build in _MACHINES:
        if re.fullmatch(pattern, architecture):
            return build()
    return None


def _numbered(prefix: str, numbers: Iterable[int]) -> list[str]:
    return [f"{prefix}{number}" for number in numbers]


@cache
def _x86_64() -> Machine:
    aliases = [(f"r{x}x", f"e{x}x", f"{x}x", f"{x}l") for x in "abcd"]
    aliases += [(f"r{x}", f"e{x}", x, f"{x}l") for x in ("si", "di", "bp", "sp")]
    aliases += [(f"r{n}", f"r{n}d", f"r{n}w", f"r{n}b") for n in range(8, 32)]
    registers = {
        f"%{name}": (width, names[0])
        for names in aliases
        for width, name in zip(("q", "l", "w", "b"), names, strict=True)
    }
    registers |= {f"%{x}h": ("h", f"r{x}x") for x in "abcd"}
    # The update script leaves only the comment of a shuffle, whose registers have no `%`.
    registers |= {
        f"{sigil}{width}mm{n}": (sigil + width, f"xmm{n}")
        for sigil in ("%", "")
        for width in "xyz"
        for n in range(32)
    }
    arguments = {"rax", "rdi", "rsi", "rdx", "rcx", "r8", "r9", *_numbered("xmm", range(8))}
    whole = r"%(?:[er][a-z]{2}|r\d\d?d?|[xyz]mm\d++)$"  # Writing 8 or 16 bits keeps the rest.
    move = r"(?:mov(?:abs|[sz][bwl])?[lq]|v?mov(?:[au]p[sd]|dq[au])) "
    arithmetic = r"(?:add|sub|and|or|xor|imul|shl|shr|sar|neg|not|inc|dec)"
    return Machine(
        registers,
        scratch=frozenset({*arguments, "r10", "r11", *_numbered("xmm", range(32))}),
        arguments=frozenset(arguments),
        results=frozenset({"rax", "xmm0"}),
        computes=re.compile(
            rf"{move}(?!%(?:mm|[cd]r|.s,))[$%][\w-]++, {whole}|lea[lq] \S++ {whole}"
        ),
        loads=re.compile(
            rf"{move}\S++ {whole}"
            r"|v(?:p(?:add|sub|min|max|avg|mul|cmp(?:eq|gt)|s[lr][la]|unpck|ack|and|x?or|mov[sz]x)"
            r"[a-z]{0,5}|(?:add|sub|mul|div|min|max|andn?|x?or|unpck[lh])[ps][sd]"
            rf"|(?:extract|insert)[if]\w++|p?broadcast\w++) (?:[^ {{]++ ){{1,3}}{whole}"
        ),
        updates=re.compile(rf"(?:add|sub|and|or|xor|imul)[lq] [$%][\w-]++, {whole}"),
        reads=re.compile(r"(?:cmp|test)[bwlq] |v?u?comis[sd] |v?mov\w++ [$%][\w-]++, [^%]"),
        calls=re.compile(r"callq? "),
        returns=re.compile(r"ret(?:q|\{\{\[l\|q\]\}\})?$"),
        # So many x86 instructions have fixed registers that the others are listed instead.
        hides=re.compile(
            rf"(?!(?:{arithmetic}|cmp|test|lea|ro[lr]|adc|sbb|bt|bswap|popcnt|[lt]zcnt|andn)"
            r"[bwlq] |set\w++ |cmov|v?mov(?!s[bwlq](?: \(|$)|dir)|v?cvt|v?u?comis|push[lq] "
            r"|pop[lq] |j(?![er]?cxz)\w++ \.L|vzeroupper"
            r"|(?!\w*?(?:blendv|cmp[ei]str|maskmov|4fma|p4dp|2intersect))"
            r"(?:v\w++|p\w++|\w{2,12}?[ps][sd]) .{0,200}?mm\d)"
            r"|imul[bwlq] [^ ]++$"
        ),
        result_last=True,
    )


@cache
def _aarch64() -> Machine:
    registers = {f"{width}{n}": (width, f"x{n}") for width in "wx" for n in range(31)}
    registers |= {f"{width}{n}": (width, f"v{n}") for width in "bhsdqvz" for n in range(32)}
    registers |= {"sp": ("x", "sp"), "wsp": ("w", "sp")}
    arguments = {*_numbered("x", range(9)), *_numbered("v", range(8))}
    return Machine(
        registers,
        # SVE and vector calling conventions preserve v8 to v23.
        scratch=frozenset({*_numbered("x", range(16)), *arguments, *_numbered("v", range(24, 32))}),
        arguments=frozenset(arguments),
        results=frozenset({"x0", "v0"}),
        computes=re.compile(
            r"(?:mov|add|sub|neg|mul|madd|msub|[su]div|and|orr|eor|bic|orn|mvn|ls[lr]|asr|ror"
            r"|[su]xt[bhw]|[su]bf(?:x|iz)|clz|rbit|rev|adrp) [wx]\d"
        ),
        loads=re.compile(
            r"ldu?r(?:s?[bhw])? [wxbhsdq]\d++, \[[^\]]*+\]$"
            r"|(?:f?(?:add|sub|mul|neg|abs)|fdiv|fmov|movi|dup|eor|and|cmeq|cmg[et]|[su]cvtf"
            r"|fcvtz[su]|(?:zip|uzp|trn)[12]|ext|xtn) (?:[wxhsd]\d++|v\d++\.\d++[bhsd]),"
        ),
        reads=re.compile(r"(?:stu?r[bh]?|stp) [^\]]*+\]$|(?:f?cmp|cmn|tst|[ct]bn?z) "),
        calls=re.compile(r"blr? "),
        returns=re.compile(r"ret$"),
        hides=re.compile(
            r"b[lr]|ret|eret|[shx]vc|smc|hint|pac|aut|xpac|chk|sm(?:start|stop)|msr|adr |casp|rcw"
            r"|(?:ld|st)64b|sysp|movprfx|.{0,200}? - "
        ),
    )


def _risc(
    floating: dict[str, tuple[str, str]],
    sigil: str,
    *,
    computes: str,
    loads: str,
    reads: str,
    calls: str,
    hides: str,
) -> Machine:
    """RISC-V and LoongArch name their registers alike."""
    integer = ["ra", "sp", "fp", "gp", "tp", *_numbered("a", range(8))]
    integer += _numbered("t", range(9)) + _numbered("s", range(12))
    registers = {sigil + name: ("x", name) for name in integer} | floating
    arguments = {*_numbered("a", range(8)), *_numbered("fa", range(8))}
    temporaries = {unit for _, unit in registers.values() if re.fullmatch(r"f?t\d+", unit)}
    return Machine(
        registers,
        scratch=frozenset(arguments | temporaries),
        arguments=frozenset(arguments),
        results=frozenset({"a0", "fa0"}),
        computes=re.compile(computes),
        loads=re.compile(loads),
        reads=re.compile(reads),
        calls=re.compile(calls),
        returns=re.compile(r"ret$"),
        hides=re.compile(hides),
    )


@cache
def _riscv() -> Machine:
    # Vector registers are left out, and so never renamed: v8 may stand for v8 to v15.
    floating = _numbered("fa", range(8)) + _numbered("ft", range(12)) + _numbered("fs", range(12))
    return _risc(
        {name: ("f", name) for name in floating},
        "",
        computes=r"(?:li|lui|mv|not|negw?|(?:add|s[lr]l|sra)i?w?|subw?|(?:and|x?or)i?|andn|orn"
        r"|mul(?:w|h|hu)?|(?:div|rem)u?w?|slti?u?|s(?:eq|ne|lt|gt)z|[sz]ext\.[bhw]|sh[123]add"
        r"|(?:min|max)u?|czero\.\w++|fmv\.[\w.]++) ",
        loads=r"(?:l[bhw]u?|ld|fl[hwd]|f(?:add|sub|mul|div|neg|abs|cvt)\.[\w.]++) ",
        reads=r"(?:s[bhwd]|fs[hwd]) [^(]*+\(|b(?:eq|ne|lt|ge|gt|le)[uz]? ",
        calls=r"call [^,]++$|jalr \w++$",
        hides=r"call|tail|j[ar]|jump|auipc|e[cb]|[msd]ret|c\.|cm\.|qc\.|lpad|ss",
    )


@cache
def _loongarch() -> Machine:
    units = _numbered("fa", range(8)) + _numbered("ft", range(16)) + _numbered("fs", range(8))
    floating = {f"${unit}": ("f", unit) for unit in units}
    floating |= {f"${w}r{n}": (w, unit) for w in "vx" for n, unit in enumerate(units)}
    return _risc(
        floating,
        "$",
        computes=r"(?:move|(?:and|x?or)i?|andn|orn|nor|sltu?i?|mask(?:eq|ne)z|pcalau12i"
        r"|(?:addi?|sub|mul|s[lr]li?|srai?|alsl|bstrpick|ext|lu12i|lu52i)\.[\w.]++) ",
        loads=r"(?:f?ld\.\w++|x?vld|(?:f|x?vf?)(?:add|sub|mul|div)\.\w++) ",
        reads=r"(?:f?st\.\w++|x?vst|b(?:eq|ne|lt|ge)[uz]?) ",
        calls=r"bl |jirl \$ra, ",
        hides=r"j|call|tail|pcadd|syscall|break|ertn",
    )


_MACHINES: tuple[tuple[str, Callable[[], Machine]], ...] = (
    (r"x86_64h?|amd64", _x86_64),
    (r"aarch64(?:_be)?|arm64", _aarch64),
    (r"riscv(?:32|64)", _riscv),
    (r"loongarch(?:32|64)", _loongarch),
)
