"""Attributes and metadata. Those that this file does not list make a function unchecked."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import regex

from triage_bot.findings.semantics import Semantic
from triage_bot.floats.formats import FORMATS
from triage_bot.semantics.interpreter.aliasing import TAGS
from triage_bot.semantics.interpreter.context import Context, each_leaf, strict
from triage_bot.semantics.interpreter.effects import PROMISES
from triage_bot.semantics.interpreter.pointers import has_valid_null
from triage_bot.semantics.interpreter.state import MAY_CHOOSE
from triage_bot.semantics.interpreter.values import (
    ANY_NAN,
    UNDEF,
    UNKNOWN,
    Inconclusive,
    Operation,
    Pointer,
    Raw,
    Storage,
    Undefined,
    Value,
    leaves,
)
from triage_bot.semantics.ir.syntax import Attributes, Instruction
from triage_bot.semantics.ir.types import FloatType, IntType, PointerType, Type
from triage_bot.semantics.unchecked import Unchecked

# fmt: off
_CLASSES = {
    "snan": 1, "qnan": 2, "ninf": 4, "nnorm": 8, "nsub": 16, "nzero": 32, "pzero": 64, "psub": 128,
    "pnorm": 256, "pinf": 512, "nan": 3, "inf": 516, "norm": 264, "sub": 144, "zero": 96,
    "all": 1023,
}
_OF_VALUES = PROMISES | {
    "noundef", "nonnull", "align", "dereferenceable", "dereferenceable_or_null", "range",
    "nofpclass", "returned", "zeroext", "signext", "noext", "inreg", "immarg", "elementtype",
    "nest", "swiftself", "swiftasync", "alignstack", "byref", "byval", "sret", "allocalign",
    "allocptr", "initializes", "dead_on_return", "dead_on_unwind", "noalias", "writable",
    "nofreeobj",
}
_VALUE_METADATA = frozenset({
    "nonnull", "noundef", "align", "dereferenceable", "dereferenceable_or_null", "nofpclass",
})
# We do not notice when code breaks these. The contract has a row for them.
UNFOLLOWED_METADATA = frozenset({
    "invariant.group", "llvm.access.group", "llvm.mem.parallel_loop_access", "noalias.addrspace",
    "captures",
})
_METADATA = TAGS | _VALUE_METADATA | UNFOLLOWED_METADATA | {
    "invariant.load", "range", "fpmath", "dbg", "prof", "annotation", "llvm.loop", "nontemporal",
    "amdgpu.last.use",
    "unpredictable", "srcloc", "DIAssignID", "nosanitize", "make.implicit", "pcsections",
    "irr_loop", "mmra", "sandboxvec", "heapallocsite", "callees", "memprof", "callsite",
    "inline_history", "alloc_token", "callee_type",
}
# fmt: on
# With the linkages and calling conventions. Those that no other file names steer a heuristic or
# the layout of code, and leave its meaning alone. The last line has those that the contract adds.
_OF_FUNCTIONS = regex.compile(
    "|".join(
        r"""
        private internal available_externally (linkonce|weak)(_odr)? common external extern_weak
        dso_(local|preemptable) default hidden protected dll(im|ex)port (local_)?unnamed_addr
        addrspace section partition comdat align alignstack prefalign cc\d* \w+cc amdgpu_\w+
        ptx_(kernel|device) spir_(func|kernel) aarch64_\w+ riscv_\w+ (must|no)?tail
        mustprogress speculatable convergent nocallback nodivergencesource nocreateundeforpoison
        null_pointer_is_valid vscale_range strictfp allockind allocsize alloc-family (no)?builtin
        no-builtin.* alwaysinline inlinehint flatten cold hot minsize
        opt(size|none|debug|forfuzzing)
        no(inline|merge|outline|duplicate|ipa|redzone|implicitfloat|nlazybind|cf_check|profile)
        skipprofile jumptable uwtable ssp(req|strong)? safestack shadowcallstack (no)?sanitize_\w+
        disable_sanitizer_instrumentation speculative_load_hardening fn_ret_thunk_extern
        .*-fp-math(-f32)? denormal_fpenv less-precise-fpmad no-trapping-math reciprocal-estimates
        correctly-rounded-divide-sqrt-fp-math use-soft-float (target|tune)-(cpu|features|abi)
        fmv-features (min-legal|prefer)-vector-width vector-function-abi-variant frame-pointer
        no-frame-pointer-elim.* (stack-protector|ssp)-.* stackrealign no-realign-stack
        probe-stack stack-probe-size no-stack-arg-probe warn-stack-size disable-tail-calls
        no-jump-tables no-inline-line-tables (use-)?sample-profile.* profile-sample-accurate
        (function|call)-inline-.* call-threshold-bonus inline-(remark|max-stacksize) llvm.assume
        instcombine-no-verify-fixpoint gc-leaf-function relocation-model fp-contract-model
        sign-return-address.* branch-(target-enforcement|protection-pauth-lr) ptrauth-.*
        guarded-control-stack patchable-function.* zero-call-used-regs dontcall-(error|warn)
        amdgpu-.* InitialPSInputAddr uniform-work-group-size nvvm\..* kernel modular-format
        \(.*\) reqd_work_group_size
        """.split()  # noqa: SIM905
    )
)


def check_function_attributes(attributes: Attributes) -> None:
    if attributes:
        _refuse(name for name in attributes if not _is_known(name))


@lru_cache(maxsize=1024)
def _is_known(name: str) -> bool:
    return name in PROMISES or bool(_OF_FUNCTIONS.fullmatch(name))


def check_metadata(instruction: Instruction) -> None:
    if instruction.metadata:
        _refuse("!" + kind for kind in instruction.metadata.keys() - _METADATA)


def both(declared: Attributes, given: Attributes) -> Attributes:
    """A callee's attributes for a value together with a call's."""
    merged = {**declared, **given}
    for name in declared.keys() & given.keys():
        if name in ("align", "dereferenceable", "dereferenceable_or_null"):
            merged[name] = max(declared[name], given[name], key=int)
        elif name in ("nofpclass", "range"):
            merged[name] = f"{declared[name]} {given[name]}"
    return merged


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
    """The two numbers of the attribute `range(i32 0, 33)`, or of each of several."""
    return [int(word) for word in text.replace(",", " ").split() if word[0] != "i"]


def with_implied(context: Context, attributes: Attributes) -> Attributes:
    """A parameter that names the type that it points to, points to a whole and aligned one."""
    text = attributes.get("sret") or attributes.get("byref") or attributes.get("byval")
    if not text or not context.state.source:
        return attributes
    type_, layout = context.module.type(text), context.layout
    implied = {"align": str(layout.align(type_)), "dereferenceable": str(layout.size(type_))}
    return {**implied, **({"writable": ""} if "sret" in attributes else {}), **attributes}


def guard(
    context: Context,
    type_: Type,
    attributes: Attributes,
    instruction: Instruction | None = None,
    *,
    lasts: bool = True,
) -> Operation | None:
    """Holds a value to its attributes, and to the metadata of the instruction that makes it.

    With `lasts`, passes take it that `dereferenceable` memory is never freed.
    """
    if not (attributes or (instruction and instruction.metadata)):
        return None
    _refuse(name for name in attributes.keys() - _OF_VALUES if name.isidentifier())
    attributes = dict(attributes)
    bounds = range_bounds(attributes.get("range", ""))
    ranges = [bounds[start : start + 2] for start in range(0, len(bounds), 2)]
    for kind, node in (instruction.metadata if instruction else {}).items():
        if kind == "range":
            ranges.append(context.module.metadata_numbers(node))
        elif kind in ("nonnull", "noundef"):
            attributes[kind] = ""
        elif kind in _VALUE_METADATA:
            attributes[kind] = str(context.module.metadata_numbers(node)[0])
    checks = list(_checks(context, type_, attributes, ranges))
    for name in ("dereferenceable", "dereferenceable_or_null"):
        if name in attributes:
            checks.append(_dereferenceable(context, type_, name, attributes, lasts=lasts))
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
        for leaf in leaves(value.data if value.__class__ is Raw else value):
            if leaf is None or leaf is UNDEF:
                raise Undefined("noundef")
            if leaf is UNKNOWN:
                raise Inconclusive(MAY_CHOOSE)
    return value


def _dereferenceable(
    context: Context, type_: Type, name: str, attributes: Attributes, *, lasts: bool
) -> Operation:
    state, size, null_is_valid = (
        context.state,
        int(attributes[name]),
        has_valid_null(context, type_),
    )

    def check(value: Value) -> Value:
        pointer = state.required(value, PointerType(), name)
        if pointer.address or name == "dereferenceable":
            checked = context.memory.accessible(pointer, size, 1, name, null_is_valid=null_is_valid)
            assert checked.block
            if checked.block in state.dead:
                raise Inconclusive(MAY_CHOOSE)
            if "writable" in attributes:
                if checked.block.storage is Storage.CONSTANT:
                    raise Undefined("writable")
                state.written.add(checked.block)
            if lasts:
                state.unfreeable.add(checked.block)
        return pointer

    return check
