import random

import pytest

from tests.review.checks import review
from triage_bot.parsers.records import Kind
from triage_bot.records.triage import Check, Drift, FailingTest, Failure
from triage_bot.render.sentences.edits import worded_causes
from triage_bot.review.causes import group_by_cause

LLC = "llc -mtriple=nvptx64 < t.ll | FileCheck t.ll"


def find_causes(*arguments):
    return worded_causes(group_by_cause(*arguments))


def failing(name, failure=Failure.MISMATCH, message=None, **fields):
    path = f"llvm/test/CodeGen/NVPTX/{name}"
    return FailingTest(name, path, failure=failure, message=message, **fields)


def logged(name, expected, actual, drift):
    check = Check(kind=Kind.NEXT, expected=expected, actual=actual, drift=drift)
    return failing(name, checks=(check,), reproduce=LLC)


def titles(causes):
    return {cause.title.replace("`", ""): cause.tests for cause in causes}


def ptx(old, new):
    return review("nvptx64", f".reg .b32 %r<3>; | {old}", f".reg .b32 %r<9>; | {new}")


REVIEWS = {
    "cas32": ptx("atom.cas.b32 %r1, [p], 0, 1;", "atom.sys.cas.b32 %r1, [p], 0, 1;"),
    "cas64": ptx("atom.cas.b64 %rd1, [p], 0, 1;", "atom.sys.cas.b64 %rd2, [p], 0, 1;"),
    "casrel": ptx("atom.cas.b16 %rs1, [p], 0, 1;", "atom.relaxed.sys.cas.b16 %rs1, [p], 0, 1;"),
    "counts": ptx("ret;", "ret;"),
    "names": ptx("mov.b32 %r1, 0;", "mov.b32 %r7, 0;"),
    "rounds": ptx("add.f32 %r1, %r1, %r1;", "add.rn.f32 %r1, %r1, %r1;"),
}


def test_tests_with_one_first_symptom_are_grouped_by_what_changed():
    causes = find_causes([failing(name) for name in REVIEWS], REVIEWS)
    assert [cause.tests for cause in causes] == [
        ("cas32", "cas64", "casrel"),
        ("counts", "names"),
        ("rounds",),
    ]
    assert causes[0].title == "`atom.cas → atom.sys.cas`"
    assert causes[0].example == "-atom.cas.b32 %r1, [p], 0, 1;\n+atom.sys.cas.b32 %r1, [p], 0, 1;"


@pytest.mark.parametrize(
    ("target", "old", "new", "title"),
    [
        ("ir", "%p = getelementptr [4 x i8], ptr @a, i64 0, i64 %i",
         "%p = getelementptr i8, ptr @a, i64 %i", "getelementptr has fewer operands"),
        ("ir", "%c = icmp ugt i8 %a, 0", "%c = icmp ne i8 %a, 0", "icmp: ugt → ne"),
        ("nvptx64", "brx.idx %r1, table;", "bra $L__BB0_1;", "brx.idx is no longer emitted"),
        ("wasm32", "call extend | call round", "call round", "Fewer calls to @extend"),
        ("loongarch64", "bnez $a0, .LBB0_1", "bcnez $fcc0, .LBB0_1", "bnez → bcnez"),
        ("cost", "Cost Model: Found costs of 1 for: %r = frem float",
         "Cost Model: Found costs of RThru:4 CodeSize:1 Lat:1 SizeLat:1 for: %r = frem float",
         "Cost of frem changes"),
    ],
)  # fmt: skip
def test_titles(target, old, new, title):
    [cause] = find_causes([failing("t")], {"t": review(target, old, new)})
    assert cause.title.replace("`", "") == title


def test_a_test_with_no_review_joins_the_cause_that_its_log_shows():
    expected, actual = "atom.cas.b32 %r1, [q], 0, 1;", "atom.sys.cas.b32 %r4, [q], 0, 1;"
    tests = [failing("cas32"), logged("hand", expected, actual, Drift.OPCODE)]
    assert titles(find_causes(tests, REVIEWS)) == {"atom.cas → atom.sys.cas": ("cas32", "hand")}


def test_a_log_alone_claims_no_more_than_it_shows():
    tests = [
        logged("a", ".reg .b16 %rs<5>;", ".reg .b16 %rs<7>;", Drift.REG_COUNT),
        logged("b", ".reg .b16 %rs<5>;", ".reg .pred %p<2>;", Drift.INSERTED_LINE),
        logged("c", "ld.b32 %r1, [p];", "mov.b32 %r1, 0;", Drift.OPCODE),
        logged("d", "st.b32 [p], %r1;", "ret;", Drift.OPCODE),
        failing("e"),
    ]
    assert titles(find_causes(tests, {})) == {
        "The first lines to differ declare registers": ("a", "b"),
        "Another instruction stands where the check looks": ("c", "d"),
        "FileCheck fails; the report does not show how": ("e",),
    }


@pytest.mark.parametrize(
    ("failure", "messages", "title"),
    [
        (Failure.CRASH,
         ["LLVM ERROR: Cannot select: 0x55d1: f32 = fsin 0x55e2",
          "LLVM ERROR: Cannot select: t9: f32 = fsin nnan t3"],
         "Crash: Cannot select: f32 = fsin"),
        (Failure.CRASH,
         ["llc: llvm/lib/IR/Use.cpp:12: void f(): Assertion `N < 2' failed.",
          "opt: llvm/lib/IR/Use.cpp:14: void f(): Assertion `N < 2' failed."],
         "Crash: Assertion `N < 2' failed"),
        (Failure.TOOL_ERROR,
         ["llc: error: a.ll:3:9: unknown name 'one'", "error: b.mir:70:1: unknown name 'two'"],
         "Tool error: unknown name …"),
        (Failure.TOOL_ERROR,
         ["llc: Unknown command line argument '-fast'.  Try: 'llc --help'",
          "opt: Unknown command line argument '--fast'.  Try: 'opt --help'"],
         "Tool error: Unknown command line argument '-fast'"),
        (Failure.TIMEOUT, ["Timeout: 60 s", None], "Timed out"),
        (Failure.UNKNOWN, [None, ""], "Failed; the log does not say why"),
    ],
)  # fmt: skip
def test_messages_that_differ_only_in_detail_are_one_cause(failure, messages, title):
    tests = [
        failing(f"t{n}", failure, message, reproduce=f"llc {'-O3 ' * n}t{n}")
        for n, message in enumerate(messages)
    ]
    [cause] = find_causes(tests, {})
    assert (cause.title, cause.command) == (title, "llc t0")


@pytest.mark.parametrize(
    "pattern",
    ["Assertion `N < {}' failed.", "Cannot select: t1: f32 = op_{0}x t2", "in pass{}::run < main",
     "llc: Unknown command line argument '-v{}'."],
)  # fmt: skip
def test_different_places_in_the_compiler_stay_apart(pattern):
    tests = [failing(f"t{n}", Failure.CRASH, pattern.format(n)) for n in (1, 2)]
    assert len(find_causes(tests, {})) == 2


def test_every_test_has_one_cause_whatever_the_order_and_crashes_lead():
    tests = [failing(name) for name in REVIEWS]
    tests += [failing(kind.value, kind, "error: no") for kind in Failure]
    causes = find_causes(tests, REVIEWS)
    assert sorted(name for c in causes for name in c.tests) == sorted(t.name for t in tests)
    assert causes[0].tests == ("crash",)
    random.Random(1).shuffle(tests)
    assert find_causes(tests, REVIEWS) == causes


def test_causes_point_to_touched_files_that_could_be_behind_them():
    lowering, use = "llvm/lib/Target/NVPTX/NVPTXISelLowering.cpp", "llvm/lib/IR/Use.cpp"
    touched = [lowering, use, "llvm/lib/CodeGen/Other.cpp", "llvm/test/CodeGen/NVPTX/a.c"]
    tests = [failing("crash", Failure.CRASH, f"{use}:1: Assertion `x' failed."), failing("cas32")]
    assert [cause.files for cause in find_causes(tests, REVIEWS, touched)] == [(use,), (lowering,)]
    many = [f"llvm/lib/Target/NVPTX/{n}.td" for n in range(9)]
    assert find_causes(tests[1:], REVIEWS, many)[0].files == ()
