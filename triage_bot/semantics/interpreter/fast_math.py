"""What every floating-point operation shares: fast-math flags, and the NaNs that it makes."""

from collections.abc import Sequence

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter.context import Context, each_leaf, strict
from triage_bot.semantics.interpreter.values import (
    ANY_NAN,
    ANY_ZERO,
    UNDEF,
    Frozen,
    Inconclusive,
    Operation,
    Value,
)
from triage_bot.semantics.ir.floats import FORMATS, Format
from triage_bot.semantics.ir.operands import FAST_MATH
from triage_bot.semantics.ir.syntax import Attributes, Instruction
from triage_bot.semantics.ir.types import FloatType, Type, scalar

_REWRITES = frozenset({"arcp", "contract", "afn", "reassoc"})
MAY_REORDER = "(may reorder)"  # stands among a function's attributes
_FUNCTION_FLAGS = {
    MAY_REORDER: {"reassoc"},
    "no-nans-fp-math": {"nnan"},
    "no-infs-fp-math": {"ninf"},
    "no-signed-zeros-fp-math": {"nsz"},
    "approx-func-fp-math": {"afn"},
    "unsafe-fp-math": _REWRITES | {"nsz"},
}
_X87 = FORMATS["x86_fp80"]
_DENORMAL_MODES = ("denormal-fp-math", "denormal-fp-math-f32", "denormal_fpenv")


def float_type(type_: Type) -> FloatType:
    element = scalar(type_)
    if not isinstance(element, FloatType):
        raise TypeError(f"{type_} is no float")
    return element


def format_of(type_: Type) -> Format:
    return FORMATS[float_type(type_).name]


def function_flags(attributes: Attributes) -> frozenset[str]:
    """The flags that a function's attributes put on all of its operations."""
    return frozenset().union(
        *(flags for name, flags in _FUNCTION_FLAGS.items() if attributes.get(name) == "true")
    )


def flags_of(context: Context, instruction: Instruction) -> frozenset[str]:
    flags = instruction.flags & FAST_MATH
    if not context.state.source:
        return flags - _REWRITES  # the exact result is one that these allow
    if "fpmath" in instruction.metadata:
        flags |= {"afn"}
    return flags | function_flags(context.attributes)


def excluded(format_: Format, flags: frozenset[str]) -> range:
    """The magnitudes that `nnan` and `ninf` turn into poison."""
    start = format_.infinity + ("ninf" not in flags)
    return range(start, format_.sign if "nnan" in flags else format_.infinity + 1)


def result_flags(context: Context, type_: Type, flags: frozenset[str]) -> Operation | None:
    """Applies the flags to a value that is only passed on, as by select, phi or a call."""
    if not flags & {"nnan", "ninf", "nsz"}:
        return None
    state = context.state

    def make(leaf: Type) -> Operation:
        if not isinstance(leaf, FloatType):
            return lambda value: value
        format_ = FORMATS[leaf.name]
        poison = excluded(format_, flags)

        def lane(value: Value) -> Value:
            if value is ANY_NAN and "nnan" in flags:
                return None
            if poison and (value is UNDEF or value.__class__ is Frozen):
                value = state.settle(value, leaf)
            if value.__class__ is not int:
                return value
            size = value & format_.magnitude
            if not size and "nsz" in flags:
                return state.either_zero(value, leaf)
            return None if size in poison else value

        return lane

    return each_leaf(context.layout, type_, make)


def float_lane(
    context: Context,
    operation: Operation,
    types: Sequence[Type],
    result: Type,
    flags: frozenset[str],
    name: str = "",
) -> Operation:
    """One lane of a "floating-point math operation". Operands and result need not all be floats."""
    state, result = context.state, scalar(result)
    formats = [format_of(t) if isinstance(scalar(t), FloatType) else None for t in types]
    if isinstance(result, FloatType):
        operation = _with_result_rules(context, operation, result, flags, name)
    if flags & {"nnan", "ninf"}:
        operation = _with_operand_rules(operation, formats, flags)
    if any(context.attributes.get(mode, "ieee").strip("ie,") for mode in _DENORMAL_MODES):
        of_result = format_of(result) if isinstance(result, FloatType) else None
        operation = _doubting_denormals(context, operation, [*formats, of_result])
    if _X87 in formats:
        operation = _with_valid_operands(operation, formats)
    lane = strict(state, operation, types)
    if not state.source:
        return lane
    # No choice is needed for a NaN that only goes into more arithmetic. It may be signaling.
    nans = [format_ and format_.infinity + 1 for format_ in formats]
    return lambda *values: (
        lane(*(nan if value is ANY_NAN else value for value, nan in zip(values, nans, strict=True)))
        if ANY_NAN in values
        else lane(*values)
    )


def _with_result_rules(
    context: Context, operation: Operation, type_: FloatType, flags: frozenset[str], name: str
) -> Operation:
    state, format_ = context.state, FORMATS[type_.name]
    magnitude, infinity, poison = format_.magnitude, format_.infinity, excluded(format_, flags)
    either_zero, rewritable = bool(flags & {"nsz", "reassoc"}), _may_be_rewritten(name, flags)

    def lane(*values: int) -> Value:
        result = operation(*values)
        if result.__class__ is int:
            if rewritable and not _exact_in_any_order(format_, name, (*values, result)):
                result = state.approximately(result)
                if result.__class__ is not int:
                    return result
            size = result & magnitude
            if size in poison:
                return None
            if size > infinity:
                return state.nan(result | format_.quiet)
            if either_zero and not size:
                return state.either_zero(result, type_)
        return None if result is ANY_NAN and "nnan" in flags else result

    return lane


def _may_be_rewritten(name: str, flags: frozenset[str]) -> bool:
    if name in ("fadd", "fsub"):
        return "reassoc" in flags  # contraction keeps the sum of an exact product
    return bool(name and flags & _REWRITES)


def _exact_in_any_order(format_: Format, name: str, values: Sequence[int]) -> bool:
    """Sums and products of small whole numbers are not rounded, however they are arranged."""
    limit = 1 << format_.fraction_bits // 2
    return name in ("fadd", "fsub", "fmul", "fma") and all(
        abs(number) <= limit and number.is_integer() for number in map(format_.decode, values)
    )


def _with_operand_rules(
    operation: Operation, formats: Sequence[Format | None], flags: frozenset[str]
) -> Operation:
    rules = [(i, f.magnitude, excluded(f, flags)) for i, f in enumerate(formats) if f]

    def lane(*values: int) -> Value:
        for index, magnitude, poison in rules:
            if values[index] & magnitude in poison:
                return None
        return operation(*values)

    return lane


def _with_valid_operands(operation: Operation, formats: Sequence[Format | None]) -> Operation:
    """The x87 and LLVM's constant folding differ on the encodings that are no value."""
    invalid = Finding(Semantic.UNSUPPORTED, ("a non-canonical x86_fp80",))

    def lane(*values: int) -> Value:
        if any(f and f.canonical(v) != v for v, f in zip(values, formats, strict=True)):
            raise Inconclusive(invalid)
        return operation(*values)

    return lane


def _doubting_denormals(
    context: Context, operation: Operation, formats: Sequence[Format | None]
) -> Operation:
    """Outside IEEE mode a denormal may be flushed to zero, or not."""
    state, doubt = context.state, Finding(Semantic.ASSUMPTION, (_DENORMAL_MODES[0],))

    def lane(*values: int) -> Value:
        result = operation(*values)
        for value, format_ in zip((*values, result), formats, strict=True):
            if (
                format_
                and value.__class__ is int
                and 0 < value & format_.magnitude < format_.smallest_normal
            ):
                state.doubt = doubt
        return result

    return lane


def sign_lane(context: Context, change: Operation, type_: Type, flags: frozenset[str]) -> Operation:
    """One lane of fneg or fabs, which change nothing but the sign, even of a NaN."""
    plain = strict(context.state, change, [type_])
    after = result_flags(context, scalar(type_), flags) or (lambda value: value)
    keeps_zero_open = change(0) != change(format_of(type_).sign)
    return lambda a: after(a if a is ANY_NAN or (a is ANY_ZERO and keeps_zero_open) else plain(a))
