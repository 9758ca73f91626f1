"""Why AMDGPU code is unchecked or what was assumed, each as a short phrase."""

from collections.abc import Iterable

from triage_bot.findings.finding import Finding
from triage_bot.findings.gpu import GpuCode

_PHRASES = {
    GpuCode.UNKNOWN_INSTRUCTION: "the AMDGPU interpreter does not know `{}`",
    GpuCode.APPROXIMATE: "`{}` is approximate",
    GpuCode.UNKNOWN_PROCESSOR: "the AMDGPU interpreter does not know the processor `{}`",
    GpuCode.CALL: "the AMDGPU interpreter does not run calls",
    GpuCode.RUNTIME_DATA: "reads the dispatch packet or other data of the runtime",
    GpuCode.LDS_VARIABLE: "uses the LDS variable `@{}`",
    GpuCode.KEPT_IN_FLOAT: "results differ, but gfx6 and gfx7 compute `{}` in `float`",
    GpuCode.ONE_LANE: "one lane runs at a time, since `{}` takes a value for uniform",
    GpuCode.WORKGROUP_SIZE: "the work-group's size is {}",
}


def sentences(findings: Iterable[Finding]) -> Iterable[str]:
    return (_PHRASES[GpuCode(each.kind)].format(*each.texts) for each in findings)
