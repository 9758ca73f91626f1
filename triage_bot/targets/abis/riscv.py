"""RISC-V, with V."""

from triage_bot.targets.abis.abi import Abi, Registers, Vectors

_ABI = Abi(
    name="RISC-V",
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

ABIS = (_ABI,)
