"""SystemZ."""

from triage_bot.targets.assembly import assembly

TARGETS = (
    assembly(
        "SystemZ",
        r"s390x|systemz",
        calls=r"brasl|basr",
        stack_frame=r"(?:aghi|lay) %r15, -",
        saves="stmg ",
        copies="lg?r",
    ),
)
