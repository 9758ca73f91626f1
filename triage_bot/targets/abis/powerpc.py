"""PowerPC 64 in both byte orders, with VSX."""

import re

from triage_bot.targets.abis.abi import Abi, Registers, Signals, Syscalls, names

_TOC = "lis 2, .TOC.@ha\naddi 2, 2, .TOC.@l"
# Any instruction but a branch to a symbol, which may be named like a register
_INSTRUCTION = re.compile(r"^([ \t]++(?!bl?\s)([a-z][\w.+-]*+)[ \t])([^#\n]*+)", re.MULTILINE)
_REGISTER = re.compile(r"(?<![\w.*%$])(r|f|v|vsp?|cr|w?acc)(\d\d?)(?![\w.@$+])")  # r3, vs34
# These number the vector registers from 0. For all others they are the upper half of VSX's.
_ALTIVEC = re.compile(r"v|lv|stv|bcd|m[tf]v(?:r|scr)|xs\w*?qp|p?(?:l|st)x(?:sd|ssp)$")
# llc crashes on a prefixed instruction in `module asm` if the last label came from there too.
_LABEL = re.compile(r"^([^\s#][^#\n]{0,500}:)", re.MULTILINE)
_AFTER_LABEL = " .set .Lhere, .;"


def _respelled(assembly: str) -> str:
    """Undoes -ppc-asm-full-reg-names and -ppc-vsr-nums-as-vr."""

    def instruction(line: re.Match[str]) -> str:
        first = 0 if _ALTIVEC.match(line[2]) else 32
        return line[1] + _REGISTER.sub(lambda r: str(int(r[2]) + first * (r[1] == "v")), line[3])

    return _LABEL.sub(rf"\1{_AFTER_LABEL}", _INSTRUCTION.sub(instruction, assembly))


_LITTLE = Abi(
    name="PowerPC 64",
    architectures="(?:powerpc|ppc)64le",
    qemu="ppc64le",
    cpu="power10",
    bits=64,
    registers=(
        Registers(
            "ld %{register}, {offset}(11)",
            "std %{register}, {offset}(11)",
            caller_saved=names("r", 0, *range(3, 11)),
            callee_saved=names("r", *range(14, 32)),
        ),
        Registers(
            "lfd %{register}, {offset}(11)",
            "stfd %{register}, {offset}(11)",
            caller_saved=names("f", *range(14)),
            callee_saved=names("f", *range(14, 32)),
        ),
        Registers(
            "li 12, {offset}\nlvx %{register}, 11, 12",
            "li 12, {offset}\nstvx %{register}, 11, 12",
            caller_saved=names("v", *range(20)),
            callee_saved=names("v", *range(20, 32)),
            size=16,
        ),
    ),
    start=_TOC + "\nstdu 1, -128(1)\nbl {main}\nnop",
    syscall="mr 0, 8\nsc\nblr",
    # Code that addresses its data relative to the PC may use r2 for something else.
    base=_TOC + "\nlis 11, {address}@h",
    call="mflr 0\nstd 0, {link}(11)\nld 12, {target}(11)\nmtctr 12\nbctrl",
    leave="ld 0, {link}(11)\nmtlr 0\nblr",
    store_sp="std 1, {offset}(11)",
    ret="blr",
    other_abis="lv2|elfv1",
    syscalls=Syscalls(
        write=4, preadv=320, exit=1, waitid=272, setitimer=104, sigaltstack=185, rt_sigaction=173,
        fork=2,
    ),
    signals=Signals(pc_at=488),
    unsigned_int="zeroext",
    half_as_integer=True,
    fp128_suffix="f128",
    respell=_respelled,
    misemulated=r"\bx[sv]cv[su]xdsp\b",  # qemu 10.0 rounds an i64 to double first
    cannot_run=r"@(?:got@)?(?:d?tprel|tls)|\(r?13\)",  # the thread pointer
)  # fmt: skip

ABIS = (
    _LITTLE,
    _LITTLE._replace(
        name="big-endian PowerPC 64",
        architectures="(?:powerpc|ppc)64",
        qemu="ppc64",
        byte_order="big",
        other_abis="lv2",
        # lld has no function descriptors, so ELFv1's are dropped, and their labels name the code.
        sed=r"/\.section.\.opd/,/\.quad.0/{/^[^ \t]*:/!s/.*//};"
        rf"s/^[^ \t#]*:/&{_AFTER_LABEL}/",
    ),
)
