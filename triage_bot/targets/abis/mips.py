"""Mips with the o32 and n64 ABIs, in both byte orders, with MSA and release 6."""

import re
from collections.abc import Iterator
from functools import partial

from triage_bot.targets.abis.abi import Abi, Registers, Signals, Syscalls, names

# `jr` has another encoding in release 6.
_RETURN = "jalr $zero, $ra\nnop"
_NAN_2008 = 0x400


def _registers(load: str, store: str, size: int, saved_floats: range) -> tuple[Registers, ...]:
    return (
        Registers(
            load + " ${register}, {offset}($24)",
            store + " ${register}, {offset}($24)",
            caller_saved=names("", *range(1, 16)),
            callee_saved=names("", *range(16, 24), 30),
            size=size,
        ),
        Registers(
            "ldc1 ${register}, {offset}($24)",
            "sdc1 ${register}, {offset}($24)",
            caller_saved=names("f", *range(0, saved_floats.start, saved_floats.step)),
            callee_saved=names("f", *saved_floats),
        ),
    )


_O32 = Abi(
    name="Mips",
    architectures="mips(?:isa32r6)?",
    qemu="mips",
    cpu="74Kf",
    bits=32,
    byte_order="big",
    registers=_registers("lw", "sw", 4, range(20, 32, 2)),
    prelude=".set push\n.set mips64r2\n.set hardfloat\n.set noreorder\n.set noat",
    postlude=".set pop",
    start="lui $25, %hi({main})\naddiu $25, $25, %lo({main})\njalr $25\naddiu $sp, $sp, -32",
    syscall=f"lw $2, 20($sp)\nsyscall\n{_RETURN}",
    base="lui $24, %hi({address})",
    call="sw $ra, {link}($24)\nlw $25, {target}($24)\njalr $25\nnop",
    leave="lw $ra, {link}($24)\n" + _RETURN,
    store_sp="sw $sp, {offset}($24)",
    ret=_RETURN,
    function_start=".set noreorder\n.set nomacro\n.set noat",
    other_abis=r"n32|\bn64|abi64|\+micromips|\+mips16|os16",
    other_conventions=("fastcc",),
    syscalls=Syscalls(
        write=4004, preadv=4330, exit=4001, waitid=4278, setitimer=4104, sigaltstack=4206,
        rt_sigaction=4194, fork=4002,
    ),
    signals=Signals(
        numbers={**Signals().numbers, "SIGBUS": 10, "SIGVTALRM": 28},
        # The flags are SA_SIGINFO | SA_ONSTACK.
        sigaction="{ i32, ptr, [4 x i32] }"
        " { i32 u0x08000008, ptr $handler, [4 x i32] zeroinitializer }",
        stack_t="{ ptr, $word, i32 } { ptr $stack, $word $size, i32 0 }",
        sigset_size=16,
    ),
    half_as_integer=True,
    # The options say the same, and the directive cannot follow what llc emits by itself.
    respell=partial(re.compile(r"^\t\.module\t.*+", re.MULTILINE).sub, ""),
    cannot_run=r"\brdhwr\b|(?<=\.set\s)(?:micromips|mips16)|%gp_rel\((?!\w++\)\)\))",
)  # fmt: skip

_N64 = _O32._replace(
    name="Mips 64",
    architectures="mips(?:64|isa64r6)",
    qemu="mips64",
    cpu="Loongson-3A4000",
    bits=64,
    registers=_registers("ld", "sd", 8, range(24, 32)),
    start="lui $25, %hi({main})\naddiu $25, $25, %lo({main})\njalr $25\nnop",
    syscall=f"move $2, $9\nsyscall\n{_RETURN}",
    call="sd $ra, {link}($24)\nld $25, {target}($24)\njalr $25\nnop",
    leave="ld $ra, {link}($24)\n" + _RETURN,
    store_sp="sd $sp, {offset}($24)",
    other_abis=r"[no]32|\+micromips|\+mips16",
    syscalls=Syscalls(
        write=5001, preadv=5289, exit=5058, waitid=5237, setitimer=5036, sigaltstack=5129,
        rt_sigaction=5013, fork=5056,
    ),
)  # fmt: skip


def _abis() -> Iterator[Abi]:
    for abi in (
        _O32._replace(only_with="r6", cpu="mips32r6-generic"),
        # This CPU has 64-bit float registers, and takes only programs with the newer NaNs.
        _O32._replace(only_with="msa|nan2008|p5600", cpu="P5600", elf_flags=_NAN_2008),
        _O32,
        _N64._replace(only_with="r6", cpu="I6400"),
        _N64,
    ):
        yield abi
        yield abi._replace(
            name=f"little-endian {abi.name}",
            architectures=f"{abi.architectures}el",
            qemu=f"{abi.qemu}el",
            byte_order="little",
        )


ABIS = tuple(_abis())
