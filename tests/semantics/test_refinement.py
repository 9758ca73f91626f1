"""Each rule of LangRef, with a rewrite that it forbids and one that it allows."""

from random import Random

import pytest

from tests.semantics.pairs import judge, refute_and_allow
from triage_bot.findings.semantics import Semantic
from triage_bot.records.triage import Behaviour

I32 = "i32 @f(i32 %x, i32 %y)"
FLOAT = "float @f(float %x, float %y)"
MEMORY = "i32 @f(ptr %p, ptr %q)"
REST = """
declare void @use(i32)
declare void @take(ptr)
declare i32 @get()
declare i64 @strlen(ptr)
declare i32 @printf(ptr, ...)
declare void @die() noreturn
@table = constant [4 x i32] [i32 5, i32 6, i32 7, i32 8]
@text = constant [4 x i8] c"abc\\00"
@g = global i32 0
!0 = !{i32 0, i32 10}
"""

# The signature, the source, a wrong rewrite, a right one, and what the wrong one gives.
RULES = {
    "nsw": (I32, "%r = add i32 %x, %y; ret i32 %r", "%r = add nsw i32 %x, %y; ret i32 %r", "%r = add i32 %y, %x; ret i32 %r", "i32 poison"),
    "nuw": (I32, "%r = mul nsw i32 %x, 2; ret i32 %r", "%r = shl nuw i32 %x, 1; ret i32 %r", "%r = shl nsw i32 %x, 1; ret i32 %r", "i32 poison"),
    "exact": (I32, "%r = udiv i32 %x, 4; ret i32 %r", "%r = lshr exact i32 %x, 2; ret i32 %r", "%r = lshr i32 %x, 2; ret i32 %r", "i32 poison"),
    "disjoint": (I32, "%a = and i32 %x, -4; %r = add i32 %a, 1; ret i32 %r", "%r = or disjoint i32 %x, 1; %s = and i32 %r, -3; ret i32 %s", "%a = and i32 %x, -4; %r = or disjoint i32 %a, 1; ret i32 %r", "i32 poison"),
    "nneg": ("i64 @f(i32 %x)", "%r = zext i32 %x to i64; ret i64 %r", "%r = zext nneg i32 %x to i64; ret i64 %r", "%s = sext i32 %x to i64; %r = and i64 %s, 4294967295; ret i64 %r", "i64 poison"),
    "samesign": ("i1 @f(i32 %x)", "%r = icmp ult i32 %x, 5; ret i1 %r", "%r = icmp samesign ult i32 %x, 5; ret i1 %r", "%r = icmp ule i32 %x, 4; ret i1 %r", "i1 poison"),
    "select stops poison": ("i1 @f(i1 %a, i1 %b)", "%r = select i1 %a, i1 %b, i1 false; ret i1 %r", "%r = and i1 %a, %b; ret i1 %r", "%c = freeze i1 %b; %r = and i1 %a, %c; ret i1 %r", "i1 poison"),
    "freeze": (I32, "%r = freeze i32 %x; ret i32 %r", "ret i32 %x", "%a = add i32 %x, 1; %b = freeze i32 %a; %r = sub i32 %b, 1; ret i32 %r", "i32 poison"),
    "undef is no poison": (I32, "%v = insertelement <2 x i32> undef, i32 %x, i32 0; %r = extractelement <2 x i32> %v, i32 1; ret i32 %r", "ret i32 poison", "ret i32 77", "i32 poison"),
    "lanes beside undef": ("<2 x i32> @f(<2 x i32> %x)", "%r = mul <2 x i32> %x, <i32 3, i32 undef>; ret <2 x i32> %r", "%r = mul <2 x i32> %x, <i32 1, i32 0>; ret <2 x i32> %r", "%r = mul <2 x i32> %x, splat (i32 3); ret <2 x i32> %r", "<2 x i32> <i32 1, i32 0>"),
    "division by zero": (I32, "%z = icmp eq i32 %y, 0; br i1 %z, label %a, label %b; a: ret i32 0; b: %r = udiv i32 %x, %y; ret i32 %r", "%r = udiv i32 %x, %y; ret i32 %r", "%m = call i32 @llvm.umax.i32(i32 %y, i32 1); %d = udiv i32 %x, %m; %z = icmp eq i32 %y, 0; %r = select i1 %z, i32 0, i32 %d; ret i32 %r", "undefined behaviour (udiv)"),
    "branch on poison": ("i32 @f(i1 %c)", "call void @use(i32 0); %r = select i1 %c, i32 1, i32 2; ret i32 %r", "call void @use(i32 0); br i1 %c, label %a, label %b; a: ret i32 1; b: ret i32 2", "call void @use(i32 0); %z = zext i1 %c to i32; %r = sub i32 2, %z; ret i32 %r", "undefined behaviour (br)"),
    "one value in four billion": (I32, "%a = add i32 %x, %y; %b = xor i32 %a, 123456789; %c = icmp eq i32 %b, 987654321; %r = zext i1 %c to i32; ret i32 %r", "ret i32 0", "%a = add i32 %x, %y; %c = icmp eq i32 %a, 1032168868; %r = zext i1 %c to i32; ret i32 %r", "i32 0"),
    "range": ("i32 @f(i32 range(i32 0, 200) %x)", "%r = and i32 %x, 255; ret i32 %r", "%r = call range(i32 0, 199) i32 @llvm.smax.i32(i32 %x, i32 0); ret i32 %r", "ret i32 %x", "i32 poison"),
    "range metadata": (MEMORY, "%r = load i32, ptr %p; ret i32 %r", "%r = load i32, ptr %p, !range !0; ret i32 %r", "%r = load i32, ptr %p, align 1; ret i32 %r", "i32 poison"),
    "noundef": (I32, "call void @use(i32 %x); ret i32 0", "call void @use(i32 noundef %x); ret i32 0", "%z = freeze i32 %x; call void @use(i32 noundef %z); ret i32 0", "undefined behaviour (noundef)"),
    "signed zero": (FLOAT, "%r = fadd float %x, 0.0; ret float %r", "ret float %x", "%r = fsub float %x, -0.0; ret float %r", "float -0.0"),
    "nsz": (FLOAT, "%r = fmul float %x, %y; ret float %r", "%r = fmul nsz float %x, %y; ret float %r", "%r = fmul float %y, %x; ret float %r", "float -0.0"),
    "ninf": (FLOAT, "%a = fmul float %x, 0.0; %r = fneg ninf float %a; ret float %r", "%r = fmul ninf float %x, -0.0; ret float %r", "%r = fmul float %x, -0.0; ret float %r", "float poison"),
    "the sign of a NaN": (FLOAT, "%c = fcmp ole float %x, 0.0; %n = fsub float 0.0, %x; %r = select i1 %c, float %n, float %x; ret float %r", "%r = call float @llvm.fabs.f32(float %x); ret float %r", "%c = fcmp ugt float %x, 0.0; %a = call float @llvm.fabs.f32(float %x); %r = select i1 %c, float %x, float %a; ret float %r", "float NaN"),
    "nofpclass": ("float @f(float nofpclass(nan ninf nnorm nsub) %x)", "%r = call float @llvm.fabs.f32(float %x); ret float %r", "ret float %x", "%r = fadd float %x, 0.0; ret float %r", "float -0.0"),
    "reassoc": (FLOAT, "%a = fadd reassoc float %x, 1.0; %r = fadd reassoc float %a, %y; ret float %r", "%r = fadd reassoc float %x, %y; ret float %r", "%a = fadd reassoc float %x, %y; %r = fadd reassoc float %a, 1.0; ret float %r", "float 0.0"),
    "aliasing": (MEMORY, "store i32 1, ptr %p; store i32 2, ptr %q; %r = load i32, ptr %p; ret i32 %r", "store i32 1, ptr %p; store i32 2, ptr %q; ret i32 1", "store <2 x i16> <i16 1, i16 0>, ptr %p; store i32 2, ptr %q; %r = load i32, ptr %p; ret i32 %r", "i32 1"),
    "a wider load": (MEMORY, "%r = load i32, ptr %p; ret i32 %r", "%v = load <2 x i32>, ptr %p, align 4; %r = extractelement <2 x i32> %v, i32 0; ret i32 %r", "%v = load <1 x i32>, ptr %p, align 4; %r = bitcast <1 x i32> %v to i32; ret i32 %r", "undefined behaviour (load)"),
    "alignment": (MEMORY, "store i32 0, ptr %p, align 4; ret i32 0", "store i32 0, ptr %p, align 16; ret i32 0", "call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 4, i1 false); ret i32 0", "undefined behaviour (store)"),
    "inbounds": ("ptr @f(ptr %p)", "%r = getelementptr i32, ptr %p, i64 2; ret ptr %r", "%r = getelementptr inbounds i8, ptr %p, i64 8; ret ptr %r", "%r = getelementptr { i8, i32, i8 }, ptr %p, i64 0, i32 2; ret ptr %r", "ptr poison"),
    "globals": (I32, "%p = getelementptr inbounds i32, ptr @table, i32 %x; %r = load i32, ptr %p; store i32 %r, ptr @g; ret i32 0", "store i32 5, ptr @g; ret i32 0", "%r = add i32 %x, 5; store i32 %r, ptr @g; ret i32 0", "i32 5 at @g"),
    "a call's arguments": (I32, "call void @use(i32 %x); ret i32 0", "call void @use(i32 0); ret i32 0", "tail call void @use(i32 %x); ret i32 0", "call @use(i32 0)"),
    "a dropped call": (I32, "%a = call i32 @get(); %b = call i32 @get(); ret i32 %a", "%a = call i32 @get(); ret i32 %a", "%a = tail call i32 @get(); call i32 @get(); ret i32 %a", "no such call"),
    "a callee writes": (MEMORY, "store i32 1, ptr %p; call void @use(i32 0); %r = load i32, ptr %p; ret i32 %r", "store i32 1, ptr %p; call void @use(i32 0); ret i32 1", "store i32 9, ptr %p; store i32 1, ptr %p; call void @use(i32 0); %r = load i32, ptr %p; ret i32 %r", "i32 1"),
    "a callee reads an alloca": (I32, "%a = alloca i32; store i32 %x, ptr %a; call void @take(ptr %a); ret i32 0", "%a = alloca i32; call void @take(ptr %a); ret i32 0", "%b = alloca i64; %a = alloca [4 x i8], align 4; store i32 %x, ptr %a; call void @take(ptr %a); ret i32 0", "i8 undef at offset 0 of argument 1 at call 1"),
    "noreturn": (I32, "call void @use(i32 1); call void @die(); unreachable", "call void @die(); unreachable", "call void @use(i32 1); call void @die(); ret i32 3", "call @die()"),
    "invoke": ("i32 @f() personality ptr null", "%r = invoke i32 @get() to label %a unwind label %b; a: ret i32 %r; b: %e = landingpad { ptr, i32 } cleanup; resume { ptr, i32 } %e", "%r = call i32 @get(); ret i32 0", "%r = call i32 @get(); ret i32 %r", "i32 0"),
    "fixed point": (I32, "%r = call i32 @llvm.umul.fix.sat.i32(i32 %x, i32 3, i32 2); ret i32 %r", "ret i32 %x", "%w = zext i32 %x to i64; %m = mul i64 %w, 3; %u = add i64 %m, 3; %s = lshr i64 %u, 2; %r = trunc i64 %s to i32; ret i32 %r", None),
    "a stride": ("<2 x i8> @f(ptr %p)", "%q = getelementptr i8, ptr %p, i64 -1; %v = load <2 x i8>, ptr %q, align 1; %r = shufflevector <2 x i8> %v, <2 x i8> poison, <2 x i32> <i32 1, i32 0>; ret <2 x i8> %r", "%r = call <2 x i8> @llvm.experimental.vp.strided.load.v2i8.p0.i64(ptr %p, i64 0, <2 x i1> splat (i1 true), i32 2); ret <2 x i8> %r", "%r = call <2 x i8> @llvm.experimental.vp.strided.load.v2i8.p0.i64(ptr %p, i64 -1, <2 x i1> splat (i1 true), i32 2); ret <2 x i8> %r", None),
    "memcpy": (MEMORY, "call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 2, i1 false); ret i32 0", "%v = load i8, ptr %q; store i8 %v, ptr %p; ret i32 0", "%v = load i16, ptr %q, align 1; store i16 %v, ptr %p, align 1; ret i32 0", None),
    "a copy keeps a signaling NaN": (FLOAT, "ret float %x", "%r = fadd float %x, -0.0; ret float %r", "%n = fneg float %x; %r = fneg float %n; ret float %r", None),
    "strlen": ("i64 @f(i64 %i)", "%p = getelementptr inbounds i8, ptr @text, i64 %i; %r = call i64 @strlen(ptr %p); ret i64 %r", "ret i64 3", "%r = sub i64 3, %i; ret i64 %r", "i64 3"),
    "a loop": (I32, "br label %l; l: %i = phi i32 [ 0, %0 ], [ %n, %l ]; %n = add nuw i32 %i, 1; %c = icmp ult i32 %n, %x; br i1 %c, label %l, label %e; e: ret i32 %n", "ret i32 %x", "%r = call i32 @llvm.umax.i32(i32 %x, i32 1); ret i32 %r", "i32 0"),
    "the second vscale": ("i32 @f(<vscale x 1 x i32> %v)", "%r = call i32 @llvm.vector.reduce.add.nxv1i32(<vscale x 1 x i32> %v); ret i32 %r", "%r = extractelement <vscale x 1 x i32> %v, i32 0; ret i32 %r", "%w = call <vscale x 1 x i32> @llvm.vector.reverse.nxv1i32(<vscale x 1 x i32> %v); %r = call i32 @llvm.vector.reduce.add.nxv1i32(<vscale x 1 x i32> %w); ret i32 %r", None),
    "a vector length": ("<2 x i32> @f(<2 x i32> %v)", "%r = call <2 x i32> @llvm.vp.add.v2i32(<2 x i32> %v, <2 x i32> %v, <2 x i1> splat (i1 true), i32 1); ret <2 x i32> %r", "ret <2 x i32> %v", "%r = mul <2 x i32> %v, <i32 2, i32 9>; ret <2 x i32> %r", "<2 x i32> <i32 1, i32 0>"),
}  # fmt: skip


@pytest.mark.parametrize("rule", RULES)
def test_rule(rule):
    *rewrites, actual = RULES[rule]
    assert actual in (None, refute_and_allow(*rewrites, REST))


def test_a_counterexample_is_shrunk():
    result = judge(I32, "%r = sdiv i32 %x, 2; ret i32 %r", "%r = ashr i32 %x, 1; ret i32 %r")
    example = result.counterexample
    assert (example.arguments, example.expected, example.actual) == (
        ("i32 -1", "i32 0"),
        "i32 0",
        "i32 -1",
    )


def test_only_all_inputs_make_a_proof():
    def status(bits):
        return judge(
            f"i{bits} @f(i{bits} %x)",
            f"%r = mul i{bits} %x, 2; ret i{bits} %r",
            f"%r = shl i{bits} %x, 1; ret i{bits} %r",
        )

    assert (status(8).status, status(8).inputs) == (Behaviour.PROVED, 256)
    assert status(16).status is Behaviour.TESTED


@pytest.mark.parametrize(
    "body",
    [
        "%r = call i32 @get(); %t = trunc i32 %r to i8; ret i8 %t",
        "%r = load i8, ptr @g; ret i8 %r",
        "%r = freeze i8 %x; ret i8 %r",
    ],
)
def test_inputs_or_choices_beyond_the_arguments_make_no_proof(body):
    assert judge("i8 @f(i8 %x)", body, body, REST).status is Behaviour.TESTED


def test_the_layout_decides_byte_order_and_index_width():
    source = "%a = alloca i32; store i32 %x, ptr %a; %b = load i8, ptr %a; %r = zext i8 %b to i32; ret i32 %r"
    top = "%r = lshr i32 %x, 24; ret i32 %r"
    assert judge(I32, source, top).status is Behaviour.WRONG
    assert judge(I32, source, top, 'target datalayout = "E"').status is Behaviour.TESTED
    pair = (
        "ptr @f(ptr %p, i64 %i)",
        "%r = getelementptr i8, ptr %p, i64 %i; ret ptr %r",
        "%t = trunc i64 %i to i32; %r = getelementptr i8, ptr %p, i32 %t; ret ptr %r",
    )
    assert judge(*pair).status is Behaviour.WRONG
    assert judge(*pair, 'target datalayout = "p:40:64:64:32"').status is Behaviour.TESTED


def test_any_memory_may_stand_in_for_uninitialized_memory():
    source = "%a = alloca i32; %r = load i32, ptr %a; ret i32 %r"
    result = judge(
        "i32 @f(ptr align 4 dereferenceable(4) noundef %p)",
        source,
        "%r = load i32, ptr %p; ret i32 %r",
    )
    assert result.status is not Behaviour.WRONG


def test_a_function_attribute_acts_as_a_flag():
    pair = ("%c = fcmp ord float %x, %x; ret i1 %c", "ret i1 true")
    assert judge("i1 @f(float %x)", *pair).status is Behaviour.WRONG
    assert judge('i1 @f(float %x) "no-nans-fp-math"="true"', *pair).status is Behaviour.TESTED


@pytest.mark.parametrize(
    ("signature", "source", "new", "why"),
    [
        (MEMORY, "%r = load volatile i32, ptr %p; ret i32 %r", None, Semantic.ORDERING),
        (MEMORY, "%r = load i32, ptr %p; fence acquire; ret i32 %r", "%r = load i32, ptr %p; ret i32 %r", Semantic.ORDERING),
        (MEMORY, "%r = atomicrmw add ptr %p, i32 1 seq_cst; ret i32 %r", None, Semantic.ORDERING),
        (I32, "%r = call i32 @llvm.x86.bmi.pext.32(i32 %x, i32 0); ret i32 %r", "ret i32 0", Semantic.UNSUPPORTED),
        (I32, "%r = add i32 %x, %y, !unheard.of !0; ret i32 %r", None, Semantic.UNSUPPORTED),
        ("i32 @f(i32 unheardof %x)", "ret i32 %x", "ret i32 0", Semantic.UNSUPPORTED),
        (I32, "%r = udiv i32 %x, 0; ret i32 %r", "ret i32 1", Semantic.FEW_INPUTS),
        (I32, "%r = shl i32 %x, 32; ret i32 %r", "ret i32 1", Semantic.FEW_INPUTS),
        (I32, "br label %l; l: br label %l", "ret i32 1", Semantic.STEP_LIMIT),
        (I32, "ret i32 1", "br label %l; l: br label %l", Semantic.STEP_LIMIT),
        ("i32 @f(i32 noundef %x)", "%r = mul i32 undef, 3; ret i32 %r", "%r = mul i32 %x, 3; %s = xor i32 %r, 5555; ret i32 %s", Semantic.SOURCE_MAY_CHOOSE),
        (FLOAT, "%r = fdiv arcp float %x, 7.0; ret float %r", "%r = fmul float %x, 0x3FC24924A0000000; ret float %r", Semantic.SOURCE_MAY_CHOOSE),
        (I32, "call i32 (ptr, ...) @printf(ptr @text); ret i32 0", "ret i32 0", Semantic.LIBRARY_CALL),
        ("i64 @f()", "%a = alloca i8; %r = ptrtoint ptr %a to i64; ret i64 %r", "%b = alloca i8; %a = alloca i8; %r = ptrtoint ptr %a to i64; ret i64 %r", Semantic.ADDRESS),
        ("[1 x i8] @f()", "ret [1 x i8] [<4000000000 x i8> zeroinitializer]", None, Semantic.INVALID),
        (MEMORY, "store i32 1, ptr %p, !invariant.group !1; store i32 2, ptr %p, !invariant.group !1; ret i32 0", "store i32 1, ptr %p; ret i32 0", Semantic.ASSUMPTION),
        ("i99999 @f()", "ret i99999 0", None, Semantic.TOO_LARGE),
        ("<4000000000 x i8> @f()", "ret <4000000000 x i8> zeroinitializer", None, Semantic.TOO_LARGE),
        (I32, "%r = add i32 " + "add (i32 1, i32 " * 2000 + "1" + ")" * 2000 + ", 1; ret i32 %r", None, Semantic.TOO_LARGE),
    ],
    ids=lambda value: value.name if isinstance(value, Semantic) else "",
)  # fmt: skip
def test_what_is_not_known_is_unchecked(signature, source, new, why):
    result = judge(signature, source, new or source, REST)
    assert (result.status, result.finding.kind) == (Behaviour.UNCHECKED, why)


def test_a_type_that_doubles_with_each_level_is_refused():
    types = "%t0 = type { i8, i8 }\n" + "".join(
        f"%t{n + 1} = type {{ %t{n}, %t{n} }}\n" for n in range(60)
    )
    body = "%a = alloca %t60; ret i32 0"
    assert judge(I32, body, body, types).finding.kind is Semantic.TOO_LARGE


def test_damaged_text_ends_in_a_result():
    """Whatever a token is swapped for, the check neither raises nor runs on."""
    random, statuses = Random(0), set()
    words = [word for rule in RULES.values() for word in rule[1].split()] + [
        "4000000000",
        '"',
        "[[",
    ]
    for _ in range(300):
        signature, source, _, right, _ = random.choice(list(RULES.values()))
        damaged = right.split()
        damaged[random.randrange(len(damaged))] = random.choice(words)
        statuses.add(judge(signature, source, " ".join(damaged), REST).status)
    assert {Behaviour.UNCHECKED, Behaviour.WRONG} <= statuses


def test_poison_in_one_lane_alone():
    lanes = "%c = icmp eq <2 x i32> %x, %y; %a = extractelement <2 x i1> %c, i32 0; %b = extractelement <2 x i1> %c, i32 1"
    source = f"{lanes}; br i1 %a, label %t, label %f; t: ret i1 %b; f: ret i1 false"
    found = judge(
        "i1 @f(<2 x i32> %x, <2 x i32> %y)", source, f"{lanes}; %r = and i1 %a, %b; ret i1 %r"
    )
    assert found.status is Behaviour.WRONG


def test_an_allocation_that_is_reached_through_memory_is_named_in_words():
    body = "%m = call noalias ptr @make(); store ptr %m, ptr %p; store i8 1, ptr %m; ret void"
    found = judge("void @f(ptr %p)", body, body.replace("i8 1", "i8 2"), "declare ptr @make()")
    assert "of an escaped object" in found.counterexample.expected
