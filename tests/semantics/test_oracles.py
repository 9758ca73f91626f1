"""The interpreter against two things that share no code with it: opt's constant folding, and the
processor running llc's output. The operations and their operands are random, and seeded."""

import ctypes
import platform
import re
import shutil
import subprocess
from random import Random

import pytest

from triage_bot.semantics.inputs.edge_values import Pools, Style
from triage_bot.semantics.interpreter.codec import from_bytes, to_bytes
from triage_bot.semantics.interpreter.run import Inputs, Outcome
from triage_bot.semantics.interpreter.values import leaves
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.types import FLOATS, I1, IntType, StructType, VectorType
from triage_bot.semantics.reference import Reference
from triage_bot.semantics.refinement import Agreement, Mismatch

BINARY = [
    "add",
    "sub",
    "mul",
    "udiv",
    "sdiv",
    "urem",
    "srem",
    "shl",
    "lshr",
    "ashr",
    "and",
    "or",
    "xor",
]
INTEGER_CALLS = {
    **dict.fromkeys(["ctpop", "bitreverse"], 1),
    **dict.fromkeys(["smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"], 2),
    **dict.fromkeys(["fshl", "fshr"], 3),
}  # fmt: skip
FLOAT_CALLS = {
    **dict.fromkeys(["fabs", "floor", "ceil", "trunc", "round", "rint"], 1),
    **dict.fromkeys(["copysign", "minnum", "maxnum", "minimum", "maximum"], 2),
    "fma": 3,
}
PREDICATES = {
    "icmp": ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"],
    "fcmp": ["oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno"],
}  # fmt: skip


def operation(random, integers, floats):
    """The result's type, the operands' types, and the instruction with {0}, {1} for them."""
    lanes = random.choice([0, 0, 2, 4])

    def shaped(element):
        return VectorType(lanes, element) if lanes else element

    one, two = random.sample(integers, 2)
    first, second = random.sample(floats, 2)
    i, j, f, g, flag = map(shaped, (one, two, first, second, I1))

    def call(name, result, types, more=""):
        arguments = ", ".join(f"{t} {{{n}}}" for n, t in enumerate(types))
        return result, types, f"call {result} @llvm.{name}({arguments}{more})"

    def cast(name, old, new):
        return new, [old], f"{name} {old} {{0}} to {new}"

    def compare(name, type_):
        return flag, [type_] * 2, f"{name} {random.choice(PREDICATES[name])} {type_} {{0}}, {{1}}"

    integer_call, float_call = random.choice([*INTEGER_CALLS]), random.choice([*FLOAT_CALLS])
    bits = first.bits * (lanes or 1)
    options = [
        *[(i, [i, i], f"{random.choice(BINARY)} {i} {{0}}, {{1}}")] * 4,
        *[(f, [f, f], f"f{random.choice(['add', 'sub', 'mul', 'div', 'rem'])} {f} {{0}}, {{1}}")]
        * 3,
        *[call(integer_call, i, [i] * INTEGER_CALLS[integer_call])] * 3,
        *[call(float_call, f, [f] * FLOAT_CALLS[float_call])] * 3,
        call(
            random.choice(["abs", "ctlz", "cttz"]),
            i,
            [i],
            f", i1 {random.choice(['true', 'false'])}",
        ),
        call(f"fpto{random.choice('su')}i.sat", i, [f]),
        call(f"{random.choice('su')}cmp", j, [i, i]),
        compare("icmp", i),
        compare("fcmp", f),
        cast("trunc" if two.bits < one.bits else random.choice(["zext", "sext"]), i, j),
        cast(random.choice(["sitofp", "uitofp"]), i, f),
        cast(random.choice(["fptosi", "fptoui"]), f, i),
        cast("bitcast", f, VectorType(bits // 8, IntType(8))),
    ]
    if first.bits != second.bits:
        options.append(cast("fptrunc" if second.bits < first.bits else "fpext", f, g))
    return random.choice(options)


def draw(random, pools, type_):
    if isinstance(type_, VectorType):
        return tuple(draw(random, pools, type_.element) for _ in range(type_.count))
    return random.choice(pools.of(type_, Style.MIXED))


def literal(type_, value):
    """By way of an integer, so that the interpreter's own reading of floats is not relied on."""
    if isinstance(type_, VectorType):
        return "<" + ", ".join(f"{type_.element} {literal(type_.element, v)}" for v in value) + ">"
    return (
        str(value) if isinstance(type_, IntType) else f"bitcast (i{type_.bits} {value} to {type_})"
    )


def rarer_operation(random, integers, floats, version):
    """Only on the types that opt folds it for."""
    i, f = random.choice(integers), random.choice(floats)
    narrow, lanes = FLOATS[random.choice(["float", "double"])], VectorType(4, I1)
    env = 'metadata !"round.tonearest", metadata !"fpexcept.ignore"'
    strict = random.choice(["fadd", "fsub", "fmul", "fdiv", "frem"])
    options = [
        (f, [f, f], f"experimental.constrained.{strict}", f", {env}"),
        (f, [f, f, f], "experimental.constrained.fma", f", {env}"),
        (f, [f, IntType(32)], "ldexp", ""),
        (StructType((f, IntType(32))), [f], "frexp", ""),
        (narrow, [narrow], "sqrt", ""),
        (f, [f, f], random.choice(["minimumnum", "maximumnum"]), ""),
    ]
    if version >= 23:
        options += [
            (i, [i, i], random.choice(["clmul", "pdep", "pext"]), ""),
            (IntType(8), [lanes], "experimental.cttz.elts", f", i1 {random.randrange(2)}"),
        ]
    result, types, name, more = random.choice(options)
    arguments = ", ".join(f"{t} {{{n}}}" for n, t in enumerate(types))
    shown = str(result).replace("{", "{{").replace("}", "}}")
    return result, types, f"call {shown} @llvm.{name}({arguments}{more})"


def test_constant_folding(llvm_bin):
    random, pools, text = Random(1), Pools(), ""
    integers, floats = [IntType(bits) for bits in (3, 8, 17, 32, 64, 128)], list(FLOATS.values())
    printed = subprocess.check_output([llvm_bin / "opt", "--version"], text=True)
    count, version = 1200, int(re.search(r"version (\d+)", printed)[1])
    for number in range(count):
        result, types, template = (
            operation(random, integers, floats)
            if number % 5
            else rarer_operation(random, integers, floats, version)
        )
        instruction = template.format(*(literal(t, draw(random, pools, t)) for t in types))
        text += f"define {result} @f{number}() {{\n  %r = {instruction}\n  ret {result} %r\n}}\n"
    command = [llvm_bin / "opt", "-S", "-passes=instsimplify"]
    source, folded = Module(text), Module(subprocess.check_output(command, input=text, text=True))
    compared = 0
    for name in source.defined:
        if len(list(folded.function(name).instructions)) > 1:
            continue  # opt did not fold it
        reference, inputs = Reference(source, name), Inputs((), None)
        expected = reference.expected(inputs)
        actual = reference.compile(folded, folded.function(name)).run(inputs)
        shown = source.function(name).text + folded.function(name).text
        assert not isinstance(reference.judge(inputs, actual), Mismatch), shown
        # Refinement alone would let the interpreter say "poison" or "undefined" to everything.
        poison = [leaf is None for leaf in leaves(actual.value)]
        if expected.undefined:
            assert any(poison) or "rem" in shown or "div" in shown, shown
        else:
            assert [leaf is None for leaf in leaves(expected.value)] == poison, shown
            compared += 1
    assert compared > 0.85 * count


@pytest.mark.skipif(platform.system() != "Linux", reason="links an ELF library")
def test_native_runs(llvm_bin, tmp_path):
    linker = shutil.which("ld.lld", path=llvm_bin) or shutil.which("ld.lld") or shutil.which("ld")
    if not linker:
        pytest.skip("needs ld.lld or ld")
    random, pools, text, shapes = Random(2), Pools(), "", []
    integers, floats = (
        [IntType(bits) for bits in (8, 16, 32, 64)],
        [FLOATS["float"], FLOATS["double"]],
    )
    for number in range(150):
        result, types, template = operation(random, integers, floats)
        shapes.append((result, types))
        names = [f"%a{index}" for index in range(len(types))]
        parameters = ", ".join(f"{t} {name}" for t, name in zip(types, names, strict=True))
        text += f"define {result} @f{number}({parameters}) noinline {{\n  %r = {template.format(*names)}\n  ret {result} %r\n}}\n"
        text += (
            f"define void @run{number}(ptr %out, {', '.join(f'ptr %p{n[2:]}' for n in names)}) {{\n"
        )
        text += "".join(
            f"  {n} = load {t}, ptr %p{n[2:]}, align 1\n" for t, n in zip(types, names, strict=True)
        )
        text += f"  %r = call {result} @f{number}({parameters})\n  store {result} %r, ptr %out, align 1\n  ret void\n}}\n"
    command = [llvm_bin / "llc", "-relocation-model=pic", "-filetype=obj", "-o", tmp_path / "f.o"]
    subprocess.run(command, input=text, text=True, check=True)
    subprocess.run([linker, "-shared", "-o", tmp_path / "f.so", tmp_path / "f.o"], check=True)
    ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)
    library, module, agreed = ctypes.CDLL(str(tmp_path / "f.so")), Module(text), 0
    for number, (result, types) in enumerate(shapes):
        reference, layout = Reference(module, f"f{number}"), module.layout
        for _ in range(30):
            inputs = Inputs(tuple(draw(random, pools, t) for t in types), None)
            if not reference.counts(inputs):
                continue
            out = ctypes.create_string_buffer(64)
            data = [to_bytes(v, t, layout) for v, t in zip(inputs.arguments, types, strict=True)]
            library[f"run{number}"](out, *data)
            answer = reference.judge(inputs, Outcome(from_bytes(out.raw, result, layout)))
            assert answer is Agreement.YES, (reference.function.text, inputs.arguments, answer)
            agreed += 1
    assert agreed > 3500
