"""Which loads may not have arrived yet. A result is there only once a wait has covered its load."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from triage_bot.targets.amdgpu.operands import WAIT, registers
from triage_bot.targets.lines import Line

# For each kind of load: its opcodes, and the counters that wait for it, under all their names.
_VECTOR_MEMORY, _LDS = ("vm", "load"), ("lgkm", "ds")
_KINDS = {
    "vector": (r"(?:global|scratch|t?buffer)_load_(?!.*?lds)", (_VECTOR_MEMORY,)),
    "lds": (r"ds_(?:read|load|b?permute|swizzle|\w+?_rtn)", (_LDS,)),
    "scalar": (r"s_(?:buffer_)?load_", (("lgkm", "km"),)),
    "flat": (r"flat_load_", (_VECTOR_MEMORY, _LDS)),
    "image": (r"image_(?!store)", (("vm", "load", "sample", "bvh"),)),
    "atomic": (r"(?:global|flat|buffer)_atomic_.*? (?:glc|sc0|th:\w*RETURN)", (_VECTOR_MEMORY,)),
}
_IN_ORDER = ("vector", "lds")  # so a wait may leave some of these outstanding
_MOST_OUTSTANDING = 256  # No counter holds this many, so the hardware has waited for the others.


class _Load(NamedTuple):
    kind: str
    counter: tuple[str, ...]
    results: tuple[str, ...]


def counters(line: Line) -> dict[str, int]:
    """How many operations a wait leaves outstanding: `s_waitcnt vmcnt(1)` gives {"vm": 1}."""
    if not re.match(WAIT, line.code):
        return {}
    if named := re.findall(r"\b(vm|lgkm|exp)cnt\((\d{1,3})\)", line.code):
        return {name: int(count) for name, count in named}
    names = re.findall(r"_([a-z]+?)cnt", line.opcode.removeprefix("s_waitcnt"))
    number = re.search(r"0x([\da-f]{1,4})$", line.code)
    value = int(number[1], 16) if number else 0xFFFF
    # s_wait_loadcnt_dscnt has a byte for each.
    return dict(zip(names, divmod(value, 256) if len(names) == 2 else [value], strict=False))


def in_flight(lines: Sequence[Line]) -> Iterator[frozenset[str]]:
    """For each line, in the order of the text: the registers that a load may yet write.

    Stores are not counted, though old processors count them, so this may name too many.
    """
    loads: list[_Load] = []
    pending = frozenset[str]()
    for line in lines:
        yield pending
        if allowed := counters(line):
            loads = list(_after_wait(loads, allowed))[::-1]
            pending = frozenset(name for load in loads for name in load.results)
        elif not line.code.startswith(("v_", ";")):
            for kind, (pattern, waited_by) in _KINDS.items():
                if re.match(pattern, line.code):
                    results = registers(line.code.partition(", ")[0])
                    loads += (_Load(kind, counter, results) for counter in waited_by)
                    del loads[:-_MOST_OUTSTANDING]
                    pending = pending.union(results)


def _after_wait(loads: list[_Load], allowed: dict[str, int]) -> Iterator[_Load]:
    """The newest first."""
    later = dict.fromkeys(_KINDS, 0)
    for load in reversed(loads):
        limits = [allowed[name] for name in load.counter if name in allowed]
        if not limits or min(limits) > later[load.kind]:
            yield load
        later[load.kind] += load.kind in _IN_ORDER
