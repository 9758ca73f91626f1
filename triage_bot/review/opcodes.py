"""Opcodes by family, so that another width or encoding is not another instruction."""

import re
from functools import lru_cache

_TYPE = re.compile(
    r"[bsufi]?\d++(?:x\d++|[bhsd])?|bf16(?:x2)?|v\d++|pred|[bhwdqsl]u?|n"
    r"|e(?:32|64)|sdwa|dpp|v[vxif]?m?"
)
_WEBASSEMBLY_TYPE = re.compile(r"(?:[if]\d++(?:x\d++)?|v128)\.")
_X86_SIZED = re.compile(
    r"(add|sub|and|x?or|not|neg|cmp|test|mov|lea|sh[lr]d?|sar|ro[lr]|i?mul|i?div|inc|dec|adc|sbb"
    r"|push|pop|call|ret|bswap|popcnt|[lt]zcnt|bs[fr]|bt|andn|xadd|xchg|cmpxchg|sh[lr]x|sarx)[bwlq]"
)
# The carry flag makes another instruction of these, not a variant.
_PTX_CARRY = re.compile(r"(?:add|sub|mad)(?:\.lo|\.hi)?\.cc\b")
# First words that name a target, a group of intrinsics or an MLIR dialect, and no operation.
_NAMESPACES = re.compile(
    r"x86|aarch64|arm|amdgcn|nvvm|riscv|loongarch|ppc|wasm|experimental|vector|vp|local|global"
    r"|qc|th|cv|llvm|arith|func|scf|cf|memref|tensor|linalg|affine|gpu|math|spirv"
)


@lru_cache(maxsize=1 << 14)
def parts(opcode: str) -> tuple[str, ...]:
    """The family, then the modifiers that are not types: `atom.sys.cas.b32` is atom, sys, cas."""
    if opcode.startswith("@llvm."):
        words = opcode.split(".")
        length = 3 if _NAMESPACES.fullmatch(words[1]) else 2
        return ".".join(words[:length]), *words[length:]
    if opcode.startswith(("@", ".", "G_")) or not opcode:
        return (opcode,)
    if carry := _PTX_CARRY.match(opcode):
        return (carry[0],)
    if sized := _X86_SIZED.fullmatch(opcode):
        return (sized[1],)
    if prefix := _WEBASSEMBLY_TYPE.match(opcode):
        return (opcode[prefix.end() :],)
    if opcode.startswith(("v_", "s_")):  # AMDGPU
        return ("_".join(w for i, w in enumerate(opcode.split("_")) if i < 2 or not _is_type(w)),)
    first, *rest = opcode.split(".")
    if rest and _NAMESPACES.fullmatch(first):
        first = f"{first}.{rest.pop(0)}"
    return first, *(word for word in rest if not _is_type(word))


@lru_cache(maxsize=1 << 14)
def family(opcode: str) -> str:
    return parts(opcode)[0]


def untyped(opcode: str) -> str:
    return ".".join(parts(opcode))


def _is_type(word: str) -> bool:
    return _TYPE.fullmatch(word) is not None
