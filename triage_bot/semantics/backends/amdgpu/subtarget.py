"""The processor that a function was compiled for, and the modes that it runs in."""

import re
from dataclasses import dataclass

from triage_bot.findings.gpu import GpuCode
from triage_bot.findings.machine import MachineCode
from triage_bot.semantics.interpreter.gpu import SHADERS
from triage_bot.semantics.ir.denormals import denormal_mode
from triage_bot.semantics.ir.syntax import Attributes
from triage_bot.semantics.pipeline import Pipeline
from triage_bot.semantics.unchecked import Unchecked

_OLD_NAMES = {
    **dict.fromkeys(("generic", "tahiti", "pitcairn", "verde", "oland", "hainan"), "gfx600"),
    **dict.fromkeys(("generic-hsa", "kaveri", "hawaii", "kabini", "mullins", "bonaire"), "gfx700"),
    **dict.fromkeys(("carrizo", "iceland", "tonga", "tongapro", "fiji", "stoney"), "gfx800"),
    **dict.fromkeys(("polaris10", "polaris11"), "gfx800"),
}
# gfx90a, gfx1100, gfx10-3-generic
_PROCESSOR = re.compile(r"gfx([6-9]|1[0-2])(?:(\d)([\da-f])|(?:-(\d))?-generic)")
# amdgpu9.0a, amdgpu10.3, amdgpu11
_IN_TRIPLE = re.compile(r"amdgpu(\d{1,2})(?:\.(\d)([\da-f])?)?(?:-|$)")


@dataclass(frozen=True)
class Subtarget:
    version: tuple[int, int, int]  # (9, 0, 10) for gfx90a
    wave_size: int
    os: str  # amdhsa, amdpal, mesa3d or nothing
    flat_scratch: bool  # the stack is reached by scratch_*, not through a buffer descriptor
    architected_flat_scratch: bool
    architected_sgprs: bool  # work-group ids are in ttmp7 and ttmp9
    ieee: bool
    dx10_clamp: bool
    # The widths of the floats whose denormals become zero
    flushed_results: frozenset[int]
    flushed_sources: frozenset[int]

    @property
    def generation(self) -> int:
        return self.version[0]

    @property
    def packed_ids(self) -> bool:
        """Whether a kernel gets all three work-item ids in v0."""
        return self.generation >= 11 or self.version == (9, 0, 10) or _is_gfx94(self.version)

    @property
    def pads_user_sgprs(self) -> bool:
        """LLVM's FeatureUserSGPRInit16Bug."""
        return self.version in ((11, 0, 0), (11, 0, 2)) and self.wave_size == 32


def subtarget_of(llc: Pipeline, attributes: Attributes) -> Subtarget:
    """A function's own processor wins over llc's, and llc's features over the function's."""
    os = next((name for name in ("amdhsa", "amdpal", "mesa3d") if name in llc.triple), "")
    named = attributes.get("target-cpu") or llc.options.get("mcpu", "").rpartition(",")[2]
    version = _version(named, llc.triple, os)
    written = ",".join([attributes.get("target-features", ""), llc.options.get("mattr", "")])
    features = {each.lstrip("+-"): not each.startswith("-") for each in written.split(",")}
    architected = features.get("architected-flat-scratch", version >= (11,) or _is_gfx94(version))
    wave32 = features.get("wavefrontsize32") or (
        version >= (10,) and not features.get("wavefrontsize64")
    )
    return Subtarget(
        version,
        32 if wave32 else 64,
        os,
        architected or (version >= (9,) and features.get("enable-flat-scratch", False)),
        architected,
        features.get("architected-sgprs", version >= (12,)),
        _flag(attributes, "amdgpu-ieee", SHADERS.isdisjoint(attributes)),
        _flag(attributes, "amdgpu-dx10-clamp", True) or version >= (12,),
        _flushed(attributes, 0),
        _flushed(attributes, 1),
    )


def _is_gfx94(version: tuple[int, int, int]) -> bool:
    return (9, 4) <= version < (10,)


def _version(name: str, triple: str, os: str) -> tuple[int, int, int]:
    if name in ("", "generic") and (match := _IN_TRIPLE.match(triple)):
        name = f"gfx{match[1]}{match[2] or 0}{match[3] or 0}"
    name = name or ("generic-hsa" if os == "amdhsa" else "generic")
    match = _PROCESSOR.fullmatch(_OLD_NAMES.get(name, name))
    if not match:
        raise Unchecked(GpuCode.UNKNOWN_PROCESSOR, name)
    return int(match[1]), int(match[2] or match[4] or 0), int(match[3] or "0", 16)


def _flag(attributes: Attributes, name: str, default: bool) -> bool:
    return attributes[name] == "true" if name in attributes else default


def _flushed(attributes: Attributes, side: int) -> frozenset[int]:
    """Of results (0) or sources (1). One mode is for float, and one for the other types."""
    modes = {bits: denormal_mode(attributes, "float" * (bits == 32))[side] for bits in (16, 32, 64)}
    if "positivezero" in modes.values():  # the hardware has no such mode
        raise Unchecked(MachineCode.CONVENTION, "positivezero")
    return frozenset(bits for bits, mode in modes.items() if mode == "preservesign")
