"""How each processor's code runs as a Linux program, one file for each.

A file that defines `ABIS` is found by itself: nothing else lists them.
"""

import pkgutil
from functools import cache
from importlib import import_module

from triage_bot.targets.abis.abi import Abi


@cache
def all_abis() -> tuple[Abi, ...]:
    modules = (import_module(f"{__name__}.{file.name}") for file in pkgutil.iter_modules(__path__))
    return tuple(abi for module in modules for abi in getattr(module, "ABIS", ()))
