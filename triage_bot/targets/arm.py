"""32-bit ARM and Thumb."""

from triage_bot.findings.review import Worse
from triage_bot.targets.assembly import assembly
from triage_bot.targets.target import Safeguard

TARGETS = (
    assembly(
        "ARM",
        r"(?:arm(?!64)|thumb)[\w.]*+",
        calls="blx?",
        stack_frame=r"sub(?:\.w|w)? sp, |push(?:\.w)? ",
        safeguards=(
            Safeguard(Worse.SIGNING_LOST, r"pac(?:bti)? r12"),
            Safeguard(Worse.SIGNING_LOST, r"(?:bx)?aut r12"),
            Safeguard(Worse.LANDING_PAD_LOST, r"(?:pac)?bti\b"),
        ),
        ordering=r"dmb|dsb",
        features=r"vfm[as]|tb[bh]|ld[ar]ex[bhd]?",
        routine="adr",
        copies="v?mov",
    ),
)
