"""A function's signature and attributes, from its first checks."""

from dataclasses import dataclass, replace

import regex

from triage_bot.semantics.check_lines.outside import Outside
from triage_bot.semantics.check_lines.patterns import GROUP, Variables, partial_checks
from triage_bot.semantics.ir.syntax import Function

_PARAMETERS = regex.compile(r'\((?:"[^"]*+"|[^()"]|(?R))*+\)')  # (ptr byval(i8) %p)


@dataclass(frozen=True)
class Header:
    function: Function  # what the checks leave out is the source's
    line: str  # as IR, up to the brace
    shows_parameters: bool
    shows_attributes: bool  # all but those that are strings, which no pass infers
    whole: bool


def read_header(
    module: Outside, source: Function, variables: Variables, label: str, comment: str
) -> Header:
    """`label` is the pattern of the `define` line, and `comment` what follows `Function Attrs:`."""
    parts = regex.split(rf'@"?{regex.escape(source.name)}"?(?![-\w.$])', label, maxsplit=1)
    if len(parts) < 2:
        raise partial_checks()
    shows_result = parts[0].startswith("define") and "{{" not in parts[0]
    start = variables.text(parts[0]) if shows_result else "define void "
    rest = variables.text(parts[1].strip())
    parameters = _PARAMETERS.match(rest)
    ending = rest[parameters.end() :] if parameters and rest.endswith("{") else ""
    whole = shows_result and bool(ending) and module.groups.keys() >= set(GROUP.findall(ending))
    line = f'{start}@"{source.name}"{parameters[0] if parameters else "()"}'
    line += variables.text(comment) + " "
    line += GROUP.sub(lambda group: module.groups.get(group[0], ""), ending) or "{"
    function = module.read(line, body=False)
    if not parameters:
        function = replace(function, parameters=source.parameters, variadic=source.variadic)
    if not shows_result:
        function = replace(
            function, result=source.result, result_attributes=source.result_attributes
        )
    if not whole:
        function = replace(function, attributes={**source.attributes, **function.attributes})
    shows_attributes = whole or bool(shows_result and parameters and comment)
    return Header(function, line, bool(parameters), shows_attributes, whole)
