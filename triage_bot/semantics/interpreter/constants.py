"""The values of constants, and the operation of each instruction."""

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter import accesses, floating, integers, pointers, vectors
from triage_bot.semantics.interpreter.attributes import check_metadata, guard
from triage_bot.semantics.interpreter.calls import build_call
from triage_bot.semantics.interpreter.context import Builder, Context, filled
from triage_bot.semantics.interpreter.values import Operation, Pointer, Value
from triage_bot.semantics.ir.syntax import Aggregate, Constant, Fill, Global, Instruction, Operand
from triage_bot.semantics.ir.types import (
    ArrayType,
    OtherType,
    StructType,
    Type,
    VectorType,
)
from triage_bot.semantics.unchecked import Unchecked

MAX_SCALARS = 1024  # in one value; an initializer may have more

_BUILDERS: dict[str, Builder] = {
    **integers.INSTRUCTIONS,
    **floating.INSTRUCTIONS,
    **pointers.INSTRUCTIONS,
    **vectors.INSTRUCTIONS,
    **accesses.INSTRUCTIONS,
    "call": build_call,
    "invoke": build_call,
    "landingpad": lambda context, pad: lambda: filled(context.layout, pad.type, Fill.ZERO),
}


def operation_of(context: Context, instruction: Instruction) -> Operation:
    check_metadata(instruction)
    operation = _BUILDERS[instruction.opcode](context, instruction)
    if instruction.opcode == "load" and (
        after := guard(context, instruction.type, {}, instruction)
    ):
        return lambda pointer: after(operation(pointer))
    return operation


def weight(context: Context, type_: Type, limit: int = MAX_SCALARS) -> int:
    """About how many 64-bit scalars a value has. Refuses a type that we have no values of."""
    if isinstance(type_, OtherType):
        raise Unchecked(Semantic.UNSUPPORTED, type_.name)
    if isinstance(type_, VectorType):
        context.world.scalable |= type_.scalable
        count = context.layout.lanes(type_) * weight(context, type_.element, limit)
    elif isinstance(type_, ArrayType):
        count = type_.count * weight(context, type_.element, limit)
    elif isinstance(type_, StructType):
        count = sum(weight(context, field, limit) for field in type_.fields)
    else:
        count = context.layout.bits(type_) // 128 + 1
    if count > limit:
        raise Unchecked(Semantic.TOO_LARGE)
    return max(count, 1)


def value_of(context: Context, operand: Operand) -> Value:
    if isinstance(operand, Constant):
        if isinstance(operand.value, Fill):
            return filled(context.layout, operand.type, operand.value)
        return operand.value
    if isinstance(operand, Global):
        block = context.world.global_block(context.module, operand.name)
        return Pointer(block.start, block)
    if isinstance(operand, Aggregate):
        values = tuple(value_of(context, element) for element in operand.elements)
        return values * context.layout.lanes(operand.type) if len(values) == 1 else values
    assert isinstance(operand, Instruction)
    for part in (operand, *operand.operands):
        weight(context, part.type)
    made = len(context.state.made)
    value = operation_of(context, operand)(*(value_of(context, o) for o in operand.operands))
    if len(context.state.made) > made or (value is None and not context.state.all_options):
        raise Unchecked(Semantic.SOURCE_MAY_CHOOSE)
    return value
