"""The types that instructions and intrinsics take and give.

A signature reads `results = operands`; several results are the fields of a struct. Its words:

    int fp mask ptrs any    scalars, or vectors of them; `any` may also be an aggregate
    vec ivec fvec           vectors only
    elem part               an element of that vector, and a vector of them of any length
    ptr n i1 i8 i32         scalars only; `n` is an integer of any width
    imm                     an integer constant
    _                       anything

The words of the first two rows have the same number of lanes. Where one of them stands twice, it is
the same type, unless a prime sets it apart.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

import regex

from triage_bot.semantics.ir.syntax import Constant, Global, Instruction
from triage_bot.semantics.ir.types import (
    I1,
    I8,
    I32,
    VOID,
    FloatType,
    IntType,
    PointerType,
    StructType,
    Type,
    VectorType,
    scalar,
    shaped_like,
)

# The types at the end of an overloaded name: .v4i32.p0
_OVERLOAD = regex.compile(
    r"(?r)(?:\.(?:(?:nx)?v\d+)?(?:(?:i|b|f|fp|bf|ppcf)\d+|p\d\w*|half|float|double))+$"
)


def _table(rows: dict[str, str]) -> dict[str, list[str]]:
    """By name. A name that stands in several rows has had several forms."""
    table: dict[str, list[str]] = {}
    for signature, names in rows.items():
        for name in names.split():
            table.setdefault(name, []).append(signature)
    return table


def _prefixed(prefix: str, names: str) -> str:
    return " ".join(prefix + name for name in names.split())


_LANEWISE = _table({
    "int = int int": "add sub mul udiv sdiv urem srem shl lshr ashr and or xor",
    "fp = fp fp": "fadd fsub fmul fdiv frem",
    "fp = fp": "fneg",
    "mask = int int": "icmp",
    "mask = ptrs ptrs": "icmp",
    "mask = fp fp": "fcmp",
    "int' = int": "trunc zext sext",
    "fp' = fp": "fptrunc fpext",
    "int = fp": "fptoui fptosi",
    "fp = int": "uitofp sitofp",
    "int = ptrs": "ptrtoint ptrtoaddr",
    "ptrs = int": "inttoptr",
    "ptrs' = ptrs": "addrspacecast",
})  # fmt: skip
INSTRUCTIONS = _LANEWISE | _table({
    "any = any": "freeze",
    "any = i1 any any": "select",
    "vec = mask vec vec": "select",
    "elem = vec n": "extractelement",
    "vec = vec elem n": "insertelement",
    "part = vec vec _": "shufflevector",
    "_ = ptr": "load",
    "= _ ptr": "store",
    "any i1 = ptr any any": "cmpxchg",
    "any = ptr any": "atomicrmw",
    "ptr =": "alloca",
    "ptr = n": "alloca",
    "= i1": "br",
    "=": "br",
})  # fmt: skip

_INTEGER_REDUCTIONS = "add mul and or xor smin smax umin umax"
_FLOAT_EXTREMES = "fmin fmax fminimum fmaximum fminimumnum fmaximumnum"
INTRINSICS = _table({
    "int = int": "ctpop bswap bitreverse",
    "int = int int": "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat "
    "clmul pdep pext expect",
    "int = int int int": "fshl fshr",
    "int = int imm": "abs ctlz cttz",
    "int = int int imm": "smul.fix umul.fix smul.fix.sat umul.fix.sat",
    "int = int int _": "expect.with.probability",
    "int' = int int": "scmp ucmp",
    "int mask = int int": " ".join(
        f"{sign}{name}.with.overflow" for sign in "su" for name in ("add", "sub", "mul")
    ),
    "ivec = ivec ivec mask": _prefixed("masked.", "udiv sdiv urem srem"),
    "fp = fp": "fabs sqrt canonicalize arithmetic.fence floor ceil trunc round roundeven rint "
    "nearbyint sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10",
    "fp = fp fp": "copysign minnum maxnum minimum maximum minimumnum maximumnum pow atan2",
    "fp = fp fp fp": "fma fmuladd",
    "fp = fp n": "powi",
    "fp = fp int": "ldexp powi",
    "fp int = fp": "frexp",
    "fp fp = fp": "modf sincos",
    "int = fp": "fptosi.sat fptoui.sat lrint llrint lround llround",
    "mask = fp imm": "is.fpclass",
    "elem = ivec": _prefixed("vector.reduce.", _INTEGER_REDUCTIONS),
    "elem = fvec": _prefixed("vector.reduce.", _FLOAT_EXTREMES),
    "elem = elem fvec": "vector.reduce.fadd vector.reduce.fmul",
    "part = part ivec": "vector.partial.reduce.add",
    "part = part fvec": "vector.partial.reduce.fadd",
    "vec = vec": "vector.reverse",
    "vec = vec vec imm": "vector.splice",
    "vec = vec vec i32": "vector.splice.left vector.splice.right",
    "part = vec imm": "vector.extract",
    "vec = vec part imm": "vector.insert",
    "vec = vec mask vec": "vector.compress",
    "elem = vec mask elem": "vector.extract.last.active",
    "mask = ivec part mask": "vector.match",
    **{f"part = {'vec ' * n}": f"vector.interleave{n}" for n in range(2, 9)},
    **{f"{'vec ' * n}= part": f"vector.deinterleave{n}" for n in range(2, 9)},
    "n = ivec imm": "cttz.elts",
    "ivec =": "stepvector",
    "n =": "vscale",
    "mask = n n": "get.active.lane.mask",
    "i32 = n imm imm": "get.vector.length",
    # Before LLVM 22 a masked access has its alignment as an argument, and a lifetime its size.
    "vec = ptr mask vec": "masked.load masked.expandload",
    "vec = ptr imm mask vec": "masked.load",
    "vec = ptrs mask vec": "masked.gather",
    "vec = ptrs imm mask vec": "masked.gather",
    "= vec ptr mask": "masked.store masked.compressstore",
    "= vec ptr imm mask": "masked.store",
    "= vec ptrs mask": "masked.scatter",
    "= vec ptrs imm mask": "masked.scatter",
    "= ptrs n mask": _prefixed("vector.histogram.", "add uadd.sat umax umin"),
    "= ptr": "lifetime.start lifetime.end stackrestore",
    "= imm ptr": "lifetime.start lifetime.end",
    "= ptr ptr n imm": "memcpy memmove memcpy.inline",
    "= ptr i8 n imm": "memset memset.inline",
    "ptrs = ptrs int": "ptrmask",
    "ptrs = ptrs": "threadlocal.address launder.invariant.group strip.invariant.group",
    "ptr =": "stacksave",
    "n = ptr imm imm imm": "objectsize",
    "any = any": "ssa.copy",
    "i1 = _": "is.constant",
    "= i1": "assume",
    "=": "noalias.scope.decl",
    "i1 =": "widenable.condition allow.runtime.check",
    "i1 = imm": "allow.ubsan.check",
    # The other `vp` intrinsics are a plain operation with a mask and a length.
    "vec = mask vec vec i32": "vp.select vp.merge",
    "vec = ptr mask i32": "vp.load",
    "vec = ptrs mask i32": "vp.gather",
    "= vec ptr mask i32": "vp.store",
    "= vec ptrs mask i32": "vp.scatter",
    "vec = ptr n mask i32": "vp.strided.load",
    "= vec ptr n mask i32": "vp.strided.store",
    "vec = vec mask i32": "vp.reverse",
    "vec = elem mask i32": "vp.splat",
    "vec = vec vec imm mask i32 i32": "vp.splice",
    "n = ivec imm mask i32": "vp.cttz.elts",
    "elem = elem ivec mask i32": _prefixed("vp.reduce.", _INTEGER_REDUCTIONS),
    "elem = elem fvec mask i32": _prefixed("vp.reduce.", f"fadd fmul {_FLOAT_EXTREMES}"),
})  # fmt: skip

# By an intrinsic and the arguments of an old form: how many flags it lacks, which are false
_LATER_FLAGS = {("ctlz", 1): 1, ("cttz", 1): 1, ("objectsize", 2): 2, ("objectsize", 3): 1}


def _is_integer(type_: Type) -> bool:
    return type(type_) is IntType


# What the scalars must be
_WITH_LANES: dict[str, Callable[[Type], bool]] = {
    **dict.fromkeys(("int", "ivec"), _is_integer),
    **dict.fromkeys(("fp", "fvec"), lambda type_: isinstance(type_, FloatType)),
    **dict.fromkeys(("any", "vec"), lambda type_: type_ != VOID),
    "mask": lambda type_: type_ == I1,
    "ptrs": lambda type_: isinstance(type_, PointerType),
}
_SCALARS: dict[str, Callable[[Type], bool]] = {
    **dict.fromkeys(("n", "imm"), _is_integer),
    "ptr": _WITH_LANES["ptrs"],
    "i1": _WITH_LANES["mask"],
    "i8": lambda type_: type_ == I8,
    "i32": lambda type_: type_ == I32,
    "_": _WITH_LANES["any"],
}


@lru_cache(maxsize=1024)
def intrinsic_name(callee: str) -> str:
    """`cttz.elts` for `llvm.experimental.cttz.elts.i8.v8i1`."""
    return without_types(callee).removeprefix("llvm.").removeprefix("experimental.")


def without_types(callee: str) -> str:
    return _OVERLOAD.sub("", callee)


def called_intrinsic(instruction: Instruction) -> str:
    """Empty for any other instruction."""
    callee = instruction.call.callee if instruction.call else None
    name = callee.name if isinstance(callee, Global) else ""
    return intrinsic_name(name) if name.startswith("llvm.") else ""


def upgraded(call: Instruction) -> Instruction:
    """LLVM still reads some old forms that its tests use, and so do we."""
    name, site, operands = called_intrinsic(call), call.call, call.operands
    if site and (missing := _LATER_FLAGS.get((name, len(operands)))):
        operands = (*operands, *[Constant(I1, 0)] * missing)
        attributes = (*site.argument_attributes, *[{}] * missing)
    elif site and name in ("memcpy", "memmove", "memset") and len(operands) == 5:
        if not (isinstance(align := operands[3], Constant) and isinstance(align.value, int)):
            return call
        aligned, operands = {"align": str(align.value or 1)}, (*operands[:3], operands[4])
        attributes = tuple(
            {**own, **aligned} if isinstance(operand.type, PointerType) else own
            for operand, own in zip(operands, site.argument_attributes, strict=False)
        )
    else:
        return call
    return replace(call, operands=operands, call=replace(site, argument_attributes=attributes))


def operation_named(intrinsic: str) -> str:
    """What it does to the lanes that it works on: an opcode, or `llvm.` and an intrinsic's name."""
    family, _, name = intrinsic.partition(".")
    if family not in ("vp", "constrained") or intrinsic in INTRINSICS:
        return "llvm." + intrinsic
    if intrinsic in ("vp.roundtozero", "constrained.trunc"):
        return "llvm.trunc"
    name = "fcmp" if name == "fcmps" else name
    return name if name in _LANEWISE else "llvm." + name


def signatures_of(intrinsic: str) -> Sequence[str]:
    """Empty for one that we do not know."""
    operation = operation_named(intrinsic)
    forms = _LANEWISE.get(operation) or INTRINSICS.get(operation.removeprefix("llvm."), [])
    predicated = intrinsic.startswith("vp.") and intrinsic not in INTRINSICS
    return [form + " mask i32" for form in forms] if predicated else forms


@lru_cache(maxsize=4096)
def fits(signature: str, result: Type, operands: tuple[Type, ...]) -> bool:
    results, words = (side.split() for side in signature.split("="))
    types: tuple[Type, ...] = () if result == VOID else (result,)
    if len(results) > 1:
        types = result.fields if isinstance(result, StructType) else ()
    if (len(types), len(operands)) != (len(results), len(words)):
        return False
    pairs = list(zip(results + words, types + operands, strict=True))
    named = {word: type_ for word, type_ in pairs if word.rstrip("'") in _WITH_LANES}
    vector = next((type_ for word, type_ in named.items() if word.endswith("vec")), VOID)

    def fit(word: str, type_: Type) -> bool:
        if word in named:
            return named[word] == type_ and _WITH_LANES[word.rstrip("'")](scalar(type_))
        if word == "part":
            return isinstance(type_, VectorType) and type_.element == scalar(vector)
        return type_ == scalar(vector) if word == "elem" else _SCALARS[word](type_)

    return (
        len({shaped_like(type_, I1) for type_ in named.values()}) < 2
        and (vector == VOID or isinstance(vector, VectorType))
        and all(fit(*pair) for pair in pairs)
    )
