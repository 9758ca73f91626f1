"""AMDGPU: its assembly, and what its MIR should not lose."""

import re
from dataclasses import replace

from triage_bot.findings.review import Worse
from triage_bot.targets.amdgpu.flow import flow
from triage_bot.targets.amdgpu.losses import losses
from triage_bot.targets.amdgpu.metrics import SCRATCH, counted, stated, worse_metrics
from triage_bot.targets.assembly import LABEL_OR_VARIABLE, Syntax, assembly
from triage_bot.targets.mir import MIR
from triage_bot.targets.target import NOTHING, Metrics

_TYPE_OR_ENCODING = r"[bsufi]\d++|bf16|e(?:32|64)|sdwa|dpp"


def _split(opcode: str) -> list[str]:
    """`v_mul_f32_e32` is of the family `v_mul`, and so is `v_dual_mul_f32`."""
    words = opcode.replace("v_dual_", "v_").split("_")
    return ["_".join(words[:2] + [w for w in words[2:] if not re.fullmatch(_TYPE_OR_ENCODING, w)])]


_ASSEMBLY = assembly(
    "AMDGPU",
    r"amdgcn|r600",
    # The 1 of v1 and the [4:5] of s[4:5]. Another class of register is another instruction.
    Syntax(rf"{LABEL_OR_VARIABLE}|(?<=[ ,(\[|-][asv])(?:\d++\b|\[\d++:\d++\])", split=_split),
    calls=r"s_swappc_b64|s_swap_pc_i64",
    features="v_fmac?",
    routine=r"s_(?:nop|delay_alu|clause|wait\w++)|[sv]_(?:mov|movk|add|sub|and|x?or|lsh[lr](?:rev)?)",
    copies="[sv]_mov",
)

TARGETS = (
    replace(
        _ASSEMBLY,
        flow=flow,
        padding=r"s_(?:delay_alu|nop|clause)",
        # A first spill is a first use of scratch, and only that is seen in every release.
        costs={**_ASSEMBLY.costs, Worse.FIRST_SPILL: NOTHING, Worse.FIRST_SCRATCH: SCRATCH},
        losses=losses,
        metrics=Metrics(counted, worse_metrics, stated),
    ),
    replace(MIR, name="AMDGPU MIR", architectures="amdgcn", losses=losses),
)
