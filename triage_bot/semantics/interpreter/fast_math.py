"""What every floating-point operation shares: fast-math flags, and the NaNs that it makes."""

from collections.abc import Iterable, Sequence
from itertools import product

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.floats.formats import FORMATS, Format
from triage_bot.semantics.interpreter.context import Context, each_leaf, strict
from triage_bot.semantics.interpreter.state import State
from triage_bot.semantics.interpreter.values import (
    ANY_NAN,
    ANY_ZERO,
    UNDEF,
    UNKNOWN,
    Frozen,
    Inconclusive,
    Operation,
    Value,
)
from triage_bot.semantics.ir.denormals import denormal_mode
from triage_bot.semantics.ir.operands import FAST_MATH
from triage_bot.semantics.ir.syntax import Attributes, Function, Instruction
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


def float_type(type_: Type) -> FloatType:
    element = scalar(type_)
    assert isinstance(element, FloatType)
    return element


def format_of(type_: Type) -> Format:
    return FORMATS[float_type(type_).name]


def function_flags(attributes: Attributes) -> frozenset[str]:
    """The flags that a function's attributes put on all of its operations."""
    return frozenset().union(
        *(flags for name, flags in _FUNCTION_FLAGS.items() if attributes.get(name) == "true")
    )


def gained_flags(source: Iterable[Function], new: Iterable[Function]) -> list[str]:
    """Those that no run can find fault with, since the new code runs without them."""

    def found(functions: Iterable[Function]) -> set[str]:
        flags: set[str] = set()
        for function in functions:
            flags |= function_flags(function.attributes)
            for instruction in function.instructions:
                flags |= instruction.flags & _REWRITES
                flags |= {"afn"} if "fpmath" in instruction.metadata else set()
        return flags

    return sorted(found(new) - found(source))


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
    if "nsz" in flags:
        operation = _with_either_zero(state, operation, formats, result)
    if isinstance(result, FloatType):
        operation = _with_result_rules(context, operation, result, flags, name)
    if flags & {"nnan", "ninf"}:
        operation = _with_operand_rules(operation, formats, flags)
    operation = _with_denormal_modes(context, operation, types, result)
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


def _with_either_zero(
    state: State, operation: Operation, formats: Sequence[Format | None], result: Type
) -> Operation:
    """`nsz`: an operand that is zero may have either sign."""
    # The source's zero result has no sign to choose.
    signless = format_of(result).sign if state.source and isinstance(result, FloatType) else None

    def lane(*values: int) -> Value:
        signs = [
            (value, value ^ f.sign) if f and not value & f.magnitude else (value,)
            for value, f in zip(values, formats, strict=True)
        ]
        results = (operation(*each) for each in product(*signs))
        return _one_of(state, [0 if signless and each == signless else each for each in results])

    return lane


def _one_of(state: State, options: Sequence[Value]) -> Value:
    different = list(dict.fromkeys(options))
    return state.choose(different) if different[1:] else different[0]


def _with_result_rules(
    context: Context, operation: Operation, type_: FloatType, flags: frozenset[str], name: str
) -> Operation:
    state, format_ = context.state, FORMATS[type_.name]
    magnitude, infinity, poison = format_.magnitude, format_.infinity, excluded(format_, flags)
    # Until LLVM 22 `nsz` also left the sign of a zero result open, and folds still rely on that.
    either_zero = state.source and bool(flags & {"nsz", "reassoc"})
    rewritable = _may_be_rewritten(name, flags)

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
                return ANY_ZERO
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
        -limit <= number <= limit and not number % 1 for number in map(format_.exact, values)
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


def _with_denormal_modes(
    context: Context, operation: Operation, types: Sequence[Type], result: Type
) -> Operation:
    inputs = [_flushing(context, scalar(type_), is_input=True) for type_ in types]
    output = _flushing(context, result, is_input=False)
    if not (output or any(inputs)):
        return operation

    def lane(*values: int) -> Value:
        flushed = [flush(v) if flush else v for flush, v in zip(inputs, values, strict=True)]
        value = UNKNOWN if UNKNOWN in flushed else operation(*flushed)
        return output(value) if output and value.__class__ is int else value

    return lane


def _flushing(context: Context, type_: Type, *, is_input: bool) -> Operation | None:
    """What the function's denormal mode may make of one operand or result."""
    if not isinstance(type_, FloatType):
        return None
    state, format_ = context.state, FORMATS[type_.name]
    mode = denormal_mode(context.attributes, type_.name)[is_input]
    if mode == "ieee" or (mode == "dynamic" and not state.source):
        return None
    # The bits that a denormal may keep. An input must be flushed, but LLVM folds `x * 1.0` to x in
    # any mode, so the source may keep it too.
    masks = {"preservesign": [format_.sign], "positivezero": [0]}.get(mode, [format_.sign, 0])
    if state.source or not is_input:
        masks.insert(len(masks) if is_input else 0, -1)

    def flush(value: int) -> Value:
        if not 0 < value & format_.magnitude < format_.smallest_normal:
            return value
        return _one_of(state, [value & mask for mask in masks])

    return flush


def sign_lane(context: Context, change: Operation, type_: Type, flags: frozenset[str]) -> Operation:
    """One lane of fneg or fabs, which change nothing but the sign, even of a NaN."""
    plain = strict(context.state, change, [type_])
    sign_matters = change(0) != change(format_of(type_).sign)
    if not (sign_matters or context.state.source):
        flags -= {"nsz"}
    after = result_flags(context, scalar(type_), flags) or (lambda value: value)
    return lambda a: after(a if a is ANY_NAN or (a is ANY_ZERO and sign_matters) else plain(a))
