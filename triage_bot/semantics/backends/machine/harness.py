"""The driver's assembly, made from a target's templates.

`triage.scramble` fills the caller-saved registers with garbage. `triage.enter` stands between the
driver and the function under test: it leaves arguments and results alone, fills the callee-saved
registers with garbage, and notes what they hold afterwards.
"""

from collections.abc import Iterator

from triage_bot.semantics.backends.machine import addresses
from triage_bot.semantics.ir.layout import round_up
from triage_bot.targets.abis.abi import Abi, Registers


def callee_saved(abi: Abi) -> Iterator[tuple[int, str, Registers]]:
    """Each register, with its offset from GARBAGE, SAVED and RETURNED."""
    offset = 0
    for kind in abi.registers:
        for name in kind.callee_saved.split():
            offset = round_up(offset, kind.size)
            yield offset, name, kind
            offset += kind.size


def harness(abi: Abi) -> str:
    def filled(template: str, register: str = "", offset: int = 0) -> str:
        places = {"link": addresses.LINK, "target": addresses.TARGET, "main": "triage.main"}
        return template.format(
            address=addresses.EXCHANGE, register=register, offset=offset, **places
        )

    before = [filled(abi.store_sp, offset=addresses.RETURNED + addresses.SP_BEFORE)]
    after = [filled(abi.store_sp, offset=addresses.RETURNED + addresses.SP_AFTER)]
    for offset, name, kind in callee_saved(abi):
        before.append(filled(kind.store, name, addresses.SAVED + offset))
        before.append(filled(kind.load, name, addresses.GARBAGE + offset))
        after.append(filled(kind.store, name, addresses.RETURNED + offset))
        after.append(filled(kind.load, name, addresses.SAVED + offset))
    scramble = [
        filled(kind.load, name, addresses.GARBAGE + 512 + 16 * index)
        for kind in abi.registers
        for index, name in enumerate(kind.caller_saved.split())
    ]
    base = filled(abi.base)
    routines = {
        "start": [filled(abi.start)],
        "syscall": [abi.syscall],
        "scramble": [base, *scramble, abi.ret],
        "enter": [base, *before, filled(abi.call), base, *after, filled(abi.leave)],
    }
    lines = [".text", abi.prelude, ".p2align 4"]
    for name, body in routines.items():
        lines += [
            f".globl triage.{name}",
            f".type triage.{name}, STT_FUNC",
            f"triage.{name}:",
            *body,
        ]
    lines += [abi.postlude, '.section .triage.exchange,"aw",%nobits']
    return "\n".join([*lines, f".zero {addresses.EXCHANGE_SIZE}", ".text", ""])
