import pytest

from tests.samples import PATH, ROOT, external, mismatch, only_test
from triage_bot.diagnosis.drift import drift_between

COST = "Cost Model: Found an estimated cost of {} for instruction: %a = add i32 %b, %c"


@pytest.mark.parametrize(
    ("expected", "actual", "drift"),
    [
        (".reg .b16 %rs<5>;", ".reg .b16 \t%rs<7>;", "reg-count"),
        ("ret;", ".reg .pred %p<2>;", "inserted-line"),
        (".reg .b16 %rs<5>;", "// %bb.0:", "removed-line"),
        ("add.s32 %r3, %r1, %r2;", "add.s32 %r4, %r1, %r2;", "register"),
        ("addi a0, a1, 4", "addi t1, a1, 4", "register"),
        ("add.s32 %r3, %r1, %r2;", "sub.s32 %r3, %r1, %r2;", "opcode"),
        ("[[R:%.*]] = shl i32 [[X]], 3", "%r = mul i32 %x, 8", "opcode"),
        ("[[R:%.*]] = shl i32 [[X]], 3", "%r = shl i32 %x, 4", "operand"),
        ("%r = add i32 %x, 1", "%r = add i64 %x, 1", "operand"),
        (COST.format(2), COST.format(4), "cost"),
        ("alpha", "beta", "unknown"),
    ],
)
def test_drift(expected, actual, drift):
    assert drift_between(expected, actual) == drift


def test_the_next_line_beats_a_far_guess():
    guess = "<stdin>:90:2: note: possible intended match here\n add r1, r2, r9"
    error = mismatch("add r1, r2, r3", "sub r1, r2, r3")
    error = error.replace("<stdin>:4:2: note: possible intended match here\n sub r1, r2, r3", guess)
    check = only_test(external(error)).checks[0]
    assert (check.actual, check.drift) == ("sub r1, r2, r3", "opcode")


def test_a_new_predicate_register_hints_at_more_than_renumbering():
    test = only_test(external(f"""{ROOT}/{PATH}:7:15: error: CHECK-NEXT: is not on the line after the previous match
; CHECK-NEXT: .reg .b16 %rs<5>;
              ^
<stdin>:5:2: note: 'next' match was here
 .reg .b16 %rs<5>;
 ^
<stdin>:3:2: note: previous match ended here
{{
 ^
<stdin>:4:1: note: non-matching line after previous match is here
 .reg .pred %p<2>;
^
"""))  # fmt: skip
    assert (test.checks[0].drift, test.checks[0].actual) == ("inserted-line", ".reg .pred %p<2>;")
    assert "predicate register" in test.hints[0]
    assert only_test(external(mismatch())).hints == ()


def test_filechecks_guess_is_marked_as_one():
    assert not only_test(external(mismatch())).checks[0].guessed  # it is also the next line
    assert only_test(external(mismatch(label="CHECK"))).checks[0].guessed


def test_two_equal_lines_are_no_diff():
    check = only_test(external(mismatch("add r1,  r2", "add r1, r2", "CHECK-DAG"))).checks[0]
    assert (check.expected, check.actual, check.drift) == ("add r1, r2", None, "unknown")
