"""Reads values: names, constants and constant expressions."""

from triage_bot.findings.semantics import Semantic
from triage_bot.floats.literals import read_float
from triage_bot.semantics.ir.syntax import (
    Aggregate,
    Constant,
    Fill,
    Global,
    Instruction,
    Local,
    Operand,
)
from triage_bot.semantics.ir.tokens import Tokens, string_bytes, unquoted
from triage_bot.semantics.ir.types import (
    I1,
    I8,
    FloatType,
    IntType,
    OtherType,
    Type,
    VectorType,
    scalar,
    shaped_like,
)
from triage_bot.semantics.unchecked import Unchecked

FAST_MATH = frozenset({"nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"})
# fmt: off
BINARY = frozenset({
    "add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor",
    "fadd", "fsub", "fmul", "fdiv", "frem",
})
CASTS = frozenset({
    "trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp",
    "ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "addrspacecast",
})
_FLAGS = FAST_MATH | {
    "fast", "nuw", "nsw", "exact", "disjoint", "nneg", "samesign", "inbounds", "nusw", "volatile",
    "atomic", "weak",
}
_WORDS: dict[str, int | Fill] = {
    "true": 1, "false": 0, "null": Fill.ZERO, "none": Fill.ZERO,
    **{fill.value: fill for fill in Fill},
}
# fmt: on
_ON_VECTORS = frozenset(
    {"insertelement", "shufflevector"}
)  # how scalable splats used to be written
_EXPRESSIONS = BINARY | CASTS | _ON_VECTORS | {"getelementptr"}
_CLOSERS = {"<": ">", "[": "]", "{": "}"}


def read_flags(tokens: Tokens) -> frozenset[str]:
    flags = set()
    while tokens.peek() in _FLAGS:
        flags.add(tokens.take())
    if "fast" in flags:
        flags = flags - {"fast"} | FAST_MATH
    if "inbounds" in flags:
        flags.add("nusw")
    return frozenset(flags)


def at_value(tokens: Tokens) -> bool:
    """Whether the next word starts a value, and so is no attribute."""
    token = tokens.peek()
    return (
        token in _WORDS
        or token in _EXPRESSIONS
        or token in ("splat", "blockaddress", "dso_local_equivalent", "no_cfi", "ptrauth", "asm")
        or token.startswith(('c"', "u0x", "s0x", "f0x"))
    )


def read_typed(tokens: Tokens) -> Operand:
    return read_value(tokens, tokens.type())


def read_value(tokens: Tokens, type_: Type) -> Operand:
    token = tokens.take()
    if token[0] == "%":
        return Local(type_, unquoted(token))
    if token[0] == "@":
        return Global(type_, unquoted(token))
    if token in _WORDS:
        if token in ("true", "false") and type_ != I1:
            raise Unchecked(Semantic.UNREADABLE, token)
        return Constant(type_, _WORDS[token])
    if token in _CLOSERS:
        packed = token == "<" and tokens.accept("{")
        elements = tuple(
            read_typed(tokens) for _ in tokens.until("}" if packed else _CLOSERS[token])
        )
        if packed:
            tokens.expect(">")
        if isinstance(type_, VectorType) and (type_.scalable or len(elements) != type_.count):
            raise Unchecked(Semantic.UNREADABLE, str(type_))
        return Aggregate(type_, elements)
    if token == "splat":
        tokens.expect("(")
        element = read_typed(tokens)
        tokens.expect(")")
        if not isinstance(type_, VectorType):
            raise Unchecked(Semantic.UNREADABLE, token)
        return Aggregate(type_, (element,))
    if token.startswith('c"'):
        return Aggregate(type_, tuple(Constant(I8, byte) for byte in string_bytes(token)))
    if token in _EXPRESSIONS:
        return _expression(tokens, token)
    if isinstance(type_, OtherType):
        raise Unchecked(Semantic.UNSUPPORTED, type_.name)
    if token[0].isalpha() and token[1:3] != "0x":
        raise Unchecked(Semantic.UNSUPPORTED, token)
    try:
        return Constant(type_, _number(token, type_))
    except ValueError:
        raise Unchecked(Semantic.UNREADABLE, token) from None


def address_of(element: Type, operands: list[Operand], flags: frozenset[str]) -> Instruction:
    """A getelementptr. It gives a vector of pointers if any operand is a vector."""
    if not operands:
        raise Unchecked(Semantic.UNREADABLE, "getelementptr")
    type_ = operands[0].type
    if not isinstance(type_, VectorType):
        shapes = (operand.type for operand in operands if isinstance(operand.type, VectorType))
        type_ = shaped_like(next(shapes, type_), type_)
    return Instruction("getelementptr", type_, tuple(operands), flags=flags, element=element)


def _expression(tokens: Tokens, opcode: str) -> Instruction:
    flags = read_flags(tokens)
    if tokens.peek() == "inrange":
        raise Unchecked(Semantic.UNSUPPORTED, "inrange")
    tokens.expect("(")
    if opcode in CASTS:
        operand = read_typed(tokens)
        tokens.expect("to")
        type_ = tokens.type()
        tokens.expect(")")
        return Instruction(opcode, type_, (operand,), flags=flags)
    if opcode != "getelementptr":
        operands = tuple(read_typed(tokens) for _ in tokens.until(")"))
        if len(operands) != 2 + (opcode in _ON_VECTORS):
            raise Unchecked(Semantic.UNREADABLE, opcode)
        shape = operands[-1 if opcode == "shufflevector" else 0].type
        return Instruction(
            opcode, shaped_like(shape, scalar(operands[0].type)), operands, flags=flags
        )
    element = tokens.type()
    tokens.expect(",")
    return address_of(element, [read_typed(tokens) for _ in tokens.until(")")], flags)


def _number(token: str, type_: Type) -> int:
    if isinstance(type_, FloatType):
        return read_float(token, type_.name)
    if not isinstance(type_, IntType):
        raise ValueError(token)
    number = int(token[1:], 16) if token[0] in "us" else int(token)
    if token[0] == "s":  # its highest set bit is the sign
        number -= 1 << number.bit_length() if number else 0
    return number % (1 << type_.bits)
