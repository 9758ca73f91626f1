"""A cursor over IR's tokens, which reads types and attributes."""

from collections.abc import Callable, Iterator
from typing import Protocol

import regex

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.ir.layout import MAX_INTEGER_BITS
from triage_bot.semantics.ir.syntax import Attributes
from triage_bot.semantics.ir.types import (
    FLOATS,
    ArrayType,
    ByteType,
    IntType,
    OtherType,
    PointerType,
    StructType,
    Type,
    VectorType,
)
from triage_bot.semantics.unchecked import Unchecked

_MAX_CHARACTERS = 400_000  # of one function or global
_LOOKAHEAD = 8
_MAX_DIGITS = 20  # of a count or an alignment
_MAX_TYPE_PARTS = 2000  # named types can double in size with each level

_TOKEN = regex.compile(
    r"""\s*+(?:(?:;[^\n]*+|/\*[^*]*+\*/)\s*+)*+  # comments
      ( [-\w.$]++:                       # entry:
      | [-+]?\d++\.\d*+(?:[eE][-+]?\d++)?  # 1.0e+00
      | [-+]?0x\w++\.\w*+(?:[-+]\d++)?    # 0x1.8p+1
      | [-+](?:inf|qnan|s?nan\(\w++\))    # +inf  -snan(0x1)
      | [%@!c]?"[^"]*+":?                # %"a b"  c"text\00"
      | [%@!\#]?[-\w.$]++                # %x  @f  !0  #0  add  -1
      | \S | \Z )""",
    regex.VERBOSE,
)
_ESCAPE = regex.compile(rb"\\(\\|[0-9a-fA-F]{2})")  # \0A
_INTEGER_TYPE = regex.compile(r"[ib][0-9]{1,8}")  # i32, or the byte type b8
_OTHER_TYPES = frozenset({"void", "label", "token", "metadata", "ppc_fp128", "x86_amx", "x86_mmx"})
_OPENERS, _CLOSERS = frozenset("([{"), frozenset(")]}")
_TAKES_A_WORD = frozenset({"align", "cc", "section", "gc", "partition", "code_model"})


class Definitions(Protocol):
    """What a module defines outside its functions."""

    def named_type(self, name: str) -> Type: ...

    def attribute_group(self, name: str) -> Attributes: ...


def unquoted(token: str) -> str:
    """The name in `%x`, `@"a b"` or `!range`."""
    return token[1:].strip('"')


def string_bytes(token: str) -> bytes:
    """The bytes of `c"text\\00"`."""
    return _ESCAPE.sub(
        lambda match: b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)]),
        token[2:-1].encode(errors="surrogateescape"),
    )


def type_parts(type_: Type) -> Iterator[Type]:
    yield type_
    if isinstance(type_, StructType):
        for field in type_.fields:
            yield from type_parts(field)
    elif isinstance(type_, ArrayType | VectorType):
        yield from type_parts(type_.element)


class Tokens:
    def __init__(self, text: str, definitions: Definitions) -> None:
        if len(text) > _MAX_CHARACTERS:
            raise Unchecked(Semantic.TOO_LARGE)
        self.tokens: list[str] = [*_TOKEN.findall(text), *[""] * _LOOKAHEAD]
        self.text = text
        self.position = 0
        self.definitions = definitions

    def peek(self, ahead: int = 0) -> str:
        """Empty at the end."""
        return self.tokens[self.position + ahead]

    def take(self) -> str:
        token = self.tokens[self.position]
        if not token:
            raise self.unreadable()
        self.position += 1
        return token

    def accept(self, token: str) -> bool:
        found = self.tokens[self.position] == token
        self.position += found
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unreadable()

    def unreadable(self) -> Unchecked:
        return Unchecked(Semantic.UNREADABLE, self.peek() or self.peek(-1))

    def number(self) -> int:
        if not self.peek().isdecimal() or len(self.peek()) > _MAX_DIGITS:
            raise self.unreadable()
        return int(self.take())

    def until(self, closer: str) -> Iterator[None]:
        """Yields once for each item of a list with commas, then takes the closer."""
        if self.accept(closer):
            return
        yield
        while self.accept(","):
            yield
        self.expect(closer)

    def bracketed(self) -> str:
        """Takes a bracket and all up to its partner, and gives what stands between them."""
        start, depth = self.position, 0
        while True:
            token = self.take()
            depth += (token in _OPENERS) - (token in _CLOSERS)
            if depth <= 0:
                return " ".join(self.tokens[start + 1 : self.position - 1])

    def address_space(self) -> int:
        if not self.accept("addrspace"):
            return 0
        self.expect("(")
        space = self.number()
        self.expect(")")
        return space

    def at_type(self) -> bool:
        token = self.peek()
        return (
            token in ("ptr", "<", "[", "{", "target")
            or token in FLOATS
            or token in _OTHER_TYPES
            or token.startswith("%")
            or bool(_INTEGER_TYPE.fullmatch(token))
        )

    def type(self) -> Type:
        """A function type counts as its result, since only a call names one."""
        type_ = self._plain_type()
        while True:
            token = self.peek()
            if token == "*" or (token == "addrspace" and self.peek(4) == "*"):
                type_ = PointerType(self.address_space())
                self.take()
            elif token == "(":
                self.bracketed()
            else:
                return type_

    def attributes(self, at_end: Callable[[], bool]) -> dict[str, str]:
        found: dict[str, str] = {}
        while not at_end():
            token = self.peek()
            if token[:1] == "#" and token[1:].isdecimal():
                found.update(self.definitions.attribute_group(self.take()))
            elif token.endswith(":") or not (token[:1] == '"' or token[:1].isalpha()):
                break
            elif self.take() and self.peek() == "(":
                found[token] = self.bracketed()
            else:
                has_value = self.accept("=") or token in _TAKES_A_WORD
                found[token.strip('"')] = self.take().strip('"') if has_value else ""
        return found

    def _plain_type(self) -> Type:
        if not self.at_type():
            raise self.unreadable()
        token = self.take()
        if token == "ptr":
            return PointerType(self.address_space())
        if token in FLOATS:
            return FLOATS[token]
        if token[0] in "ib":
            if not 0 < int(token[1:]) <= MAX_INTEGER_BITS:
                raise Unchecked(Semantic.TOO_LARGE)
            return (IntType if token[0] == "i" else ByteType)(int(token[1:]))
        if token[0] == "%":
            return self.definitions.named_type(unquoted(token))
        if token == "{":
            return self._struct(packed=False)
        if token == "<" and self.accept("{"):
            struct = self._struct(packed=True)
            self.expect(">")
            return struct
        if token in ("<", "["):
            scalable = token == "<" and self.accept("vscale") and self.accept("x")
            count = self.number()
            self.expect("x")
            element = self.type()
            self.expect(">" if token == "<" else "]")
            if token == "[":
                return ArrayType(count, element)
            if not count or isinstance(element, VectorType | ArrayType | StructType):
                raise self.unreadable()
            return VectorType(count, element, scalable)
        if token == "target":
            self.bracketed()
        return OtherType(token)

    def _struct(self, *, packed: bool) -> StructType:
        struct = StructType(tuple(self.type() for _ in self.until("}")), packed)
        if any(count > _MAX_TYPE_PARTS for count, _ in enumerate(type_parts(struct))):
            raise Unchecked(Semantic.TOO_LARGE)
        return struct
