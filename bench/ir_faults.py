"""Faults to seed into a function as opt prints it. Each takes one line, and may not apply to it."""

import re
from collections.abc import Callable
from random import Random

# Takes the function's text, one of its lines and a source of chance, and gives the new text.
Fault = Callable[[str, str, Random], str | None]

_OPCODES = {
    "add": "sub", "sub": "add", "mul": "add", "and": "or", "or": "and", "xor": "and", "shl": "lshr",
    "lshr": "ashr", "ashr": "lshr", "udiv": "sdiv", "sdiv": "udiv", "urem": "srem", "srem": "urem",
    "zext": "sext", "sext": "zext", "fadd": "fsub", "fsub": "fadd", "fmul": "fdiv", "fdiv": "fmul",
    "sitofp": "uitofp", "uitofp": "sitofp", "fptosi": "fptoui", "fptoui": "fptosi",
}  # fmt: skip
_INTRINSICS = {
    "smin": "smax", "smax": "umax", "umin": "smin", "umax": "umin", "ctlz": "cttz", "cttz": "ctlz",
    "fshl": "fshr", "fshr": "fshl", "minnum": "maxnum", "maxnum": "minnum", "floor": "ceil",
    "uadd": "sadd", "sadd": "uadd", "usub": "ssub", "ssub": "usub", "bswap": "bitreverse",
}  # fmt: skip
_PREDICATES = {"eq": "ne", "ne": "eq", "lt": "le", "le": "lt", "gt": "ge", "ge": "gt"}
_FLAGS = {
    **dict.fromkeys(("add", "sub", "mul", "shl", "trunc"), ("nsw", "nuw")),
    **dict.fromkeys(("lshr", "ashr", "udiv", "sdiv"), ("exact",)),
    **dict.fromkeys(("fadd", "fsub", "fmul", "fdiv", "fneg", "fcmp"), ("nnan", "ninf")),
    **dict.fromkeys(("zext", "uitofp"), ("nneg",)),
    "or": ("disjoint",),
    "icmp": ("samesign",),
    "getelementptr": ("inbounds", "nuw"),
}

_TYPE = r"(?:<[^<>]*>|\w+)"
_VALUE = r"(?:%[-\w.]+|-?[\w.+]+|splat \([^()]*\)|<[^<>]*>)"
_INTEGER_FLAGS = r"(?: (?:nuw|nsw|exact|disjoint|nneg))*"
_ALL_FLAGS = (
    r"(?: (?:nuw|nsw|exact|disjoint|samesign|nnan|ninf|nsz|arcp|contract|afn|reassoc|fast))*"
)
_OPCODE = re.compile(rf" = (\w+){_INTEGER_FLAGS}")
_CALLEE = re.compile(r"(?<=@llvm\.)[a-z]+")
_PREDICATE = re.compile(rf"(cmp{_ALL_FLAGS} [sou]?)(eq|ne|lt|le|gt|ge) ")
_CONSTANT = re.compile(r"(?:(?<=, )|(?<=i\d )|(?<=i\d\d ))-?\d+(?![\w.])")
_NOT_COMMUTATIVE = re.compile(
    rf"( = (?:f?sub|shl|[al]shr|[suf]div|[suf]rem|[if]cmp){_ALL_FLAGS}(?: [sou][lg][te])? {_TYPE} )"
    rf"({_VALUE})(, )({_VALUE})$"
)
_ARMS = re.compile(rf"( = select.*?, {_TYPE} )({_VALUE})(, {_TYPE} )({_VALUE})$")
_BINARY = re.compile(rf"  (%[-\w.]+) = (\w+){_ALL_FLAGS} {_TYPE} (%[-\w.]+)(?:, {_VALUE})?$")


def _with(text: str, line: str, new: str) -> str | None:
    return text.replace(f"\n{line}\n", f"\n{new}\n", 1) if new != line else None


def opcode(text: str, line: str, random: Random) -> str | None:
    match = _OPCODE.search(line)
    if match and match[1] in _OPCODES:
        return _with(text, line, line.replace(match[0], f" = {_OPCODES[match[1]]}", 1))
    return _with(text, line, _CALLEE.sub(lambda name: _INTRINSICS.get(name[0], name[0]), line))


def predicate(text: str, line: str, random: Random) -> str | None:
    return _with(text, line, _PREDICATE.sub(lambda m: f"{m[1]}{_PREDICATES[m[2]]} ", line))


def constant(text: str, line: str, random: Random) -> str | None:
    # A field's number, a lane of a shuffle or an intrinsic's option could make the IR invalid.
    if re.search(r"value |shufflevector|getelementptr.*[%{].*, ptr|@llvm\.|range\(", line):
        return None
    found = list(_CONSTANT.finditer(line))
    if not found:
        return None
    match = random.choice(found)
    number = int(match[0]) + random.choice((1, -1))
    return _with(text, line, f"{line[: match.start()]}{number}{line[match.end() :]}")


def swapped_operands(text: str, line: str, random: Random) -> str | None:
    match = _NOT_COMMUTATIVE.search(line) or _ARMS.search(line)
    if not match:
        return None
    return _with(text, line, line[: match.start()] + match.expand(r"\1\4\3\2"))


def dropped_instruction(text: str, line: str, random: Random) -> str | None:
    """The first operand of arithmetic takes the result's place."""
    if line.startswith("  store ") or (line.startswith("  call void") and "@llvm." not in line):
        return _with(text, line, "")
    match = _BINARY.match(line)
    if not match or match[2] not in (*_OPCODES, "fneg") or match[1][1:].isdecimal():
        return None
    without = text.replace(f"\n{line}\n", "\n", 1)
    return re.sub(re.escape(match[1]) + r"(?![-\w.])", match[3], without)


def added_flag(text: str, line: str, random: Random) -> str | None:
    match = _OPCODE.search(line)
    flags = [f for f in _FLAGS.get(match[1] if match else "", ()) if f" {f} " not in line]
    if re.search(r"inbounds .*, ptr [^,]*(, i\d+ \d+)+$", line):
        return None  # with offsets that are not negative, `inbounds` implies `nuw`
    if not match or not flags or " fast " in line:
        return None
    start = f" = {match[1]}"
    return _with(text, line, line.replace(start, f"{start} {random.choice(flags)}", 1))


FAULTS: dict[str, Fault] = {
    fault.__name__.replace("_", " "): fault
    for fault in (opcode, predicate, constant, swapped_operands, dropped_instruction, added_flag)
}
