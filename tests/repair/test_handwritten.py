import subprocess

import pytest

from triage_bot.filecheck.testfile import TestFile
from triage_bot.repair.guard import objections
from triage_bot.repair.handwritten.edit import repair_checks
from triage_bot.repair.handwritten.pattern import NoRepair
from triage_bot.sandbox.workbench import FileCheckCall

RUN = "; RUN: tool | FileCheck %s\n"


def checks(text):
    return "".join(f"; CHECK{line}\n" for line in text.split("|"))


def repair(old, *inputs, base=(), flags=()):
    test = TestFile(RUN + checks(old))
    calls = [
        FileCheckCall(
            1, ("/src/t.ll", *flags), text.replace("|", "\n") + "\n", "", passed=index > 0
        )
        for index, text in enumerate(inputs)
    ]
    edited = repair_checks(test, "t.ll", calls, [text.replace("|", "\n") for text in base])
    assert objections(test, edited) == []
    return edited.text


@pytest.mark.parametrize(
    ("old", "given", "new"),
    [
        (":  add %r3, %r1,  %r2", "add %r4, %r1, %r2", ":  add %r4, %r1,  %r2"),
        (": ld [[A:r[0-9]+]], {{.*}}|-NEXT: add r2, [[A]], 4", "ld r7, [sp]|add r2, r7, 8", ": ld [[A:r[0-9]+]], {{.*}}|-NEXT: add r2, [[A]], 8"),
        (": ld r1|-NEXT:   st r1", "ld r1|nop||st r1", ": ld r1|-NEXT:   nop|-EMPTY:|-NEXT:   st r1"),
        (": ld r1, a|-NEXT: ld r2, b|-NEXT: ret", "ld r2, b|ld r1, a|ret", ": ld r2, b|-NEXT: ld r1, a|-NEXT: ret"),
        ("-NOT: call|: ld r1|-NEXT: st r2|-NOT: call", "st r2|ld r1", "-NOT: call|: st r2|-NEXT: ld r1|-NOT: call"),
        ("-NOT: call|: nop|: ld r1|: st r2", "nop|st r2|ld r1", "-NOT: call|: nop|: st r2|: ld r1"),
        (": %y = add i32 %x, 1", "%y = add nsw i32 %x, 1", ": %y = add nsw i32 %x, 1"),
        ("-DAG: mov r1, x|-DAG: neg r2, y|-NOT: call|: ret", "neg r2, y|mov r5, x|ret", "-DAG: mov r5, x|-DAG: neg r2, y|-NOT: call|: ret"),
        (": br label %old|: old:|: ret", "br label %new|other:|new:|ret", ": br label %new|: new:|: ret"),
        (": call @f(|-SAME: i32 %a)", "call @f(i32 %b)", ": call @f(|-SAME: i32 %b)"),
        (": mov r[[#N:]], a|: neg r[[#N+1]], 1", "mov r4, a|neg r5, 2", ": mov r[[#N:]], a|: neg r[[#N+1]], 2"),
        (": a %x|-NEXT: c %x", "a %x|b {{ [[|c %x", r": a %x|-NEXT: b {{[{][{]}} {{\[\[}}|-NEXT: c %x"),
    ],
)  # fmt: skip
def test_the_smallest_edit_which_the_real_filecheck_passes(llvm_bin, tmp_path, old, given, new):
    assert repair(old, given) == RUN + checks(new)
    (tmp_path / "t.ll").write_text(checks(new))
    command = [llvm_bin / "FileCheck", tmp_path / "t.ll"]
    subprocess.run(command, input=given.replace("|", "\n") + "\n", text=True, check=True)


@pytest.mark.parametrize(
    ("old", "given", "why"),
    [
        (": max.f32 %r1, %r2", "min.f32 %r1, %r2", "needs more than"),
        (": add r1, r2", "fadd r1, r3", "needs more than"),
        (": %c = icmp ult i32 %a, 1", "%c = icmp ugt i32 %a, 1", "needs more than"),
        (": call void @llvm.a.i32(%x)", "call void @llvm.a.i64(%x)", "needs more than"),
        (": %y = add nsw i32 %x", "%y = add i32 %x", "needs more than"),
        (": loop was vectorized", "loop was not vectorized", "needs more than"),
        (": ld [[A:r.]]|: st [[A]]", "ld r1|st r2", "needs more than"),
        ("-LABEL: f:|: ret", "g:|ret", "needs more than"),
        (": ld r1|-NOT: call|: ret", "ld r1|call g|ret", "forbids"),
        ("-NOT: call|: ld r1|: st r2", "st r2|call g|ld r1", "forbids"),
        ("-NOT: call|: ld r1|: st r2", "st r2|nop|ld r1", "no small edit"),
        (": ld r1|: st r2|-NOT: call", "st r2|call g|ld r1", "no small edit"),
        ("-NOT: call|: mov r1, x", "mov r2, x|call g|mov r3, x", "forbids"),
        (": mov r1, x|-NOT: call", "mov r2, x|call g|mov r3, x", "forbids"),
        (": ld r1|-NOT: call|-NEXT: ret", "ld r1|call g|ret", "no small edit"),
        (": ld r1|-NEXT: ret|-NOT: ca{{l+}}", "ld r1|call g|ret", "no small edit"),
        (": loop:|: ld r1", "ld r1|loop:", "no small edit"),
        (": {|: ld r1|: }", "{|}|ld r1", "no small edit"),
        (": ld r1|-NEXT: ret", "ld r1|a|b|c|d|e|ret", "no small edit"),
        (": mov r1, x", "mov r2, x|mov r3, x", "more than one line"),
        (": {{(a{999}){999}}} r1", "a r2", "beyond what is edited"),
    ],
)
def test_what_is_left_to_the_author(old, given, why):
    with pytest.raises(NoRepair, match=why):
        repair(old, given)


@pytest.mark.parametrize("flags", [["--implicit-check-not=call"], ["-implicit-check-not", "call"]])
def test_no_check_is_added_for_what_the_run_line_forbids(flags):
    old = ": ld r1|-NEXT: ret"
    assert "-NEXT: nop" in repair(old, "ld r1|nop|ret", flags=flags)
    with pytest.raises(NoRepair, match="no small edit"):
        repair(old, "ld r1|call g|ret", flags=flags)


def test_an_edit_must_suit_every_run_line():
    with pytest.raises(NoRepair, match="share checks and now disagree"):
        repair(": add r1, r2", "add r1, r3", "add r1, r2")


def test_no_check_is_bent_toward_a_line_that_the_base_build_printed_too():
    old, base, given = ": mov r1, 0", "a|mov r2, 0|b|mov r1, 0|c", "a|mov r2, 0|b|xor r1, r1|c"
    with pytest.raises(NoRepair, match="needs more than"):
        repair(old, given, base=[base])


MLIR = """// RUN: mlir-translate --mlir-to-llvmir %s | FileCheck %s

// CHECK-LABEL: define i32 @scale(
// CHECK-SAME: i32 %[[X:.*]])
llvm.func @scale(%x: i32) -> i32 {
  %c = llvm.mlir.constant(12 : i32) : i32
  // CHECK-NEXT: %[[Y:[0-9]+]] = mul i32 %[[X]], <10|12>
  %y = llvm.mul %x, %c : i32
  // CHECK-NEXT: ret i32 %[[Y]]
  llvm.return %y : i32
}
"""
MIR = """# RUN: llc -mtriple=riscv64 -run-pass=none %s -o %t
# RUN: FileCheck %s --check-prefix=RV64-ALU --input-file %t
---
name: f
body: |
  bb.0:
    ; RV64-ALU-LABEL: name: f
    ; RV64-ALU: <$x11|$x10> = ADDI $x0, {{[0-9]+}}
    ; RV64-ALU-NOT: COPY
    $x10 = ADDI $x0, 77
...
"""
C = """// RUN: clang -cc1 -triple x86_64 -emit-llvm %s -o - | FileCheck %s
int wide; /* CHECK: @wide = {{.*}}global i32 0, align <8|4>{{$}}
*/
"""
ASSEMBLY = """# RUN: llvm-mc -triple=riscv64 %s | FileCheck %s\r
addi x10, x11, 4  # CHECK: addi <a2|a0>, a1, 4\r
"""


@pytest.mark.parametrize(
    ("name", "text"),
    {"a.mlir": MLIR, "a.mir": MIR, "a.c": C, "a.s": ASSEMBLY}.items(),
    ids=lambda v: v[:6],
)
def test_real_tools_in_each_language(suite, name, text):
    before, _, rest = text.partition("<")
    choices, _, after = rest.partition(">")
    stale, current = (before + choice + after for choice in choices.split("|"))
    suite.write(name, stale)
    test = suite.triage()[name]
    assert (test.authoring, test.fix.state, test.fix.by) == (
        "hand-written", "verified", ("hand-written-repair",),
    )  # fmt: skip
    suite.apply_and_pass()
    assert suite.read(name) == current


def test_checks_in_another_file_are_not_edited(suite):
    suite.write("checks.txt", "CHECK: add r1\n")
    suite.write("a.ll", "; RUN: echo add r2 | FileCheck %S/checks.txt\n; CHECK: add r1\n")
    fix = suite.triage()["a.ll"].fix
    assert (fix.state, fix.diff) == ("still-fails", None)
    assert "not in the test file" in fix.reasons[0]
