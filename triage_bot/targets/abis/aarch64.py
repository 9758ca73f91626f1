"""AArch64 in both byte orders, with NEON and SVE."""

from triage_bot.targets.abis.abi import Abi, Registers, Vectors, names

_LOAD, _STORE = "ldr {register}, [x16, {offset}]", "str {register}, [x16, {offset}]"

_LITTLE = Abi(
    name="AArch64",
    architectures="aarch64|arm64",
    qemu="aarch64",
    cpu="max,pauth-impdef=on,sve-default-vector-length={bytes},sme-default-vector-length={bytes}",
    bits=64,
    registers=(
        Registers(_LOAD, _STORE, names("x", *range(16), 17), names("x", *range(19, 30))),
        Registers(_LOAD, _STORE, names("q", *range(8), *range(16, 32)), names("d", *range(8, 16))),
        Registers("ldr {register}, [x16]", "", names("p", *range(16))),
    ),
    prelude=".arch armv8-a+sve",
    start="bl {main}",
    syscall="mov x8, x5\nsvc 0\nret",
    base="mov x16, {address}",
    call="str x30, [x16, {link}]\nldr x16, [x16, {target}]\nblr x16",
    leave="ldr x30, [x16, {link}]\nret",
    store_sp="mov x17, sp\nstr x17, [x16, {offset}]",
    other_abis="ilp32|pauthtest",
    extends_to=32,
    bool_bits=8,
    vectors=Vectors(
        bits_per_vscale=128,
        longest=2048,
        shortest_options=("aarch64-sve-vector-bits-min",),
        longest_options=("aarch64-sve-vector-bits-max",),
    ),
    assembler_features="+all",
    cannot_run=r"\b(?:TPIDR\w*+|smstart|smstop)\b",  # mrs x8, TPIDR_EL0
)

ABIS = (
    _LITTLE,
    _LITTLE._replace(
        name="big-endian AArch64", architectures="aarch64_be", qemu="aarch64_be", byte_order="big"
    ),
)
