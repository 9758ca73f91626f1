"""An opcode, taken apart: `mul.wide.s32` is the name `mul`, the modifier `wide` and one type."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from triage_bot.findings.machine import MachineCode
from triage_bot.semantics.unchecked import Unchecked

_TYPE = re.compile(r"(b|s|u|f|bf)(8|16|32|64|128)(x2)?")  # s32, bf16x2


class Type(NamedTuple):
    kind: str  # b, s, u, f or bf
    bits: int  # of one lane
    lanes: int = 1

    @property
    def floating(self) -> bool:
        return self.kind in ("f", "bf")

    @property
    def lowest(self) -> int:
        return -(1 << self.bits - 1) if self.kind == "s" else 0

    @property
    def highest(self) -> int:
        return self.lowest + (1 << self.bits) - 1

    def wrap(self, value: int) -> int:
        """The low bits of a register, as a number of this type."""
        value &= (1 << self.bits) - 1
        return value - (1 << self.bits) if self.kind == "s" and value >> self.bits - 1 else value


PREDICATE = Type("b", 1)
U32 = Type("u", 32)


class Operation(NamedTuple):
    """What an instruction computes in one lane. Floats come and go as their bits."""

    result: Type
    sources: tuple[Type, ...]
    compute: Callable[..., int]


@dataclass(frozen=True)
class Opcode:
    text: str
    name: str
    modifiers: frozenset[str]
    types: tuple[Type, ...]

    def unknown(self) -> Unchecked:
        return Unchecked(MachineCode.UNKNOWN_PTX, self.text)

    def only(self, *modifiers: str) -> None:
        """A modifier that we do not know may change the result."""
        if not self.modifiers.issubset(modifiers):
            raise self.unknown()


@lru_cache(maxsize=4096)
def read_opcode(text: str) -> Opcode:
    name, *parts = text.split(".")
    modifiers, types = set(), []
    for part in parts:
        if match := _TYPE.fullmatch(part):
            types.append(Type(match[1], int(match[2]), 2 if match[3] else 1))
        elif part == "pred":
            types.append(PREDICATE)
        else:
            modifiers.add(part)
    return Opcode(text, name, frozenset(modifiers), tuple(types))
