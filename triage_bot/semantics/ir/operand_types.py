"""Whether an instruction's operands fit it. Part of the verifier."""

from triage_bot.findings.semantics import Semantic
from triage_bot.floats.formats import PREDICATES
from triage_bot.semantics.ir.signatures import (
    INSTRUCTIONS,
    called_intrinsic,
    fits,
    operation_named,
    signatures_of,
)
from triage_bot.semantics.ir.syntax import Aggregate, Constant, Fill, Instruction, Operand
from triage_bot.semantics.ir.types import (
    I32,
    VOID,
    ArrayType,
    ByteType,
    FloatType,
    IntType,
    OtherType,
    PointerType,
    StructType,
    Type,
    VectorType,
    indexed,
    member,
    scalar,
    shaped_like,
)
from triage_bot.semantics.unchecked import Unchecked

_PREDICATES = {
    "icmp": ("eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"),
    "fcmp": PREDICATES,
}


def operands_fit(instruction: Instruction) -> bool:
    """True for the call of a function, or of an intrinsic that we do not know."""
    name, operands = called_intrinsic(instruction), instruction.operands
    operation = operation_named(name) if name else instruction.opcode
    signatures = signatures_of(name) if name else INSTRUCTIONS.get(operation, ())
    types = tuple(operand.type for operand in operands)
    if not signatures:
        return bool(name) or _rest_fits(operation, instruction)
    for type_ in map(scalar, (instruction.type, *types)):
        if isinstance(type_, OtherType) and type_ != VOID:
            raise Unchecked(Semantic.UNSUPPORTED, type_.name)
    signature = next((each for each in signatures if fits(each, instruction.type, types)), None)
    if signature is None:
        return False
    if name.startswith("vp.") and not any(isinstance(type_, VectorType) for type_ in types):
        return False
    words = zip(signature.partition("=")[2].split(), operands, strict=True)
    constants = all(_number(operand) is not None for word, operand in words if word == "imm")
    return constants and _rest_fits(operation, instruction)


def _rest_fits(operation: str, instruction: Instruction) -> bool:
    """What a signature cannot say."""
    new, operands = instruction.type, instruction.operands
    old = operands[0].type if operands else VOID
    match operation.rstrip("2345678"):
        case "icmp" | "fcmp":
            return instruction.predicate in _PREDICATES[operation]
        case "trunc" | "fptrunc":
            return _bits(scalar(new)) < _bits(scalar(old))
        case "zext" | "sext" | "fpext":
            return _bits(scalar(new)) > _bits(scalar(old))
        case "bitcast":
            return _bitcast_fits(old, new)
        case "getelementptr":
            return _address_fits(instruction)
        case "shufflevector":
            mask = operands[2]
            lanes = _each_lane(mask)
            return (
                mask.type == shaped_like(new, I32)
                and _scalable(new) == _scalable(old)
                and all(isinstance(lane, Constant) for lane in lanes)
                and all((_number(lane) or 0) < 2 * _lanes(old) for lane in lanes)
            )
        case "extractvalue":
            return bool(instruction.indices)
        case "insertvalue":
            return (
                bool(instruction.indices) and indexed(old, instruction.indices) == operands[1].type
            )
        case "switch":
            cases = {_number(case) if case.type == old else None for case in operands[1:]}
            return type(old) is IntType and None not in cases and len(cases) == len(operands) - 1
        case "cmpxchg":
            return isinstance(operands[1].type, IntType | PointerType)
        case "atomicrmw":
            kind = FloatType if instruction.predicate[0] == "f" else IntType
            return instruction.predicate == "xchg" or isinstance(scalar(new), kind)
        case "llvm.bswap":
            return not _bits(scalar(new)) % 16
        case "llvm.scmp" | "llvm.ucmp":
            return _bits(scalar(new)) > 1
        case "llvm.get.active.lane.mask":
            return isinstance(new, VectorType) and old == operands[1].type
        case "llvm.vector.interleave":
            return _is_multiple(new, old, len(operands))
        case "llvm.vector.deinterleave":
            return _is_multiple(old, member(new, 0), int(operation[-1]))
        case "llvm.vector.partial.reduce.add" | "llvm.vector.partial.reduce.fadd":
            return new == old and not _lanes(operands[1].type) % _lanes(old)
    return True


def _number(operand: Operand) -> int | None:
    if not isinstance(operand, Constant) or operand.value in (Fill.UNDEF, Fill.POISON):
        return None
    return operand.value if isinstance(operand.value, int) else 0


def _each_lane(operand: Operand) -> tuple[Operand, ...]:
    return operand.elements if isinstance(operand, Aggregate) else (operand,)


def _lanes(type_: Type) -> int:
    return type_.count if isinstance(type_, VectorType) else 1


def _scalable(type_: Type) -> bool:
    return isinstance(type_, VectorType) and type_.scalable


def _is_multiple(whole: Type, part: Type, factor: int) -> bool:
    return (_lanes(whole), _scalable(whole)) == (factor * _lanes(part), _scalable(part))


def _bits(type_: Type) -> int:
    """0 for pointers and aggregates."""
    element = scalar(type_)
    return element.bits * _lanes(type_) if isinstance(element, IntType | FloatType) else 0


def _bitcast_fits(old: Type, new: Type) -> bool:
    kinds = {type(scalar(old)), type(scalar(new))}
    if kinds == {PointerType, ByteType}:
        return True  # only the data layout can tell their sizes
    if kinds == {PointerType}:
        return scalar(old) == scalar(new) and _is_multiple(old, new, 1)
    same_size = _bits(old) == _bits(new) > 0 and _scalable(old) == _scalable(new)
    return same_size or OtherType in kinds


def _address_fits(address: Instruction) -> bool:
    base, *indices = address.operands
    shape, type_ = shaped_like(address.type, I32), address.element
    if not isinstance(scalar(base.type), PointerType) or not all(
        type(scalar(index.type)) is IntType and shaped_like(index.type, I32) in (I32, shape)
        for index in indices
    ):
        return False
    for index in indices[1:]:
        if isinstance(type_, StructType):
            lanes = set(map(_number, _each_lane(index)))
            field = lanes.pop()
            if lanes or field is None or field >= len(type_.fields):
                return False
            type_ = type_.fields[field]
        elif isinstance(type_, ArrayType | VectorType):
            type_ = type_.element
        else:
            return False
    return True
