"""Rebuilds a function's IR from its check lines, for when no compiler's output is at hand.

Where the checks do not show what a variable stands for, as for arguments when there is no
signature, there may be several readings of the same lines.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import regex

from triage_bot.filecheck.directives import Directive, checked_lines
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.semantics import Semantic
from triage_bot.parsers.records import Kind
from triage_bot.semantics.check_lines.header import read_header
from triage_bot.semantics.check_lines.outside import Outside
from triage_bot.semantics.check_lines.patterns import GROUP, partial_checks
from triage_bot.semantics.check_lines.variable_names import (
    VARIABLE,
    alternatives,
    candidates,
    kept_names,
)
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Function, Local, walk
from triage_bot.semantics.ir.verifier import verify
from triage_bot.semantics.unchecked import Unchecked

_ENTRY = "(entry)"  # labels a first block that has no label
_LABEL = regex.compile(r'(?:"[^"]*+"|[-\w.$]++):\s*+(?:;.*)?')  # loop:
_ATTACHMENT = regex.compile(r", !([\w.]++) (![nv]\.\w++)")  # , !range !v.RNG0
_ANY_ATTACHMENT = regex.compile(r", ![\w.]++ !.*+")
_SCOPE_DECLARATION = regex.compile(r"noalias\.scope\.decl\(metadata (![nv]\.\w++)\)")
_VARIABLE_NAME = regex.compile(f'(?<=%")({VARIABLE}\\w++)(?=")')  # %"=STRUCT_S"
_ACCESS = regex.compile(r"(?:^|= )(?:load|store) ")
_GROUPS = "#"  # stands for attribute groups among what is hidden
_FUNCTION_ATTRIBUTES = "Function Attrs:"  # with --check-attributes
# Metadata whose meaning lies in its node
_OF_VALUES = (
    *("range", "nofpclass", "callees"),
    *("align", "dereferenceable", "dereferenceable_or_null"),
)
_OF_ACCESSES = (
    *("tbaa", "tbaa.struct", "alias.scope", "noalias", "noalias.addrspace", "captures"),
    *("llvm.access.group", "llvm.mem.parallel_loop_access"),
)


class CheckedModule(Outside):
    """The output of one RUN line, as far as its checks show it.

    A function's body comes from its checks alone. Only what they leave out of a header, and the
    declarations, are the source's.
    """

    def __init__(self, source: Module, test: TestFile, prefixes: tuple[str, ...]) -> None:
        if test.scripts and not test.complete:
            raise partial_checks()
        self.source = source
        self.scrubbed = any("--scrub-attributes" in line for line in test.lines[:10])
        self._view = test.view(prefixes)
        self._checked: dict[str, CheckedFunction] = {}
        super().__init__(source, self._view.get("", ()))

    def checked(self, name: str) -> "CheckedFunction":
        if name not in self._checked:
            self._checked[name] = CheckedFunction(self, name, self._view.get(name, ()))
        return self._checked[name]

    def function(self, name: str) -> Function:
        if name not in self.defined:
            return super().function(name)
        if not self.checked(name).header.shows_parameters:
            raise Unchecked(Semantic.UNNAMED_ARGUMENTS)
        return self.checked(name).reading()

    def declaration(self, name: str) -> Function:
        if name in self.defined and name in self._view:
            with suppress(Unchecked):
                return verify(self.checked(name).header.function)
        return super().declaration(name)


class OldCheckedModule(CheckedModule):
    """For old code as the reference. A stale name can only make it differ from the new code,
    which is no alarm, so the likeliest reading will do."""

    def function(self, name: str) -> Function:
        return self.checked(name).reading() if name in self.defined else super().function(name)


class CheckedFunction:
    def __init__(self, module: CheckedModule, name: str, checks: Sequence[Directive]) -> None:
        self.module = module
        self._source = module.source.declaration(name)
        self._checks = [c for c in checks if not c.pattern.startswith(_FUNCTION_ATTRIBUTES)]
        self._variables = module.variables()
        self._hidden: set[str] = set()  # fills as the body is read
        if not self._checks or self._checks[0].kind is Kind.NOT:
            raise partial_checks()
        comments = (c.pattern for c in checks if c.pattern.startswith(_FUNCTION_ATTRIBUTES))
        comment = next(comments, "").removeprefix(_FUNCTION_ATTRIBUTES)
        label = checked_lines(self._checks)[0].text
        self.header = read_header(module, self._source, self._variables, label, comment)

    @property
    def shows_attributes(self) -> bool:
        return self.header.shows_attributes

    @property
    def hidden_metadata(self) -> list[str]:
        """Such as `!tbaa`, where the checks do not spell out the node. Readings go without it."""
        return sorted(self._hidden - {_GROUPS}) if self._function else []

    @property
    def hides_call_attributes(self) -> bool:
        return bool(self._function) and _GROUPS in self._hidden

    @property
    def whole(self) -> bool:
        """Whether the checks spell out every attribute, and every node that has a meaning."""
        return self.header.whole and not (self.hidden_metadata or self.hides_call_attributes)

    @property
    def ambiguous(self) -> bool:
        """Whether the names fit more than one reading."""
        return len(self._readings) > 1

    def reading(self) -> Function:
        """The one that the names suggest."""
        return self._readings[0]

    def other_readings(self, old: Sequence[Directive] | None) -> Iterator[Function]:
        """Those that names kept from the `old` checks allow. With None, any may have been kept."""
        stale = None if old is None else kept_names(self._checks, old)
        values = self._free_values(), self._parameters()
        blocks = self._free_labels(), self._unused_labels()
        arguments, labels = candidates(*values)[0], candidates(*blocks)[0]
        pairs = [(each, labels) for each in alternatives(*values, stale)]
        pairs += [(arguments, each) for each in alternatives(*blocks, stale)]
        for pair in pairs:
            with suppress(Unchecked):
                yield self._reading(*pair)

    def ir_text(self) -> str:
        """The reading under the source's own header, without metadata."""
        reading = self.reading()
        body = _ANY_ATTACHMENT.sub("", self._function.text.partition("\n")[2])
        for new, old in zip(reading.parameters, self._source.parameters, strict=False):
            name = old.name if old.name.isdecimal() else f'"{old.name}"'
            body = body.replace(f'%"{new.name}"', "%" + name)
        for new_label, label in zip(reading.blocks, self._function.blocks, strict=True):
            body = regex.sub(rf'(?m)^"?{regex.escape(label)}"?:', f'"{new_label}":', body)
        body = _VARIABLE_NAME.sub(lambda match: self.module.type_name(match[0]), body)
        return self._source.text.partition("{\n")[0] + "{\n" + body + "\n"

    @cached_property
    def _function(self) -> Function:
        """Its free names are still to be placed, so it is not verified."""
        checks = self._checks
        end = next((i for i, c in enumerate(checks) if c.pattern == "}"), len(checks))
        for check in checks[1:end]:
            # Any other kind of check may skip lines. A block's label follows an empty line.
            skips = check.kind not in (Kind.NEXT, Kind.SAME, Kind.EMPTY)
            is_label = check.pattern.removesuffix("]]").endswith(":")
            if skips and not (is_label and check.kind in (Kind.PLAIN, Kind.LABEL)):
                raise partial_checks()
        patterns = [text for _, text in checked_lines(checks[:end])[1:]]
        lines = [self._line(each) for each in patterns if each and not each.startswith("#dbg_")]
        # A pattern may stop short of its line's end, and the default alignment may be too high.
        if not lines or any(_ACCESS.search(line) and ", align " not in line for line in lines):
            raise partial_checks()
        if not _LABEL.fullmatch(lines[0]):
            entry = next(iter(self._source_body.blocks), "")
            lines.insert(0, f'"{entry if entry.isdecimal() else _ENTRY}":')
        read = self.module.read("\n".join([self.header.line, *lines, "}"]), body=True)
        if self.module.scrubbed and any(each.call for each in read.instructions):
            self._hidden.add(_GROUPS)
        return replace(self.header.function, text=read.text, blocks=read.blocks)

    @property
    def _source_body(self) -> Function:
        return self.module.source.function(self._source.name)

    def _line(self, pattern: str) -> str:
        text = GROUP.sub(self._group, self._variables.text(pattern))
        if (declared := _SCOPE_DECLARATION.search(text)) and not self._shows(declared[1]):
            self._hidden.add("!alias.scope")
            return ""
        return _ATTACHMENT.sub(self._attachment, text)

    def _group(self, group: regex.Match[str]) -> str:
        if group[0] not in self.module.groups:
            self._hidden.add(_GROUPS)
        return self.module.groups.get(group[0], "")

    def _attachment(self, match: regex.Match[str]) -> str:
        kind = match[1]
        if kind not in (*_OF_VALUES, *_OF_ACCESSES) or self._shows(match[2]):
            return match[0]
        # A fact about a value that the pass has found out is most of what it did.
        if kind in _OF_VALUES and all(
            kind not in i.metadata for i in self._source_body.instructions
        ):
            raise partial_checks()
        self._hidden.add("!" + kind)
        return ""

    def _shows(self, node: str) -> bool:
        try:
            return bool(self.module.metadata(node))
        except Unchecked:
            return False

    @cached_property
    def _readings(self) -> list[Function]:
        """The first two that are valid, the likeliest first."""
        arguments = candidates(self._free_values(), self._parameters())
        labels = candidates(self._free_labels(), self._unused_labels())
        found, invalid = [], partial_checks()
        pairs = [(each, labels[0]) for each in arguments]
        for pair in pairs + [(arguments[0], each) for each in labels[1:]]:
            try:
                found.append(self._reading(*pair))
            except Unchecked as error:
                invalid = error
            if found[1:]:
                break
        if not found:
            # The script keeps a block's old name, which may by now be another block's.
            stale = invalid.finding.kind is Semantic.INVALID and labels[0]
            raise Unchecked(Semantic.UNNAMED_ARGUMENTS) if stale else invalid
        return found

    def _free_values(self) -> dict[str, object]:
        function = self._function
        parameters = function.parameters if self.header.shows_parameters else ()
        defined = {i.name for i in function.instructions} | {p.name for p in parameters}
        used = (part for instruction in function.instructions for part in walk(instruction))
        return {v.name: v.type for v in used if isinstance(v, Local) and v.name not in defined}

    def _parameters(self) -> dict[str, object]:
        return (
            {}
            if self.header.shows_parameters
            else {p.name: p.type for p in self._source.parameters}
        )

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
        if not self.header.shows_parameters:
            parameters = tuple(
                replace(p, name=arguments.get(p.name, f"(unused {p.name})"))
                for p in self._source.parameters
            )
        blocks = {labels.get(label, label): block for label, block in function.blocks.items()}
        return verify(replace(function, parameters=parameters, blocks=blocks))
