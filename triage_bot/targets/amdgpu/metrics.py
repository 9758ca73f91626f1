"""What an AMDGPU function uses: registers, scratch, LDS and spills, and so its occupancy."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

from triage_bot.findings.finding import Finding
from triage_bot.findings.review import Metric, Worse
from triage_bot.targets.amdgpu.operands import NUMBERED
from triage_bot.targets.lines import Line, Role
from triage_bot.targets.steps import Subject

# scratch_store_b32 off, v0, s32   or   buffer_store_dword v0, off, s[0:3], s33 offset:4
SCRATCH = (
    r"scratch_(?:load|store)|buffer_(?:load|store)\w++ [^;]*?s\[0:3\], s3[23]\b|.*?Folded Spill"
)
_REGISTERS = {"v": Metric.VGPRS, "s": Metric.SGPRS, "a": Metric.AGPRS}
_COMMENTS = {
    "NumVgprs": Metric.VGPRS,
    "NumSgprs": Metric.SGPRS,
    "TotalNumSgprs": Metric.SGPRS,
    "NumAgprs": Metric.AGPRS,
    "ScratchSize": Metric.SCRATCH,
    "LDSByteSize": Metric.LDS,
    "Occupancy": Metric.OCCUPANCY,
}
_BYTES = {"byte": 1, "short": 2, "dword": 4, "dwordx2": 8, "dwordx3": 12, "dwordx4": 16}
_MARKEDLY_MORE_SPILLS = 1.5, 4  # this many times, and this many more


def stated(lines: Iterable[str]) -> dict[Metric, int]:
    """From the compiler's comments, such as `; NumVgprs: 34`. An expression is no number."""
    found = (re.match(r"(?:; )?(\w++): (\d{1,9})(?: bytes|$)", line.strip()) for line in lines)
    return {_COMMENTS[m[1]]: int(m[2]) for m in found if m and m[1] in _COMMENTS}


def counted(function: Subject) -> dict[Metric, int]:
    """From the code alone, so without its callees, and without LDS."""
    if function.architecture == "r600" or not function.complete:
        return {}
    lines = [line for line in function.lines if line.role is not Role.LABEL]
    found = dict.fromkeys(_REGISTERS.values(), 0)
    # This also finds the high register that gfx1250 spells out in a comment: v0 /*v256*/
    for kind, single, _, last in set(re.findall(NUMBERED, "\n".join(x.code for x in lines))):
        found[_REGISTERS[kind]] = max(found[_REGISTERS[kind]], int(single or last) + 1)
    if (spills := _spills(lines)) is not None:
        found[Metric.SPILLS] = spills
    ends = [_end(x.code) for x in lines if "_store" in x.opcode and re.match(SCRATCH, x.text)]
    if all(ends):
        found[Metric.SCRATCH] = max(ends, default=0)
    if waves := _occupancy(function, found[Metric.VGPRS], found[Metric.AGPRS]):
        found[Metric.OCCUPANCY] = waves
    return found


def worse_metrics(before: Mapping[Metric, int], after: Mapping[Metric, int]) -> Iterator[Finding]:
    waves, scratch, spills = (
        (before.get(metric, 0), after.get(metric, 0))
        for metric in (Metric.OCCUPANCY, Metric.SCRATCH, Metric.SPILLS)
    )
    if waves[1] < waves[0]:
        yield Finding(Worse.LOWER_OCCUPANCY, numbers=waves)
    if scratch[1] and not scratch[0]:
        yield Finding(Worse.FIRST_SCRATCH, numbers=scratch)
    ratio, more = _MARKEDLY_MORE_SPILLS
    if spills[1] >= max(spills[0] * ratio, spills[0] + more):
        yield Finding(Worse.MORE_SPILLS, numbers=spills)


def processor(function: Subject) -> str:
    """`90a` for "target-cpu"="gfx90a", -mcpu=gfx90a, or else -mtriple=amdgpu9.0a-amd-amdhsa."""
    named = re.search(r'cpu"?[= ]"?(?:gfx)?([\w-]++)', f"{function.attributes} {function.command}")
    named = named or re.search(r"amdgpu(\d[\w.]*+)", function.triple)
    return named[1].replace(".", "") if named else ""


def _spills(lines: list[Line]) -> int | None:
    """A clause has one comment for all its stores. Before LLVM 22 it had none."""
    count = 0
    for line, following in pairwise(lines):
        clause = re.fullmatch(r"s_clause 0x([\da-f]{1,2})", line.code)
        if line.text.endswith(" Spill"):
            count += int(clause[1], 16) + 1 if clause else 1
        elif clause and "_store" in following.opcode and re.match(SCRATCH, following.text):
            return None
    return count


def _end(store: str) -> int:
    """Where in the frame a store ends; 0 if its address is computed."""
    size = re.match(r"\w+?_store_(?:(byte|short|dword(?:x[234])?)|b(\d{1,3}))", store)
    if not size or not re.search(r"\boff\b.*?, (?:s3[23]|off|0)\b", store):
        return 0
    offset = re.search(r" offset:(\d{1,9})", store)
    return int(offset[1] if offset else 0) + (_BYTES[size[1]] if size[1] else int(size[2]) // 8)


def _occupancy(function: Subject, vgprs: int, agprs: int) -> int | None:
    """The waves that these registers allow, as in AMDGPUBaseInfo.cpp."""
    options = f"{function.attributes} {function.command}"
    # These set the number of waves by hand, or tell the compiler not to care.
    if re.search(r"dynamic-vgpr|amdgpu-waves-per-eu|amdgpu-num-vgpr| -O0|optnone", options):
        return None
    cpu = processor(function)
    if re.match(r"90a|9-?4|95", cpu):  # One file holds VGPRs and AGPRs.
        most, total, granule = 8, 512, 8
        vgprs = -(-vgprs // 4) * 4 + agprs if agprs else vgprs
    elif not re.match(r"1\d", cpu):
        most, total, granule, vgprs = 10, 256, 4, max(vgprs, agprs)
    elif re.match(r"10-?1", cpu):
        most, total, granule = 20, 1024, 8
    elif re.match(r"110[01]|1151|120", cpu):
        most, total, granule = 16, 1536, 24
    elif re.match(r"1[01]|12(?:5|-|$)", cpu):
        most, total, granule = 16, 1024, 16
    else:
        return None
    if cpu.startswith("1") and "+wavefrontsize64" in options:
        total, granule = total // 2, granule // 2
    return max(min(total // (-(-max(vgprs, 1) // granule) * granule), most), 1)
