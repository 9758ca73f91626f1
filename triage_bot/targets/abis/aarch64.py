"""AArch64, with NEON and SVE."""

from triage_bot.targets.abis.abi import Abi, Registers, Vectors

_ABI = Abi(
    name="AArch64",
    architectures=("aarch64", "arm64"),
    cpu="max,pauth-impdef=on,sve-default-vector-length={bytes},sme-default-vector-length={bytes}",
    registers=(
        Registers(
            "ldr {register}, [x16, {offset}]",
            "str {register}, [x16, {offset}]",
            caller_saved=" ".join(f"x{n}" for n in (*range(16), 17)),
            callee_saved=" ".join(f"x{n}" for n in range(19, 30)),
        ),
        Registers(
            "ldr {register}, [x16, {offset}]",
            "str {register}, [x16, {offset}]",
            caller_saved=" ".join(f"q{n}" for n in (*range(8), *range(16, 32))),
            callee_saved=" ".join(f"d{n}" for n in range(8, 16)),
        ),
        Registers("ldr {register}, [x16]", "", caller_saved=" ".join(f"p{n}" for n in range(16))),
    ),
    start="bl {main}",
    syscall="""
        mov x8, x0
        mov x0, x1
        mov x1, x2
        mov x2, x3
        mov x3, x4
        mov x4, x5
        svc 0
        ret""",
    base="mov x16, {address}",
    call="str x30, [x16, {link}]\nldr x16, [x16, {target}]\nblr x16",
    leave="ldr x30, [x16, {link}]\nret",
    extends_to=32,
    bool_bits=8,
    vectors=Vectors(
        bits_per_vscale=128,
        longest=2048,
        shortest_options=("aarch64-sve-vector-bits-min",),
        longest_options=("aarch64-sve-vector-bits-max",),
    ),
    assembler_features="+all",
    library_features="+fp-armv8,+neon",
    cannot_run=r"\b(?:TPIDR\w*+|smstart|smstop)\b",  # mrs x8, TPIDR_EL0
)

ABIS = (_ABI,)
