"""Works out from a function's IR how a wave is to call its code, or that it cannot."""

from dataclasses import dataclass
from itertools import product

from triage_bot.findings.gpu import GpuCode
from triage_bot.findings.machine import MachineCode
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.backends.amdgpu.conventions import Convention, convention_of, readings
from triage_bot.semantics.backends.amdgpu.inline_assembly import Pairing, pairings
from triage_bot.semantics.backends.amdgpu.program import Program
from triage_bot.semantics.backends.amdgpu.subtarget import Subtarget
from triage_bot.semantics.interpreter.gpu import (
    SHADERS,
    WORKGROUP_ID,
    WORKITEM_ID,
    id_limit,
)
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Function, Global, Instruction, walk
from triage_bot.semantics.ir.tokens import type_parts
from triage_bot.semantics.ir.types import PointerType, Type, scalar
from triage_bot.semantics.reference import Reference
from triage_bot.semantics.unchecked import Unchecked

_FLAT, _GDS, _LDS, _PRIVATE, _CONSTANT_32_BIT = 0, 2, 3, 5, 6
_KEEPING_ADDRESSES_HIDDEN = (
    "getelementptr", "phi", "select", "addrspacecast", "alloca", "freeze", "icmp",
    "extractelement", "insertelement", "shufflevector", "extractvalue", "insertvalue",
)  # fmt: skip
_PAGE = 4096


@dataclass(frozen=True)
class Plan:
    """One way to call one version of a function."""

    program: Program
    convention: Convention
    pairing: Pairing
    alignment: int  # global memory may be moved by a multiple of this, unless it is 0
    flat_may_be_lds: bool  # so that a flat load needs both of its waits
    id_limits: dict[str, int]  # by intrinsic


def refuse(module: Module, function: Function) -> None:
    """Raises for calls, and for code whose addresses would differ from the IR interpreter's."""
    if "amdgpu-32bit-address-high-bits" in function.attributes:
        raise Unchecked(MachineCode.CONVENTION, "amdgpu-32bit-address-high-bits")
    for instruction in function.instructions:
        callee = instruction.callee
        if instruction.call and not callee.startswith(("llvm.", "asm ")):
            raise Unchecked(GpuCode.CALL)
        for part in walk(instruction):
            if isinstance(part, Global) and part.name != callee:
                if module.is_function(part.name):
                    raise Unchecked(MachineCode.FUNCTION_ADDRESS)
                if _spaces(part.type) & {_GDS, _LDS}:
                    raise Unchecked(GpuCode.LDS_VARIABLE, part.name)
            elif isinstance(part, Instruction) and _uses_an_aperture(part):
                raise Unchecked(Semantic.UNSUPPORTED, "addrspacecast")


def _uses_an_aperture(cast: Instruction) -> bool:
    types = (cast.type, cast.operands[0].type) if cast.opcode == "addrspacecast" else ()
    return bool(_spaces(*types) & {_GDS, _LDS, _PRIVATE})


def plans_of(reference: Reference, program: Program) -> list[Plan]:
    function, layout, target = reference.function, reference.world.layout, program.target
    conventions = [
        convention_of(function, layout, target, program.descriptor, reading)
        for reading in readings(function, layout, target)
    ]
    spaces = _spaces(*(part.type for each in function.instructions for part in walk(each)))
    generic = conventions[0].saved is not None and spaces <= {_FLAT, _LDS, _PRIVATE}
    alignment = 0 if _CONSTANT_32_BIT in spaces else _alignment(function)
    limits = _id_limits(function, conventions[0], target)
    return [
        Plan(program, convention, pairing, alignment, generic, limits)
        for pairing in pairings(function, program.inline_assembly, layout)
        for convention in conventions
    ]


def _id_limits(function: Function, convention: Convention, target: Subtarget) -> dict[str, int]:
    """An id that is not passed reads as zero. A function that asks for one is refused."""
    attributes = function.attributes
    computes = SHADERS.isdisjoint(attributes) or "amdgpu_cs" in attributes
    passed = {
        ("workitem", WORKITEM_ID): "xyz" * bool(convention.workitem_ids),
        ("workgroup", WORKGROUP_ID): "xyz" * computes
        if target.architected_sgprs
        else "".join(convention.workgroup_ids),
    }
    limits, called = {}, {each.callee for each in function.instructions}
    for ((kind, stem), axes), axis in product(passed.items(), "xyz"):
        is_passed = axis in axes and f"amdgpu-no-{kind}-id-{axis}" not in attributes
        if stem + axis in called and not is_passed:
            raise Unchecked(MachineCode.CONVENTION, stem + axis)
        limits[stem + axis] = id_limit(attributes, stem + axis) if is_passed else 1
    return limits


def _spaces(*types: Type) -> set[int]:
    return {
        p.space for type_ in set(types) for p in type_parts(type_) if isinstance(p, PointerType)
    }


def _alignment(function: Function) -> int:
    """The largest alignment that the code may assume. Zero if it can observe an address."""
    attributes = [each.attributes for each in function.parameters]
    alignments = [16]
    for each in function.instructions:
        callee = each.callee
        for part in walk(each):
            if isinstance(part, Instruction) and _shows_an_address(part):
                return 0
            alignments += [_PAGE] * (isinstance(part, Global) and part.name != callee)
        alignments.append(each.align)
        attributes += each.call.argument_attributes if each.call else ()
    return max(alignments + [int(each["align"]) for each in attributes if "align" in each])


def _shows_an_address(instruction: Instruction) -> bool:
    if instruction.opcode in _KEEPING_ADDRESSES_HIDDEN or instruction.callee.startswith("llvm.mem"):
        return False
    operands = [each.type for each in instruction.operands]
    if instruction.opcode in ("load", "store"):
        operands.pop()
    bundles = bool(instruction.call and instruction.call.bundles)
    return bundles or bool(_spaces(instruction.type, *map(scalar, operands)))
