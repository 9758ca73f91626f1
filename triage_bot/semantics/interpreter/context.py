"""What an instruction is compiled with, and the wrappers that most instructions share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import TYPE_CHECKING

from triage_bot.semantics.interpreter.state import State
from triage_bot.semantics.interpreter.values import (
    NULL,
    UNDEF,
    UNKNOWN,
    Operation,
    Pointer,
    Signed,
    Value,
)
from triage_bot.semantics.interpreter.world import World
from triage_bot.semantics.ir.layout import Layout
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Attributes, Fill, Instruction
from triage_bot.semantics.ir.types import (
    ArrayType,
    PointerType,
    StructType,
    Type,
    VectorType,
    scalar,
)

if TYPE_CHECKING:
    from triage_bot.semantics.interpreter.memory import Memory

# Opcodes and predicates, without flags. The first can give any result if an operand is undef.
_KEEP_UNDEF = frozenset({"add", "sub", "xor", "trunc", "eq", "ne"})
_ORDERS = {sign + order for sign in "su" for order in ("lt", "le", "gt", "ge")}
_NEVER_POISON = _KEEP_UNDEF | _ORDERS | {"mul", "and", "or", "zext", "sext"}
_SIGN_TESTS = {(predicate, 0) for predicate in ("eq", "ne", *_ORDERS)}


@dataclass(frozen=True)
class Context:
    module: Module
    layout: Layout
    world: World
    state: State
    memory: "Memory"
    attributes: Attributes  # of the function
    body_of: Callable[[str], Operation | None]  # a callee that is run, not recorded


# Makes the function that computes an instruction's result from the values of its operands.
Builder = Callable[[Context, Instruction], Operation]


def operand_types(instruction: Instruction) -> list[Type]:
    return [operand.type for operand in instruction.operands]


def strict(
    state: State, operation: Operation, types: Sequence[Type], of: Instruction | None = None
) -> Operation:
    """One lane of an operation that gives poison for poison. It is called with plain values.

    Knowing the instruction lets some results of open values stay exact.
    """
    types = [scalar(type_) for type_ in types]
    first, last = (Pointer if isinstance(types[i], PointerType) else int for i in (0, -1))
    kind = (of.predicate or of.opcode) if of and not of.flags else ""
    harmless = kind in _NEVER_POISON

    def general(*values: Value) -> Value:
        plain = True
        for value in values:
            if value is None:
                return None
            plain = plain and (value.__class__ is int or value.__class__ is Pointer)
        if plain:
            return operation(*values)
        if kind in _KEEP_UNDEF and UNDEF in values and UNKNOWN not in values:
            return UNDEF
        if values[0].__class__ is Signed and (kind, *values[1:]) in _SIGN_TESTS:
            return operation(values[0].example, 0)
        settled = [
            state.settle(*pair, harmless=harmless) for pair in zip(values, types, strict=False)
        ]
        return UNKNOWN if UNKNOWN in settled else operation(*settled)

    if len(types) == 1:
        return lambda a: operation(a) if a.__class__ is first else general(a)
    if len(types) == 2:
        return lambda a, b: (
            operation(a, b) if a.__class__ is first and b.__class__ is last else general(a, b)
        )
    return general


def each_lane(lane: Operation, types: Sequence[Type]) -> Operation:
    """Applies `lane` across vectors. A scalar among them goes to every lane."""
    vectors = [isinstance(type_, VectorType) for type_ in types]
    if not any(vectors):
        return lane
    if all(vectors):
        return lambda *values: tuple(map(lane, *values))
    return lambda *values: tuple(
        map(lane, *(v if vector else repeat(v) for v, vector in zip(values, vectors, strict=True)))
    )


def lanewise(context: Context, instruction: Instruction, operation: Operation) -> Operation:
    types = operand_types(instruction)
    return each_lane(strict(context.state, operation, types, instruction), types)


def each_leaf(layout: Layout, type_: Type, make: Callable[[Type], Operation]) -> Operation:
    """Applies what `make` gives for a scalar type to every scalar of a value."""
    if isinstance(type_, VectorType):
        return each_lane(make(type_.element), [type_])
    members = layout.members(type_)
    if not layout.is_aggregate(type_):
        return make(type_)
    made = {member: each_leaf(layout, member, make) for member in set(members)}
    parts = [made[member] for member in members]
    return lambda value: tuple(part(v) for part, v in zip(parts, value, strict=True))


def filled(layout: Layout, type_: Type, fill: Fill) -> Value:
    if isinstance(type_, StructType):
        return tuple(filled(layout, field, fill) for field in type_.fields)
    if isinstance(type_, VectorType | ArrayType):
        return (filled(layout, type_.element, fill),) * len(layout.members(type_))
    if fill is Fill.ZERO:
        return NULL if isinstance(type_, PointerType) else 0
    return UNDEF if fill is Fill.UNDEF else None
