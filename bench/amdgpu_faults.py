"""Faults to seed into one line of AMDGPU assembly. Each gives the new line, or None."""

import re
from collections.abc import Callable, Sequence
from random import Random

Fault = Callable[[Sequence[str], int, Random], str | None]

_INSTRUCTION = re.compile(r"(?:[sv]|ds|buffer|flat|global|scratch)_\w+ ")
# These compute nothing. Waits have a fault of their own, and hazards are not modelled.
_FOR_TIMING = ("s_wait", "s_delay_alu", "s_clause", "s_nop", "s_sendmsg", "s_setprio")
_OPCODES = {
    "add": "sub", "sub": "add", "and": "or", "or": "and", "xor": "and", "min": "max", "max": "min",
    "mul": "add", "lshl": "lshr", "lshr": "lshl", "ashr": "lshr", "lshlrev": "lshrrev",
    "lshrrev": "ashrrev", "ashrrev": "lshrrev", "minimum": "maximum", "maximum": "minimum",
    "min3": "max3", "max3": "min3", "addc": "subb", "subb": "addc", "floor": "ceil", "mov": "not",
    "eq": "ne", "ne": "eq", "lg": "eq", "lt": "le", "le": "lt", "gt": "ge", "ge": "gt", "o": "u",
    "u": "o", "execz": "execnz", "execnz": "execz", "scc0": "scc1", "scc1": "scc0",
    "vccz": "vccnz", "vccnz": "vccz",
}  # fmt: skip
_NUMBER = re.compile(r"(?:(?<=, )|(?<=offset:))(?:-?\d+|0x[\da-f]+)(?![\w.])")
_NOT_COMMUTATIVE = re.compile(
    r"sub|sh[lr]|_[lg][te]_|cndmask|cselect|n2|not1|perm|bf[ei]|align|pack|ldexp"
)
_REGISTERS = re.compile(r"\b([sv])(?:(\d+)|\[(\d+):(\d+)\])")
_WAITS_FOR = {"s": ("lgkmcnt", "kmcnt"), "ds": ("lgkmcnt", "dscnt")}


def _computes(line: str) -> bool:
    return bool(_INSTRUCTION.match(line)) and not line.startswith(_FOR_TIMING)


def opcode(lines: Sequence[str], number: int, random: Random) -> str | None:
    name, _, operands = lines[number].partition(" ")
    words = name.split("_")
    index = next((n for n, word in enumerate(words) if word in _OPCODES), None)
    if index is None or not _computes(lines[number]):
        return None
    words[index] = _OPCODES[words[index]]
    if "sh" in words[index]:  # v_ashrrev_i32, but v_lshrrev_b32
        words[index + 1] = re.sub(
            r"^[bi]", "i" if "ashr" in words[index] else "b", words[index + 1]
        )
    return f"{'_'.join(words)} {operands}"


def constant(lines: Sequence[str], number: int, random: Random) -> str | None:
    line = lines[number].partition(";")[0]
    if not (_computes(line) and (numbers := list(_NUMBER.finditer(line)))):
        return None
    found = random.choice(numbers)
    value, step = int(found[0], 0), 4 if line.startswith("s_load") else 1  # it ignores two bits
    changed = value - step if value >= step else value + step
    written = hex(changed) if "x" in found[0] else str(changed)
    return line[: found.start()] + written + line[found.end() :]


def swapped_operands(lines: Sequence[str], number: int, random: Random) -> str | None:
    name, _, rest = lines[number].partition(" ")
    if not (_computes(lines[number]) and _NOT_COMMUTATIVE.search(name)):
        return None
    operands, space, modifiers = re.split(r"(?<!,)( |$)", rest, maxsplit=1)
    parts = operands.split(", ")
    first = 0 if name.startswith(("s_cmp", "v_cmpx")) else 1
    first += name.startswith("v_sub") and len(parts) > 3  # after the carry
    if len(parts) < first + 2 or parts[first] == parts[first + 1]:
        return None
    parts[first], parts[first + 1] = parts[first + 1], parts[first]
    return f"{name} {', '.join(parts)}{space}{modifiers}"


def dropped_instruction(lines: Sequence[str], number: int, random: Random) -> str | None:
    return "" if _computes(lines[number]) and not lines[number].startswith("s_setpc") else None


def dropped_wait(lines: Sequence[str], number: int, random: Random) -> str | None:
    """One for all of a load before it, whose result is then read with no other wait between."""
    wait = lines[number]
    if not wait.startswith("s_wait"):
        return None
    for load in _up_to_a_wait(lines[:number][::-1]):
        unit, _, verb = load.partition("_")
        counters = _WAITS_FOR.get(unit, ("vmcnt", "loadcnt"))
        if (
            verb.startswith(("load", "read"))
            and unit != "v"
            and re.search(rf"({'|'.join(counters)})(\(0\)|\w* 0x0)", wait)
        ):
            filled = _registers(load.split(", ")[0])
            after = _up_to_a_wait(lines[number + 1 :])
            if any(filled & _registers(line.partition(", ")[2]) for line in after):
                return ""
    return None


def _up_to_a_wait(lines: Sequence[str]) -> Sequence[str]:
    """Or up to the end of the block."""
    ends = (
        n
        for n, line in enumerate(lines)
        if line.startswith(("s_wait", ".L", "; %bb")) or "branch" in line
    )
    return lines[: next(ends, len(lines))]


def _registers(text: str) -> set[tuple[str, int]]:
    return {
        (file, number)
        for file, one, first, last in _REGISTERS.findall(text)
        for number in range(int(one or first), int(one or last) + 1)
    }


FAULTS: dict[str, Fault] = {
    "opcode": opcode,
    "constant": constant,
    "swapped operands": swapped_operands,
    "dropped instruction": dropped_instruction,
    "dropped wait": dropped_wait,
}
