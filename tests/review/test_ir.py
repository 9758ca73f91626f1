"""What is said of IR alone: the vectorizer's metrics, literals, and clang's promises."""

import pytest

from tests.review.checks import change, compare, judge, numbers, reasons, review
from tests.review.test_folding import causes, each, edits, left
from triage_bot.filecheck.testfile import TestFile
from triage_bot.records.triage import Verdict

SCALAR = "loop: | %v = load i32, ptr %p | store i32 %v, ptr %q | br i1 %c, label %loop, label %end"


def vectorized(vector, step, before="", more=""):
    lines = [
        "br i1 %few, label %scalar.ph, label %vector.body",
        before,
        "vector.body:",
        f"%wide.load = load <{vector} x i32>, ptr %p",
        f"store <{vector} x i32> %wide.load, ptr %q",
        more,
        f"%index.next = add nuw i64 %index, {step}",
        "br i1 %done, label %middle.block, label %vector.body",
        "middle.block:",
        SCALAR,
    ]
    return " | ".join(filter(None, lines))


def test_a_loop_that_starts_to_vectorize_is_no_worse():
    found = review("ir", SCALAR, vectorized(4, 8, more=" | ".join(["call void @g()"] * 12)))
    assert found.verdict is Verdict.CHANGED
    assert reasons(found)[0] == "f: now vectorized, width 1 → 4, interleave count 1 → 2"


def test_a_loop_that_stops_is():
    found = review("ir", vectorized(4, 8), SCALAR)
    assert found.verdict is Verdict.SUSPICIOUS
    assert reasons(found)[0] == "f: a loop is no longer vectorized"
    assert numbers(found) == {"vectorized": (1, 0), "width": (4, 1), "interleave": (2, 1)}


def test_a_vector_loop_that_was_unrolled_is_still_vectorized():
    unrolled = "%wide.load = load <4 x i32>, ptr %p | store <4 x i32> %wide.load, ptr %q | ret void"
    assert review("ir", vectorized(4, 4), unrolled).verdict is Verdict.CHANGED


def test_checks_that_were_cut_down_to_the_loop_show_no_growth():
    whole = change("ir", "vector.body: | ret void", " | ".join(["call void @g()"] * 9) + " | vector.body: | ret void")  # fmt: skip
    cut = TestFile(whole.before.text.replace("CHECK-NEXT: vector.body", "CHECK: vector.body"))
    assert judge(whole.before, whole.after).verdict is Verdict.SUSPICIOUS
    assert judge(cut, whole.after).verdict is Verdict.CHANGED


VSCALE = "%s = call i64 @llvm.vscale.i64() | %n = shl nuw i64 %s, 3"
LENGTH = "%l = call i32 @llvm.experimental.get.vector.length.i64(i64 %avl, i32 2, i1 true)"
GROUP = " | ".join(["%wide.vec = load <8 x i32>, ptr %p"] * 3)


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (vectorized("vscale x 4", "%n", VSCALE), {"scalable": (0, 1)}),
        (vectorized("vscale x 2", "%l", more=LENGTH), {"width": (4, 2), "scalable": (0, 1), "interleave": (2, 1)}),
        (vectorized(4, 8, more=GROUP), {}),
        (vectorized(4, 8) + " | vec.epilog.vector.body:", {"epilogues": (0, 1)}),
        (vectorized(2, "%unknown"), {"width": (4, 2)}),
    ],
)  # fmt: skip
def test_width_and_interleave_count(new, expected):
    assert numbers(review("ir", vectorized(4, 8), new)) == expected


@pytest.mark.parametrize(
    ("old", "new", "equal"),
    [
        ("float 0x3FB99999A0000000", "float 1.000000e-01", True),
        ("float 0x3FF921FB60000000", "float f0x3FC90FDB", True),
        ("float 0x3FF921FB60000000", "float f0x3FC90FDA", False),
        ("double 0x3FB99999A0000000", "double 1.000000e-01", False),
        ("half 0xHFC00", "half -inf", True),
        ("float 0x7FF8000000000000", "float +qnan", True),
        ("float 0x7FF8000000000000", "float -qnan", False),
        ("float 0x7FF0000020000000", "float +snan(0x1)", True),
        ("float 0.000000e+00", "float -0.000000e+00", False),
        ("fp128 0xL00000000000000003FFF000000000000", "fp128 1.000000e+00", True),
        ("<2 x half> <half 0xH3C00, half 0xH7E00>", "<2 x half> <half 1.000000e+00, half +qnan>", True),
        ('float 1.000000e+00, metadata !"x 0x3FF0000000000000 "', 'float 1.000000e+00, metadata !"x 1.000000e+00 "', False),
    ],
)  # fmt: skip
def test_a_literal_of_equal_value_is_only_spelling(old, new, equal):
    run = compare(each("ir", *[(f"call void @g({old})", f"call void @g({new})")] * 3))
    assert (run.tests["t0.ll"].verdict is Verdict.MECHANICAL) is equal
    title = "Floating-point literals are spelled differently, with equal values"
    assert (edits(run) == {title: (6, 3, True)} and causes(run) == {title: 3}) is equal


def test_each_promise_of_clangs_new_ir_is_listed():
    old = "%a = add i32 %x, 1 | %b = call ptr @g(i32 %a) | %c = sub nsw i32 %a, %x"
    new = "%a = add nuw i32 %x, 1 | %b = call noundef ptr @g(i32 %a) | %c = sub i32 %a, %x"
    run = compare([change("clang", old, new)])
    assert reasons(run.tests["t.ll"])[0] == (
        "the new IR promises more: nuw on add (×1), noundef on @g (×1)"
    )
    assert set(edits(run)) == {"`add` gains `nuw`", "`@g` gains `noundef`"}
    assert left(run.tests["t.ll"]) == ["-%c = sub nsw i32 %a, %x", "+%c = sub i32 %a, %x"]
    assert not compare([change("ir", old, new)]).edits  # opt's are checked, by running them


def test_an_intrinsic_that_becomes_generic_is_not_lost():
    old, new = ({"clmul": f"%r = call i32 @llvm.{name}.i32(i32 %a)"} for name in ("riscv.clmul", "clmul"))  # fmt: skip
    assert review("clang", old, new).verdict is Verdict.CHANGED


def test_a_wrong_functions_edit_is_the_cause():
    old = dict.fromkeys("fgh", "%r = sub i8 %a, %b")
    new = {"f": "%r = sub nsw i8 %a, %b", "g": "%r = sub nsw i8 %a, %b", "h": "%r = xor i8 %a, %b"}
    changes = each("ir", (old, new))
    assert causes(compare(changes)) == {"`sub` gains `nsw`": 1}
    assert causes(compare(changes, wrong={"t0.ll": ["h"]})) == {"`sub → xor`": 1}


@pytest.mark.parametrize(
    ("old", "new", "title"),
    [
        ("a: | b: | ret void", "a: | ret void", "Basic blocks come or go"),
        ("ret i64 %n", "ret i64 mul (i64 ptrtoint (ptr @g to i64), i64 4)", "Operands of `ret` change"),
        ("br i1 false, label %a, label %b", "br label %b", "`br i1 → br label`"),
    ],
)  # fmt: skip
def test_titles_name_the_change(old, new, title):
    assert causes(compare(each("ir", (old, new)))) == {title: 1}
