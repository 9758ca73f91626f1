"""How values flow through an AMDGPU function, with its `exec` masks, its waits and its hazards.

Only plain straight-line code is proved to be reordered. In any other, a proof needs the same
order and one new name for each register, which leaves every mask, wait and hazard as it was.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from triage_bot.targets.amdgpu import hazards
from triage_bot.targets.amdgpu.metrics import processor
from triage_bot.targets.amdgpu.operands import WAIT, is_vector, registers, step
from triage_bot.targets.amdgpu.waits import in_flight
from triage_bot.targets.assembly import labels_only
from triage_bot.targets.lines import Line
from triage_bot.targets.registers import numbered, source_of
from triage_bot.targets.steps import Convention, Exit, Flow, Step, Subject

_ALL = frozenset(name for kind in "vas" for name in numbered(kind, range(256)))
_STATE = frozenset({"exec", "m0", "mode"})
# From AMDGPUCallingConv.td
_CALLEE_SAVED = frozenset(
    [f"v{n}" for n in range(40, 256) if n % 16 >= 8]
    + [f"s{n}" for n in range(30, 106) if n < 40 or n % 16 < 8 or n >= 96]
    + numbered("a", range(32, 256))
)
_SCRATCH_DESCRIPTOR = frozenset(numbered("s", range(4)))  # the caller goes on using it
_ARGUMENTS = frozenset(numbered("v", range(32)) + numbered("s", range(32)))
_KERNEL_ARGUMENTS = frozenset(numbered("v", range(3)) + numbered("s", range(48)))

# These reach registers that they do not name.
_INDEXES = r"movrel|swaprel|gpr_idx|vgpr_msb|whole_wave"
_NARROWS_EXEC = r"v_cmpx|s_and_saveexec|s_and(?:n2|_not1)?_b\d\d exec(?:_lo)?, exec"


def flow(function: Subject) -> Flow:
    source = function.input
    code = [line.code for line in function.lines]
    if function.architecture == "r600" or not (function.name and source):
        return Flow(labels_only)
    if any(re.search(_INDEXES, text) for text in (source[0], *code)):
        return Flow(labels_only)
    head = source[0].partition("@")[0]
    named = re.search(r" (amdgpu_\w++|spir_kernel|cc ?\d++)", head)
    kind = named[1] if named else ""
    kernel, shader = kind.endswith("_kernel"), re.fullmatch(r"amdgpu_[a-z]s", kind)
    calls = any(step(line).exit in (Exit.CALL, Exit.UNKNOWN) for line in function.lines)
    unusual = bool(kind) and not (kernel or shader)
    # A constraint of inline assembly may name a register: "={v0}"
    constrained = any("asm " in text and "{" in text.partition('"')[2] for text in source)
    arguments = _KERNEL_ARGUMENTS if kernel else _ALL if kind else _ARGUMENTS
    preserved = _CALLEE_SAVED if calls or not (kernel or shader) else frozenset()
    cpu = processor(function)
    flat_scratch = re.match(r"9-?4|95|1[1-9]", cpu) or "+enable-flat-scratch" in function.command
    if preserved and not flat_scratch:
        preserved |= _SCRATCH_DESCRIPTOR
    convention = Convention(
        _ALL - preserved,
        preserved | _STATE,
        arguments | _ARGUMENTS if calls else arguments,
        _results(head, "vs" if kind else "v"),
    )
    by_name = calls or unusual or constrained or "-ipra" in function.command
    return Flow(
        step,
        convention,
        loads_in_order=source_of(function.test).volatile,
        in_context=partial(_in_context, convention, by_name, cpu),
    )


def _results(head: str, classes: str) -> frozenset[str]:
    """At least the registers that return the type with which `head` ends."""
    if head.endswith(" void "):
        return frozenset()
    # float, <4 x i16>, ptr addrspace(1)
    simple = re.search(
        r" (?:<(\d{1,3}) x )?(i1|i8|i16|i32|half|bfloat|float|i64|double"
        r"|ptr(?: addrspace\([0-6]\))?)>? $",
        head,
    )
    count = 136  # the most that any convention has
    if simple:
        count = int(simple[1] or 1) * (2 if re.match("i64|double|ptr", simple[2]) else 1)
    return frozenset(name for kind in classes for name in numbered(kind, range(count)))


def _in_context(
    convention: Convention, by_name: bool, cpu: str, lines: Sequence[Line], steps: list[Step]
) -> list[Step]:
    pending = list(in_flight(lines))
    body = slice(1, -1 if steps and steps[-1].exit else None)  # from the label to the return
    steps = _with_inactive_lanes(lines, steps, convention)
    if steps and not steps[-1].exit:  # A shader falls off its end.
        steps[-1] = steps[-1]._replace(exit=Exit.RETURN)
    early = [_too_early(*each) for each in zip(lines, steps, pending, strict=True)]
    plain = hazards.may_be_reordered(lines[body], steps[body], pending[body])
    if by_name or any(early) or not plain:
        places = _in_order(lines, steps, convention, by_name)
    else:
        places = hazards.distances(lines, steps)
    exact = map(str.__add__, places, hazards.of_names(cpu, lines, steps))
    # A function's first waits are for its caller's loads.
    first = next((n for n, x in enumerate(lines) if n and not re.match(WAIT, x.code)), 0)
    return [
        own._replace(template=f"{own.template} {marks} {0 < n < first}", exact=tag)
        for n, (own, marks, tag) in enumerate(zip(steps, early, exact, strict=True))
    ]


def _too_early(line: Line, own: Step, pending: frozenset[str]) -> tuple[int, ...]:
    """Which of its registers a load may yet write."""
    if own.exit and pending and line.opcode != "s_endpgm":
        return (-1,)
    return tuple(n for n, name in enumerate(own.reads + own.writes) if name in pending)


def _with_inactive_lanes(
    lines: Sequence[Line], steps: list[Step], convention: Convention
) -> list[Step]:
    """A write under a mask keeps the other lanes, which a read under a wider mask then sees."""
    masked = next((n for n, own in enumerate(steps) if "exec" in own.writes), len(steps))
    steps = list(steps)
    live, seen_wider = set(convention.results), set[str]()
    for index in range(len(steps) - 1, masked, -1):
        own = steps[index]
        if kept := [name for name in own.writes if name in seen_wider and name not in own.reads]:
            own = steps[index] = own._replace(reads=(*own.reads, *kept))
        live.difference_update(own.writes)
        live.update(own.reads)
        if "exec" in own.writes and not re.match(_NARROWS_EXEC, lines[index].code):
            seen_wider.update(filter(is_vector, live))
    return steps


def _in_order(
    lines: Sequence[Line], steps: list[Step], convention: Convention, by_name: bool
) -> Iterator[str]:
    """Each line's place, and its registers, numbered as they first appear."""
    numbers: dict[str, object] = {}
    branched = False
    for index, (line, own) in enumerate(zip(lines, steps, strict=True)):
        branched = branched or bool(own.exit) or "exec" in own.writes
        names = registers(line.code)
        for name in names:
            # Lanes that a mask leaves out may still hold an argument.
            given = branched and is_vector(name) and name in convention.arguments
            fixed = by_name or given or name in convention.results
            numbers.setdefault(name, name if fixed else len(numbers))
        yield f"{index} {[numbers[name] for name in names]}"
