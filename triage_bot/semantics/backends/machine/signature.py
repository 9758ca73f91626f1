"""How a function is called, and how its values lie in the memory that the driver exchanges."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from triage_bot.findings.machine import MachineCode
from triage_bot.semantics.backends.machine.addresses import SLOT, STUB_SIZE, VALUE_SIZE
from triage_bot.semantics.backends.machine.darwin import is_darwin
from triage_bot.semantics.ir.layout import Layout, round_up
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Attributes, Function, Instruction, Parameter
from triage_bot.semantics.ir.tokens import Tokens
from triage_bot.semantics.ir.types import (
    VOID,
    ArrayType,
    IntType,
    OtherType,
    PointerType,
    StructType,
    Type,
    VectorType,
    scalar,
    shaped_like,
)
from triage_bot.semantics.unchecked import Unchecked

# These save at least the registers that the C convention saves.
_CONVENTIONS = (
    "ccc", "fastcc", "aarch64_vector_pcs", "aarch64_sve_vector_pcs", "riscv_vector_cc",
    "arm_aapcscc", "arm_aapcs_vfpcc", "arm_apcscc", "x86_stdcallcc", "x86_fastcallcc",
    "x86_thiscallcc",
)  # fmt: skip
_OTHER_CONVENTIONS = ("x86_", "aarch64_", "riscv_", "intel_", "cc", "cxx_fast", "cfguard_")
_UNKNOWN_PASSING = (
    "nest", "inalloca", "preallocated", "alignstack", "swiftself", "swifterror", "swiftasync",
)  # fmt: skip
_MAX_PARTS = 512


class Part(NamedTuple):
    """A scalar or a vector: a whole value, or a member of one."""

    path: tuple[int, ...]  # for insertvalue and extractvalue
    type: Type
    stored: Type  # with integers widened to a size that every target loads and stores plainly
    offset: int


@dataclass(frozen=True)
class Passed:
    """An argument or a result."""

    type: Type
    attributes: tuple[str, ...]  # those that say how it is passed, as IR writes them
    parts: tuple[Part, ...]
    narrow: bool  # an integer that leaves a part of its register, or of its stack slot, unused


@dataclass(frozen=True)
class Signature:
    convention: str
    arguments: tuple[Passed, ...]
    result: Passed
    variadic: bool
    returns: bool
    arguments_size: int
    result_size: int


def signature_of(function: Function, module: Module, layout: Layout) -> Signature:
    """`layout` has the greatest vscale at which the code will run."""
    arguments, size = [], 0
    packed = is_darwin(module.triple)  # on AArch64, Darwin's stack arguments have no slots
    for parameter in function.parameters:
        passing = _passing(parameter.attributes, module)
        argument, size = _passed(parameter.type, passing, size, layout, packed)
        arguments.append(argument)
    passing = _passing(function.result_attributes, module)
    result, result_size = _passed(function.result, passing, 0, layout)
    convention = _convention(function.attributes)
    variadic, returns = function.variadic, "noreturn" not in function.attributes
    return Signature(convention, tuple(arguments), result, variadic, returns, size, result_size)


def stub_signature(
    callee: Function, call: Instruction, module: Module, layout: Layout
) -> Signature:
    called = as_called(callee, call)
    if any("byval" in parameter.attributes for parameter in called.parameters):
        raise Unchecked(MachineCode.CONVENTION, "byval")  # it would note the address of a copy
    types = [call.type, *(operand.type for operand in call.operands)]
    if callee.variadic and (
        is_darwin(module.triple) or not all(_is_plain(t, layout) for t in types)
    ):
        raise Unchecked(MachineCode.CONVENTION, "...")
    signature = signature_of(called, module, layout)
    if max(signature.arguments_size, signature.result_size) > STUB_SIZE:
        raise Unchecked(MachineCode.TOO_LARGE)
    return signature


def _is_plain(type_: Type, layout: Layout) -> bool:
    """Only these are passed alike to and from variadic and other functions on all targets."""
    return type_ in (VOID, PointerType(), IntType(32), IntType(layout.pointer_bits()))


def as_called(callee: Function, call: Instruction) -> Function:
    """The declaration with the types and attributes of one call, which decide the ABI."""
    assert call.call
    parameters = []
    for index, operand in enumerate(call.operands):
        attributes = call.call.argument_attributes[index]
        if index < len(callee.parameters):
            attributes = {**callee.parameters[index].attributes, **attributes}
        parameters.append(Parameter(operand.type, "", attributes))
    return replace(
        callee,
        result=call.type,
        parameters=tuple(parameters),
        variadic=False,
        attributes={**callee.attributes, **call.call.attributes},
        result_attributes={**callee.result_attributes, **call.call.result_attributes},
    )


def _convention(attributes: Attributes) -> str:
    for name in attributes:
        if name in _CONVENTIONS:
            return name
        if name.endswith("cc") or name.startswith(_OTHER_CONVENTIONS):
            raise Unchecked(MachineCode.CONVENTION, name)
    return "ccc"


def _passing(attributes: Attributes, module: Module) -> tuple[str, ...]:
    for name in _UNKNOWN_PASSING:
        if name in attributes:
            raise Unchecked(MachineCode.CONVENTION, name)
    written = [name for name in ("signext", "zeroext", "inreg") if name in attributes]
    for name in attributes.keys() & {"sret", "byval"}:
        written.append(f"{name}({Tokens(attributes[name], module).type()})")
    if "byval" in attributes and "align" in attributes:
        written.append(f"align {attributes['align']}")
    return tuple(written)


def _passed(
    type_: Type, attributes: tuple[str, ...], offset: int, layout: Layout, packed: bool = False
) -> tuple[Passed, int]:
    word = IntType(layout.pointer_bits())
    narrow = isinstance(type_, IntType) and type_.bits < word.bits and not packed
    parts: list[Part] = []
    for path, part in _parts(type_, ()):
        stored = word if narrow else _stored(part)
        parts.append(Part(path, part, stored, offset))
        offset += round_up(layout.store_size(with_spare_lanes(stored)), SLOT)
        if offset > VALUE_SIZE or len(parts) > _MAX_PARTS:
            raise Unchecked(MachineCode.TOO_LARGE)
    return Passed(type_, attributes, tuple(parts), narrow), offset


def _parts(type_: Type, path: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], Type]]:
    if isinstance(type_, StructType):
        for index, field in enumerate(type_.fields):
            yield from _parts(field, (*path, index))
    elif isinstance(type_, ArrayType):
        if type_.count > _MAX_PARTS:
            raise Unchecked(MachineCode.TOO_LARGE)
        for index in range(type_.count):
            yield from _parts(type_.element, (*path, index))
    elif type_ != VOID:
        if isinstance(scalar(type_), OtherType):
            raise Unchecked(MachineCode.CONVENTION, str(scalar(type_)))
        yield path, type_


def with_spare_lanes(type_: Type) -> Type:
    """`<4 x float>` for `<3 x float>`: what fills its register."""
    if not isinstance(type_, VectorType) or type_.scalable:
        return type_
    return replace(type_, count=1 << (type_.count - 1).bit_length())


def _stored(type_: Type) -> Type:
    lane = scalar(type_)
    if not isinstance(lane, IntType):
        return type_
    bits = next((bits for bits in (8, 16, 32) if lane.bits <= bits), round_up(lane.bits, 64))
    return shaped_like(type_, IntType(bits))
