"""Floating point, vectors and the rarer intrinsics: a wrong rewrite and a right one of each."""

from itertools import permutations

import pytest

from tests.semantics.pairs import checks, function, judge, results, with_checks
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.records.triage import Behaviour

FLOAT = "float @f(float %x, float %y)"
VECTORS = "<4 x i8> @f(<4 x i8> %a, <4 x i8> %b)"
MASKED = "<2 x i8> @f(<2 x i8> %a, <2 x i8> %b, <2 x i1> noundef %m)"
STRICT = 'metadata !"round.tonearest", metadata !"fpexcept.strict"'
IS_ZERO = "%r = fcmp oeq float %x, 0.0"


def shuffle(*lanes):
    mask = ", ".join(f"i32 {lane}" for lane in lanes)
    return f"%r = shufflevector <4 x i8> %a, <4 x i8> %b, <4 x i32> <{mask}>"


def in_class(mask):
    return f"%r = call i1 @llvm.is.fpclass(float %x, /* a comment */ i32 {mask})"


# The signature, the source, a wrong rewrite and a right one. Each returns %r.
RULES = {
    "nsz on a sign": (FLOAT, "%r = call float @llvm.copysign(float 6.0, float %x)", "%r = call nsz float @llvm.copysign(float 6.0, float %x)", "%r = call float @llvm.copysign(float -6.0, float %x)"),
    "nsz on a divisor": (FLOAT, "%d = fdiv float 1.0, %x; %r = fadd nsz float %d, 0.0", "%r = fdiv nsz float 1.0, %x", "%r = fdiv float 1.0, %x"),
    "nsz and a zero result": (FLOAT, "%r = call float @llvm.fabs(float %x)", "%a = call float @llvm.fabs(float %x); %r = fmul nsz float %a, 1.0", "%r = call nsz float @llvm.fabs(float %x)"),
    "a tie that rounds into range": ("i25 @f(i32 %x)", "%f = sitofp i32 %x to float; %r = fptosi float %f to i25", "%r = trunc i32 %x to i25", "%f = sitofp i32 %x to float; %i = fptosi float %f to i32; %r = trunc i32 %i to i25"),
    "ninf on uitofp": ("half @f(i32 %x)", "%r = uitofp i32 %x to half", "%r = uitofp ninf i32 %x to half", "%r = uitofp nnan nsz i32 %x to half"),
    "denormal inputs": ("i1 @f(float %x) denormal_fpenv(float: preservesign)", in_class(96), IS_ZERO, in_class(96)),
    "flushed inputs": ('i1 @f(float %x) "denormal-fp-math"="ieee,preserve-sign"', in_class(240), in_class(96), IS_ZERO),
    "the sign of a flushed result": ("float @f() denormal_fpenv(preservesign|ieee)", "%r = fmul float -0x1.p-126, 0.5", "%r = fneg float -0.0", "%r = fneg float 0.0"),
    "constrained": (FLOAT + " strictfp", f"%r = call float @llvm.experimental.constrained.fadd.f32(float %x, float -0.0, {STRICT}) strictfp", "%r = fadd float %x, 0.0", "%r = bitcast float %x to float"),
    "constrained comparison": ("i1 @f(float %x) strictfp", '%r = call i1 @llvm.experimental.constrained.fcmps.f32(float %x, float 0.0, metadata !"oeq", metadata !"fpexcept.ignore")', in_class(64), IS_ZERO),
    "fp128": ("fp128 @f(fp128 %x)", "%r = fmul fp128 %x, 2.0", "%d = fptrunc fp128 %x to double; %e = fpext double %d to fp128; %r = fadd fp128 %e, %e", "%r = fadd fp128 %x, %x"),
    "x86_fp80": ("i64 @f(i64 %x)", "%f = uitofp i64 %x to x86_fp80; %r = fptoui x86_fp80 %f to i64", "%f = uitofp i64 %x to double; %r = fptoui double %f to i64", "%r = add i64 %x, 0"),
    "splice.left": (VECTORS, "%r = call <4 x i8> @llvm.vector.splice.left(<4 x i8> %a, <4 x i8> %b, i32 1)", shuffle(3, 4, 5, 6), shuffle(1, 2, 3, 4)),
    "splice.right": (VECTORS, "%r = call <4 x i8> @llvm.vector.splice.right(<4 x i8> %a, <4 x i8> %b, i32 1)", shuffle(1, 2, 3, 4), shuffle(3, 4, 5, 6)),
    "vp.splice": (VECTORS, "%r = call <4 x i8> @llvm.experimental.vp.splice(<4 x i8> %a, <4 x i8> %b, i32 -1, <4 x i1> splat (i1 true), i32 3, i32 3)", shuffle(3, 4, 5, 6), shuffle(2, 4, 5, 0)),
    "compress": (VECTORS, "%r = call <4 x i8> @llvm.experimental.vector.compress(<4 x i8> %a, <4 x i1> <i1 0, i1 1, i1 0, i1 1>, <4 x i8> %b)", shuffle(1, 3, 4, 5), shuffle(1, 3, 6, 7)),
    "masked.udiv": (MASKED, "%r = call <2 x i8> @llvm.masked.udiv(<2 x i8> %a, <2 x i8> %b, <2 x i1> %m)", "%r = udiv <2 x i8> %a, %b", "%d = select <2 x i1> %m, <2 x i8> %b, <2 x i8> splat (i8 1); %r = udiv <2 x i8> %a, %d"),
    "last.active": ("i8 @f(i8 %x, i8 %y, i1 %c)", "%a = insertelement <2 x i8> zeroinitializer, i8 %x, i32 1; %m = insertelement <2 x i1> splat (i1 true), i1 %c, i32 1; %r = call i8 @llvm.experimental.vector.extract.last.active(<2 x i8> %a, <2 x i1> %m, i8 %y)", "%r = select i1 %c, i8 %x, i8 %y", "%r = select i1 %c, i8 %x, i8 0"),
    "match": ("<2 x i1> @f(<2 x i8> %a)", "%r = call <2 x i1> @llvm.experimental.vector.match(<2 x i8> %a, <3 x i8> <i8 0, i8 2, i8 1>, <2 x i1> <i1 1, i1 0>)", "%r = icmp ult <2 x i8> %a, splat (i8 3)", "%c = icmp ult <2 x i8> %a, splat (i8 3); %r = insertelement <2 x i1> %c, i1 false, i32 1"),
    "partial.reduce": ("i8 @f(<4 x i8> %a)", "%r = call i8 @llvm.vector.reduce.add(<4 x i8> %a)", *(f"%p = call <2 x i8> @llvm.vector.partial.reduce.add(<2 x i8> splat (i8 {n}), <4 x i8> %a); %r = call i8 @llvm.vector.reduce.add(<2 x i8> %p)" for n in (1, 0))),
    "histogram": ("i8 @f(ptr %p, i8 %x)", "%v = getelementptr i8, ptr %p, <3 x i64> zeroinitializer; call void @llvm.experimental.vector.histogram.add(<3 x ptr> %v, i8 %x, <3 x i1> <i1 1, i1 0, i1 1>); %r = load i8, ptr %p", *(f"%v = load i8, ptr %p; %d = mul i8 %x, {n}; %r = add i8 %v, %d; store i8 %r, ptr %p" for n in (1, 2))),
    "assume noundef": ("i2 @f(i2 %x, i2 %y, i1 %c)", 'call void @llvm.assume(i1 true) ["noundef"(i2 %x)]; %s = select i1 %c, i2 %x, i2 %y; %r = freeze i2 %s', "%d = freeze i1 %c; %r = select i1 %d, i2 %x, i2 %y", "%d = freeze i1 %c; %b = freeze i2 %y; %r = select i1 %d, i2 %x, i2 %b"),
    "assume align": ("i64 @f(ptr %p)", '%q = getelementptr i8, ptr %p, i8 3; call void @llvm.assume(i1 true) ["align"(ptr %q, i64 4, i64 3)]; %a = ptrtoint ptr %q to i64; %r = and i64 %a, 3', "%r = add i64 0, 0", "%r = add i64 0, 3"),
    "stackrestore": ("i8 @f(i8 %x)", "%r = add i8 %x, 0", *(f"%s = call ptr @llvm.stacksave(); %a = alloca i8; store i8 %x, ptr %a; {a}; {b}" for a, b in permutations(["call void @llvm.stackrestore(ptr %s)", "%r = load i8, ptr %a"]))),
    "vp.reduce of no lane": (FLOAT, "%r = call float @llvm.vp.reduce.fminimum(float %x, <2 x float> zeroinitializer, <2 x i1> zeroinitializer, i32 2)", "%r = call float @llvm.minimum(float %x, float 0.0)", "%r = call float @llvm.minimum(float %x, float %x)"),
    "ctlz's old form": ("i8 @f(i8 %x)", "%r = call i8 @llvm.ctlz.i8(i8 %x)", "%r = call i8 @llvm.ctlz.i8(i8 %x, i1 true)", "%r = call i8 @llvm.ctlz.i8(i8 %x, i1 false)"),
    "memcpy's old form": ("i8 @f(ptr %p, ptr %q)", "call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 1, i32 2, i1 false); %r = load i8, ptr %p", *(f"%r = load i8, ptr %q, align {n}; store i8 %r, ptr %p" for n in (4, 2))),
}  # fmt: skip


def returning(signature, source, new):
    end = f"; ret {signature.partition(' @')[0]} %r"
    return judge(signature, source + end, new + end)


@pytest.mark.parametrize("rule", RULES)
def test_rule(rule):
    signature, source, wrong, right = RULES[rule]
    assert returning(signature, source, wrong).status is Behaviour.WRONG
    allowed = returning(signature, source, right)
    assert allowed.status in (Behaviour.TESTED, Behaviour.PROVED), allowed


def test_another_rounding_mode_is_unchecked():
    body = RULES["constrained"][1].replace("tonearest", "upward")
    assert returning(FLOAT, body, body).finding.texts == ("round.upward",)


def test_a_flag_that_allows_other_rounding_is_not_gained_unnoticed():
    plain, loose = (f"%r = fadd {flag} float %x, %y" for flag in ("", "contract"))
    assert returning(FLOAT, plain, loose).finding == Finding(Semantic.GAINED_FLAG, ("contract",))
    assert returning(FLOAT, loose, plain).status is Behaviour.TESTED


def test_only_a_pass_that_checks_for_a_pages_end_may_read_past_an_object():
    signature, narrow = "i8 @f(ptr %p)", "%r = load i8, ptr %p; ret i8 %r"
    wide = "%q = getelementptr i8, ptr %p, i8 1; %n = load i8, ptr %q; " + narrow

    def status(name):
        run = f"; RUN: opt < %s -passes={name} -S | FileCheck %s\n"
        test = with_checks(function(signature, narrow), checks("@f("), run)
        return results(TestFile(""), test, function(signature, wide))["f"].status

    assert (status("gvn"), status("loop-idiom-vectorize")) == (Behaviour.WRONG, Behaviour.TESTED)


def test_an_object_size_that_is_not_ours_is_no_alarm():
    source = "%a = alloca [8 x i8]; %r = call i64 @llvm.objectsize(ptr %a, i1 false)"
    exact, loose = (returning("i64 @f()", source, f"%r = add i64 {n}, 0") for n in (8, 9))
    assert (exact.status, loose.finding.kind) == (Behaviour.PROVED, Semantic.SOURCE_MAY_CHOOSE)


@pytest.mark.parametrize(
    ("literal", "shown"),
    [
        ("float f0x3DCCCCCD", "0.1"),
        ("half 0xH7BFF", "65504.0"),
        ("float f0x80000001", "-1e-45"),
        ("double 1.0e+300", "1e+300"),
        ("fp128 0.1", "0.1"),
        ("double -0.0", "-0.0"),
        ("float -inf", "-infinity"),
        ("float -qnan", "negative NaN"),
        ("double +snan(0x5)", "signalling NaN (payload 0x5)"),
    ],
)
def test_a_counterexample_shows_floats_as_people_write_them(literal, shown):
    type_ = literal.split()[0]
    result = judge(f"{type_} @f()", f"ret {literal}", f"ret {type_} poison")
    assert result.counterexample.expected == f"{type_} {shown}"


def test_a_counterexample_names_objects():
    result = judge(
        "ptr @f(ptr %p)", "%r = getelementptr i8, ptr %p, i8 -4; ret ptr %r", "ret ptr %p"
    )
    assert result.counterexample.expected == "ptr object 1 - 4"
