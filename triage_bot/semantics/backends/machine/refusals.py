"""Code that would run, but not as its IR means, is refused. Each function raises Unchecked.

What the source and the RUN line alone rule out is in the contract.
"""

import re

from triage_bot.findings.machine import MachineCode
from triage_bot.semantics.backends.machine.darwin import is_darwin
from triage_bot.semantics.contract.machine_triggers import uses_function_address
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Function
from triage_bot.semantics.reference import Reference
from triage_bot.semantics.unchecked import Unchecked
from triage_bot.targets.abis.abi import Abi

_PLAIN_NAME = re.compile(r"[A-Za-z_.][\w.]*+", re.ASCII)
_DARWIN_TAKES_INTEGERS = re.compile(r"__(?:extend|trunc[sd]f)[hb]f\w++")  # __truncsfhf2


def refuse_function_addresses(module: Module, function: Function) -> None:
    if uses_function_address(module, function):
        raise Unchecked(MachineCode.FUNCTION_ADDRESS)


def refuse_globals(reference: Reference) -> None:
    """For those that the source's runs came upon, in other globals' initializers too."""
    for name in reference.world.globals:
        if reference.world.source.is_function(name):
            raise Unchecked(MachineCode.FUNCTION_ADDRESS)
        if not _PLAIN_NAME.fullmatch(name):  # its symbol is spelt otherwise, so it cannot be moved
            raise Unchecked(MachineCode.CONVENTION, f"@{name}")


def refuse_extensions(abi: Abi, stated: str) -> None:
    if abi.unusable_extensions and (found := re.search(abi.unusable_extensions, stated)):
        raise Unchecked(MachineCode.CANNOT_RUN, found[0])


def refuse_code(abi: Abi, triple: str, code: str) -> None:
    if abi.cannot_run and (found := re.search(abi.cannot_run, code, re.MULTILINE)):
        raise Unchecked(MachineCode.CANNOT_RUN, found[0].split()[0])
    if "_MergedGlobals" in code:  # they cannot be moved apart
        raise Unchecked(MachineCode.CANNOT_RUN, "_MergedGlobals")
    if is_darwin(triple) and (found := _DARWIN_TAKES_INTEGERS.search(code)):
        raise Unchecked(MachineCode.MISSING_SYMBOL, found[0])
