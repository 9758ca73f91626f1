"""Repeated edits are shown once. What remains to read holds every change that they do not explain."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.review.checks import change, compare
from tests.review.programs import SPELLINGS, behaviour, programs, spell
from tests.review.test_properties import disturbed
from triage_bot.render.sentences.edits import worded_causes, worded_edits
from triage_bot.review.causes import causes_of_changes

SPILLS = "str x8, [sp] // 8-byte {0}Spill | bl g | ldr x8, [sp] // 8-byte {0}Reload | {1} | ret"


def left(comparison):
    return [line for line in comparison.hunks.splitlines() if line[0] in "+-"]


def edits(run):
    return {
        edit.title: (edit.lines, len(edit.tests), edit.noise) for edit in worded_edits(run.edits)
    }


def causes(run):
    return {cause.title: len(cause.tests) for cause in worded_causes(causes_of_changes(run.tests))}


def each(target, *pairs):
    return [change(target, old, new, f"t{n}.ll") for n, (old, new) in enumerate(pairs)]


def test_an_edit_of_comments_is_named_once_and_buries_nothing():
    plain = SPILLS.format("Folded ", "mov x0, x8"), SPILLS.format("", "mov x0, x8")
    real = SPILLS.format("Folded ", "cset w0, lt"), SPILLS.format("", "cset w0, mi")
    run = compare(each("aarch64", plain, plain, real))
    assert edits(run) == {
        "In comments, `Folded Spill → Spill`": (6, 3, True),
        "In comments, `Folded Reload → Reload`": (6, 3, True),
    }
    assert run.tests["t0.ll"].hunks == ""
    assert run.tests["t2.ll"].hunks.splitlines() == [
        "@@ -7,3 +7,3 @@ f",
        " ldr x8, [sp] // 8-byte Reload",
        "-cset w0, lt",
        "+cset w0, mi",
        " ret",
    ]
    assert causes(run) == {"In comments, `Folded Spill → Spill`": 2, "`cset`: `lt → mi`": 1}


def test_renamed_variables_are_an_edit_even_beside_a_real_change():
    old = "[[A:%.*]] = mul i8 [[X:%.*]], 2 | [[B:%.*]] = xor i8 [[A]], 1 | [[C:%.*]] = sub i8 [[B]], [[A]] | ret i8 [[C]]"
    new = old.replace("mul i8 [[X:%.*]], 2", "shl i8 [[X:%.*]], 1")
    for was, now in zip("ABC", ("TMP1", "TMP2", "TMP3"), strict=True):
        new = new.replace(f"[[{was}", f"[[{now}")
    run = compare(each("ir", (old, new)))
    assert edits(run) == {"FileCheck variables are renamed": (6, 1, True)}
    assert left(run.tests["t0.ll"]) == ["-[[A]] = mul i8 [[X]], 2", "+[[TMP1]] = shl i8 [[X]], 1"]


# fmt: off
ODD_ONE_OUT = {
    "swapped operands": ("ir", "%r = sub i8 %a, %b", "%r = sub nsw i8 %a, %b", "%r = sub nsw i8 %b, %a"),
    "one more flag": ("ir", "%r = sub i8 %a, %b", "%r = sub nsw i8 %a, %b", "%r = sub nuw nsw i8 %a, %b"),
    "another constant": ("riscv64", "slti a0, a0, 0", "srli a0, a0, 63", "srli a0, a0, 62"),
    "another source": ("riscv64", "slti a0, a0, 0", "srli a0, a0, 63", "srli a0, a1, 63"),
    "a number that did not move along": (
        "ir", "call void @s(ptr %p, i32 4)", "call void @s(ptr align 4 %p)", "call void @s(ptr align 8 %p)"),
}
# fmt: on


@pytest.mark.parametrize("case", ODD_ONE_OUT)
def test_a_place_that_differs_from_the_rest_is_left_to_read(case):
    target, old, new, odd = ODD_ONE_OUT[case]
    run = compare(each(target, *[(old, new)] * 3, (old, odd)))
    assert [lines for lines, _, _ in edits(run).values()] == [6]
    assert [left(test) for test in run.tests.values()] == [[], [], [], [f"-{old}", f"+{odd}"]]


def test_an_edit_is_the_same_whatever_it_keeps_or_drops():
    sizes = [(f"call void @llvm.lifetime.end.p0(i64 {n}, ptr %v{n})", f"call void @llvm.lifetime.end.p0(ptr %v{n})") for n in (1, 4, 8)]  # fmt: skip
    assert edits(compare(each("ir", *sizes))) == {"`@llvm.lifetime` loses `i64 N`": (6, 3, False)}


def test_worse_code_is_never_folded_and_comes_first():
    old = {"a": "sub w0, w0, #1 | ret", "b": "dmb ish | ret"}
    run = compare(each("aarch64", *[(old, {"a": "sub w0, w0, #2 | ret", "b": "ret"})] * 3, (old | {"a": "neg w0, w0 | ret"}, {"a": "mvn w0, w0 | ret", "b": "ret"})))  # fmt: skip
    assert left(run.tests["t0.ll"]) == ["-dmb ish"]
    assert left(run.tests["t3.ll"]) == ["-dmb ish", "-neg w0, w0", "+mvn w0, w0"]


def test_a_withheld_edit_counts_in_no_repeated_edit():
    changes = each("ir", *[("%r = sub i8 %a, 1", "%r = sub nsw i8 %a, 1")] * 3)
    assert compare(changes).edits and not compare(changes, unverified={"t0.ll"}).edits


def test_only_proved_functions_are_offered_as_renamed():
    old = {"f": "li a2, 3 | sub a0, a0, a2 | ret", "g": "sub a0, a0, a1 | ret"}
    new = {"f": "li a3, 3 | sub a0, a0, a3 | ret", "g": "sub a0, a1, a0 | ret"}
    old["pool"], new["pool"] = (
        f"lui {r}, %hi(.LCPI0_0) | lw a0, 0({r}) | ret" for r in ("a2", "a3")
    )
    assert compare(each("riscv64", (old, new))).tests["t0.ll"].renamed == {(2, "f")}


@pytest.mark.parametrize(
    ("pairs", "title"),
    [
        ([("fcvt s0, h0 | fmadd s0, s0, s0, s0", "fcvt d0, h0 | fmadd d0, d0, d0, d0")],
         "`fcvt` moves from `s` registers to `d` registers"),
        ([("mov x8, x0 | mvn x0, x8", "mvn x0, x0"), ("neg x0, x0", "mov x8, x0 | neg x0, x8")],
         "Copies between registers come or go"),
        ([("csel w0, w0, w1, lt", "csel w0, w0, w1, mi"), ("cneg w0, w0, lt", "cneg w0, w0, mi")], "`lt → mi`"),
        ([("adr x9, .LJTI0_0 | b.hi .LBB0_3 | br x9", "cmp w0, #1 | b.eq .LBB0_2 | cbz w0, .LBB0_3 | ret")], "A jump table is lost"),
        ([("orr w0, w0, w1 | lsr w0, w0, #1", "add w0, w0, w1 | eor w0, w0, #1")], "Less use of `orr`, and more of `add`"),
    ],
)  # fmt: skip
def test_titles_claim_no_more_than_is_seen(pairs, title):
    assert causes(compare(each("aarch64", *pairs))) == {title: len(pairs)}


@pytest.mark.parametrize("target", SPELLINGS)
@settings(derandomize=True, deadline=None, max_examples=80, phases=[Phase.generate])
@given(program=programs(), data=st.data())
def test_a_change_that_an_interpreter_can_see_is_left_to_read(target, program, data):
    changed = data.draw(disturbed(program))
    clobbers = target != "nvptx64"
    if behaviour(program, clobbers) != behaviour(changed, clobbers):
        run = compare(each(target, (spell(target, program), spell(target, changed))))
        assert left(run.tests["t0.ll"])
