"""BPF and Hexagon, whose assembly reads like assignments: `r0 += r1`, `*(u32 *)(r1 + 0) = w2`."""

import re

from triage_bot.targets.assembly import LABEL_OR_VARIABLE, Syntax, assembly, first_word


def _mnemonic(code: str) -> str | None:
    if code.startswith("*("):
        return "store"
    assignment = re.match(r"[rwpv]\d[\d:]*+ (\S{0,3}=) ", code)
    return assignment[1] if assignment else first_word(code)


_SYNTAX = Syntax(rf"{LABEL_OR_VARIABLE}|\b[rwpv]\d++\b", mnemonic=_mnemonic)

TARGETS = (
    assembly("BPF", r"bpf(?:el|eb)?", _SYNTAX, routine="store"),
    assembly("Hexagon", "hexagon", _SYNTAX),
)
