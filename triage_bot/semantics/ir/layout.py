"""Sizes, alignments and offsets, by LangRef's "Data Layout"."""

import regex

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.ir.types import (
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    StructType,
    Type,
    VectorType,
)
from triage_bot.semantics.unchecked import Unchecked

MAX_INTEGER_BITS = 4096

_X86 = "p270:32:32-p271:32:32-p272:64:64"  # the pointers of Microsoft's __ptr32 and __ptr64
# What opt and llc take from the triple when the module has no layout, less the byte order and the
# parts that decide no size or alignment. The first pattern that matches the triple's start wins.
_TRIPLE_LAYOUTS = {
    r"$|unknown": "",
    r"x86_64.*x32|(aarch64|arm64)(_32|.*ilp32)": f"p:32:32-{_X86}-i64:64-i128:128",
    r"x86_64|amd64|aarch64|arm64": f"{_X86}-i64:64-i128:128",
    r"i[3-6]86.*iamcu": f"p:32:32-{_X86}-f64:32-f128:32-a:0:32",
    r"i[3-6]86.*(mingw|cygwin|cygnus|windows-(gnu|itanium))": f"p:32:32-{_X86}-i64:64-i128:128"
    "-f80:32-a:0:32",
    r"i[3-6]86.*(win32|windows)": f"p:32:32-{_X86}-i64:64-i128:128-a:0:32",
    r"i[3-6]86.*(darwin|macos|ios)": f"p:32:32-{_X86}-i128:128-f64:32:64",
    r"i[3-6]86": f"p:32:32-{_X86}-i128:128-f64:32:64-f80:32",
    r"(arm|thumb)v7k.*(darwin|ios|watchos)": "p:32:32-i64:64-a:0:32",
    # The old ABI, APCS, is still that of Apple's systems but for M-profile, and of NetBSD.
    r"(arm|thumb)(?![\w.]*m(\.\w+)?-|.*eabi).*(darwin|ios|macos|netbsd)": "p:32:32-f64:32:64"
    "-v64:32:64-v128:32:128-a:0:32",
    r"arm|thumb": "p:32:32-i64:64-v128:64:128-a:0:32",
    r"(powerpc|ppc)64.*aix": "i64:64-i128:128-f64:32:64",
    r"(powerpc|ppc).*aix": "p:32:32-i64:64-f64:32:64",
    r"mips.*abin32": "p:32:32-i64:64-i128:128",
    r"nvptx64": "p6:32:32-i64:64-i128:128-i256:256",
    r"nvptx": "p:32:32-i64:64-i128:128-i256:256",
    r"wasm32.*emscripten": "p:32:32-i64:64-i128:128-f128:64",
    r"(riscv|loongarch|wasm|powerpc|ppc|mips(isa)?|sparc)64|sparcv9|bpf": "i64:64-i128:128",
    r"(riscv|loongarch)32|powerpc|ppc|mips|hexagon|xtensa|r600": "p:32:32-i64:64",
    r"wasm32": "p:32:32-i64:64-i128:128",
    r"sparc": "p:32:32-i64:64-i128:128-f128:64",
    r"(s390x|systemz).*zos": "p1:32:32-i64:64-f128:64-v128:64",
    r"s390x|systemz": "i64:64-f128:64-v128:64",
    r"amdgcn|amdgpu": "p2:32:32-p3:32:32-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48"
    "-p9:192:256:256:32-i64:64-A5-G1",
    r"msp430": "p:16:16-i32:16-i64:16-f32:16-f64:16-a:8",
}
# aarch64_be, thumbebv7, armv7eb, riscv32be, ppc64 and mips, but not ppc64le or mipsel
_BIG_ENDIAN = regex.compile(
    r"(arm|thumb)eb|[\w.]*(be|eb)(-|$)|(powerpc|ppc|mips|sparc|s390x|systemz)(?!\w*(le|el)(-|$))"
)
# p1:64:64:64:32, i64:64 or a:0:32
_SPECIFICATION = regex.compile(r"([pifva])[ue]*+(\d{0,8}+)((?::\d{1,8}+)++)")


def layout_of_triple(triple: str) -> str | None:
    found = (text for pattern, text in _TRIPLE_LAYOUTS.items() if regex.match(pattern, triple))
    text = next(found, None)
    return f"E-{text}" if text and _BIG_ENDIAN.match(triple) else text


def round_up(size: int, align: int) -> int:
    return -(-size // align) * align


class Layout:
    """Sizes and alignments are in bytes. Scalable vectors have `vscale` times their count."""

    def __init__(self, text: str = "", vscale: int = 1) -> None:
        self.text = text
        self.vscale = vscale
        parts = text.split("-")
        self.big_endian = "E" in parts
        self._pointers = {0: (64, 8, 64)}  # by address space: bits, alignment, index bits
        self._aligns = {"i": {1: 1, 8: 1, 16: 2, 32: 4, 64: 4}, "f": {}, "v": {}, "a": {}}
        self._preferred = {("i", 64): 8, ("a", 0): 8}  # where that is more than the ABI's
        for match in filter(None, map(_SPECIFICATION.fullmatch, parts)):
            key, numbers = int(match[2] or 0), [int(n) for n in match[3].split(":")[1:]]
            if max(numbers) > MAX_INTEGER_BITS:
                raise Unchecked(Semantic.TOO_LARGE)
            if match[1] != "p":
                self._aligns[match[1]][key] = max(numbers[0] // 8, 1)
                self._preferred[match[1], key] = numbers[-1] // 8
            elif len(numbers) > 1:
                index = numbers[3] if len(numbers) > 3 else numbers[0]
                self._pointers[key] = (numbers[0], max(numbers[1] // 8, 1), index)
            else:
                raise Unchecked(Semantic.UNREADABLE, match[0])

    def pointer_bits(self, space: int = 0) -> int:
        return self._pointer(space)[0]

    def index_bits(self, space: int = 0) -> int:
        return self._pointer(space)[2]

    def lanes(self, type_: Type) -> int:
        """1 for all but vectors."""
        if isinstance(type_, VectorType):
            return type_.count * self.vscale if type_.scalable else type_.count
        return 1

    def is_aggregate(self, type_: Type) -> bool:
        return isinstance(type_, ArrayType | StructType)

    def members(self, type_: Type) -> tuple[Type, ...]:
        """The type of each lane, element or field."""
        if isinstance(type_, VectorType):
            return (type_.element,) * self.lanes(type_)
        if isinstance(type_, ArrayType):
            return (type_.element,) * type_.count
        return type_.fields if isinstance(type_, StructType) else ()

    def bits(self, type_: Type) -> int:
        if isinstance(type_, IntType | FloatType):
            return type_.bits
        if isinstance(type_, PointerType):
            return self.pointer_bits(type_.space)
        if isinstance(type_, VectorType):
            return self.lanes(type_) * self.bits(type_.element)
        if isinstance(type_, ArrayType):
            return 8 * type_.count * self.size(type_.element)
        if isinstance(type_, StructType):
            return 8 * round_up(self._offsets_and_end(type_)[-1], self._field_align(type_))
        raise Unchecked(Semantic.UNSUPPORTED, str(type_))

    def store_size(self, type_: Type) -> int:
        """The bytes that a store writes."""
        return (self.bits(type_) + 7) // 8

    def size(self, type_: Type) -> int:
        """The distance between two elements of an array."""
        return round_up(self.store_size(type_), self.align(type_))

    def align(self, type_: Type) -> int:
        if isinstance(type_, IntType):
            known = self._aligns["i"]
            return known[min((bits for bits in known if bits >= type_.bits), default=max(known))]
        if isinstance(type_, PointerType):
            return self._pointer(type_.space)[1]
        if isinstance(type_, ArrayType):
            return self.align(type_.element)
        if isinstance(type_, StructType):
            least = 1 if type_.packed else self._aligns["a"].get(0, 1)
            return max(least, self._field_align(type_))
        if isinstance(type_, VectorType):
            kind, bits = "v", type_.count * self.bits(type_.element)
        else:
            kind, bits = "f", self.bits(type_)
        return self._aligns[kind].get(bits) or 1 << ((bits + 7) // 8 - 1).bit_length()

    def preferred_align(self, type_: Type) -> int:
        """That of an alloca without `align`."""
        if isinstance(type_, ArrayType):
            return self.preferred_align(type_.element)
        if isinstance(type_, StructType):
            key = ("a", 0)
        elif isinstance(type_, IntType):
            key = ("i", min(type_.bits, max(self._aligns["i"])))
        else:
            key = ("f" if isinstance(type_, FloatType) else "", self.bits(type_))
        return max(self.align(type_), self._preferred.get(key, 1))

    def offsets(self, type_: Type) -> list[int]:
        """Where each element of an array or field of a struct starts."""
        if isinstance(type_, StructType):
            return self._offsets_and_end(type_)[:-1]
        members = self.members(type_)
        size = self.size(members[0]) if members else 0
        return [index * size for index in range(len(members))]

    def _pointer(self, space: int) -> tuple[int, int, int]:
        return self._pointers.get(space) or self._pointers[0]

    def _field_align(self, struct: StructType) -> int:
        return 1 if struct.packed else max(map(self.align, struct.fields), default=1)

    def _offsets_and_end(self, struct: StructType) -> list[int]:
        offsets, end = [], 0
        for field in struct.fields:
            offsets.append(end if struct.packed else round_up(end, self.align(field)))
            end = offsets[-1] + self.size(field)
        return [*offsets, end]
