"""AArch64, with NEON and SVE."""

from dataclasses import replace

from triage_bot.findings.review import Worse
from triage_bot.targets.assembly import LABEL_OR_VARIABLE, Syntax, assembly
from triage_bot.targets.registers import InstructionSet, Register, numbered
from triage_bot.targets.target import Safeguard

_ARGUMENTS = frozenset({*numbered("x", range(9)), *numbered("v", range(8))})

_INSTRUCTIONS = InstructionSet(
    {f"{width}{n}": Register(width, f"x{n}") for width in "wx" for n in range(31)}
    | {f"{width}{n}": Register(width, f"v{n}") for width in "bhsdqvz" for n in range(32)}
    | {"sp": Register("x", "sp"), "wsp": Register("w", "sp")},
    # SVE and vector calling conventions preserve v8 to v23.
    scratch=_ARGUMENTS | {*numbered("x", range(16)), *numbered("v", range(24, 32))},
    arguments=_ARGUMENTS,
    results=frozenset({"x0", "v0"}),
    computes=r"(?:mov|add|sub|neg|mul|madd|msub|[su]div|and|orr|eor|bic|orn|mvn|ls[lr]|asr|ror"
    r"|[su]xt[bhw]|[su]bf(?:x|iz)|clz|rbit|rev|adrp) [wx]\d",
    loads=r"ldu?r(?:s?[bhw])? [wxbhsdq]\d++, \[[^\]]*+\]$"
    r"|(?:f?(?:add|sub|mul|neg|abs)|fdiv|fmov|movi|dup|eor|and|cmeq|cmg[et]|[su]cvtf"
    r"|fcvtz[su]|(?:zip|uzp|trn)[12]|ext|xtn) (?:[wxhsd]\d++|v\d++\.\d++[bhsd]),",
    # A whole register as the result, and no `/m`, which keeps the inactive lanes
    sets=r"(?:adds|subs|ands|bics|negs|(?:adc|sbc|ngc)s?|cs(?:el|etm?|inc|inv|neg)|c(?:inc|inv|neg)"
    r"|extr|[su]mul[hl]2?|fcsel|fcvt(?:[amnp][su]|l2?)?|frint[aimnpxz]|fm(?:in|ax)(?:nm)?|fsqrt"
    r"|fn?m(?:add|sub)|fcm(?:eq|g[et])|cm(?:h[is]|l[et]|tst)|mov|mvn|orn|[su]mov|[su]m(?:in|ax)"
    r"|shl|[su]shr|[su]shll2?|rev(?:16|32|64)|cnt|sel|[su]unpk(?:lo|hi))"
    r" (?:[wxbhsdq]\d++|[vz]\d++\.\d*+[bhsd]), (?!.*?/m)",
    only_reads=r"(?:stu?r[bh]?|stp) [^\]]*+\]$|(?:f?cmp|cmn|tst|[ct]bn?z) ",
    calls=r"blr? ",
    returns=r"ret$",
    unnamed_operands=r"b[lr]|ret|eret|[shx]vc|smc|hint|pac|aut|xpac|chk|sm(?:start|stop)|msr"
    r"|adr |casp|rcw|(?:ld|st)64b|sysp|movprfx|.{0,200}? - ",
    not_with="arm64ec",
)

_AARCH64 = assembly(
    "AArch64",
    r"aarch64(?:_be|_32)?|arm64(?:e|ec|_32)?",
    # A register's letter is its width, and stays: `fadd s_, s_, s_`.
    Syntax(names=rf"{LABEL_OR_VARIABLE}|(?<=[ ,\[{{][wxbhsdqvzp])\d\d?\b"),
    calls=r"blr?",
    stack_frame=r"sub sp, |st[pr] .{0,20}?\[sp, #-\d++\]!|addvl sp, sp, #-",
    safeguards=(
        # Without the extension, these print as hints. `retaa` authenticates and returns.
        Safeguard(Worse.SIGNING_LOST, r"paci[ab](?:sp|z| x30)|hint #2[4-7]\b"),
        Safeguard(
            Worse.SIGNING_LOST,
            r"auti[ab](?:sp|z| x30)|reta[ab]|hint #(?:2[89]|3[01])\b",
            one_for_each=r"ret|b (?!\.?LBB)",  # a return or a tail call
        ),
        # `paciasp` is a landing pad too.
        Safeguard(Worse.LANDING_PAD_LOST, r"bti\b|paci[ab]sp|hint #(?:3[2468]|2[57])\b"),
    ),
    ordering=r"dmb|dsb|ldar[bh]?|stlr[bh]?",
    features=r"fml[as]|casp?a?l?[bh]?|lda?x[rp][bh]?",
    routine=r"adrp?",
    copies=r"f?mov",
)

TARGETS = (replace(_AARCH64, flow=_INSTRUCTIONS.flow),)
