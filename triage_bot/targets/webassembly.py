"""WebAssembly, whose operands are on a stack."""

import re
from dataclasses import replace

from triage_bot.targets.assembly import LOCAL_LABEL, Syntax, assembly, labels_only, split_at_dots
from triage_bot.targets.lines import Line, Role
from triage_bot.targets.steps import Flow, Step, ordered

_NAME = rf"{LOCAL_LABEL}|\$p(?:ush|op)\d++"  # $pop3 reads what $push3 wrote


def _split(opcode: str) -> list[str]:
    typed = re.match(r"(?:[if]\d++(?:x\d++)?|v128)\.(.+)", opcode)  # f32x4.pmin
    return [typed[1]] if typed else split_at_dots(opcode, "local|global")


def _step(line: Line) -> Step:
    if line.role is Role.LABEL:
        return labels_only(line)
    names = [name.replace("$push", "$pop") for name in re.findall(_NAME, line.code)]
    results = line.code.count("$push")
    return ordered(re.sub(_NAME, "\0", line.code), names[results:], names[:results])


_WEBASSEMBLY = assembly(
    "WebAssembly",
    r"wasm(?:32|64)",
    Syntax(declaration=r"\.local [fiv]\d++(?>(?:, \w++)*)$", split=_split),  # .local i32, v128
    calls=r"call|call_indirect",
    callee=r"^call \$\w++=, ([\w.$]++)",
    branches=r"br_(?:if|table) ",
    stack_frame=r"global\.set __stack_pointer",
    features="br_table",
    routine=r"local\.\w++|const|load|store|trunc",
    copies=r"local\.\w++",
)

TARGETS = (replace(_WEBASSEMBLY, flow=lambda _: Flow(_step)),)
