import subprocess

import pytest

from triage_bot.filecheck.testfile import TestFile
from triage_bot.records.triage import FailingTest, Failure
from triage_bot.repair.reduction import reduce_crash
from triage_bot.sandbox.runner import RunOptions, open_runner

HARMLESS = "".join(
    f"define i32 @f{n}(i32 %a) {{\n  %b = add i32 %a, {n}\n  ret i32 %b\n}}\n" for n in range(3)
)
# No target can select another's intrinsic.
FOREIGN = "define i32 @g(i32 %a) {\n  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n  %r = mul i32 %t, %a\n  ret i32 %r\n}\n"
CANNOT_SELECT = "LLVM ERROR: Cannot select: intrinsic %llvm.nvvm.read.ptx.sreg.tid.x"
# x86 cannot copy to EFLAGS once registers are allocated.
MIR = """# RUN: llc -mtriple=x86_64 -run-pass=postrapseudos %s -o - | FileCheck %s
---
name: copies_flags
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $eax, $ecx
    $edx = MOV32ri 7
    $eflags = COPY $eax
    RET64 implicit $eflags
...
"""


def reduce(project, text, message, path="llvm/test/a.ll", **options):
    test = FailingTest("LLVM :: a", path, failure=Failure.CRASH, message=message)
    with open_runner(project.checkout, project.build, RunOptions()) as runner:
        return reduce_crash(test, TestFile(text), runner, **options)


def said_by(project, command, text):
    done = subprocess.run(
        command, shell=True, cwd=project.build.parent, input=text, text=True, capture_output=True
    )
    assert done.returncode
    return done.stderr


def test_a_crash_is_reduced_to_what_causes_it(project):
    run = "sed s/f1/h1/ %s | opt -passes=verify | llc -mtriple=x86_64 -o %t.s"
    text = f"; RUN: opt -S < %s | FileCheck %s\n; RUN: {run}\n{HARMLESS}{FOREIGN}"
    reduced = reduce(project, text, CANNOT_SELECT)
    assert reduced.command == "build/bin/llc -mtriple=x86_64"
    assert reduced.text.count("define") == 1
    assert "mul" not in reduced.text
    assert CANNOT_SELECT in said_by(project, reduced.command, reduced.text)


def test_mir_is_reduced_too(project):
    command = "build/bin/llc -mtriple=x86_64 -run-pass=postrapseudos -x=mir"
    message = said_by(project, command, MIR).partition("\n")[0]
    reduced = reduce(project, MIR, message, "llvm/test/a.mir")
    assert reduced.command == command
    assert "MOV32ri" not in reduced.text
    assert message in said_by(project, command, reduced.text)


def test_invalid_ir_that_crashes_the_parser_keeps_the_verifiers_complaint(project):
    """With debug information, the parser runs the verifier. llvm-reduce then crashes too."""
    flags = '!llvm.module.flags = !{!0}\n!0 = !{i32 2, !"Debug Info Version", i32 3}\n'
    early = "define i32 @early() {\n  %a = add i32 %b, 1\n  %b = add i32 1, 1\n  ret i32 %a\n}\n"
    cyclic = "define i32 @cyclic() {\n  %a = add i32 %a, 1\n  ret i32 %a\n}\n"
    text = f"; RUN: opt -S < %s\n{cyclic}{HARMLESS}{early}{flags}"
    reduced = reduce(
        project, text, "Only PHI nodes may reference their own value! (Broken module found)"
    )
    assert reduced.text == cyclic + flags


@pytest.mark.parametrize(
    ("text", "message"), [(HARMLESS, CANNOT_SELECT), (FOREIGN, "Assertion `N < 2' failed.")]
)
def test_another_crash_or_none_gives_no_reproducer(project, text, message):
    assert reduce(project, f"; RUN: llc -mtriple=x86_64 < %s\n{text}", message) is None


def test_at_the_time_cap_the_best_so_far_stands(project):
    """llvm-reduce is a stand-in that hangs after its first result."""
    (tool := project.build / "bin/llvm-reduce").unlink()
    tool.write_text("#!/bin/sh\nsed -n '/@g(/,$p' input > reduced\nexec sleep 999\n")
    tool.chmod(0o755)
    text = f"; RUN: llc -mtriple=x86_64 < %s\n{HARMLESS}{FOREIGN}"
    assert reduce(project, text, CANNOT_SELECT, seconds=1).text == FOREIGN


def test_the_reduced_input_reaches_the_comment_and_the_output_folder(project, triage_bot, tmp_path):
    path = project.checkout / "llvm/test/crash.ll"
    path.write_text(f"; RUN: llc -mtriple=x86_64 < %s | FileCheck %s\n; CHECK: g:\n{FOREIGN}")
    out = tmp_path / "out"
    options = ("fix", path, "--build", project.build, "--output-dir", out)
    triage_bot(*options, cwd=project.checkout)
    run, text = (out / "reduced-1.ll").read_text().split("\n", 1)
    assert run == "; RUN: llc -mtriple=x86_64 < %s"
    assert text in (out / "comment.md").read_text()
    triage_bot(*options, "--no-reduce", cwd=project.checkout)
    assert not (out / "reduced-1.ll").exists()
