"""A test, and a stand-in for a compiler that gets it wrong: the real opt, followed by sed."""

import shlex

from demo.project import Project

PATH = "llvm/test/Transforms/low-bits.ll"
_TEST = """; RUN: opt < %s -passes=instcombine -S | FileCheck %s

; The remainder by a power of two becomes a mask.
define i32 @low_bits(i32 %x) {
; CHECK-LABEL: @low_bits(
; CHECK-NEXT:    [[REST:%.*]] = and i32 [[X:%.*]], 7
; CHECK-NEXT:    ret i32 [[REST]]
  %rest = urem i32 %x, 8
  ret i32 %rest
}
"""
_BROKEN_OPT = """#!/bin/sh
{opt} "$@" | sed '/ = and /s/, 7$/, 15/'
"""


def add_to(project: Project) -> str:
    """Gives the test's path."""
    test, opt = project.checkout / PATH, project.build / "bin/opt"
    test.parent.mkdir(exist_ok=True)
    test.write_text(_TEST)
    project.git("add", "-A")
    project.git("commit", "-qm", "Test that a remainder becomes a mask")
    real = opt.rename(opt.with_name("opt.real"))
    opt.write_text(_BROKEN_OPT.format(opt=shlex.quote(str(real))))
    opt.chmod(0o755)
    return PATH
