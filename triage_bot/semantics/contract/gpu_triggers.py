"""What the rows of the contract look for in AMDGPU code."""

from collections.abc import Iterator

import regex

from triage_bot.semantics.backends.amdgpu.subtarget import subtarget_of
from triage_bot.semantics.contract.triggers import Setting
from triage_bot.semantics.interpreter.gpu import (
    SHADERS,
    WORKITEM_ID,
    is_divergent,
    is_scalar_constraint,
    is_uniform_parameter,
    read_assembly,
)
from triage_bot.semantics.ir.signatures import called_intrinsic
from triage_bot.semantics.ir.syntax import Instruction
from triage_bot.semantics.ir.tokens import type_parts
from triage_bot.semantics.ir.types import FloatType, IntType, PointerType, Type

_REQUIRED_SIZE = regex.compile(r"!reqd_work_group_size (!\d++)")
_MOVES = r"load|store|ret|phi|select|freeze|bitcast|fneg|fabs|(insert|extract)\w+|shufflevector"
_MOVING = regex.compile(_MOVES)
_EXACT = regex.compile(rf"{_MOVES}|copysign|(min|max)\w+|floor|ceil|trunc|rint|roundeven")


def _for_amdgpu(setting: Setting) -> bool:
    return setting.machine_code and setting.pipeline.architecture == "amdgcn"


def required_workgroup_size(setting: Setting) -> Iterator[str]:
    """It bounds the work-item ids."""
    found = _for_amdgpu(setting) and _REQUIRED_SIZE.search(setting.function.text)
    if found and any(each.callee.startswith(WORKITEM_ID) for each in setting.instructions):
        yield ",".join(map(str, setting.module.metadata_numbers(found[1])))


def halves_kept_in_float(setting: Setting) -> Iterator[str]:
    """Without 16-bit instructions, LLVM 22 and older keep `half` and `bfloat` in `float`."""
    if not (_for_amdgpu(setting) and setting.has_floats):
        return
    found = [name for name in ("half", "bfloat") if _differs_in_float(setting, name)]
    if found and subtarget_of(setting.pipeline, setting.function.attributes).generation < 8:
        yield found[0]


def _differs_in_float(setting: Setting, name: str) -> bool:
    """Bits that make a signalling NaN are quieted, a `bfloat` is cut off where it should be
    rounded, and a `half` is not rounded before it is used again."""

    def has(*types: Type) -> bool:
        return any(str(part) == name for type_ in types for part in type_parts(type_))

    making = [each for each in setting.instructions if has(each.type)]
    if any(each.opcode == "bitcast" and not has(each.operands[0].type) for each in making):
        return True
    rounding = [each for each in making if not _EXACT.fullmatch(_operation(each))]
    using = [
        each
        for each in setting.instructions
        if has(*(operand.type for operand in each.operands))
        and not _MOVING.fullmatch(_operation(each))
    ]
    if name == "bfloat":
        return bool(rounding)
    return any(
        user is not rounded or len(setting.function.blocks) > 1
        for rounded in rounding[:2]
        for user in using[:2]
    ) or any("reduce" in each.callee for each in rounding)


def _operation(instruction: Instruction) -> str:
    return called_intrinsic(instruction) or instruction.opcode


def value_taken_for_uniform(setting: Setting) -> Iterator[str]:
    """Where a value must go into an SGPR, the compiler takes the first lane's for all."""
    function = setting.function
    callees = [each.callee for each in setting.instructions] if _for_amdgpu(setting) else None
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
