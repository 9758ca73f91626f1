"""How each processor's code runs as a Linux program, one file for each.

A file that defines `ABIS` is found by itself: nothing else lists them.
"""

import pkgutil
import re
from functools import cache
from importlib import import_module

from triage_bot.targets.abis.abi import Abi


@cache
def all_abis() -> tuple[Abi, ...]:
    modules = (import_module(f"{__name__}.{file.name}") for file in pkgutil.iter_modules(__path__))
    return tuple(abi for module in modules for abi in getattr(module, "ABIS", ()))


def abi_of(architecture: str, setting: str) -> Abi | None:
    """`setting` is the triple with llc's options."""
    fitting = (abi for abi in all_abis() if re.fullmatch(abi.architectures, architecture))
    return next((abi for abi in fitting if re.search(abi.only_with, setting)), None)
