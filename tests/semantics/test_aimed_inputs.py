"""Faults that random inputs miss, each beside code that is right."""

import pytest

from tests.semantics.pairs import checks, function, judge, refute_and_allow, results, with_checks
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.semantics import Assumed, Semantic
from triage_bot.semantics import search
from triage_bot.semantics.backends.ir import check_function
from triage_bot.semantics.candidate import Resources
from triage_bot.semantics.contract.passes import is_plain_option
from triage_bot.semantics.inputs.choosing import with_slots
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.pipeline import Pipeline

DECLARED = "@z = global [20 x i32] zeroinitializer\ndeclare i64 @llvm.vscale.i64()\n!0 = !{}"
CASES = (3, 5, 9, 11, 14, 19, 22, 27, 30, 35, 38, 41, 44, 47, 52, 58, 61)
MASK = sum(1 << case for case in CASES)


def loop(body, count="%n", before="", end="ret void"):
    return (
        f"e0: {before} br label %l; l: %i = phi i64 [0, %e0], [%j, %l]; {body}; %j = add i64 %i, 1;"
        f"%c = icmp eq i64 %j, {count}; br i1 %c, label %e, label %l; e: {end}"
    )


@pytest.mark.parametrize(
    ("signature", "source", "old", "new"),
    [
        # Comparisons that must all be at their bounds
        ("i1 @f(i32 %x, i32 %y, i32 %z)", "%a = icmp eq i32 %x, 1234; %b = icmp eq i32 %y, 777; %c = icmp ult i32 %z, 55; %d = and i1 %a, %b; %r = and i1 %d, %c; ret i1 %r", "55", "56"),
        ("i32 @f(i32 %x, i32 %y)", "%a = icmp ult i32 %x, 1000001; br i1 %a, label %t, label %e; t: %b = icmp ult i32 %y, 2146483649; br i1 %b, label %u, label %e; u: %r = add i32 %x, %y; ret i32 %r; e: ret i32 0", "add", "add nsw"),
        ("<2 x i1> @f(<2 x i32> %x)", "%a = add <2 x i32> %x, <i32 1000, i32 70000>; %b = mul <2 x i32> %a, splat (i32 3); %r = icmp ult <2 x i32> %b, <i32 300, i32 9000>; ret <2 x i1> %r", "ult", "ule"),
        # A product that wraps
        ("i1 @f(i64 %x)", "%m = mul i64 %x, 12; %r = icmp eq i64 %m, 600; ret i1 %r", "%m, 600", "%x, 50"),
        # Fields at different offsets, and a global's element
        ("i32 @f(ptr %a, ptr %b)", "%p = getelementptr i8, ptr %a, i64 24; %q = getelementptr i8, ptr %b, i64 72; store i32 1, ptr %p; store i32 2, ptr %q; %v = load i32, ptr %p; ret i32 %v", "ret i32 %v", "ret i32 1"),
        ("i32 @f(ptr %q)", "%p = getelementptr i8, ptr @z, i64 24; store i32 1, ptr %p; store i32 2, ptr %q; %v = load i32, ptr %p; ret i32 %v", "ret i32 %v", "ret i32 1"),
        # A pointer that is loaded, and an index that meets a field
        ("i32 @f(ptr %a)", "%p = load ptr, ptr %a; %q = getelementptr i8, ptr %a, i64 40; store i32 1, ptr %q; store i32 2, ptr %p; %v = load i32, ptr %q; ret i32 %v", "ret i32 %v", "ret i32 1"),
        ("i8 @f(ptr %a, i64 %j)", "%q = getelementptr i8, ptr %a, i64 %j; %p = getelementptr {[50 x i64], [31 x i8], i8}, ptr %a, i64 0, i32 2; store i8 1, ptr %p; store i8 2, ptr %q; %v = load i8, ptr %p; ret i8 %v", "ret i8 %v", "ret i8 1"),
        # A loop that most inputs make too long
        ("i64 @f(i64 %x, i64 %n)", loop("%t = xor i64 %i, 5", end="ret i64 %t").replace("[0, ", "[%x, "), "add i64", "add nuw i64"),
        # A load that is hoisted over a loop's stores
        ("void @f(ptr %a, ptr %b, i64 %n)", loop("%v = load i32, ptr %b; %w = add i32 %v, 1; %p = getelementptr i32, ptr %a, i64 %i; store i32 %w, ptr %p", before="%h = load i32, ptr %b;"), "i32 %v, 1", "i32 %h, 1"),
        # The longest vectors that the function allows
        ("i1 @f() vscale_range(1,16)", "%v = call i64 @llvm.vscale.i64(); %r = icmp ult i64 %v, 16; ret i1 %r", "ret i1 %r", "ret i1 true"),
    ],
)  # fmt: skip
def test_a_fault_that_needs_an_aimed_input(signature, source, old, new):
    refute_and_allow(signature, source, source.replace(old, new), source, DECLARED)


def test_a_value_between_the_cases_of_a_switch():
    cases = " ".join(f"i32 {case}, label %yes" for case in CASES)
    source = f"switch i32 %x, label %no [{cases}]; yes: ret i1 true; no: ret i1 false"
    bit_test = (
        "%c = icmp ult i32 %x, 62; %z = zext i32 %x to i64; %h = lshr i64 {}, %z;"
        "%t = trunc i64 %h to i1; %r = select i1 %c, i1 %t, i1 false; ret i1 %r"
    ).format
    refute_and_allow("i1 @f(i32 %x)", source, bit_test(MASK | 1 << 49), bit_test(MASK), "")


def test_memory_that_only_the_new_code_reads_may_be_poison():
    source = "br i1 %c, label %t, label %e; t: %v = load i32, ptr %p, !noundef !0; ret i32 %v; e: ret i32 1"
    new = "%v = load i32, ptr %p{}; %r = select i1 %c, i32 %v, i32 1; ret i32 %r".format
    signature = "i32 @f(i1 %c, ptr dereferenceable(4) align 4 %p)"
    refute_and_allow(signature, source, new(", !noundef !0"), new(""), DECLARED)


def test_a_phi_with_one_live_input_decides_a_branch():
    new = (
        "e0: br i1 {}, label %dead, label %m; dead: br label %m; m: %k = phi i32 [%x, %dead], [8, %e0];"
        "%c = icmp eq i32 %k, 8; br i1 %c, label %e, label %rest; rest: ret i32 1; e: ret i32 0"
    ).format
    assert judge("i32 @f(i32 noundef %x)", "ret i32 0", new("false")).status == "tested"
    assert judge("i32 @f(i32 noundef %x)", "ret i32 0", new("true")).status == "wrong"


def test_a_long_loop_is_run_where_few_functions_change():
    body = "%s = phi i64 [%x, %e0], [%t, %l]; %u = mul i64 %s, 3; %v = xor i64 %u, %i; %p = getelementptr i64, ptr null, i64 %v; %t = ptrtoint ptr %p to i64; %w = add <8 x i8> zeroinitializer, zeroinitializer"
    source = Module(function("i64 @f(i64 %x)", loop(body, "4096", end="ret i64 %t")))
    new = Module(function("i64 @f(i64 %x)", "ret i64 1"))
    version = new, new.function("f")
    assert check_function(source, "f", version).finding.kind is Semantic.STEP_LIMIT
    assert check_function(source, "f", version, resources=Resources(effort=4)).status == "wrong"


def test_shrinking_ends_though_no_simpler_input_can_run(monkeypatch):
    tried = []

    def undefined(function, inputs, start):
        while len(tried) < 1000:
            tried.append(with_slots(inputs, {0: 0}))
            yield tried[-1]

    monkeypatch.setattr(search, "simpler", undefined)
    monkeypatch.setattr("triage_bot.semantics.inputs.shrinking._STEPS", 500)
    assert judge("i32 @f(i32 %x)", "%r = udiv i32 7, %x; ret i32 %r", "ret i32 9").status == "wrong"
    assert 0 < len(tried) < 100


def test_a_counterexample_does_not_depend_on_the_clock(monkeypatch):
    def example():
        source = "%c = icmp ugt i32 %x, 1000; %r = select i1 %c, i32 %y, i32 0; ret i32 %r"
        return judge("i32 @f(i32 %x, i32 %y)", source, "ret i32 0").counterexample

    quick, hours = example(), iter(range(0, 10**9, 3600))
    monkeypatch.setattr(search.time, "time", lambda: next(hours))
    assert example() == quick and "1" in quick.arguments[1].split()


def test_long_vectors_shrink_to_the_lane_that_matters():
    vector = "<128 x i8>"
    source = f"%a = and {vector} %x, %y; %r = extractelement {vector} %a, i32 101; ret i8 %r"
    found = judge(f"i8 @f({vector} %x, {vector} %y)", source, "ret i8 0").counterexample
    assert [each.count("i8 0") for each in found.arguments] == [127, 127]


def test_a_formula_for_a_loop_is_tested_only_on_short_ones():
    source = loop("%t = add i64 %i, 1", end="ret i64 %t")
    found = judge("i64 @f(i64 %n)", source, "%r = and i64 %n, 4294967295; ret i64 %r")
    assert [each.kind for each in found.assumed] == [Assumed.SHORT_LOOPS]


def test_clang_code_that_hangs_is_not_merely_less_defined():
    old, new = (
        Module(function("i8 @f(i8 noundef %x)", body))
        for body in (
            "ret i8 0",
            "br label %l; l: %c = icmp eq i8 %x, 7; br i1 %c, label %l, label %e; e: ret i8 0",
        )
    )
    found = check_function(old, "f", (new, new.function("f")), None, Pipeline("clang"))
    assert found.status == "unchecked"


def test_swapped_orderings_are_not_the_input():
    source, output = (
        function("void @f(ptr %p)", f"%v = cmpxchg ptr %p, i8 0, i8 1 {each}, align 1; ret void")
        for each in ("acquire monotonic", "monotonic acquire")
    )
    found = results(TestFile(""), with_checks(source, checks("@f(")), output)["f"]
    assert found.finding.kind is Semantic.ORDERING


def test_a_function_whose_metadata_alone_has_changed():
    def test(bound):
        source = function("i8 @f(ptr %p)", "%v = load i8, ptr %p, !range !0; ret i8 %v")
        load = "[[V:%.*]] = load i8, ptr [[P]], align 1, !range [[RNG0:![0-9]+]]"
        lines = checks("define i8 @f(ptr [[P:%.*]]) {", load, "ret i8 [[V]]")
        node = f"!0 = !{{i8 0, i8 9}}\n;.\n; CHECK: [[RNG0]] = !{{i8 0, i8 {bound}}}\n;.\n"
        return TestFile(with_checks(source, lines).text + node)

    assert results(test(9), test(8))["f"].status == "wrong"
    assert results(test(9), test(10))["f"].status == "tested"


def test_an_option_that_assumes_is_not_plain():
    assert is_plain_option("loop-flatten-widen-iv")
    assert not is_plain_option("loop-flatten-assume-no-overflow")
