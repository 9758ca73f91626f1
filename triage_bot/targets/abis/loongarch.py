"""LoongArch 64, with LSX and LASX."""

from triage_bot.targets.abis.abi import Abi, Registers, names

ABIS = (
    Abi(
        name="LoongArch",
        architectures="loongarch64",
        qemu="loongarch64",
        cpu="la464",
        bits=64,
        registers=(
            Registers(
                "ld.d ${register}, $t8, {offset}",
                "st.d ${register}, $t8, {offset}",
                caller_saved=f"{names('a', *range(8))} {names('t', *range(8))}",
                callee_saved=f"fp {names('s', *range(9))}",
            ),
            Registers(
                "fld.d ${register}, $t8, {offset}",
                "fst.d ${register}, $t8, {offset}",
                caller_saved=names("f", *range(24)),
                callee_saved=names("fs", *range(8)),
                saved_if=(0x7, 0x3),  # lp64d
            ),
        ),
        start="bl {main}",
        syscall="move $a7, $a5\nsyscall 0\nret",
        base="li.w $t8, {address}",
        call="st.d $ra, $t8, {link}\nld.d $t8, $t8, {target}\njirl $ra, $t8, 0",
        leave="ld.d $ra, $t8, {link}\nret",
        store_sp="st.d $sp, $t8, {offset}",
        other_abis="ilp32",
        cannot_run=r"\$tp\b",
    ),
)
