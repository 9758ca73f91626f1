"""What a RUN line's options and a function's attributes mean for running its code."""

import re

from triage_bot.filecheck.shell import Invocation
from triage_bot.findings.machine import MachineCode
from triage_bot.semantics.ir.syntax import Attributes
from triage_bot.semantics.unchecked import Unchecked
from triage_bot.targets.abis.abi import Vectors

# These say where output goes and how code is selected. Any other option may bear on the ABI.
_NOT_FOR_THE_DRIVER = re.compile(
    r"--?(?:o$|o=|O|filetype|global-isel|fast-isel|verify|debug|stats|time-passes|print|start-"
    r"|pass-remarks|enable-machine-outliner|enable-ipra|regalloc|opt-bisect|x86-asm-syntax"
    r"|no-integrated-as|ppc-asm-full-reg-names|ppc-vsr-nums-as-vr|asm-|show-mc)"
    r"|--?x86-(?:speculative|slh)"  # the caller would check a return address that we replace
    r"|.*%|-$"
)
_ABI_ATTRIBUTES = (
    "target-features", "target-cpu", "use-soft-float", "min-legal-vector-width",
    "prefer-vector-width",
)  # fmt: skip

_SHORTEST_VECTOR = 128  # bits; qemu offers no less


def driver_options(llc: Invocation) -> tuple[str, ...]:
    kept, dropping = [], True
    for word in llc.argv[1:]:
        if word.startswith("-") or "%" in word:
            dropping = bool(_NOT_FOR_THE_DRIVER.match(word))
        if not dropping:  # a word without a dash is the value of the option before it
            kept.append(word)
    return tuple(kept)


def abi_attributes(attributes: Attributes) -> str:
    """Those that decide which registers carry a value, as IR writes them."""
    written = [f'"{name}"="{attributes[name]}"' for name in _ABI_ATTRIBUTES if name in attributes]
    if "vscale_range" in attributes:
        written.append(f"vscale_range({attributes['vscale_range']})")
    return " ".join(written)


def vector_lengths(
    vectors: Vectors, llc: Invocation, attributes: Attributes, assembly: str
) -> tuple[int, ...]:
    """The shortest length that the code allows, in bits, and a longer one if it allows that."""
    lows = [*llc.values(*vectors.shortest_options)]
    if vectors.shortest_pattern:
        lows += re.findall(vectors.shortest_pattern, assembly)
    shortest = max([_SHORTEST_VECTOR, *_numbers(lows)])
    longest = min([vectors.longest, *_numbers(llc.values(*vectors.longest_options))])
    if written := re.findall(r"\d{1,9}", attributes.get("vscale_range", "")):
        shortest = max(shortest, int(written[0]) * vectors.bits_per_vscale)
        longest = min(longest, int(written[-1]) * vectors.bits_per_vscale or longest)
    shortest = 1 << (shortest - 1).bit_length()
    if shortest > longest:
        raise Unchecked(MachineCode.VECTOR_LENGTH)
    return tuple(bits for bits in (shortest, 2 * shortest) if bits <= longest)


def _numbers(texts: list[str]) -> list[int]:
    """Zero stands for no limit."""
    return [int(text) for text in texts if re.fullmatch(r"[1-9][0-9]{0,8}", text)]
