"""ARM and Thumb in both byte orders: the A profile with NEON, and the M profile with MVE.

The templates are Thumb-2, which both profiles run.
"""

import re
from functools import partial

from triage_bot.targets.abis.abi import Abi, Registers, Syscalls, names

_CORE = Registers(
    "ldr {register}, [r12, #{offset}]",
    "str {register}, [r12, #{offset}]",
    caller_saved=names("r", *range(4)),
    callee_saved=names("r", *range(4, 12)),
    size=4,
)
# vldr and vstr reach only 1,020 bytes.
_FLOATS = Registers(
    "addw r12, r12, #{offset}\nvldr {register}, [r12]\nsubw r12, r12, #{offset}",
    "addw r12, r12, #{offset}\nvstr {register}, [r12]\nsubw r12, r12, #{offset}",
    caller_saved=names("d", *range(8)),
    callee_saved=names("d", *range(8, 16)),
)

_A_PROFILE = Abi(
    name="ARM",
    architectures=r"(?:arm|thumb)(?:v\d[\w.]*+(?<!eb))?",
    qemu="arm",
    cpu="max",
    bits=32,
    registers=(_CORE, _FLOATS._replace(caller_saved=names("d", *range(8), *range(16, 32)))),
    prelude=".syntax unified\n.arch armv7-a\n.fpu neon\n.thumb",
    start="bl {main}",
    syscall="push {r4, r7}\nldrd r4, r7, [sp, #8]\nsvc 0\npop {r4, r7}\nbx lr",
    base="mov r12, #{address}",
    call="str lr, [r12, #{link}]\nldr r12, [r12, #{target}]\nblx r12",
    leave="ldr pc, [r12, #{link}]",
    store_sp="str sp, [r12, #{offset}]",
    ret="bx lr",
    other_abis=r"(?<!a)apcs|aapcs16|r[ow]pi|apple|darwin|ios|macho|netbsd",
    syscalls=Syscalls(
        write=4, preadv=361, exit=1, waitid=280, setitimer=104, sigaltstack=186, rt_sigaction=174,
        fork=2,
    ),
    half_as_integer=True,
    aeabi=True,
    # These would take away features that the options give.
    respell=partial(re.compile(r"^\t\.(?:cpu|fpu)\t.*+", re.MULTILINE).sub, ""),
    assembler_features="{features}",
    traps=(b"\xfe\xde",),
    cannot_run=r"\bmrc\b|__aeabi_read_tp",  # the thread pointer
    # A function that asks for the M profile by itself. Its encodings mean other things here.
    unusable_extensions=r"\+mve|\+(?:arm)?v8\.1-?m|cortex-m(?:52|55|85)",
)  # fmt: skip

_M_PROFILE = _A_PROFILE._replace(
    name="Thumb with MVE",
    cpu="cortex-m55",
    only_with=r"v8\.1-?m|\+mve|cortex-m(?:52|55|85)",
    registers=(_CORE, _FLOATS),
    unusable_extensions="",
)

ABIS = (
    _M_PROFILE,
    _A_PROFILE,
    *(
        abi._replace(
            name=f"big-endian {abi.name}",
            architectures=r"(?:arm|thumb)(?:eb(?:v\d[\w.]*+)?|v\d[\w.]{0,20}eb)",
            qemu="armeb",
            byte_order="big",
            linker_options="--be8",
        )
        for abi in (_M_PROFILE, _A_PROFILE)
    ),
)
