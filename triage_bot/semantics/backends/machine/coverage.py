"""Which blocks of the assembly ran, by qemu's log of the code that it translates.

qemu translates a run of instructions, up to a branch, when it first gets there. So a block counts
for the first call that reaches it.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping

# Our own label, the start of a translation, or an instruction's address and bytes:
# `0x08001234:  00008067  ret`. Where qemu has no disassembler, all the bytes follow: `OBJD-T: 2080`
_LINE = re.compile(
    rb"^(?:call (\d{1,9})$|(IN:)|0x([0-9a-f]{1,16}):|OBJD-T: ([0-9a-f]++))", re.MULTILINE
)
_PROLOGUE = 64  # bytes that may lie between a function's address and its first block


def options(addresses: Collection[int]) -> tuple[str, ...]:
    """qemu's, to log the blocks at these addresses."""
    return "-d", "in_asm", "-dfilter", f"{min(addresses) - _PROLOGUE:#x}..{max(addresses):#x}"


def label(call: int) -> bytes:
    """What the driver adds to the log before each call."""
    return b"\ncall %d\n" % call


def blocks_by_call(log: bytes, addresses: Mapping[int, int]) -> Mapping[int, set[int]]:
    """`addresses` has the address of each block."""
    at: defaultdict[int, list[int]] = defaultdict(list)
    for block, address in addresses.items():
        at[address].append(block)
    found: defaultdict[int, set[int]] = defaultdict(set)
    call, done = -1, None  # the address up to which this translation has been read
    for number, start, address_text, dumped in _LINE.findall(log):
        if number or start:
            call, done = int(number or call), None
            continue
        if address_text:
            first = done or int(address_text, 16)
            done = int(address_text, 16) + 1
        else:
            first = (done or 0) - 1
            done = first + len(dumped) // 2 + 1
        # After an unknown instruction, the disassembler may print addresses that skip a block's.
        for each in range(first, min(done - bool(dumped), first + 64)):
            found[call].update(at.get(each, ()))
    return found
