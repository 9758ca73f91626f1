"""RISC-V, with 32 or 64 bits."""

from dataclasses import replace
from functools import partial

from triage_bot.findings.review import Worse
from triage_bot.targets.assembly import LABEL_OR_VARIABLE, Syntax, assembly, split_at_dots
from triage_bot.targets.registers import InstructionSet, Register, numbered
from triage_bot.targets.target import Safeguard

_ARGUMENTS = frozenset({*numbered("a", range(8)), *numbered("fa", range(8))})
_TEMPORARIES = frozenset({*numbered("t", range(7)), *numbered("ft", range(12))})
_PRESERVED = {"ra", "sp", "fp", "gp", "tp", *numbered("s", range(12)), *numbered("fs", range(12))}

_INSTRUCTIONS = InstructionSet(
    # Vector registers are left out, and so never renamed: v8 may stand for v8 to v15.
    {
        name: Register("f" if name[:2] in ("fa", "ft", "fs") else "x", name)
        for name in _ARGUMENTS | _TEMPORARIES | _PRESERVED
    },
    scratch=_ARGUMENTS | _TEMPORARIES,
    arguments=_ARGUMENTS,
    results=frozenset({"a0", "fa0"}),
    computes=r"(?:li|lui|mv|not|negw?|(?:add|s[lr]l|sra)i?w?|subw?|(?:and|x?or)i?|andn|orn"
    r"|mul(?:w|h|hu)?|(?:div|rem)u?w?|slti?u?|s(?:eq|ne|lt|gt)z|[sz]ext\.[bhw]|sh[123]add"
    r"|(?:min|max)u?|czero\.\w++|fmv\.[\w.]++) ",
    loads=r"(?:l[bhw]u?|ld|fl[hwd]|f(?:add|sub|mul|div|neg|abs|cvt)\.[\w.]++) ",
    sets=r"(?:f(?:eq|l[et]|min|max|sqrt|n?m(?:add|sub)|sgnj[nx]?)\.\w++|clzw?|ctzw?|cpopw?) ",
    only_reads=r"(?:s[bhwd]|fs[hwd]) [^(]*+\(|b(?:eq|ne|lt|ge|gt|le)[uz]? ",
    calls=r"call [^,]++$|jalr \w++$",
    returns=r"ret$",
    unnamed_operands=r"call|tail|j[ar]|jump|auipc|e[cb]|[msd]ret|c\.|cm\.|qc\.|lpad|ss",
    # These extensions use pairs of registers.
    not_with=r"z[dh]inx|zilsd|zclsd|zacas|xthead|xcv|xqci|xmips",
)

_RISCV = assembly(
    "RISC-V",
    r"riscv(?:32|64)",
    Syntax(
        names=rf"{LABEL_OR_VARIABLE}|(?<=[ (])(?:f?[ast]|v)\d\d?\b",
        # Vendors' prefixes: qc.e.beqi, th.mula
        split=partial(split_at_dots, namespaces=r"qc(?:\.(?:cm|c|e))?|th|cv|cm"),
    ),
    calls=r"call|tail|jalr?",
    stack_frame=r"addi sp, sp, -|(?:qc\.)?cm\.push|call t0, __riscv_save",
    safeguards=(
        Safeguard(Worse.SIGNING_LOST, r"sspush|s[wd] ra, -\d\(gp\)"),  # a shadow stack
        Safeguard(Worse.SIGNING_LOST, r"sspopchk|l[wd] ra, -\d\(gp\)", one_for_each="ret|tail "),
        Safeguard(Worse.LANDING_PAD_LOST, "lpad"),
    ),
    ordering="fence",
    features=r"amo\w++",
    routine=r"lui|auipc|slti?u?|b(?:eq|ne|lt|ge|gt|le)[uz]?|j|v[ls](?:\dr)?e?\d*+|vseti?vli?",
    copies=r"mv|vmv[1248]r",
)

TARGETS = (replace(_RISCV, flow=_INSTRUCTIONS.flow),)
