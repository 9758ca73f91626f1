"""Reads a function's header and blocks."""

from dataclasses import replace

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.ir.instructions import (
    TERMINATORS,
    read_attachments,
    read_instruction,
    read_leading_attributes,
    read_trailing,
)
from triage_bot.semantics.ir.operands import read_typed
from triage_bot.semantics.ir.syntax import Function, Instruction, Parameter
from triage_bot.semantics.ir.tokens import Tokens, unquoted
from triage_bot.semantics.ir.types import METADATA, VOID
from triage_bot.semantics.unchecked import Unchecked

_MAX_DIGITS = 10


def read_function(tokens: Tokens, *, body: bool = True) -> Function:
    """From `define` or `declare` on."""
    defined = tokens.take() == "define" and body
    read_attachments(tokens)
    attributes, result_attributes = read_leading_attributes(tokens)
    result, name = tokens.type(), unquoted(tokens.take())
    parameters, variadic, unnamed = [], False, 0
    tokens.expect("(")
    for _ in tokens.until(")"):
        if tokens.accept("..."):
            variadic = True
            continue
        type_, own = tokens.type(), tokens.attributes(lambda: False)
        local = unquoted(tokens.take()) if tokens.peek().startswith("%") else str(unnamed)
        unnamed = _after(local, unnamed)
        if type_ != METADATA:  # as a call's operands leave it out
            parameters.append(Parameter(type_, local, own))
    attributes |= tokens.attributes(lambda: tokens.peek() in ("personality", "prefix", "prologue"))
    if tokens.accept("personality"):
        read_typed(tokens)
    read_attachments(tokens)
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


def _after(name: str, unnamed: int) -> int:
    return int(name) + 1 if name.isdecimal() and len(name) < _MAX_DIGITS else unnamed


def _blocks(tokens: Tokens, unnamed: int) -> dict[str, tuple[Instruction, ...]]:
    """`unnamed` is the number that the next value or block without a name gets."""
    blocks = {}
    tokens.expect("{")
    while not tokens.accept("}"):
        if tokens.accept("uselistorder"):  # ptr %p, { 1, 0 }
            read_typed(tokens)
            tokens.expect(",")
            tokens.bracketed()
            continue
        label = tokens.take()[:-1].strip('"') if tokens.peek().endswith(":") else str(unnamed)
        unnamed = _after(label, unnamed)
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
            instruction = read_instruction(tokens)
            if instruction.type != VOID:
                name = str(unnamed) if name is None else name
                unnamed = _after(name, unnamed)
            trailing = read_trailing(tokens)
            if "type" in trailing and instruction.opcode != "alloca":
                raise Unchecked(Semantic.UNREADABLE, "addrspace")
            block.append(replace(instruction, name=name, **trailing))
        if label in blocks:
            raise Unchecked(Semantic.UNREADABLE, label)
        blocks[label] = tuple(block)
    if not blocks:
        raise tokens.unreadable()
    return blocks
