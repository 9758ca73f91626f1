"""What the rows of the contract look for in AMDGPU code."""

from collections.abc import Iterator

import regex

from triage_bot.semantics.backends.amdgpu.subtarget import subtarget_of
from triage_bot.semantics.interpreter.gpu import (
    SHADERS,
    WORKITEM_ID,
    callee_of,
    is_divergent,
    is_scalar_constraint,
    is_uniform_parameter,
    read_assembly,
)
from triage_bot.semantics.ir.tokens import type_parts
from triage_bot.semantics.ir.types import FloatType, IntType, PointerType
from triage_bot.semantics.triggers import Setting

_REQUIRED_SIZE = regex.compile(r"!reqd_work_group_size (!\d++)")


def _for_amdgpu(setting: Setting) -> bool:
    return setting.machine_code and setting.pipeline.architecture == "amdgcn"


def required_workgroup_size(setting: Setting) -> Iterator[str]:
    """It bounds the work-item ids."""
    found = _for_amdgpu(setting) and _REQUIRED_SIZE.search(setting.function.text)
    if found and any(callee_of(each).startswith(WORKITEM_ID) for each in setting.instructions):
        yield ",".join(map(str, setting.module.metadata_numbers(found[1])))


def halves_kept_in_float(setting: Setting) -> Iterator[str]:
    """Without 16-bit instructions, LLVM 22 and older keep `half` and `bfloat` in `float`. That
    skips roundings, cuts a `bfloat` off, and quiets a NaN."""
    if _for_amdgpu(setting) and setting.has_floats:
        types = {part.type for each in setting.instructions for part in (each, *each.operands)}
        found = {str(part) for type_ in types for part in type_parts(type_)} & {"half", "bfloat"}
        if found and subtarget_of(setting.pipeline, setting.function.attributes).generation < 8:
            yield min(found)


def value_taken_for_uniform(setting: Setting) -> Iterator[str]:
    """Where a value must go into an SGPR, the compiler takes the first lane's for all."""
    function = setting.function
    callees = [callee_of(each) for each in setting.instructions] if _for_amdgpu(setting) else None
    if callees is None or not (
        any(map(is_divergent, callees))
        or not all(is_uniform_parameter(function, each) for each in function.parameters)
    ):
        return
    if not SHADERS.isdisjoint(function.attributes) and any(
        isinstance(part, IntType | PointerType) or part == FloatType("double", 64)
        for part in type_parts(function.result)
    ):
        yield "ret"
    for assembly in filter(None, map(read_assembly, callees)):
        # Lanes that take different paths could not share what an `=s` gives.
        scalars = (*assembly.inputs, *assembly.outputs * (len(function.blocks) > 1))
        if any(map(is_scalar_constraint, scalars)):
            yield "asm"
    # The group's shape says which ids can share a wave.
    yield from ("!reqd_work_group_size" for _ in required_workgroup_size(setting))
    if function.attributes.get("amdgpu-flat-work-group-size") == "1,1":
        yield "amdgpu-flat-work-group-size"
