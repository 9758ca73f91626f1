"""The reference is what the compiler was really given."""

from triage_bot.filecheck.testfile import TestFile
from triage_bot.records.change import Change
from triage_bot.sandbox.runner import open_runner
from triage_bot.semantics.check import check_behaviour

TEST = """\
; RUN: sed 's/OPCOD./sub/' %s | llc -mtriple=nvptx64 | FileCheck %s
; RUN: sed 's/OPCOD./xor/' %s | opt -passes=instcombine | llc -mtriple=nvptx64 | FileCheck %s
; RUN: sed 's/OPCOD./and/' %s > %t.ll && llc -mtriple=nvptx64 %t.ll -o - | FileCheck %s
; RUN: sed 's/OPCOD./mul/' %s > %t.mul && split-file %t.mul %t.dir
; RUN: opt -S -passes=instcombine < %t.dir/a.ll | FileCheck %s
; RUN: sed 's/OPCOD./or/' %s | llc -mtriple=nvptx64 -o %t.s && FileCheck %s < %t.s
;--- a.ll
define i32 @f(i32 %x) {
; CHECK-LABEL: f(
  %r = OPCODE i32 %x, 8
  ret i32 %r
}
"""


def test_pipes_bitcode_and_temporary_files(project, llvm_bin):
    for tool in ("opt", "split-file"):
        if not (project.build / "bin" / tool).exists():
            (project.build / "bin" / tool).symlink_to(llvm_bin / tool)
    path = "llvm/test/CodeGen/NVPTX/given.ll"
    with open_runner(project.checkout, project.build) as runner:
        run = runner.lit(path, TEST, record="always")
    assert run.passed and "give" not in run.output.replace("given.ll", ""), run.output
    opcodes = [output.given.partition("%r = ")[2].split()[0] for output in run.outputs]
    assert opcodes == ["sub", "xor", "and", "mul", "or"]
    found = check_behaviour([Change(path, TestFile(""), TestFile(TEST), run.outputs)], None)
    assert [each.result.status for each in found[path]] == ["tested"] * 5


def test_equal_code_for_two_inputs_is_checked_twice():
    runs = "".join(
        f"; RUN: sed s/SOME/{n}/ %s | opt -S -passes=dce | FileCheck %s\n" for n in (1, 2)
    )
    body = "; CHECK-LABEL: @f(\n; CHECK-NEXT: ret i8 1\n  %r = add i8 SOME, 0\n  ret i8 %r\n"
    test = TestFile(f"{runs}define i8 @f() {{\n{body}}}\n")
    found = check_behaviour([Change("t.ll", TestFile(""), test)], None)["t.ll"]
    assert [each.result.status for each in found] == ["proved", "wrong"]
