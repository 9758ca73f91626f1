"""The library functions that LLVM knows. A pass may fold, replace or drop their calls.

A few are run. A call to any other is recorded, and a difference that follows is no alarm.
"""

from collections.abc import Iterator
from itertools import count, islice

import regex

from triage_bot.semantics.interpreter import floating
from triage_bot.semantics.interpreter.context import Context, operand_types
from triage_bot.semantics.interpreter.state import MAY_CHOOSE
from triage_bot.semantics.interpreter.values import Inconclusive, Operation, Pointer, Value
from triage_bot.semantics.ir.syntax import Instruction
from triage_bot.semantics.ir.types import FLOATS, IntType, PointerType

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
# The result, then the arguments: p for a pointer, i for an integer
_PROTOTYPES = {
    "memcmp": "ippi",
    "bcmp": "ippi",
    "strcmp": "ipp",
    "strncmp": "ippi",
    "strlen": "ip",
    "strnlen": "ipi",
    "strchr": "ppi",
    "memchr": "ppii",
}
_LINKED_WITH_MACHINE_CODE = ("memcmp", "bcmp")
_BYTE_STEPS = 8


def run_library_call(context: Context, instruction: Instruction, name: str) -> Operation | None:
    """None for a function that is not run, or that is declared with another type than C's."""
    types = operand_types(instruction)
    for suffix, type_ in (("", FLOATS["double"]), ("f", FLOATS["float"])):
        intrinsic, arguments = _AS_INTRINSIC.get(name.removesuffix(suffix), ("", 0))
        if (
            intrinsic
            and name.endswith(suffix)
            and [instruction.type, *types] == [type_] * (arguments + 1)
        ):
            return floating.INTRINSICS[intrinsic](context, instruction)
    kinds = {IntType: "i", PointerType: "p"}
    prototype = "".join(kinds.get(type(each), "?") for each in (instruction.type, *types))
    if _PROTOTYPES.get(name) != prototype:
        return None
    if context.world.hardware and name not in _LINKED_WITH_MACHINE_CODE:
        return None
    run: Operation = getattr(_Strings(context, name, context.layout.bits(instruction.type)), name)
    required = context.state.required
    return lambda *values: run(*(required(*pair, name) for pair in zip(values, types, strict=True)))


class _Strings:
    def __init__(self, context: Context, name: str, result_bits: int) -> None:
        self._context = context
        self._name = name
        self._size = 1 << result_bits

    def strlen(self, text: Pointer) -> int:
        return self.strnlen(text, None)

    def strnlen(self, text: Pointer, limit: int | None) -> int:
        found = (offset for offset, byte in enumerate(self._bytes(text, limit)) if not byte)
        return next(found, limit or 0) % self._size

    def strchr(self, text: Pointer, wanted: int) -> Pointer:
        return self.memchr(text, wanted, self.strlen(text) + 1)

    def memchr(self, data: Pointer, wanted: int, limit: int) -> Pointer:
        for offset, byte in enumerate(self._bytes(data, limit)):
            if byte == wanted & 0xFF:
                return Pointer(data.address + offset, data.block)
        return Pointer(0)

    def strcmp(self, left: Pointer, right: Pointer) -> Value:
        return self.strncmp(left, right, None)

    def strncmp(self, left: Pointer, right: Pointer, limit: int | None) -> Value:
        # Both must be whole strings, even if they differ early.
        lengths = [self.strnlen(text, limit) + 1 for text in (left, right)]
        return self.memcmp(left, right, min(*lengths, max(lengths) if limit is None else limit))

    def memcmp(self, left: Pointer, right: Pointer, size: int) -> Value:
        pairs = list(zip(self._bytes(left, size), self._bytes(right, size), strict=True))
        difference = next((a - b for a, b in pairs if a != b), 0)
        if not difference:
            return 0
        # Only the sign is promised, and by bcmp not even that.
        state, sign = self._context.state, 1 if difference > 0 else -1
        state.all_options = False
        options = (sign, difference, 1) if state.source else (sign,)
        return state.choose([option % self._size for option in options])

    bcmp = memcmp

    def _bytes(self, pointer: Pointer, limit: int | None) -> Iterator[int]:
        memory = self._context.memory
        for address in islice(count(pointer.address), limit and min(limit, 1 << 32)):
            self._context.state.spend(_BYTE_STEPS)
            place = memory.accessible(Pointer(address, pointer.block), 1, 1, self._name)
            (byte,) = memory.read(place, 1)
            if not isinstance(byte, int):
                raise Inconclusive(MAY_CHOOSE)
            yield byte
