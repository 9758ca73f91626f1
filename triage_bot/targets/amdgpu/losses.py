"""What AMDGPU code should not lose, in assembly or in MIR: its memory model and its hazards."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from triage_bot.findings.finding import Finding
from triage_bot.findings.review import Worse
from triage_bot.targets.amdgpu.operands import registers
from triage_bot.targets.amdgpu.waits import counters, in_flight
from triage_bot.targets.lines import Line, Role
from triage_bot.targets.steps import Subject

# These match from the start of an opcode, in lower case.
_ORDERING = {
    Worse.INVALIDATE_LOST: r"buffer_(?:wbinvl1|gl[01]_inv|inv)|global_(?:wb)?inv|s_dcache_inv",
    Worse.WRITE_BACK_LOST: r"buffer_wbl2|global_wb|s_dcache_wb",
    Worse.BARRIER_LOST: r"s_barrier",
}
_ATOMIC = r"\w+?_atomic_|ds_(?!read|write|load|store|b?permute|swizzle)"
_WAIT = r"s_wait(?:cnt(?!_depctr)|_\w*cnt)"
_PADDING = r"[sv]_nop|s_waitcnt_depctr|s_wait_alu"
_ORDERED_INPUT = r"\b(?:acquire|release|acq_rel|seq_cst)\b|ATOMIC_FENCE|amdgcn\.s\.barrier"
_HAZARD_TEST = r"hazard|wait[-_]states"
# What a wait is for, by the names of its counters on any processor
_WAITS_FOR = {"vm": "vm", "load": "vm", "vs": "vs", "store": "vs", "lgkm": "lgkm", "ds": "lgkm"}


def losses(old: Subject, new: Subject) -> Iterator[Finding]:
    was, now = ([x for x in side.lines if x.role is Role.INSTRUCTION] for side in (old, new))
    if not was or not now:
        return
    # Where atomics were merged or a loop around one went, their cache operations go too.
    keeps_atomics = len(_matching(_ATOMIC, now)) >= len(_matching(_ATOMIC, was))
    for kind, pattern in _ORDERING.items():
        before, after = _matching(pattern, was), _matching(pattern, now)
        if len(after) < len(before) and (keeps_atomics or kind is Worse.BARRIER_LOST):
            yield Finding(kind, _first_gone(before, after), (len(before), len(after)))
    if keeps_atomics and any(re.search(_ORDERED_INPUT, text) for text in new.input):
        yield from _ordering_waits(was, now)
    if _only_loses(_WAIT, was, now):
        yield from _early_reads(was, now)
    if re.search(_HAZARD_TEST, f"{new.path.rpartition('/')[2]} {new.name} {new.command}".lower()):
        yield from _wait_states(was, now)


def _ordering_waits(was: list[Line], now: list[Line]) -> Iterator[Finding]:
    """A fence may be nothing but a wait. Other changes move waits, so then only some count."""
    before, after = _drained(was, anywhere=True), _drained(now, anywhere=True)
    lost = before - after
    if _others(_WAIT, was) != _others(_WAIT, now):
        lost &= _drained(was, anywhere=False) - _drained(now, anywhere=False)
    if lost:
        counts = sum(before[key] for key in lost), sum(after[key] for key in lost)
        gone = _first_gone(_matching(_WAIT, was), _matching(_WAIT, now))
        yield Finding(Worse.WAIT_LOST, gone, counts)


def _drained(lines: list[Line], anywhere: bool) -> Counter[str]:
    """How often each counter is waited down to 0, next to an atomic, cache operation or barrier."""
    groups = [list(own) for _, own in groupby(lines, lambda line: bool(_matching(_WAIT, [line])))]
    ordering = "|".join((_ATOMIC, *_ORDERING.values()))
    found: Counter[str] = Counter()
    for index, waits in enumerate(groups):
        beside = groups[index - 1][-1:] if index else []
        beside += (following[0] for following in groups[index + 1 : index + 2])
        if _matching(_WAIT, waits[:1]) and (anywhere or _matching(ordering, beside)):
            found.update({name for wait in waits for name in _emptied(wait)})
    return found


def _emptied(wait: Line) -> list[str]:
    if wait.opcode.isupper() or wait.opcode.endswith("_soft"):  # MIR encodes the counts.
        return ["vs" if re.search("VS|STORE", wait.opcode) else "vm"]
    return [_WAITS_FOR[name] for name, n in counters(wait).items() if not n and name in _WAITS_FOR]


def _early_reads(was: list[Line], now: list[Line]) -> Iterator[Finding]:
    before, after = (
        [
            line
            for line, pending in zip(side, in_flight(side), strict=True)
            if pending.intersection(registers(line.code.partition(", ")[2]))
        ]
        for side in (was, now)
    )
    if len(after) > len(before):
        yield Finding(Worse.READ_BEFORE_WAIT, _first_gone(after, before), (len(before), len(after)))


def _wait_states(was: list[Line], now: list[Line]) -> Iterator[Finding]:
    """Another instruction is a wait state too, so with other changes only the last one counts."""
    sides = [_matching(_PADDING, side) for side in (was, now)]
    before, after = (sum(map(_length, side)) for side in sides)
    if after < before and (not after or _others(_PADDING, was) == _others(_PADDING, now)):
        yield Finding(Worse.WAIT_STATES_LOST, _first_gone(*sides), (before, after))


def _length(padding: Line) -> int:
    """`s_nop 3` is four wait states."""
    more = re.search(r"s_nop (\d{1,5})", padding.code.lower())
    return 1 + int(more[1]) if more else 1


def _matching(pattern: str, lines: Sequence[Line]) -> list[Line]:
    return [line for line in lines if re.match(pattern, line.opcode.lower())]


def _others(pattern: str, lines: Sequence[Line]) -> list[str]:
    ignored = f"{pattern}|s_delay_alu|s_clause"
    return [line.shape for line in lines if not re.match(ignored, line.opcode.lower())]


def _only_loses(pattern: str, was: list[Line], now: list[Line]) -> bool:
    before, after = (Counter(x.code for x in _matching(pattern, side)) for side in (was, now))
    return after < before and _others(pattern, was) == _others(pattern, now)


def _first_gone(before: list[Line], after: list[Line]) -> tuple[str]:
    gone = Counter(line.code for line in before) - Counter(line.code for line in after)
    return (next(iter(gone), before[0].code),)
