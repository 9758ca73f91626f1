"""SystemZ, with the vector facility."""

from triage_bot.targets.abis.abi import Abi, Registers, Syscalls, names

ABIS = (
    Abi(
        name="SystemZ",
        architectures="s390x|systemz",
        qemu="s390x",
        cpu="max",
        bits=64,
        byte_order="big",
        registers=(
            # r6 is callee-saved too, but may carry an argument.
            Registers(
                "lg %{register}, {offset}(%r1)",
                "stg %{register}, {offset}(%r1)",
                caller_saved=names("r", 0, *range(2, 6)),
                callee_saved=names("r", *range(7, 14)),
            ),
            Registers("vl %{register}, {offset}(%r1)", "", names("v", *range(8), *range(16, 32))),
            Registers(
                "ld %{register}, {offset}(%r1)",
                "std %{register}, {offset}(%r1)",
                caller_saved="",
                callee_saved=names("f", *range(8, 16)),
            ),
        ),
        prelude=".machine z13",
        start="aghi %r15, -160\nbrasl %r14, {main}",
        syscall="lg %r1, 160(%r15)\nsvc 0\nbr %r14",
        base="lgfi %r1, {address}",
        call="stg %r14, {link}(%r1)\nlg %r1, {target}(%r1)\nbasr %r14, %r1",
        leave="lg %r14, {link}(%r1)\nbr %r14",
        store_sp="stg %r15, {offset}(%r1)",
        ret="br %r14",
        syscalls=Syscalls(
            write=4, preadv=328, exit=1, waitid=281, setitimer=104, sigaltstack=186,
            rt_sigaction=174, fork=2,
        ),
        unsigned_int="zeroext",
        assembler_features="{features}",
        traps=(b"\x00\x01",),  # the second half of `j .+2`
        cannot_run=r"\bear\b",  # reads the thread pointer
    ),
)  # fmt: skip
