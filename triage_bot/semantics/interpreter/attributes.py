"""Attributes and metadata. Those that this file does not list make a function unchecked."""

from collections.abc import Iterable, Iterator

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter.context import Context, each_leaf, strict
from triage_bot.semantics.interpreter.state import MAY_CHOOSE
from triage_bot.semantics.interpreter.values import (
    ANY_NAN,
    UNDEF,
    UNKNOWN,
    Inconclusive,
    Operation,
    Pointer,
    Storage,
    Undefined,
    Value,
    leaves,
)
from triage_bot.semantics.ir.floats import FORMATS
from triage_bot.semantics.ir.syntax import Attributes, Instruction
from triage_bot.semantics.ir.types import FloatType, IntType, PointerType, Type
from triage_bot.semantics.unchecked import Unchecked

# fmt: off
_CLASSES = {
    "snan": 1, "qnan": 2, "ninf": 4, "nnorm": 8, "nsub": 16, "nzero": 32, "pzero": 64, "psub": 128,
    "pnorm": 256, "pinf": 512, "nan": 3, "inf": 516, "norm": 264, "sub": 144, "zero": 96,
    "all": 1023,
}
# They say that some memory is not read or not written.
MEMORY_ATTRIBUTES = frozenset({
    "memory", "readnone", "readonly", "writeonly", "argmemonly", "inaccessiblememonly",
    "inaccessiblemem_or_argmemonly", "initializes", "dead_on_return", "dead_on_unwind", "byval",
    "sret", "noalias", "writable", "nocallback",
})
_OF_VALUES = MEMORY_ATTRIBUTES | {
    "noundef", "nonnull", "align", "dereferenceable", "dereferenceable_or_null", "range",
    "nofpclass", "returned", "zeroext", "signext", "noext", "inreg", "nocapture", "captures",
    "nofree", "immarg", "elementtype", "nest", "swiftself", "swiftasync", "alignstack", "byref",
    "allocalign", "allocptr",
}
# Of the many function attributes, only these change what a body means in ways we do not follow.
_UNSUPPORTED_OF_FUNCTIONS = frozenset({
    "naked", "returns_twice", "presplitcoroutine", "prefix", "prologue", "gc",
})
ALIAS_METADATA = frozenset({
    "tbaa", "tbaa.struct", "noalias", "alias.scope", "invariant.load", "invariant.group",
    "llvm.access.group", "llvm.mem.parallel_loop_access", "noalias.addrspace",
})
_VALUE_METADATA = frozenset({
    "nonnull", "noundef", "align", "dereferenceable", "dereferenceable_or_null",
})
_METADATA = ALIAS_METADATA | _VALUE_METADATA | {
    "range", "fpmath", "dbg", "prof", "annotation", "llvm.loop", "nontemporal", "unpredictable",
    "srcloc", "DIAssignID", "nosanitize", "make.implicit", "pcsections", "irr_loop", "mmra",
    "sandboxvec", "heapallocsite", "callees", "memprof", "callsite", "captures",
}
# fmt: on


def check_function_attributes(attributes: Attributes) -> None:
    _refuse(_UNSUPPORTED_OF_FUNCTIONS & attributes.keys())


def check_metadata(instruction: Instruction) -> None:
    _refuse("!" + kind for kind in instruction.metadata.keys() - _METADATA)


def _refuse(names: Iterable[str]) -> None:
    for name in sorted(names):
        raise Unchecked(Semantic.UNSUPPORTED, name)


def class_mask(text: str) -> int:
    """The argument of `nofpclass`, as `llvm.is.fpclass` would take it."""
    mask = 0
    for word in text.split():
        mask |= int(word) if word.isdecimal() else _CLASSES[word]
    return mask


def range_bounds(text: str) -> list[int]:
    """The two numbers of the attribute `range(i32 0, 33)`."""
    return [int(word) for word in text.replace(",", " ").split()[1:]]


def with_implied(context: Context, attributes: Attributes) -> Attributes:
    """A parameter that names the type that it points to, points to a whole and aligned one."""
    text = attributes.get("sret") or attributes.get("byref") or attributes.get("byval")
    if not text or not context.state.source:
        return attributes
    type_, layout = context.module.type(text), context.layout
    implied = {"align": str(layout.align(type_)), "dereferenceable": str(layout.size(type_))}
    return {**implied, **attributes}


def guard(
    context: Context, type_: Type, attributes: Attributes, instruction: Instruction | None = None
) -> Operation | None:
    """Holds a value to its attributes, and to the metadata of the instruction that makes it."""
    _refuse(name for name in attributes.keys() - _OF_VALUES if name.isidentifier())
    attributes = dict(attributes)
    ranges = [range_bounds(attributes["range"])] if "range" in attributes else []
    for kind, node in (instruction.metadata if instruction else {}).items():
        if kind == "range":
            ranges.append(context.module.metadata_numbers(node))
        elif kind in ("nonnull", "noundef"):
            attributes[kind] = ""
        elif kind in _VALUE_METADATA:
            attributes[kind] = str(context.module.metadata_numbers(node)[0])
    checks = list(_checks(context, type_, attributes, ranges))
    if len(checks) < 2:
        return checks[0] if checks else None

    def apply(value: Value) -> Value:
        for check in checks:
            value = check(value)
        return value

    return apply


def _checks(
    context: Context, type_: Type, attributes: Attributes, ranges: list[list[int]]
) -> Iterator[Operation]:
    if ranges or attributes.keys() & {"nofpclass", "nonnull", "align"}:
        yield each_leaf(
            context.layout, type_, lambda leaf: _poisoning(context, leaf, attributes, ranges)
        )
    if "noundef" in attributes:
        yield _noundef
    for name in ("dereferenceable", "dereferenceable_or_null"):
        if name in attributes:
            yield _dereferenceable(context, name, int(attributes[name]))


def _poisoning(
    context: Context, type_: Type, attributes: Attributes, ranges: list[list[int]]
) -> Operation:
    state = context.state
    if isinstance(type_, IntType):
        size = 1 << type_.bits
        pairs = [list(zip(bounds[::2], bounds[1::2], strict=True)) for bounds in ranges]

        def in_range(a: int) -> bool:
            return all(any((a - lo) % size < (hi - lo) % size for lo, hi in p) for p in pairs)

        return strict(state, lambda a: a if in_range(a) else None, [type_])
    if isinstance(type_, FloatType):
        mask, classify = class_mask(attributes.get("nofpclass", "")), FORMATS[type_.name].classify
        plain = strict(state, lambda a: None if classify(a) & mask else a, [type_])
        return lambda a: (None if mask & 3 else a) if a is ANY_NAN else plain(a)
    align, nonnull = int(attributes.get("align", 1)), "nonnull" in attributes

    def lane(pointer: Pointer) -> Pointer | None:
        return None if pointer.address % align or (nonnull and not pointer.address) else pointer

    return strict(state, lane, [type_])


def _noundef(value: Value) -> Value:
    if value.__class__ is not int:
        for leaf in leaves(value):
            if leaf is None or leaf is UNDEF:
                raise Undefined("noundef")
            if leaf is UNKNOWN:
                raise Inconclusive(MAY_CHOOSE)
    return value


def _dereferenceable(context: Context, name: str, size: int) -> Operation:
    def check(value: Value) -> Value:
        pointer = context.state.required(value, PointerType(), name)
        if pointer.address or name == "dereferenceable":
            block = context.memory.accessible(pointer, size, 1, name).block
            if block and block.storage is Storage.LOCAL and block in context.state.dead:
                raise Inconclusive(MAY_CHOOSE)
        return pointer

    return check
