"""The library functions that back ends call, in IR: there is no libc or compiler-rt to link.

Each has two parts. The outer one takes and returns values as the test's code passes them. The
inner one computes, with all the hardware that it needs, so that it does not call the outer again.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple


class Routine(NamedTuple):
    result: str
    parameters: tuple[str, ...]  # types, of %a, %b and %c
    body: str  # defines %r


_FLOATS = {"sf": "float", "df": "double"}
_INTEGERS = {"si": "i32", "di": "i64", "ti": "i128"}

# Counts %i up to %c.
_LOOP = """
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %next, %step ]
  %done = icmp eq i64 %i, %c
  br i1 %done, label %end, label %step
step:
  %next = add i64 %i, 1"""
_EACH_BYTE = (
    _LOOP
    + """
  {step}
  %to = getelementptr i8, ptr %a, i64 %at
  store volatile i8 %byte, ptr %to
  br label %test
end:
  %r = freeze ptr %a"""
)
_MOVE = _EACH_BYTE.format(
    step="""%forwards = icmp ult ptr %a, %b
  %from_end = sub i64 %c, %next
  %at = select i1 %forwards, i64 %i, i64 %from_end
  %from = getelementptr i8, ptr %b, i64 %at
  %byte = load i8, ptr %from"""
)
_SET = _EACH_BYTE.format(step="%at = freeze i64 %i\n  %byte = trunc i32 %b to i8")
_COMPARE = (
    _LOOP
    + """
  %left = getelementptr i8, ptr %a, i64 %i
  %right = getelementptr i8, ptr %b, i64 %i
  %x = load i8, ptr %left
  %y = load i8, ptr %right
  %order = call i32 @llvm.ucmp.i32.i8(i8 %x, i8 %y)
  %same = icmp eq i8 %x, %y
  br i1 %same, label %test, label %end
end:
  %r = phi i32 [ 0, %test ], [ %order, %step ]"""
)

# From the double %x to the whole number %y. Adding 2^52 rounds away the fraction.
_WHOLE = """
  %size = call double @llvm.fabs.f64(double %x)
  %moved = fadd double %size, 0x4330000000000000
  %even = fsub double %moved, 0x4330000000000000
  %above = fcmp ogt double %even, %size
  %carry = uitofp i1 %above to double
  %down = fsub double %even, %carry
  %fraction = fsub double %size, %down
  %inexact = fcmp ogt double %fraction, 0.0
  %negative = fcmp olt double %x, 0.0
  %positive = fcmp ogt double %x, 0.0
  %up = {up}
  %increment = uitofp i1 %up to double
  %whole = fadd double %down, %increment
  %signed = call double @llvm.copysign.f64(double %whole, double %x)
  %small = fcmp olt double %size, 0x4330000000000000
  %y = select i1 %small, double %signed, double %x"""
_ROUNDS_UP = {
    "trunc": "freeze i1 false",
    "floor": "and i1 %inexact, %negative",
    "ceil": "and i1 %inexact, %positive",
    "round": "fcmp oge double %fraction, 0.5",
    **dict.fromkeys(("rint", "nearbyint", "roundeven"), "freeze i1 %above"),
}

_TO_I128 = """
  %size = call double @llvm.fabs.f64(double %x)
  %scaled = fmul double %size, 0x3BF0000000000000  ; 2^-64
  %high = fptoui double %scaled to i64
  %taken = uitofp i64 %high to double
  %unscaled = fmul double %taken, 0x43F0000000000000
  %rest = fsub double %size, %unscaled
  %low = fptoui double %rest to i64
  %halves = insertelement <2 x i64> poison, i64 %low, i32 0
  %both = insertelement <2 x i64> %halves, i64 %high, i32 1
  %whole = bitcast <2 x i64> %both to i128
  %negated = sub i128 0, %whole
  %negative = fcmp olt double %x, 0.0
  %r = select i1 %negative, i128 %negated, i128 %whole"""

_FROM_HALF = """
  %wide = zext i16 %a to i32
  %size = and i32 %wide, 32767
  %shifted = shl i32 %size, 13
  %tiny = bitcast i32 %shifted to float
  %scaled = fmul float %tiny, 0x46F0000000000000  ; 2^112
  %finite = bitcast float %scaled to i32
  %special = or i32 %shifted, 2139095040
  %is_special = icmp uge i32 %size, 31744
  %unsigned = select i1 %is_special, i32 %special, i32 %finite
  %sign = xor i32 %wide, %size
  %high_sign = shl i32 %sign, 16
  %bits = or i32 %unsigned, %high_sign
  %x = bitcast i32 %bits to float"""
# From the double %x to a 16-bit format. Adding %magic leaves the significand in the low bits.
_TO_16_BITS = """
  %all = bitcast double %x to i64
  %bits = and i64 %all, 9223372036854775807
  %size = bitcast i64 %bits to double
  %own = lshr i64 %bits, 52
  %normal = call i64 @llvm.umax.i64(i64 %own, i64 {lowest})
  %exponent = call i64 @llvm.umin.i64(i64 %normal, i64 1200)
  %magic_exponent = add i64 %exponent, {dropped}
  %magic_bits = shl i64 %magic_exponent, 52
  %magic = bitcast i64 %magic_bits to double
  %sum = fadd double %size, %magic
  %sum_bits = bitcast double %sum to i64
  %significand = sub i64 %sum_bits, %magic_bits
  %rebased = sub i64 %exponent, {lowest}
  %placed = shl i64 %rebased, {kept}
  %rounded = add i64 %placed, %significand
  %number = call i64 @llvm.umin.i64(i64 %rounded, i64 {infinity})
  %nan = fcmp uno double %x, %x
  %unsigned = select i1 %nan, i64 32767, i64 %number
  %top = lshr i64 %all, 48
  %sign = and i64 %top, 32768
  %signed = or i64 %unsigned, %sign
  %r = trunc i64 %signed to i16"""
_16_BITS = {
    "hf": ("half", _TO_16_BITS.format(lowest=1023 - 14, kept=10, dropped=42, infinity=0x7C00)),
    "bf": ("bfloat", _TO_16_BITS.format(lowest=1023 - 126, kept=7, dropped=45, infinity=0x7F80)),
}


@cache
def routines() -> dict[str, Routine]:
    return dict((*_memory(), *_integers(), *_soft_floats(), *_mathematics()))


def definition(name: str, attributes: str, features: str) -> str:
    """`attributes` are those of the test's functions; `features` those of the inner part."""
    result, parameters, body = routines()[name]
    named = list(zip("abc", parameters, strict=False))
    extension = "signext" if result == "i32" else ""
    inner = [f"%{value} = load {_plain(type_)}, ptr %p{value}" for value, type_ in named]
    outer = [f"%p{value} = alloca i128, align 16" for value in "abcr"]
    outer += [f"store {type_} %{value}, ptr %p{value}" for value, type_ in named]
    pointers = ", ".join(f"ptr %p{value}" for value in "abcr")
    signature = ", ".join(f"{type_} %{value}" for value, type_ in named)
    return "\n".join(
        [
            f"define {extension} {result} @triage.library.{name}({signature}) {attributes} {{",
            *outer,
            f"call void @triage.compute.{name}({pointers})",
            f"%r = load {result}, ptr %pr",
            f"ret {result} %r\n}}",
            f"define internal void @triage.compute.{name}({pointers}) nounwind",
            f'"target-features"="{features}" {{\nentry:',
            *inner,
            body,
            f"store {_plain(result)} %r, ptr %pr",
            "ret void\n}",
        ]
    )


def _plain(type_: str) -> str:
    """The inner part sees 16-bit floats as integers, or it would call the library for them."""
    return "i16" if type_ in ("half", "bfloat") else type_


def _widened(type_: str) -> str:
    return f"%x = {'fpext' if type_ == 'float' else 'bitcast'} {type_} %a to double"


def _memory() -> Iterator[tuple[str, Routine]]:
    for name in ("memcpy", "memmove"):
        yield name, Routine("ptr", ("ptr", "ptr", "i64"), _MOVE)
    yield "memset", Routine("ptr", ("ptr", "i32", "i64"), _SET)
    for name in ("memcmp", "bcmp"):
        yield name, Routine("i32", ("ptr", "ptr", "i64"), _COMPARE)


def _integers() -> Iterator[tuple[str, Routine]]:
    divisions = {"div": "sdiv", "udiv": "udiv", "mod": "srem", "umod": "urem"}
    for mode, type_ in _INTEGERS.items():
        both = (type_, type_)
        yield f"__mul{mode}3", Routine(type_, both, f"%r = mul {type_} %a, %b")
        for name, opcode in divisions.items():
            # llc writes out the division of integers that are wider than any library's.
            wide = "i192" if type_ == "i128" else "i64"
            cast = "bitcast" if wide == type_ else "sext" if opcode[0] == "s" else "zext"
            body = f"""%x = {cast} {type_} %a to {wide}
                %y = {cast} {type_} %b to {wide}
                %z = {opcode} {wide} %x, %y
                %r = {"bitcast" if wide == type_ else "trunc"} {wide} %z to {type_}"""
            yield f"__{name}{mode}3", Routine(type_, both, body)
    for name, opcode in {"ashl": "shl", "lshr": "lshr", "ashr": "ashr"}.items():
        body = f"%n = zext i32 %b to i128\n%r = {opcode} i128 %a, %n"
        yield f"__{name}ti3", Routine("i128", ("i128", "i32"), body)


def _soft_floats() -> Iterator[tuple[str, Routine]]:
    for mode, type_ in _FLOATS.items():
        both = (type_, type_)
        for name in ("add", "sub", "mul", "div"):
            yield f"__{name}{mode}3", Routine(type_, both, f"%r = f{name} {type_} %a, %b")
        # The result is negative, zero or positive. A NaN makes the named comparison false.
        for name in ("eq", "ne", "lt", "le", "gt", "ge"):
            less, greater = ("ult", "ogt") if name[0] == "g" else ("olt", "ugt")
            body = f"""%less = fcmp {less} {type_} %a, %b
                %greater = fcmp {greater} {type_} %a, %b
                %one = zext i1 %greater to i64
                %r = select i1 %less, i64 -1, i64 %one"""
            yield f"__{name}{mode}2", Routine("i64", both, body)
        body = f"%nan = fcmp uno {type_} %a, %b\n%r = zext i1 %nan to i64"
        yield f"__unord{mode}2", Routine("i64", both, body)
        for fix in ("fix", "fixuns"):
            yield f"__{fix}{mode}ti", Routine("i128", (type_,), _widened(type_) + _TO_I128)
        for width, integer in (("si", "i32"), ("di", "i64")):
            for sign, fix, float_ in (("s", "fix", "float"), ("u", "fixuns", "floatun")):
                body = f"%r = fpto{sign}i {type_} %a to {integer}"
                yield f"__{fix}{mode}{width}", Routine(integer, (type_,), body)
                body = f"%r = {sign}itofp {integer} %a to {type_}"
                yield f"__{float_}{width}{mode}", Routine(type_, (integer,), body)
        for short, (narrow, body) in _16_BITS.items():
            yield f"__trunc{mode}{short}2", Routine(narrow, (type_,), _widened(type_) + body)
    yield "__extendsfdf2", Routine("double", ("float",), "%r = fpext float %a to double")
    yield "__truncdfsf2", Routine("float", ("double",), "%r = fptrunc double %a to float")
    yield "__extendhfsf2", Routine("float", ("half",), _FROM_HALF + "\n%r = freeze float %x")


def _mathematics() -> Iterator[tuple[str, Routine]]:
    for suffix, type_, mangled in (("f", "float", "f32"), ("", "double", "f64")):
        back = f"\n%r = {'fptrunc' if suffix else 'bitcast'} double %y to {type_}"
        for name, up in _ROUNDS_UP.items():
            body = _widened(type_) + _WHOLE.format(up=up) + back
            yield name + suffix, Routine(type_, (type_,), body)
        intrinsics = {"sqrt": ("sqrt", 1), "fmin": ("minnum", 2), "fmax": ("maxnum", 2)}
        for name, (intrinsic, count) in (intrinsics | {"fma": ("fma", 3)}).items():
            arguments = ", ".join(f"{type_} %{value}" for value in "abc"[:count])
            body = f"%r = call {type_} @llvm.{intrinsic}.{mangled}({arguments})"
            yield name + suffix, Routine(type_, (type_,) * count, body)
