"""Checks that what the reader produced is valid IR. Past this, an exception is our own bug.

Check lines can say anything, and so can the output of a broken compiler.
"""

from collections.abc import Mapping

import regex

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.ir.operand_types import operands_fit
from triage_bot.semantics.ir.operands import FAST_MATH
from triage_bot.semantics.ir.signatures import called_intrinsic
from triage_bot.semantics.ir.syntax import (
    Aggregate,
    Attributes,
    Function,
    Global,
    Instruction,
    Local,
    Operand,
    parts_of,
    walk,
)
from triage_bot.semantics.ir.types import (
    VOID,
    ArrayType,
    FloatType,
    IntType,
    OtherType,
    PointerType,
    StructType,
    Type,
    VectorType,
    member,
    scalar,
)
from triage_bot.semantics.unchecked import Unchecked

# fmt: off
_WITH_RESULT = ("phi", "landingpad", "bitcast")
# The flags that only some instructions may have
_FLAGS = {
    "nuw": "add sub mul shl trunc getelementptr", "nsw": "add sub mul shl trunc",
    "exact": "udiv sdiv lshr ashr", "disjoint": "or", "nneg": "zext uitofp", "samesign": "icmp",
    "nusw": "getelementptr", "weak": "cmpxchg",
    **dict.fromkeys(FAST_MATH, "fneg fadd fsub fmul fdiv frem fcmp fptrunc fpext uitofp sitofp "
                    "phi select call"),
}
_OF_POINTERS = frozenset({
    "nonnull", "align", "dereferenceable", "dereferenceable_or_null", "byval", "byref", "sret",
    "noalias", "initializes", "writable", "dead_on_return", "dead_on_unwind", "captures",
    "nocapture", "readonly", "readnone", "writeonly",
})
# fmt: on
_MAX_EDGE_VISITS = 500_000
_NUMBER = "[0-9]{1,20}"
_CLASS = "[qs]?nan|[np]?(inf|norm|sub|zero)|all|[0-9]{1,4}"
# The arguments of the attributes that are interpreted, as the reader gives them
_ARGUMENTS = {
    name: regex.compile(pattern)
    for name, pattern in {
        "align": "[1-9][0-9]{0,10}",
        "dereferenceable": _NUMBER,
        "dereferenceable_or_null": _NUMBER,
        "dead_on_return": f"({_NUMBER})?",
        "range": "i[0-9]+ -?[0-9]{1,1300} , -?[0-9]{1,1300}",  # i8 0 , -1
        "nofpclass": f"({_CLASS})( ({_CLASS}))*",  # nan pinf
        "vscale_range": "[1-9][0-9]{0,3}( , [0-9]{1,10})?",  # 1 , 16
        "initializes": rf"(\( -?{_NUMBER} , -?{_NUMBER} \)( , |$))+",  # ( 0 , 4 ) , ( 8 , 12 )
    }.items()
}


def verify(function: Function) -> Function:
    """Gives it back, or raises Unchecked."""
    _attributes(function.attributes)
    _attributes(function.result_attributes, function.result)
    for parameter in function.parameters:
        _require(parameter.type != VOID, "%" + parameter.name)
        _attributes(parameter.attributes, parameter.type)
    for instruction in function.instructions:
        _instruction(instruction)
        for operand in parts_of(instruction):
            if not isinstance(operand, Local):
                verify_constant(operand)
        if instruction.opcode == "ret":
            types = [operand.type for operand in instruction.operands]
            _require((types or [VOID]) == [function.result] and VOID not in types, "ret")
    if function.blocks:
        _control_flow(function)
    return function


def verify_constant(constant: Operand) -> None:
    for part in walk(constant):
        if isinstance(part, Instruction):
            _instruction(part)
        elif isinstance(part, Aggregate):
            _require(_elements_fit(part), str(part.type))
        elif isinstance(part, Global):
            _require(isinstance(part.type, PointerType), "@" + part.name)
        elif isinstance(part, Local):
            raise Unchecked(Semantic.INVALID, "%" + part.name)


def _require(holds: object, what: str) -> None:
    if not holds:
        raise Unchecked(Semantic.INVALID, what)


def _elements_fit(aggregate: Aggregate) -> bool:
    type_, types = aggregate.type, tuple(element.type for element in aggregate.elements)
    if isinstance(type_, StructType):
        return types == type_.fields
    return (
        isinstance(type_, VectorType)
        or (isinstance(type_, ArrayType) and len(types) == type_.count)
    ) and all(each == member(type_, 0) for each in types)


def _attributes(attributes: Attributes, type_: Type | None = None) -> None:
    """`type_` is that of the value that they speak of."""
    for name, argument in attributes.items():
        _require(name not in _ARGUMENTS or _ARGUMENTS[name].fullmatch(argument), name)
        if type_:
            _require(_suits(name, type_), name)
            _require(name != "range" or argument.split()[0] == str(scalar(type_)), name)


def _suits(name: str, type_: Type) -> bool:
    """Whether an attribute or metadata of this name may speak of such a value."""
    if name.startswith("dereferenceable") or name in ("byval", "byref", "sret"):
        return isinstance(type_, PointerType)
    if name == "nofpclass" and isinstance(type_, ArrayType | StructType):
        return True
    kinds = {"range": IntType, "nofpclass": FloatType | OtherType}
    return isinstance(
        scalar(type_), PointerType if name in _OF_POINTERS else kinds.get(name, object)
    )


def _instruction(instruction: Instruction) -> None:
    opcode, type_, operands = instruction.opcode, instruction.type, instruction.operands
    _require(all(operand.type != VOID for operand in operands), opcode)
    _require(type_ != VOID or (instruction.name is None and opcode not in _WITH_RESULT), opcode)
    _require(not instruction.align & instruction.align - 1, "align")
    for flag in instruction.flags & _FLAGS.keys():
        _require(opcode in _FLAGS[flag].split(), f"{opcode} {flag}")
    for kind in instruction.metadata.keys() - {"noalias", "captures"}:
        _require(_suits(kind, type_), "!" + kind)
    if site := instruction.call:
        _require(opcode == "call" or len(instruction.labels) == 2, opcode)
        _attributes(site.attributes)
        _attributes(site.result_attributes, type_)
        for operand, attributes in zip(operands, site.argument_attributes, strict=True):
            _attributes(attributes, operand.type)
    if not operands_fit(instruction):
        name = called_intrinsic(instruction)
        raise Unchecked(Semantic.INVALID, "llvm." + name if name else opcode)


def _control_flow(function: Function) -> None:
    """Each phi knows its block's predecessors, and each definition dominates its uses."""
    blocks = function.blocks
    predecessors: dict[str, set[str]] = {label: set() for label in blocks}
    # Each value's type, its block and its place there
    defined = {p.name: (p.type, next(iter(blocks)), -1) for p in function.parameters}
    _require(len(defined) == len(function.parameters), "@" + function.name)
    for label, block in blocks.items():
        for successor in block[-1].labels:
            _require(successor in blocks and successor != next(iter(blocks)), "%" + successor)
            predecessors[successor].add(label)
        for place, instruction in enumerate(block):
            if instruction.name is not None:
                _require(instruction.name not in defined, "%" + instruction.name)
                defined[instruction.name] = instruction.type, label, place
    bit = {label: 1 << number for number, label in enumerate(blocks)}
    dominators = _dominators(function, predecessors, bit)

    def use(operand: Operand, label: str, place: int) -> None:
        if isinstance(operand, Local):
            type_, home, at = defined.get(operand.name, (None, "", 0))
            _require(type_ == operand.type, "%" + operand.name)
            if label in dominators:
                available = at < place if home == label else dominators[label] & bit[home]
                _require(available, "%" + operand.name)

    for label, block in blocks.items():
        for place, instruction in enumerate(block):
            if instruction.opcode != "phi":
                for part in parts_of(instruction):
                    use(part, label, place)
                continue
            pairs = set(zip(instruction.labels, instruction.operands, strict=True))
            first = block[place - 1].opcode == "phi" if place else label != next(iter(blocks))
            _require(first and sorted(s for s, _ in pairs) == sorted(predecessors[label]), "phi")
            for source, operand in pairs:
                use(operand, source, len(blocks[source]))


def _dominators(
    function: Function, predecessors: Mapping[str, set[str]], bit: Mapping[str, int]
) -> dict[str, int]:
    """For each reachable block, the bits of those that dominate it."""
    entry = next(iter(function.blocks))
    order, dominators = [entry], {entry: bit[entry]}
    for label in order:  # grows
        for successor in function.blocks[label][-1].labels:
            if successor not in dominators:
                order.append(successor)
                dominators[successor] = dominators[label] | bit[successor]
    edges = sum(map(len, predecessors.values()))
    for _ in range(_MAX_EDGE_VISITS // (edges + 1)):
        changed = False
        for label in order[1:]:
            before = dominators[label]
            for predecessor in predecessors[label]:
                dominators[label] &= dominators.get(predecessor, -1) | bit[label]
            changed |= dominators[label] != before
        if not changed:
            return dominators
    raise Unchecked(Semantic.TOO_LARGE)
