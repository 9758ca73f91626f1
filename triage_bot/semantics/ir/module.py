"""A module's text, indexed by name. Nothing is parsed until it is asked for."""

from collections.abc import Set
from functools import cached_property

import regex

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.ir.functions import read_function
from triage_bot.semantics.ir.instructions import read_attachments
from triage_bot.semantics.ir.layout import Layout, layout_of_triple
from triage_bot.semantics.ir.metadata import Node, Nodes
from triage_bot.semantics.ir.operands import read_value
from triage_bot.semantics.ir.syntax import Attributes, Function, Variable
from triage_bot.semantics.ir.tokens import Tokens
from triage_bot.semantics.ir.types import OtherType, Type
from triage_bot.semantics.ir.verifier import verify, verify_constant
from triage_bot.semantics.unchecked import Unchecked

_COMMENT_LINE = regex.compile(r"^[ \t]*+;.*+\n?", regex.MULTILINE)
_ENTRY = regex.compile(
    r"""^[ \t]*+(?:
        (?P<keyword>define|declare)\b[^@]{0,2000}+(?P<key>@(?&name))  # define i32 @f
      | (?P<key>[@!$](?&name))\s*+=                                   # @g =    !0 =
      | (?P<key>%(?&name))\s*+=\s*+type\b                             # %T = type
      | attributes\s++(?P<key>\#\d++)                                 # attributes #0
      | target\s++(?P<key>datalayout|triple)
      | (?P<key>source_filename|module\ asm) )
      (?(DEFINE)(?P<name>"[^"\n]*+"|[-\w.$]++))""",
    regex.MULTILINE | regex.VERBOSE,
)


class Module:
    """`layout` and `triple` stand in where the text has none.

    `fallback` supplies what the text does not define: check lines show only some of it.
    """

    def __init__(
        self, text: str, layout: str = "", triple: str = "", fallback: "Module | None" = None
    ) -> None:
        self.text = _COMMENT_LINE.sub("", text.removeprefix("\ufeff"))
        self._entries: dict[str, str] = dict(fallback._entries) if fallback else {}
        self._functions: dict[str, Function] = {}
        self._declarations: dict[str, Function] = {}
        self._nodes = Nodes(lambda name: self._tokens(name, skip=2))
        self._types: dict[str, Type] = {}
        matches = list(_ENTRY.finditer(self.text))
        ends = [match.start() for match in matches[1:]] + [len(self.text)]
        defined = []
        for match, end in zip(matches, ends, strict=False):
            key = match["key"].replace('"', "")
            self._entries[key] = self.text[match.start() : end].lstrip()
            if match["keyword"] == "define":
                defined.append(key[1:])
        self.defined: Set[str] = dict.fromkeys(defined).keys()
        self.triple: str = self._target("triple") or triple or (fallback.triple if fallback else "")
        self.layout_text: str = (
            self._target("datalayout") or layout or (fallback.layout_text if fallback else "")
        )

    @cached_property
    def layout(self) -> Layout:
        text = self.layout_text or layout_of_triple(self.triple)
        if text is None:
            raise Unchecked(Semantic.NO_LAYOUT, self.triple)
        return Layout(text)

    def source_of(self, key: str) -> str | None:
        """The text that defines `@name`, `%name`, `#0` or `!0`."""
        return self._entries.get(key)

    def names(self, sigil: str) -> list[str]:
        return [key[1:] for key in self._entries if key[0] == sigil]

    def is_function(self, name: str) -> bool:
        return self._entries.get("@" + name, "").startswith("de")

    def function(self, name: str) -> Function:
        """A definition or a declaration."""
        if name not in self._functions:
            self._functions[name] = verify(self._read(name, body=True))
        return self._functions[name]

    def declaration(self, name: str) -> Function:
        """A function without its blocks, which need not be readable."""
        if name not in self._declarations:
            self._declarations[name] = verify(self._read(name, body=False))
        return self._declarations[name]

    def variable(self, name: str) -> Variable:
        tokens = self._tokens("@" + name, skip=2)
        attributes = tokens.attributes(tokens.at_type)
        if "global" not in attributes and "constant" not in attributes:
            raise Unchecked(Semantic.UNSUPPORTED, "alias" if "alias" in attributes else "ifunc")
        type_, external = tokens.type(), attributes.keys() & {"external", "extern_weak"}
        initializer = None if external else read_value(tokens, type_)
        if initializer:
            verify_constant(initializer)
        while tokens.accept(","):
            attributes |= tokens.attributes(lambda: False)
            if "absolute_symbol" in read_attachments(tokens):
                raise Unchecked(Semantic.UNSUPPORTED, "!absolute_symbol")
        space, align = attributes.get("addrspace", "0"), attributes.get("align", "1")
        if not regex.fullmatch("[0-9]{1,8} [1-9][0-9]{0,10}", f"{space} {align}"):
            raise Unchecked(Semantic.INVALID, "@" + name)
        return Variable(name, type_, int(space), attributes, initializer)

    def type(self, text: str) -> Type:
        """The argument of an attribute such as `byval`."""
        return Tokens(text, self).type()

    def named_type(self, name: str) -> Type:
        if name not in self._types:
            tokens = self._tokens("%" + name, skip=3)
            self._types[name] = OtherType("opaque")  # also ends a type that contains itself
            try:
                if not tokens.accept("opaque"):
                    self._types[name] = tokens.type()
            except Unchecked:
                del self._types[name]
                raise
        return self._types[name]

    def attribute_group(self, name: str) -> Attributes:
        if name not in self._entries:
            return {}  # LLVM accepts this too
        tokens = self._tokens(name, skip=4)
        return tokens.attributes(lambda: tokens.peek().startswith("#"))

    def metadata(self, node: str) -> Node:
        """Takes an instruction's attachment: `!0` or `!{i32 0, i32 10}`."""
        return self._nodes.read(Tokens(node, self))

    def metadata_numbers(self, node: str) -> list[int]:
        """Of a node that holds integers only, as that of `!range` does."""
        operands = self.metadata(node).operands
        numbers = [each for each in operands if isinstance(each, int)]
        if not numbers or len(numbers) < len(operands):
            raise Unchecked(Semantic.UNREADABLE, node)
        return numbers

    def _read(self, name: str, *, body: bool) -> Function:
        if not self.is_function(name):
            raise Unchecked(Semantic.UNDECLARED, "@" + name)
        return read_function(self._tokens("@" + name, skip=0), body=body)

    def _tokens(self, key: str, skip: int) -> Tokens:
        if key not in self._entries:
            raise Unchecked(Semantic.UNDECLARED, key)
        tokens = Tokens(self._entries[key], self)
        tokens.position = skip
        return tokens

    def _target(self, key: str) -> str:
        parts = self._entries.get(key, "").split('"')
        return parts[1] if len(parts) > 2 else ""
