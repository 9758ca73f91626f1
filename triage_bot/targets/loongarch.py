"""LoongArch, with 32 or 64 bits, LSX and LASX."""

from dataclasses import replace

from triage_bot.targets.assembly import LABEL_OR_VARIABLE, Syntax, assembly
from triage_bot.targets.registers import InstructionSet, Register, numbered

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

TARGETS = (replace(_LOONGARCH, flow=_INSTRUCTIONS.flow),)
