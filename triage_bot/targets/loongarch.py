"""LoongArch, with 32 or 64 bits, LSX and LASX."""

from dataclasses import replace

from triage_bot.targets.assembly import LABEL_OR_VARIABLE, Syntax, assembly
from triage_bot.targets.registers import InstructionSet, Register, numbered
from triage_bot.targets.runner import Registers, Runner

_INTEGER = ["ra", "sp", "fp", "tp", *numbered("a", range(8)), *numbered("t", range(9))]
_INTEGER += numbered("s", range(9))
# In the order of their numbers, which the vector registers go by.
_FLOATING = numbered("fa", range(8)) + numbered("ft", range(16)) + numbered("fs", range(8))
_ARGUMENTS = frozenset({*numbered("a", range(8)), *numbered("fa", range(8))})

_INSTRUCTIONS = InstructionSet(
    {f"${name}": Register("x", name) for name in _INTEGER}
    | {f"${name}": Register("f", name) for name in _FLOATING}
    | {f"${w}r{n}": Register(f"{w}r", name) for w in "vx" for n, name in enumerate(_FLOATING)},
    scratch=_ARGUMENTS | {*numbered("t", range(9)), *numbered("ft", range(16))},
    arguments=_ARGUMENTS,
    results=frozenset({"a0", "fa0"}),
    computes=r"(?:move|(?:and|x?or)i?|andn|orn|nor|sltu?i?|mask(?:eq|ne)z|pcalau12i"
    r"|(?:addi?|sub|mul|s[lr]li?|srai?|alsl|bstrpick|ext|lu12i|lu52i)\.[\w.]++) ",
    loads=r"(?:f?ld\.\w++|x?vld|(?:f|x?vf?)(?:add|sub|mul|div)\.\w++) ",
    sets=r"(?:mov(?:gr2fr\.d|fr2gr\.[sd]|cf2gr)|f(?:n?m(?:add|sub)|mov|neg|abs|sqrt)\.[sd]"
    r"|x?v(?:ldi|repli\.\w|replgr2vr\.\w|pickve2gr\.\w++|ori\.b|(?:and|x?or)\.v)) ",
    only_reads=r"(?:f?st\.\w++|x?vst|b(?:eq|ne|lt|ge)[uz]?) ",
    calls=r"bl |jirl \$ra, ",
    returns=r"ret$",
    unnamed_operands=r"j|call|tail|pcadd|syscall|break|ertn",
)

_LOONGARCH = assembly(
    "LoongArch",
    r"loongarch(?:32|64)",
    Syntax(names=rf"{LABEL_OR_VARIABLE}|\$(?!zero|sp)\w++"),
    calls=r"bl|pcaddu18i \$\w++, %call36|jirl \$ra,",
    callee=r"%(?:call36|plt)\(([\w.$]++)",
    stack_frame=r"addi\.[wd] \$sp, \$sp, -",
    ordering="dbar",
    features=r"am[a-z]++_db|x?vfn?m(?:add|sub)",
    routine=r"lu\d\di|pca\w++|slti?u?|jirl",
    copies="move",
)

_RUNNER = Runner(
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

TARGETS = (replace(_LOONGARCH, flow=_INSTRUCTIONS.flow, runner=_RUNNER),)
