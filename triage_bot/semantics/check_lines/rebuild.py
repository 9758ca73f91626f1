"""Rebuilds a function's IR from its check lines, for when no compiler's output is at hand.

Where the checks do not show what a variable stands for, as for arguments when there is no
signature, there may be several readings of the same lines.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import regex

from triage_bot.filecheck.directives import Directive, checked_lines
from triage_bot.filecheck.patterns import Piece, Syntax, pieces
from triage_bot.findings.semantics import Semantic
from triage_bot.parsers.records import Kind
from triage_bot.semantics.check_lines.variable_names import (
    VARIABLE,
    alternatives,
    kept_names,
    likeliest,
    variable_for,
)
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Function, Local, walk
from triage_bot.semantics.unchecked import Unchecked

_ENTRY = "(entry)"  # labels a first block that has no label
_LABEL = regex.compile(r'(?:"[^"]*+"|[-\w.$]++):\s*+(?:;.*)?')  # loop:
_ATTRIBUTE_GROUP = regex.compile(r" #\d++")
_ATTACHMENT = regex.compile(r',? !([\w.]++) (!"[^"]*+"|!\d++)')  # , !range !0
_ANY_ATTACHMENT = regex.compile(r", ![\w.]++ !.*+")
_NEEDS_ITS_NODE = ("range", "align", "dereferenceable", "dereferenceable_or_null")
_ACCESS = regex.compile(r"(?:^|= )(?:load|store) ")


class CheckedFunction:
    """`outside` are the checks of globals and metadata under the same prefixes."""

    def __init__(
        self, source: Module, name: str, checks: Sequence[Directive], outside: Sequence[Directive]
    ) -> None:
        self._source = source.function(name)
        self._checks = checks
        self._names: dict[str, str] = {}  # what each variable has matched
        self.whole = True  # no attributes or metadata are hidden
        self._nodes = {
            f'!"{first.name}"': text.partition(" = ")[2]
            for _, text in checked_lines(outside)
            if " = !{i" in text and (first := pieces(text)[0]).name
        }
        header, *body = self._lines()
        signed = header.startswith("define") and "{{" not in header.partition("@")[0]
        parameters = header[header.index("(", header.find("@")) :] if "(" in header else ""
        self._has_parameters = ")" in parameters
        self.whole &= self._has_parameters
        start = header[: header.index("@")] if signed else "define void "
        parameters = parameters[: parameters.rindex(")") + 1] if self._has_parameters else "()"
        text = "\n".join([self._text(f'{start}@"{name}"{parameters} {{'), *self._body(body), "}"])
        known = [
            text
            for _, text in checked_lines(outside)
            if text.startswith("@") and "{{" not in text and "[[" not in text
        ]
        self._aliases = dict(self._types(source))
        known += [f'%"{alias}" = type %"{name}"' for alias, name in self._aliases.items()]
        self.module = Module("\n".join([*known, text]), fallback=source)
        try:
            function = self.module.function(name)
        except Unchecked as error:
            raise _partial() if error.finding.kind is Semantic.UNREADABLE else error from None
        self._function = replace(function, attributes=self._source.attributes)
        if not signed:
            self._function = replace(
                self._function,
                result=self._source.result,
                result_attributes=self._source.result_attributes,
            )

    def reading(self) -> Function:
        """The one that the names suggest."""
        arguments = likeliest(self._free_values(), self._parameters())
        function = self._reading(arguments, likeliest(self._free_labels(), self._unused_labels()))
        if not _branches_fit(function):
            raise _partial()
        return function

    def other_readings(self, old: Sequence[Directive] | None) -> Iterator[Function]:
        """Those that names kept from the `old` checks allow. With None, any may have been kept."""
        stale = None if old is None else kept_names(self._checks, old)
        values = self._free_values(), self._parameters()
        blocks = self._free_labels(), self._unused_labels()
        arguments, labels = likeliest(*values), likeliest(*blocks)
        pairs = [(each, labels) for each in alternatives(*values, stale)]
        pairs += [(arguments, each) for each in alternatives(*blocks, stale)]
        return filter(_branches_fit, (self._reading(*pair) for pair in pairs))

    def ir_text(self) -> str:
        """The reading under the source's own header, without metadata."""
        reading = self.reading()
        body = _ANY_ATTACHMENT.sub("", self._function.text.partition("\n")[2])
        for new, old in zip(reading.parameters, self._source.parameters, strict=True):
            name = old.name if old.name.isdecimal() else f'"{old.name}"'
            body = body.replace(f'%"{new.name}"', "%" + name)
        for new_label, label in zip(reading.blocks, self._function.blocks, strict=True):
            body = regex.sub(rf'(?m)^"?{regex.escape(label)}"?:', f'"{new_label}":', body)
        for alias, name in self._aliases.items():
            body = body.replace(f'%"{alias}"', f'%"{name}"')
        return self._source.text.partition("{\n")[0] + "{\n" + body + "\n"

    def _lines(self) -> list[str]:
        checks = [check for check in self._checks if not check.pattern.startswith("Function Attrs")]
        if not checks or "@" not in checks[0].pattern or checks[0].kind is Kind.NOT:
            raise _partial()
        end = next((i for i, c in enumerate(checks) if c.pattern == "}"), len(checks))
        for check in checks[1:end]:
            # Any other kind of check may skip lines. A block's label follows an empty line.
            skips = check.kind not in (Kind.NEXT, Kind.SAME, Kind.EMPTY)
            is_label = check.pattern.removesuffix("]]").endswith(":")
            if skips and not (is_label and check.kind in (Kind.PLAIN, Kind.LABEL)):
                raise _partial()
        return [text for _, text in checked_lines(checks[:end]) if text]

    def _body(self, lines: Sequence[str]) -> list[str]:
        body = [self._text(line) for line in lines if not line.startswith("#dbg_")]
        # A pattern may stop short of its line's end, and the default alignment may be too high.
        if not body or any(_ACCESS.search(line) and ", align " not in line for line in body):
            raise _partial()
        entry = next(iter(self._source.blocks))
        label = f'"{entry if entry.isdecimal() else _ENTRY}":'
        return body if _LABEL.fullmatch(body[0]) else [label, *body]

    def _text(self, pattern: str) -> str:
        text, before = "", ""
        for piece in pieces(pattern):
            before = self._match(piece, before[-1:])
            text += before
        self.whole &= not _ATTRIBUTE_GROUP.search(text)
        return _ATTACHMENT.sub(self._attachment, _ATTRIBUTE_GROUP.sub("", text))

    def _match(self, piece: Piece, before: str) -> str:
        """Text that the piece may have matched."""
        if piece.literal:
            return piece.text
        if before == "#":
            return "0"
        if piece.syntax is Syntax.DEFINITION and before != "@":
            name = f'"{VARIABLE}{piece.name}"'
            if name in self._names.get(piece.name, ""):
                raise _partial()  # the script calls both %tmp1 and %1 TMP1, and mixes up their uses
            if piece.regex.startswith("!") or before == "!":
                self._names[piece.name] = "!" * (before != "!") + f'"{piece.name}"'
            elif piece.regex.startswith(("%", ".*", ".+", "[0-9]+")):
                self._names[piece.name] = "%" * piece.regex.startswith("%") + name
            if piece.name in self._names:
                return self._names[piece.name] + ":" * piece.regex.endswith(":")
        if piece.syntax is Syntax.USE and before != "@":
            # One that another function defined is metadata, or a type.
            return self._names.get(piece.name, f'!"{piece.name}"')
        raise _partial()

    def _attachment(self, match: regex.Match[str]) -> str:
        self.whole = False
        kind, node = match[1], self._nodes.get(match[2])
        if kind not in _NEEDS_ITS_NODE:
            return f", !{kind} !0" if match[0].startswith(",") else ""
        if node:
            return f", !{kind} {node}"
        if any(kind in instruction.metadata for instruction in self._source.instructions):
            return ""
        raise _partial()

    def _types(self, source: Module) -> Iterator[tuple[str, str]]:
        """The script also makes variables of the names of types."""
        for name in source.names("%"):
            variable = "TMP" * name.isdecimal() + variable_for(name)
            if variable in self._names:
                yield VARIABLE + variable, name

    def _free_values(self) -> dict[str, object]:
        function = self._function
        defined = {i.name for i in function.instructions} | {p.name for p in function.parameters}
        used = (part for instruction in function.instructions for part in walk(instruction))
        return {v.name: v.type for v in used if isinstance(v, Local) and v.name not in defined}

    def _parameters(self) -> dict[str, object]:
        return {} if self._has_parameters else {p.name: p.type for p in self._source.parameters}

    def _free_labels(self) -> dict[str, object]:
        blocks = self._function.blocks
        used = (
            label for instruction in self._function.instructions for label in instruction.labels
        )
        return {label: None for label in used if label not in blocks}

    def _unused_labels(self) -> dict[str, object]:
        used = {
            label for instruction in self._function.instructions for label in instruction.labels
        }
        return {label: None for label in self._function.blocks if label not in used}

    def _reading(self, arguments: Mapping[str, str], labels: Mapping[str, str]) -> Function:
        function = self._function
        parameters = function.parameters
        if not self._has_parameters:
            parameters = tuple(
                replace(p, name=arguments.get(p.name, f"(unused {p.name})"))
                for p in self._source.parameters
            )
        blocks = {labels.get(label, label): block for label, block in function.blocks.items()}
        return replace(function, parameters=parameters, blocks=blocks)


def _partial() -> Unchecked:
    return Unchecked(Semantic.PARTIAL_CHECKS)


def _branches_fit(function: Function) -> bool:
    """Nothing goes to the entry, and each phi knows every block that comes before it."""
    entry = next(iter(function.blocks))
    return all(entry not in block[-1].labels for block in function.blocks.values()) and all(
        label in phi.labels
        for label, block in function.blocks.items()
        for successor in block[-1].labels
        for phi in function.blocks.get(successor, ())
        if phi.opcode == "phi"
    )
