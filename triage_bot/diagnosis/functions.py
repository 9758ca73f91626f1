"""The function in which a check failed, where the log shows it. No name beats a wrong one."""

import re
from collections.abc import Mapping

from triage_bot.filecheck.functions import function_started_by, labelled_function
from triage_bot.filecheck.patterns import substitute
from triage_bot.filecheck.runlines import Prints
from triage_bot.parsers.check_errors import FileCheckError
from triage_bot.parsers.records import Kind

_MAX_LINES_UP = 200
# Lines of assembly that name their function: `ld.param.b32 %r1, [sum_param_0];`,
# `// -- Begin function sum`, `// @sum`
_INSIDE = re.compile(r"\[([\w$]+?)_param_\d|(?://|#|;|@) (?:@|-- Begin function )([\w.$]++)$")
# `sum:` and `name: sum`, which YAML has too
_KEY = re.compile(r"[\w.$]++:$|name:\s")
# A directive, a block's comment or an instruction: `.text`, `# %bb.0:`, `add r1, r2`, `retq`
_ASSEMBLY = re.compile(r"\.[A-Za-z]|.*%bb\.\d|[a-z][\w.]*+\s.*,|(?:ret|push|pop|call)\w?(?:\s|$)")
# YAML's `Rows: 1` or `- Name: Two`, but not `sum: # @sum`; IR's `%x = `, `br label` or `ret i32`
_NOT_ASSEMBLY = re.compile(
    r"- |[A-Za-z][\w ]*+:\s++[^\s#/;@!]|%[\w.]++ = |\w++ (?:label|void|ptr|i\d++)\b"
)
# `fastcc`, `cc10`, `amdgpu_kernel`, `spir_func`
_CONVENTION = re.compile(r"\w*cc\d*|(?:amdgpu|spir|ptx|aarch64)_(?:kernel|func|device|\w*s)")
# An `@name` of something else: `@table = global`, `module @outer {`, Swift's `@convention(thin)`
_NO_FUNCTION = re.compile(r"@[^\s(@]++ =|\b(?:module|global) @[^(]*+$|@convention\(")
_WILDCARD = "\0"


def failing_function(
    error: FileCheckError, input_lines: Mapping[int, str], prints: Prints | None
) -> str | None:
    """`prints` is what the failing RUN line's compiler prints, if that is known."""
    number = min((note.number for note in error.notes.values()), default=0)
    prints = prints or _language_near(number, input_lines)
    if error.kind is Kind.LABEL and error.pattern:
        return _labelled(error.pattern, prints)
    closed = False
    # The dump leaves lines out, and beyond a gap another function may have begun.
    for above in range(number, max(number - _MAX_LINES_UP, 0), -1):
        if above not in input_lines:
            break
        line = input_lines[above][:500]
        if inside := _INSIDE.search(line):
            return inside[1] or inside[2]
        if closed and line.startswith("define "):
            return None  # the check is past the end of that function
        closed |= line == "}" and above < number
        name = function_started_by(line)
        if name and (not _KEY.match(line) or _key_names_function(line, prints)):
            return name
    return None


def _labelled(pattern: str, prints: Prints | None) -> str | None:
    name = labelled_function(pattern)
    text = substitute(pattern, lambda piece: _WILDCARD)
    if "@" in text:
        # The first `@` is the function's, and with a wildcard after it the name is not whole.
        before, found, after = text.replace('"', "").partition(f"@{name}")
        whole = not re.match(rf"{_WILDCARD}[\w.$]", after)
        other = _NO_FUNCTION.search(f"{before[-20:]}@{name}{after[:3]}")
        return name if found and whole and "@" not in before and not other else None
    before, found, after = text.rpartition(name)
    if not found or " " in name or _CONVENTION.fullmatch(name):
        return None
    if before.endswith("'") or ".func" in before or ".entry" in before:
        return name
    if before.strip(f" {_WILDCARD}_") not in ("", "name:") or after[:1] not in f"(:{_WILDCARD}":
        return None
    key = text.startswith("name:") or after.startswith(":")
    return name if not key or _key_names_function(text, prints) else None


def _key_names_function(line: str, prints: Prints | None) -> bool:
    """`sum:` is a function in assembly only, and `name: sum` in MIR only."""
    return prints is (Prints.MIR if line.startswith("name:") else Prints.ASSEMBLY)


def _language_near(number: int, input_lines: Mapping[int, str]) -> Prints | None:
    """For a paste with no command: whether the input around this line is MIR or assembly."""
    around = range(number - _MAX_LINES_UP, number + _MAX_LINES_UP)
    lines = [input_lines[each][:500] for each in around if each in input_lines]
    if any(line.startswith(("bb.", "tracksRegLiveness:")) for line in lines):
        return Prints.MIR
    assembly = any(map(_ASSEMBLY.match, lines)) and not any(map(_NOT_ASSEMBLY.match, lines))
    return Prints.ASSEMBLY if assembly else None
