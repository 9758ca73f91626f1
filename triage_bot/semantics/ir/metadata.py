"""Metadata nodes, by what they hold rather than by their numbers."""

from collections.abc import Callable
from dataclasses import dataclass, field

from triage_bot.semantics.ir.operands import read_typed
from triage_bot.semantics.ir.syntax import Constant, Operand
from triage_bot.semantics.ir.tokens import Tokens, unquoted
from triage_bot.semantics.ir.types import IntType


@dataclass(eq=False)
class Node:
    """Within a module, nodes that hold the same are one object, unless they are `distinct`.

    A node may be among its own operands, as an alias scope is. An integer is its unsigned bits.
    Debug info has no operands here.
    """

    operands: tuple["Node | str | int | Operand | None", ...] = field(default=(), repr=False)


class Nodes:
    """Those of one module. `definition` gives the tokens after `!0 =`."""

    def __init__(self, definition: Callable[[str], Tokens]) -> None:
        self._definition = definition
        self._named: dict[str, Node] = {}
        self._uniqued: dict[object, Node] = {}

    def read(self, tokens: Tokens) -> Node:
        """`!0`, or a node in place such as `!{i32 0, i32 10}`."""
        name = tokens.peek()
        if not name.startswith("!") or tokens.peek(1) in ("{", "("):
            return self._fill(Node(), tokens)
        tokens.take()
        if name not in self._named:
            finished = len(self._named)
            self._named[name] = node = Node()
            try:
                self._named[name] = self._fill(node, self._definition(name))
            except BaseException:
                while len(self._named) > finished:  # later ones may refer to this one
                    self._named.popitem()
                raise
        return self._named[name]

    def _fill(self, node: Node, tokens: Tokens) -> Node:
        distinct = tokens.accept("distinct")
        if tokens.peek().startswith("!") and tokens.peek(1) == "(":  # !DILocation(line: 1)
            tokens.take()
            tokens.bracketed()
            return node
        tokens.expect("!")
        tokens.expect("{")
        node.operands = tuple(self._operand(tokens) for _ in tokens.until("}"))
        if distinct or node in node.operands:
            return node
        return self._uniqued.setdefault(node.operands, node)

    def _operand(self, tokens: Tokens) -> Node | str | int | Operand | None:
        if tokens.accept("null"):
            return None
        if tokens.peek().startswith('!"'):
            return unquoted(tokens.take())
        if tokens.peek().startswith("!"):
            return self.read(tokens)
        value = read_typed(tokens)
        if isinstance(value, Constant) and isinstance(value.type, IntType):
            return value.value if isinstance(value.value, int) else value
        return value
