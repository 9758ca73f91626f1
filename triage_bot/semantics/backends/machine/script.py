"""The script that the driver follows, and the reports that it writes back.

Each step and each report starts with four words: its kind, an address, a size and a number.
"""

import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from triage_bot.targets.abis.abi import Abi


class Step(IntEnum):
    EXIT = 0
    CATCH = 1  # the signal of that number
    FORK = 2  # a child follows the next `size` bytes of the script; reported when it has ended
    LOAD = 3  # the next `size` bytes of the script go to the address
    CALL = 4  # the caller of that number. First, `size` bytes of LABEL go to standard error
    SAVE = 5  # report `size` bytes from the address
    SAVE_CALLS = 6  # as SAVE; the size is at the address
    SIGNAL = 7  # only as a report, after which the child ends


class Report(NamedTuple):
    kind: int
    address: int
    number: int
    data: bytes


class Script:
    """In one processor's word size and byte order."""

    def __init__(self, abi: Abi) -> None:
        self._signals = abi.signals.numbers.values()
        self._order = "<" if abi.byte_order == "little" else ">"
        self._word = "Q" if abi.bits == 64 else "I"
        self._head = struct.Struct(self._order + 4 * self._word)

    def words(self, *values: int) -> bytes:
        return struct.pack(self._order + len(values) * self._word, *values)

    def word_at(self, data: bytes, offset: int) -> int:
        return int(struct.unpack_from(self._order + self._word, data, offset)[0])

    def step(self, kind: Step, address: int = 0, size: int = 0, number: int = 0) -> bytes:
        return self._head.pack(kind, address, size, number)

    def load(self, address: int, data: bytes) -> bytes:
        return self.step(Step.LOAD, address, len(data)) + data

    def whole(self, children: list[bytes]) -> bytes:
        """Each runs in a process of its own, so that one that traps or hangs costs no other."""
        parts = [self.step(Step.CATCH, number=signal) for signal in self._signals]
        for child in children:
            size = len(child) + self._head.size
            parts += [self.step(Step.FORK, size=size), child, self.step(Step.EXIT)]
        return b"".join(parts)

    def reports(self, output: bytes) -> Iterator[list[Report]]:
        """Those of each child that ended."""
        found: list[Report] = []
        at = 0
        while at + self._head.size <= len(output):
            kind, address, size, number = self._head.unpack_from(output, at)
            at += self._head.size + size
            if kind == Step.FORK:
                yield found
                found = []
            elif kind in (Step.SAVE, Step.SIGNAL):
                found.append(Report(kind, address, number, output[at - size : at]))
            else:
                return
