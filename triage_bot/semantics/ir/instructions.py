"""Reads instructions."""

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
from triage_bot.semantics.ir.signatures import upgraded
from triage_bot.semantics.ir.syntax import (
    Attributes,
    CallSite,
    Global,
    Instruction,
    Operand,
)
from triage_bot.semantics.ir.tokens import Tokens, unquoted
from triage_bot.semantics.ir.types import (
    I1,
    METADATA,
    VOID,
    PointerType,
    StructType,
    indexed,
    scalar,
    shaped_like,
)
from triage_bot.semantics.unchecked import Unchecked

TERMINATORS = frozenset({"ret", "br", "switch", "unreachable", "invoke", "resume"})
_TAIL_MARKERS = frozenset({"tail", "musttail", "notail"})
_ORDERINGS = frozenset({"unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"})
# fmt: off
# How many operands each has, all with their types
_LISTED_OPERANDS = {
    "fneg": 1, "freeze": 1, "select": 3, "extractelement": 2, "insertelement": 3,
    "shufflevector": 3, "extractvalue": 1, "insertvalue": 2, "store": 2, "cmpxchg": 3,
    "atomicrmw": 2,
}
_OPCODES = BINARY | CASTS | TERMINATORS | _TAIL_MARKERS | _LISTED_OPERANDS.keys() | {
    "icmp", "fcmp", "phi", "call", "alloca", "load", "getelementptr", "fence",
    "callbr", "indirectbr", "va_arg", "landingpad", "catchret", "cleanupret", "catchswitch",
}
# fmt: on
# Keywords before the result's type that are the function's, like every calling convention.
_RESULT_ATTRIBUTES = frozenset(
    {"zeroext", "signext", "noext", "inreg", "noalias", "nonnull", "noundef", "align", "range"}
    | {"nofpclass", "dereferenceable", "dereferenceable_or_null"}
)


def read_leading_attributes(tokens: Tokens) -> tuple[dict[str, str], dict[str, str]]:
    """Those of the function or call, and those of its result."""
    found = tokens.attributes(tokens.at_type)
    of_result = {key: found.pop(key) for key in list(found) if key in _RESULT_ATTRIBUTES}
    return found, of_result


def read_instruction(tokens: Tokens) -> Instruction:
    opcode = tokens.take()
    tail = opcode in ("tail", "musttail")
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
    if opcode == "invoke":
        call = _call(tokens, flags, tail=False)
        labels = tuple(_label(tokens) for word in ("to", "unwind") if tokens.accept(word))
        return replace(call, opcode=opcode, labels=labels)
    if opcode == "landingpad":
        return _landingpad(tokens)
    if opcode in TERMINATORS:
        return _terminator(tokens, opcode)
    if opcode == "call":
        return _call(tokens, flags, tail=tail)
    if opcode == "phi":
        return _phi(tokens, flags)
    if opcode == "fence":
        return Instruction(opcode, VOID, flags=flags | _ordering(tokens))
    if opcode not in ("load", "alloca", "getelementptr"):
        raise Unchecked(
            Semantic.UNSUPPORTED if opcode.isidentifier() else Semantic.UNREADABLE, opcode
        )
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
    if len(operands) != _LISTED_OPERANDS[opcode]:
        raise tokens.unreadable()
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
        type_ = indexed(type_, indices)
    elif opcode == "cmpxchg":
        type_ = StructType((operands[1].type, I1))
    elif opcode == "store":
        type_ = VOID
    flags |= _ordering(tokens)
    return Instruction(opcode, type_, operands, None, flags, operation, indices=tuple(indices))


def _ordering(tokens: Tokens) -> set[str]:
    flags = {f"syncscope({tokens.bracketed()})"} if tokens.accept("syncscope") else set()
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


def _landingpad(tokens: Tokens) -> Instruction:
    type_, flags = tokens.type(), set()
    start = tokens.position
    while tokens.peek() in ("cleanup", "catch", "filter"):
        flags.add(clause := tokens.take())
        if clause != "cleanup":
            read_typed(tokens)
    clauses = " ".join(tokens.tokens[start : tokens.position])
    return Instruction("landingpad", type_, flags=frozenset(flags), predicate=clauses)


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


def _call(tokens: Tokens, flags: frozenset[str], *, tail: bool) -> Instruction:
    attributes, result_attributes = read_leading_attributes(tokens)
    type_ = tokens.type()
    callee = _assembly(tokens) if tokens.peek() == "asm" else read_value(tokens, PointerType())
    arguments: list[Operand] = []
    argument_attributes: list[Attributes] = []
    metadata: list[str] = []
    tokens.expect("(")
    for _ in tokens.until(")"):
        if tokens.peek() == "...":  # a musttail call hands on its caller's
            raise Unchecked(Semantic.UNSUPPORTED, "...")
        argument_type = tokens.type()
        if argument_type == METADATA:
            metadata.append(_metadata_argument(tokens))
        else:
            argument_attributes.append(tokens.attributes(lambda: at_value(tokens)))
            arguments.append(read_value(tokens, argument_type))
    attributes |= tokens.attributes(lambda: tokens.peek() in _OPCODES or tokens.peek() == "to")
    bundles = []
    if tokens.accept("["):
        for _ in tokens.until("]"):
            tag = tokens.take().strip('"')
            tokens.expect("(")
            bundles.append((tag, tuple(read_typed(tokens) for _ in tokens.until(")"))))
    site = CallSite(
        callee,
        attributes,
        result_attributes,
        tuple(argument_attributes),
        tuple(bundles),
        tuple(metadata),
        tail,
    )
    # That of vp.icmp, vp.fcmp and the constrained comparisons: metadata !"oeq"
    predicate = metadata[0] if metadata and scalar(type_) == I1 else ""
    return upgraded(Instruction("call", type_, tuple(arguments), None, flags, predicate, call=site))


def _assembly(tokens: Tokens) -> Global:
    """Inline assembly stands as a callee that is named by its text: `asm "; def $0", "=v"`."""
    words = []
    while tokens.peek() != "(":
        words.append(tokens.take())
    return Global(PointerType(), " ".join(words).replace('" , "', '", "'))


def _metadata_argument(tokens: Tokens) -> str:
    """Empty for a value or a node in place, which only debug intrinsics take."""
    first = tokens.peek()
    if first.startswith("!") and tokens.peek(1) in (",", ")"):
        return unquoted(tokens.take()) if first.startswith('!"') else tokens.take()
    while tokens.peek() not in (",", ")"):
        if tokens.peek() in ("(", "{", "["):
            tokens.bracketed()
        else:
            tokens.take()
    return ""


def read_trailing(tokens: Tokens) -> dict[str, Any]:
    """The fields for what may follow any instruction: `, align 4, addrspace(5), !range !0`."""
    fields: dict[str, Any] = {}
    while tokens.accept(","):
        if tokens.accept("align"):
            fields["align"] = tokens.number()
        elif tokens.peek() == "addrspace":
            fields["type"] = PointerType(tokens.address_space())
        elif tokens.peek().startswith("!"):
            fields.setdefault("metadata", {}).update(read_attachments(tokens))
        else:
            raise tokens.unreadable()
    return fields


def read_attachments(tokens: Tokens) -> dict[str, str]:
    found = {}
    while tokens.peek().startswith("!"):
        kind, node = unquoted(tokens.take()), tokens.take()
        if not node.startswith("!"):
            raise tokens.unreadable()
        if node == "!":
            node = f"!{{{tokens.bracketed()}}}"
        elif tokens.peek() == "(" and not node[1:].isdecimal():
            node = f"{node}({tokens.bracketed()})"
        found[kind] = node
    return found
