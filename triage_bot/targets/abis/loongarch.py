"""LoongArch 64, with LSX and LASX."""

from triage_bot.targets.abis.abi import Abi, Registers

_ABI = Abi(
    name="LoongArch",
    architectures=("loongarch64",),
    cpu="la464",
    registers=(
        Registers(
            "ld.d ${register}, $t8, {offset}",
            "st.d ${register}, $t8, {offset}",
            caller_saved="a0 a1 a2 a3 a4 a5 a6 a7 t0 t1 t2 t3 t4 t5 t6 t7",
            callee_saved="fp s0 s1 s2 s3 s4 s5 s6 s7 s8",
        ),
        Registers(
            "fld.d ${register}, $t8, {offset}",
            "fst.d ${register}, $t8, {offset}",
            caller_saved=" ".join(f"f{n}" for n in range(24)),
            callee_saved=" ".join(f"fs{n}" for n in range(8)),
            saved_if=(0x7, 0x3),  # lp64d
        ),
    ),
    start="bl {main}",
    syscall="""
        move $a7, $a0
        move $a0, $a1
        move $a1, $a2
        move $a2, $a3
        move $a3, $a4
        move $a4, $a5
        syscall 0
        ret""",
    base="li.w $t8, {address}",
    call="st.d $ra, $t8, {link}\nld.d $t8, $t8, {target}\njirl $ra, $t8, 0",
    leave="ld.d $ra, $t8, {link}\nret",
    library_features="+f,+d",
    cannot_run=r"\$tp\b",
)

ABIS = (_ABI,)
