"""NVPTX. Its registers are virtual, and a function's arguments and result are parameters."""

import re
from dataclasses import replace

from triage_bot.targets.assembly import (
    LABEL_OR_VARIABLE,
    LOCAL_LABEL,
    Syntax,
    assembly,
    labels_only,
    split_at_dots,
)
from triage_bot.targets.lines import Line, Role
from triage_bot.targets.steps import IMPLICIT, MEMORY, Exit, Flow, Step, Subject, ordered

_NUMBERED_BY_PATTERN = r"%[a-z]++(?:\{\{.{0,40}?\}\}|\[\[\w++\]\])"  # %r{{[0-9]+}}, %r[[N]]
_REGISTER = r"%(?:p|rs|rd|rq|r|fd|f|hh|h)\d++\b|%SPL?\b"
_NAME = rf"{LOCAL_LABEL}|{_REGISTER}"
# Arithmetic on registers and numbers alone: add.s32 \0, \0, 1;
_PURE = (
    r"(?:mov|add|sub|mul|mad|fma|div|rem|neg|abs|min|max|and|x?or|not|sh[lrf]|cvta?|setp|selp"
    r"|prmt|bf[ei]|popc|clz|brev|sqrt|rcp)(?>(?:\.(?!cc\b)\w++)+) (?>(?:[^a-zA-Z%]|(?<=\d)\w++)*)$"
)
_PLAIN_LOAD = r"ld(?>(?:\.(?:global|shared|local|const|nc|v\d|[bsuf]\d++))+) "
# st.param.v2.b32 [param0+8], {…}
_PARAMETER = (
    r"(ld|st)\.param(?:\.v([248]))?\.[bsuf](8|16|32|64|128) [^\[]*+\[([\w$]++)(?:\+(\d{1,9}))?\]"
)


def _mnemonic(code: str) -> str | None:
    if re.search(r" : \.(?:callprototype|branchtargets)|\(\)?$", code):  # a header
        return None
    match = re.match(r"(?:\{ )?(?:@!?%\w++ )?([A-Za-z][\w.:]*+)", code)  # @%p1 bra
    return match[1] if match else None


def _split(opcode: str) -> list[str]:
    # The carry flag makes another instruction of these, not a variant.
    carry = re.match(r"(?:add|sub|mad)(?:\.lo|\.hi)?\.cc\b", opcode)
    return [carry[0]] if carry else split_at_dots(opcode)


def _step(line: Line) -> Step:
    if line.role is Role.LABEL:
        return labels_only(line)
    parts = re.split(f"({_NAME})", line.code)
    template, names = "\0".join(parts[::2]), parts[1::2]
    # A register may only be renamed within its class: %r, %rd, %p.
    key = template + "".join(name.rstrip("0123456789") for name in names if name[0] == "%")
    if template in ("{", "}") or template.startswith(".param "):
        return Step(key, (), (), Exit.BRANCH if template == "}" else None)
    operands = template.partition(" ")[2]
    results = operands.partition("}" if operands.startswith("{") else ",")[0].count("\0")
    sources, targets = tuple(names[results:]), tuple(names[:results])
    if parameter := re.match(_PARAMETER, template):
        # Each byte of a parameter is followed apart, so that stores to different bytes may swap.
        kind, lanes, bits, symbol, offset = parameter.groups()
        start = int(offset or 0)
        end = start + int(lanes or 1) * int(bits) // 8
        places = tuple(f"{IMPLICIT}{symbol}+{byte}" for byte in range(start, end))
        return Step(key, tuple(names), places) if kind == "st" else Step(key, places, targets)
    if re.match(_PURE, template):
        return Step(key, sources, targets)
    if re.match(_PLAIN_LOAD, template):
        return Step(key, (*sources, MEMORY), targets)
    if template.startswith(("@", "{", "bra", "brx", "call", "ret", "exit")) or ".param" in template:
        registers = [name for name in names if name[0] == "%"]
        return ordered(key, names, registers)._replace(exit=Exit.BRANCH)
    return ordered(key, names, () if operands.startswith("[") else targets)


def _flow(function: Subject) -> Flow:
    # Once a parameter's address is taken, any store may change the parameter.
    escapes = any(x.family == "mov" and "_param_" in x.code for x in function.lines)
    written = escapes and any(x.opcode.startswith("st.local") for x in function.lines)
    return Flow(_step, all_in_order=written, undefined=("%",))


_NVPTX = assembly(
    "NVPTX",
    r"nvptx(?:64)?",
    Syntax(
        names=rf"{_NUMBERED_BY_PATTERN}|{LABEL_OR_VARIABLE}|{_REGISTER}",
        declaration=r"\.reg \.\w++ %\w++(?:<\d++>)?;$",  # .reg .b32 %r<5>;
        mnemonic=_mnemonic,
        split=_split,
    ),
    calls=r"call(?:\.uni)?",
    callee=r"^call(?:\.uni)? (?:\(\w++\), )?([\w$]++)",  # call.uni (retval0), f, (param0);
    branches=r"brx\.idx ",
    stack_frame=r"\.local .{0,30}?__local_depot",
    ordering=r"fence|membar|sync|volatile|acq_rel|acquire|release",
    features=r"brx|atom|red",
)

TARGETS = (replace(_NVPTX, flow=_flow),)
