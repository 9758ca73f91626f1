"""X86 with 32 or 64 bits."""

from triage_bot.targets.abis.abi import Abi, Registers, Syscalls, names

_64_BITS = Abi(
    name="x86-64",
    architectures="x86[_-]64|amd64",
    qemu="x86_64",
    cpu="max",
    host="x86_64",
    bits=64,
    registers=(
        Registers(
            "movq {offset}(%r11), %{register}",
            "movq %{register}, {offset}(%r11)",
            caller_saved="rax rcx rdx rsi rdi r8 r9 r10",
            callee_saved="rbx rbp r12 r13 r14 r15",
        ),
        Registers("movups {offset}(%r11), %{register}", "", names("xmm", *range(16))),
    ),
    start="callq {main}",
    syscall="movq %rcx, %r10\nmovq %r9, %rax\nsyscall\nretq",
    base="movl ${address}, %r11d",
    call="popq {link}(%r11)\ncallq *{target}(%r11)\nleaq -8(%rsp), %rsp",
    leave="leaq 8(%rsp), %rsp\njmpq *{link}(%r11)",
    store_sp="movq %rsp, {offset}(%r11)",
    mark=".byte 0xc6, 0x04, 0x25; .long {address}; .byte 1",  # movb $1, in either syntax and mode
    other_abis=r"x32\b",
    syscalls=Syscalls(
        write=1, preadv=295, exit=60, waitid=247, setitimer=38, sigaltstack=131, rt_sigaction=13,
        fork=57,
    ),
    extends_to=32,
    fp128_suffix="f128",
    traps=(b"\x0f\x0b",),  # ud2
    cannot_run=r"\b[fg]s:",  # movq %fs:40, %rax
)  # fmt: skip

_32_BITS = _64_BITS._replace(
    name="i686",
    architectures="i[3-6]86|x86",
    qemu="i386",
    bits=32,
    # Any register may carry an argument, so addresses are absolute.
    registers=(
        Registers(
            "movl {address}+{offset}, %{register}",
            "movl %{register}, {address}+{offset}",
            caller_saved="eax ecx edx",
            callee_saved="ebx ebp esi edi",
            size=4,
        ),
        Registers("movups {address}+{offset}, %{register}", "", names("xmm", *range(8))),
    ),
    start="calll {main}",
    syscall="""
        pushl %ebx
        pushl %esi
        pushl %edi
        movl 16(%esp), %ebx
        movl 20(%esp), %ecx
        movl 24(%esp), %edx
        movl 28(%esp), %esi
        movl 32(%esp), %edi
        movl 36(%esp), %eax
        int $0x80
        popl %edi
        popl %esi
        popl %ebx
        retl""",
    base="",
    call="popl {address}+{link}\ncalll *{address}+{target}",
    leave="jmpl *{address}+{link}",
    store_sp="",
    other_abis="iamcu|code16",
    syscalls=Syscalls(
        write=4, preadv=333, exit=1, waitid=284, setitimer=104, sigaltstack=186, rt_sigaction=174,
        fork=2,
    ),
)  # fmt: skip

ABIS = (_64_BITS, _32_BITS)
