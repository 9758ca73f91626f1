"""MIPS."""

from triage_bot.targets.assembly import assembly

TARGETS = (
    assembly(
        "MIPS",
        r"mips\w*+",
        calls=r"jalr?|jalrc|balc?",
        stack_frame=r"d?addiu? \$sp, \$sp, -",
        routine=r"lui|slti?u?",
        copies="move",
    ),
)
