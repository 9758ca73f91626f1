"""X86."""

from triage_bot.targets.abis.abi import Abi, Registers

_ABI = Abi(
    name="x86-64",
    architectures=("x86_64", "x86-64", "amd64"),
    cpu="max",
    native=True,
    registers=(
        Registers(
            "movq {offset}(%r11), %{register}",
            "movq %{register}, {offset}(%r11)",
            caller_saved="rax rcx rdx rsi rdi r8 r9 r10",
            callee_saved="rbx rbp r12 r13 r14 r15",
        ),
        Registers(
            "movups {offset}(%r11), %{register}",
            "",
            caller_saved=" ".join(f"xmm{n}" for n in range(16)),
        ),
    ),
    start="callq {main}",
    syscall="""
        movq %rdi, %rax
        movq %rsi, %rdi
        movq %rdx, %rsi
        movq %rcx, %rdx
        movq %r8, %r10
        movq %r9, %r8
        syscall
        retq""",
    base="movl ${address}, %r11d",
    call="popq {link}(%r11)\ncallq *{target}(%r11)",
    leave="jmpq *{link}(%r11)",
    syscalls={
        "write": 1,
        "sigaction": 13,
        "pread": 17,
        "setitimer": 38,
        "clone": 56,
        "exit": 60,
        "wait4": 61,
        "sigaltstack": 131,
    },
    extends_to=32,
    library_features="+sse2,+fma",
    traps=(b"\x0f\x0b",),  # ud2
    cannot_run=r"\b[fg]s:",  # movq %fs:40, %rax
    excess_precision=r"\bfi?(?:add|sub|mul|div|sqrt)\w*+",  # x87's fmuls
)

ABIS = (_ABI,)
