"""What the floating-point opcodes compute, where the ISA fixes the result. Floats are bits."""

import math
import re
from collections.abc import Callable
from functools import partial, reduce

from triage_bot.findings.gpu import GpuCode
from triage_bot.floats.formats import FORMATS, Format
from triage_bot.semantics.backends.amdgpu.integers import COMPARISONS, Compute, Operation, operation
from triage_bot.semantics.backends.amdgpu.operands import FLOATS, Type
from triage_bot.semantics.backends.amdgpu.subtarget import Subtarget
from triage_bot.semantics.unchecked import Unchecked

# Division and square roots are built from these too.
APPROXIMATE = re.compile(r"(?:s_)?(?:rcp|rsq|sqrt|log|exp|sin|cos|tanh|div|trig_preop)_\w+")

_TYPED = re.compile(r"(\w+)_f(16|32|64)")
_CONVERSION = re.compile(r"cvt_([fui](?:16|32|64))_([fui](?:16|32|64))")  # cvt_f32_u32
_FROM_BYTE = re.compile(r"cvt_f32_ubyte([0-3])")
_HALF, _FLOAT = FLOATS[16], FLOATS[32]
_TO_INTEGER: dict[str, Callable[[float], int]] = {
    "rndne": round,
    "trunc": math.trunc,
    "floor": math.floor,
    "ceil": math.ceil,
}
# Names for the same operation. Where the constant or the accumulator stands is up to the caller.
_ALIASES = {
    **dict.fromkeys(("fmac", "fmamk", "fmaak", "fma_legacy"), "fma"),
    **dict.fromkeys(("mac", "madmk", "madak"), "mad"),
    "mul_dx9_zero": "mul_legacy",
}


def flush(form: Format, bits: int) -> int:
    return bits if bits & form.infinity else bits & form.sign


def convert(result: Format, source: Format, bits: int) -> int:
    if source.is_nan(bits):
        return result.nan_from(bits, source) | result.quiet
    return result.encode(source.decode(bits))


def multiply_add(form: Format, a: int, b: int, c: int) -> int:
    """v_mad rounds twice, and never keeps a denormal."""
    product = form.mul(flush(form, a), flush(form, b))
    return flush(form, form.add(flush(form, product), flush(form, c)))


def clamp(form: Format, target: Subtarget, bits: int) -> int:
    if form.is_nan(bits):
        return 0 if target.dx10_clamp else bits
    return 0 if bits & form.sign else min(bits, form.encode(1.0))


def float_comparison(predicate: str, form: Format) -> Callable[[int, int], bool] | None:
    decode = form.decode
    if predicate in ("o", "u"):
        return lambda a, b: (form.is_nan(a) or form.is_nan(b)) == (predicate == "u")
    name, negated = predicate.removeprefix("n"), predicate.startswith("n")
    if name == "lg":
        return lambda a, b: (decode(a) < decode(b) or decode(a) > decode(b)) != negated
    compare = COMPARISONS.get(name)
    return compare and (lambda a, b: compare(decode(a), decode(b)) != negated)


def float_operation(name: str, target: Subtarget) -> Operation | None:
    """`name` is an opcode without `s_` or `v_`, and without its encoding."""
    found = _OTHERS.get(name) or _conversion(name) or _arithmetic(name, target)
    # Before gfx9, minimum and maximum pass denormals on in any mode.
    if found and not (target.generation < 9 and name.startswith(("min", "max", "med3"))):
        return flushing(found, target)
    return found


def flushing(plain: Operation, target: Subtarget) -> Operation:
    """The same operation under the function's denormal mode."""
    result, *sources = (
        partial(flush, FLOATS[bits]) if kind == "f" and bits in flushed else int
        for (kind, bits), flushed in (
            (plain.result, target.flushed_results),
            *((source, target.flushed_sources) for source in plain.sources),
        )
    )
    if all(each is int for each in (result, *sources)):
        return plain

    def compute(*values: int) -> int:
        return result(plain.compute(*[f(value) for f, value in zip(sources, values, strict=True)]))

    return plain._replace(compute=compute)


def _arithmetic(name: str, target: Subtarget) -> Operation | None:
    if not (match := _TYPED.fullmatch(name)):
        return None
    stem, type_ = _ALIASES.get(match[1], match[1]), Type("f", int(match[2]))
    form = FLOATS[type_.bits]
    if stem == "ldexp":
        exponent = Type("i", 16 if type_.bits == 16 else 32)
        return Operation(type_, (type_, exponent), partial(_scale, form))
    if stem in _TO_INTEGER:
        return Operation(type_, (type_,), partial(_to_whole, form, _TO_INTEGER[stem]))
    if stem == "mad_legacy" and type_.bits == 16:  # this is only gfx9's name for the old v_mad_f16
        stem = "mad"
    if stem == "fma" and match[1] == "fma_legacy" and type_.bits != 16:
        return None
    signals = target.ieee and not stem.endswith("_num")
    low, high = (partial(_extreme, form, pick, signals, False) for pick in (min, max))
    lowest, highest = (partial(_extreme, form, pick, True, True) for pick in (min, max))
    table: dict[str, tuple[int, Compute]] = {
        "mul": (2, form.mul),
        "add": (2, form.add),
        "fma": (3, form.fma),
        "sub": (2, form.sub),
        "max": (2, high),
        "min": (2, low),
        "mad": (3, partial(multiply_add, form)),
        "med3": (3, partial(_median, form, low, high)),
        "frexp_mant": (1, partial(_mantissa, form)),
        "min3": (3, lambda *values: reduce(low, values)),
        "max3": (3, lambda *values: reduce(high, values)),
        "fract": (1, partial(_fraction, form)),
        "minimum": (2, lowest),
        "maximum": (2, highest),
        "minimum3": (3, lambda *values: reduce(lowest, values)),
        "maximum3": (3, lambda *values: reduce(highest, values)),
        "mul_legacy": (2, lambda a, b: form.mul(a, b) if form.decode(a) and form.decode(b) else 0),
        "min_legacy": (2, lambda a, b: a if form.decode(a) < form.decode(b) else b),
        "max_legacy": (2, partial(_legacy_maximum, form)),
        "subrev": (2, lambda a, b: form.sub(b, a)),
        "maxmin": (3, lambda a, b, c: low(high(a, b), c)),
        "minmax": (3, lambda a, b, c: high(low(a, b), c)),
        "maximumminimum": (3, lambda a, b, c: lowest(highest(a, b), c)),
        "minimummaximum": (3, lambda a, b, c: highest(lowest(a, b), c)),
    }
    if not (row := table.get(stem.removesuffix("_num"))):
        return None
    return Operation(type_, (type_,) * row[0], row[1])


def _extreme(form: Format, pick: Compute, signals: bool, propagates: bool, a: int, b: int) -> int:
    """With `signals` a signalling NaN gives a NaN, and with `propagates` any NaN does."""
    for nan in (a, b):
        if form.is_nan(nan) and (propagates or (signals and not nan & form.quiet)):
            return nan | form.quiet
    if form.is_nan(a) or form.is_nan(b):
        return b if form.is_nan(a) else a
    return pick(a, b, key=lambda bits: -1 - (bits ^ form.sign) if bits & form.sign else bits)


def _legacy_maximum(form: Format, a: int, b: int) -> int:
    if a ^ b == form.sign and not a & form.magnitude:  # the ISA has >= here, and LLVM has >
        raise Unchecked(GpuCode.UNKNOWN_INSTRUCTION, "v_max_legacy_f32 of 0.0 and -0.0")
    return a if form.decode(a) > form.decode(b) else b


def _median(form: Format, low: Compute, high: Compute, a: int, b: int, c: int) -> int:
    if any(map(form.is_nan, (a, b, c))):
        return low(low(a, b), c)
    return high(low(a, b), low(high(a, b), c))


def _scale(form: Format, bits: int, exponent: int) -> int:
    try:
        return form.encode(math.ldexp(form.decode(bits), exponent))
    except OverflowError:
        return form.infinity | bits & form.sign


def _to_whole(form: Format, whole: Callable[[float], int], bits: int) -> int:
    value = form.decode(bits)
    return form.encode(math.copysign(whole(value), value) if math.isfinite(value) else value)


def _fraction(form: Format, bits: int) -> int:
    if form.is_nan(bits):
        return bits | form.quiet
    fraction = form.sub(bits, _to_whole(form, math.floor, bits))
    return fraction if form.is_nan(fraction) else min(fraction, form.encode(1.0) - 1)


def _mantissa(form: Format, bits: int) -> int:
    return form.encode(math.frexp(form.decode(bits))[0])


def _exponent(form: Format, bits: int) -> int:
    return math.frexp(form.decode(bits))[1]


def _to_integer(result: Type, form: Format, bits: int) -> int:
    value = form.decode(bits)
    return 0 if math.isnan(value) else result.saturated(int(min(max(value, -1e20), 1e20)))


def _conversion(name: str) -> Operation | None:
    if match := _FROM_BYTE.fullmatch(name):
        shift = 8 * int(match[1])
        return operation("f32 b32", lambda value: _FLOAT.encode(value >> shift & 0xFF))
    if not (match := _CONVERSION.fullmatch(name)):
        return None
    result, source = map(Type.named, match.groups())
    compute: Compute
    if result.kind == source.kind == "f":
        compute = partial(convert, FLOATS[result.bits], FLOATS[source.bits])
    elif result.kind == "f":
        compute = FLOATS[result.bits].round
    elif source.kind == "f":
        compute = partial(_to_integer, result, FLOATS[source.bits])
    else:
        return None
    return Operation(result, (source,), compute)


def _pack(form: Format, low: int, high: int) -> int:
    return convert(form, _FLOAT, high) << 16 | convert(form, _FLOAT, low)


_OTHERS = {
    "pack_b32_f16": operation("b32 f16 f16", lambda low, high: high << 16 | low),
    "frexp_exp_i32_f32": operation("i32 f32", partial(_exponent, _FLOAT)),
    "frexp_exp_i16_f16": operation("i16 f16", partial(_exponent, _HALF)),
    "frexp_exp_i32_f64": operation("i32 f64", partial(_exponent, FLOATS[64])),
    "cvt_pk_f16_f32": operation("b32 f32 f32", partial(_pack, _HALF)),
    "cvt_pk_bf16_f32": operation("b32 f32 f32", partial(_pack, FORMATS["bfloat"])),
    "cvt_hi_f32_f16": operation("f32 b32", lambda bits: convert(_FLOAT, _HALF, bits >> 16)),
}
