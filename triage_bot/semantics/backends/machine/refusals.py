"""Code that would run, but not as its IR means, is refused. Each function raises Unchecked."""

import re

from triage_bot.filecheck.shell import Invocation
from triage_bot.findings.machine import MachineCode
from triage_bot.semantics.backends.machine.darwin import is_darwin
from triage_bot.semantics.backends.machine.source import direct_calls
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Function, Global, walk
from triage_bot.semantics.reference import Reference
from triage_bot.semantics.unchecked import Unchecked
from triage_bot.targets.abis.abi import Abi

# These need a run-time library, or change what a call may assume or must keep.
_ATTRIBUTES = (
    "naked", "interrupt", "safestack", "shadowcallstack", "split-stack", "gc", "prologue", "thunk",
    "alignstack", "no_callee_saved_registers", "no_caller_saved_registers",
)  # fmt: skip
_OPTIONS = re.compile(r"call-saved|reserve-lr|enable-ipra|enable-implicit-null-checks")
_METADATA = ("override-stack-alignment", "absolute_symbol")
# The interpreter records a call to such a function, or runs a body that llc does not print.
_OTHER_BODY = ("weak", "linkonce", "available_externally")
_PLAIN_NAME = re.compile(r"[A-Za-z_.][\w.]*+", re.ASCII)
_DARWIN_TAKES_INTEGERS = re.compile(r"__(?:extend|trunc[sd]f)[hb]f\w++")  # __truncsfhf2


def refuse_setting(module: Module, llc: Invocation) -> None:
    if found := _OPTIONS.search(" ".join(llc.argv)):
        raise Unchecked(MachineCode.CONVENTION, found[0])
    for name in _METADATA:
        if name in module.text:
            raise Unchecked(MachineCode.CONVENTION, name)


def refuse_function(module: Module, function: Function) -> None:
    """For the function under test and each one that it reaches."""
    if found := _OPTIONS.search(function.attributes.get("target-features", "")):
        raise Unchecked(MachineCode.CONVENTION, found[0])
    refuse_function_addresses(module, function)
    refused = [name for name in _ATTRIBUTES if name in function.attributes]
    for callee, call in direct_calls(function):
        if call.call and module.is_function(callee):
            attributes = {**module.function(callee).attributes, **call.call.attributes}
            refused += [name for name in (*_ATTRIBUTES, *_OTHER_BODY) if name in attributes]
    if refused:
        raise Unchecked(MachineCode.CONVENTION, refused[0])


def refuse_function_addresses(module: Module, function: Function) -> None:
    """Code does not lie where the interpreter takes it to."""
    for instruction in function.instructions:
        if instruction.call and not isinstance(instruction.call.callee, Global):
            raise Unchecked(MachineCode.FUNCTION_ADDRESS)
        for operand in instruction.operands:
            for part in walk(operand):
                if isinstance(part, Global) and module.is_function(part.name):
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
