"""The driver's assembly, made from a target's templates.

`triage.scramble` fills the caller-saved registers with garbage. `triage.enter` stands between the
driver and the function under test: it leaves arguments and results alone, fills the callee-saved
registers with garbage, and notes what they hold afterwards.
"""

from collections.abc import Iterator, Sequence

from triage_bot.semantics.backends.machine import addresses
from triage_bot.semantics.interpreter import world
from triage_bot.targets.abis.abi import Abi, Registers


def callee_saved(abi: Abi) -> Iterator[tuple[int, str, Registers]]:
    """Each register, with its offset from GARBAGE, SAVED and RETURNED."""
    named = [(name, kind) for kind in abi.registers for name in kind.callee_saved.split()]
    return ((8 * index, name, kind) for index, (name, kind) in enumerate(named))


def harness(abi: Abi, functions: Sequence[tuple[str, str]]) -> str:
    """`functions` pairs the symbol of each function under test with that of its caller."""
    base = abi.base.format(address=addresses.EXCHANGE)
    places = {"link": addresses.LINK, "target": addresses.TARGET}
    before, after = [], []
    for offset, name, kind in callee_saved(abi):
        before.append(kind.store.format(register=name, offset=addresses.SAVED + offset))
        before.append(kind.load.format(register=name, offset=addresses.GARBAGE + offset))
        after.append(kind.store.format(register=name, offset=addresses.RETURNED + offset))
        after.append(kind.load.format(register=name, offset=addresses.SAVED + offset))
    scramble = [
        kind.load.format(register=name, offset=addresses.GARBAGE + 256 + 16 * index)
        for kind in abi.registers
        for index, name in enumerate(kind.caller_saved.split())
    ]
    call, leave = abi.call.format(**places), abi.leave.format(**places)
    routines = {
        "start": [abi.start.format(main="triage.main")],
        "syscall": [abi.syscall],
        "scramble": [base, *scramble, "ret"],
        "enter": [base, *before, call, base, *after, leave],
    }
    lines = [abi.prelude, ".text", ".p2align 4"]
    for name, body in routines.items():
        lines += [f".globl triage.{name}", f"triage.{name}:", *body]
    lines += [".data", ".p2align 4", ".globl triage.functions", "triage.functions:"]
    lines += [f".quad {function}, {caller}" for function, caller in functions]
    for name, size in (("exchange", addresses.EXCHANGE_SIZE), ("arena", world.ARENA_SIZE)):
        lines += [f'.section .triage.{name},"aw",@nobits', f".zero {size}"]
    return "\n".join([*lines, ".text", ""])
