"""What only AMDGPU code calls: the ids of a work-item and its group, and inline assembly that
is just a comment. `; def $0` gives a value that is drawn, and `; use $0` is a call that is seen."""

import re
from functools import lru_cache
from typing import NamedTuple

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter.context import Context, operand_types
from triage_bot.semantics.interpreter.run import Call, Returned
from triage_bot.semantics.interpreter.values import Operation, Undefined, Value
from triage_bot.semantics.ir.syntax import Attributes, Function, Instruction, Parameter
from triage_bot.semantics.ir.types import VOID, IntType
from triage_bot.semantics.unchecked import Unchecked

KERNELS = frozenset({"amdgpu_kernel", "spir_kernel"})
SHADERS = frozenset(f"amdgpu_{stage}" for stage in ("ps", "vs", "gs", "cs", "hs", "es", "ls"))
WORKITEM_ID, WORKGROUP_ID = "llvm.amdgcn.workitem.id.", "llvm.amdgcn.workgroup.id."
REQUIRED_SIZE = "reqd_work_group_size"  # the contract makes an attribute of this metadata

_ASSEMBLY = re.compile(r'asm (sideeffect )?"([^"]*)", "([^"]*)"')
_COMMENT = re.compile(r"\s*(?:;[^\\]*)?")  # a backslash may start a new line
_CONSTRAINT = re.compile(r"(?:=&?)?(?:[vsa]|\{[vsa][\d:\[\]]+\})")  # =v   {s[8:9]}
_MAX_WORKGROUP = 1024


class Assembly(NamedTuple):
    template: str
    outputs: tuple[str, ...]  # constraints, without their `=`
    inputs: tuple[str, ...]
    clobbers: tuple[str, ...]  # registers
    has_side_effects: bool  # if not, it may be moved or dropped


@lru_cache(maxsize=256)
def read_assembly(callee: str) -> Assembly | None:
    """None unless it is a comment that names all of its operands, and they are registers."""
    if not (match := _ASSEMBLY.fullmatch(callee)) or not _COMMENT.fullmatch(match[2]):
        return None
    written = [each.strip() for each in match[3].split(",") if each]
    operands = [each for each in written if not each.startswith("~")]
    named = {int(number) for number in re.findall(r"\$(\d{1,3})", match[2])}
    if not all(map(_CONSTRAINT.fullmatch, operands)) or named != set(range(len(operands))):
        return None
    return Assembly(
        match[2],
        tuple(each.lstrip("=&") for each in operands if each.startswith("=")),
        tuple(each for each in operands if not each.startswith("=")),
        tuple(each.strip("~{}") for each in written if each.startswith("~")),
        bool(match[1]),
    )


def is_uniform_parameter(function: Function, parameter: Parameter) -> bool:
    return "inreg" in parameter.attributes or not KERNELS.isdisjoint(function.attributes)


def is_divergent(callee: str) -> bool:
    """Whether each lane gets a value of its own from the call."""
    outputs = assembly.outputs if (assembly := read_assembly(callee)) else ()
    in_vgprs = bool(outputs) and not any(map(is_scalar_constraint, outputs))
    return in_vgprs or callee.startswith(WORKITEM_ID)


def is_scalar_constraint(constraint: str) -> bool:
    return constraint.lstrip("{").startswith("s")


def id_limit(attributes: Attributes, intrinsic: str) -> int:
    """An id is less than this."""
    axis = "xyz".index(intrinsic[-1])
    if intrinsic.startswith(WORKGROUP_ID):
        stated = _numbers(attributes.get("amdgpu-max-num-workgroups", ""))
        return min([1 << (16 if axis else 32), *filter(None, stated[axis : axis + 1])])
    limits = _numbers(attributes.get("amdgpu-flat-work-group-size", ""))[1:]
    limits += _numbers(attributes.get(REQUIRED_SIZE, ""))[axis : axis + 1]
    return min([_MAX_WORKGROUP, *filter(None, limits)])


def build_gpu_call(context: Context, instruction: Instruction, name: str) -> Operation | None:
    """Only a wave is given these values, so other code that has such calls stays unchecked."""
    on_gpu = context.world.hardware and context.module.triple.startswith("amdgcn")
    if name.startswith("asm "):
        assembly = read_assembly(name) if on_gpu else None
        if not assembly or not (assembly.has_side_effects or _is_definition(assembly)):
            raise Unchecked(Semantic.UNSUPPORTED, "asm")
        return _assembly(context, instruction, name, assembly)
    if on_gpu and name[:-1] in (WORKITEM_ID, WORKGROUP_ID) and name[-1] in "xyz":
        return _id(context, name)
    return None


def _is_definition(assembly: Assembly) -> bool:
    return bool(assembly.outputs) and not (assembly.inputs or assembly.clobbers)


def _numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\b\d{1,10}\b", text)]


def _drawn(context: Context, key: Returned, type_: Value) -> Value:
    inputs = context.state.inputs
    if key not in inputs.drawn:
        inputs.drawn[key] = (type_, inputs.draw(type_, True))
    return inputs.drawn[key][1]


def _id(context: Context, name: str) -> Operation:
    limit = id_limit(context.attributes, name)
    type_, key = IntType(max(limit - 1, 1).bit_length()), Returned(name, 0)

    def read() -> Value:
        number = _drawn(context, key, type_) if limit > 1 else 0
        if number >= limit:
            raise Undefined(name)
        return number

    return read


def _assembly(context: Context, instruction: Instruction, name: str, read: Assembly) -> Operation:
    state, types = context.state, tuple(operand_types(instruction))

    def call(*arguments: Value) -> Value:
        key = Returned(name, len(state.calls) if read.has_side_effects else instruction.name)
        result = None if instruction.type == VOID else _drawn(context, key, instruction.type)
        if read.has_side_effects:
            state.calls.append(Call(name, types, arguments, result))
        return result

    return call
