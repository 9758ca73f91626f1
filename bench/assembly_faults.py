"""Faults to seed into one line of assembly or PTX. Each gives the new line, or None."""

import re
from collections.abc import Callable
from random import Random

Fault = Callable[[str, Random], str | None]

_INSTRUCTION = re.compile(r"\t(@!?%p\d+ )?([a-z][\w.:]*)\s*([^#/\n]*(?:#[^ \n][^#/\n]*)*)")
# Parts of an opcode, and what takes their place. They serve all targets.
_OPCODES = {
    "add": "sub", "sub": "add", "and": "or", "xor": "and", "eor": "and", "orr": "and", "or": "and",
    "min": "max", "max": "min", "mul": "add", "div": "mul", "shl": "shr", "shr": "shl",
    "sar": "shr", "sll": "srl", "srl": "sra", "sra": "srl", "lsl": "lsr", "lsr": "asr",
    "asr": "lsr", "movz": "movs", "sext": "zext", "zext": "sext", "neg": "abs", "abs": "neg",
    "zip1": "zip2", "zip2": "zip1", "uzp1": "uzp2", "unpckl": "unpckh", "unpckh": "unpckl",
    "ilvl": "ilvh", "ilvh": "ilvl", "sshll": "ushll", "ushll": "sshll",
}  # fmt: skip
_PREDICATES = {
    "eq": "ne", "ne": "eq", "lt": "le", "le": "lt", "gt": "ge", "ge": "gt", "lo": "ls", "ls": "lo",
    "hi": "hs", "hs": "hi", "mi": "pl", "pl": "mi",
}  # fmt: skip
_X86_CONDITIONS = {
    "e": "ne", "ne": "e", "l": "le", "le": "l", "g": "ge", "ge": "g", "b": "be", "be": "b",
    "a": "ae", "ae": "a", "s": "ns", "ns": "s", "p": "np", "np": "p", "o": "no",
}  # fmt: skip
_X86_CONDITION = re.compile(r"(j|set)(\w{1,2})()|(cmov)(\w{1,2})([wlq])")
# beqz, b.lt, setp.gt.s32, vmslt.vv, fcmp.clt.s, cmhi, masknez
_IN_OPCODE = re.compile(
    r"(b\.?|setp\.|v?ms|vmf|f?cm|x?vs|x?v?fcmp\.cu?|f|s|mask|czero\.|v?p?cmp)"
    r"(eq|ne|lt|le|gt|ge|lo|ls|hi|hs)([zu]*(?:[.bwdqsp].*)?)"
)
_AS_OPERAND = re.compile(r"(?<=, )(eq|ne|lt|le|gt|ge|lo|ls|hi|hs|mi|pl)$")  # csel w0, w1, w2, lt
_NUMBER = re.compile(r"(?:(?<=[$# (+])|^)-?\d+(?![\w.])")
_NOT_COMMUTATIVE = re.compile(
    r"sub|div|rem|mod|s[lr][la]|sh[lr]|[la]s[lr]|lt|le|gt|ge|cmp|sel|bic|andn|orn|shuf|unpck|zip"
    r"|uzp|ilv|pick[eo]|ext$|prmt|mask"
)
_REGISTER = re.compile(r"[%$]?[a-z]+\d*(?:\.\w+)?")
# With the returns of ARM, PowerPC, SystemZ and Mips
_RETURN_OR_NOP = re.compile(r"\t(ret|bx\tlr|pop\S*\t.*pc|mov\tpc|blr$|br\t%r14|jrc?\t\$ra|nop)")


def is_instruction(line: str) -> bool:
    return bool(_INSTRUCTION.match(line)) and " : " not in line


def _parts(line: str) -> tuple[str, str, str]:
    match = _INSTRUCTION.match(line)
    assert match
    return match[1] or "", match[2], match[3].partition("@ ")[0].strip()


def _line(guard: str, opcode: str, operands: str) -> str:
    return f"\t{guard}{opcode} {operands}"


def opcode(line: str, random: Random) -> str | None:
    guard, name, operands = _parts(line)
    part = next((part for part in _OPCODES if part in name.partition(".")[0]), None)
    return _line(guard, name.replace(part, _OPCODES[part], 1), operands) if part else None


def predicate(line: str, random: Random) -> str | None:
    guard, name, operands = _parts(line)
    if match := _IN_OPCODE.fullmatch(name):
        return _line(guard, match[1] + _PREDICATES[match[2]] + match[3], operands)
    if match := _X86_CONDITION.fullmatch(name):
        before, condition, after = (part for part in match.groups() if part is not None)
        if condition in _X86_CONDITIONS:
            return _line(guard, before + _X86_CONDITIONS[condition] + after, operands)
    if match := _AS_OPERAND.search(operands):
        return _line(guard, name, operands[: match.start()] + _PREDICATES[match[0]])
    return None


def constant(line: str, random: Random) -> str | None:
    guard, name, operands = _parts(line)
    if not (numbers := list(_NUMBER.finditer(operands))):
        return None
    number = random.choice(numbers)
    changed = int(number[0]) + (-1 if int(number[0]) > 0 else 1)
    return _line(guard, name, f"{operands[: number.start()]}{changed}{operands[number.end() :]}")


def swapped_operands(line: str, random: Random) -> str | None:
    guard, name, operands = _parts(line)
    end = ";" * operands.endswith(";")
    parts = operands.removesuffix(";").split(", ")
    registers = [index for index, part in enumerate(parts) if _REGISTER.fullmatch(part)]
    att = operands.startswith(("%", "$")) and not end and "%" in operands  # destination last
    sources = registers[:2] if att or len(registers) == 2 else registers[1:3]
    if len(sources) < 2 or not _NOT_COMMUTATIVE.search(name):
        return None
    a, b = sources
    if parts[a] == parts[b]:
        return None
    parts[a], parts[b] = parts[b], parts[a]
    return _line(guard, name, ", ".join(parts) + end)


def dropped_instruction(line: str, random: Random) -> str | None:
    """Not a return: the function would run on into the next one, which is not under test."""
    return None if _RETURN_OR_NOP.match(line) else ""


FAULTS: dict[str, Fault] = {
    "opcode": opcode,
    "predicate": predicate,
    "constant": constant,
    "swapped operands": swapped_operands,
    "dropped instruction": dropped_instruction,
}
