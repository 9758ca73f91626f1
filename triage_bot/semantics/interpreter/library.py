"""The library functions that LLVM knows. A pass may fold, replace or drop their calls.

A few are run. A call to any other is recorded, and a difference that follows is no alarm.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice

import regex

from triage_bot.semantics.interpreter import floating
from triage_bot.semantics.interpreter.accesses import checker
from triage_bot.semantics.interpreter.context import Context, lanewise, operand_types
from triage_bot.semantics.interpreter.state import MAY_CHOOSE
from triage_bot.semantics.interpreter.values import (
    NULL,
    UNKNOWN,
    Byte,
    Inconclusive,
    Operation,
    Pointer,
    Signed,
    Undefined,
    Value,
    signed,
)
from triage_bot.semantics.ir.syntax import Instruction
from triage_bot.semantics.ir.types import I8, VOID, IntType, PointerType

_MATH = (
    "a?(cos|sin|tan)h?|atan2|cabs|cbrt|ceil|copysign|erf|exp(10|2|m1)?|fabs|fdim|floor|fma[x]?|fmin"
    "|fm(ax|in)imum(_num)?|fmod|frexp|hypot|i?logb|ldexp|log(10|1p|2)?|modf|nan|nearbyint|pow"
    "|next(after|toward)|remainder|remquo|l?l?rint|l?l?round(even)?|scalbl?n|sincos|sqrt|tgamma|trunc"
)
_OTHERS = (
    "_.*|(str|stp|mem|wcs|vec_)[a-z_0-9]+|v?(f|s|sn)?i?(printf|scanf)|f?(get|put)[cs](_unlocked)?"
    "|(get|put)char(_unlocked)?|f(read|write)(_unlocked)?|(m|c|re|p?v|aligned_)alloc(f|array)?"
    "|posix_memalign|free|b(cmp|copy|zero)|l?l?abs|f(f|l)sl?l?|ato(f|i|ll?)|is(ascii|digit)|toascii"
    "|(hton|ntoh)[ls]|abort|(at)?exit|exec[lv]p?[eP]?|fork|f(d?open|close|eof|error|flush|ileno)(64)?"
    "|f(seek|tell)o?(64)?|f[gs]etpos|f(un|try)?lockfile|[fl]?stat(vfs)?(64)?|open(64|dir)?|closedir"
    "|p?(read|write)|p(open|close|error)|access|ch(mod|own)|lchown|clearerr|ctermid|qsort|readlink"
    "|get(env|itimer|login_r|pwnam|timeofday)|mk(dir|time)|realpath|remove|rename|rewind|rmdir|times"
    "|set(v?buf|itimer)|system|tmpfile(64)?|uname|ungetc|unlink|unsetenv|utimes?|dunder_.*"
)
# A leading underscore is reserved for the implementation, but most mangled names are the user's:
# of those, only operator new and delete (_Znwm, _ZdlPv, ??2@YAPEAX_K@Z) count.
_NAME = regex.compile(rf"(?!_Z[^nd])(({_MATH})[fl]?|{_OTHERS}|\?\?.*|(objc|swift|omp)_.*)")


def is_library_function(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


# The intrinsic that does the same, and how many arguments it has
_AS_INTRINSIC = {
    **{name: (name, 1) for name in ("fabs", "sqrt", "floor", "ceil", "trunc", "round", "rint")},
    "nearbyint": ("nearbyint", 1),
    "copysign": ("copysign", 2),
    "fmin": ("minnum", 2),
    "fmax": ("maxnum", 2),
}
_TRIGONOMETRIC = [form.format(n) for n in ("sin", "cos", "tan") for form in ("{}", "a{}", "{}h")]
# Machine code calls these, so there they are events.
_AS_INTRINSIC_IN_IR = {
    **{n: (n, 1) for n in (*_TRIGONOMETRIC, "exp", "exp2", "exp10", "log", "log2", "log10")},
    **{name: (name, 2) for name in ("pow", "atan2")},
    "roundeven": ("roundeven", 1),
    "fma": ("fma", 3),
    **_AS_INTRINSIC,
}
_SUFFIXES = {"float": "f", "double": "", "x86_fp80": "l", "fp128": "l"}
# The result, then the arguments: p for a pointer, i for an integer, v for void
_PROTOTYPES = {
    **dict.fromkeys(("memcmp", "bcmp", "strncmp"), "ippi"),
    **dict.fromkeys(("memcpy", "memmove", "mempcpy", "strncpy", "stpncpy", "strncat"), "pppi"),
    **dict.fromkeys(("memchr", "memrchr", "memset"), "ppii"),
    **dict.fromkeys(("strcpy", "stpcpy", "strcat"), "ppp"),
    **dict.fromkeys(("strchr", "strrchr"), "ppi"),
    "strcmp": "ipp",
    "strlen": "ip",
    "strnlen": "ipi",
}
# Each takes the argument as a signed number, and its width.
_OF_INTEGERS: dict[str, Callable[[int, int], int | None]] = {
    **dict.fromkeys(("ffs", "ffsl", "ffsll"), lambda a, bits: (a & -a).bit_length()),
    **dict.fromkeys(
        ("abs", "labs", "llabs"), lambda a, bits: None if -a >> bits - 1 > 0 else abs(a)
    ),
    "isascii": lambda a, bits: int(0 <= a < 128),
    "isdigit": lambda a, bits: int(ord("0") <= a <= ord("9")),
    "toascii": lambda a, bits: a & 127,
}
_LINKED_WITH_MACHINE_CODE = ("memcmp", "bcmp")
_BYTE_STEPS = 8


def prototype(call: Instruction) -> str:
    kinds = {IntType: "i", PointerType: "p"}
    types = (call.type, *operand_types(call))
    return "".join("v" if each == VOID else kinds.get(type(each), "?") for each in types)


def run_library_call(context: Context, instruction: Instruction, name: str) -> Operation | None:
    """None for a function that is not run, or that is declared with another type than C's."""
    types, result, hardware = operand_types(instruction), instruction.type, context.world.hardware
    suffix = _SUFFIXES.get(str(result))
    if suffix is not None and name.endswith(suffix) and not (hardware and suffix == "l"):
        table = _AS_INTRINSIC if hardware else _AS_INTRINSIC_IN_IR
        intrinsic, arguments = table.get(name.removesuffix(suffix), ("", 0))
        if intrinsic and types == [result] * arguments:
            return floating.INTRINSICS[intrinsic](context, instruction)
    if hardware and name not in _LINKED_WITH_MACHINE_CODE:
        return None
    if name in _OF_INTEGERS and prototype(instruction) == "ii":
        compute, bits = _OF_INTEGERS[name], context.layout.bits(types[0])
        if min(bits, context.layout.bits(result)) >= 16:
            return lanewise(context, instruction, lambda a: compute(signed(a, bits), bits))
    if _PROTOTYPES.get(name) != prototype(instruction):
        return None
    run: Operation = getattr(_Strings(context, instruction, name), name)
    required = context.state.required
    if prototype(instruction).endswith("ppi") and name.endswith("cmp"):
        # No pointer is used if the length is zero.
        return lambda a, b, size: (
            required(size, types[2], name)
            and run(*(required(*pair, name) for pair in zip((a, b, size), types, strict=True)))
        )
    return lambda *values: run(*(required(*pair, name) for pair in zip(values, types, strict=True)))


class _Strings:
    def __init__(self, context: Context, instruction: Instruction, name: str) -> None:
        self._context = context
        self._name = name
        self._size = 1 << context.layout.bits(instruction.type)
        self._readable = checker(context, instruction, writes=False, user=name)
        self._writable = checker(context, instruction, writes=True, user=name)

    def memmove(self, target: Pointer, source: Pointer, size: int) -> Pointer:
        if self._name != "memmove" and 0 < abs(target.address - source.address) < size:
            raise Undefined(self._name)
        return self._write(target, self._read(source, size))

    memcpy = memmove

    def mempcpy(self, target: Pointer, source: Pointer, size: int) -> Pointer:
        return self.memmove(target, source, size).at(target.address + size)

    def memset(self, target: Pointer, byte: int, size: int) -> Pointer:
        self._context.state.spend(size)
        return self._write(target, [byte & 0xFF] * size)

    def strcpy(self, target: Pointer, source: Pointer) -> Pointer:
        return self.memmove(target, source, self.strlen(source) + 1)

    def stpcpy(self, target: Pointer, source: Pointer) -> Pointer:
        return self.strcpy(target, source).at(target.address + self.strlen(source))

    def strcat(self, target: Pointer, source: Pointer) -> Pointer:
        self.strcpy(target.at(target.address + self.strlen(target)), source)
        return target

    def strncpy(self, target: Pointer, source: Pointer, size: int) -> Pointer:
        length = self.strnlen(source, size)
        self.memset(self.mempcpy(target, source, length), 0, size - length)
        return target

    def stpncpy(self, target: Pointer, source: Pointer, size: int) -> Pointer:
        return self.strncpy(target, source, size).at(target.address + self.strnlen(source, size))

    def strncat(self, target: Pointer, source: Pointer, size: int) -> Pointer:
        end = target.at(target.address + self.strlen(target))
        self.memset(self.mempcpy(end, source, self.strnlen(source, size)), 0, 1)
        return target

    def strlen(self, text: Pointer) -> int:
        return self.strnlen(text, None)

    def strnlen(self, text: Pointer, limit: int | None) -> int:
        found = (offset for offset, byte in enumerate(self._bytes(text, limit)) if not byte)
        return next(found, limit or 0) % self._size

    def strchr(self, text: Pointer, wanted: int) -> Pointer:
        return self.memchr(text, wanted, self.strlen(text) + 1)

    def strrchr(self, text: Pointer, wanted: int) -> Pointer:
        return self.memrchr(text, wanted, self.strlen(text) + 1)

    def memchr(self, data: Pointer, wanted: int, limit: int) -> Pointer:
        return next(self._matches(data, wanted, limit), NULL)

    def memrchr(self, data: Pointer, wanted: int, limit: int) -> Pointer:
        return [NULL, *self._matches(data, wanted, limit)][-1]

    def strcmp(self, left: Pointer, right: Pointer) -> Value:
        return self.strncmp(left, right, None)

    def strncmp(self, left: Pointer, right: Pointer, limit: int | None) -> Value:
        # Both must be whole strings, even if they differ early.
        lengths = [self.strnlen(text, limit) + 1 for text in (left, right)]
        return self.memcmp(left, right, min(*lengths, max(lengths) if limit is None else limit))

    def memcmp(self, left: Pointer, right: Pointer, size: int) -> Value:
        state, decode = self._context.state, self._context.memory.codec.decoder(I8)
        for pair in zip(self._read(left, size), self._read(right, size), strict=True):
            a, b = (state.settle(decode([byte]), I8) for byte in pair)
            if a is None or b is None:
                return None
            if a is UNKNOWN or b is UNKNOWN:
                return UNKNOWN
            if a != b:
                return self._unequal(a - b)
        return 0

    bcmp = memcmp

    def _unequal(self, difference: int) -> Value:
        """Only the sign is promised, and by bcmp not even that."""
        state, sign = self._context.state, 1 if difference > 0 else self._size - 1
        if not state.source:
            state.all_options = False
            return sign
        if self._name == "bcmp" and state.choose((False, True)) is True:
            difference = -difference
        return Signed(difference % self._size)

    def _matches(self, data: Pointer, wanted: int, limit: int) -> Iterator[Pointer]:
        found = enumerate(self._bytes(data, limit), data.address)
        return (data.at(address) for address, byte in found if byte == wanted & 0xFF)

    def _read(self, pointer: Pointer, size: int) -> Sequence[Byte]:
        if not size:
            return ()
        pointer = self._readable(pointer, size, 1)
        self._context.state.spend(size)
        return self._context.memory.read(pointer, size)

    def _write(self, pointer: Pointer, data: Sequence[Byte]) -> Pointer:
        if data:
            self._context.memory.write(self._writable(pointer, len(data), 1), data, self._name)
        return pointer

    def _bytes(self, pointer: Pointer, limit: int | None) -> Iterator[int]:
        for address in islice(count(pointer.address), limit and min(limit, 1 << 32)):
            self._context.state.spend(_BYTE_STEPS)
            (byte,) = self._read(pointer.at(address), 1)
            if not isinstance(byte, int):
                raise Inconclusive(MAY_CHOOSE)
            yield byte
