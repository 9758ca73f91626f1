"""Where a function's arguments, ids and result lie, by AMDGPUUsage and AMDGPUCallingConv.td."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, count
from typing import NamedTuple

from triage_bot.findings.machine import MachineCode
from triage_bot.semantics.backends.amdgpu.accesses import ADD_TID
from triage_bot.semantics.backends.amdgpu.memory import KERNARG, RUNTIME
from triage_bot.semantics.backends.amdgpu.operands import integer
from triage_bot.semantics.backends.amdgpu.subtarget import Subtarget
from triage_bot.semantics.backends.amdgpu.values import (
    Halves,
    Shape,
    in_memory,
    in_registers,
    words_of,
)
from triage_bot.semantics.backends.amdgpu.wave import AGPR, RETURN_ADDRESS, VGPR, WORD
from triage_bot.semantics.interpreter.gpu import KERNELS, SHADERS
from triage_bot.semantics.ir.layout import Layout, round_up
from triage_bot.semantics.ir.syntax import Function, Local, walk
from triage_bot.semantics.ir.types import I1, VOID, FloatType
from triage_bot.semantics.unchecked import Unchecked

STACK_POINTER = 0x2000  # of a function that is called, in one lane's scratch
RESULT_BUFFER = STACK_POINTER - 0x1000  # for a result that does not fit in registers
STACK = 1024  # as a place, STACK + n is the word at the stack pointer + 4n

_SCRATCH_DESCRIPTOR = (0, 0, WORD, ADD_TID)
_IN_MEMORY = ("byval", "byref", "inalloca", "preallocated")
# Callee-saved registers come in stripes of eight. LLVM 20 and older save more SGPRs.
_SAVED_VGPRS = frozenset(VGPR + n for n in range(40, 256) if n & 8)
_SAVED_AGPRS = frozenset(range(AGPR + 32, AGPR + 256))
_SAVED_SGPRS = frozenset(n for n in range(32, 106) if n >= 96 or not n & 8)
_SAVED_GFX_SGPRS = frozenset((*range(4, 30), 32, 33, *range(64, 106)))
# A called function's implicit arguments, by the name in their amdgpu-no-* attribute.
_IMPLICIT = {
    "dispatch-ptr": (4, 5), "queue-ptr": (6, 7), "implicitarg-ptr": (8, 9), "dispatch-id": (10, 11),
    "workgroup-id-x": (12,), "workgroup-id-y": (13,), "workgroup-id-z": (14,),
    "lds-kernel-id": (15,),
}  # fmt: skip


class Reading(NamedTuple):
    """One variant of the ABI. LLVM's releases, and SelectionDAG and GlobalISel, differ in these."""

    halves: Halves = Halves.PACKED
    skipped: frozenset[int] = frozenset()  # the parameters of a pixel shader that get no register


class Passed(NamedTuple):
    shape: Shape
    places: tuple[int, ...]  # of each word: a register, or a place on the stack


@dataclass
class Convention:
    arguments: dict[int, Passed] = field(default_factory=dict)  # by the parameter's number
    kernarg: list[tuple[int, Shape]] = field(default_factory=list)  # with each one's offset
    result: Passed | None = None  # without places if it is in RESULT_BUFFER
    preset: dict[int, int] = field(default_factory=dict)  # registers with a fixed value
    workgroup_ids: dict[str, int] = field(default_factory=dict)  # the SGPR for x, y and z
    workitem_ids: tuple[int, ...] = ()  # one VGPR with all three, or one for each
    saved: frozenset[int] | None = None  # callee-saved registers; None if there is no caller


def convention_of(
    function: Function,
    layout: Layout,
    target: Subtarget,
    descriptor: Mapping[str, int],
    reading: Reading,
) -> Convention:
    attributes = function.attributes
    refused = [
        name for each in function.parameters for name in _IN_MEMORY if name in each.attributes
    ]
    refused += ["..."] * function.variadic
    known = KERNELS | SHADERS | {"amdgpu_gfx", "ccc", "fastcc"}
    refused += [
        n for n in attributes if n.startswith("amdgpu_") or n.endswith("cc") if n not in known
    ]
    if refused:
        raise Unchecked(MachineCode.CONVENTION, refused[0])
    if not KERNELS.isdisjoint(attributes):
        return _kernel(function, layout, target, descriptor)
    if not SHADERS.isdisjoint(attributes):
        return _shader(function, layout, target, reading)
    return _callable(function, layout, target, reading.halves)


def readings(function: Function, layout: Layout, target: Subtarget) -> Iterator[Reading]:
    """The likeliest comes first."""
    types = {each.type for each in function.parameters} | {function.result} - {VOID}
    ways = [Halves.PACKED]
    if target.generation < 8 and KERNELS.isdisjoint(function.attributes):
        by_shapes = {tuple(in_registers(t, layout, way) for t in types): way for way in Halves}
        ways = list(reversed(by_shapes.values()))
    skips = dict.fromkeys(_unused(function, dead) for dead in (False, True))
    return (Reading(way, skipped) for skipped in skips for way in ways)


def _unused(function: Function, dead_code_removed: bool) -> frozenset[int]:
    """The first 16 vector inputs of a pixel shader are only loaded if they are used."""
    if "amdgpu_ps" not in function.attributes:
        return frozenset()
    live = list(function.instructions)
    while True:
        used = {part.name for each in live for part in walk(each) if isinstance(part, Local)}
        kept = [
            each
            for each in live
            if each.name in used or each.type == VOID or each.flags & {"volatile"}
        ]
        if not dead_code_removed or len(kept) == len(live):
            break
        live = kept
    inputs = [(n, p) for n, p in enumerate(function.parameters) if "inreg" not in p.attributes]
    mask = integer(function.attributes.get("InitialPSInputAddr", "0"))  # those that are kept
    return frozenset(
        n for bit, (n, p) in enumerate(inputs[:16]) if p.name not in used and not mask >> bit & 1
    )


def _kernel(
    function: Function, layout: Layout, target: Subtarget, descriptor: Mapping[str, int]
) -> Convention:
    if any("inreg" in each.attributes for each in function.parameters):
        raise Unchecked(MachineCode.CONVENTION, "inreg")  # preloaded
    found, end = Convention(), 0
    for parameter in function.parameters:
        offset = round_up(end, layout.align(parameter.type))
        found.kernarg.append((offset + (0 if target.os else 36), in_memory(parameter.type, layout)))
        end = offset + layout.size(parameter.type)

    def wanted(name: str) -> bool:
        return f"amdgpu-no-{name}" not in function.attributes

    hsa, runtime = target.os in ("amdhsa", "mesa3d"), words_of(RUNTIME, 2)
    flat_scratch = target.flat_scratch or (hsa and wanted("flat-scratch-init"))
    flat_scratch &= target.generation > 6 and not target.architected_flat_scratch
    # In their order, and whether LLVM enables each. The kernel's descriptor has the last word.
    user_sgprs = {
        "private_segment_buffer": (_SCRATCH_DESCRIPTOR, hsa and not target.flat_scratch),
        "dispatch_ptr": (runtime, wanted("dispatch-ptr")),
        "queue_ptr": (runtime, wanted("queue-ptr")),
        "kernarg_segment_ptr": (words_of(KERNARG, 2), end or wanted("implicitarg-ptr")),
        "dispatch_id": (runtime, wanted("dispatch-id")),
        "flat_scratch_init": (runtime, flat_scratch),
    }
    user: list[int] = []
    for name, (words, enabled) in user_sgprs.items():
        user += words if descriptor.get(f"user_sgpr_{name}", enabled) else ()
    found.preset = dict(enumerate(user))
    axes = [
        axis
        for axis, usually in zip(
            "xyz", (True, *(wanted(f"workgroup-id-{a}") for a in "yz")), strict=True
        )
        if descriptor.get(f"system_sgpr_workgroup_id_{axis}", usually)
    ]
    first = 16 - len(axes) if target.pads_user_sgprs else len(user)
    found.workgroup_ids = dict(zip(axes, count(descriptor.get("user_sgpr_count", first))))
    found.workitem_ids = (VGPR,) if target.packed_ids else (VGPR, VGPR + 1, VGPR + 2)
    return found


def _shader(function: Function, layout: Layout, target: Subtarget, reading: Reading) -> Convention:
    user = [*words_of(RUNTIME, 2)] * (target.os == "mesa3d")
    user += words_of(RUNTIME, 2) * (target.flat_scratch and not target.architected_flat_scratch)
    found = Convention(preset=dict(enumerate(user)))
    inputs = [n for n, each in enumerate(function.parameters) if "inreg" not in each.attributes]
    # The hardware hangs without an interpolation mode, so LLVM enables one, which takes v0 and v1.
    forced = "amdgpu_ps" in function.attributes and reading.skipped.issuperset(inputs[:7])
    vectors = count(VGPR + 2 * forced)
    found.arguments = _arguments(function, layout, reading, count(len(user)), vectors)
    if function.result != VOID:
        shape = in_registers(function.result, layout, reading.halves)
        in_vgprs = {
            word: isinstance(leaf.type, FloatType) and leaf.bits < 64
            for leaf in shape.leaves
            for word in range(leaf.start // 32, (leaf.start + leaf.bits + 31) // 32)
        }
        files = count(0), count(VGPR)
        found.result = Passed(shape, tuple(next(files[each]) for each in in_vgprs.values()))
    return found


def _callable(function: Function, layout: Layout, target: Subtarget, halves: Halves) -> Convention:
    graphics = "amdgpu_gfx" in function.attributes
    saved = _SAVED_VGPRS | (_SAVED_GFX_SGPRS if graphics else _SAVED_SGPRS)
    found = Convention(saved=saved if target.version == (9, 0, 8) else saved | _SAVED_AGPRS)
    if function.internal and "norecurse" in function.attributes:
        found.saved = frozenset({32, 33})  # with IPRA, its callers know what it changes
    found.preset = {} if target.flat_scratch else dict(enumerate(_SCRATCH_DESCRIPTOR))
    taken = set(range(4) if graphics else found.preset)
    for name, registers in _IMPLICIT.items():
        if not graphics and f"amdgpu-no-{name}" not in function.attributes:
            found.preset |= dict(zip(registers, words_of(RUNTIME, 2), strict=False))
            taken.update(registers)
    if not graphics:
        found.workgroup_ids = {"x": 12, "y": 13, "z": 14}
        found.workitem_ids = (VGPR + 31,)
    found.preset |= dict(enumerate(words_of(RETURN_ADDRESS, 2), 30))
    found.preset[32] = STACK_POINTER * (1 if target.flat_scratch else target.wave_size)
    stack = count(STACK)
    vectors = chain(range(VGPR, VGPR + 31 + graphics), stack)
    if function.result != VOID:
        shape = in_registers(function.result, layout, halves)
        found.result = Passed(shape, tuple(range(VGPR, VGPR + shape.words)))
        # A result also goes to memory if the function may not use that many VGPRs.
        most, budget = 136 if graphics else 32, function.attributes.get("amdgpu-num-vgpr", "64")
        if integer(budget) < shape.words <= most:
            raise Unchecked(MachineCode.CONVENTION, str(function.result))
        if shape.words > most:
            found.result = Passed(in_memory(function.result, layout), ())
            found.preset[next(vectors)] = RESULT_BUFFER
            if found.result.shape.bits > 8 * (STACK_POINTER - RESULT_BUFFER):
                raise Unchecked(MachineCode.TOO_LARGE)
    scalars = chain((n for n in range(30) if n not in taken), stack if graphics else vectors)
    # amdgpu_gfx has no register for an i1.
    found.arguments = _arguments(
        function, layout, Reading(halves), scalars, vectors, stack if graphics else None
    )
    return found


def _arguments(
    function: Function,
    layout: Layout,
    reading: Reading,
    scalars: Iterable[int],
    vectors: Iterable[int],
    booleans: Iterator[int] | None = None,
) -> dict[int, Passed]:
    found, files = {}, (iter(vectors), iter(scalars))
    for number, parameter in enumerate(function.parameters):
        if number not in reading.skipped:
            shape = in_registers(parameter.type, layout, reading.halves)
            free = files["inreg" in parameter.attributes]
            if booleans and any(leaf.bits == 1 for leaf in shape.leaves):
                if parameter.type != I1:
                    raise Unchecked(MachineCode.CONVENTION, str(parameter.type))
                free = booleans
            found[number] = Passed(shape, tuple(next(free) for _ in range(shape.words)))
    return found
