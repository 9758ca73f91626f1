"""AMDGPU."""

import re

from triage_bot.targets.assembly import LABEL_OR_VARIABLE, Syntax, assembly

_TYPE_OR_ENCODING = r"[bsufi]\d++|bf16|e(?:32|64)|sdwa|dpp"


def _split(opcode: str) -> list[str]:
    """`v_mul_f32_e32` is of the family `v_mul`."""
    words = opcode.split("_")
    return ["_".join(words[:2] + [w for w in words[2:] if not re.fullmatch(_TYPE_OR_ENCODING, w)])]


TARGETS = (
    assembly(
        "AMDGPU",
        r"amdgcn|r600",
        # v1, s[4:5]
        Syntax(rf"{LABEL_OR_VARIABLE}|(?<=[ ,(\[|-])[asv](?:\d++\b|\[\d++:\d++\])", split=_split),
        calls="s_swappc_b64",
        stack_frame="scratch_store",
        ordering="s_barrier",
        features="v_fmac?",
        routine="s_nop",
        copies="[sv]_mov",
    ),
)
