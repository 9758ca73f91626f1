"""What the rows of the contract look for. Each gives the names of what it has found."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import regex

from triage_bot.semantics.contract.passes import VECTORIZE_LOOPS, is_known_pass, is_plain_option
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.operands import FAST_MATH
from triage_bot.semantics.ir.syntax import Function, Global, Instruction, walk
from triage_bot.semantics.ir.tokens import type_parts
from triage_bot.semantics.ir.types import VOID, FloatType, PointerType, scalar
from triage_bot.semantics.pipeline import Pipeline

_REWRITE_FLAGS = frozenset({"fast", "contract", "reassoc", "arcp", "afn"})
_CHANGES_MEANING = regex.compile(
    r"fp-contract|force-(remove-)?attribute|forceattrs|vector-bits-max|sve-vector-bits"
    r"|load-pass-plugin|^load$|dereferenceable-at-point|assume-default-is-flat"
)
# Options and attributes that let floating-point results differ, with the values that do not.
_RELAXING = {
    **dict.fromkeys(("enable-unsafe-fp-math", "unsafe-fp-math"), ("false", "0")),
    **dict.fromkeys(("enable-approx-func-fp-math", "approx-func-fp-math"), ("false", "0")),
    **dict.fromkeys(("denormal-fp-math", "denormal-fp-math-f32"), ("ieee", "ieee,ieee")),
    "denormal_fpenv": ("ieee",),
    "less-precise-fpmad": ("false",),
    "reciprocal-estimates": (),
    "limit-float-precision": ("0",),
    "fp-contract": ("on", "off"),
    "vector-library": ("none",),
    "nvptx-fma-level": ("0",),
    "nvptx-prec-divf32": ("2",),
    "nvptx-prec-sqrtf32": ("", "1", "true"),
}


@dataclass(frozen=True)
class Setting:
    """All that a contract is made from. The new code is not among it."""

    module: Module
    function: Function
    pipeline: Pipeline = Pipeline()
    follows_calls: bool = False  # a callee's body is run, and its call is no event

    @property
    def machine_code(self) -> bool:
        return self.pipeline.tool == "llc"

    @cached_property
    def functions(self) -> list[Function]:
        """The function, and those whose bodies run with it."""
        found = {self.function.name: self.function}
        waiting = [self.function] if self.follows_calls else []
        while waiting:
            for name in (globals_of(waiting.pop()) & self.module.defined) - found.keys():
                found[name] = self.module.function(name)
                waiting.append(found[name])
        return list(found.values())

    @cached_property
    def instructions(self) -> list[Instruction]:
        return [each for function in self.functions for each in function.instructions]

    @cached_property
    def has_floats(self) -> bool:
        types = {part.type for each in self.instructions for part in (each, *each.operands)}
        return any(isinstance(part, FloatType) for type_ in types for part in type_parts(type_))


Trigger = Callable[[Setting], Iterable[str]]


def globals_of(function: Function) -> set[str]:
    parts = (part for instruction in function.instructions for part in walk(instruction))
    return {part.name for part in parts if isinstance(part, Global)}


def unknown_pass(setting: Setting) -> Iterable[str]:
    return (name for name in setting.pipeline.passes if not is_known_pass(name))


def option_that_changes_the_ir(setting: Setting) -> Iterable[str]:
    options = () if setting.machine_code else setting.pipeline.options
    return ("-" + name for name in options if _CHANGES_MEANING.search(name))


def unknown_option(setting: Setting) -> Iterable[str]:
    return (
        "-" + name
        for name in setting.pipeline.options
        if not (is_plain_option(name) or name in _RELAXING or "-fp-math" in name)
    )


def interprocedural_pass(setting: Setting) -> Iterator[str]:
    """A pass that sees all uses of a function or a variable may rely on what they are."""
    if not (name := setting.pipeline.across_functions):
        return
    module = setting.module
    used = {each for function in setting.functions for each in globals_of(function)}
    variables = (v for v in used if module.source_of("@" + v) and not module.is_function(v))
    if setting.function.internal or any(
        "global" in own and own.keys() & {"internal", "private"}
        for own in (module.variable(each).attributes for each in variables)
    ):
        yield name


def ordered_access(setting: Setting) -> Iterator[str]:
    if not (setting.machine_code and _has_lone_volatile_access(setting)):
        yield from (each.opcode for each in setting.instructions if is_ordered(each))


def is_ordered(instruction: Instruction) -> bool:
    if instruction.callee.startswith(("llvm.memcpy", "llvm.memmove", "llvm.memset")):
        return getattr(instruction.operands[-1], "value", 1) != 0
    atomic = instruction.opcode in ("fence", "atomicrmw", "cmpxchg")
    return atomic or bool(instruction.flags & {"volatile", "atomic"})


def _has_lone_volatile_access(setting: Setting) -> bool:
    """A lone one has no order to keep, and a run shows that it happens if its value is used."""
    if len(setting.functions) > 1 or len(setting.function.blocks) > 1:
        return False
    # A callee may make a volatile access too.
    ordered = [i for i in setting.instructions if is_ordered(i) or (i.call and i.type == VOID)]
    if len(ordered) != 1 or ordered[0].flags & {"volatile", "atomic"} != {"volatile"}:
        return False
    used = {getattr(o, "name", "") for each in setting.instructions for o in each.operands}
    return ordered[0].opcode == "store" or (ordered[0].opcode == "load" and ordered[0].name in used)


def floating_point_option(setting: Setting) -> Iterable[str]:
    """-enable-no-nans-fp-math and its kin, which set an attribute on every function."""
    return (
        f"{name.removeprefix('enable-')}={'true' if value in ('', '1') else value}"
        for name, value in setting.pipeline.options.items()
        if "-fp-math" in name
        and value not in ("false", "0")
        and setting.has_floats
        and not (name.startswith("denormal") and name in setting.function.attributes)
    )


def rewrite_flag_in_ir(setting: Setting) -> Iterable[str]:
    if setting.machine_code or not setting.has_floats:
        return ()
    loose = ["!fpmath" for each in setting.instructions if "fpmath" in each.metadata]
    return [*_rewrite_flags(setting), *_relaxations(setting), *loose]


def rewrite_flag_in_machine_code(setting: Setting) -> Iterable[str]:
    """Back ends fuse two operations of which only one allows it."""
    return _rewrite_flags(setting) if setting.machine_code else ()


def _rewrite_flags(setting: Setting) -> list[str]:
    return sorted({flag for each in setting.instructions for flag in each.flags & _REWRITE_FLAGS})


def strict_floats(setting: Setting) -> Iterable[str]:
    """Such code may run under another rounding mode, and may read the status flags."""
    strict = any("strictfp" in each.attributes for each in setting.functions)
    strict |= any(".constrained." in each.callee for each in setting.instructions)
    return ["strictfp"] * (strict and setting.has_floats)


def forced_vector_width(setting: Setting) -> Iterable[str]:
    """By option or by metadata, it lets the loop vectorizer reorder a reduction."""
    forced = "force-vector-width" in setting.pipeline.options
    forced |= "loop.vectorize" in setting.module.text
    return ["force-vector-width"] * (forced and bool(_vectorized_arithmetic(setting)))


def vectorized_reduction(setting: Setting) -> Iterable[str]:
    """The vectorizer computes `start + 0 * step`, and puts the flags on the start value too."""
    flagged = any(each.flags & FAST_MATH for each in _vectorized_arithmetic(setting))
    return forced_vector_width(setting) or ["loop-vectorize"] * flagged


def _vectorized_arithmetic(setting: Setting) -> list[Instruction]:
    if VECTORIZE_LOOPS.isdisjoint(setting.pipeline.passes):
        return []
    return [
        each
        for each in setting.instructions
        if each.opcode in ("fadd", "fsub", "fmul") or each.callee.startswith("llvm.fmuladd")
    ]


def floats_in_machine_code(setting: Setting) -> Iterable[str]:
    """Back ends move floats through x87 and through wider types, which quiets a NaN."""
    return [""] * (setting.machine_code and setting.has_floats)


def relaxed_floats(setting: Setting) -> Iterator[str]:
    if setting.machine_code and setting.has_floats:
        # The AMDGPU interpreter flushes denormals as the hardware does.
        modelled = setting.pipeline.architecture == "amdgcn"
        yield from (name for name in _relaxations(setting) if not (modelled and "denormal" in name))
        # NVPTX computes a - trunc(a / b) * b, which is not exact.
        if setting.pipeline.architecture.startswith("nvptx"):
            yield from (each.opcode for each in setting.instructions if each.opcode == "frem")


def _relaxations(setting: Setting) -> Iterator[str]:
    for given in (setting.pipeline.options, *(each.attributes for each in setting.functions)):
        yield from (n for n, value in given.items() if value not in _RELAXING.get(n, (value,)))


def narrow_fma(setting: Setting) -> Iterable[str]:
    """Back ends do a 16-bit fma in float, which rounds twice."""
    names = (each.callee for each in (setting.instructions if setting.machine_code else ()))
    return (n for n in names if n.startswith(("llvm.fma.", "llvm.fmuladd.")) and n.endswith("f16"))


def address_of_byval(setting: Setting) -> Iterable[str]:
    """Machine code gets a copy, which lies elsewhere than the interpreter's."""
    return (
        "byval"
        for function in (setting.functions if setting.machine_code else ())
        if any("byval" in parameter.attributes for parameter in function.parameters)
        and any(map(_shows_an_address, function.instructions))
    )


def _shows_an_address(instruction: Instruction) -> bool:
    operands = instruction.operands
    if site := instruction.call:
        pairs = zip(operands, site.argument_attributes, strict=True)
        operands = tuple(operand for operand, attributes in pairs if "byval" not in attributes)
        if instruction.callee.startswith("llvm.mem"):
            return False
    elif instruction.opcode == "store":
        operands = operands[:1]
    elif instruction.opcode not in ("ret", "ptrtoint", "icmp", "insertvalue"):
        return False
    return any(isinstance(scalar(operand.type), PointerType) for operand in operands)
