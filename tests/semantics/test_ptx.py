"""PTX from the real llc. It and the IR interpreter share no integer arithmetic."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.semantics.machine_code import PTX, Lab, replacing
from triage_bot.filecheck.testfile import TestFile
from triage_bot.records.triage import Blocks
from triage_bot.semantics.backends.ptx.reader import bodies


@pytest.fixture(scope="module")
def lab(llvm_bin):
    return Lab(llvm_bin / "llc", None)


def functions(operations):
    return "".join(
        f"define {result} @f{n}({type_} %a, {type_} %b) {{\n  %r = {text}\n  ret {result} %r\n}}\n"
        for n, (type_, result, text) in enumerate(operations)
    )


def test_right_arithmetic_is_tested(lab):
    integers = ("add", "sub", "mul", "sdiv", "urem", "shl", "lshr", "ashr", "xor")
    operations = [
        *((t, t, f"{op} {t} %a, %b") for t in ("i16", "i64", "<4 x i8>") for op in integers),
        *(("i128", "i128", f"{op} i128 %a, %b") for op in ("add", "sub", "mul")),
        *((t, t, f"f{op} {t} %a, %b") for t in ("<2 x half>", "bfloat", "double") for op in ("sub", "mul", "div")),
        *(("float", "i1", f"fcmp {p} float %a, %b") for p in ("olt", "uge", "one", "uno")),
        *(("i32", "i32", f"call i32 @llvm.{f}.i32(i32 %a)") for f in ("ctpop", "bitreverse", "bswap")),
        *(("float", "float", f"call float @llvm.{f}.f32(float %a, float %b)") for f in ("minimum", "maxnum", "copysign")),
        ("i32", "i32", "call i32 @llvm.fshl.i32(i32 %a, i32 7, i32 %b)"),
        ("double", "double", "call double @llvm.floor.f64(double %a)"),
        ("double", "i32", "fptosi double %a to i32"),
        ("i64", "float", "uitofp i64 %a to float"),
        ("<2 x float>", "<2 x bfloat>", "fptrunc <2 x float> %a to <2 x bfloat>"),
    ]  # fmt: skip
    statuses = lab.statuses(PTX, functions(operations))
    assert list(statuses.values()) == ["tested"] * len(operations)


PROGRAM = """
%pair = type { i8, i32 }
@total = addrspace(1) global i32 0
declare signext i8 @ask(%pair, ptr byval(%pair) align 4)

define ptx_kernel void @f(ptr addrspace(1) %out, ptr %in, i3 %n) {
entry:
  %pair = load %pair, ptr %in
  br label %loop
loop:
  %i = phi i3 [ 0, %entry ], [ %next, %loop ]
  %answer = call signext i8 @ask(%pair %pair, ptr byval(%pair) align 4 %in)
  %next = add i3 %i, 1
  %more = icmp ult i3 %i, %n
  br i1 %more, label %loop, label %end
end:
  %wide = sext i8 %answer to i32
  store i32 %wide, ptr addrspace(1) %out
  store i32 77, ptr addrspace(1) @total
  ret void
}
"""


def test_loops_calls_and_memory(lab):
    assert lab.statuses(PTX, PROGRAM) == {"f": "tested"}
    for old, new in [
        ("77", "78"),
        ("[param1+4]", "[param1]"),
        ("lt.u16", "le.u16"),
        ("ret;", "trap;"),
    ]:
        assert lab.statuses(PTX, PROGRAM, replacing(old, new)) == {"f": "wrong"}, old


SUB = functions([("i32", "i32", "sub i32 %a, %b")])


@pytest.mark.parametrize(
    ("new", "status"),
    [
        ("add.s32", "wrong"),
        ("// sub.s32", "wrong"),
        ("sub.sat.s32", "UNKNOWN_PTX"),
        ("mov.b32 %r1, %tid.x; sub.s32", "UNKNOWN_PTX"),
        ("$L: bra.uni $L; sub.s32", "STOPPED"),
        (".local .b8 big[999999999]; sub.s32", "TOO_LARGE"),
    ],
)
def test_edits(lab, new, status):
    assert lab.statuses(PTX, SUB, replacing("sub.s32", new)) == {"f0": status}


def test_a_block_that_never_ran_is_named(lab):
    assert lab.check(PTX, PROGRAM)["f"].blocks == Blocks(3, 3)
    rare = replacing(
        "ret;", "setp.eq.b32 %p1, %r1, 123457; @%p1 bra $L__BB0_9; ret; $L__BB0_9: ret;"
    )
    assert lab.check(PTX, SUB, rare)["f0"].finding.texts == ("$L__BB0_9",)


def test_short_pointers_by_either_option(lab):
    ir = "define void @f(ptr %out, ptr addrspace(3) %p) {\n  store ptr addrspace(3) %p, ptr %out\n  ret void\n}\n"
    short, by_abi = (
        lab.job(f"{PTX} {option}", ir) for option in ("-nvptx-short-ptr", "-target-abi=shortptr")
    )
    # This llc may ignore -target-abi, so both its output and that of the other option are right.
    for job in (short, by_abi, replace(by_abi, output=short.output)):
        assert lab.run(job)["f"].status == "tested"
    assert lab.run(replace(lab.job(PTX, ir), output=short.output))["f"].status == "wrong"


def test_atomics_can_be_wrong_but_never_tested(lab):
    ir = "define i32 @f(ptr %p, i32 %a) {\n  %r = atomicrmw max ptr %p, i32 %a monotonic\n  ret i32 %r\n}\n"
    assert lab.statuses(PTX, ir) == {"f": "ORDERING"}
    assert lab.statuses(PTX, ir, replacing("max.s32", "max.u32")) == {"f": "wrong"}


def test_what_the_back_end_has_always_done_its_own_way_is_no_alarm(lab):
    ir = functions([("float", "float", "frem ninf float %a, %b")])
    ir += "define i32 @cast(ptr addrspace(1) %p) {\n  %q = addrspacecast ptr addrspace(1) %p to ptr addrspace(3)\n  %r = load i32, ptr addrspace(3) %q\n  ret i32 %r\n}\n"
    ir += "define void @escapes(ptr byval(i32) %p) {\n  call void @use(ptr %p)\n  ret void\n}\ndeclare void @use(ptr)\n"
    assert lab.statuses(PTX, ir) == {
        "f0": "ASSUMPTION",
        "cast": "UNSUPPORTED",
        "escapes": "ADDRESS",
    }


def test_a_constant_array_of_i1(lab):
    ir = "@bits = constant [2 x i1] [i1 true, i1 false]\ndefine i1 @f(i32 %i) {\n  %at = getelementptr i1, ptr @bits, i32 %i\n  %r = load i1, ptr %at\n  ret i1 %r\n}\n"
    assert lab.statuses(PTX, ir) == {"f": "tested"}


def with_checks(job, body):
    """The test as update_llc_test_checks.py writes it."""
    lines = [f"; CHECK-NEXT: {line}" if line.strip() else "; CHECK-EMPTY:" for line in body.strip().split("\n")]  # fmt: skip
    checks = "\n".join(["{", "; CHECK-LABEL: f0(", "; CHECK: {", *lines])
    header = "; NOTE: Assertions have been autogenerated by utils/update_llc_test_checks.py\n"
    test = TestFile(header + job.after.text.replace("{", checks))
    return replace(job, run=test.runs[0], after=test, output=None)


def test_check_lines_are_enough(lab):
    job = lab.job(PTX, SUB)
    body = bodies(job.output)["f0"]
    right, wrong = with_checks(job, body), with_checks(job, body.replace("sub.s32", "add.s32"))
    assert lab.run(right)["f0"].status == "tested"
    for before, old_code_too in [(right.after, False), (wrong.after, True)]:
        result = lab.run(replace(wrong, before=before, old_prefixes=("CHECK",)))["f0"]
        assert (result.status, result.old_code_too) == ("wrong", old_code_too)
    vague = with_checks(job, body.replace("sub.s32", "{{.*}}"))
    assert lab.run(vague)["f0"].finding.kind.name == "PARTIAL_CHECKS"


@pytest.fixture(scope="module")
def program(lab):
    return lab.job(PTX, PROGRAM)


@settings(max_examples=25)
@given(st.data())
def test_damaged_ptx_is_wrong_or_unchecked_for_a_stated_reason(lab, program, data):
    at = data.draw(st.integers(program.output.index("\n{"), len(program.output)))
    junk = data.draw(st.text("{}[](),;:|!@%+-.x0 \n", max_size=3))
    result = lab.run(replace(program, output=program.output[:at] + junk + program.output[at + 2 :]))
    assert not result["f"].finding or result["f"].finding.kind.name != "INTERNAL_ERROR"
