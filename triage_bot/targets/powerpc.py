"""PowerPC."""

from triage_bot.findings.review import Worse
from triage_bot.targets.assembly import assembly
from triage_bot.targets.target import Safeguard

TARGETS = (
    assembly(
        "PowerPC",
        r"(?:powerpc|ppc)\w*+",
        calls=r"bl|bctrl",
        stack_frame=r"st[dw]u r?1, -",
        safeguards=(
            Safeguard(Worse.SIGNING_LOST, "hashst"),
            Safeguard(Worse.SIGNING_LOST, "hashchk"),
        ),
        ordering=r"lwsync|sync",
        routine=r"mr|lis|lf[sd]|stf?[bhwsd]",
        copies="[fv]?mr",
    ),
)
