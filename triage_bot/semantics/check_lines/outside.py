"""What the checks outside the functions show: globals, attribute groups and metadata."""

from collections.abc import Sequence

import regex

from triage_bot.filecheck.directives import Directive, checked_lines
from triage_bot.filecheck.patterns import pieces
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.check_lines.patterns import Variables, partial_checks
from triage_bot.semantics.check_lines.variable_names import VARIABLE, variable_for
from triage_bot.semantics.ir.functions import read_function
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Function, Variable
from triage_bot.semantics.ir.tokens import Tokens
from triage_bot.semantics.ir.types import Type
from triage_bot.semantics.unchecked import Unchecked

_GLOBAL = regex.compile(r'@("[^"]*+"|[-\w.$]++) =')  # @table =
_ATTRIBUTES = regex.compile(r"attributes (#\w++) = \{(.*)\}")  # attributes #ATTR0 = { nounwind }


class Outside(Module):
    """The source module, with what the checks show in place of its own."""

    def __init__(self, source: Module, checks: Sequence[Directive]) -> None:
        self.groups: dict[str, str] = {}  # the attributes of #0, or of #ATTR0 for a variable
        # The script makes variables of the names of types, and once did of globals.
        self._type_names = _by_variable(source.names("%"))
        global_names, lines = _by_variable(source.names("@")), []
        self._unread: set[str] = set()  # globals whose checks leave something open
        for _, pattern in checked_lines(checks):
            parts = pieces(pattern)
            if parts[1:] and parts[0].text == "@" and (names := global_names.get(parts[1].name)):
                self._unread.update(names if names[1:] else ())
                pattern = f'@"{names[0]}"' + "".join(piece.text for piece in parts[2:])
            named = _GLOBAL.match(pattern)
            try:
                text = self.variables().text(pattern)
            except Unchecked:
                self._unread.update([named[1].strip('"')] if named else ())
                continue
            if group := _ATTRIBUTES.fullmatch(text):
                self.groups[group[1]] = group[2].strip()
            elif named or text.startswith("!"):
                lines.append(text)
        super().__init__("\n".join(lines), fallback=source)
        self.defined = source.defined

    def variables(self) -> Variables:
        return Variables(self._type_names.__contains__)

    def read(self, text: str, *, body: bool) -> Function:
        """A function that was rebuilt from checks. It is not verified."""
        try:
            tokens = Tokens(text, self)
            function = read_function(tokens, body=body)
        except Unchecked as error:
            raise partial_checks() if error.finding.kind is Semantic.UNREADABLE else error from None
        if body and tokens.peek():
            raise partial_checks()
        return function

    def variable(self, name: str) -> Variable:
        if name in self._unread:
            raise partial_checks()
        return super().variable(name)

    def named_type(self, name: str) -> Type:
        return super().named_type(self.type_name(name))

    def type_name(self, name: str) -> str:
        """That of the type for which a variable stands. Any other name is kept."""
        names = self._type_names.get(name.removeprefix(VARIABLE), [])
        return names[0] if name.startswith(VARIABLE) and len(names) == 1 else name


def _by_variable(names: Sequence[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in names:
        found.setdefault("TMP" * name.isdecimal() + variable_for(name), []).append(name)
    return found
