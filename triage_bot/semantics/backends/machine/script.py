"""The script that the driver follows, and the reports that it writes back.

Each step and each report starts with four words: its kind, an address, a size and a number.
"""

import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

_HEAD = struct.Struct("<4Q")
# Linux numbers these alike on all targets.
SIGILL, SIGVTALRM = 4, 26
SIGNALS = {
    SIGILL: "SIGILL",
    5: "SIGTRAP",
    7: "SIGBUS",
    8: "SIGFPE",
    11: "SIGSEGV",
    SIGVTALRM: "SIGVTALRM",
}


class Step(IntEnum):
    EXIT = 0
    CATCH = 1  # the signal of that number
    FORK = 2  # a child follows the next `size` bytes of the script; reported when it has ended
    LOAD = 3  # the next `size` bytes of the script go to the address
    CALL = 4  # the function of that number
    SAVE = 5  # report `size` bytes from the address
    SAVE_CALLS = 6  # as SAVE; the size is at the address
    SIGNAL = 7  # only as a report, after which the child ends


class Report(NamedTuple):
    kind: int
    address: int
    number: int
    data: bytes


def step(kind: Step, address: int = 0, size: int = 0, number: int = 0) -> bytes:
    return _HEAD.pack(kind, address, size, number)


def load(address: int, data: bytes) -> bytes:
    return step(Step.LOAD, address, len(data)) + data


def script(children: list[bytes]) -> bytes:
    """Each runs in a process of its own, so that one that traps or hangs costs no other."""
    parts = [step(Step.CATCH, number=signal) for signal in SIGNALS]
    for child in children:
        parts += [step(Step.FORK, size=len(child) + _HEAD.size), child, step(Step.EXIT)]
    return b"".join(parts)


def reports(output: bytes) -> Iterator[list[Report]]:
    """Those of each child that ended."""
    found: list[Report] = []
    at = 0
    while at + _HEAD.size <= len(output):
        kind, address, size, number = _HEAD.unpack_from(output, at)
        at += _HEAD.size + size
        if kind == Step.FORK:
            yield found
            found = []
        elif kind in (Step.SAVE, Step.SIGNAL):
            found.append(Report(kind, address, number, output[at - size : at]))
        else:
            return
