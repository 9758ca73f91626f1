"""RISC-V with 32 or 64 bits, and V."""

from triage_bot.targets.abis.abi import Abi, Registers, Vectors, names


def _abi(name: str, bits: int, load: str, store: str, other_abis: str) -> Abi:
    return Abi(
        name=name,
        architectures=f"riscv{bits}",
        qemu=f"riscv{bits}",
        # Where an instruction may leave lanes undefined, qemu then fills them with ones.
        cpu="max,vlen={bits},rvv_ta_all_1s=true,rvv_ma_all_1s=true",
        old_cpu=f"rv{bits},v=true,vlen={{bits}}",
        bits=bits,
        registers=(
            Registers(
                load + " {register}, {offset}(t1)",
                store + " {register}, {offset}(t1)",
                caller_saved=f"{names('a', *range(8))} {names('t', 0, *range(2, 7))}",
                callee_saved=names("s", *range(12)),
                size=bits // 8,
            ),
            Registers(
                "fld {register}, {offset}(t1)",
                "fsd {register}, {offset}(t1)",
                caller_saved=f"{names('fa', *range(8))} {names('ft', *range(12))}",
                callee_saved=names("fs", *range(12)),
                saved_if=(0x6, 0x4),  # ilp32d or lp64d
            ),
            Registers("vl8re8.v {register}, (t1)", "", caller_saved="v0 v8 v16 v24"),
        ),
        prelude=f".option push\n.option arch, rv{bits}gv",
        postlude=".option pop",
        start="call {main}",
        syscall="mv a7, a5\necall\nret",
        # A function may not rely on vl and vtype, so they get values that it is unlikely to want.
        base="li t1, {address}\nvsetivli zero, 1, e32, m1, ta, ma",
        call=f"{store} ra, {{link}}(t1)\n{load} t1, {{target}}(t1)\njalr t1",
        leave=f"{load} ra, {{link}}(t1)\nret",
        store_sp=f"{store} sp, {{offset}}(t1)",
        other_abis=rf"\+e\b|{other_abis}",
        vectors=Vectors(
            bits_per_vscale=64,
            longest=1024,
            shortest_options=("riscv-v-vector-bits-min",),
            longest_options=("riscv-v-vector-bits-max",),
            shortest_pattern=r"[_+]zvl(\d{1,6})b",  # .attribute 5, "rv64i2p1_v1p0_zvl256b1p0"
        ),
        traps=(b"\x00\x00", b"\x73\x10\x00\xc0"),  # c.unimp, unimp
        # "rv64i2p1_zcmp1p0"
        unusable_extensions=r"(?<=[_+])(?:zcm[pt]|zce|zclsd|xqc[a-z]++|xwchc|e\b)",
        # Zfinx, Zcmp and some vendors give other meanings to the encodings of F, D, C and V.
        cannot_run=r"\b[tg]p\b|\b(?:cm|qc|qk|mips)\.\w++|\bf(?:add|sub|mul|div|n?madd|n?msub|sqrt"
        r"|min|max|sgnj[nx]?|neg|abs|eq|lt|le|class|cvt|mv)\.[\w.]++\s++"
        r"(?>(?:(?:[ast]\d++|zero)(?:, |$))+)(?:r[a-z]{2}|dyn)?$",  # fadd.s a0, a0, a1
    )


ABIS = (
    _abi("RISC-V", 64, "ld", "sd", "ilp32|lp64e"),
    _abi("RISC-V 32", 32, "lw", "sw", "ilp32e|lp64"),
)
