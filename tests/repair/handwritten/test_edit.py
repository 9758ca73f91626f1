import pytest

from tests.repair.handwritten.edits import RUN, checks, edit, filecheck, output
from triage_bot.filecheck.guard import objections
from triage_bot.filecheck.testfile import HEADER_NOTE, TestFile
from triage_bot.findings.handwritten import NotEdited
from triage_bot.render.sentences import sentences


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
        (": [[T:i32]].const 1|-NEXT: [[T]].const 1024", "i32.const 1|i32.const 65536", ": [[T:i32]].const 1|-NEXT: [[T]].const 65536"),
        (": 0000006e <f>:|-NEXT: 70: end", "00000070 <f>:|72: end", ": 00000070 <f>:|-NEXT: 72: end"),
        (": a %x|-NEXT: c %x", "a %x|b {{ [[|c %x", r": a %x|-NEXT: b {{[{][{]}} {{\[\[}}|-NEXT: c %x"),
    ],
)  # fmt: skip
def test_the_first_tier(llvm_bin, tmp_path, old, given, new):
    found = edit(RUN + checks(old), output(given))
    assert (found.test.text, found.rewritten) == (RUN + checks(new), False)
    assert filecheck(llvm_bin, tmp_path, found.test.text, output(given))


@pytest.mark.parametrize(
    ("old", "given", "new"),
    [
        (": atom.cas.b32", "atom.sys.cas.b32 %r4, [%rd1];", ": atom.sys.cas.b32"),
        (": call void @llvm.lifetime.start.p0(i64 4, ptr [[P:%.*]])", "call void @llvm.lifetime.start.p0(ptr %x)", ": call void @llvm.lifetime.start.p0(ptr [[P:%.*]])"),
        (": %c = icmp ult  i32 {{.*}}, 1{{$}}", "%c = icmp slt i32 %a, 1", ": %c = icmp slt  i32 {{.*}}, 1{{$}}"),
        (": func @f|-SAME: effects<a = none>", "func @f() {effects<a = none, b = read>, x}", ": func @f|-SAME: effects<a = none, b = read>"),
        (": %y = add i32 %x, 1", "%y = add i8 %x, 1", ": %y = add i8 %x, 1"),
        (": %y = fneg %x : tensor<4xf32>", "%y = fneg %x : tensor<4xf16>", ": %y = fneg %x : tensor<4xf16>"),
        (": a:|-NEXT: nop|: b:|-NEXT: ld r1|-NEXT: st r1", "a:|ld r1|nop|b:|st r1", ": a:|-NEXT: ld r1|-NEXT: nop|: b:|-NEXT: st r1"),
        (": push|-NEXT: cntd x9|-NEXT: st x9|-NEXT: pop", "push|st x9|pop", ": push|-NEXT: st x9|-NEXT: pop"),
        (": cntd x9|-NEXT: ld x1|-NEXT: st x1", "ld x1|st x1", ": ld x1|-NEXT: st x1"),
        (": ld r1|-NEXT: ret", "ld r1|call g|ret", ": ld r1|-NEXT: call g|-NEXT: ret"),
        (": %[[A:.*]] = load %p|: store %[[A]], %q", "%0 = load %p|%1 = arith.negf %0|store %1, %q", ": %[[A:.*]] = load %p|: %[[NEGF:.*]] = arith.negf %[[A]]|: store %[[NEGF]], %q"),
        (": ld.v2.b16 {[[A:%rs[0-9]+]], [[B:%rs[0-9]+]]}, [p];|: st.v2.b16 [q], {[[A]], [[B]]};", "ld.b32 %r1, [p];|st.b32 [q], %r1;", ": ld.b32 [[A:%r[0-9]+]], [p];|: st.b32 [q], [[A]];"),
        (': attributes {{.*}}"a"="1" {{.*}}"unsafe"="1"{{.*}} }', 'attributes #0 = { "a"="1" "b"="1" }', ': attributes {{.*}}"a"="1" {{.*}} }'),
        (": define @f|: (ptr noundef %a, ptr %b)", "define @f(ptr noundef a b c d %a, ptr %b)|store ptr %a, ptr %b", ": define @f|: (ptr noundef a b c d %a, ptr %b)"),
        (": %[[A:.*]] = alloc|-NOT: alloc|: nop|: return %[[A]] : t", "%alloc = alloc|nop|return %alloc, %b : t", ": %[[A:.*]] = alloc|-NOT: alloc|: nop|: return %[[A]], %{{.*}} : t"),
        (": call void @f(ptr %p)", "%call = call void @f(ptr dead a b c %p)", ": call void @f(ptr dead a b c %p)"),
        ("-LABEL: define void @f(i32 %x)|: ret", "define void @f(ptr %x) {|ret", "-LABEL: define void @f(ptr %x)|: ret"),
    ],
)  # fmt: skip
def test_the_second_tier(llvm_bin, tmp_path, old, given, new):
    found = edit(RUN + checks(old), output(given))
    assert (found.test.text, found.rewritten) == (RUN + checks(new), True)
    assert found.findings
    assert filecheck(llvm_bin, tmp_path, found.test.text, output(given))


def test_a_check_is_not_deleted_while_its_line_has_another_value():
    old = RUN + checks(": Size: 1|: NumSgprs: 37|: NumVgprs: 64")
    given = output("; Size: 1|" + "mov v37, 0|" * 9 + "; TotalNumSgprs: 40|; NumVgprs: 64")
    assert edit(old, given).test.text == old.replace("37", "40")
    deleted = TestFile(old.replace("; CHECK: NumSgprs: 37\n", ""))
    assert "; TotalNumSgprs: 40" in sentences(objections(TestFile(old), deleted, [given]))[0]


def test_a_check_moves_past_a_group_of_dags():
    found = edit(
        RUN + checks(": a|-DAG: st 1|-DAG: st 2|: .param|: ret"), output("a|.param|st 2|st 1|ret")
    )
    assert found.test.text == RUN + checks(": a|: .param|-DAG: st 1|-DAG: st 2|: ret")


def test_it_says_what_the_test_no_longer_checks():
    old = ": push|-NEXT: cntd x9|-NEXT: atom.cas x1|-NEXT: pop|-NOT: atom.cas"
    assert sentences(edit(RUN + checks(old), output("push|atom.sys.cas x1|pop")).findings) == (
        "the test no longer checks `cntd x9` (a check deleted)",
        "line 4 no longer checks `atom.cas x1`, but `atom.sys.cas x1`",
        "the -NOT on line 6 forbids `atom.cas` and was left alone, but the output now spells that `atom.sys.cas`",
    )


@pytest.mark.parametrize(
    ("old", "given", "why"),
    [
        (": v_load [[A:v[0-9]+]],|: v_shl_b32 [[B:v[0-9]+]], 2, [[A]]", "v_load v1, v[0:1], off", "GONE"),
        (": f() #[[A:[0-9]+]]|: g() #[[A]] {|: h", "f() #0|g() #1 {|h", "NO_FIT"),
        (": max.f32 %r1, %r2", "min.f32 %r1, %r2", "GONE"),
        (": add r1, r2", "fadd r1, r3", "GONE"),
        (": warning: no ABI", ".text", "GONE"),
        ("-LABEL: f:|: ret", "g:|ret", "GONE"),
        ("-LABEL: test_fma:|: ld a|: fma.rn.f32 a|: st a|: nop", "test_fma:|ld a|mul.f32 a|add.f32 a|st a|nop", "GONE"),
        (": call void {{.*}}func3{{.*}}(ptr align 4 %t, i8 1)", "call void @memcpy(ptr align 4 %t, i8 1)", "CALLEE"),
        (": bl f1", "bl f2", "CALLEE"),
        (": ld r1|-NEXT: bl __atomic_load_4|-NEXT: ret", "ld r1|bl __atomic_load_8|ret", "CALLEE"),
        (": call void @llvm.a.i32(%x)", "call void @llvm.a.i64(%x)", "CALLEE"),
        (": bl f1|-NEXT: bl f2", "bl f2|bl f1", "CALLEE"),
        (": ld r1|-NOT: call|: ret", "ld r1|call g|ret", "FORBIDDEN"),
        ("-NOT: call|: ld r1|: st r2", "st r2|call g|ld r1", "FORBIDDEN"),
        ("-NOT: call|: ld r1|: st r2", "st r2|nop|ld r1", "GONE"),
        (": ld r1|: st r2|-NOT: call", "st r2|call g|ld r1", "FORBIDDEN"),
        ("-NOT: call|: mov r1, x", "mov r2, x|call g|mov r3, x", "FORBIDDEN"),
        (": mov r1, x|-NOT: call", "mov r2, x|call g|mov r3, x", "FORBIDDEN"),
        (": ld r1|-NOT: call|-NEXT: ret", "ld r1|call g|ret", "FORBIDDEN"),
        (": ld r1|-NEXT: ret|-NOT: ca{{l+}}", "ld r1|call g|ret", "NO_FIT"),
        (": ld r1|-NEXT: ret", "ld r1|.file /tmp/sandbox/t.ll|ret", "NO_FIT"),
        (": [[vendor::hot]] int spin();", "[[vendor::hot]] int spin();", "ACCIDENTAL_CAPTURE"),
        (": a ![[N:[0-9]+]]|: b ![[N]], ok|: c", "a !1|b !2, ok|c", "NO_FIT"),
        (": mov r1, x", "mov r2, x|mov r3, x", "AMBIGUOUS"),
        (": {{(a{999}){999} }} r1", "a r1", "TOO_COMPLEX"),
    ],
)  # fmt: skip
def test_what_is_left_to_the_author(old, given, why):
    found = edit(RUN + checks(old), output(given))
    assert (found.test, [finding.kind.name for finding in found.findings]) == (None, [why])
    assert sentences(found.findings)


@pytest.mark.parametrize(
    "flags", [["--implicit-check-not=spill"], ["-implicit-check-not", "spill"]]
)
def test_no_check_is_added_for_what_the_run_line_forbids(flags):
    old = RUN + checks(": ld r1|-NEXT: ret")
    assert "-NEXT: nop" in edit(old, output("ld r1|nop|ret", *flags)).test.text
    assert edit(old, output("ld r1|spill r1|ret", *flags)).test is None


def test_run_lines_that_disagree_get_a_line_each_if_they_have_prefixes_for_it():
    def edited(first, second):
        runs = "".join(f"; RUN: tool | FileCheck %s {flag}\n" for flag in (first, second))
        same, other = output("add r1, r2", first, passed=True), output("add r1, r3", second, line=2)
        return edit(runs + "; CHECK: add r1, r2\n", same, other)

    found = edited("--check-prefixes=CHECK,A", "--check-prefixes=CHECK,B")
    assert found.findings[0].kind is NotEdited.GONE  # CHECK would be left with no directive
    assert edited("-v", "--check-prefixes=CHECK,B").findings[0].kind is NotEdited.CONFLICT


def test_a_shared_check_is_split_by_prefix():
    flags = "--check-prefixes=CHECK,A", "--check-prefixes=CHECK,B"
    runs = "".join(f"; RUN: tool | FileCheck %s {flag}\n" for flag in flags)
    outputs = output("add r2|ret", flags[0], passed=True), output("add r3|ret", flags[1], line=2)
    found = edit(runs + checks(": add r2|: ret"), *outputs)
    assert found.test.text == runs + "; A: add r2\n; B: add r3\n; CHECK: ret\n"


def test_no_check_is_bent_toward_a_line_that_the_base_build_printed_too():
    base, given = output("a|mov r2, 0|b|mov r1, 0|c"), output("a|mov r2, 0|b|xor r1, r1|c")
    assert edit(RUN + checks(": mov r1, 0"), given).test
    assert not edit(RUN + checks(": mov r1, 0"), given, base=[base]).test


def test_a_regenerated_test_has_only_its_hand_written_lines_edited():
    flag = "--check-prefixes=CHECK,GI"
    head = f"; {HEADER_NOTE}utils/update_llc_test_checks.py\n; RUN: llc | FileCheck %s {flag}\n"
    warnings = "; GI:      warning: fallback for f\n; GI-NEXT: warning: fallback for g\n"
    body = checks("-LABEL: f:|-NEXT: ret")

    def edited(given):
        return edit(head + warnings + body, output(given, flag, line=2))

    assert (
        edited("warning: fallback for g|f:|ret").test.text
        == head + "; GI:      warning: fallback for g\n" + body
    )
    assert edited("f:|ret").test.text == head.replace(",GI", "") + body
    stale = edited("warning: fallback for f|warning: fallback for g|f:|nop|ret")
    assert stale.findings[0].kind is NotEdited.GENERATED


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
