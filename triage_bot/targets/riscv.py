"""RISC-V, with 32 or 64 bits."""

from dataclasses import replace
from functools import partial

from triage_bot.findings.review import Worse
from triage_bot.targets.assembly import LABEL_OR_VARIABLE, Syntax, assembly, split_at_dots
from triage_bot.targets.registers import InstructionSet, Register, numbered
from triage_bot.targets.runner import Registers, Runner, Vectors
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
    routine=r"lui|auipc|slti?u?",
    copies=r"mv|vmv[1248]r",
)

_RUNNER = Runner(
    architectures=("riscv64",),
    # Where an instruction may leave lanes undefined, qemu then fills them with ones.
    cpu="max,vlen={bits},rvv_ta_all_1s=true,rvv_ma_all_1s=true",
    old_cpu="rv64,v=true,vlen={bits}",
    registers=(
        Registers(
            "ld {register}, {offset}(t1)",
            "sd {register}, {offset}(t1)",
            caller_saved="a0 a1 a2 a3 a4 a5 a6 a7 t0 t2 t3 t4 t5 t6",
            callee_saved=" ".join(f"s{n}" for n in range(12)),
        ),
        Registers(
            "fld {register}, {offset}(t1)",
            "fsd {register}, {offset}(t1)",
            caller_saved=" ".join([*(f"fa{n}" for n in range(8)), *(f"ft{n}" for n in range(12))]),
            callee_saved=" ".join(f"fs{n}" for n in range(12)),
            saved_if=(0x6, 0x4),  # lp64d
        ),
        Registers("vl8re8.v {register}, (t1)", "", caller_saved="v0 v8 v16 v24"),
    ),
    prelude=".option arch, rv64gv",
    start="call {main}",
    syscall="""
        mv a7, a0
        mv a0, a1
        mv a1, a2
        mv a2, a3
        mv a3, a4
        mv a4, a5
        ecall
        ret""",
    # A function may not rely on vl and vtype, so they get values that it is unlikely to want.
    base="li t1, {address}\nvsetivli zero, 1, e32, m1, ta, ma",
    call="sd ra, {link}(t1)\nld t1, {target}(t1)\njalr t1",
    leave="ld ra, {link}(t1)\nret",
    vectors=Vectors(
        bits_per_vscale=64,
        longest=1024,
        shortest_options=("riscv-v-vector-bits-min",),
        longest_options=("riscv-v-vector-bits-max",),
        shortest_pattern=r"[_+]zvl(\d{1,6})b",  # .attribute 5, "rv64i2p1_v1p0_zvl256b1p0"
    ),
    library_features="+m,+f,+d",
    traps=(b"\x00\x00", b"\x73\x10\x00\xc0"),  # c.unimp, unimp
    unusable_extensions=r"(?<=[_+])(?:zcm[pt]|zce|zclsd|xqc[a-z]++|xwchc)",  # "rv64i2p1_zcmp1p0"
    # Zfinx, Zcmp and some vendors give other meanings to the encodings of F, D, C and V.
    cannot_run=r"\b[tg]p\b|\b(?:cm|qc|qk|mips)\.\w++|\bf(?:add|sub|mul|div|n?madd|n?msub|sqrt|min|max"
    r"|sgnj[nx]?|neg|abs|eq|lt|le|class|cvt|mv)\.[\w.]++\s++(?>(?:(?:[ast]\d++|zero)(?:, |$))+)"
    r"(?:r[a-z]{2}|dyn)?$",  # fadd.s a0, a0, a1
)

TARGETS = (replace(_RISCV, flow=_INSTRUCTIONS.flow, runner=_RUNNER),)
