"""Reads functions and their instructions."""

from dataclasses import replace
from typing import Any

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.ir.operands import (
    BINARY,
    CASTS,
    address_of,
    at_value,
    read_flags,
    read_typed,
    read_value,
)
from triage_bot.semantics.ir.syntax import (
    Attributes,
    CallSite,
    Constant,
    Fill,
    Function,
    Instruction,
    Operand,
    Parameter,
)
from triage_bot.semantics.ir.tokens import Tokens, unquoted
from triage_bot.semantics.ir.types import (
    I1,
    VOID,
    OtherType,
    PointerType,
    StructType,
    member,
    scalar,
    shaped_like,
)
from triage_bot.semantics.unchecked import Unchecked

TERMINATORS = frozenset({"ret", "br", "switch", "unreachable"})
_TAIL_MARKERS = frozenset({"tail", "musttail", "notail"})
_ORDERINGS = frozenset({"unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"})
# fmt: off
_LISTED_OPERANDS = frozenset({
    "fneg", "freeze", "select", "extractelement", "insertelement", "shufflevector", "extractvalue",
    "insertvalue", "store", "cmpxchg", "atomicrmw",
})
_OPCODES = BINARY | CASTS | TERMINATORS | _TAIL_MARKERS | _LISTED_OPERANDS | {
    "icmp", "fcmp", "phi", "call", "alloca", "load", "getelementptr", "fence", "invoke", "resume",
    "callbr", "indirectbr", "va_arg", "landingpad", "catchret", "cleanupret", "catchswitch",
}
# fmt: on
# Keywords before the result's type that are the function's, like every calling convention.
_RESULT_ATTRIBUTES = frozenset(
    {"zeroext", "signext", "noext", "inreg", "noalias", "nonnull", "noundef", "align", "range"}
    | {"nofpclass", "dereferenceable", "dereferenceable_or_null"}
)


def read_function(tokens: Tokens) -> Function:
    """From `define` or `declare` on."""
    defined = tokens.take() == "define"
    _attachments(tokens)
    attributes, result_attributes = _leading_attributes(tokens)
    result, name = tokens.type(), unquoted(tokens.take())
    parameters, variadic, unnamed = [], False, 0
    tokens.expect("(")
    for _ in tokens.until(")"):
        if tokens.accept("..."):
            variadic = True
            continue
        type_, own = tokens.type(), tokens.attributes(lambda: False)
        local = unquoted(tokens.take()) if tokens.peek().startswith("%") else str(unnamed)
        unnamed = int(local) + 1 if local.isdecimal() else unnamed
        parameters.append(Parameter(type_, local, own))
    attributes |= tokens.attributes(lambda: tokens.peek() in ("personality", "prefix", "prologue"))
    if tokens.accept("personality"):
        read_typed(tokens)
    _attachments(tokens)
    blocks = _blocks(tokens, unnamed) if defined else {}
    return Function(
        name,
        result,
        tuple(parameters),
        variadic,
        attributes,
        result_attributes,
        tokens.text,
        blocks,
    )


def _leading_attributes(tokens: Tokens) -> tuple[dict[str, str], dict[str, str]]:
    """Those of the function or call, and those of its result."""
    found = tokens.attributes(tokens.at_type)
    of_result = {key: found.pop(key) for key in list(found) if key in _RESULT_ATTRIBUTES}
    return found, of_result


def _blocks(tokens: Tokens, unnamed: int) -> dict[str, tuple[Instruction, ...]]:
    """`unnamed` is the number that the next value or block without a name gets."""
    blocks = {}
    tokens.expect("{")
    while not tokens.accept("}"):
        label = tokens.take()[:-1].strip('"') if tokens.peek().endswith(":") else str(unnamed)
        unnamed = int(label) + 1 if label.isdecimal() else unnamed
        block: list[Instruction] = []
        while not block or block[-1].opcode not in TERMINATORS:
            if tokens.peek().startswith("#dbg_"):
                tokens.take()
                tokens.bracketed()
                continue
            name = None
            if tokens.peek(1) == "=":
                name = unquoted(tokens.take())
                tokens.take()
            instruction = _instruction(tokens)
            if instruction.type != VOID:
                name = str(unnamed) if name is None else name
                unnamed = int(name) + 1 if name.isdecimal() else unnamed
            block.append(replace(instruction, name=name, **_trailing(tokens)))
        if label in blocks:
            raise Unchecked(Semantic.UNREADABLE, label)
        blocks[label] = tuple(block)
    if not blocks:
        raise tokens.unreadable()
    return blocks


def _instruction(tokens: Tokens) -> Instruction:
    opcode = tokens.take()
    if opcode in _TAIL_MARKERS:
        opcode = tokens.take()
    flags = read_flags(tokens)
    if opcode in BINARY or opcode in ("icmp", "fcmp"):
        predicate = "" if opcode in BINARY else tokens.take()
        left = read_typed(tokens)
        tokens.expect(",")
        pair = (left, read_value(tokens, left.type))
        type_ = shaped_like(left.type, I1) if predicate else left.type
        return Instruction(opcode, type_, pair, flags=flags, predicate=predicate)
    if opcode in CASTS:
        operand = read_typed(tokens)
        tokens.expect("to")
        return Instruction(opcode, tokens.type(), (operand,), flags=flags)
    if opcode in _LISTED_OPERANDS:
        return _with_listed_operands(tokens, opcode, flags)
    if opcode in TERMINATORS:
        return _terminator(tokens, opcode)
    if opcode == "call":
        return _call(tokens, flags)
    if opcode == "phi":
        return _phi(tokens, flags)
    if opcode == "fence":
        return Instruction(opcode, VOID, flags=flags | _ordering(tokens))
    if opcode not in ("load", "alloca", "getelementptr"):
        raise Unchecked(Semantic.UNSUPPORTED if opcode.isalpha() else Semantic.UNREADABLE, opcode)
    if tokens.peek() in ("inalloca", "swifterror"):
        raise Unchecked(Semantic.UNSUPPORTED, tokens.peek())
    type_, operands = tokens.type(), _more_operands(tokens)
    if opcode == "getelementptr":
        return address_of(type_, operands, flags)
    if opcode == "load":
        return Instruction(opcode, type_, tuple(operands), flags=flags | _ordering(tokens))
    return Instruction(opcode, PointerType(), tuple(operands), element=type_)


def _more_operands(tokens: Tokens) -> list[Operand]:
    operands = []
    while tokens.accept(","):
        if not tokens.at_type():
            tokens.position -= 1
            break
        operands.append(read_typed(tokens))
    return operands


def _with_listed_operands(tokens: Tokens, opcode: str, flags: frozenset[str]) -> Instruction:
    operation = tokens.take() if opcode == "atomicrmw" else ""
    operands = (read_typed(tokens), *_more_operands(tokens))
    indices = []
    while tokens.peek() == "," and tokens.peek(1).isdecimal():
        tokens.take()
        indices.append(tokens.number())
    type_ = operands[0].type
    if opcode in ("select", "atomicrmw"):
        type_ = operands[1].type
    elif opcode == "extractelement":
        type_ = scalar(type_)
    elif opcode == "shufflevector":
        type_ = shaped_like(operands[2].type, scalar(type_))
    elif opcode == "extractvalue":
        for index in indices:
            type_ = member(type_, index)
    elif opcode == "cmpxchg":
        type_ = StructType((operands[1].type, I1))
    elif opcode == "store":
        type_ = VOID
    flags |= _ordering(tokens)
    return Instruction(opcode, type_, operands, None, flags, operation, indices=tuple(indices))


def _ordering(tokens: Tokens) -> set[str]:
    if tokens.accept("syncscope"):
        tokens.bracketed()
    flags = set()
    while tokens.peek() in _ORDERINGS:
        flags |= {"atomic", tokens.take()}
    return flags


def _label(tokens: Tokens) -> str:
    tokens.accept(",")
    tokens.expect("label")
    return unquoted(tokens.take())


def _terminator(tokens: Tokens, opcode: str) -> Instruction:
    if opcode == "unreachable" or (opcode == "ret" and tokens.accept("void")):
        return Instruction(opcode, VOID)
    if tokens.peek() == "label":
        return Instruction(opcode, VOID, labels=(_label(tokens),))
    operands, labels = [read_typed(tokens)], []
    if opcode == "br":
        labels = [_label(tokens), _label(tokens)]
    elif opcode == "switch":
        labels = [_label(tokens)]
        tokens.expect("[")
        while not tokens.accept("]"):
            operands.append(read_typed(tokens))
            labels.append(_label(tokens))
    return Instruction(opcode, VOID, tuple(operands), labels=tuple(labels))


def _phi(tokens: Tokens, flags: frozenset[str]) -> Instruction:
    type_ = tokens.type()
    operands, labels = [], []
    while tokens.accept("["):
        operands.append(read_value(tokens, type_))
        tokens.expect(",")
        labels.append(unquoted(tokens.take()))
        tokens.expect("]")
        if tokens.peek(1) == "[":
            tokens.expect(",")
    return Instruction("phi", type_, tuple(operands), flags=flags, labels=tuple(labels))


def _call(tokens: Tokens, flags: frozenset[str]) -> Instruction:
    attributes, result_attributes = _leading_attributes(tokens)
    type_ = tokens.type()
    callee = read_value(tokens, PointerType())
    arguments: list[Operand] = []
    argument_attributes: list[Attributes] = []
    word = ""  # metadata !"eq"
    tokens.expect("(")
    for _ in tokens.until(")"):
        argument_type = tokens.type()
        if argument_type == OtherType("metadata"):
            word = unquoted(tokens.peek()) if tokens.peek().startswith('!"') else word
            _skip_metadata_argument(tokens)
            argument_attributes.append({})
            arguments.append(Constant(I1, Fill.ZERO))
        else:
            argument_attributes.append(tokens.attributes(lambda: at_value(tokens)))
            arguments.append(read_value(tokens, argument_type))
    attributes |= tokens.attributes(lambda: tokens.peek() in _OPCODES)
    bundles = []
    if tokens.accept("["):
        for _ in tokens.until("]"):
            tag = tokens.take().strip('"')
            tokens.expect("(")
            bundles.append((tag, tuple(read_typed(tokens) for _ in tokens.until(")"))))
    site = CallSite(
        callee, attributes, result_attributes, tuple(argument_attributes), tuple(bundles)
    )
    return Instruction("call", type_, tuple(arguments), flags=flags, predicate=word, call=site)


def _skip_metadata_argument(tokens: Tokens) -> None:
    while tokens.peek() not in (",", ")"):
        if tokens.peek() in ("(", "{", "["):
            tokens.bracketed()
        else:
            tokens.take()


def _trailing(tokens: Tokens) -> dict[str, Any]:
    """The fields for what may follow any instruction: `, align 4, addrspace(5), !range !0`."""
    fields: dict[str, Any] = {}
    while tokens.accept(","):
        if tokens.accept("align"):
            fields["align"] = tokens.number()
        elif tokens.peek() == "addrspace":
            fields["type"] = PointerType(tokens.address_space())
        elif tokens.peek().startswith("!"):
            fields.setdefault("metadata", {}).update(_attachments(tokens))
        else:
            raise tokens.unreadable()
    return fields


def _attachments(tokens: Tokens) -> dict[str, str]:
    found = {}
    while tokens.peek().startswith("!"):
        kind, node = unquoted(tokens.take()), tokens.take()
        found[kind] = (
            f"!{{{tokens.bracketed()}}}"
            if tokens.peek() in ("{", "(") and not node[1:].isdecimal()
            else node
        )
    return found
